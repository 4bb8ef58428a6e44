//! One run of a procedure: stage, specialists, check, effects.

mod connections;
mod environment;
#[doc(hidden)]
pub mod obstacles;
mod preview;
mod scope;
mod session;
pub(crate) mod sockets;
pub mod trial;

use std::{collections::BTreeSet, time::Duration};

use daylily_core::{
    cancel::CancelToken,
    files::{Capture, Effect, Snapshot},
    procedure::{Bundle, Socket, Writes},
    run::{Exchange, Failure, Observation, Obstacle},
    task::Trigger,
};

use crate::{
    Host,
    adapter::files::adapt_files,
    broker::{Network, Traffic},
    error::Result,
    sandbox::{Attempt, Supervisor},
    staging::{Disk, Doubt, Routes, Stage, locks::HeldLocks, snapshot, toolchains},
};

/// A failure that took longer than this is not repeated to trace it.
const MAX_TRACED_DURATION: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Real,
    /// A dry run or a replay, which leaves no mark on any real file.
    Test,
    /// The same, with every path that it reaches for noted.
    Trace,
}

/// What is to be run, and on what occasion.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub host: &'a Host,
    pub bundle: &'a Bundle,
    pub trigger: &'a Trigger,
    pub cancel: &'a CancelToken,
}

#[derive(Default)]
pub struct Ran {
    /// `None` if it never got that far, or ran outside the sandbox.
    pub snapshot: Option<Snapshot>,
    pub search_path: String,
    pub observation: Observation,
    /// Why it may have failed.
    pub obstacles: Vec<Obstacle>,
    /// What it reached for, by real path, if it was traced.
    pub attempts: Vec<Attempt>,
    pub traffic: Traffic,
    /// The Unix sockets that it connected to.
    pub used_sockets: Vec<Socket>,
    /// The programs that could not be given the clock that it was to have.
    pub on_system_clock: BTreeSet<String>,
    /// Why its result must not land unasked.
    pub doubts: Vec<Doubt>,
    /// The locks that it took, which must last until it has landed.
    pub locks: HeldLocks,
}

