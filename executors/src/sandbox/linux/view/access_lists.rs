//! An access control list names users and groups that a namespace does not know, so it is read past the namespace.

use std::io;

use rustix::{fs::getxattr, io::Errno};

use super::Emulation;
use crate::{
    sandbox::linux::call::{Call, Name},
    staging::{Handle, metadata::is_access_list},
};

/// The kernel's own limit.
const LARGEST: usize = 1 << 16;

impl Emulation<'_> {
    pub(super) fn read_access_list(
        &mut self,
        call: &Call,
        file: impl FnOnce() -> Option<Name>,
    ) -> Option<io::Result<usize>> {
        let [_, attribute, address, room, ..] = call.arguments;
        let attribute =
            call.read_path(attribute).ok().filter(|name| is_access_list(name) && self.confinement.root.is_some())?;
        let found = self.find(call, &file()?).filter(|found| !found.seen.is_symlink())?;
        let file =
            if found.staged.is_some() { self.in_mirror(&found.path) } else { Handle::open_directly(&found.path) }
                .ok()?;
        let mut list = vec![0; LARGEST];
        Some(match getxattr(&file.path, attribute, &mut list) {
            Ok(length) if room == 0 => Ok(length),
            Ok(length) if length as u64 > room => Err(Errno::RANGE.into()),
            Ok(length) => call.write(address, &list[..length]).map(|()| length),
            Err(error) => Err(error.into()),
        })
    }
}
