//! Reading a run's effects off its stage.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::Metadata,
    os::unix::fs::MetadataExt,
    path::{Component, Path, PathBuf},
};

use daylily_core::{
    files::{Content, Effect, Entry, FilePath, Snapshot, Stamp},
    units::Size,
};
use jiff::Timestamp;

use super::{
    OWN_FOLDER, Stage, WORK_FOLDER,
    entries::{self, changed_at},
    layout::Layout,
    overlay::{is_opaque, is_whiteout},
    snapshot::walk,
};
use crate::{Context, Host, error::Result, host::within};

/// What tools leave in a home unasked. Losing it harms nobody.
const CACHES: [&str; 3] = [".cache", ".npm", ".wget-hsts"];

/// Larger files are not searched for the stage's own path.
const MAX_REWRITTEN: Size = Size::mebibytes(16);

/// The mirror as it was laid out, by real path.
pub struct Baseline(BTreeMap<PathBuf, Mark>);

#[derive(PartialEq)]
enum Mark {
    /// What is in a folder has marks of its own.
    Folder {
        inode: u64,
        mode: u32,
    },
    Other {
        stamp: Stamp,
        changed_at: Timestamp,
    },
}

impl From<&Metadata> for Mark {
    fn from(metadata: &Metadata) -> Self {
        match metadata.is_dir() {
            true => Self::Folder { inode: metadata.ino(), mode: metadata.mode() },
            false => Self::Other { stamp: metadata.into(), changed_at: changed_at(metadata) },
        }
    }
}

impl Baseline {
    pub fn take(root: &Path) -> Self {
        let marked = walk(root, &[]).filter_map(|entry| {
            let path = Path::new("/").join(entry.path().strip_prefix(root).ok()?);
            Some((path, Mark::from(&entry.metadata().ok()?)))
        });
        Self(marked.collect())
    }

    fn differences(&self, other: &Self) -> BTreeSet<PathBuf> {
        self.0.keys().chain(other.0.keys()).filter(|path| self.0.get(*path) != other.0.get(*path)).cloned().collect()
    }
}

#[derive(Default)]
pub struct Collected {
    pub effects: Vec<Effect>,
    /// Changed although they are not granted.
    pub strays: Vec<PathBuf>,
    /// New links that lead out of the grants. Another run's grant could follow one.
    pub escaping_links: Vec<FilePath>,
    /// In a large grant, and changed on the real disk while the run lasted.
    pub changed_meanwhile: Vec<FilePath>,
    /// Left in the procedure's own folder, or in /tmp.
    pub discarded: Vec<PathBuf>,
}

impl Stage {
    pub fn collect(&self, host: &Host, snapshot: &Snapshot) -> Result<Collected> {
        let mut collected = Collected::default();
        let Some(mirror) = &self.mirror else { return Ok(collected) };
        let (layout, now) = (&mirror.layout, Baseline::take(&self.root));
        let mut changed = mirror.baseline.differences(&now);
        if layout.has_namespaces {
            changed.extend(self.hidden_by(&changed, &now, layout));
        }

        for path in changed {
            let is_folder = self.at(&path).symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
            let is_new_parent = is_folder && layout.staged.iter().any(|root| root.starts_with(&path)) && !path.exists();
            if (within(&path, &layout.staged) || is_new_parent) && !within(&path, &layout.protected) {
                self.add_effect(host, snapshot, layout, path, &mut collected)?;
            } else if let Ok(name) = path.strip_prefix(WORK_FOLDER) {
                collected.discarded.extend((!is_folder && !crate::bundle::is_clutter(name)).then(|| name.to_owned()));
            } else if !is_scratch(&path, is_folder, host, &mirror.baseline) {
                collected.strays.push(path);
            } else if path.parent() == Some("/tmp".as_ref()) && !is_folder {
                collected.discarded.push(path);
            }
        }
        let reachable: Vec<_> = snapshot.roots.iter().flat_map(|root| [&*root.real, &*root.named]).collect();
        let stays_inside = |path: &Path| within(path, &reachable) || within(path, &layout.shown);
        collected.escaping_links = escaping_links(&collected.effects, stays_inside);
        // The next run's grant would follow a link in its own place, wherever that leads.
        let is_link = |effect: &&Effect| matches!(effect.after, Some(Entry { content: Content::Link { .. }, .. }));
        let redirects =
            |effect: &&Effect| snapshot.roots.iter().any(|root| root.writable && root.real.starts_with(&effect.path));
        collected
            .escaping_links
            .extend(collected.effects.iter().filter(is_link).filter(redirects).map(|effect| effect.path.clone()));
        collected.escaping_links.dedup();
        collected.effects.retain(|effect| !collected.escaping_links.contains(&effect.path));
        Ok(collected)
    }

    /// An overlay marks only the top of what was deleted or replaced. This finds the real paths below such marks.
    fn hidden_by(&self, changed: &BTreeSet<PathBuf>, now: &Baseline, layout: &Layout) -> Vec<PathBuf> {
        let hides_below = |path: &&PathBuf| match now.0.get(*path) {
            Some(Mark::Folder { .. }) => is_opaque(&self.at(path)),
            other => other.is_some(),
        };
        let tops =
            changed.iter().filter(|path| within(path, &layout.large) && is_reached_directly(path)).filter(hides_below);
        tops.flat_map(|top| walk(top, &layout.protected)).map(walkdir::DirEntry::into_path).collect()
    }

