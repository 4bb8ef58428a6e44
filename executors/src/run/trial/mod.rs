//! Finding out what a script needs by trying it, with writes discarded and nothing sent.
//!
//! Each round runs with the grants that all rounds so far call for, until they call for no others. The script's text
//! ([`named`]) and runs on other days show what today's run does not reach.

mod days;
mod named;
mod needs;
mod remotes;
mod settings;
mod watched;

use std::{collections::BTreeSet, path::Path};

use daylily_core::{
    network::{Connection, Endpoint, NetworkGrant},
    procedure::{Bundle, Socket},
    run::{Failure, Limit, Obstacle},
    units::{Period, Size},
};
use toml_edit::{table, value};

use self::needs::Needs;
use super::{Job, Ran};
use crate::{
    amend::{add_once, edit, with_more},
    host::within,
    sandbox::Attempt,
};

const MAX_ROUNDS: usize = 24;
/// A job may be allowed a night, but whoever waits for its trial is not.
const MAX_TIME: Period = Period::seconds(120);
const MAX_STAGED: Size = Size::mebibytes(1024);

pub struct Trial {
    /// With the grants and limits that the trial suggests.
    pub bundle: Bundle,
    /// Its obstacles are all that the script was still denied.
    pub last_round: Ran,
}

pub fn trial(job: Job<'_>) -> Trial {
    let mut findings = Findings::new(job);
    let last_round = findings.on_all_days();
    findings.conclude(last_round)
}

/// The same, and then one real run, unconfined and traced, which goes on past the first request.
pub fn trial_with_real_run(job: Job<'_>) -> Trial {
    let mut findings = Findings::new(job);
    findings.on_all_days();
    let ran = Job { bundle: &findings.base, ..job }.watched();
    findings.learn(&ran);
    findings.learn_connections(&ran);
    findings.conclude(ran)
}

struct Findings<'a> {
    job: Job<'a>,
    /// The job's own, confined, and with any limit that had to be raised.
    base: Bundle,
    attempts: BTreeSet<Attempt>,
    needs: Needs,
    connections: BTreeSet<Connection>,
    sockets: BTreeSet<Socket>,
}

impl<'a> Findings<'a> {
    fn new(job: Job<'a>) -> Self {
        let (attempts, connections, sockets) = Default::default();
        let base = edit(job.host, job.bundle, |document| _ = document.remove("sandbox"));
        Self { job, base, attempts, needs: Needs::of(job, &BTreeSet::new()), connections, sockets }
    }

    /// Returns today's last round.
    fn on_all_days(&mut self) -> Ran {
        let today = self.settle(self.job);
        let needs_today = self.bundle();
        for day in days::worth_trying(self.job, &self.needs.texts, &today.observation) {
            self.settle(Job { host: &self.job.host.at_time(day), ..self.job });
        }
        if self.bundle() == needs_today { today } else { self.settle(self.job) }
    }

    fn settle(&mut self, job: Job<'_>) -> Ran {
        let mut tried = Vec::new();
        loop {
            let bundle = self.bundle();
            let ran = Job { bundle: &self.capped(&bundle), ..job }.traced(Vec::new());
            self.learn(&ran);
            // Without its settings a program may have gone to the wrong address.
            if self.bundle() == bundle {
                self.learn_connections(&ran);
            }
            if let Some(Failure::Limit(limit @ Limit::Memory(_))) = ran.observation.failure {
                self.base = with_more(job.host, &self.base, limit, 2);
            }
            tried.push(bundle);
            if tried.contains(&self.bundle()) || tried.len() == MAX_ROUNDS || job.cancel.is_cancelled() {
                return ran;
            }
        }
    }

    fn learn(&mut self, ran: &Ran) {
        self.attempts.extend(ran.attempts.iter().cloned());
        self.needs = Needs::of(self.job, &self.attempts);
    }

