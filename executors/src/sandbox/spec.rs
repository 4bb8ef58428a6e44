//! What the engine and a supervisor say to each other.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    time::Duration,
};

use daylily_core::{
    files::FilePath,
    network::Endpoint,
    procedure::Limits,
    run::{Access, Failure, Feature, Lock},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::staging::{Doubt, locks::HeldLocks};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    pub program: Program,
    /// Values are paths too, since a file's name need not be UTF-8.
    pub environment: BTreeMap<String, FilePath>,
    /// The working folder, as the specialist sees it.
    pub folder: FilePath,
    pub limits: Limits,
    /// The folder whose growth counts as staged size, and what it weighed when it was laid out.
    pub stage: Option<(FilePath, u64)>,
    /// `None` for a procedure that was approved with `sandbox = false`.
    pub confinement: Option<Confinement>,
}

impl Spec {
    /// A command from config.toml, which is the user's own and so is supervised but not confined.
    pub(crate) fn trusted(command: &str, variables: &BTreeMap<String, String>, folder: &Path, limits: Limits) -> Self {
        Self {
            program: Program::Shell(command.to_owned()),
            environment: variables.iter().map(|(name, value)| (name.clone(), Path::new(value).into())).collect(),
            folder: folder.into(),
            limits,
            stage: None,
            confinement: None,
        }
    }

    pub(crate) fn has_namespaces(&self) -> bool {
        self.confinement.as_ref().is_some_and(|confinement| confinement.root.is_some())
    }

    pub(crate) fn view_mut(&mut self) -> Option<&mut View> {
        self.confinement.as_mut()?.view.as_mut()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Program {
    Shell(String),
    /// The built-in specialist that reads an incident's evidence.
    Diagnose,
    /// One that a model leads.
    Specialist,
    /// Only sets the sandbox up, to see whether that works.
    Nothing,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Confinement {
    /// With namespaces: the folder that becomes `/`, and what is mounted in it, in order.
    pub root: Option<(FilePath, Vec<Mount>)>,
    /// The stage's mirror of the real tree, with or without namespaces.
    pub mirror: FilePath,
    pub landlock_abi: u8,
    /// As the specialist sees them.
    pub readable: Vec<FilePath>,
    pub writable: Vec<FilePath>,
    pub gateway: Option<Gateway>,
    /// Where its wall clock starts, if that is not the system's.
    pub clock: Option<Timestamp>,
    /// The real paths of the Unix sockets that it may connect to, or of their folders. An abstract name starts with `@`.
    pub sockets: Vec<FilePath>,
    /// The places that are left out of those.
    pub closed_sockets: Vec<FilePath>,
    /// Otherwise what it sends there is discarded.
    pub writes_system_log: bool,
    /// Whether to note every path that it reaches for. That is slow, and so only for explaining a failure.
    pub trace: bool,
    /// `None` where the specialist has the real files themselves, or a case's.
    pub view: Option<View>,
}

impl Confinement {
    /// It allows nothing, and uses no namespaces.
    pub(crate) fn of_nothing(mirror: &Path, landlock_abi: u8) -> Self {
        Self {
            root: None,
            mirror: mirror.into(),
            landlock_abi,
            readable: Vec::new(),
            writable: Vec::new(),
            gateway: None,
            clock: None,
            sockets: Vec::new(),
            closed_sockets: Vec::new(),
            writes_system_log: false,
            trace: false,
            view: None,
        }
    }

    /// What stands for `/dev/shm` without namespaces. It lies beside the mirror, where the run cannot put a link.
    pub(super) fn shared_memory(&self) -> PathBuf {
        self.mirror.with_file_name("shm")
    }
}

/// The run's broker, by its ports on loopback.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gateway {
    pub port: u16,
    pub key: String,
    /// The one port that the specialist connects to by its own number.
    pub services_port: Option<u16>,
}

/// What the supervisor says first on each connection to the gateway, after its length in two bytes. The broker answers
/// with one byte: 0, or the error that the specialist's `connect` gets.
#[derive(Serialize, Deserialize)]
pub struct Introduction {
    pub key: String,
    pub address: Endpoint,
}

/// How a stage stands for today's files. The lists hold real paths.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct View {
    /// The stage's folder, and the mirror in it.
    pub stage: FilePath,
    pub root: FilePath,
    pub granted: Vec<FilePath>,
    /// The grants that are copied or overlaid.
    pub mirrored: Vec<FilePath>,
    /// The grants that are writable there.
    pub staged: Vec<FilePath>,
    pub overlaid: Vec<FilePath>,
    /// Whether reading a file moves the real one's access time on.
    pub counts_reads: bool,
    /// What the run's earlier specialists have locked, and the engine still holds.
    pub locks: Vec<Lock>,
}

/// `at` is the path inside the new root.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Mount {
    ReadOnly {
        source: FilePath,
        at: FilePath,
    },
    ReadWrite {
        source: FilePath,
        at: FilePath,
    },
    /// Shows the real folder `at` under what the stage already has there, and catches writes in the stage.
    Overlay {
        at: FilePath,
        scratch: FilePath,
    },
    Hide {
        at: FilePath,
    },
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub failure: Option<Failure>,
    pub stdout: String,
    pub stderr: String,
    pub took: Duration,
    pub peak_memory: u64,
    /// Something that the script started was still running after it, and was killed.
    pub left_running: bool,
    /// In order of first attempt. Only when traced.
    pub attempts: Vec<Attempt>,
    /// Where it has connected to servers of its own.
    pub own_ports: BTreeSet<u16>,
    /// The names that it looked up and did not connect to.
    pub unused_names: Vec<String>,
    /// The programs that could not be given its clock.
    pub on_system_clock: BTreeSet<String>,
    pub refused_features: BTreeSet<Feature>,
    /// Unix sockets, by their real paths.
    pub used_sockets: Vec<FilePath>,
    pub refused_sockets: Vec<FilePath>,
    pub doubts: Vec<Doubt>,
    pub locks: Vec<Lock>,
    /// These travel beside the text, as descriptors.
    #[serde(skip)]
    pub held_locks: HeldLocks,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Attempt {
    pub path: FilePath,
    pub purpose: Use,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Use {
    /// It only asked whether the path exists, and what it is.
    Probe,
    /// The same, of a link and not of what it leads to.
    ProbeLink,
    Read,
    List,
    Execute,
    Write,
    Remove,
    /// It changed the file's metadata, or gave it another name.
    Change,
}

impl Use {
    pub fn access(self) -> Access {
        if matches!(self, Self::Write | Self::Remove | Self::Change) { Access::Write } else { Access::Read }
    }
}
