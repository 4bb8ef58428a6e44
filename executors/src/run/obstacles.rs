//! Which of the many paths that a run reached for explains its failure.

use std::{
    cell::LazyCell,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use daylily_core::{
    files::{Capture, Snapshot},
    run::{Access, Feature, Observation, Obstacle},
};

use super::{
    Job,
    scope::{Scope, mentions},
};
use crate::{
    Host,
    host::within,
    sandbox::{Attempt, Use},
    staging::{OWN_FOLDER, Stage, metadata::SET_ID_BITS, paths::real_path},
    tool_settings::GNUPG_HOME,
};

const MAX_OBSTACLES: usize = 3;
const MACHINE_REPORTS: [&str; 9] = ["df", "findmnt", "killall", "lsblk", "pgrep", "pidof", "pkill", "ps", "top"];
const ABSENCES: [&str; 2] = ["No such file", "ENOENT"];
const REFUSALS: [&str; 4] = ["Permission denied", "EACCES", "Read-only file system", "Directory nonexistent"];

pub struct Evidence<'a> {
    pub job: Job<'a>,
    pub stage: &'a Stage,
    pub snapshot: &'a Snapshot,
    pub seen: &'a Observation,
}

impl Evidence<'_> {
    pub fn traced(&self, attempts: &[Attempt]) -> Vec<Obstacle> {
        let protected = self.job.host.protected();
        let judged = attempts.iter().rev().filter(|attempt| attempt.purpose != Use::ProbeLink).filter_map(|attempt| {
            let obstacle = self.judge(attempt, &protected, false)?;
            let path = self.stage.real(&attempt.path);
            // Programs look for many optional files. One that the run complained about by name is the best lead.
            let is_probe = attempt.purpose == Use::Probe;
            let rank = match (self.is_mentioned(&path), self.is_hidden(&path), is_probe) {
                _ if matches!(obstacle, Obstacle::Unavailable(_) | Obstacle::Trigger { .. }) => 0,
                (false, true, _) if matches!(obstacle, Obstacle::Secret { .. }) && !self.seen.succeeded() => 3,
                (true, ..) => 0,
                (false, true, _) => return None,
                (false, false, _) if matches!(obstacle, Obstacle::Missing { .. }) && is_probe => return None,
                (false, false, _) => 1 + u8::from(is_probe),
            };
            Some((rank, obstacle))
        });
        let judged: Vec<_> = judged.collect();
        let best = judged.iter().map(|(rank, _)| *rank).min();
        self.shortlist(judged.into_iter().filter(|(rank, _)| Some(*rank) == best).map(|(_, obstacle)| obstacle))
    }

    /// From the paths in its error output, where the run is not repeated under a trace.
    pub fn guessed(&self) -> Vec<Obstacle> {
        let says = |line: &str, phrases: &[&str]| phrases.iter().any(|phrase| line.contains(phrase));
        let is_gap = |character: char| character.is_whitespace() || "'\"‘’`:,()".contains(character);
        let complaints = self.seen.stderr.lines().rev().filter(|line| says(line, &ABSENCES) || says(line, &REFUSALS));
        let words = complaints
            .flat_map(|line| line.split(is_gap).filter(|word| word.starts_with('/')).map(move |word| (line, word)));
        let attempts = words.take(20).filter_map(|(line, word)| {
            // A pattern that matched nothing stands for its folder.
            let path = Path::new(word).ancestors().find(|path| !path.to_string_lossy().contains('*'))?;
            let is_new_file = !path.exists() && says(line, &REFUSALS) && path.parent().is_some_and(Path::is_dir);
            let purpose = match says(line, &REFUSALS) && self.job.trigger.file() == Some(path) {
                true => Use::Remove,
                false if is_new_file => Use::Write,
                false => Use::Probe,
            };
            Some(Attempt { path: self.stage.seen(path), purpose })
        });
        let protected = LazyCell::new(|| self.job.host.protected());
        self.shortlist(attempts.filter_map(|attempt| self.judge(&attempt, &protected, true)))
    }

    /// Granted paths that are missing come first. Of several leads about one path, a write says the most.
    fn shortlist(&self, leads: impl Iterator<Item = Obstacle>) -> Vec<Obstacle> {
        let missing = self.snapshot.roots.iter().filter(|root| !root.writable && root.capture == Capture::Missing);
        let mut kept: Vec<_> = missing.map(|root| Obstacle::Missing { path: root.real.clone() }).collect();
        let mut leads: Vec<_> = leads.collect();
        // `mkdir -p` and `cd` touch every folder on the way, and the way is not what they need.
        let denied: Vec<_> = leads.iter().filter_map(denied_path).map(Path::to_owned).collect();
        leads.retain(|lead| {
            denied_path(lead).is_none_or(|path| !denied.iter().any(|other| other != path && other.starts_with(path)))
        });
        leads.sort_by_key(|lead| !matches!(lead, Obstacle::Denied { access: Access::Write, .. }));
        for lead in leads {
            let is_covered = kept.iter().any(|earlier| match (earlier, &lead) {
                (Obstacle::Denied { grant, .. }, Obstacle::Denied { path, .. }) => path.starts_with(grant),
                (Obstacle::Missing { path: earlier }, Obstacle::Missing { path }) => path.starts_with(earlier),
                _ => *earlier == lead,
            });
            kept.extend((!is_covered && kept.len() < MAX_OBSTACLES).then_some(lead));
        }
        kept
    }

    fn judge(&self, attempt: &Attempt, protected: &[PathBuf], guessed: bool) -> Option<Obstacle> {
        let named = self.stage.real(&attempt.path);
        let (path, access) = (real_path(&named), attempt.purpose.access());
        if let Some(feature) = lacking_feature(attempt) {
            return Some(Obstacle::Unavailable(feature));
        }
        if let Some(keyring) = private_keyring(self.job.host, &named).filter(|it| !within(it, self.stage.exempt())) {
            return Some(Obstacle::Secret { path: keyring.into() });
        }
        if named.starts_with("/dev/shm") && access == Access::Write && !self.job.host.enforcement().has_namespaces() {
            return Some(Obstacle::SharedMemory);
        }
        let is_on_the_way = self.job.host.home.starts_with(&path) || self.stage.root.starts_with(&named);
        if within(&named, &["/proc", "/dev", "/sys", OWN_FOLDER]) || is_on_the_way {
            return None;
        }
        let roots = || self.snapshot.roots.iter().filter(|root| root.writable || access == Access::Read);
        let is_granted = roots().any(|root| path.starts_with(&root.real));
        let leads_to_grant = self.snapshot.roots.iter().any(|root| root.real.starts_with(&path))
            || self.stage.shown().iter().any(|shown| shown.starts_with(&path));
        let is_in_tmp = path.ancestors().any(|above| above.parent() == Some("/tmp".as_ref()) && !above.is_dir());
        let misses_the_mirror = named == *attempt.path && !self.job.host.enforcement().has_namespaces();
        let is_direct = self.stage.confinement().is_some_and(|confinement| within(&path, &confinement.writable));
        match access {
            Access::Read if within(&path, self.stage.exempt()) => None,
            Access::Read
                if attempt.purpose == Use::Probe && self.stage.exempt().iter().any(|it| it.starts_with(&path)) =>
            {
                None
            }
            _ if within(&path, protected) => path.exists().then(|| self.denial(&path, access, guessed)),
            Access::Write if !is_granted && moves_trigger(self.job, attempt.purpose, &path) => {
                Some(Obstacle::Trigger { path: path.into() })
            }
            Access::Write if misses_the_mirror && (is_granted || is_in_tmp) && !is_direct => {
                Some(Obstacle::AbsoluteWrite { path: path.into() })
            }
            Access::Read if is_granted => {
                let was_made = self.seen.effects.iter().any(|effect| *effect.path == path);
                (!path.exists() && !was_made && !self.stage.at(&path).exists())
                    .then(|| Obstacle::Missing { path: path.into() })
            }
            Access::Read if !path.exists() || within(&path, self.stage.shown()) => None,
            Access::Read
                if leads_to_grant && (attempt.purpose == Use::Probe || !path.starts_with(&self.job.host.home)) =>
            {
                None
            }
            Access::Write
                if is_granted
                    || is_in_tmp
                    || leads_to_grant
                    || within(&path, self.stage.shown()) && !self.is_mentioned(&path) =>
            {
                None
            }
            _ => Some(self.denial(&path, access, guessed)),
        }
    }

    /// With the narrowest grant that is likely to serve the next run too.
    pub fn denial(&self, path: &Path, access: Access, guessed: bool) -> Obstacle {
        let Job { host, bundle, .. } = self.job;
        if !within(path, &host.protected()) {
            let grant = Scope::of(host, bundle).grant_for(path, access).into();
            Obstacle::Denied { path: path.into(), access, grant, guessed }
        } else if access == Access::Read && !within(path, &host.off_limits()) {
            Obstacle::Secret { path: path.into() }
        } else {
            Obstacle::Protected { path: path.into() }
        }
    }

    fn is_mentioned(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        [&self.seen.stderr, &self.seen.stdout].iter().any(|output| mentions(output, &name))
    }

    /// Settings and caches, and the system's own probing outside the home.
    fn is_hidden(&self, path: &Path) -> bool {
        match path.strip_prefix(&self.job.host.home) {
            Ok(rest) => rest.iter().any(|part| part.as_encoded_bytes().starts_with(b".") || part == "__pycache__"),
            Err(_) => {
                within(path, &["/run", "/var/run", "/var/cache", "/var/lib"])
                    || path.iter().any(|part| part.as_encoded_bytes().starts_with(b"."))
            }
        }
    }
}

