//! Replaying another agent's patch, and proposing it.

use daylily_control::{
    repairs::{MAX_PENDING, has_room_for, leave_to_service},
    review::turned_down,
};
use daylily_core::{
    case::Case,
    procedure::{Bundle, ProcedureName, Version, widenings},
    review::{Author, CaseResult, Change, Outcome, Verdict},
    words::shorten,
};
use daylily_executors::replay::{Replay, moves_between};
use daylily_signal_schema::redact;

use super::{
    patch,
    privacy::{OFF_LIMITS, PrivacyFilter},
};
use crate::{
    Result,
    api::{Claim, Patch, PatchReport, TriedCase},
    engine::repairs::Repairs,
    error::{fault_in, refuse},
    reply::Reply,
};

pub(super) const UNAPPROVED_GRANTS: &str = "the patch has grants that the user has not approved";
const MAX_REASON_CHARACTERS: usize = 1_000;
const MAX_DETAILS: usize = 20;
const MAX_DETAIL_CHARACTERS: usize = 300;

struct Replayed {
    name: ProcedureName,
    base: Version,
    change: Change,
    cases: Vec<Case>,
    results: Vec<CaseResult>,
}

impl Repairs {
    /// With a claim, it is proposed too.
    pub fn replay_patch(&self, patch: Patch, claim: Option<Claim>, reply: &Reply<PatchReport>) -> Result<()> {
        let (name, base) = (patch.procedure.clone(), self.base_of(&patch)?);
        let claim = claim.map(in_words).transpose()?;
        // Blobs are swept only between events and with no worker at work. These are put in the event that starts
        // the worker, and proposed in the event that ends it.
        let bundle = patch::apply(&patch, &base.bundle, &*self.cx.blobs)?;
        if claim.is_some() {
            self.check_welcome(&name, &bundle)?;
        }
        let moves = moves_between(&self.cx.host(), base.bundle.manifest(), bundle.manifest());
        let change = Change { bundle, author: Author::Model, reasons: Vec::new(), moves };
        let (cases, reply) = (self.cx.store.cases(&name)?, reply.clone());
        let host = self.catalog.judging(&name, &self.cx.host())?;
        let work = move |_: &_, cancel: &_| {
            let results = Replay { host: &host, live: Some(&base.bundle), change: &change, cancel }.all(&cases);
            Replayed { name, base, change, cases, results }
        };
        self.workers.spawn(work, move |this, replayed| {
            let report = this.patch_replayed(replayed, claim);
            let fault = fault_in(&report);
            reply.send(report);
            fault
        });
        Ok(())
    }

    pub(super) fn base_of(&self, patch: &Patch) -> Result<Version> {
        let (name, base) = (&patch.procedure, self.catalog.procedure(&patch.procedure)?.live.clone());
        if let Some(version) = patch.version.filter(|version| *version != base.number) {
            refuse!(
                "the patch is for version {version} of {name}, and version {} is live; fetch the task again",
                base.number
            );
        }
        Ok(base)
    }

    fn patch_replayed(&self, mut replayed: Replayed, claim: Option<String>) -> Result<PatchReport> {
        let Replayed { name, base, .. } = &replayed;
        if self.catalog.get(name).is_none_or(|now| now.live.proposal != base.proposal) {
            refuse!("the live version of {name} changed during the replay; fetch the task again");
        }
        let incident = self.catalog.incident_of(name)?;
        let targets = incident.as_ref().map_or(&[][..], |incident| &incident.missed);
        leave_to_service(&mut replayed.results, targets);
        let report = self.report_for_agent(&replayed, Verdict::of(&replayed.results, targets));
        let Some(claim) = claim else { return Ok(report) };

        let Replayed { name, change, results, .. } = replayed;
        self.check_welcome(&name, &change.bundle)?;
        let (author, title) = match incident {
            Some(incident) => (Author::Repair(incident.id), format!("Another agent's repair for {}.", incident.id)),
            None => (Author::Model, "Another agent wrote this.".to_owned()),
        };
        let reasons = vec![title, claim];
        let proposal = self.proposals.submit(&name, Change { author, reasons, ..change }, results)?;
        Ok(PatchReport { proposal: Some(proposal.id), ..report })
    }

    pub(super) fn check_welcome(&self, name: &ProcedureName, bundle: &Bundle) -> Result<()> {
        if turned_down(&self.proposals.recent_for(name)?, self.catalog.get(name).as_deref())
            .any(|other| other == bundle)
        {
            refuse!("the user has rejected or rolled back this very content, so it is not proposed again");
        }
        if !has_room_for(bundle, &self.proposals.pending_for(name)?) {
            refuse!("{MAX_PENDING} proposals for {name} wait for the user already");
        }
        Ok(())
    }

    fn report_for_agent(&self, replayed: &Replayed, verdict: Verdict) -> PatchReport {
        let Replayed { name, base, change, cases, results } = replayed;
        let host = self.cx.host();
        let (live, patched, privacy) = (&base.bundle, &change.bundle, PrivacyFilter::new(&host));
        let wider_grants = widenings(Some(live.manifest()), patched.manifest(), &self.cx.home.user);
        let folder = self.cx.home.procedure(name);
        let withheld = if !wider_grants.is_empty() {
            Some(UNAPPROVED_GRANTS)
        } else {
            live.files().keys().any(|file| privacy.hides_file_of(&folder, file)).then_some(OFF_LIMITS)
        };
        let has_hidden = cases.iter().any(|case| privacy.hides_case(case));
        let tried = |result: &CaseResult| {
            let is_hidden = cases.iter().any(|case| case.task == result.task && privacy.hides_case(case));
            let trigger = if is_hidden { format!("withheld: {OFF_LIMITS}") } else { redact(&result.trigger).into() };
            // What was expected of a result quotes the good runs.
            let may_quote_hidden = has_hidden && result.outcome == Outcome::StillFailing;
            let details =
                if is_hidden || may_quote_hidden || withheld.is_some() { Vec::new() } else { details_of(result) };
            TriedCase { task: result.task, trigger, outcome: result.outcome, details }
        };
        PatchReport {
            verdict,
            meaning: verdict.meaning().to_owned(),
            cases: results.iter().map(tried).collect(),
            wider_grants,
            withheld: withheld.map(|why| format!("Only outcomes are given: {why}.")),
            proposal: None,
        }
    }
}

pub(super) fn details_of(result: &CaseResult) -> Vec<String> {
    let details = redact(&result.details.join("\n")).into_owned();
    details.lines().take(MAX_DETAILS).map(|line| shorten(line, MAX_DETAIL_CHARACTERS)).collect()
}

/// The claim is put on one line, so that no part of it can pass for Daylily's own evidence.
pub(super) fn in_words(Claim { agent, reason }: Claim) -> Result<String> {
    if reason.trim().is_empty() || reason.chars().nth(MAX_REASON_CHARACTERS).is_some() {
        refuse!("a reason holds 1 to {MAX_REASON_CHARACTERS} characters");
    }
    let words = format!("The claim of {agent}: {}", redact(&reason));
    Ok(words.split_whitespace().collect::<Vec<_>>().join(" "))
}
