//! Watches on the way to each root. A root's own watch is silent when a folder above it is renamed or a link to it
//! is changed, and a missing root has no watch at all.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    io,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use rustix::fs::inotify::WatchFlags;

use super::{
    Root,
    inbox::{Hint, Inbox},
};
use crate::watcher::{Event, MOVES_AND_REMOVALS, Watcher};

#[derive(Default)]
pub(super) struct AncestorWatches {
    plan: Plan,
    /// Something on the way has changed, and may have taken watches with it.
    stale: Arc<AtomicBool>,
    watcher: Option<Watcher>,
}

#[derive(Clone, Default, PartialEq)]
struct Plan {
    /// Each path on the way, with the roots that it leads to.
    steps: HashMap<PathBuf, Vec<Arc<Path>>>,
    folders: HashSet<PathBuf>,
    awaits_a_root: bool,
}

impl AncestorWatches {
    /// Moves the watches to where the roots are now.
    pub fn follow(&mut self, roots: &[Root], inbox: &Arc<Inbox>) {
        let plan = Plan::for_roots(roots);
        if self.stale.swap(false, Ordering::Relaxed) || plan != self.plan {
            self.plan = plan;
            self.watcher = self
                .watch(Arc::clone(inbox))
                .inspect_err(|error| tracing::debug!(%error, "cannot watch the folders above the roots"))
                .ok();
        }
    }

    fn watch(&self, inbox: Arc<Inbox>) -> io::Result<Watcher> {
        let (steps, stale) = (self.plan.steps.clone(), Arc::clone(&self.stale));
        let on_event = move |event| match event {
            Event::Changed { paths, .. } => {
                for root in paths.iter().filter_map(|path| steps.get(path)).flatten() {
                    stale.store(true, Ordering::Relaxed);
                    inbox.hint(root.to_path_buf(), Hint::Arrived);
                }
            }
            Event::Lost => {
                stale.store(true, Ordering::Relaxed);
                inbox.rescan();
            }
        };
        let mut kinds = MOVES_AND_REMOVALS;
        kinds.set(WatchFlags::CREATE, self.plan.awaits_a_root);
        let mut watcher = Watcher::start(kinds, on_event)?;
        for folder in &self.plan.folders {
            // A folder above a root need not be readable.
            watcher.add(&folder.as_path().into()).ok();
        }
        Ok(watcher)
    }
}

impl Plan {
    fn for_roots(roots: &[Root]) -> Self {
        let mut plan = Self::default();
        // In this order, equal sets of roots have equal plans.
        for root in BTreeSet::from_iter(roots.iter().map(|root| Arc::<Path>::from(&*root.path))) {
            let (real, is_there) = (root.canonicalize().ok().filter(|real| *real != *root), root.is_dir());
            plan.awaits_a_root |= !is_there;
            for way in real.as_deref().into_iter().chain([&*root]) {
                for step in way.ancestors() {
                    plan.steps.entry(step.to_owned()).or_default().push(root.clone());
                }
                let mut above = way.ancestors().skip(1).filter(|folder| is_there || folder.is_dir());
                plan.folders.extend(above.next().map(Path::to_owned));
                plan.folders.extend(above.filter(|folder| !is_top_level(folder)).map(Path::to_owned));
            }
        }
        plan
    }
}

/// Folders such as `/tmp` are busy, and are never renamed.
fn is_top_level(folder: &Path) -> bool {
    folder.components().count() <= 2
}
