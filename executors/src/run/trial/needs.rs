//! From all the paths that a job has reached for, or names, to the fewest grants that serve them.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use daylily_core::{
    files::UserPath,
    network::Connection,
    run::{Access, Feature, Obstacle},
};

use super::{
    named::Named,
    remotes::{self, Remote},
    settings::{Steering, holds_a_secret},
};
use crate::{
    host::within,
    run::{
        Job,
        obstacles::{lacking_feature, moves_trigger, private_keyring},
        scope::{Scope, texts},
    },
    sandbox::{Attempt, Use},
    staging::{OWN_FOLDER, real_path, toolchains},
    tool_settings,
};

/// What tools keep for their own comfort, by the ends of their names. A job gives the same result without them.
const CACHES: [&str; 7] = ["__pycache__", ".cache", ".npm", ".wget-hsts", "_history", ".lesshst", ".node_modules"];
/// The C library and the like look here for every program.
const SYSTEM_STATE: [&str; 5] = ["/run", "/var/run", "/var/cache", "/var/lib", "/sys"];
const USUAL_DEVICES: [&str; 12] =
    ["null", "zero", "full", "random", "urandom", "tty", "pts", "ptmx", "fd", "shm", "stdin", "log"];

#[derive(Debug, Default, PartialEq)]
pub struct Needs {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    /// Some may be in protected places.
    pub secret_files: Vec<PathBuf>,
    pub moves_trigger: bool,
    pub addresses: Vec<Connection>,
    /// All that the job says, with the scripts that it runs from outside its folder.
    pub texts: Vec<String>,
    /// What no grant would give it.
    pub unmet: Vec<Obstacle>,
}

struct Finder<'a> {
    job: Job<'a>,
    scope: Scope<'a>,
    /// Real paths: what it can read with no more grants, and the part of that which it can write.
    readable: Vec<PathBuf>,
    writable: Vec<PathBuf>,
    protected: Vec<PathBuf>,
    off_limits: Vec<PathBuf>,
    uses: BTreeSet<(PathBuf, Use)>,
    /// Folders that it needs just as they are named.
    whole: BTreeSet<(PathBuf, Access)>,
    needs: Needs,
}

