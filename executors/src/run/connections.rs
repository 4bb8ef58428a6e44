//! What a run's connections mean for its result.

use std::collections::BTreeSet;

use daylily_core::{
    files::{Effect, Entry},
    network::{Connection, NotRecorded, Protocol},
    run::{Answer, Exchange, Failure, Observation, Obstacle},
    words::list,
};

use super::{Job, Purpose, Ran};
use crate::{
    Host,
    broker::{LOCALHOST, Network, count_stand_ins},
    staging::Disk,
};

/// Stand-ins are looked for in files up to this size.
const MAX_SEARCHED: u64 = 16 << 20;

/// What the supervisor has seen of them, besides what the broker has.
#[derive(Default)]
pub struct Notes {
    pub own_ports: BTreeSet<u16>,
    pub unused_names: BTreeSet<String>,
}

impl Job<'_> {
    /// That a client pins certificates only shows when it refuses the broker's. If the run has changed nothing by its
    /// end, here or elsewhere, it is set aside and made with a tunnel for that client.
    pub(super) fn with_tunnels_as_needed(self, disk: Disk, network: Network, purpose: Purpose) -> Ran {
        let ran = self.on_today(disk, network.clone(), purpose);
        let (seen, distrusted) = (&ran.observation, &ran.traffic.distrusted);
        let is_harmless = disk == Disk::Staged && seen.exchanges.iter().all(|it| it.is_fetch() || !it.sent);
        let was_stopped = matches!(seen.failure, Some(Failure::Limit(_) | Failure::Interrupted));
        let is_live = !matches!(network, Network::Recorded(_)) && !self.bundle.manifest().is_skill();
        if !is_live || !is_harmless || was_stopped || distrusted.is_subset(&self.host.pinned) {
            return ran;
        }
        let host = self.host.tunnelling(distrusted.clone());
        drop(ran);
        Job { host: &host, ..self }.with_tunnels_as_needed(disk, network, purpose)
    }
}

impl Ran {
    pub(super) fn weigh_connections(&mut self, host: &Host, notes: Notes, purpose: Purpose, seen: &mut Observation) {
        let traffic = &mut self.traffic;
        // It was waiting for a server of its own.
        traffic.refused.retain(|it| it.address.host != LOCALHOST || !notes.own_ports.contains(&it.address.port));
        self.obstacles.extend(traffic.refused.iter().cloned().map(Obstacle::Connection));
        for address in &traffic.distrusted {
            let connection = Connection { address: address.clone(), protocol: Some(Protocol::Tls) };
            seen.remarks.push(format!("a client refused Daylily's certificate for {address}, so it pins its own"));
            traffic.reached.iter_mut().filter(|it| it.address == *address).for_each(|it| *it = connection.clone());
            if let (Purpose::Real, Ok(body)) = (purpose, host.blobs.put(&[])) {
                let exchange = Exchange::new(Exchange::CONNECT, &address.to_string(), body);
                seen.exchanges.push(Exchange { answer: Answer::NotRecorded(NotRecorded::Pinned), ..exchange });
            }
            self.obstacles.push(Obstacle::Connection(connection));
        }
        if !notes.unused_names.is_empty() {
            seen.remarks.push(format!(
                "it looked up {} and did not connect; in the sandbox a name has a stand-in address, not its real one",
                list(&notes.unused_names)
            ));
        }
        if purpose == Purpose::Real && traffic.has_stand_ins && seen.succeeded() {
            seen.failure = seen.effects.iter().find(|effect| gains_stand_in(host, effect)).map(|effect| {
                let path = host.short(&effect.path);
                Failure::Refused(format!("{path} would get a credential that the recorded answer lacks; run it anew"))
            });
        }
    }
}

fn gains_stand_in(host: &Host, effect: &Effect) -> bool {
    let count = |entry: &Option<Entry>| {
        let blob = entry.as_ref().filter(|entry| entry.size() <= MAX_SEARCHED).and_then(Entry::blob);
        blob.and_then(|blob| host.blobs.get(blob).ok()).map_or(0, |bytes| count_stand_ins(&bytes))
    };
    count(&effect.after) > count(&effect.before)
}
