//! Turning the notice of a review item into a card: what a phone shows of the item, with its buttons.

use daylily_connectors::notify::Button;
use daylily_control::phone::{Buttons, Risks, WAIT_FOR_REPAIR};
use daylily_core::{
    config::{Channel, Medium},
    id::{IncidentId, ReviewId},
    incident::{Incident, Response},
    review::{Action, Approval, Decision, Notice, Proposal},
    words::excerpt,
};
use daylily_executors::{Context as _, broker::random_token};
use daylily_store::{Fact, FactKind};
use serde::{Deserialize, Serialize};

use super::{Phone, wording};
use crate::{
    Result,
    api::{Choice, ReviewItem, ReviewKind},
    engine::notices::{Card, Cards},
    error::fault_in,
};

/// They are stored under their `reject` secret.
#[derive(Serialize, Deserialize)]
pub(super) struct SentButtons(pub Buttons);

impl Fact for SentButtons {
    const KIND: FactKind = FactKind::Buttons;
}

impl Cards for Phone {
    fn is_ready(&self, notice: &Notice) -> Result<bool> {
        if !(notice.time..WAIT_FOR_REPAIR.after(notice.time)).contains(&self.cx.now()) {
            return Ok(true);
        }
        let incident = match notice.item {
            Some(ReviewId::Incident(id)) => self.cx.store.get::<Incident>(id)?.filter(|it| it.procedure.is_some()),
            Some(ReviewId::Approval(id)) => {
                let held = self.cx.store.get::<Approval>(id)?.filter(|it| matches!(it.action, Action::Accept(_)));
                let name = held.and_then(|held| held.subject.parse().ok());
                name.map(|name| self.catalog.incident_of(&name)).transpose()?.flatten()
            }
            _ => None,
        };
        Ok(incident.and_then(|it| it.investigation).is_none_or(|it| !self.tasks.is_open(it.task)))
    }

    fn card(&self, notice: &Notice, channel: &Channel) -> Result<Option<Card>> {
        let Some(found) = notice.item.map(|id| self.review.item(id)) else { return Ok(None) };
        fault_in(&found)?;
        let Some(item) = found.ok().filter(|item| item.state == Decision::Pending) else { return Ok(None) };
        // The notice of a proposal says what broke. Any other only repeats its item.
        let has_lead = notice.is_answer || item.kind == ReviewKind::Procedure;
        let mut lines = Vec::from_iter(has_lead.then(|| excerpt(&notice.text, 200)).filter(|lead| !lead.is_empty()));
        lines.push(wording::item(&item).0);
        let mut buttons = Vec::new();
        match self.why_not_by_phone(&item)? {
            Some(why) => lines.push(format!("Decide it on a machine, because {why}: daylily review {}", item.id)),
            None => {
                let Buttons { approve, reject, .. } = self.buttons_for(item.id, channel)?;
                let offers =
                    [(Choice::Approve, &item.wording.approve, approve), (Choice::Reject, &item.wording.reject, reject)];
                let offers = offers.into_iter().filter(|(choice, ..)| item.choices.contains(choice));
                buttons.extend(offers.map(|(_, label, data)| Button { label: label.control.clone(), data }));
            }
        }
        if channel.by == Medium::Telegram && wording::changes(&item).is_some() {
            buttons.push(Button { label: "Diff".to_owned(), data: format!("diff {}", item.id) });
        }
        Ok(Some(Card { text: wording::safe(&lines.join("\n\n")), buttons }))
    }
}

impl Phone {
    /// The repair takes the place of its incident's notice if that has yet to leave, and otherwise follows it.
    pub fn offer_repair(&self, proposal: &Proposal, incident: IncidentId) -> Result<()> {
        let has_phone = self.cx.host().config.notify.iter().any(Channel::takes_replies);
        let Some(incident) = self.cx.store.get::<Incident>(incident)?.filter(|_| has_phone) else { return Ok(()) };
        let (name, id) = (proposal.procedure.as_str(), ReviewId::Proposal(proposal.id));
        let open = self.cx.store.open_about::<Approval>(name)?.into_iter();
        let held = open.filter(|it| matches!(it.action, Action::Accept(_))).map(|it| ReviewId::Approval(it.id));
        let troubles: Vec<_> = held.chain([ReviewId::Incident(incident.id)]).collect();
        if self.notices.replace_item(&troubles, id)? || incident.response < Response::Ask {
            return Ok(());
        }
        let broke = self.review.item(ReviewId::Incident(incident.id))?.title;
        self.notices.notify_phones(
            id,
            &incident.missed,
            name,
            format!("incident {} has a repair: {broke}", incident.id),
        )
    }

    pub(super) fn why_not_by_phone(&self, item: &ReviewItem) -> Result<Option<&'static str>> {
        let live = item.subject.parse().ok().and_then(|name| self.catalog.get(&name));
        let proposed = if let ReviewId::Proposal(id) = item.id { self.cx.store.get::<Proposal>(id)? } else { None };
        let mut manifests =
            live.iter().map(|it| it.manifest()).chain(proposed.iter().map(|it| it.change.bundle.manifest()));
        let risks = Risks {
            has_wider_grants: !item.wider_grants.is_empty(),
            is_unsandboxed: manifests.any(|manifest| !manifest.sandbox),
            verdict: item.verdict,
            is_cut_short: item.kind == ReviewKind::Approval && !wording::item(item).1,
        };
        Ok(risks.why_not_by_phone())
    }

    /// Buttons that still count are sent again, so that a delivery which is repeated adds no secrets.
    fn buttons_for(&self, item: ReviewId, channel: &Channel) -> Result<Buttons> {
        let (now, content, channel) = (self.cx.now(), self.review.content(item)?, channel.id());
        for SentButtons(sent) in self.cx.store.facts()? {
            if (sent.item, sent.channel) == (item, channel) && sent.check(Decision::Pending, content, now).is_ok() {
                return Ok(sent);
            } else if sent.is_forgotten(now) {
                self.cx.store.clear_fact::<SentButtons>(&sent.reject)?;
            }
        }
        let secret = || random_token().trying("make a secret");
        let (approve, reject) = (secret()?, secret()?);
        let buttons = Buttons { item, channel, content, made_at: now, approve, reject, is_spent: false };
        self.cx.store.set_fact(&buttons.reject, &SentButtons(buttons.clone()))?;
        Ok(buttons)
    }
}