impl Needs {
    /// Besides what the job's bundle grants already.
    pub fn of(job: Job<'_>, attempts: &BTreeSet<Attempt>) -> Self {
        let (host, manifest, protected) = (job.host, job.bundle.manifest(), job.host.protected());
        let real =
            |paths: &[UserPath]| paths.iter().map(|path| real_path(&path.resolve(&host.home))).collect::<Vec<_>>();
        let programs =
            toolchains::SYSTEM.iter().map(PathBuf::from).chain(toolchains::find(host, job.bundle, &protected));
        let shown = programs.chain(tool_settings::shown(host)).chain(job.trigger.file().map(Path::to_owned));
        let writable = [real(&manifest.grants.write), real(&manifest.keep)].concat();
        let granted = [real(&manifest.grants.read), real(&manifest.grants.secret_files), writable.clone()].concat();
        let Steering { scripts, variables, listed } = Steering::of(job, attempts, &protected);
        let texts = [vec![variables], texts(host, job.bundle), scripts].concat();
        let mut finder = Finder {
            job,
            scope: Scope::new(&host.home, &texts),
            readable: shown.map(|path| real_path(&path)).chain(granted).collect(),
            writable,
            protected,
            off_limits: host.off_limits(),
            uses: BTreeSet::new(),
            whole: BTreeSet::new(),
            needs: Self::default(),
        };
        let runs = |program: &str| {
            let mut started = attempts.iter().filter(|attempt| attempt.purpose == Use::Execute);
            started
                .any(|attempt| attempt.path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(program)))
        };
        // Python lists its working folder for modules, and under cron that is the home.
        let runs_python = runs("python");
        for attempt in attempts.iter().filter(|it| !(runs_python && it.purpose == Use::List && *it.path == host.home)) {
            finder.needs.unmet.extend(lacking_feature(attempt).map(Obstacle::Unavailable));
            finder.needs.secret_files.extend(private_keyring(host, &attempt.path));
            finder.take(&attempt.path, attempt.purpose);
        }
        let Named { paths, mut addresses, repositories, .. } = Named::in_texts(&texts, &host.home, job.trigger.file());
        for (path, purpose) in &paths {
            finder.take_named(path, *purpose);
            let known = known_part(path);
            let is_spelled_out = texts.iter().any(|text| text.contains(&*known.to_string_lossy()));
            if is_spelled_out && known.starts_with(&host.home) && known != host.home {
                finder.take_absolute(known, *purpose);
            }
        }
        for path in listed.iter().filter(|path| path.starts_with(&host.home)) {
            // A listed folder may be made later, and a script that finds none would pass over it in silence.
            let folder = path.ancestors().find(|it| !it.to_string_lossy().contains(['*', '?', '['])).unwrap_or(path);
            match runs("logrotate") {
                true => finder.take_named(&if folder == path { path.clone() } else { folder.join("*") }, Use::Write),
                false if !finder.scope.is_shared(folder) => _ = finder.whole.insert((real_path(folder), Access::Read)),
                false => {}
            }
        }
        finder.needs.unmet.extend(others_process(attempts).map(Obstacle::Unavailable));
        let (mut uses_ssh, mut uses_git_by_http) = (runs("ssh"), runs("git-remote-http"));
        for (folder, purpose) in repositories {
            for remote in remotes::of_repository(&folder) {
                uses_ssh |= matches!(remote, Remote::Ssh(_));
                uses_git_by_http |= matches!(remote, Remote::Web(_));
                match remote {
                    Remote::Folder(folder) => {
                        finder.take_absolute(&folder, purpose);
                        finder.whole.insert((real_path(&folder), purpose.access()));
                    }
                    Remote::Web(connection) | Remote::Ssh(connection) => addresses.push(connection),
                }
            }
        }
        // These read their credentials only once they are connected, which in a trial they never are.
        let keys = if uses_ssh { remotes::ssh_identities(&host.home) } else { Vec::new() };
        let passwords = remotes::GIT_CREDENTIALS.iter().filter(|_| uses_git_by_http).map(|file| host.home.join(file));
        passwords.chain(keys).for_each(|file| finder.take(&file, Use::Read));
        Self { addresses, texts, ..finder.finish() }
    }
}

/// A final `*` stands for a name that only the run will know.
fn known_part(path: &Path) -> &Path {
    if path.ends_with("*") { path.parent().unwrap_or(path) } else { path }
}

