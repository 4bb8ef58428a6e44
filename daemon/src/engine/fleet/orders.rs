//! Deciding an item of another machine. The decision is stored, and sent on each connection until its outcome comes.

use std::time::{Duration, Instant};

use daylily_control::fleet::{Order, OrderId, Presence, Refusal};
use daylily_core::{
    files::BlobId,
    fleet::{FleetId, MachineName},
    review::Ruling,
    units::Period,
};
use daylily_executors::{Context as _, broker::random_token};
use daylily_store::{Fact, FactKind};
use serde::{Deserialize, Serialize};

use super::{
    Fleet,
    link::Outage,
    messages::{Mail, Outcome, encode},
};
use crate::{
    Error, Result,
    api::{Choice, Done, SentDecision},
    error::refuse,
    reply::Reply,
};

/// A caller waits this long for a machine that seems to be there.
const PATIENCE: Duration = Duration::from_secs(8);

/// It is stored under the order's id.
#[derive(Serialize, Deserialize)]
struct Sent {
    to: MachineName,
    order: Order,
}

impl Fact for Sent {
    const KIND: FactKind = FactKind::FleetOrderSent;
}

impl Sent {
    fn id(&self) -> FleetId {
        FleetId { machine: self.to.clone(), item: self.order.item }
    }
}

pub(super) struct Waiter {
    reply: Reply<Done>,
    until: Instant,
    otherwise: Done,
}

impl Fleet {
    /// Without `content`, it is bound to what the terminal last showed of the item, or else to the item as it is now.
    pub fn decide(&self, id: FleetId, ruling: Ruling, content: Option<BlobId>, reply: &Reply<Done>) -> Result<()> {
        let content = content.or(self.shown()?.0.remove(&id));
        if id.machine != self.settings()?.machine {
            return self.look(reply, move |this, outage, reply| this.place_order(id, ruling, content, outage, reply));
        }
        let present = self.review.content(id.item)?;
        if content.is_some_and(|shown| shown != present) {
            refuse!("{}", Refusal::Changed(id.item));
        }
        self.review.decide_here(id.item, ruling).map(|done| reply.answer(done))
    }

    fn place_order(
        &self,
        id: FleetId,
        ruling: Ruling,
        shown: Option<BlobId>,
        outage: Option<Outage>,
        reply: &Reply<Done>,
    ) -> Result<()> {
        if let Some(earlier) = self.sent_decisions()?.into_iter().find(|sent| sent.id == id) {
            refuse!("your {} of {id} is on its way to {} already", earlier.decision, id.machine);
        }
        let (summary, state) = self.state_of(&id.machine)?;
        let offer = self.offer_in(&state, &id)?;
        if shown.is_some_and(|shown| shown != offer.content) {
            refuse!("{id} has changed since it was shown; look at it again with `daylily review {id}`");
        }
        // The machine checks this too, but that may be days from now.
        if ruling == (Ruling::Approve { accept_changes: false }) && offer.item.choices.contains(&Choice::AcceptChanges)
        {
            refuse!("{id} changes or breaks what past runs did; if that is what you want, add --accept-changes");
        }
        let (now, noun, token) = (self.cx.now(), ruling.kind(), random_token().trying("make an id")?);
        let from = self.settings()?.machine;
        let order = Order { id: OrderId(token), from, item: id.item, content: offer.content, ruling, made_at: now };
        let (order_id, to, mail) = (order.id.clone(), id.machine.clone(), encode(&Mail::Order(order.clone())));
        self.cx.atomically(|| {
            self.cx.store.set_fact(&order_id.0, &Sent { to: to.clone(), order })?;
            self.cx.journal(&id, &format!("the {noun} was sent"))
        })?;
        let presence = Presence::of(Period::between(summary.sent_at, now), state.heartbeat, state.is_always_on);
        let waits = move |why: String| Done {
            messages: vec![
                format!("Your {noun} of {id} waits, because {why}."),
                "It holds for a week, and `daylily status --fleet` shows it until it has been taken.".to_owned(),
            ],
            ..Done::default()
        };
        if let Some(outage) = outage {
            reply.answer(waits(format!("the server is out of reach ({outage})")));
            return Ok(());
        }
        let (reply, otherwise) = (reply.clone(), waits(format!("{to} is away")));
        self.on_link(
            move |link| link.send(&to, mail),
            move |this, sent| {
                match sent {
                    Err(outage) => reply.answer(waits(format!("the server is out of reach ({outage})"))),
                    Ok(()) if presence != Presence::Present => reply.answer(otherwise),
                    Ok(()) => {
                        let waiter = Waiter { reply, until: Instant::now() + PATIENCE, otherwise };
                        this.waiters.borrow_mut().insert(order_id, waiter);
                    }
                }
                Ok(())
            },
        )
    }

