//! The specialists of one run, one after another on the same stage.

use std::{
    cell::LazyCell,
    collections::BTreeSet,
    io::{self, Read},
};

use daylily_core::{
    files::{Effect, Entry, FilePath, Snapshot},
    procedure::Limits,
    run::{Access, Failure, Feature, Limit, Observation, Obstacle},
    units::Period,
    words::list,
};
use jiff::Timestamp;

use super::{
    Job, Purpose, Ran, connections,
    environment::{CHECKPOINT_FILE, NOTICE_FILE},
    obstacles::Evidence,
    scope::{mentions, texts},
    sockets,
};
use crate::{
    broker::{Broker, Network},
    error::{Result, refuse},
    host::within,
    sandbox::{Attempt, Confinement, Program, Spec, Supervisor, Use},
    specialist::launch_with_model,
    staging::{Cause, Doubt, Stage, WORK_FOLDER, entries, real_path},
};

/// `EX_TEMPFAIL`: with a new checkpoint, it asks for a fresh specialist.
const GO_ON: Failure = Failure::Exit(75);
/// These store the paths that they are given encrypted, where no search would find that they are the stage's.
const SEALING_PROGRAMS: [&str; 4] = ["borg", "duplicity", "kopia", "restic"];
const MAX_LOGS: usize = 3;
const MAX_NOTICES: usize = 10;
const MAX_MESSAGE_BYTES: u64 = 64 << 10;

struct Session<'a> {
    job: Job<'a>,
    stage: &'a Stage,
    /// It is for the first specialist.
    supervisor: Option<Supervisor>,
    spec: Spec,
    seen: Observation,
    ran: Ran,
    attempts: Vec<Attempt>,
    connections: connections::Notes,
    refused_features: BTreeSet<Feature>,
    used_sockets: BTreeSet<FilePath>,
    refused_sockets: BTreeSet<FilePath>,
}

