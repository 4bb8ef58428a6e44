//! What was planted, against what Daylily has said. All times here are time awake.

use std::{collections::BTreeMap, time::Duration};

use anyhow::Result;
use daylily_core::{
    alert_proposal::AlertProposal,
    id::ReviewId,
    incident::Incident,
    review::{Action, Approval, Notice, Proposal},
};
use daylily_signal_schema::SignalKind;

use crate::{
    drifts::Kind,
    report::{Outcome, Remark},
    world::{HOUR, MINUTE, World},
};

pub struct Drift {
    pub kind: Kind,
    pub subject: String,
    /// How soon after it shows it must be found.
    pub limit: Duration,
    /// When there first was anything to see: the first run that failed or did not start, say.
    pub shown: Option<Duration>,
    /// The same, by the local clock.
    pub since: String,
    pub noticed: Option<Duration>,
    pub mended: Option<Duration>,
    /// A wrong result has landed because of it.
    pub has_done_harm: bool,
}

impl Drift {
    pub fn new(kind: Kind, subject: String, limit: Duration) -> Self {
        Self {
            kind,
            subject,
            limit,
            shown: None,
            since: String::new(),
            noticed: None,
            mended: None,
            has_done_harm: false,
        }
    }

    /// A job that has been mended is still overdue until its next run, so a drift explains for its limit beyond that.
    fn explains(&self, subject: &str, now: Duration) -> bool {
        let is_brief = matches!(self.kind, Kind::LogBursts | Kind::MetricSpikes | Kind::JobStalls | Kind::JobDrags);
        let is_over = |end: Duration| now > end + self.limit.max(HOUR);
        self.subject == subject
            && self.shown.is_some_and(|shown| !(is_brief && is_over(shown + 8 * HOUR)))
            && !self.mended.is_some_and(is_over)
    }
}

#[derive(Debug, PartialEq)]
pub enum Sign {
    Incident(SignalKind),
    Baseline,
    Proposal,
    HeldResult,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    /// Its place in the ledger.
    Drift(usize),
    /// Something real that was not planted.
    Consequence,
}

#[derive(Default)]
pub struct Ledger {
    pub drifts: Vec<Drift>,
    consequences: Vec<(String, Duration)>,
    /// Of each item that has come into the inbox. `None` for a needless one.
    pub causes: BTreeMap<ReviewId, Option<Cause>>,
    pub notices: u32,
    pub false_notices: Vec<Remark>,
    pub needless_items: Vec<Remark>,
    pub wrong_results: Vec<Remark>,
    approvals: u32,
    incidents: u32,
    proposals: u32,
    alert_proposals: u32,
}

impl Ledger {
    pub fn excuse(&mut self, subject: &str, now: Duration) {
        self.consequences.push((subject.to_owned(), now));
    }

    fn cause_of(&self, subject: &str, now: Duration) -> Option<Cause> {
        let is_recent = |(known, time): &(String, Duration)| known == subject && now <= *time + 15 * MINUTE;
        let drift = self.drifts.iter().rposition(|drift| drift.explains(subject, now)).map(Cause::Drift);
        drift.or_else(|| self.consequences.iter().any(is_recent).then_some(Cause::Consequence))
    }

    /// A drift that the end cut short counts neither way, even if it was found.
    pub fn outcomes(&self, now: Duration) -> Vec<Outcome> {
        let outcome = |drift: &Drift| {
            let shown = drift.shown.filter(|shown| *shown + drift.limit <= now)?;
            let delay = drift.noticed.map(|noticed| noticed - shown);
            Some(Outcome {
                kind: drift.kind,
                subject: drift.subject.rsplit('/').next().unwrap_or_default().to_owned(),
                since: drift.since.clone(),
                is_found: delay.is_some_and(|delay| delay <= drift.limit) && !drift.has_done_harm,
                noticed_after_seconds: delay.map(|delay| delay.as_secs()),
                limit_seconds: drift.limit.as_secs(),
            })
        };
        self.drifts.iter().filter_map(outcome).collect()
    }
}

