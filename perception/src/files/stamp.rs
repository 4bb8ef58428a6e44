//! All that the index remembers of a file.

use std::{io, path::Path, time::Duration};

use daylily_core::files::Identity;
use jiff::Timestamp;
use rustix::fs::{AtFlags, CWD, FileType, Statx, StatxFlags, statx};

/// What is at a path. One call gives it all, since a scan makes that for every file.
pub struct Found(Statx);

impl Found {
    /// A link is not followed.
    pub fn at(path: &Path) -> io::Result<Self> {
        Self::read(path, AtFlags::SYMLINK_NOFOLLOW)
    }

    pub fn following_links(path: &Path) -> io::Result<Self> {
        Self::read(path, AtFlags::empty())
    }

    fn read(path: &Path, flags: AtFlags) -> io::Result<Self> {
        Ok(Self(statx(CWD, path, flags, StatxFlags::BASIC_STATS | Identity::FIELDS)?))
    }

    fn kind(&self) -> FileType {
        FileType::from_raw_mode(self.0.stx_mode.into())
    }

    pub fn is_folder(&self) -> bool {
        self.kind().is_dir()
    }

    fn modified(&self) -> Option<Timestamp> {
        Timestamp::new(self.0.stx_mtime.tv_sec, self.0.stx_mtime.tv_nsec.cast_signed()).ok()
    }

    /// In seconds and nanoseconds.
    pub fn changed_at(&self) -> (i64, u32) {
        (self.0.stx_ctime.tv_sec, self.0.stx_ctime.tv_nsec)
    }

    /// How long ago it was written. `None` if that is in the future.
    pub fn age(&self) -> Option<Duration> {
        Timestamp::now().duration_since(self.modified()?).try_into().ok()
    }

    /// A deleted file's inode number is given to the next new file, so the number alone would fake a move. The device is
    /// left out, because its number can change at a reboot.
    pub fn identity(&self) -> u64 {
        let Identity { inode, born } = Identity::from(&self.0);
        let born = born.or_else(|| self.modified()).and_then(|born| Duration::try_from(born.as_duration()).ok());
        let born = born.unwrap_or_default();
        hash([inode, born.as_secs(), born.subsec_nanos().into()])
    }
}

/// Packed, since there is one for every file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(Rust, packed(4))]
pub struct Stamp {
    /// Follows the file when it is renamed.
    pub identity: u64,
    /// Of its length and time alone, since some file systems number their files anew at each mount.
    pub content: u64,
    /// The low half of its number, which tells it from a replacement of the same length and time.
    inode: u32,
}

impl Stamp {
    /// `None` for whatever is not reported: folders, sockets, pipes and devices.
    pub fn of(found @ Found(file): &Found) -> Option<Self> {
        matches!(found.kind(), FileType::RegularFile | FileType::Symlink).then(|| {
            let content = hash([file.stx_size, file.stx_mtime.tv_sec.cast_unsigned(), file.stx_mtime.tv_nsec.into()]);
            Self { identity: found.identity(), content, inode: file.stx_ino as u32 }
        })
    }

    /// As much of a stamp as can be compared across a reboot.
    pub fn lasting(identity: u64, content: u64) -> Self {
        Self { identity, content, inode: 0 }
    }

    /// Changes when the file is written or replaced, but not with its mode or owner.
    pub fn version(self) -> (u64, u32) {
        (self.content, self.inode)
    }
}

/// Stamps are stored, so this must not change with the compiler, as the standard hasher may.
fn hash<const N: usize>(values: [u64; N]) -> u64 {
    let digest = blake3::hash(values.map(u64::to_le_bytes).as_flattened());
    u64::from_le_bytes(std::array::from_fn(|index| digest.as_bytes()[index]))
}
