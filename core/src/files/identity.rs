//! Telling one file from another.
//!
//! The time of birth comes from `statx`, since the standard library gives it only with glibc, which the packages lack.

use std::{
    fs::{File, Metadata},
    io,
    os::unix::fs::MetadataExt,
    path::Path,
};

use jiff::Timestamp;
use rustix::fs::{AtFlags, CWD, Statx, StatxFlags, statx};
use serde::{Deserialize, Serialize};

/// What a file keeps when it is renamed. The time of birth tells it from a later file that reuses the inode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub inode: u64,
    pub born: Option<Timestamp>,
}

impl Identity {
    /// What `statx` must be asked for.
    pub const FIELDS: StatxFlags = StatxFlags::INO.union(StatxFlags::BTIME);

    /// Of what was just `found` at `path`. If another file is there by now, it has no time of birth.
    pub fn of(path: &Path, found: &Metadata) -> Self {
        let flags = if found.is_symlink() { AtFlags::SYMLINK_NOFOLLOW } else { AtFlags::empty() };
        let now = statx(CWD, path, flags, Self::FIELDS).ok().filter(|now| now.stx_ino == found.ino());
        now.as_ref().map_or(Self { inode: found.ino(), born: None }, Self::from)
    }

    pub fn of_open(file: &File) -> io::Result<Self> {
        Ok(Self::from(&statx(file, "", AtFlags::EMPTY_PATH, Self::FIELDS)?))
    }

    /// For a file that exists only on a stage. No real inode has so high a number.
    pub fn made_up(staged_inode: u64) -> Self {
        Self { inode: !staged_inode, born: None }
    }

    pub fn is_made_up(self) -> bool {
        self.born.is_none() && self.inode.leading_ones() >= 16
    }
}

impl From<&Statx> for Identity {
    fn from(found: &Statx) -> Self {
        let is_recorded = StatxFlags::from_bits_retain(found.stx_mask).contains(StatxFlags::BTIME);
        let born = Timestamp::new(found.stx_btime.tv_sec, found.stx_btime.tv_nsec.cast_signed());
        Self { inode: found.stx_ino, born: born.ok().filter(|_| is_recorded) }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// Stores hold identities that the standard library gave.
    #[test]
    #[cfg(target_env = "gnu")]
    #[expect(clippy::disallowed_methods, reason = "it is what this is compared with")]
    fn a_birth_is_the_one_that_the_standard_library_gives() {
        let folder = tempfile::tempdir().unwrap();
        let [file, link] = ["file", "link"].map(|name| folder.path().join(name));
        let open = File::create(&file).unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();
        for (path, found) in [(&file, file.metadata()), (&link, link.metadata()), (&link, link.symlink_metadata())] {
            let found = found.unwrap();
            let born = found.created().ok().map(|born| born.try_into().unwrap());
            assert_eq!(Identity::of(path, &found), Identity { inode: found.ino(), born });
        }
        assert_eq!(Identity::of_open(&open).unwrap(), Identity::of(&file, &file.metadata().unwrap()));
    }

    #[test]
    fn a_file_that_was_replaced_does_not_get_the_birth_of_its_replacement() {
        let folder = tempfile::tempdir().unwrap();
        let [file, other] = ["file", "other"].map(|name| folder.path().join(name));
        let found = File::create(&file).and_then(|file| file.metadata()).unwrap();
        File::create(&other).and_then(|_| fs::rename(&other, &file)).unwrap();
        assert_eq!(Identity::of(&file, &found), Identity { inode: found.ino(), born: None });
    }
}
