//! Where a run connects to, and what it speaks there.

use std::fmt;

use serde::{Deserialize, Serialize};

pub const HTTP_PORT: u16 = 80;
pub const HTTPS_PORT: u16 = 443;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", from = "String")]
pub struct Endpoint {
    /// A name in lower case, or an address without brackets.
    pub host: String,
    pub port: u16,
}

impl Endpoint {
    pub fn new(host: &str, port: u16) -> Self {
        Self { host: host.trim_matches(['[', ']']).trim_end_matches('.').to_lowercase(), port }
    }

    /// What an entry of `[grants] hosts` admits: its port, or else the two usual ones.
    pub fn granted_by(entry: &str) -> Vec<Self> {
        match entry.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?))) {
            Some((host, port)) => vec![Self::new(host, port)],
            None => vec![Self::new(entry, HTTPS_PORT), Self::new(entry, HTTP_PORT)],
        }
    }

    /// The shortest entry of `[grants] hosts` that admits it.
    pub fn as_host_grant(&self) -> String {
        if self.has_web_port() { self.bracketed_host() } else { self.to_string() }
    }

    pub fn bracketed_host(&self) -> String {
        if self.host.contains(':') { format!("[{}]", self.host) } else { self.host.clone() }
    }

    fn has_web_port(&self) -> bool {
        matches!(self.port, HTTP_PORT | HTTPS_PORT)
    }
}

impl From<String> for Endpoint {
    fn from(text: String) -> Self {
        Self::granted_by(&text).swap_remove(0)
    }
}

impl From<Endpoint> for String {
    fn from(address: Endpoint) -> Self {
        address.to_string()
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.bracketed_host(), self.port)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    Http,
    Https,
    /// TLS that cannot be looked into, or that carries no HTTP.
    Tls,
    Other,
}

/// A connection that a run made, or tried to make.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Connection {
    pub address: Endpoint,
    /// `None` if it was refused before it could say anything.
    #[serde(default)]
    pub protocol: Option<Protocol>,
}

/// An entry under `[grants]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NetworkGrant {
    Host(String),
    Socket(Endpoint),
}

impl Connection {
    /// Where the protocol is not known, the port decides.
    pub fn grant(&self) -> NetworkGrant {
        let is_web =
            self.protocol.map_or(self.address.has_web_port(), |it| matches!(it, Protocol::Http | Protocol::Https));
        if is_web {
            NetworkGrant::Host(self.address.as_host_grant())
        } else {
            NetworkGrant::Socket(self.address.clone())
        }
    }

    pub fn describe_denial(&self) -> String {
        let (address, grant) = (&self.address, self.grant());
        let denial = format!("denied: a connection to {address}; to allow it, add {grant} under [grants]");
        match (self.protocol, grant) {
            (None, NetworkGrant::Socket(_)) => {
                format!("{denial}, or {} if it speaks HTTP", NetworkGrant::Host(address.as_host_grant()))
            }
            _ => denial,
        }
    }
}

impl fmt::Display for NetworkGrant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host(entry) => write!(f, "hosts = [\"{entry}\"]"),
            Self::Socket(address) => write!(f, "sockets = [\"{address}\"]"),
        }
    }
}

/// Why something that passed through the broker has no recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NotRecorded {
    Socket,
    NotHttp,
    Pinned,
    Unverified,
    ClientCertificate,
    TooLarge,
    TooMany,
    Encoding,
}

impl fmt::Display for NotRecorded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Socket => "it is granted as a socket, so its bytes pass as they are",
            Self::NotHttp => "what it speaks is not HTTP/1, so it got a plain tunnel",
            Self::Pinned => "the client pins certificates, so it got a plain tunnel",
            Self::Unverified => "the system's roots do not vouch for the server, so the client got a plain tunnel",
            Self::ClientCertificate => "the server asks for a client certificate, so it got a plain tunnel",
            Self::TooLarge => "the answer is too large to keep",
            Self::TooMany => "the run made too many requests to keep",
            Self::Encoding => "the answer is compressed in a form that cannot be searched for credentials",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_grant_that_a_denial_names_admits_the_address() {
        for text in ["example.com:443", "example.com:80", "localhost:8080", "[::1]:443", "[fe80::1]:8"] {
            let address = Endpoint::from(text.to_owned());
            assert_eq!(address.to_string(), text);
            assert!(Endpoint::granted_by(&address.as_host_grant()).contains(&address), "{text}");
        }
    }
}