impl Job<'_> {
    /// The real thing, short of landing.
    pub fn run(self, network: Network) -> Ran {
        let manifest = self.bundle.manifest();
        if let Some(path) = self.host.forbidden.first().filter(|_| !manifest.sandbox) {
            let why = format!(
                "your preferences say never to touch {}, and with sandbox = false nothing could keep it out",
                self.host.short(path)
            );
            return settled(Err(crate::ExecError::Refused(why)));
        }
        if !manifest.sandbox {
            return settled(
                Stage::bare(self.host, self.bundle)
                    .and_then(|stage| self.perform(&stage, None, Supervisor::start(false)?, network, Purpose::Real)),
            );
        }
        let disk = if manifest.writes == Writes::Direct { Disk::Direct } else { Disk::Staged };
        self.explained(self.with_tunnels_as_needed(disk, network, Purpose::Real))
    }

    /// With writes held back whatever the manifest says. Only a live `network` can have an effect.
    pub fn dry_run(self, network: Network) -> Ran {
        self.explained(self.with_tunnels_as_needed(Disk::Staged, network, Purpose::Test))
    }

    /// On a case's files and recordings, at its time. Also returns the paths that had to come from today's disk.
    pub(crate) fn rerun(self, recorded: &Snapshot, network: Network) -> (Ran, Vec<std::path::PathBuf>) {
        // A live service and a model belong to today.
        let host = match (&network, self.host.clock) {
            (Network::Recorded(_), time) if !self.bundle.manifest().is_skill() => {
                self.host.at_time(time.unwrap_or(recorded.second()))
            }
            _ => self.host.at_present(),
        };
        let job = Job { host: &host, ..self };
        match snapshot::recall(&host, self.bundle.manifest(), self.trigger, recorded) {
            Ok((snapshot, from_today)) => {
                (settled(job.on_stage(|| Ok(snapshot), Disk::Recorded, network, Purpose::Test)), from_today)
            }
            Err(error) => (settled(Err(error)), Vec::new()),
        }
    }

    pub(crate) fn traced(self, answers: Vec<Exchange>) -> Ran {
        self.on_today(Disk::Staged, Network::Recorded(answers), Purpose::Trace)
    }

    fn on_today(self, disk: Disk, network: Network, purpose: Purpose) -> Ran {
        let take = || snapshot::take(self.host, self.bundle.manifest(), self.trigger);
        settled(self.on_stage(take, disk, network, purpose))
    }

    fn on_stage(
        self,
        snapshot: impl FnOnce() -> Result<Snapshot>,
        disk: Disk,
        network: Network,
        purpose: Purpose,
    ) -> Result<Ran> {
        if !self.bundle.manifest().sandbox {
            crate::error::refuse!("it has sandbox = false, so it cannot be tried without real effects");
        }
        // What needs no snapshot comes first, since that may have to wait for a new trigger file to age.
        let mut supervisor = self.host.supervisor()?;
        let stage = Stage::bare(self.host, self.bundle)?;
        let mut snapshot = snapshot()?;
        let search_path = toolchains::search_path(self.host, self.bundle);
        let adapted = match adapt_files(self.host, self.bundle.manifest(), self.trigger, &snapshot) {
            Ok(adapted) => adapted,
            // The case is kept, so that a repair can learn the form that could not be converted.
            Err(error) => return Ok(Ran { snapshot: Some(snapshot), search_path, ..settled(Err(error)) }),
        };
        // A command that fetches a secret may replace a granted file, and a mount would keep the old one.
        let manifest = self.bundle.manifest();
        let fetches_secrets = !manifest.secrets.is_empty() || !manifest.grants.services.is_empty();
        let mount_early = |ready: &_| if fetches_secrets { Ok(()) } else { supervisor.enter(Some(ready)) };
        let stage = stage.lay_out(self.host, self.bundle, &snapshot, disk, adapted, mount_early)?;
        let routes = (disk == Disk::Direct).then(|| Routes::take(self.host));
        let mut ran = self.perform(&stage, Some(&snapshot), supervisor, network, purpose)?;
        if let Some(routes) = routes {
            let written: Vec<_> =
                snapshot.roots.iter().filter(|root| root.writable).map(|root| root.real.to_path_buf()).collect();
            let planted = routes.mend(self.host, &written);
            if !planted.is_empty() {
                ran.observation.failure = Some(Failure::Overreach(planted.join("; ")));
            }
            match self.direct_effects(&snapshot) {
                Ok(effects) => ran.observation.effects = effects,
                Err(error) => ran.observation.remarks.push(format!("what it changed is not known: {error}")),
            }
        }
        // This is what makes a partial case replayable: it holds what the run changed, as it was before.
        for effect in &ran.observation.effects {
            snapshot.entries.extend(effect.before.clone().map(|before| (effect.path.clone(), before)));
        }
        Ok(Ran { snapshot: Some(snapshot), search_path, ..ran })
    }

    /// What differs in the write grants that are small enough to compare.
    fn direct_effects(self, before: &Snapshot) -> Result<Vec<Effect>> {
        let after = snapshot::take(self.host, self.bundle.manifest(), self.trigger)?;
        let roots = before.roots.iter().zip(&after.roots);
        let comparable =
            roots.filter(|(was, is)| was.writable && ![was.capture, is.capture].contains(&Capture::TooLarge));
        let paths = comparable.flat_map(|(root, _)| before.under(&root.real).chain(after.under(&root.real)));
        let paths: BTreeSet<_> = paths.map(|(path, _)| path).collect();
        let effects = paths.into_iter().map(|path| Effect {
            path: path.clone(),
            before: before.entries.get(path).cloned(),
            after: after.entries.get(path).cloned(),
        });
        let content = |entry: &Option<daylily_core::files::Entry>| entry.as_ref().map(|entry| entry.content.clone());
        Ok(effects.filter(|effect| content(&effect.before) != content(&effect.after)).collect())
    }

    /// The kernel does not say which path it refused, so a quick failure is repeated under a trace, sending nothing.
    fn explained(self, mut ran: Ran) -> Ran {
        let observation = &ran.observation;
        let is_worth_tracing = matches!(observation.failure, Some(Failure::Exit(_) | Failure::Check(_)));
        // A model would not do the same again, and would have to be paid for it.
        if is_worth_tracing && !self.bundle.manifest().is_skill() && observation.took <= MAX_TRACED_DURATION {
            let again = self.traced(observation.exchanges.clone());
            // Only that run hears what a refused client speaks.
            for obstacle in &mut ran.obstacles {
                if let Obstacle::Connection(connection) = obstacle
                    && let Some(heard) = again.traffic.refused.iter().find(|it| it.address == connection.address)
                {
                    connection.protocol = heard.protocol.or(connection.protocol);
                }
            }
            if again.observation.failure == observation.failure {
                // The supervisor saw these for itself, and a run that sends nothing may not get as far.
                let is_connection = |it: &Obstacle| matches!(it, Obstacle::Connection(_) | Obstacle::Socket { .. });
                ran.obstacles.retain(is_connection);
                let is_vague = |it: &Obstacle| matches!(it, Obstacle::Unavailable(_)) && !ran.obstacles.is_empty();
                let traced = again.obstacles.into_iter().filter(|it| !is_connection(it) && !is_vague(it));
                ran.obstacles.extend(traced.collect::<Vec<_>>());
            }
        }
        ran
    }
}

fn settled(ran: Result<Ran>) -> Ran {
    ran.unwrap_or_else(|error| Ran {
        observation: Observation::failed(Failure::Refused(error.to_string())),
        ..Ran::default()
    })
}