    fn add_effect(
        &self,
        host: &Host,
        snapshot: &Snapshot,
        layout: &Layout,
        path: PathBuf,
        collected: &mut Collected,
    ) -> Result<()> {
        let is_large = within(&path, &layout.large);
        let before = match is_large {
            true if is_reached_directly(&path) => entries::read(&path, &*host.blobs).trying_on("read", &path)?,
            true => None,
            false => snapshot.entries.get(path.as_path()).cloned(),
        };
        let after = self.read_result(host, &path).trying_on("read the run's", &path)?;
        let essence = |entry: &Entry| (entry.content.clone(), entry.mode, entry.blob().map(|_| entry.modified));
        // A mirrored folder is open to its owner even if the real one is not.
        let is_mirror = |(was, is): (&Entry, &Entry)| was.is_folder() && is.is_folder() && is.mode == was.mode | 0o700;
        if before.as_ref().map(essence) == after.as_ref().map(essence)
            || (is_large && before.as_ref().zip(after.as_ref()).is_some_and(is_mirror))
        {
            return Ok(());
        }
        // A folder's own time tells that something was moved into it, which only matters if it is to go.
        let is_newer = |metadata: Metadata| {
            changed_at(&metadata) > snapshot.taken_at && !after.as_ref().is_some_and(Entry::is_folder)
        };
        // A file that is moved in keeps its own times, but not those of a folder that the run has made anew.
        let came_late = after.is_none()
            && path.parent().is_some_and(|folder| is_opaque(&self.at(folder)) && folder.metadata().is_ok_and(is_newer));
        if is_large && before.is_some() && (came_late || path.symlink_metadata().is_ok_and(is_newer)) {
            collected.changed_meanwhile.push(path.clone().into());
        }
        collected.effects.push(Effect { path: path.into(), before, after });
        Ok(())
    }

    fn read_result(&self, host: &Host, path: &Path) -> std::io::Result<Option<Entry>> {
        let staged = self.at(path);
        // A link that the run put in place of a folder must not lead the engine anywhere.
        if !is_reached_directly(&staged) || staged.symlink_metadata().is_ok_and(|metadata| is_whiteout(&metadata)) {
            return Ok(None);
        }
        let Some(mut entry) = entries::read(&staged, &*host.blobs)? else { return Ok(None) };
        entry.identity = None;
        if !host.enforcement().has_namespaces() {
            match &mut entry.content {
                Content::Link { target } => *target = self.real(target).into(),
                Content::File { blob, size } if *size <= MAX_REWRITTEN.0 => {
                    if let Ok(text) = String::from_utf8(host.blobs.get(*blob)?) {
                        let text = self.with_real_paths(&text);
                        (*blob, *size) = (host.blobs.put(text.as_bytes())?, text.len() as u64);
                    }
                }
                _ => {}
            }
        }
        Ok(Some(entry))
    }
}

/// Whether the folder that holds `path` exists, with no link on the way.
pub fn is_reached_directly(path: &Path) -> bool {
    path.parent().is_some_and(|folder| folder.is_dir() && folder.canonicalize().is_ok_and(|real| real == folder))
}

fn is_scratch(path: &Path, is_folder: bool, host: &Host, baseline: &Baseline) -> bool {
    let in_home = path.strip_prefix(&host.home).ok();
    let is_hidden = in_home.is_some_and(|rest| rest.as_os_str().as_encoded_bytes().starts_with(b"."));
    let top_in_tmp = path.ancestors().find(|ancestor| ancestor.parent() == Some("/tmp".as_ref()));
    within(path, &[OWN_FOLDER, "/dev"])
        || path == Path::new("/tmp")
        || top_in_tmp.is_some_and(|top| !baseline.0.contains_key(top))
        || in_home.is_some_and(|rest| within(rest, &CACHES))
        || (is_hidden && is_folder)
}

fn escaping_links(effects: &[Effect], stays_inside: impl Fn(&Path) -> bool) -> Vec<FilePath> {
    let target = |entry: &Option<Entry>| match entry.as_ref().map(|entry| &entry.content) {
        Some(Content::Link { target }) => Some(target.clone()),
        _ => None,
    };
    let users_own: Vec<_> =
        effects.iter().filter_map(|effect| target(&effect.before)).filter(|target| target.is_absolute()).collect();
    let escapes = |effect: &&Effect| {
        let Some(target) = target(&effect.after).filter(|target| !users_own.contains(target)) else { return false };
        let mut reached = effect.path.parent().unwrap_or(&effect.path).to_owned();
        let mut parts = target.components().filter(|part| *part != Component::CurDir).peekable();
        while parts.next_if_eq(&Component::ParentDir).is_some() {
            reached.pop();
        }
        // A later `..` could follow another link, so where it leads cannot be told from the text.
        let rest: PathBuf = parts.collect();
        rest.components().any(|part| part == Component::ParentDir) || !stays_inside(&reached.join(rest))
    };
    effects.iter().filter(escapes).map(|effect| effect.path.clone()).collect()
}