    fn learn_connections(&mut self, ran: &Ran) {
        self.connections.extend(ran.traffic.reached.iter().cloned());
        self.sockets.extend(ran.used_sockets.iter().cloned());
        for obstacle in &ran.obstacles {
            match obstacle {
                Obstacle::Connection(connection) => _ = self.connections.insert(connection.clone()),
                Obstacle::Socket { socket } => _ = self.sockets.insert(socket.clone()),
                _ => {}
            }
        }
    }

    /// An adopted job has had the user's keys all along. Another gets one only when the user adds the line.
    fn is_withheld(&self, secret: &Path) -> bool {
        let (host, manifest) = (self.job.host, self.job.bundle.manifest());
        host.withholds_secrets || (!manifest.has_run_unconfined() && within(secret, &host.protected()))
    }

    fn network_grants(&self) -> Vec<NetworkGrant> {
        let mut all: Vec<_> = self.connections.iter().chain(&self.needs.addresses).cloned().collect();
        // Of two findings about one address, the one that knows the protocol counts.
        all.sort_by_key(|connection| (connection.address.clone(), connection.protocol.is_none()));
        all.dedup_by_key(|connection| connection.address.clone());
        let given = self.base.manifest().grants.hosts.iter().flat_map(|entry| Endpoint::granted_by(entry));
        let given: Vec<_> = given.collect();
        all.iter().filter(|connection| !given.contains(&connection.address)).map(Connection::grant).collect()
    }

    fn bundle(&self) -> Bundle {
        let (host, needs) = (self.job.host, &self.needs);
        let secret_files = needs.secret_files.iter().filter(|secret| !self.is_withheld(secret));
        let paths = needs.read.iter().map(|path| ("read", path)).chain(needs.write.iter().map(|path| ("write", path)));
        let paths =
            paths.chain(secret_files.map(|path| ("secret_files", path))).map(|(key, path)| (key, host.short(path)));
        let network = self.network_grants().into_iter().map(|grant| match grant {
            NetworkGrant::Host(entry) => ("hosts", entry),
            NetworkGrant::Socket(address) => ("sockets", address.to_string()),
        });
        let sockets = self.sockets.iter().map(|socket| ("sockets", socket.to_string()));
        let entries: Vec<_> = paths.chain(network).chain(sockets).collect();
        edit(host, &self.base, |document| {
            for (key, entry) in &entries {
                add_once(&mut document["grants"].or_insert(table())[key], entry.clone());
            }
            if needs.moves_trigger {
                document["grants"].or_insert(table())["move_trigger"] = value(true);
            }
        })
    }

    fn capped(&self, bundle: &Bundle) -> Bundle {
        let limits = bundle.manifest().limits();
        edit(self.job.host, bundle, |document| {
            document["timeout"] = value(limits.timeout.min(MAX_TIME).to_string());
            document["staged"] = value(limits.staged.min(MAX_STAGED).to_string());
        })
    }

    fn conclude(self, mut last_round: Ran) -> Trial {
        let (host, mut bundle) = (self.job.host, self.bundle());
        // A run that uses half of a limit today will soon outgrow it.
        let (limits, seen) = (bundle.manifest().limits(), &last_round.observation);
        if seen.took > limits.timeout.0 / 2 {
            bundle = with_more(host, &bundle, Limit::Time(limits.timeout), 4);
        }
        if seen.peak_memory > limits.memory.0 / 2 {
            bundle = with_more(host, &bundle, Limit::Memory(limits.memory), 2);
        }
        let withheld = self.needs.secret_files.iter().filter(|secret| self.is_withheld(secret));
        let withheld = withheld.map(|path| Obstacle::Secret { path: path.as_path().into() });
        // Whatever a grant could mend has been granted.
        last_round.obstacles.retain(|it| !matches!(it, Obstacle::Connection(_) | Obstacle::Socket { .. }));
        for obstacle in self.needs.unmet.iter().cloned().chain(withheld) {
            last_round.obstacles.extend((!last_round.obstacles.contains(&obstacle)).then_some(obstacle));
        }
        Trial { bundle, last_round }
    }
}
