//! What is known of the other machines. It is stored, so that it can be shown and decided on while cut off.

use std::{cell::RefMut, collections::BTreeMap, time::Instant};

use daylily_connectors::fleet::{Link, Slot};
use daylily_control::fleet::next_sequence;
use daylily_core::fleet::MachineName;
use daylily_store::{Fact, FactKind};

use super::{
    Fleet,
    link::{LinkResult, Outage},
    messages::{State, Summary, digest, encode},
};
use crate::{
    Result,
    api::Done,
    error::{fault_in, refuse},
    reply::Reply,
};

impl Fact for Summary {
    const KIND: FactKind = FactKind::FleetPeer;
}

pub(super) struct Peer {
    pub summary: Summary,
    /// This is when its latest summary was first seen here. The machines' clocks need not agree.
    pub heard_at: Instant,
}

/// A summary that this version cannot read is passed over.
pub(super) fn read_news(link: &mut Link) -> LinkResult<Vec<Summary>> {
    let summaries =
        link.new_summaries()?.into_iter().filter_map(|bytes| serde_json::from_slice::<Summary>(&bytes).ok());
    Ok(summaries.collect())
}

impl Fleet {
    /// This machine's own last summary is among them. The borrow must end before anything else is called.
    pub(super) fn peers(&self) -> Result<RefMut<'_, BTreeMap<MachineName, Peer>>> {
        if self.peers.borrow().is_none() {
            let mut peers = BTreeMap::new();
            for summary in self.cx.store.facts::<Summary>()? {
                peers.insert(summary.machine.clone(), Peer { summary, heard_at: Instant::now() });
            }
            self.peers.replace(Some(peers));
        }
        Ok(RefMut::map(self.peers.borrow_mut(), |peers| peers.get_or_insert_default()))
    }

    pub(super) fn state_of(&self, machine: &MachineName) -> Result<(Summary, State)> {
        let summary = self.peers()?.get(machine).map(|peer| peer.summary.clone());
        match summary.and_then(|mut summary| summary.state.take().map(|state| (summary, state))) {
            Some(found) => Ok(found),
            None => refuse!("no machine named {machine} is known; `daylily status --fleet` lists them"),
        }
    }

    /// Reads the others' summaries, and then has `answer` see to the reply. It hears of an outage if there was one.
    pub(super) fn look<T: serde::Serialize + 'static>(
        &self,
        reply: &Reply<T>,
        answer: impl FnOnce(&Self, Option<Outage>, &Reply<T>) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let reply = reply.clone();
        self.on_link(read_news, move |this, news| {
            let answered = match news {
                Ok(news) => this.take_news(news).and_then(|()| answer(this, None, &reply)),
                Err(outage) => answer(this, Some(outage), &reply),
            };
            fault_in(&answered.inspect_err(|error| reply.send(Err(error.clone()))))
        })
    }

    /// A heartbeat that changes nothing is not stored, so that an idle fleet leaves the disk alone.
    pub(super) fn take_news(&self, news: Vec<Summary>) -> Result<()> {
        let (own, mut changed) = (self.settings()?.machine, Vec::new());
        let mut peers = self.peers()?;
        for summary in news {
            let known = peers.get(&summary.machine);
            if known.is_some_and(|known| known.summary.sequence >= summary.sequence) {
                continue;
            }
            if summary.machine != own && known.is_none_or(|known| known.summary.digest != summary.digest) {
                changed.push(summary.clone());
            }
            peers.insert(summary.machine.clone(), Peer { summary, heard_at: Instant::now() });
        }
        drop(peers);
        if !changed.is_empty() {
            self.cx.atomically(|| {
                Ok(changed.iter().try_for_each(|it| self.cx.store.set_fact(it.machine.as_str(), it))?)
            })?;
        }
        self.watch_silences()
    }

    /// If the machine is still running, its next heartbeat brings it back.
    pub fn remove(&self, machine: MachineName, reply: &Reply<Done>) -> Result<()> {
        if machine == self.settings()?.machine {
            refuse!("this is {machine}; take [fleet] out of its config.toml, and then remove it from another machine");
        }
        self.look(reply, move |this, outage, reply| {
            outage.map_or(Ok(()), |outage| refuse!("{outage}"))?;
            let (last, sent_at, reply) = (this.state_of(&machine)?.0, this.cx.now(), reply.clone());
            let removal = Summary {
                sequence: next_sequence(Some(last.sequence), last.sent_at),
                sent_at,
                digest: digest(&last.state),
                ..last
            };
            let work = move |link: &mut Link| {
                link.put(Slot::Items, &removal.machine, b"[]".to_vec())?;
                link.put(Slot::Summary, &removal.machine, encode(&removal))?;
                read_news(link)
            };
            this.on_link(work, move |this, news| {
                let removed = news.map_err(crate::Error::Refused).and_then(|news| this.take_news(news));
                reply
                    .send(removed.clone().map(|()| format!("Removed {machine}. It still has the fleet's key.").into()));
                fault_in(&removed)
            })
        })
    }
}
