use daylily_core::{
    config,
    errand::StepState,
    id::ReviewId,
    incident::{Incident, Strand},
    procedure::widenings,
    review::{Action, Approval, Author, CaseResult, Decision, Outcome, PreferenceQuestion, Proposal, Verdict},
    task::Task,
    tuning::Tuning,
    words::{count, excerpt},
};
use daylily_executors::outside_code;
use jiff::Timestamp;

use super::diff;
use crate::{
    Result,
    api::{CaseRow, Hints, Label, ReviewItem, ReviewKind, StepRow, Wording},
    engine::{Engine, perceiving::headline},
};

/// An incident's own view has all of its reasons.
const INCIDENT_REASONS_ON_CARD: usize = 6;

impl Engine {
    pub(in crate::engine) fn inbox(&self) -> Result<Vec<ReviewItem>> {
        self.inbox_with(&self.store.open_records()?)
    }

    pub(super) fn inbox_with(&self, pending: &[Proposal]) -> Result<Vec<ReviewItem>> {
        let mut items = Vec::new();
        items.extend(self.store.open_records()?.iter().map(|incident| self.incident_item(incident, pending)));
        items.extend(pending.iter().map(|proposal| self.proposal_item(proposal)));
        for approval in self.store.open_records()? {
            items.push(self.approval_item(&approval)?);
        }
        items.extend(self.store.open_records()?.iter().map(question_item));
        items.extend(self.store.open_records()?.iter().map(tuning_item));
        items.sort_by_key(|item| item.time);
        items.into_iter().map(|item| self.with_choices(item)).collect()
    }

    pub(in crate::engine) fn review_item(&self, id: ReviewId) -> Result<ReviewItem> {
        self.with_choices(match id {
            ReviewId::Incident(id) => self.incident_item(&self.find(id)?, &self.store.open_records()?),
            ReviewId::Approval(id) => self.approval_item(&self.find(id)?)?,
            ReviewId::Question(id) => question_item(&self.find(id)?),
            ReviewId::Tuning(id) => {
                let tuning: Tuning = self.find(id)?;
                let was = std::fs::read_to_string(self.home.config_file()).unwrap_or_default();
                let is = config::edit::tuned(&was, &tuning).ok().filter(|is| *is != was);
                ReviewItem {
                    diff: is.map(|is| format!("--- a/config.toml\n+++ b/config.toml\n{}", diff::of_texts(&was, &is))),
                    ..tuning_item(&tuning)
                }
            }
            ReviewId::Proposal(id) => {
                let proposal: Proposal = self.find(id)?;
                let (bundle, base) = (&proposal.change.bundle, self.base_of(&proposal));
                let diff = Some(diff::of_bundles(base, bundle, &*self.blobs));
                ReviewItem { diff, unversioned: outside_code(&self.host, bundle), ..self.proposal_item(&proposal) }
            }
        })
    }

    fn base_of(&self, proposal: &Proposal) -> Option<&daylily_core::procedure::Bundle> {
        let procedure = self.procedures.get(&proposal.procedure)?;
        let mut versions = procedure.earlier.iter().chain([&procedure.live]);
        versions.find(|version| Some(version.number) == proposal.base).map(|version| &version.bundle)
    }

    fn proposal_item(&self, proposal: &Proposal) -> ReviewItem {
        let change = &proposal.change;
        let mut lines = change.reasons.clone();
        let unchecked = proposal.cases.iter().filter(|case| case.outcome == Outcome::Unreplayable).count();
        let other_failures = proposal
            .cases
            .iter()
            .filter(|case| case.outcome == Outcome::StillFailing && case.fails_differently)
            .count();
        // The verdict does not tell these, so the title does.
        for (number, caveat) in [(unchecked, "could not be checked"), (other_failures, "would fail differently")] {
            if let Some(title) = lines.first_mut().filter(|_| number > 0) {
                *title += &format!(" {number} of {} {caveat}.", count(proposal.cases.len(), "past run"));
            }
        }
        lines.extend(change.moves.iter().map(|moved| {
            format!(
                "The old cases were replayed as if {} had always been {}.",
                self.host.short(&moved.from),
                self.host.short(&moved.to)
            )
        }));
        lines.extend(
            change
                .bundle
                .manifest()
                .unreplayable()
                .map(|why| format!("It is watched but not replayed, because {why}.")),
        );
        ReviewItem {
            verdict: Some(proposal.verdict),
            cases: proposal.cases.iter().map(Into::into).collect(),
            wider_grants: widenings(
                self.base_of(proposal).map(|base| base.manifest()),
                change.bundle.manifest(),
                &self.home.user,
            ),
            ..item(
                ReviewId::Proposal(proposal.id),
                ReviewKind::Procedure,
                proposal.procedure.as_str(),
                proposal.decision,
                proposal.made_at,
                proposal_wording(proposal),
                lines,
            )
        }
    }