impl Job<'_> {
    pub(super) fn perform(
        self,
        stage: &Stage,
        snapshot: Option<&Snapshot>,
        supervisor: Supervisor,
        network: Network,
        purpose: Purpose,
    ) -> Result<Ran> {
        let (manifest, trace) = (self.bundle.manifest(), purpose == Purpose::Trace);
        let is_watched = matches!(network, Network::Watched(_));
        let granted_sockets = if is_watched { vec!["/".into()] } else { sockets::granted(self.host, manifest) };
        let confinement = if is_watched { Some(self.open_confinement(stage)) } else { stage.confinement() };
        let open_sockets = match &network {
            _ if granted_sockets.is_empty() => Vec::new(),
            // The supervisor makes these connections, and cannot wait for the store.
            Network::Live(before_sending) | Network::Watched(before_sending) if !before_sending() => {
                refuse!("it could not be noted that it may send")
            }
            Network::Live(_) | Network::Watched(_) => {
                granted_sockets.iter().map(|path| path.as_path().into()).collect()
            }
            Network::Recorded(_) => Vec::new(),
        };
        let broker = Broker::start(self.host, manifest, network, trace, self.cancel)?;
        let environment = self.environment(stage, snapshot, &broker)?;
        let lifetime =
            self.host.tool_proxy.as_ref().filter(|_| manifest.is_skill()).and_then(|tool_proxy| tool_proxy.lifetime());
        // Its own files must be told from those that arrive meanwhile, if either could set off a loop.
        let notes_writes = manifest.sandbox
            && manifest.writes_in_place()
            && (manifest.on.file.is_some() || manifest.on.after.is_some() || manifest.on.signal.is_some());
        let mut spec = Spec {
            program: Program::Nothing,
            environment: environment.variables,
            folder: stage.seen(WORK_FOLDER),
            limits: Limits {
                timeout: manifest.limits().timeout.max(lifetime.unwrap_or(Period::seconds(0))),
                ..manifest.limits()
            },
            stage: stage.scale(),
            confinement: confinement.map(|confinement| Confinement {
                gateway: Some(broker.gateway()),
                closed_sockets: open_sockets
                    .first()
                    .map_or_else(Vec::new, |_| self.host.off_limits().into_iter().map(Into::into).collect()),
                sockets: open_sockets,
                writes_system_log: is_watched || purpose == Purpose::Real,
                trace: trace || notes_writes,
                ..confinement
            }),
        };
        if let Some(view) = spec.view_mut() {
            view.counts_reads = purpose == Purpose::Real;
        }
        let seen = Observation { started_at: self.host.clock.unwrap_or_else(Timestamp::now), ..Observation::default() };
        let mut session = Session {
            job: self,
            stage,
            supervisor: Some(supervisor),
            spec,
            seen,
            ran: Ran::default(),
            attempts: Vec::new(),
            connections: connections::Notes::default(),
            refused_features: BTreeSet::new(),
            used_sockets: BTreeSet::new(),
            refused_sockets: BTreeSet::new(),
        };
        // From here on an error is the run's failure, so that what it has already sent stays on record.
        session.seen.failure = session.play(snapshot).unwrap_or_else(|error| Some(Failure::Refused(error.to_string())));

        let Session {
            mut seen, mut ran, attempts, connections, refused_features, used_sockets, refused_sockets, ..
        } = session;
        let as_it_acted = |attempt: Attempt| match attempt.purpose {
            Use::ProbeLink if !stage.real(&attempt.path).is_symlink() => Attempt { purpose: Use::Probe, ..attempt },
            _ => attempt,
        };
        let attempts: Vec<_> = attempts.into_iter().map(as_it_acted).collect();
        let writes = attempts.iter().filter(|attempt| matches!(attempt.purpose, Use::Write | Use::Change));
        seen.written = notes_writes.then(|| writes.map(|attempt| stage.real(&attempt.path).into()).collect());
        let notices = String::from_utf8_lossy(&read_message(stage, NOTICE_FILE)).into_owned();
        seen.notices =
            notices.lines().filter(|line| !line.trim().is_empty()).take(MAX_NOTICES).map(str::to_owned).collect();
        // A job that sends its errors to its log must still be explained.
        let mut logged = self.logged(&seen.effects);
        for text in [&mut seen.stdout, &mut seen.stderr, &mut logged].into_iter().chain(&mut seen.notices) {
            *text = stage.with_real_paths(text);
            *text = broker.with_plain_addresses(text);
            *text = environment.secrets.scrub(text);
        }
        seen.adapted.extend(stage.adapted.iter().map(|file| file.blobs));
        ran.traffic = broker.finish(&environment.secrets, &mut seen, &mut logged);
        let off_limits = LazyCell::new(|| self.host.off_limits());
        let (unsent, refused_sockets): (Vec<_>, Vec<_>) =
            refused_sockets.into_iter().partition(|path| within(path, &granted_sockets) && !within(path, &off_limits));
        for (path, sent) in used_sockets.iter().map(|path| (path, true)).chain(unsent.iter().map(|path| (path, false)))
        {
            seen.exchanges.push(sockets::exchange(self.host, path, sent)?);
        }
        ran.used_sockets = used_sockets.into_iter().filter_map(|path| sockets::needed(self.host, &path)).collect();
        let own_errors = seen.stderr.len();
        seen.stderr += &logged;
        if let Some(snapshot) = snapshot {
            let evidence = Evidence { job: self, stage, snapshot, seen: &seen };
            ran.obstacles.extend(if trace { evidence.traced(&attempts) } else { evidence.guessed() });
            ran.weigh_connections(self.host, connections, purpose, &mut seen);
            ran.obstacles.extend(refused_sockets.into_iter().filter_map(|path| sockets::obstacle(self.host, path)));
            // Libraries try many things that they can do without, so these count only where nothing else explains it.
            if !seen.succeeded() && ran.obstacles.is_empty() && seen.exchanges.is_empty() {
                ran.obstacles.extend(refused_features.into_iter().map(Obstacle::Unavailable));
            }
            // A run that succeeded may still have been refused something, and have made do without it.
            ran.obstacles.retain(|obstacle| !seen.succeeded() || !matches!(obstacle, Obstacle::Missing { .. }));
            ran.obstacles.dedup();
        }
        if seen.succeeded() || own_errors > 0 {
            seen.stderr.truncate(own_errors);
        }
        if trace {
            let real = |attempt: Attempt| Attempt { path: stage.real(&attempt.path).into(), ..attempt };
            ran.attempts = attempts.into_iter().map(real).collect();
        }
        if !seen.succeeded() {
            let causes = ran.doubts.iter().filter(|doubt| doubt.cause.can_fail_a_run());
            seen.remarks.extend(causes.map(|doubt| doubt.describe(self.host)));
        } else if purpose != Purpose::Real {
            seen.remarks.extend(
                ran.doubts.iter().map(|doubt| format!("it would be held, because {}", doubt.describe(self.host))),
            );
        }
        if purpose != Purpose::Real {
            ran.locks = Default::default();
        }
        Ok(Ran { observation: seen, ..ran })
    }

    /// The end of what it has added to the texts under `keep`.
    fn logged(self, effects: &[Effect]) -> String {
        let kept: Vec<_> =
            self.bundle.manifest().keep.iter().map(|it| real_path(&it.resolve(&self.host.home))).collect();
        let added = |effect: &Effect| {
            let (before, after) = (effect.before.as_ref().map_or(0, Entry::size), effect.after.as_ref()?);
            let start =
                if before < after.size() { before } else { 0 }.max(after.size().saturating_sub(MAX_MESSAGE_BYTES));
            let (mut log, mut bytes) = (self.host.blobs.open(after.blob()?).ok()?, Vec::new());
            io::copy(&mut log.by_ref().take(start), &mut io::sink()).and_then(|_| log.read_to_end(&mut bytes)).ok()?;
            (!bytes.contains(&0)).then(|| String::from_utf8_lossy(&bytes).into_owned())
        };
        effects.iter().filter(|effect| within(&effect.path, &kept)).filter_map(added).take(MAX_LOGS).collect()
    }
}

