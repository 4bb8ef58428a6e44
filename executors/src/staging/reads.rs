//! What a run has read of its stage, where that can make its result differ from the one that it would have had outside.
//!
//! The supervisors note it in a file beside the mirror, and the engine reads that with the effects.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    fs, io,
    path::{Path, PathBuf},
};

use daylily_core::files::{Effect, Entry, FilePath, Identity, is_unfinished};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Cause, Doubt, collect::Baseline, list, metadata::changed_at, results::Results};
use crate::{host::within, sandbox::is_open_for_writing};

const FILE: &str = "reads.json";
/// File times move in ticks, and so can lie a little before the clock's.
const TICK: jiff::SignedDuration = jiff::SignedDuration::from_millis(20);

#[derive(Default, Serialize, Deserialize)]
pub struct Reads {
    /// When the run last listed each copied folder, or asked for a copied file's metadata.
    pub looked_at: HashMap<FilePath, Timestamp>,
    /// The stage's own files that it has opened for reading. They are only noted without namespaces.
    pub opened: HashSet<Identity>,
}

impl Reads {
    pub fn load(stage: &Path) -> io::Result<Self> {
        match fs::read(stage.join(FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            json => Ok(serde_json::from_slice(&json?)?),
        }
    }

    pub fn save(&self, stage: &Path) -> io::Result<()> {
        fs::write(stage.join(FILE), serde_json::to_vec(self)?)
    }
}

impl Results<'_> {
    /// Finds a file that came or changed after its grant was copied, and before the run looked for it.
    ///
    /// That is only as if it had come a little later, unless the run leaves a file that bears the time: by such a
    /// stamp, the next run would take it for one that has been dealt with.
    pub fn check_arrivals(&mut self, baseline: &Baseline) {
        let since = self.snapshot.taken_at - TICK;
        let is_stamp = |after: &Entry| after.blob().is_some() && after.modified >= since;
        let leaves_stamp = |effect: &Effect| !effect.is_incidental() && effect.after.as_ref().is_some_and(is_stamp);
        if !self.effects.iter().any(leaves_stamp) {
            return;
        }
        let layout = self.layout;
        let copied: Vec<_> = layout.copied.iter().chain(&layout.large_copies).collect();
        let apart: Vec<_> = layout.protected.iter().chain(&layout.overlaid).chain(&layout.direct).collect();
        // The landing itself finds a change to one of these.
        let written: BTreeSet<&Path> = self.effects.iter().map(|effect| &*effect.path).collect();
        let is_missed = |path: &PathBuf, looked_at: Timestamp| {
            let Ok(real) = path.symlink_metadata() else { return false };
            let (changed_at, identity) = (changed_at(&real), Identity::of(path, &real));
            let is_missed = match real.is_dir() {
                true => !baseline.has(path) && identity.born.unwrap_or(changed_at) <= looked_at,
                false => {
                    changed_at <= looked_at
                        && self.origins.copies_of(identity).all(|(_, copy)| copy.changed_at != changed_at)
                }
            };
            // A file that is still being written will change again, and so be newer than any stamp.
            let is_growing = || is_unfinished(path) || is_open_for_writing(path);
            is_missed
                && changed_at >= since
                && within(path, &copied)
                && !within(path, &apart)
                && !written.contains(path.as_path())
                && !is_growing()
        };
        let missed = self.reads.looked_at.iter().find_map(|(path, time)| {
            let children = path.is_dir().then(|| list(path).ok()).flatten().into_iter().flatten();
            children.chain([path.to_path_buf()]).find(|path| is_missed(path, *time))
        });
        self.doubts.extend(missed.map(|path| Doubt::new(path, Cause::CameUnseen)));
    }
}