/// For a program that starts, and then fails or misleads because it is confined.
pub(super) fn lacking_feature(attempt: &Attempt) -> Option<Feature> {
    let found = (attempt.purpose == Use::Execute).then(|| attempt.path.metadata().ok())??;
    let name = attempt.path.file_name()?.to_str()?;
    if MACHINE_REPORTS.contains(&name) {
        return Some(Feature::MachineState(name.to_owned()));
    }
    // Debian's `ssh-agent` takes a group only to hide its memory.
    (found.is_file() && found.mode() & SET_ID_BITS != 0 && name != "ssh-agent")
        .then(|| Feature::SetId(attempt.path.clone()))
}

/// The user's own keyring, if `path` is where GnuPG looks for a key that is in it.
pub(super) fn private_keyring(host: &Host, path: &Path) -> Option<PathBuf> {
    let (keyring, name) = (host.home.join(".gnupg"), path.strip_prefix(GNUPG_HOME).ok()?);
    (name.extension()? == "key" && keyring.join(name).exists()).then(|| real_path(&keyring))
}

pub(super) fn moves_trigger(job: Job<'_>, purpose: Use, path: &Path) -> bool {
    matches!(purpose, Use::Remove | Use::Change) && job.trigger.file().is_some_and(|file| real_path(file) == path)
}

fn denied_path(obstacle: &Obstacle) -> Option<&Path> {
    match obstacle {
        Obstacle::Denied { path, .. } => Some(path),
        _ => None,
    }
}