    pub(super) fn incident_item(&self, incident: &Incident, pending: &[Proposal]) -> ReviewItem {
        let since = incident.since.to_zoned_datetime(self.zone()).strftime("%a %Y-%m-%d %H:%M");
        let times = count(incident.count as usize, "time");
        let title = headline(incident.latest_text());
        let said = incident.latest_text().lines().filter(|line| *line != title);
        let kind = incident.evidence.first().map(|signal| signal.kind.to_string()).unwrap_or_default();
        let mut lines =
            vec![excerpt(if title.is_empty() { &kind } else { title }, 300), format!("{times} since {since}.")];
        lines.extend(incident.context.iter().chain(&incident.findings).cloned());
        lines.extend(incident.joined.iter().map(|Strand { count: times, latest, .. }| {
            format!(
                "Also, {} ({}): {}",
                self.host.short(&latest.subject),
                count(*times as usize, "time"),
                excerpt(&latest.text, 200)
            )
        }));
        lines.extend(said.map(str::to_owned));
        let repair = pending.iter().find(|proposal| proposal.change.author == Author::Repair(incident.id));
        lines.extend(repair.map(|repair| format!("A repair waits for you as {}.", repair.id)));
        lines.extend(
            incident
                .investigation
                .as_ref()
                .map(|last| format!("`daylily trace {}` shows the investigation.", last.task)),
        );
        lines.extend(incident.closed.as_ref().map(|why| format!("Closed, because {why}.")));
        let state = if incident.closed.is_some() { Decision::Withdrawn } else { Decision::Pending };
        let item = item(
            ReviewId::Incident(incident.id),
            ReviewKind::Incident,
            incident.subject(),
            state,
            incident.opened_at,
            incident_wording(incident),
            lines,
        );
        ReviewItem { missed: incident.missed.clone(), is_trouble: true, ..item }
    }

    fn approval_item(&self, approval: &Approval) -> Result<ReviewItem> {
        let Approval { id, subject, asked_at, reasons, new_grants, decision, action } = approval;
        let (id, wording) = (ReviewId::Approval(*id), Wording::named("Approval"));
        let item = item(id, ReviewKind::Approval, subject, *decision, *asked_at, wording, reasons.clone());
        let item = ReviewItem { wider_grants: new_grants.clone(), ..item };
        let Action::Plan(task) = *action else { return Ok(item) };
        // The first reason says why the user is asked, and the others are the steps as they were then.
        let steps = match self.store.get::<Task>(task)?.as_ref().and_then(Task::errand) {
            Some(errand) if *decision == Decision::Pending => {
                let pending = errand.steps.iter().filter(|step| step.state == StepState::Pending);
                pending.map(|it| StepRow { id: Some(it.declared.id.clone()), text: it.declared.to_string() }).collect()
            }
            _ => item.reasons.iter().skip(1).map(|text| StepRow { id: None, text: text.clone() }).collect(),
        };
        let wording = Wording {
            reasons_on_card: Some(1),
            reject_with_reason: Some(Label::new("What to change? (optional)", "send it back with a reason")),
            ..Wording::named("Plan")
        };
        Ok(ReviewItem { is_plan: true, steps, wording, ..item })
    }
}

fn proposal_wording(proposal: &Proposal) -> Wording {
    let if_decided = (proposal.decision == Decision::Rejected)
        .then(|| format!("You rejected this. To reconsider: daylily propose {} --again", proposal.procedure));
    Wording {
        replayed_on: "Replayed on past runs".to_owned(),
        verdict_meaning: proposal.verdict.meaning().to_owned(),
        reject_with_reason: Some(Label::new("Why not? (optional)", "reject with a reason")),
        hints: Hints { if_decided, ..Hints::default() },
        ..Wording::named("Proposal")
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

fn tuning_item(tuning: &Tuning) -> ReviewItem {
    let Tuning { id, made_at, aim, reasons, cases, verdict, decision, .. } = tuning;
    let (kind, name) = if aim.is_baseline() { (ReviewKind::Baseline, "Baseline") } else { (ReviewKind::Rule, "Rule") };
    let meaning = match verdict {
        Verdict::Regressed => "an incident that was real would have been missed",
        Verdict::Untested => "there is no past incident to replay it on",
        Verdict::Passed | Verdict::Unproven => "the incidents that were real are still caught",
    };
    let wording = Wording {
        replayed_on: "Replayed on past incidents".to_owned(),
        verdict_meaning: meaning.to_owned(),
        ..Wording::named(name)
    };
    let item = item(ReviewId::Tuning(*id), kind, aim.subject(), *decision, *made_at, wording, reasons.clone());
    ReviewItem { verdict: Some(*verdict), cases: cases.iter().map(incident_case).collect(), ..item }
}

fn incident_case(case: &CaseResult) -> CaseRow {
    let (before, after) = match case.outcome {
        Outcome::Same | Outcome::StillFailing => ("opened", "opens"),
        Outcome::Changed | Outcome::Broken => ("opened", "missed"),
        Outcome::Fixed => ("opened", "quiet"),
        Outcome::Unreplayable => ("unknown", "not checked"),
    };
    CaseRow { before: before.to_owned(), after: after.to_owned(), ..case.into() }
}

fn question_item(asked: &PreferenceQuestion) -> ReviewItem {
    let PreferenceQuestion { id, asked_at, question, decision } = asked;
    let lines = vec![question.to_string(), format!("Unanswered, this lapses after {}.", question.lapses_after())];
    let wording = Wording {
        shows_subject: false,
        approve: Label::new("Yes", "approve"),
        reject: Label::new("No", "reject"),
        ..Wording::named("Question")
    };
    item(ReviewId::Question(*id), ReviewKind::Preference, question.subject(), *decision, *asked_at, wording, lines)
}

/// The first of `lines` is the title.
fn item(
    id: ReviewId,
    kind: ReviewKind,
    subject: &str,
    state: Decision,
    time: Timestamp,
    wording: Wording,
    lines: Vec<String>,
) -> ReviewItem {
    let mut lines = lines.into_iter();
    ReviewItem {
        id,
        kind,
        subject: subject.to_owned(),
        state,
        time,
        title: lines.next().unwrap_or_default(),
        reasons: lines.collect(),
        verdict: None,
        cases: Vec::new(),
        wider_grants: Vec::new(),
        unversioned: Vec::new(),
        diff: None,
        missed: Vec::new(),
        is_plan: false,
        steps: Vec::new(),
        choices: Vec::new(),
        objection: None,
        is_trouble: false,
        wording,
    }
}
