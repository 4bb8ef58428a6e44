use std::{
    collections::{BTreeSet, HashSet},
    fs::{self, File},
    io::{self, Seek, Write},
    path::PathBuf,
};

use daylily_core::files::{BlobId, Blobs};
use tempfile::NamedTempFile;

use crate::Store;

/// Content by its hash, one file each.
///
/// Putting does not wait for the disk, because most blobs only serve replay, which notices a damaged one. What a
/// promise rests on (approved content, both sides of a landing) is made durable with [`BlobFolder::sync`].
pub struct BlobFolder {
    folder: PathBuf,
}

impl BlobFolder {
    pub fn new(folder: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(&folder)?;
        Ok(Self { folder })
    }

    pub fn sync(&self, ids: impl IntoIterator<Item = BlobId>) -> io::Result<()> {
        let paths: BTreeSet<_> = ids.into_iter().map(|id| self.path(id)).collect();
        let folder = (!paths.is_empty()).then_some(&self.folder);
        paths.iter().chain(folder).try_for_each(|path| File::open(path)?.sync_all())
    }

    /// Deletes all that is not `wanted`. Nothing may be putting or using a blob meanwhile.
    pub fn sweep(&self, wanted: &HashSet<BlobId>) -> io::Result<()> {
        let is_wanted = |name: &str| name.parse().is_ok_and(|id| wanted.contains(&id));
        let entries = fs::read_dir(&self.folder)?.flatten();
        entries
            .filter(|entry| !entry.file_name().to_str().is_some_and(is_wanted))
            .try_for_each(|entry| fs::remove_file(entry.path()))
    }

    fn path(&self, id: BlobId) -> PathBuf {
        self.folder.join(id.to_string())
    }

    /// The size is checked because a power cut can leave an unsynced blob short.
    fn holds(&self, id: BlobId, size: u64) -> bool {
        self.path(id).metadata().is_ok_and(|metadata| metadata.len() == size)
    }
}

impl Store {
    /// Every string in a record that could be a blob's id. Reading the JSON as text misses no field added later.
    pub fn blobs_in_use(&self) -> crate::Result<HashSet<BlobId>> {
        let mut ids = HashSet::new();
        for table in ["tasks", "proposals", "procedures", "cases", "facts"] {
            let mut statement = self.connection.prepare(&format!("SELECT body FROM {table}"))?;
            for body in statement.query_map([], |row| row.get::<_, String>(0))? {
                ids.extend(body?.split('"').filter_map(|text| text.parse::<BlobId>().ok()));
            }
        }
        Ok(ids)
    }
}

impl Blobs for BlobFolder {
    fn put(&self, bytes: &[u8]) -> io::Result<BlobId> {
        let id = BlobId::of(bytes);
        if !self.holds(id, bytes.len() as u64) {
            let mut copy = NamedTempFile::new_in(&self.folder)?;
            copy.write_all(bytes)?;
            copy.persist(self.path(id))?;
        }
        Ok(id)
    }

    fn put_file(&self, file: &mut File) -> io::Result<(BlobId, u64)> {
        let seen = (BlobId::of_stream(&mut *file)?, file.stream_position()?);
        if self.holds(seen.0, seen.1) {
            return Ok(seen);
        }
        // The copy is hashed again, since the file may have changed in between.
        let mut copy = NamedTempFile::new_in(&self.folder)?;
        file.rewind()?;
        let size = io::copy(file, copy.as_file_mut())?;
        copy.rewind()?;
        let id = BlobId::of_stream(&mut copy)?;
        copy.persist(self.path(id))?;
        Ok((id, size))
    }

    fn open(&self, id: BlobId) -> io::Result<File> {
        let mut file = File::open(self.path(id))?;
        if BlobId::of_stream(&mut file)? != id {
            return Err(io::Error::new(io::ErrorKind::InvalidData, format!("the stored content {id} is damaged")));
        }
        file.rewind()?;
        Ok(file)
    }
}
