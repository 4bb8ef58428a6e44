use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
};

/// A scripted HTTP service on loopback.
pub struct Server {
    pub port: u16,
    received: Arc<Mutex<Vec<String>>>,
}

/// A response. Each of `headers` ends in CRLF.
pub fn http(status: u16, headers: &str, body: &str) -> String {
    format!("HTTP/1.1 {status} Scripted\r\n{headers}connection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

impl Server {
    /// `respond` gets the whole request as text.
    pub fn start(respond: impl Fn(&str) -> String + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), received: Arc::default() };
        let (received, respond) = (server.received.clone(), Arc::new(respond));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (received, respond) = (received.clone(), respond.clone());
                std::thread::spawn(move || {
                    let request = read_request(&stream);
                    if !request.is_empty() {
                        received.lock().unwrap().push(request.clone());
                        let _ = stream.write_all(respond(&request).as_bytes());
                    }
                });
            }
        });
        server
    }

    pub fn answering(body: &'static str) -> Self {
        Self::start(move |_| http(200, "", body))
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/api", self.port)
    }

    pub fn received(&self) -> Vec<String> {
        self.received.lock().unwrap().clone()
    }
}

pub fn read_request(stream: &TcpStream) -> String {
    let (mut reader, mut request) = (BufReader::new(stream), String::new());
    while !request.ends_with("\r\n\r\n") && reader.read_line(&mut request).unwrap_or(0) > 0 {}
    let length = request.lines().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let _ = reader.take(length.unwrap_or(0)).read_to_string(&mut request);
    request
}
