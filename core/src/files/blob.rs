use std::{fmt, io, str::FromStr};

use serde::{Deserialize, Serialize};

/// The BLAKE3 hash of some content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct BlobId(blake3::Hash);

impl BlobId {
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes))
    }

    pub fn of_stream(reader: impl io::Read) -> io::Result<Self> {
        Ok(Self(blake3::Hasher::new().update_reader(reader)?.finalize()))
    }
}

impl fmt::Display for BlobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for BlobId {
    type Err = blake3::HexError;

    fn from_str(hex: &str) -> Result<Self, Self::Err> {
        hex.parse().map(Self)
    }
}

serde_as_text!(BlobId);

/// Content kept by its hash. The store provides it, and executors use it without knowing the store.
pub trait Blobs: Send + Sync {
    fn put(&self, bytes: &[u8]) -> io::Result<BlobId>;

    /// Keeps a file's content, and returns its size too, since the file may have grown since it was last looked at.
    fn put_file(&self, file: &mut std::fs::File) -> io::Result<(BlobId, u64)>;

    /// Fails if the content is missing or no longer matches its hash.
    fn open(&self, id: BlobId) -> io::Result<std::fs::File>;

    fn get(&self, id: BlobId) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        io::Read::read_to_end(&mut self.open(id)?, &mut bytes)?;
        Ok(bytes)
    }
}