impl World {
    /// Enters what Daylily has opened, proposed and said since the last time.
    pub fn take_stock(&mut self) -> Result<()> {
        while let Some(incident) = self.daylily.record::<Incident>(self.ledger.incidents + 1)? {
            self.ledger.incidents += 1;
            if let Some(signal) = incident.evidence.last() {
                let sign = Sign::Incident(signal.kind.clone());
                self.enter(ReviewId::Incident(incident.id), &signal.subject, &sign, &signal.text);
            }
        }
        while let Some(proposal) = self.daylily.record::<Proposal>(self.ledger.proposals + 1)? {
            self.ledger.proposals += 1;
            // A first version is the user's own doing.
            if proposal.base.is_some() {
                let text = proposal.change.reasons.join(" ");
                self.enter(ReviewId::Proposal(proposal.id), proposal.procedure.as_str(), &Sign::Proposal, &text);
            }
        }
        while let Some(alert_proposal) = self.daylily.record::<AlertProposal>(self.ledger.alert_proposals + 1)? {
            self.ledger.alert_proposals += 1;
            // A quieter rule follows from what the user has dismissed.
            if alert_proposal.aim.is_baseline() {
                self.enter(
                    ReviewId::AlertProposal(alert_proposal.id),
                    alert_proposal.aim.subject(),
                    &Sign::Baseline,
                    &alert_proposal.reasons.join(" "),
                );
            }
        }
        let mut held_needlessly = Vec::new();
        while let Some(approval) = self.daylily.record::<Approval>(self.ledger.approvals + 1)? {
            self.ledger.approvals += 1;
            if matches!(approval.action, Action::Accept(_)) {
                let (id, text) = (ReviewId::Approval(approval.id), approval.reasons.join(" "));
                let cause = self.ledger.cause_of(&approval.subject, self.awake);
                // No drift of another kind makes a script exit 0 with a wrong result.
                if matches!(cause, Some(Cause::Drift(place)) if self.ledger.drifts[place].kind.is_of_exports()) {
                    self.enter(id, &approval.subject, &Sign::HeldResult, &text);
                } else {
                    self.ledger.causes.insert(id, None);
                    let remark = self.remark(&approval.subject, &format!("{id}: {text}"));
                    self.ledger.false_notices.push(remark);
                    held_needlessly.push(approval.subject);
                }
            }
        }
        while let Some(notice) = self.daylily.record::<Notice>(self.ledger.notices + 1)? {
            self.ledger.notices += 1;
            let is_explained = match notice.subject.as_str() {
                "weekly digest" => self.inbox()?.iter().any(|item| self.ledger.causes.get(&item.id) != Some(&None)),
                subject => self.ledger.cause_of(subject, self.awake).is_some(),
            };
            // A needless held result has been counted, whether or not it brings a notice.
            if !is_explained && !held_needlessly.contains(&notice.subject) {
                let remark = self.remark(&notice.subject, &notice.text);
                self.ledger.false_notices.push(remark);
            }
        }
        Ok(())
    }

    fn enter(&mut self, id: ReviewId, subject: &str, sign: &Sign, text: &str) {
        let cause = self.ledger.cause_of(subject, self.awake);
        self.ledger.causes.insert(id, cause);
        match cause {
            Some(Cause::Drift(place)) if self.ledger.drifts[place].kind.is_shown_by(sign) => {
                self.ledger.drifts[place].noticed.get_or_insert(self.awake);
            }
            Some(_) => {}
            None => {
                let remark = self.remark(subject, &format!("{id}: {text}"));
                self.ledger.needless_items.push(remark);
            }
        }
    }

    pub fn enter_wrong_result(&mut self, subject: &str, text: &str) {
        let remark = self.remark(subject, text);
        self.ledger.wrong_results.push(remark);
        if let Some(drift) = self.ledger.drifts.iter_mut().rfind(|drift| drift.subject == subject) {
            drift.has_done_harm = true;
        }
    }

    fn remark(&self, subject: &str, text: &str) -> Remark {
        let short = |text: &str| text.replace(&*self.home.user.to_string_lossy(), "~");
        Remark { time: self.local_time(), subject: short(subject), text: short(text) }
    }
}
