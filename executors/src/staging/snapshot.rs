//! Taking snapshots of granted paths.

use std::path::{Path, PathBuf};

use daylily_core::{
    files::{Capture, Root, Snapshot},
    procedure::Manifest,
    task::Trigger,
    units::Size,
};
use jiff::Timestamp;

use super::{entries, metadata, paths, ticks::await_tick, walk};
use crate::{
    Context, Host,
    error::{Result, refuse},
    host::within,
};

/// For each granted path. One that holds more is not recorded, and makes its case partial.
const MAX_ENTRIES: usize = 1_000;
const MAX_SIZE: Size = Size::mebibytes(32);

/// The paths that a run is given, each with whether it may be written.
fn granted(manifest: &Manifest, trigger: &Trigger, home: &Path) -> Vec<(PathBuf, bool)> {
    let writes = manifest.grants.write.iter().chain(&manifest.keep).map(|path| (path.resolve(home), true));
    let reads = manifest.grants.read.iter().map(|path| path.resolve(home));
    let trigger = trigger.file().map(|path| (path.to_owned(), manifest.grants.move_trigger));
    writes.chain(reads.map(|path| (path, false))).chain(trigger).collect()
}

pub fn take(host: &Host, manifest: &Manifest, trigger: &Trigger) -> Result<Snapshot> {
    // A second write in the tick of the first may leave the file looking as if it had been dealt with.
    if let Some(file) = trigger.file()
        && let Ok(found) = file.metadata()
    {
        await_tick(file, metadata::modified_at(&found));
    }
    let mut taker = Taker::new(host);
    for (named, writable) in granted(manifest, trigger, &host.home) {
        taker.add(&named, writable)?;
    }
    Ok(taker.snapshot)
}

/// What `manifest` would have been given when `recorded` was taken, with every file as old as it was then. The
/// paths that the recording lacks come from today's disk, and are returned too.
pub fn recall(
    host: &Host,
    manifest: &Manifest,
    trigger: &Trigger,
    recorded: &Snapshot,
) -> Result<(Snapshot, Vec<PathBuf>)> {
    let mut taker = Taker::new(host);
    if host.clock.is_some() {
        taker.snapshot.taken_at = recorded.taken_at;
    }
    taker.snapshot.zone.clone_from(&recorded.zone);
    let age = taker.snapshot.taken_at - recorded.taken_at;
    let (mut recalled, mut from_today) = (Vec::new(), Vec::new());
    for (named, writable) in granted(manifest, trigger, &host.home) {
        let holders = recorded.roots.iter().filter(|root| named.starts_with(&root.named));
        let Some(holder) = holders.max_by_key(|root| (root.capture != Capture::TooLarge, root.named.clone())) else {
            taker.add(&named, writable)?;
            from_today.push(named);
            continue;
        };
        let real = holder.resolve(&named);
        let capture = match holder.capture {
            Capture::TooLarge if !writable => {
                from_today.push(named.clone());
                Capture::TooLarge
            }
            Capture::TooLarge => Capture::TooLarge,
            _ if recorded.entries.contains_key(&real) => Capture::Whole,
            _ => Capture::Missing,
        };
        recalled.push(Root { named: named.into(), real, writable, capture, mount: holder.mount.clone() });
    }

    let mut snapshot = taker.snapshot;
    // A wider grant is filled from today's disk, but where the case knows better, the case wins.
    let known = recorded.roots.iter().filter(|root| root.capture != Capture::TooLarge).map(|root| &root.real);
    let known: Vec<_> = known.collect();
    snapshot.entries.retain(|path, _| !within(path, &known));
    snapshot.roots.extend(recalled);
    snapshot.aliases.extend(recorded.aliases.clone());
    for root in &snapshot.roots {
        for (path, entry) in recorded.under(&root.real).filter(|(path, _)| !host.is_forbidden(path)) {
            let mut entry = entry.clone();
            for time in entry.details.iter_mut().map(|details| &mut details.accessed).chain([&mut entry.modified]) {
                *time = time.checked_add(age).unwrap_or(*time);
            }
            snapshot.entries.insert(path.clone(), entry);
        }
    }
    Ok((snapshot, from_today))
}

struct Taker<'a> {
    host: &'a Host,
    protected: Vec<PathBuf>,
    snapshot: Snapshot,
}

impl<'a> Taker<'a> {
    fn new(host: &'a Host) -> Self {
        let snapshot = Snapshot {
            taken_at: Timestamp::now(),
            zone: host.config.zone().iana_name().map(str::to_owned),
            ..Snapshot::default()
        };
        Self { host, protected: host.protected(), snapshot }
    }

    fn add(&mut self, named: &Path, writable: bool) -> Result<()> {
        let real = paths::resolve(named, &mut self.snapshot.aliases);
        if self.host.is_forbidden(&real) {
            refuse!("your preferences say never to touch {}", self.host.short(named));
        }
        if within(&real, &self.protected) {
            refuse!(
                "{} is protected, so it can at most be read, through secret_files under [grants]",
                self.host.short(named)
            );
        }
        if real.parent().is_none() || within(&real, &["/proc", "/dev", super::OWN_FOLDER]) {
            refuse!("{} cannot be granted; name the files or folders that it needs", real.display());
        }
        let capture = self.capture(&real)?;
        let mount = real.ancestors().find(|path| paths::is_mount_point(path)).map(Into::into);
        self.snapshot.roots.push(Root { named: named.into(), real: real.into(), writable, capture, mount });
        Ok(())
    }

    fn capture(&mut self, root: &Path) -> Result<Capture> {
        if !root.exists() {
            return Ok(Capture::Missing);
        }
        if root.starts_with("/sys") {
            return Ok(Capture::TooLarge);
        }
        let (mut found, mut size) = (Vec::new(), 0);
        for (path, metadata) in walk(root, &self.protected) {
            size += if metadata.is_file() { metadata.len() } else { 0 };
            found.push((path, metadata));
            if found.len() > MAX_ENTRIES || size > MAX_SIZE.0 {
                return Ok(Capture::TooLarge);
            }
        }
        for (path, metadata) in found {
            if self.snapshot.entries.contains_key(path.as_path()) {
                continue;
            }
            match entries::read_found(&path, &metadata, &*self.host.blobs) {
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
                // The script could not have read it either.
                Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied && path != root => {}
                read => self.snapshot.entries.extend(read.trying_on("read", &path)?.map(|entry| (path.into(), entry))),
            }
        }
        Ok(Capture::Whole)
    }
}
