//! A link to a test's own NATS server that can be cut, and that keeps what the machines sent over it.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

#[derive(Default)]
struct State {
    is_cut: bool,
    open: Vec<TcpStream>,
    /// This has what each connection sent to the server.
    sent: Vec<Vec<u8>>,
}

pub struct Relay {
    port: u16,
    server: u16,
    state: Arc<Mutex<State>>,
}

fn pump(mut from: TcpStream, mut to: TcpStream, mut keep: impl FnMut(&[u8]) + Send + 'static) {
    thread::spawn(move || {
        let mut bytes = [0; 8192];
        while let Ok(length @ 1..) = from.read(&mut bytes) {
            keep(&bytes[..length]);
            let _ = to.write_all(&bytes[..length]);
        }
        let _ = to.shutdown(Shutdown::Both);
    });
}

impl Relay {
    pub fn to(server: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self { port: listener.local_addr().unwrap().port(), server, state: Arc::default() };
        let shared = relay.state.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (mut state, shared) = (shared.lock().unwrap(), shared.clone());
                let Some(onward) = TcpStream::connect(("127.0.0.1", server)).ok().filter(|_| !state.is_cut) else {
                    continue;
                };
                let place = state.sent.len();
                state.sent.push(Vec::new());
                state.open.push(client.try_clone().unwrap());
                pump(onward.try_clone().unwrap(), client.try_clone().unwrap(), |_| ());
                pump(client, onward, move |bytes| shared.lock().unwrap().sent[place].extend(bytes));
            }
        });
        relay
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }

    pub fn set_cut(&self, is_cut: bool) {
        let mut state = self.state.lock().unwrap();
        state.is_cut = is_cut;
        state.open.drain(..).for_each(|stream| _ = stream.shutdown(Shutdown::Both));
    }

    pub fn carried(&self) -> Vec<u8> {
        self.state.lock().unwrap().sent.concat()
    }

    /// Publishes every message of the fleet's again as another client, the oldest last, each after an altered copy.
    pub fn publish_again_with_forgeries(&self) {
        let mut messages = Vec::new();
        for mut sent in self.state.lock().unwrap().sent.iter().map(Vec::as_slice) {
            let mut line = String::new();
            while sent.read_line(&mut line).is_ok_and(|length| length > 0) {
                if let ["PUB" | "HPUB", subject, .., length] = line.split_whitespace().collect::<Vec<_>>()[..]
                    && let Some((payload, rest)) = sent.split_at_checked(length.parse().unwrap())
                {
                    messages.extend(subject.starts_with("daylily.").then(|| (subject.to_owned(), payload.to_vec())));
                    sent = rest;
                }
                line.clear();
            }
        }
        assert!([".mail.", ".summary."].iter().all(|kind| messages.iter().any(|(subject, _)| subject.contains(kind))));
        let mut client = TcpStream::connect(("127.0.0.1", self.server)).unwrap();
        client.write_all(b"CONNECT {\"verbose\":false}\r\n").unwrap();
        for (subject, payload) in messages.into_iter().rev() {
            let mut altered = payload.clone();
            altered[20] ^= 1;
            for payload in [altered, payload] {
                client
                    .write_all(&[format!("PUB {subject} {}\r\n", payload.len()).as_bytes(), &payload, b"\r\n"].concat())
                    .unwrap();
            }
        }
        client.write_all(b"PING\r\n").unwrap();
        assert!(BufReader::new(client).lines().any(|line| line.unwrap() == "PONG"));
    }
}
