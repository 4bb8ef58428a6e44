//! Reading a run's effects off its stage.

use std::{
    borrow::Borrow,
    collections::{BTreeMap, BTreeSet},
    fs::Metadata,
    os::unix::fs::MetadataExt,
    path::{Component, Path, PathBuf},
};

use daylily_core::files::{Content, Effect, Entry, FilePath, Snapshot, Stamp};
use jiff::Timestamp;

use super::{
    Doubt, OWN_FOLDER, Stage, WORK_FOLDER, layout::Layout, metadata::changed_at, origins::Origins, overlay::is_opaque,
    paths::is_reached_directly, reads::Reads, redirects, results::Results, walk,
};
use crate::{Context, Host, error::Result, host::within};

/// What tools leave in a home unasked. Losing it harms nobody.
const CACHES: [&str; 3] = [".cache", ".npm", ".wget-hsts"];

/// The mirror as it was laid out, by real path.
pub struct Baseline(BTreeMap<PathBuf, Mark>);

#[derive(PartialEq)]
enum Mark {
    /// One outside the write grants. Its times move whenever something is put into it, which has a mark of its own.
    Folder {
        inode: u64,
        mode: u32,
    },
    Other {
        stamp: Stamp,
        changed_at: Timestamp,
    },
}

impl Baseline {
    /// Of `files`, those count that are in the mirror at `root`.
    pub fn of(files: impl IntoIterator<Item = impl Borrow<(PathBuf, Metadata)>>, root: &Path, layout: &Layout) -> Self {
        let marked = files.into_iter().filter_map(|file| {
            let (path, found) = file.borrow();
            let path = Path::new("/").join(path.strip_prefix(root).ok()?);
            let mark = match found.is_dir() && !within(&path, &layout.staged) {
                true => Mark::Folder { inode: found.ino(), mode: found.mode() },
                false => Mark::Other { stamp: found.into(), changed_at: changed_at(found) },
            };
            Some((path, mark))
        });
        Self(marked.collect())
    }

    pub fn has(&self, path: &Path) -> bool {
        self.0.contains_key(path)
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
    pub doubts: Vec<Doubt>,
    /// Left in the procedure's own folder, or in /tmp.
    pub discarded: Vec<PathBuf>,
}

impl Stage {
    pub fn collect(&self, host: &Host, snapshot: &Snapshot) -> Result<Collected> {
        let mut collected = Collected::default();
        let Some(mirror) = &self.mirror else { return Ok(collected) };
        let layout = &mirror.layout;
        let mut changed = mirror.baseline.differences(&Baseline::of(walk(&self.root, &[]), &self.root, layout));
        changed.extend(self.hidden_by(&changed, layout));
        let origins = Origins::load(&self.folder).trying("read the stage")?;
        let reads = Reads::load(&self.folder).trying("read the stage")?;
        let mut results =
            Results { stage: self, host, snapshot, layout, origins, reads, effects: Vec::new(), doubts: Vec::new() };

        for path in changed {
            let is_folder = self.at(&path).symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
            let is_new_parent = is_folder && layout.staged.iter().any(|root| root.starts_with(&path)) && !path.exists();
            if (within(&path, &layout.staged) || is_new_parent) && !within(&path, &layout.protected) {
                results.add(path)?;
            } else if let Ok(name) = path.strip_prefix(WORK_FOLDER) {
                collected.discarded.extend((!is_folder && !crate::bundle::is_clutter(name)).then(|| name.to_owned()));
            } else if !is_scratch(&path, is_folder, host, &mirror.baseline) {
                collected.strays.push(path);
            } else if path.parent() == Some("/tmp".as_ref()) && !is_folder {
                collected.discarded.push(path);
            }
        }
        results.drop_unchanged_folders();
        results.check_hard_links();
        results.check_arrivals(&mirror.baseline);
        (collected.effects, collected.doubts) = (results.effects, results.doubts);
        collected.doubts.extend(redirects::doubts(host, &collected.effects));
        let reachable: Vec<_> = snapshot.roots.iter().flat_map(|root| [&*root.real, &*root.named]).collect();
        let stays_inside = |path: &Path| within(path, &reachable) || within(path, &layout.shown);
        collected.escaping_links = escaping_links(&collected.effects, snapshot, stays_inside);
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
    fn hidden_by(&self, changed: &BTreeSet<PathBuf>, layout: &Layout) -> BTreeSet<PathBuf> {
        let hides_below =
            |staged: PathBuf| staged.symlink_metadata().is_ok_and(|found| !found.is_dir() || is_opaque(&staged));
        let tops = changed.iter().filter(|path| within(path, &layout.overlaid) && is_reached_directly(path));
        tops.filter(|top| hides_below(self.at(top)))
            .flat_map(|top| walk(top, &layout.protected))
            .map(|(path, _)| path)
            .collect()
    }
}

fn is_scratch(path: &Path, is_folder: bool, host: &Host, baseline: &Baseline) -> bool {
    let in_home = path.strip_prefix(&host.home).ok();
    let is_hidden = in_home.is_some_and(|rest| rest.as_os_str().as_encoded_bytes().starts_with(b"."));
    let top_in_tmp = path.ancestors().find(|ancestor| ancestor.parent() == Some("/tmp".as_ref()));
    within(path, &[OWN_FOLDER, "/dev"])
        || path == Path::new("/tmp")
        || top_in_tmp.is_some_and(|top| !baseline.has(top))
        || in_home.is_some_and(|rest| within(rest, &CACHES))
        || (is_hidden && is_folder)
}

/// A link that the user has made may be moved and copied, wherever it leads.
fn escaping_links(effects: &[Effect], snapshot: &Snapshot, stays_inside: impl Fn(&Path) -> bool) -> Vec<FilePath> {
    let target =
        |entry: &Entry| if let Content::Link { target } = &entry.content { Some(target.clone()) } else { None };
    let before = effects.iter().filter_map(|effect| effect.before.as_ref());
    let users_own: BTreeSet<_> = before.chain(snapshot.entries.values()).filter_map(target).collect();
    let escapes = |effect: &&Effect| {
        let Some(target) = effect.after.as_ref().and_then(target).filter(|target| !users_own.contains(target)) else {
            return false;
        };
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
