//! Which of the many paths that a run reached for explains its failure.

use std::{
    cell::LazyCell,
    path::{Path, PathBuf},
};

use daylily_core::{
    files::{Capture, Snapshot},
    run::{Access, Observation, Obstacle},
};

use crate::{
    Host,
    host::within,
    sandbox::Attempt,
    staging::{OWN_FOLDER, Stage, paths::real_path, toolchains},
};

const MAX_OBSTACLES: usize = 3;
const ABSENCES: [&str; 2] = ["No such file", "ENOENT"];
const REFUSALS: [&str; 4] = ["Permission denied", "EACCES", "Read-only file system", "Directory nonexistent"];

pub struct Evidence<'a> {
    pub host: &'a Host,
    pub stage: &'a Stage,
    pub snapshot: &'a Snapshot,
    pub seen: &'a Observation,
}

impl Evidence<'_> {
    pub fn traced(&self, attempts: &[Attempt]) -> Vec<Obstacle> {
        let protected = self.host.protected();
        let judged = attempts.iter().rev().filter_map(|attempt| {
            let obstacle = self.judge(attempt, &protected, false)?;
            let path = self.stage.real(&attempt.path);
            // Programs look for many optional files. One that the run complained about by name is the best lead.
            let rank = match (self.is_mentioned(&path), self.is_hidden(&path), attempt.is_probe) {
                (true, ..) => 0,
                (false, true, _) => return None,
                (false, false, _) if matches!(obstacle, Obstacle::Missing { .. }) && attempt.is_probe => return None,
                (false, false, is_probe) => 1 + u8::from(is_probe),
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
            Some(Attempt {
                path: self.stage.seen(path),
                access: if is_new_file { Access::Write } else { Access::Read },
                is_probe: true,
                is_removal: false,
            })
        });
        let protected = LazyCell::new(|| self.host.protected());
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
        let (path, access) = (real_path(&named), attempt.access);
        if named.starts_with("/dev/shm") && access == Access::Write && !self.host.enforcement().has_namespaces() {
            return Some(Obstacle::SharedMemory);
        }
        let is_on_the_way = self.host.home.starts_with(&path) || self.stage.root.starts_with(&named);
        if within(&named, &["/proc", "/dev", "/sys", OWN_FOLDER]) || is_on_the_way {
            return None;
        }
        let roots = || self.snapshot.roots.iter().filter(|root| root.writable || access == Access::Read);
        let is_granted = roots().any(|root| path.starts_with(&root.real));
        let leads_to_grant = self.snapshot.roots.iter().any(|root| root.real.starts_with(&path))
            || self.stage.shown().iter().any(|shown| shown.starts_with(&path));
        let is_in_tmp = path.ancestors().any(|above| above.parent() == Some("/tmp".as_ref()) && !above.is_dir());
        let misses_the_mirror = named == *attempt.path && !self.host.enforcement().has_namespaces();
        let is_direct = self.stage.confinement().is_some_and(|confinement| within(&path, &confinement.writable));
        match access {
            _ if within(&path, protected) => path.exists().then(|| Obstacle::Protected { path: path.into() }),
            Access::Write if misses_the_mirror && (is_granted || is_in_tmp) && !is_direct => {
                Some(Obstacle::AbsoluteWrite { path: path.into() })
            }
            Access::Read if is_granted => {
                let was_made = self.seen.effects.iter().any(|effect| *effect.path == path);
                (!path.exists() && !was_made && !self.stage.at(&path).exists())
                    .then(|| Obstacle::Missing { path: path.into() })
            }
            Access::Read if !path.exists() || within(&path, self.stage.shown()) => None,
            Access::Read if leads_to_grant && (attempt.is_probe || !path.starts_with(&self.host.home)) => None,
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
        let folder = path.parent().filter(|folder| !self.host.home.starts_with(folder) && *folder != Path::new("/tmp"));
        let grant = match access {
            Access::Read => toolchains::installation(path, &self.host.home).into_iter().next(),
            Access::Write => folder.filter(|_| !path.is_dir()).map(Path::to_owned),
        };
        match within(path, &self.host.protected()) {
            true => Obstacle::Protected { path: path.into() },
            false => {
                Obstacle::Denied { path: path.into(), access, grant: grant.as_deref().unwrap_or(path).into(), guessed }
            }
        }
    }

    fn is_mentioned(&self, path: &Path) -> bool {
        let Some(name) = path.file_name().map(|name| name.to_string_lossy()) else { return false };
        let is_part_of_name = |character: char| character.is_alphanumeric() || "_-".contains(character);
        [&self.seen.stderr, &self.seen.stdout].iter().any(|output| {
            output.match_indices(&*name).any(|(start, _)| {
                !output[..start].ends_with(is_part_of_name)
                    && !output[start + name.len()..].starts_with(is_part_of_name)
            })
        })
    }

    /// Settings and caches, and the system's own probing outside the home.
    fn is_hidden(&self, path: &Path) -> bool {
        match path.strip_prefix(&self.host.home) {
            Ok(rest) => rest.iter().any(|part| part.as_encoded_bytes().starts_with(b".") || part == "__pycache__"),
            Err(_) => {
                within(path, &["/run", "/var/run", "/var/cache", "/var/lib"])
                    || path.iter().any(|part| part.as_encoded_bytes().starts_with(b"."))
            }
        }
    }
}

fn denied_path(obstacle: &Obstacle) -> Option<&Path> {
    match obstacle {
        Obstacle::Denied { path, .. } => Some(path),
        _ => None,
    }
}
