//! Reading and setting all that a file has besides its content.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs::{self, Metadata, Permissions},
    io::{self, ErrorKind},
    os::unix::{
        ffi::OsStrExt,
        fs::{MetadataExt, PermissionsExt, chown},
    },
    path::Path,
};

use daylily_core::files::{Details, FilePath, Owner};
use jiff::Timestamp;
use rustix::{
    fs::{
        AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT, XattrFlags, getxattr, getxattr_query, listxattr,
        listxattr_query, llistxattr_query,
    },
    process::{getegid, geteuid, getgroups},
};

use super::Handle;

pub const MODE_BITS: u32 = 0o7777;
pub const SET_ID_BITS: u32 = 0o6000;

pub fn mode(metadata: &Metadata) -> u32 {
    metadata.mode() & MODE_BITS
}

pub fn modified_at(metadata: &Metadata) -> Timestamp {
    timestamp(metadata.mtime(), metadata.mtime_nsec())
}

pub fn accessed_at(metadata: &Metadata) -> Timestamp {
    timestamp(metadata.atime(), metadata.atime_nsec())
}

/// When the file was last written, renamed or otherwise changed. Unlike the time of modification, it cannot be set.
pub fn changed_at(metadata: &Metadata) -> Timestamp {
    timestamp(metadata.ctime(), metadata.ctime_nsec())
}

fn timestamp(seconds: i64, nanoseconds: i64) -> Timestamp {
    Timestamp::new(seconds, nanoseconds as i32).unwrap_or_default()
}

pub fn timespec(time: Timestamp) -> Timespec {
    let nanoseconds = time.as_nanosecond();
    Timespec { tv_sec: nanoseconds.div_euclid(1_000_000_000) as _, tv_nsec: nanoseconds.rem_euclid(1_000_000_000) as _ }
}

/// Without the holes, which take an open file to find.
pub fn details(path: &Path, metadata: &Metadata) -> io::Result<Details> {
    let has_attributes = metadata.is_file() || metadata.is_dir();
    Ok(Details {
        accessed: accessed_at(metadata),
        owner: Some(metadata.into()),
        attributes: if has_attributes && may_have_attributes(path) {
            attributes(&Handle::open(path)?)?
        } else {
            BTreeMap::new()
        },
        has_other_names: !metadata.is_dir() && metadata.nlink() > 1,
        ..Details::default()
    })
}

/// Few files have any, and this takes one call.
fn may_have_attributes(path: &Path) -> bool {
    llistxattr_query(path) != Ok(0)
}

/// Security labels are the system's to give, and an overlay's marks are not the user's.
pub fn is_carried(attribute: &Path) -> bool {
    let starts = |prefix: &[u8]| attribute.as_os_str().as_bytes().starts_with(prefix);
    (starts(b"user.") && !starts(b"user.overlay.")) || is_access_list(attribute)
}

pub fn is_access_list(attribute: &Path) -> bool {
    attribute.as_os_str().as_bytes().starts_with(b"system.posix_acl_")
}

fn attributes(file: &Handle) -> io::Result<BTreeMap<FilePath, Vec<u8>>> {
    let mut names = vec![0; listxattr_query(&file.path).unwrap_or(0)];
    let length = if names.is_empty() { 0 } else { listxattr(&file.path, &mut names)? };
    let with_value = |name: &Path| {
        let mut value = vec![0; getxattr_query(&file.path, name)?];
        let length = getxattr(&file.path, name, &mut value)?;
        value.truncate(length);
        Ok((name.into(), value))
    };
    let names = names[..length].split(|byte| *byte == 0).map(|name| Path::new(OsStr::from_bytes(name)));
    names.filter(|name| is_carried(name)).map(with_value).collect()
}

/// Changes only what differs, since some file systems refuse what others allow. Like `cp -a`, it does without an
/// owner that it may not give, times of a file that is not the user's, and attributes that the disk cannot hold.
pub fn set(path: &Path, mode: u32, modified: Timestamp, details: Option<&Details>) -> io::Result<()> {
    let file = Handle::open(path)?;
    let now = file.metadata()?;
    if let Some(owner) = details.and_then(|details| details.owner).filter(|owner| *owner != (&now).into()) {
        let _ = chown(&file.path, Some(owner.user), Some(owner.group))
            .or_else(|_| chown(&file.path, None, Some(owner.group)));
    }
    if let Some(details) = details.filter(|_| now.is_file() || now.is_dir()) {
        unless(ErrorKind::Unsupported, set_attributes(&file, &details.attributes))?;
    }
    if !now.is_symlink() && self::mode(&file.metadata()?) != mode {
        fs::set_permissions(&file.path, Permissions::from_mode(mode))?;
    }
    let accessed = details.map(|details| details.accessed).filter(|time| *time != accessed_at(&now));
    if accessed.is_none() && modified == modified_at(&now) {
        return Ok(());
    }
    let last_access = accessed.map_or(Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT }, timespec);
    let times = Timestamps { last_access, last_modification: timespec(modified) };
    unless(
        ErrorKind::PermissionDenied,
        rustix::fs::utimensat(CWD, &file.path, &times, AtFlags::empty()).map_err(Into::into),
    )
}

fn unless(harmless: ErrorKind, result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == harmless { Ok(()) } else { Err(error) })
}

fn set_attributes(file: &Handle, wanted: &BTreeMap<FilePath, Vec<u8>>) -> io::Result<()> {
    let present = attributes(file)?;
    let new = wanted.iter().filter(|(name, value)| present.get(*name) != Some(value));
    let gone = present.keys().filter(|name| !wanted.contains_key(*name));
    // Access control lists come last, since they can take the right to write away.
    for (name, value) in gone.map(|name| (name, None)).chain(new.rev().map(|(name, value)| (name, Some(value)))) {
        open_to_owner(&file.path, 0o600)?;
        match value {
            Some(value) => rustix::fs::setxattr(&file.path, &**name, value, XattrFlags::empty())?,
            None => rustix::fs::removexattr(&file.path, &**name)?,
        }
    }
    Ok(())
}

/// Adds these rights of the owner's, if any is missing.
pub fn open_to_owner(path: &Path, rights: u32) -> io::Result<()> {
    match mode(&path.metadata()?) {
        mode if mode & rights == rights => Ok(()),
        mode => fs::set_permissions(path, Permissions::from_mode(mode | rights)),
    }
}

/// Gives a stage's copy the metadata of the original. It stays the user's own, or a run as root could not use it.
pub fn copy(original: &Path, metadata: &Metadata, copy: &Path) -> io::Result<()> {
    let details = Details { owner: Some(Owner { group: metadata.gid(), ..own() }), ..details(original, metadata)? };
    set(copy, mode(metadata), modified_at(metadata), Some(&details))?;
    match details.attributes.is_empty() || attributes(&Handle::open(copy)?)? == details.attributes {
        true => Ok(()),
        false => Err(io::Error::other("the disk of Daylily's state folder cannot hold its extended attributes")),
    }
}

pub fn own() -> Owner {
    Owner { user: geteuid().as_raw(), group: getegid().as_raw() }
}

/// Whether the user may give a file of their own to this group.
pub fn may_give_to(group: u32) -> bool {
    let is_member = || getgroups().is_ok_and(|groups| groups.iter().any(|own| own.as_raw() == group));
    own().user == 0 || own().group == group || is_member()
}

/// Whom a stage's copy stands for, since it could not always be given the original's owner.
pub fn owner_behind(copy: Owner, original: Owner) -> Owner {
    if copy.group != original.group && may_give_to(original.group) {
        Owner { group: copy.group, ..original }
    } else {
        original
    }
}
