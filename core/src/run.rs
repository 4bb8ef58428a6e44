//! What a run was seen to do.

use std::{fmt, os::unix::process::ExitStatusExt, process::ExitStatus, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    config::ServiceUrl,
    files::{BlobId, Effect, FilePath},
    network::{Connection, Endpoint, NotRecorded},
    procedure::Socket,
    units::{Period, Size},
};

/// Everything here was observed from outside the sandbox. None of it is the script's own claim.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    /// By the clock that the script saw: the system's, or in a replay the case's.
    pub started_at: Timestamp,
    pub took: Duration,
    pub peak_memory: u64,
    pub failure: Option<Failure>,
    pub stdout: String,
    pub stderr: String,
    /// Sorted by path.
    pub effects: Vec<Effect>,
    pub exchanges: Vec<Exchange>,
    pub notices: Vec<String>,
    /// How many specialists the run itself used.
    pub steps: u32,
    /// What the user may want to know that is no result: never compared in a replay.
    pub remarks: Vec<String>,
    /// The paths that a direct run wrote to, where those were noted. They are only needed as it ends.
    #[serde(skip)]
    pub written: Option<Vec<FilePath>>,
    /// The real files that it locked. Its changes land only under the same locks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub locks: Vec<Lock>,
    /// The inputs that an adapter changed, each with what the script got in its place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub adapted: Vec<(BlobId, BlobId)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lock {
    pub path: FilePath,
    pub is_exclusive: bool,
    /// The start and length of a lock by `fcntl`, or `None` for one by `flock`. The two sorts ignore each other.
    pub range: Option<(i64, i64)>,
}

impl Observation {
    pub fn failed(failure: Failure) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }

    pub fn succeeded(&self) -> bool {
        self.failure.is_none()
    }

    pub fn is_unexpected(&self) -> bool {
        matches!(self.failure, Some(Failure::Unexpected(_)))
    }

    /// Whether it has changed nothing elsewhere, as far as the methods of its requests tell.
    pub fn has_only_fetched(&self) -> bool {
        self.exchanges.iter().all(Exchange::is_fetch)
    }

    pub fn sent_anything(&self) -> bool {
        self.exchanges.iter().any(|exchange| exchange.sent)
    }

    /// Why the run cannot be replayed, if something passed that has no recording.
    pub fn unreplayable(&self) -> Option<String> {
        self.exchanges.iter().find_map(|exchange| {
            let why = match exchange.answer {
                Answer::NotRecorded(why) => why,
                Answer::Tunnel => NotRecorded::Socket,
                _ => return None,
            };
            Some(format!("what it exchanged with {} is not recorded: {why}", exchange.service))
        })
    }

    /// Where its clients were found to pin certificates.
    pub fn pinned(&self) -> impl Iterator<Item = Endpoint> {
        let pinned =
            self.exchanges.iter().filter(|exchange| exchange.answer == Answer::NotRecorded(NotRecorded::Pinned));
        pinned.map(|exchange| exchange.service.clone().into())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    Exit(i32),
    Killed(i32),
    Check(Box<Failure>),
    Limit(Limit),
    /// It changed something that it may not; the text says what.
    Overreach(String),
    /// It was not started, or its result could not be taken; the text says why.
    Refused(String),
    /// It ended well, but its input or its result is unlike those of its good runs; the sentences say how.
    Unexpected(String),
    /// Daylily stopped while it ran.
    Interrupted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Time(Period),
    Memory(Size),
    Processes(u32),
    Staged(Size),
    Steps(u32),
}

impl Failure {
    /// `None` for a success.
    pub fn of(status: ExitStatus) -> Option<Self> {
        status.signal().map(Self::Killed).or(status.code().filter(|code| *code != 0).map(Self::Exit))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exit(status) => write!(f, "exited with status {status}"),
            Self::Killed(signal) => write!(f, "was ended by signal {signal}"),
            Self::Check(failure) => write!(f, "did not pass its check, which {failure}"),
            Self::Limit(Limit::Time(limit)) => write!(f, "was stopped at its time limit (timeout = \"{limit}\")"),
            Self::Limit(Limit::Memory(limit)) => write!(f, "was stopped at its memory limit (memory = \"{limit}\")"),
            Self::Limit(Limit::Processes(limit)) => write!(f, "was stopped at its process limit (processes = {limit})"),
            Self::Limit(Limit::Staged(limit)) => write!(f, "was stopped at its size limit (staged = \"{limit}\")"),
            Self::Limit(Limit::Steps(limit)) => write!(f, "was not finished at its last checkpoint (steps = {limit})"),
            Self::Overreach(what) => f.write_str(what),
            Self::Refused(why) => write!(f, "could not run: {why}"),
            Self::Unexpected(how) => write!(f, "was not as expected. {}", how.trim_end_matches('.')),
            Self::Interrupted => f.write_str("was interrupted"),
        }
    }
}

