//! Grants follow links, so a run must not put one on the way to another procedure's grant.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use daylily_core::{
    files::{Content, Effect, Entry},
    procedure::{Manifest, ProcedureName},
};

use super::{Cause, Doubt, paths::route};
use crate::{Host, host::within};

#[derive(Clone)]
pub struct OtherGrant {
    procedure: ProcedureName,
    path: PathBuf,
    is_writable: bool,
}

impl OtherGrant {
    pub fn all_of(procedure: &ProcedureName, manifest: &Manifest, home: &Path) -> Vec<Self> {
        let writes = manifest.grants.write.iter().chain(&manifest.keep).map(|path| (path.resolve(home), true));
        let watched = manifest.on.file.iter().map(|pattern| pattern.folder(home));
        let reads = manifest.grants.read.iter().map(|path| path.resolve(home)).chain(watched).map(|path| (path, false));
        writes
            .chain(reads)
            .map(|(path, is_writable)| Self { procedure: procedure.clone(), path, is_writable })
            .collect()
    }

    /// A link such as `latest` is there to be pointed elsewhere, and its reader gets nothing that the run could not
    /// have copied to that place.
    fn minds(&self, was_a_link: bool) -> bool {
        self.is_writable || !was_a_link
    }
}

pub(super) fn doubts(host: &Host, effects: &[Effect]) -> Vec<Doubt> {
    let is_link = |entry: &Option<Entry>| matches!(entry, Some(Entry { content: Content::Link { .. }, .. }));
    let new_links: Vec<_> =
        effects.iter().filter(|effect| is_link(&effect.after) && effect.changes_essence()).collect();
    let mut doubts = Vec::new();
    for grant in host.other_grants.iter().filter(|_| !new_links.is_empty()) {
        let route = route(&grant.path);
        let planted = new_links
            .iter()
            .filter(|link| route.iter().any(|step| *step == *link.path) && grant.minds(is_link(&link.before)));
        doubts.extend(planted.map(|link| Doubt::new(link.path.clone(), Cause::Redirects(grant.procedure.clone()))));
    }
    doubts
}

/// The links on the way to each of the other grants, with their targets, before a run that writes directly.
pub struct Routes<'a>(Vec<(&'a OtherGrant, Vec<(PathBuf, PathBuf)>)>);

impl<'a> Routes<'a> {
    pub fn take(host: &'a Host) -> Self {
        Self(host.other_grants.iter().map(|grant| (grant, links_to(grant))).collect())
    }

    /// Such a run cannot be held back, so the links that it has planted are taken away again.
    pub fn mend(&self, host: &Host, written: &[PathBuf]) -> Vec<String> {
        let mut mended = Vec::new();
        for (grant, before) in &self.0 {
            let earlier = |link: &Path| before.iter().find(|(known, _)| known == link).map(|(_, target)| target);
            let is_planted = |(link, target): &(PathBuf, PathBuf)| {
                within(link, written) && earlier(link) != Some(target) && grant.minds(earlier(link).is_some())
            };
            if let Some((link, target)) = links_to(grant).into_iter().find(is_planted) {
                let undone =
                    fs::remove_file(&link).and_then(|()| earlier(&link).map_or(Ok(()), |old| symlink(old, &link)));
                let outcome =
                    undone.map_or_else(|error| format!("could not be undone: {error}"), |()| "was undone".into());
                let (link, target, other) = (host.short(link), host.short(target), &grant.procedure);
                mended.push(format!(
                    "made {link} a link to {target}, which would lead a grant of {other} there and {outcome}"
                ));
            }
        }
        mended
    }
}

fn links_to(grant: &OtherGrant) -> Vec<(PathBuf, PathBuf)> {
    route(&grant.path).into_iter().filter_map(|step| fs::read_link(&step).ok().map(|target| (step, target))).collect()
}
