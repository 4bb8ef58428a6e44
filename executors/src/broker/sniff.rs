//! Telling from a client's first bytes what it speaks.

use std::io::{self, Cursor};

use rustls::server::Acceptor;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};

use super::authority::HTTP_1;

const TLS_HANDSHAKE: u8 = 0x16;
const MAX_METHOD: usize = 20;

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub type Stream = Box<dyn Duplex>;

#[derive(Debug, PartialEq, Eq)]
pub enum Opening {
    /// It hung up without a word.
    Nothing,
    Http,
    Tls(Hello),
    Other,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Hello {
    pub name: Option<String>,
    /// `None` if it names no protocol at all.
    pub offers_http: Option<bool>,
}

/// A stream, and what has been read of it so far.
pub struct Sniffer {
    stream: Stream,
    head: Vec<u8>,
}

impl Sniffer {
    pub fn new(stream: Stream) -> Self {
        Self { stream, head: Vec::new() }
    }

    /// Nothing is lost if this is given up.
    pub async fn opening(&mut self) -> Opening {
        loop {
            if let Some(opening) = opening_of(&self.head) {
                return opening;
            }
            self.head.reserve(4096);
            if !self.stream.read_buf(&mut self.head).await.is_ok_and(|length| length > 0) {
                return if self.head.is_empty() { Opening::Nothing } else { Opening::Other };
            }
        }
    }

    /// The stream from its start.
    pub fn rewound(self) -> Stream {
        let (reader, writer) = tokio::io::split(self.stream);
        Box::new(tokio::io::join(Cursor::new(self.head).chain(reader), writer))
    }
}

/// `None` if it is too early to say.
fn opening_of(head: &[u8]) -> Option<Opening> {
    if *head.first()? == TLS_HANDSHAKE {
        return hello_in(head).map_or(Some(Opening::Other), |hello| hello.map(Opening::Tls));
    }
    let method = head.iter().take(MAX_METHOD).take_while(|byte| byte.is_ascii_uppercase()).count();
    match &head[method..] {
        [] | [b' '] => None,
        [b' ', b'/', ..] if method >= 3 => Some(Opening::Http),
        _ => Some(Opening::Other),
    }
}

fn hello_in(mut head: &[u8]) -> io::Result<Option<Hello>> {
    let mut acceptor = Acceptor::default();
    while !head.is_empty() {
        acceptor.read_tls(&mut head)?;
        if let Some(accepted) = acceptor.accept().map_err(|(error, _)| io::Error::other(error))? {
            let hello = accepted.client_hello();
            let offers_http = hello.alpn().map(|mut offers| offers.any(|offer| offer == HTTP_1));
            return Ok(Some(Hello { name: hello.server_name().map(str::to_lowercase), offers_http }));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_request_for_a_path_is_http() {
        assert_eq!(opening_of(b"PROPFIND /dav"), Some(Opening::Http));
        for early in [&b""[..], b"GE", b"GET ", b"\x16\x03\x01\x02"] {
            assert_eq!(opening_of(early), None);
        }
        for other in [&b"SSH-2.0"[..], b"EHLO me", b"CONNECT a:1", b"GET http://a/", b"PRI * HTTP/2", b"\0\0\0\x08"] {
            assert_eq!(opening_of(other), Some(Opening::Other));
        }
    }
}
