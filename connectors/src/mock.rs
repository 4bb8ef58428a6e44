//! For tests: a scripted HTTP server on loopback, and a machine to call it from.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    sync::{
        RwLock,
        mpsc::{Receiver, channel},
    },
    thread,
};

use daylily_core::{
    cancel::CancelToken,
    config::{Config, SecretSource},
    machine::{CommandOutput, Machine, Variables},
    secret::Secret,
    units::Period,
};
use url::Url;

pub struct Server {
    pub url: Url,
    /// Each is here before it is answered.
    pub requests: Receiver<Request>,
}

pub struct Request {
    /// Like `GET /page`.
    pub line: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

/// A whole response. `head` is a status, and any headers on further lines.
pub fn response(head: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let (head, body) = (head.replace('\n', "\r\n"), body.as_ref());
    [format!("HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len()).as_bytes(), body]
        .concat()
}

impl Server {
    /// Gives one response to each connection, in turn.
    pub fn answering(responses: impl IntoIterator<Item = Vec<u8>>) -> Self {
        let mut responses = Vec::from_iter(responses).into_iter();
        Self::with(move |mut stream| drop(stream.write_all(&responses.next().unwrap())))
    }

    /// Says this much, and then nothing until the client hangs up.
    pub fn stalling_after(start: &'static str) -> Self {
        Self::with(move |mut stream| drop(stream.write_all(start.as_bytes()).and_then(|()| stream.read(&mut [0]))))
    }

    pub fn with(mut answer: impl FnMut(TcpStream) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        let (sender, requests) = channel();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let _ = sender.send(read(&stream));
                answer(stream);
            }
        });
        Self { url, requests }
    }

    pub fn request(&self) -> Request {
        self.requests.try_recv().unwrap()
    }
}

fn read(stream: &TcpStream) -> Request {
    let mut reader = BufReader::new(stream);
    let mut lines = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let line = lines.next().unwrap().replace(" HTTP/1.1", "");
    let headers: BTreeMap<_, _> = lines
        .filter_map(|line| line.split_once(": ").map(|(name, value)| (name.to_owned(), value.to_owned())))
        .collect();
    let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
    Request { line, headers, body: io::read_to_string(reader.take(length)).unwrap() }
}

/// It finds secrets in its environment only, and notes the variables of a command in place of running it.
pub struct MockMachine {
    pub config: Config,
    pub command_variables: RefCell<Variables>,
    home: PathBuf,
    environment: Variables,
}

/// A machine with this home and configuration, whose environment is a PATH and `variables`.
pub fn machine(home: &Path, config: &str, variables: &[(&str, &str)]) -> MockMachine {
    let variables = [("PATH", "/usr/bin:/bin")].iter().chain(variables);
    MockMachine {
        config: Config::parse("config.toml", config.as_bytes()).unwrap(),
        command_variables: RefCell::default(),
        home: home.into(),
        environment: variables.map(|&(name, value)| (name.to_owned(), value.to_owned())).collect(),
    }
}

impl Machine for MockMachine {
    fn config(&self) -> &Config {
        &self.config
    }

    fn home(&self) -> &Path {
        &self.home
    }

    fn environment(&self) -> &Variables {
        &self.environment
    }

    fn fetch_secret(&self, source: &SecretSource, _: &CancelToken) -> io::Result<Secret> {
        let SecretSource::Env(name) = source else { return Err(io::ErrorKind::Unsupported.into()) };
        Ok(Secret::on_first_line(&self.environment[name]).unwrap())
    }

    fn run_command(&self, _: &str, variables: &Variables, _: Period, _: &CancelToken) -> io::Result<CommandOutput> {
        self.command_variables.replace(variables.clone());
        Ok(CommandOutput { failure: None, stderr: String::new() })
    }

    fn spawn_lock(&self) -> &RwLock<()> {
        static LOCK: RwLock<()> = RwLock::new(());
        &LOCK
    }
}