/// One request through the broker. It holds no credential.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exchange {
    /// A service's name, a host or a socket.
    pub service: String,
    /// `None` where it stands for a whole connection.
    pub address: Option<ServiceUrl>,
    pub method: String,
    /// The path and query below the service's address.
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: BlobId,
    pub answer: Answer,
    /// Whether it may have reached the outside world.
    pub sent: bool,
    /// The answer's body has stand-ins where the script got credentials.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_redacted: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Response {
        status: u16,
        headers: Vec<(String, String)>,
        body: BlobId,
    },
    Error(String),
    /// Nothing was to be sent, and no recording fitted.
    Unrecorded,
    /// A Unix socket was used.
    Tunnel,
    #[serde(rename = "unkept")]
    NotRecorded(NotRecorded),
}

impl Exchange {
    /// The method of one that stands for a whole connection.
    pub const CONNECT: &str = "CONNECT";

    /// One that has not been sent.
    pub fn new(method: &str, service: &str, body: BlobId) -> Self {
        Self {
            service: service.to_owned(),
            address: None,
            method: method.to_owned(),
            target: String::new(),
            headers: Vec::new(),
            body,
            answer: Answer::Unrecorded,
            sent: false,
            is_redacted: false,
        }
    }

    pub fn is_fetch(&self) -> bool {
        matches!(&*self.method, "GET" | "HEAD")
    }

    pub fn request_line(&self) -> String {
        format!("{} {}{}", self.method, self.service, self.target)
    }
}

impl fmt::Display for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.request_line())?;
        match &self.answer {
            Answer::Response { status, .. } if self.sent => write!(f, "{status}"),
            Answer::Response { status, .. } => write!(f, "{status}, from the recording"),
            Answer::Error(error) => f.write_str(error),
            Answer::Unrecorded => f.write_str("not sent"),
            Answer::Tunnel => f.write_str("tunnelled, not recorded"),
            Answer::NotRecorded(why) => write!(f, "not recorded, as {why}"),
        }
    }
}

/// Something that a failed run reached for and did not get.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    /// It exists, and `grant` would allow it. `guessed` means that it was read from stderr and not traced.
    Denied {
        path: FilePath,
        access: Access,
        grant: FilePath,
        guessed: bool,
    },
    /// Only `secret_files` reaches it, or should.
    Secret {
        path: FilePath,
    },
    /// It tried to move or delete its trigger file.
    Trigger {
        path: FilePath,
    },
    Socket {
        socket: Socket,
    },
    Unavailable(Feature),
    /// No grant reaches it.
    Protected {
        path: FilePath,
    },
    /// It is granted, but without namespaces only its copy under `~` can be written.
    AbsoluteWrite {
        path: FilePath,
    },
    SharedMemory,
    Missing {
        path: FilePath,
    },
    Connection(Connection),
}

/// What no confined run can have.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Feature {
    /// A program that takes another user's or group's rights, as `sudo` does.
    SetId(FilePath),
    /// A program that reports on the machine, of which a run sees little.
    MachineState(String),
    SystemCall(String),
    Listening,
    Datagrams,
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SetId(program) => write!(f, "the privileges that {program} runs with"),
            Self::MachineState(program) => write!(f, "the machine's own processes and disks, which {program} looks at"),
            Self::SystemCall(name) => write!(f, "the system call {name}"),
            Self::Listening => f.write_str("a port to listen on"),
            Self::Datagrams => f.write_str("a datagram or raw socket"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Read,
    Write,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
        })
    }
}

impl Obstacle {
    pub fn describe(&self, home: &std::path::Path) -> String {
        let short = |path: &FilePath| crate::files::abbreviate(path, home);
        match self {
            Self::Denied { path, access, grant, guessed } => format!(
                "denied{}: {} is not granted; to allow it, add {access} = [{:?}] under [grants]",
                if *guessed { " (a guess from its output)" } else { "" },
                short(path),
                short(grant)
            ),
            Self::Secret { path } => {
                format!("denied: {0} is protected; to allow it, add secret_files = [{0:?}] under [grants]", short(path))
            }
            Self::Trigger { path } => format!(
                "denied: its trigger file {} may only be read; to let it be moved or deleted, add move_trigger = true under [grants]",
                short(path)
            ),
            Self::Socket { socket } => {
                format!("denied: a connection to {socket}; to allow it, add sockets = [\"{socket}\"] under [grants]")
            }
            Self::Unavailable(feature) => format!("denied: {feature}; only sandbox = false allows that"),
            Self::Protected { path } => {
                format!("denied: {} is protected, and no grant reaches it", short(path))
            }
            Self::AbsoluteWrite { path } => format!(
                "denied: without user namespaces {path} cannot be written by its absolute path; \
                 use ~, $HOME or $TMPDIR, set writes = \"direct\", or try `daylily doctor --fix`"
            ),
            Self::SharedMemory => {
                "denied: without user namespaces /dev/shm holds no ordinary files; use $TMPDIR, or try `daylily doctor --fix`"
                    .to_owned()
            }
            Self::Missing { path } => format!("missing: {} does not exist", short(path)),
            Self::Connection(connection) => connection.describe_denial(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_that_was_not_recorded_is_read_as_it_was_stored() {
        let stored = serde_json::from_str::<Answer>(r#"{"unkept":"pinned"}"#).unwrap();
        assert_eq!(stored, Answer::NotRecorded(NotRecorded::Pinned));
    }
}
