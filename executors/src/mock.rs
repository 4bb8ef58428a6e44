//! A host for tests, with no configuration and nowhere to keep blobs.

use std::{fs::File, io, path::Path, sync::Arc};

use daylily_core::{
    config::Config,
    files::{BlobId, Blobs},
};

use crate::Host;

pub fn host(home: &Path) -> Host {
    let config = Config::parse("config.toml", b"").unwrap();
    let mut host = Host::new(home.into(), Vec::new(), home.join("stages"), config, Arc::new(NoBlobs));
    host.environment = [("PATH".to_owned(), "/usr/bin:/bin".to_owned())].into();
    host
}

struct NoBlobs;

impl Blobs for NoBlobs {
    fn put(&self, _: &[u8]) -> io::Result<BlobId> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn put_file(&self, _: &mut File) -> io::Result<(BlobId, u64)> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn open(&self, _: BlobId) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
