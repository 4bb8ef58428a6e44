//! What other programs do to a name after the script has written it. The landing compares only the content of what
//! lands, so it would miss a folder that was swapped, and a lock file that came and went.

use std::path::{Path, PathBuf};

use daylily_core::files::Identity;

use super::Emulation;
use crate::{
    host::within,
    staging::{Cause, inside, overlay::is_whiteout, real_path},
};

const MAX_NOTED: usize = 200_000;

fn identity(path: &Path) -> Option<Identity> {
    path.symlink_metadata().ok().map(|found| Identity::of(path, &found))
}

impl Emulation<'_> {
    /// For a path, as the script names it, that it is about to write, make or remove.
    pub(super) fn note_write(&mut self, named: &Path, is_removal: bool) {
        let named = named.strip_prefix(&self.view.root).map_or(named.to_owned(), |rest| Path::new("/").join(rest));
        let Some(path) = named.parent().zip(named.file_name()).map(|(folder, name)| real_path(folder).join(name))
        else {
            return;
        };
        if !within(&path, &self.view.staged) || self.written.len() == MAX_NOTED || self.written.contains_key(&path) {
            return;
        }
        self.check_owners(&path);
        let real = identity(&path);
        if real.is_some() || !is_removal {
            self.written.insert(path, real);
        }
    }

    pub(super) fn check_races(&mut self) {
        let is_on_stage =
            |path: &Path| inside(&self.view.root, path).symlink_metadata().is_ok_and(|it| !is_whiteout(&it));
        let cause = |(path, then): (&PathBuf, &Option<Identity>)| match (then, identity(path)) {
            (None, Some(_)) if !is_on_stage(path) => Some((path.clone(), Cause::MadeByAnother)),
            (Some(then), now)
                if Some(*then) != now && within(path, &self.view.overlaid) && (now.is_some() || is_on_stage(path)) =>
            {
                Some((path.clone(), Cause::Replaced))
            }
            _ => None,
        };
        for (path, cause) in self.written.iter().filter_map(cause).collect::<Vec<_>>() {
            self.doubt(&path, cause);
        }
    }
}