impl Session<'_> {
    fn play(&mut self, snapshot: Option<&Snapshot>) -> Result<Option<Failure>> {
        let mut failure = self.steps()?;
        // Effects are taken before the check, so nothing that the check writes lands. An oversized stage is not read.
        let is_oversized = matches!(failure, Some(Failure::Limit(Limit::Staged(_))));
        if let Some(snapshot) = snapshot.filter(|_| !is_oversized) {
            failure = failure.or(self.collect(snapshot)?);
        }
        match &self.job.bundle.manifest().check {
            Some(check) if failure.is_none() && !check.trim().is_empty() => {
                Ok(self.specialist(check)?.map(|failure| Failure::Check(failure.into())))
            }
            _ => Ok(failure),
        }
    }

    fn steps(&mut self) -> Result<Option<Failure>> {
        let manifest = self.job.bundle.manifest();
        let mut checkpoint = Vec::new();
        for _ in 0..manifest.limits().steps {
            self.seen.steps += 1;
            let failure = self.specialist(&manifest.run)?;
            let previous = std::mem::replace(&mut checkpoint, read_message(self.stage, CHECKPOINT_FILE));
            if failure != Some(GO_ON) || checkpoint == previous {
                return Ok(failure);
            }
        }
        Ok(Some(Failure::Limit(Limit::Steps(manifest.limits().steps))))
    }

    fn specialist(&mut self, script: &str) -> Result<Option<Failure>> {
        self.spec.program =
            if script.trim().is_empty() { Program::Specialist } else { Program::Shell(script.to_owned()) };
        if let Some(confinement) = &mut self.spec.confinement {
            confinement.clock = self.job.host.clock.and_then(|start| start.checked_add(self.seen.took).ok());
        }
        let supervisor = self.supervisor.take().map_or_else(|| Supervisor::start(self.spec.has_namespaces()), Ok)?;
        let report = match (&self.spec.program, &self.job.host.tool_proxy) {
            (Program::Specialist, Some(proxy)) => launch_with_model(supervisor, &self.spec, &**proxy, self.job.cancel),
            _ => supervisor.run(&self.spec, self.job.cancel),
        }?;
        self.seen.stdout += &report.stdout;
        self.seen.stderr += &report.stderr;
        self.seen.took += report.took;
        self.seen.peak_memory = self.seen.peak_memory.max(report.peak_memory);
        self.seen.remarks.extend(report.left_running.then(|| {
            "it left a process running, which was killed; end the script with `wait` to let it finish".to_owned()
        }));
        self.ran.doubts.extend(report.doubts);
        self.ran.locks.0.extend(report.held_locks.0);
        if let Some(view) = self.spec.view_mut() {
            view.locks.extend(report.locks);
            self.seen.locks.clone_from(&view.locks);
        }
        self.attempts.extend(report.attempts);
        self.connections.own_ports.extend(report.own_ports);
        self.connections.unused_names.extend(report.unused_names);
        self.ran.on_system_clock.extend(report.on_system_clock);
        self.refused_features.extend(report.refused_features);
        self.used_sockets.extend(report.used_sockets);
        self.refused_sockets.extend(report.refused_sockets);
        Ok(report.failure)
    }

    fn collect(&mut self, snapshot: &Snapshot) -> Result<Option<Failure>> {
        let host = self.job.host;
        let mut collected = self.stage.collect(host, snapshot)?;
        self.stage.adapted.iter().try_for_each(|file| file.restore_in(host, &mut collected.effects))?;
        // A trigger file that may be moved is writable on the stage, but must not land changed where it is.
        let grants = snapshot.roots.iter().filter(|root| root.writable);
        if let Some(trigger) =
            self.job.trigger.file().map(real_path).filter(|_| self.job.bundle.manifest().grants.move_trigger)
            && grants.filter(|root| trigger.starts_with(&root.real)).count() == 1
        {
            let is_change = |effect: &mut Effect| {
                effect.path.starts_with(&trigger) && effect.after.is_some() && !effect.is_incidental()
            };
            collected
                .strays
                .extend(collected.effects.extract_if(.., is_change).map(|effect| effect.path.to_path_buf()));
        }
        self.seen.effects = collected.effects;
        self.ran.doubts.extend(collected.doubts);
        let is_relocated = *self.stage.seen(&host.home) != host.home;
        let seals_paths = |text: &String| SEALING_PROGRAMS.iter().any(|program| mentions(text, program));
        if let Some(effect) = self.seen.effects.first().filter(|_| is_relocated)
            && texts(host, self.job.bundle).iter().any(seals_paths)
        {
            self.ran.doubts.push(Doubt::new(effect.path.clone(), Cause::HoldsStagePath));
        }
        if !collected.discarded.is_empty() {
            let names = list(collected.discarded.iter().map(|name| name.display()));
            self.seen.remarks.push(format!(
                "it wrote {names} where nothing lasts, in its own folder or /tmp; to keep a file, grant a path"
            ));
        }
        let evidence = Evidence { job: self.job, stage: self.stage, snapshot, seen: &self.seen };
        self.ran
            .obstacles
            .extend(collected.strays.iter().take(3).map(|path| evidence.denial(path, Access::Write, false)));
        let problem = if !collected.strays.is_empty() {
            format!("changed {}, outside its grants", list(collected.strays.iter().map(|path| host.short(path))))
        } else if !collected.escaping_links.is_empty() {
            format!(
                "made a link that leads outside its grants or stands in place of one: {}",
                list(collected.escaping_links.iter().map(|path| host.short(path)))
            )
        } else {
            return Ok(None);
        };
        Ok(Some(Failure::Overreach(problem)))
    }
}

/// The start of a file that the script wrote for Daylily. A link there is not followed.
fn read_message(stage: &Stage, file: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    let path = stage.at(file);
    if path.parent().is_some_and(|folder| !folder.is_symlink()) {
        let _ = entries::open(&path).and_then(|file| file.take(MAX_MESSAGE_BYTES).read_to_end(&mut bytes));
    }
    bytes
}
