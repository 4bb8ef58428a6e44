//! What the included files need of their crates in order to compile. None of it parses, sends or runs anything.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Seek, Write},
    path::{Path, PathBuf},
    sync::Mutex,
};

use daylily_core::{
    config::Config,
    files::{BlobId, Blobs, abbreviate},
};

pub(crate) use self::error::{Context, ExecError, Result};
pub use crate::{
    changes::{bundle, rewrite as repair},
    domain::atomic::create_if_missing,
};

#[path = "../../executors/src/error.rs"]
pub mod error;

impl From<bundle::BundleError> for ExecError {
    fn from(error: bundle::BundleError) -> Self {
        Self::Refused(error.to_string())
    }
}

pub mod api {
    pub struct Patch {
        pub write: Vec<NewFile>,
        pub delete: Vec<String>,
    }

    pub struct NewFile {
        pub path: String,
        pub content: String,
    }
}

pub mod senses {
    pub use crate::{fingerprint, system::formats::ProcessStat};
}

pub fn blobs_named_in(_json: &str) -> impl Iterator<Item = BlobId> {
    std::iter::empty()
}

#[derive(Default)]
struct BlobsInMemory(Mutex<HashMap<BlobId, Vec<u8>>>);

impl Blobs for BlobsInMemory {
    fn put(&self, bytes: &[u8]) -> io::Result<BlobId> {
        let id = BlobId::of(bytes);
        self.0.lock().unwrap().insert(id, bytes.to_vec());
        Ok(id)
    }

    fn put_file(&self, _file: &mut File) -> io::Result<(BlobId, u64)> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn open(&self, id: BlobId) -> io::Result<File> {
        let mut file = tempfile::tempfile()?;
        file.write_all(&self.get(id)?)?;
        file.rewind().map(|()| file)
    }

    fn get(&self, id: BlobId) -> io::Result<Vec<u8>> {
        Ok(self.0.lock().unwrap()[&id].clone())
    }
}

pub struct Client;
pub struct RequestBuilder;

impl Client {
    pub fn post(&self, _url: String) -> RequestBuilder {
        RequestBuilder
    }
}

impl RequestBuilder {
    pub fn body(self, _body: String) -> Self {
        self
    }

    pub fn header(self, _name: &str, _value: &str) -> Self {
        self
    }

    pub fn bearer_auth(self, _key: &str) -> Self {
        self
    }
}

pub mod secrets {
    pub enum Secret {}

    impl Secret {
        pub fn expose(&self) -> &str {
            match *self {}
        }

        pub fn scrub_text(&self, _text: &str) -> String {
            match *self {}
        }
    }
}

pub struct Host {
    pub home: PathBuf,
    pub config: Config,
    pub blobs: Box<dyn Blobs>,
}

impl Default for Host {
    fn default() -> Self {
        Self { home: "/home/me".into(), config: Config::default(), blobs: Box::new(BlobsInMemory::default()) }
    }
}

impl Host {
    pub fn short(&self, path: impl AsRef<Path>) -> String {
        abbreviate(path.as_ref(), &self.home)
    }

    pub fn protected(&self) -> Vec<PathBuf> {
        vec![self.home.join(".local")]
    }

    pub fn enforcement(&self) -> &Self {
        self
    }

    pub fn has_namespaces(&self) -> bool {
        false
    }
}

pub mod host {
    use super::Path;

    pub fn within(path: &Path, places: &[impl AsRef<Path>]) -> bool {
        places.iter().any(|place| path.starts_with(place))
    }
}

pub mod sandbox {
    pub static SPAWNING: std::sync::RwLock<()> = std::sync::RwLock::new(());

    pub struct Attempt {
        pub path: daylily_core::files::FilePath,
        pub access: daylily_core::run::Access,
        pub is_probe: bool,
        pub is_removal: bool,
    }

    pub struct CancelToken;

    impl CancelToken {
        pub fn is_cancelled(&self) -> bool {
            false
        }
    }
}

pub mod staging {
    use daylily_core::files::FilePath;

    use super::{Path, PathBuf};

    pub const OWN_FOLDER: &str = "/daylily";

    /// One on which every path is where it seems to be.
    pub struct Stage {
        pub root: PathBuf,
    }

    pub struct Confinement {
        pub writable: Vec<PathBuf>,
    }

    impl Stage {
        pub fn real(&self, path: &Path) -> PathBuf {
            path.into()
        }

        pub fn at(&self, path: &Path) -> PathBuf {
            path.into()
        }

        pub fn seen(&self, path: &Path) -> FilePath {
            path.into()
        }

        pub fn shown(&self) -> &[PathBuf] {
            &[]
        }

        pub fn confinement(&self) -> Option<&Confinement> {
            None
        }
    }

    pub mod paths {
        pub fn real_path(path: &super::Path) -> super::PathBuf {
            path.into()
        }
    }

    pub mod toolchains {
        pub fn installation(_path: &super::Path, _home: &super::Path) -> Vec<super::PathBuf> {
            Vec::new()
        }
    }
}