impl Finder<'_> {
    /// Much that looks like a path in a text is none, so this is stricter than with what a run really tried.
    fn take_named(&mut self, path: &Path, purpose: Use) {
        let known = known_part(path);
        let is_write = purpose.access() == Access::Write;
        let is_at_hand = |place: &Path| place.exists() && !self.scope.is_shared(place);
        let is_plausible = match self.scope.is_shared(known) {
            true => known == self.job.host.home && known != path && purpose != Use::Probe,
            false if is_write => known.starts_with(&self.job.host.home) || known.ancestors().any(is_at_hand),
            false => known.exists(),
        };
        match purpose {
            _ if !is_plausible => {}
            _ if is_write && self.scope.is_shared(known) => _ = self.whole.insert((known.to_owned(), Access::Write)),
            _ if is_write && known != path => self.take(path, Use::Write),
            _ if is_write => self.take(known, purpose),
            Use::Read if known.is_dir() => self.take(known, Use::List),
            _ => self.take(known, purpose),
        }
    }

    fn take(&mut self, path: &Path, purpose: Use) {
        let (host, access) = (self.job.host, purpose.access());
        // These act on a link itself.
        let real = match (purpose, path.parent().zip(path.file_name())) {
            (Use::ProbeLink | Use::Remove, Some((folder, name))) => real_path(folder).join(name),
            _ => real_path(path),
        };
        let is_stage = path.starts_with(&host.stages) || (host.stages.starts_with(path) && purpose != Use::List);
        let purpose = if purpose == Use::ProbeLink { Use::Probe } else { purpose };
        if within(path, &["/proc", OWN_FOLDER]) || is_stage || within(&real, &["/proc"]) {
            return;
        }
        if let Ok(device) = real.strip_prefix("/dev") {
            let is_unusual =
                purpose != Use::Probe && real.exists() && !real.is_dir() && !within(device, &USUAL_DEVICES);
            return self.needs.unmet.extend(is_unusual.then(|| Obstacle::Protected { path: real.clone().into() }));
        }
        if purpose == Use::List {
            let hidden: Vec<_> = self.protected.iter().filter(|it| it.parent() == Some(&real)).cloned().collect();
            hidden.iter().for_each(|path| self.take_protected(path, Use::Read));
        }
        let is_covered = within(&real, if access == Access::Write { &self.writable } else { &self.readable });
        if within(&real, &self.protected) {
            self.take_protected(&real, purpose);
        } else if !is_covered && moves_trigger(self.job, purpose, &real) {
            self.needs.moves_trigger = true;
        } else if !is_covered && !self.is_idle(path, &real, purpose) {
            let grant = self.scope.grant_for(path, access);
            let is_reached = real.starts_with(real_path(&grant)) || grant == path;
            self.uses.insert((if is_reached { path.to_owned() } else { real }, purpose));
        }
    }

    /// Without namespaces such a path misses the stage, also on a day that no trial has seen.
    fn take_absolute(&mut self, path: &Path, purpose: Use) {
        let fails = purpose.access() == Access::Write && !self.job.host.enforcement().has_namespaces();
        self.needs.unmet.extend(fails.then(|| Obstacle::AbsoluteWrite { path: path.into() }));
    }

    fn take_protected(&mut self, path: &Path, purpose: Use) {
        let granted = &self.job.bundle.manifest().grants.secret_files;
        let is_granted = granted.iter().any(|secret| path.starts_with(real_path(&secret.resolve(&self.job.host.home))));
        if !path.exists()
            || (purpose == Use::Probe && path.is_dir())
            || (is_granted && purpose.access() == Access::Read)
        {
            return;
        }
        if purpose.access() == Access::Write || within(path, &self.off_limits) {
            self.needs.unmet.push(Obstacle::Protected { path: path.into() });
        } else {
            self.needs.secret_files.push(path.to_owned());
        }
    }

    /// Whether the job does as well without it.
    fn is_idle(&self, path: &Path, real: &Path, purpose: Use) -> bool {
        let (scope, home, exists) = (&self.scope, &self.job.host.home, path.symlink_metadata().is_ok());
        if scope.is_shared(path) {
            return purpose != Use::List;
        }
        let is_own = scope.spells_out(path);
        let is_cache = |part: &std::ffi::OsStr| CACHES.iter().any(|ending| part.to_string_lossy().ends_with(ending));
        let is_in_scratch =
            |top: &Path| top.parent() == Some("/tmp".as_ref()) && !top.exists() && !scope.spells_out(top);
        let is_for_the_system =
            within(real, &SYSTEM_STATE) || (within(real, toolchains::SYSTEM) && !real.starts_with(home));
        // A name such as `config` may be in the script by chance, and must not open the folder where it was sought.
        let is_named_place = |grant: &Path| scope.spells_out(grant) && !scope.is_shared(grant);
        let is_awaited = || is_own && is_named_place(&scope.grant_for(path, Access::Read));
        (!is_own && (path.iter().any(is_cache) || is_for_the_system))
            || path.ancestors().any(is_in_scratch)
            || (!exists
                && purpose.access() == Access::Read
                && (purpose == Use::Execute || is_for_the_system || !is_awaited()))
            || (!exists && matches!(purpose, Use::Remove | Use::Change) && !is_own)
            || (!is_own && purpose == Use::Probe && tool_settings::is_copied(real, home))
    }

    fn finish(mut self) -> Needs {
        let uses = || self.uses.iter().map(|(path, purpose)| (path.as_path(), *purpose));
        // `mkdir -p`, `cd` and `realpath` touch every folder on the way, and the way is not what the job needs.
        let ways = |access: Option<Access>| -> BTreeSet<&Path> {
            let used =
                uses().filter(|(_, purpose)| access.is_none_or(|it| it == purpose.access())).map(|(path, _)| path);
            let given = if access.is_some() { &self.writable } else { &self.readable };
            used.chain(given.iter().map(PathBuf::as_path)).flat_map(|path| path.ancestors().skip(1)).collect()
        };
        let (ways, ways_to_writes) = (ways(None), ways(Some(Access::Write)));
        let (mut read, mut write, mut secret_files) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for (path, purpose) in uses() {
            match purpose {
                Use::Probe if ways.contains(path) => false,
                Use::Write if ways_to_writes.contains(path) && path.is_dir() && !self.scope.is_shared(path) => false,
                Use::Write | Use::Change | Use::Remove => write.insert(self.scope.grant_for(path, Access::Write)),
                _ if holds_a_secret(path) => secret_files.insert(path.to_owned()),
                _ => read.insert(self.scope.grant_for(path, Access::Read)),
            };
        }
        for (folder, access) in self.whole.iter().filter(|(folder, _)| !within(folder, &self.protected)) {
            let (grants, given) =
                if *access == Access::Write { (&mut write, &self.writable) } else { (&mut read, &self.readable) };
            grants.extend((!within(folder, given)).then(|| folder.clone()));
        }
        self.needs.write = uncovered(&write, &[]);
        self.needs.read = uncovered(&read, &self.needs.write);
        let ordinary = [&self.needs.read[..], &self.needs.write].concat();
        let protected = std::mem::take(&mut self.needs.secret_files).into_iter().collect();
        self.needs.secret_files = [uncovered(&secret_files, &ordinary), uncovered(&protected, &[])].concat();
        let mut unmet = Vec::new();
        for obstacle in std::mem::take(&mut self.needs.unmet) {
            unmet.extend((!unmet.contains(&obstacle)).then_some(obstacle));
        }
        Needs { unmet, ..self.needs }
    }
}

