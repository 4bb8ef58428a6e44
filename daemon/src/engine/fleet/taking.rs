//! Taking mail: a decision from another machine, or the outcome of one's own.

use daylily_connectors::fleet::Receipt;
use daylily_control::fleet::{MACHINES_LAST, Order, Refusal};
use daylily_core::chat::UserMessage;
use daylily_store::{Fact, FactKind};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Fleet,
    messages::{Mail, Outcome, encode},
};
use crate::{
    Result,
    api::{Done, request},
    error::{fault_in, refuse},
};

/// It is stored under the order's id, and kept until long after the order has expired.
#[derive(Serialize, Deserialize)]
struct Taken {
    id: String,
    made_at: Timestamp,
    /// It is `None` while the order is being carried out.
    outcome: Option<Outcome>,
}

impl Fact for Taken {
    const KIND: FactKind = FactKind::FleetOrderTaken;
}

impl Fleet {
    /// Mail is acknowledged last, so after a failure or a crash it comes again.
    pub(super) fn take_mail(&self, mail: &[u8], receipt: Receipt) -> Result<()> {
        let answer = match serde_json::from_slice(mail) {
            Ok(Mail::Order(_)) if !self.is_member() => return Ok(()),
            Ok(Mail::Order(order)) => {
                let outcome = self.take_order(&order)?;
                // Whoever hears the outcome then finds the item gone.
                self.publish(&self.settings()?)?;
                Some((order.from, encode(&Mail::Outcome(order.id, outcome))))
            }
            Ok(Mail::Outcome(order, outcome)) => self.take_outcome(&order, outcome).map(|()| None)?,
            Err(error) => {
                tracing::warn!("mail from the fleet cannot be read; its machines may need the same version ({error})");
                None
            }
        };
        self.try_on_link(move |link| {
            answer.map_or(Ok(()), |(to, mail)| link.send(&to, mail))?;
            link.acknowledge(receipt)
        })
    }

    /// An order that comes again gets the same outcome, even if it would be taken by now.
    fn take_order(&self, order: &Order) -> Result<Outcome> {
        let taken = |outcome| Taken { id: order.id.0.clone(), made_at: order.made_at, outcome };
        let was_begun = match self.cx.store.fact::<Taken>(&order.id.0)? {
            Some(Taken { outcome: Some(outcome), .. }) => return Ok(outcome),
            found => found.is_some(),
        };
        let decided = self.review.item(order.item).and_then(|item| {
            match order.check(item.state, self.review.content(order.item)?, self.cx.now()) {
                Ok(()) => self.cx.store.set_fact(&order.id.0, &taken(None))?,
                Err(Refusal::Decided(id, state)) if was_begun => {
                    return Ok(Done::from(format!("{id} is {}.", state.in_hindsight())));
                }
                Err(refusal) => refuse!("{refusal}"),
            }
            self.review.decide(order.item, order.ruling.clone(), &format!("the machine {}", order.from))
        });
        fault_in(&decided)?;
        if let Ok(Done { follow_up: Some(message), .. }) = &decided {
            self.ask_coordinator(message.clone());
        }
        let outcome = decided.map(|done| done.messages).map_err(|why| why.to_string());
        self.cx.atomically(|| {
            for old in
                self.cx.store.facts::<Taken>()?.iter().filter(|it| MACHINES_LAST.after(it.made_at) < self.cx.now())
            {
                self.cx.store.clear_fact::<Taken>(&old.id)?;
            }
            Ok(self.cx.store.set_fact(&order.id.0, &taken(Some(outcome.clone())))?)
        })?;
        Ok(outcome)
    }

    /// A plan that was sent back with a reason is planned again, and the new one waits in review.
    fn ask_coordinator(&self, message: UserMessage) {
        let requester = self.requester.clone();
        self.workers.spawn_delivery(
            move |_, _| requester.call(request::Ask { message, grants: Default::default() }),
            |this, answer| match answer.map_or_else(|error| Some(error.to_string()), |answer| answer.failure) {
                Some(why) => {
                    this.notices.notify("plan", format!("the plan that you sent back was not made again: {why}"))
                }
                None => Ok(()),
            },
        );
    }
}
