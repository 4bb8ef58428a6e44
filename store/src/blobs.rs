use std::{
    collections::{BTreeSet, HashSet},
    fs::{self, File},
    io::{self, Read, Seek, Write},
    os::unix::fs::{FileExt, MetadataExt},
    path::PathBuf,
    sync::atomic::{AtomicU64, Ordering},
    time::SystemTime,
};

use daylily_core::files::{BlobId, Blobs};
use tempfile::NamedTempFile;

/// Content by its hash, one file each.
///
/// Putting does not wait for the disk, because most blobs only serve replay, which notices a damaged one. What a
/// promise rests on (approved content, both sides of a landing) is made durable with [`BlobFolder::sync`].
pub struct BlobFolder {
    folder: PathBuf,
    /// The bytes put since they were last counted.
    added: AtomicU64,
}

impl BlobFolder {
    pub fn new(folder: PathBuf) -> io::Result<Self> {
        crate::create_folders(&folder)?;
        Ok(Self { folder, added: AtomicU64::new(0) })
    }

    pub fn sync(&self, ids: impl IntoIterator<Item = BlobId>) -> io::Result<()> {
        let paths: BTreeSet<_> = ids.into_iter().map(|id| self.path(id)).collect();
        let folder = (!paths.is_empty()).then_some(&self.folder);
        paths.iter().chain(folder).try_for_each(|path| File::open(path)?.sync_all())
    }

    /// Deletes all that is not `wanted`, and returns the bytes left. Nothing may be putting or using a blob meanwhile.
    pub fn sweep(&self, wanted: &HashSet<BlobId>) -> io::Result<u64> {
        let is_wanted = |name: &str| name.parse().is_ok_and(|id| wanted.contains(&id));
        let mut left = 0;
        for entry in fs::read_dir(&self.folder)?.flatten() {
            match entry.file_name().to_str().is_some_and(is_wanted) {
                true => left += entry.metadata()?.len(),
                false => fs::remove_file(entry.path())?,
            }
        }
        self.take_added();
        Ok(left)
    }

    pub fn added(&self) -> u64 {
        self.added.load(Ordering::Relaxed)
    }

    pub fn take_added(&self) -> u64 {
        self.added.swap(0, Ordering::Relaxed)
    }

    /// When a blob last came or went.
    pub fn changed_at(&self) -> Option<SystemTime> {
        self.folder.metadata().and_then(|folder| folder.modified()).ok()
    }

    /// `None` if it is not kept.
    pub fn size_of(&self, id: BlobId) -> Option<u64> {
        self.path(id).metadata().ok().map(|file| file.len())
    }

    pub fn sizes(&self) -> io::Result<HashSet<u64>> {
        Ok(fs::read_dir(&self.folder)?.filter_map(|entry| Some(entry.ok()?.metadata().ok()?.len())).collect())
    }

    fn path(&self, id: BlobId) -> PathBuf {
        self.folder.join(id.to_string())
    }

    /// The size is checked because a power cut can leave an unsynced blob short.
    fn holds(&self, id: BlobId, size: u64) -> bool {
        self.size_of(id) == Some(size)
    }
}

impl Blobs for BlobFolder {
    fn put(&self, bytes: &[u8]) -> io::Result<BlobId> {
        let id = BlobId::of(bytes);
        if !self.holds(id, bytes.len() as u64) {
            let mut copy = NamedTempFile::new_in(&self.folder)?;
            copy.write_all(bytes)?;
            copy.persist(self.path(id))?;
            self.added.fetch_add(bytes.len() as u64, Ordering::Relaxed);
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
        let size = copy_sparsely(file, copy.as_file_mut())?;
        copy.rewind()?;
        let id = BlobId::of_stream(&mut copy)?;
        copy.persist(self.path(id))?;
        self.added.fetch_add(size, Ordering::Relaxed);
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

/// A file with holes takes no more room as a blob than it does where it is.
fn copy_sparsely(file: &mut File, copy: &mut File) -> io::Result<u64> {
    let metadata = file.metadata()?;
    if metadata.blocks() * 512 >= metadata.len() {
        return io::copy(file, copy);
    }
    let (mut block, zeros, mut size) = (vec![0; 1 << 16], vec![0; 1 << 16], 0);
    while let length @ 1.. = file.read(&mut block)? {
        if block[..length] != zeros[..length] {
            copy.write_all_at(&block[..length], size)?;
        }
        size += length as u64;
    }
    copy.set_len(size).map(|()| size)
}