/// A job that reads a file with a process's id, and does not write it, asks about a process that it cannot see.
fn others_process(attempts: &BTreeSet<Attempt>) -> Option<Feature> {
    let is_own = |path: &Path| attempts.iter().any(|it| *it.path == *path && it.purpose.access() == Access::Write);
    let mut read = attempts.iter().filter(|it| it.purpose == Use::Read).map(|it| &*it.path);
    let file = read.find(|path| path.extension().is_some_and(|it| it == "pid") && !is_own(path) && path.is_file())?;
    Some(Feature::MachineState(format!("its use of {}", file.file_name()?.display())))
}

/// Without those that another of them, or one of the `wider`, reaches by the same way.
fn uncovered(grants: &BTreeSet<PathBuf>, wider: &[PathBuf]) -> Vec<PathBuf> {
    let all: Vec<_> = wider.iter().chain(grants).map(|grant| (grant, real_path(grant))).collect();
    let is_covered = |place: usize| {
        let (grant, real) = &all[place];
        let mut others = all.iter().enumerate().filter(|(other, _)| *other != place);
        others.any(|(_, (other, its_real))| real.starts_with(its_real) && (grant.starts_with(other) || *grant == real))
    };
    (wider.len()..all.len()).filter(|place| !is_covered(*place)).map(|place| all[place].0.clone()).collect()
}
