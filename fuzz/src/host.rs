//! What the executors' parsers need around them. Nothing is run, and blobs stay in memory.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Seek, Write},
    path::Path,
    sync::{Arc, Mutex},
};

use daylily_core::{
    config::Config,
    files::{BlobId, Blobs},
    procedure::{Bundle, BundleFile, MANIFEST_FILE},
};
use daylily_executors::{Host, bundle};

pub const SCRIPT: &str = "run.sh";

pub fn host() -> Host {
    let mut config = Config::default();
    // Otherwise this binary would be started as a supervisor, to try them.
    config.sandbox.namespaces = false;
    Host::new(
        "/home/me".into(),
        vec!["/home/me/.local".into()],
        std::env::temp_dir(),
        config,
        Arc::new(BlobsInMemory::default()),
    )
}

pub fn with_script(host: &Host, script: &str) -> Bundle {
    let file = |text: &str| BundleFile { blob: host.blobs.put(text.as_bytes()).unwrap(), executable: false };
    let files =
        [(MANIFEST_FILE, "run = ':'"), (SCRIPT, script)].map(|(name, text)| (Path::new(name).into(), file(text)));
    bundle::assemble(files.into(), MANIFEST_FILE.as_ref(), &*host.blobs).unwrap()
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
