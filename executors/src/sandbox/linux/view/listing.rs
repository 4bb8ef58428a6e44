//! A folder's listing gives each name's inode, and tools such as `find` trust that without a `stat`.

use std::{ffi::OsStr, io, os::unix::ffi::OsStrExt};

use super::Emulation;
use crate::sandbox::linux::{call::Call, sys};

const LARGEST_BATCH: u64 = 1 << 16;

// Where the fields of the kernel's `linux_dirent64` are. It starts with the inode.
const LENGTH: usize = 16;
const KIND: usize = 18;
const NAME: usize = 19;

impl Emulation<'_> {
    /// Reads on from the caller's own place in the folder, and returns how many bytes it gave the caller.
    pub(super) fn list(&mut self, call: &Call) -> Option<io::Result<usize>> {
        let [number, address, room, ..] = call.arguments;
        let folder = self.find(call, &call.name(number, 0, 0).ok()?).filter(|folder| folder.staged.is_some())?;
        self.note_look(&folder);
        let mut batch = vec![0; u64::from(room as u32).min(LARGEST_BATCH) as usize];
        let length = match sys::read_folder(&call.borrow_descriptor(number).ok()?, &mut batch) {
            Ok(length) => length,
            failed => return Some(failed),
        };
        let mut rest = &mut batch[..length];
        while let Some(&[low, high]) = rest.get(LENGTH..KIND) {
            let record = rest.split_off_mut(..u16::from_ne_bytes([low, high]).into())?;
            let name = OsStr::from_bytes(record[NAME..].split(|byte| *byte == 0).next()?);
            let is_copy = self.origins.get(u64::from_ne_bytes(*record.first_chunk()?)).is_some();
            if let Some(found) =
                (is_copy || record[KIND] == libc::DT_DIR).then(|| self.find_again(&folder.path.join(name))).flatten()
            {
                *record.first_chunk_mut()? = self.status(&found).inode.to_ne_bytes();
            }
        }
        Some(call.write(address, &batch[..length]).map(|()| length))
    }
}
