//! What the included files need of their crates in order to compile. None of it parses, sends or runs anything.

use std::path::{Path, PathBuf};

pub use self::error::ExecError;
pub use crate::domain::atomic::create_if_missing;

#[path = "../../executors/src/error.rs"]
pub mod error;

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
}

impl Host {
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
    pub struct Attempt {
        pub path: daylily_core::files::FilePath,
        pub access: daylily_core::run::Access,
        pub is_probe: bool,
    }

    pub struct Leash;

    impl Leash {
        pub fn is_pulled(&self) -> bool {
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
