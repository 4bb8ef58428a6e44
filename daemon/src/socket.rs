//! The home's socket. The engine greets, the client sends one line of JSON, and the engine answers with one,
//! after any lines of progress.
//!
//! An engine that has greeted will answer, so a client that got no greeting knows that it may try again.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Write},
    os::{
        fd::AsRawFd,
        unix::{
            fs::PermissionsExt,
            net::{UnixListener, UnixStream},
        },
    },
    path::{Path, PathBuf},
    sync::mpsc,
    thread,
    time::Duration,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Error, Home,
    api::{Progress, request::AnyRequest},
    engine::{EngineHandle, Input},
    reply::{Encoded, Frame},
};

const MAX_REQUEST_BYTES: u64 = 256 << 20;
const CLIENT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Greeting {
    pub pid: u32,
    pub is_daemon: bool,
}

/// A socket's path may have 107 bytes and a home's may have more, so it is reached through its open folder.
fn at_socket<T>(home: &Home, action: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let folder = File::open(&home.state)?;
    action(&PathBuf::from(format!("/proc/self/fd/{}/socket", folder.as_raw_fd())))
}

/// Accepts connections until it is dropped.
pub struct Server(UnixListener);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = rustix::net::shutdown(&self.0, rustix::net::Shutdown::Both);
    }
}

/// The caller holds the home's lock.
pub fn serve(home: &Home, engine: EngineHandle) -> io::Result<Server> {
    let listener = at_socket(home, |path| {
        let _ = fs::remove_file(path);
        let listener = UnixListener::bind(path)?;
        fs::set_permissions(path, fs::Permissions::from_mode(0o600)).map(|()| listener)
    })?;
    let server = Server(listener.try_clone()?);
    thread::Builder::new().spawn(move || {
        for stream in listener.incoming() {
            let engine = engine.clone();
            match stream {
                // At the limit of processes this one is hung up on, and the next may fare better.
                Ok(stream) => drop(thread::Builder::new().spawn(move || converse(&stream, &engine))),
                Err(shut_down) if shut_down.kind() == io::ErrorKind::InvalidInput => break,
                Err(_) => thread::sleep(Duration::from_millis(50)),
            }
        }
    })?;
    Ok(server)
}

fn converse(stream: &UnixStream, engine: &EngineHandle) -> Option<()> {
    let (greet, greeting) = mpsc::channel();
    engine.send(Input::Connected(greet)).ok()?;
    let greeting = greeting.recv().ok()?;
    let _ = answer(stream, &greeting, engine);
    engine.send(Input::Disconnected).ok()
}

fn answer(stream: &UnixStream, greeting: &Greeting, engine: &EngineHandle) -> io::Result<()> {
    stream.set_read_timeout(Some(CLIENT_TIMEOUT))?;
    stream.set_write_timeout(Some(CLIENT_TIMEOUT))?;
    send(stream, greeting)?;
    let mut input = BufReader::new(stream.take(MAX_REQUEST_BYTES));
    let answer = match receive(&mut input) {
        Ok(request) => {
            engine.ask(request, |progress| _ = send(stream, &Frame::Progress(progress)), || has_hung_up(stream))
        }
        Err(_) if input.get_ref().limit() == 0 => {
            Err(Error::Refused(format!("the request is larger than the limit of {} MiB", MAX_REQUEST_BYTES >> 20)))
        }
        Err(error) => Err(Error::Refused(format!(
            "the daemon cannot read this request; if Daylily was upgraded, restart it ({error})"
        ))),
    };
    send(stream, &Frame::Answer(answer))
}

fn has_hung_up(stream: &UnixStream) -> bool {
    use rustix::net::{RecvFlags, recv};
    matches!(
        recv(stream, &mut [0; 1], RecvFlags::PEEK | RecvFlags::DONTWAIT),
        Ok((0, _)) | Err(rustix::io::Errno::CONNRESET)
    )
}

pub struct Connection {
    pub greeting: Greeting,
    reader: BufReader<UnixStream>,
}

impl Connection {
    pub fn open(home: &Home) -> io::Result<Self> {
        let mut reader = BufReader::new(at_socket(home, |path| UnixStream::connect(path))?);
        Ok(Self { greeting: receive(&mut reader)?, reader })
    }

    pub fn exchange(
        mut self,
        request: &AnyRequest,
        mut on_progress: impl FnMut(Progress),
    ) -> io::Result<crate::Result<Encoded>> {
        send(self.reader.get_ref(), request)?;
        loop {
            match receive(&mut self.reader)? {
                Frame::Progress(progress) => on_progress(progress),
                Frame::Answer(answer) => return Ok(answer),
            }
        }
    }
}

/// Has a running engine look at its spool, without ever waiting for it.
pub fn poke(home: &Home) -> io::Result<()> {
    use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType, connect, socket_with};
    let socket =
        socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::NONBLOCK | SocketFlags::CLOEXEC, None)?;
    at_socket(home, |path| Ok(connect(socket, &SocketAddrUnix::new(path)?)?))
}

fn send(mut stream: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    stream.write_all(&line)
}

fn receive<T: DeserializeOwned>(reader: &mut impl BufRead) -> io::Result<T> {
    let mut line = Vec::new();
    match reader.read_until(b'\n', &mut line)? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        _ => Ok(serde_json::from_slice(&line)?),
    }
}