    /// One that has expired is given up on the way.
    pub(super) fn sent_decisions(&self) -> Result<Vec<SentDecision>> {
        let decision =
            |sent: Sent| SentDecision { id: sent.id(), decision: sent.order.ruling.kind(), since: sent.order.made_at };
        let mut decisions: Vec<_> = self.waiting_orders()?.into_iter().map(decision).collect();
        decisions.sort_by_key(|decision| decision.since);
        Ok(decisions)
    }

    fn waiting_orders(&self) -> Result<Vec<Sent>> {
        let (expired, waiting): (Vec<_>, _) =
            self.cx.store.facts::<Sent>()?.into_iter().partition(|sent| sent.order.has_expired(self.cx.now()));
        let lapse = |sent: &Sent| self.take_outcome(&sent.order.id, Err("no answer came within a week".to_owned()));
        expired.iter().try_for_each(lapse).map(|()| waiting)
    }

    /// The other machine takes a repeat for what it is.
    pub(super) fn send_waiting_orders(&self) -> Result<()> {
        let send = |Sent { to, order }| self.try_on_link(move |link| link.send(&to, encode(&Mail::Order(order))));
        self.waiting_orders()?.into_iter().try_for_each(send)
    }

    /// Whoever no longer waits for it gets a notice.
    pub(super) fn take_outcome(&self, order: &OrderId, outcome: Outcome) -> Result<()> {
        let Some(sent) = self.cx.store.fact::<Sent>(&order.0)? else { return Ok(()) };
        let (id, noun) = (sent.id(), sent.order.ruling.kind());
        let outcome = match outcome {
            Ok(messages) => Ok([vec![format!("{} took your {noun} of {id}.", sent.to)], messages].concat()),
            Err(why) => Err(format!("{} did not take your {noun} of {id}: {why}", sent.to)),
        };
        let waiter = self.waiters.borrow_mut().remove(order).filter(|waiter| !waiter.reply.is_abandoned());
        self.cx.atomically(|| {
            self.cx.store.clear_fact::<Sent>(&order.0)?;
            self.cx.journal(&id, &format!("the {noun} was {}", if outcome.is_ok() { "taken" } else { "not taken" }))?;
            let text = outcome.clone().map_or_else(|why| why, |messages| messages.join(" "));
            if waiter.is_none() { self.notices.notify(&id.to_string(), text) } else { Ok(()) }
        })?;
        let done = outcome.map(|messages| Done { messages, ..Done::default() }).map_err(Error::Refused);
        waiter.into_iter().for_each(|waiter| waiter.reply.send(done.clone()));
        Ok(())
    }

    pub(super) fn next_release(&self) -> Option<Instant> {
        self.waiters.borrow().values().map(|waiter| waiter.until).min()
    }

    pub(super) fn release_waiters(&self) {
        for (_, waiter) in self.waiters.borrow_mut().extract_if(|_, waiter| waiter.until <= Instant::now()) {
            waiter.reply.answer(waiter.otherwise);
        }
    }
}
