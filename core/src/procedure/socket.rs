//! What `[grants] sockets` can name.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::files::UserPath;

/// Something that a run may talk to in any protocol. What passes is not recorded.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Socket {
    /// A Unix socket, or a folder of them.
    Unix(UserPath),
    /// `host` is a name in lower case, or an address without brackets.
    Tcp {
        host: String,
        port: u16,
    },
    /// These two move at each log-in, so they are found by the variables that name them.
    SshAgent,
    SessionBus,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "`{0}` is not a socket; write a path like \"/run/postgresql\", an address like \"localhost:5432\", \
     \"ssh-agent\" or \"session-bus\""
)]
pub struct InvalidSocket(String);

impl FromStr for Socket {
    type Err = InvalidSocket;

    fn from_str(text: &str) -> Result<Self, InvalidSocket> {
        let tcp = || {
            let (host, port) = text.rsplit_once(':')?;
            let host = match url::Host::parse(host).ok().filter(|_| !host.contains('*'))? {
                url::Host::Ipv6(address) => address.to_string(),
                other => other.to_string(),
            };
            Some(Self::Tcp { host, port: port.parse().ok().filter(|port| *port != 0)? })
        };
        match text {
            "ssh-agent" | "$SSH_AUTH_SOCK" => Ok(Self::SshAgent),
            "session-bus" => Ok(Self::SessionBus),
            _ => text.parse().ok().map(Self::Unix).or_else(tcp).ok_or_else(|| InvalidSocket(text.to_owned())),
        }
    }
}

impl fmt::Display for Socket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unix(path) => path.fmt(f),
            Self::Tcp { host, port } if host.contains(':') => write!(f, "[{host}]:{port}"),
            Self::Tcp { host, port } => write!(f, "{host}:{port}"),
            Self::SshAgent => f.write_str("ssh-agent"),
            Self::SessionBus => f.write_str("session-bus"),
        }
    }
}

serde_as_text!(Socket);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_sort_reads_back_as_it_is_shown() {
        for text in ["/run/postgresql", "~/a:1", "db.example.com:22", "127.0.0.1:25", "[::1]:25", "session-bus"] {
            assert_eq!(text.parse::<Socket>().unwrap().to_string(), text);
        }
        assert_eq!("DB:5432".parse::<Socket>().unwrap(), Socket::Tcp { host: "db".into(), port: 5432 });
        for text in ["db.example.com", "db:0", "*:22", "a b:22", "run/x.sock"] {
            assert!(text.parse::<Socket>().is_err(), "{text}");
        }
    }
}
