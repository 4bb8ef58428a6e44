//! Showing all machines, and what waits on them.

use std::collections::BTreeMap;

use daylily_connectors::fleet::Slot;
use daylily_control::fleet::MACHINES_LAST;
use daylily_core::{
    files::BlobId,
    fleet::{FleetId, MachineName},
    id::ReviewId,
    units::Period,
};
use daylily_store::{Fact, FactKind};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Fleet,
    link::Outage,
    messages::{Offer, State},
};
use crate::{
    Error, Result,
    api::{FleetItem, FleetStatus, MachineStatus, Presence, SentDecision},
    error::{fault_in, refuse},
    reply::Reply,
};

/// What the terminal last showed of each item, which `approve` is then bound to.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Shown(pub BTreeMap<FleetId, BlobId>);

impl Fact for Shown {
    const KIND: FactKind = FactKind::FleetShown;
}

impl Fleet {
    pub fn status(&self, with_procedures: bool, for_terminal: bool, reply: &Reply<FleetStatus>) -> Result<()> {
        self.look(reply, move |this, outage, reply| {
            let status = this.known_status(with_procedures, outage)?;
            let shown = Shown(status.waiting.iter().map(|it| (it.id.clone(), it.content)).collect());
            if for_terminal && shown != this.shown()? {
                this.cx.store.set_fact("", &shown)?;
            }
            reply.answer(status);
            Ok(())
        })
    }

    fn known_status(&self, with_procedures: bool, problem: Option<Outage>) -> Result<FleetStatus> {
        let (settings, now, sent) = (self.settings()?, self.cx.now(), self.sent_decisions()?);
        let (own, mut machines, mut waiting) = (self.own_state(&settings)?, Vec::new(), Vec::new());
        let mut add = |name: &MachineName, state: &State, presence, seen_at: Timestamp| {
            let ids = state.ids();
            waiting.extend(state.waiting.iter().map(|offer| fleet_item(name, offer.clone(), &ids, &sent)));
            machines.push(MachineStatus {
                name: name.clone(),
                presence,
                seen_at,
                is_halted: state.is_halted,
                problems: state.problems.clone(),
                procedure_count: state.procedures.len(),
                procedures: state.procedures.iter().filter(|it| with_procedures || it.has_failed()).cloned().collect(),
                waiting: state.waiting_count,
            });
        };
        add(&settings.machine, &own, Presence::Here, now);
        for (name, peer) in self.peers()?.iter().filter(|(name, _)| **name != settings.machine) {
            let (seen_at, unheard) = (peer.summary.sent_at, Period::between(peer.summary.sent_at, now));
            if let Some(state) = peer.summary.state.as_ref().filter(|_| unheard < MACHINES_LAST) {
                let presence = Presence::of(unheard, state.heartbeat, state.is_always_on);
                add(name, state, if problem.is_some() { Presence::Unknown } else { presence }, seen_at);
            }
        }
        waiting.sort_by_key(|it| it.item.time);
        Ok(FleetStatus { now, problem, machines, waiting, sent })
    }

    pub fn item(&self, id: FleetId, for_terminal: bool, reply: &Reply<FleetItem>) -> Result<()> {
        if id.machine == self.settings()?.machine {
            let offer = Offer { content: self.review.content(id.item)?, item: self.review.item(id.item)? };
            return self.show(&id.machine, offer, &[], for_terminal).map(|item| reply.answer(item));
        }
        self.look(reply, move |this, outage, reply| {
            outage.map_or(Ok(()), |outage| {
                refuse!("{id} cannot be shown in full, because the server is out of reach: {outage}")
            })?;
            let (state, reply, machine) = (this.state_of(&id.machine)?.1, reply.clone(), id.machine.clone());
            let (content, ids) = (this.offer_in(&state, &id)?.content, state.ids());
            this.on_link(
                move |link| link.get(Slot::Items, &machine),
                move |this, details| {
                    let shown = details.map_err(Error::Refused).and_then(|details| {
                        let offers: Vec<Offer> =
                            details.and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default();
                        // Details count only if the latest summary vouches for them, so old ones cannot be played again.
                        match offers.into_iter().find(|offer| offer.content == content) {
                            Some(offer) => this.show(&id.machine, offer, &ids, for_terminal),
                            None => refuse!(
                                "{id} is changing, or is too large to send; try again, or review it on {}",
                                id.machine
                            ),
                        }
                    });
                    reply.send(shown.clone());
                    fault_in(&shown)
                },
            )
        })
    }

    fn show(&self, machine: &MachineName, offer: Offer, ids: &[ReviewId], for_terminal: bool) -> Result<FleetItem> {
        let (item, mut shown) = (fleet_item(machine, offer, ids, &self.sent_decisions()?), self.shown()?);
        if for_terminal && shown.0.insert(item.id.clone(), item.content) != Some(item.content) {
            self.cx.store.set_fact("", &shown)?;
        }
        Ok(item)
    }

    pub(super) fn shown(&self) -> Result<Shown> {
        Ok(self.cx.store.fact("")?.unwrap_or_default())
    }

    pub(super) fn offer_in<'a>(&self, state: &'a State, id: &FleetId) -> Result<&'a Offer> {
        match state.waiting.iter().find(|offer| offer.item.id == id.item) {
            Some(offer) => Ok(offer),
            None => refuse!("{id} is not among what waits on {}; `daylily review --fleet` lists that", id.machine),
        }
    }
}

fn fleet_item(
    machine: &MachineName,
    Offer { content, mut item }: Offer,
    ids: &[ReviewId],
    sent: &[SentDecision],
) -> FleetItem {
    for text in item.reasons.iter_mut().chain(&mut item.objection).chain([&mut item.title]) {
        *text = machine.qualify(text, ids);
    }
    let id = FleetId { machine: machine.clone(), item: item.id };
    FleetItem { sent: sent.iter().find(|sent| sent.id == id).cloned(), id, content, item }
}
