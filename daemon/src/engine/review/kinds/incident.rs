//! An open incident. Approving runs what it kept from being done, and rejecting dismisses it.

use daylily_core::{
    id::ReviewId,
    incident::{Incident, RelatedSignals},
    review::Decision,
    words::{count, excerpt},
};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{ReviewKind, Reviewable, item};
use crate::{
    Result,
    api::{Done, Hints, Label, ReviewItem, Wording},
    engine::{review::Review, sensing::headline},
    error::refuse,
};

/// An incident's own view has all of its reasons.
const INCIDENT_REASONS_ON_CARD: usize = 6;

impl Reviewable for Incident {
    fn summary(&self, review: &Review) -> Result<ReviewItem> {
        let since = self.since.to_zoned_datetime(review.cx.zone()).strftime("%a %Y-%m-%d %H:%M");
        let times = count(self.count as usize, "time");
        let title = headline(self.latest_text());
        let said = self.latest_text().lines().filter(|line| *line != title);
        let kind = self.evidence.first().map(|signal| signal.kind.to_string()).unwrap_or_default();
        let mut lines =
            vec![excerpt(if title.is_empty() { &kind } else { title }, 300), format!("{times} since {since}.")];
        lines.extend(self.context.iter().chain(&self.findings).cloned());
        lines.extend(self.joined.iter().map(|RelatedSignals { count: times, latest, .. }| {
            format!(
                "Also, {} ({}): {}",
                review.cx.host().short(&latest.subject),
                count(*times as usize, "time"),
                excerpt(&latest.text, 200)
            )
        }));
        lines.extend(said.map(str::to_owned));
        let repair = review.proposals.repair_for(self.id)?;
        lines.extend(repair.map(|repair| format!("A repair waits for you as {}.", repair.id)));
        lines.extend(
            self.investigation.as_ref().map(|last| format!("`daylily trace {}` shows the investigation.", last.task)),
        );
        lines.extend(self.closed.as_ref().map(|why| format!("Closed, because {why}.")));
        let state = if self.closed.is_some() { Decision::Withdrawn } else { Decision::Pending };
        let item = item(
            ReviewId::Incident(self.id),
            ReviewKind::Incident,
            self.subject(),
            state,
            self.opened_at,
            incident_wording(self),
            lines,
        );
        Ok(ReviewItem { missed: self.missed.clone(), is_trouble: true, ..item })
    }

    fn is_covered(&self, review: &Review) -> Result<bool> {
        let Some(name) = self.procedure.as_ref().filter(|_| !self.missed.is_empty()) else { return Ok(false) };
        let suspects = review.runs.suspects(name)?;
        Ok(self.missed.iter().all(|missed| suspects.iter().any(|(_, task)| task.id == *missed)))
    }

    fn check(&self, review: &Review) -> Result<()> {
        match review.proposals.repair_for(self.id)?.filter(|repair| review.proposals.outdated_move(repair).is_none()) {
            Some(repair) => {
                refuse!("a repair for {} waits as {}; approving that also runs what was missed", self.id, repair.id)
            }
            None => Ok(()),
        }
    }

    fn substance(&self, summary: &ReviewItem) -> Value {
        json!(summary.missed)
    }

    fn approve(&self, review: &Review, _accept_changes: bool) -> Result<Done> {
        refuse_if_closed(self)?;
        let mut done = Done::default();
        review.cx.atomically(|| review.runs.make_up_for(self.clone(), None, &mut done)).map(|()| done)
    }

    fn reject(&self, review: &Review, _reason: Option<String>) -> Result<Done> {
        refuse_if_closed(self)?;
        review.sensing.dismiss(self.clone()).map(|()| format!("Dismissed {}.", self.id).into())
    }

    fn waits_since(&self) -> Option<Timestamp> {
        Some(self.opened_at)
    }
}

fn refuse_if_closed(incident: &Incident) -> Result<()> {
    match &incident.closed {
        Some(why) => refuse!("{} is already closed: {why}", incident.id),
        None => Ok(()),
    }
}

fn incident_wording(incident: &Incident) -> Wording {
    let (id, subject) = (incident.id, incident.subject());
    let (approve, if_open) = if incident.missed.is_empty() {
        (
            Label::new("It is dealt with", "close it as dealt with"),
            format!("`daylily dismiss {id}` closes it as of no interest, and `daylily approve {id}` as dealt with."),
        )
    } else {
        (
            Label::new("Run what was missed", "run what was missed"),
            format!(
                "Without a repair, edit its folder and check with `daylily try {subject}`. If the cause lay elsewhere \
                 and is mended, `daylily approve {id}` runs what was missed. `daylily dismiss {id}` closes it."
            ),
        )
    };
    Wording {
        reasons_on_card: Some(INCIDENT_REASONS_ON_CARD),
        more: Some("See the timeline".to_owned()),
        question: "Deal with it".to_owned(),
        approve,
        reject: Label::new("Dismiss", "dismiss"),
        hints: Hints {
            if_open: Some(if_open),
            if_blocked: Some(format!("`daylily dismiss {id}` closes it.")),
            if_decided: Some("It is closed.".to_owned()),
        },
        ..Wording::named("Incident")
    }
}
