//! What stands in for the store where a host has none.

use std::{fs::File, io};

use daylily_core::files::{BlobId, Blobs};

/// It keeps nothing and finds nothing.
pub struct NoBlobs;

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
