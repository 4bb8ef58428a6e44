//! Proving a fix against the live service, which replay never does by itself.

use daylily_control::repairs::set_aside_unanswered;
use daylily_core::{
    case::Case,
    files::BlobId,
    id::{ProposalId, TaskId},
    review::{Action, Approval, CaseResult, Decision, Outcome, Proof, Proposal},
    run::Observation,
    task::Task,
    words::list,
};
use daylily_executors::{broker::Network, replay::Replay};
use daylily_store::{Fact, FactKind};
use serde::{Deserialize, Serialize};

use super::Proposals;
use crate::{Result, engine::tasks::run_of, error::refuse};

/// A test that may have sent something, and whose result is not on record.
#[derive(Serialize, Deserialize)]
struct Proving {
    proposal: ProposalId,
    task: TaskId,
}

impl Fact for Proving {
    const KIND: FactKind = FactKind::Proving;
}

/// Once one case has passed against the service, the others that need it no longer count against the proposal.
pub fn apply_proof(proposal: &mut Proposal) {
    let Some(proof) = &proposal.proof else { return };
    set_aside_unanswered(&mut proposal.cases);
    for case in proposal.cases.iter_mut().filter(|case| case.needs_service && case.outcome == Outcome::StillFailing) {
        case.outcome = Outcome::Unreplayable;
        case.details = vec![format!("only the live service could tell; {} was tested against it", proof.task)];
    }
}

impl Proposals {
    /// The user is asked once for each proposal.
    pub(super) fn offer_proof(&self, proposal: &Proposal, targets: &[TaskId]) -> Result<()> {
        let is_in_doubt = |case: &&CaseResult| case.needs_service && case.outcome == Outcome::StillFailing;
        let in_doubt = || proposal.cases.iter().filter(is_in_doubt);
        let Some(case) = in_doubt().find(|case| targets.contains(&case.task)).or(in_doubt().next_back()) else {
            return Ok(());
        };
        let asked = self.cx.store.latest_about::<Approval>(proposal.procedure.as_str(), 100)?;
        if asked.iter().any(|approval| matches!(approval.action, Action::Prove(id, _) if id == proposal.id)) {
            return Ok(());
        }
        let (manifest, task) = (proposal.change.bundle.manifest(), self.cx.find::<Task>(case.task)?);
        let config = &self.cx.host().config;
        let services = manifest.grants.services.iter().filter_map(|name| config.services.get(name));
        let addresses = services.map(|service| manifest.address_of(&service.url).to_string());
        let sockets = manifest.grants.sockets.iter().map(ToString::to_string);
        let addresses = list(addresses.chain(manifest.grants.hosts.clone()).chain(sockets));
        let mut reasons = vec![
            format!("Test {} against the live service, with the input of {}?", proposal.id, case.task),
            format!(
                "It runs once on {}, and really sends its requests, with the credential, to {addresses}.",
                case.trigger
            ),
            format!("No file changes until you approve {}, and these requests are not sent again then.", proposal.id),
        ];
        let sent = task
            .run()
            .and_then(|run| run.observation.as_ref())
            .into_iter()
            .flat_map(|seen| &seen.exchanges)
            .filter(|exchange| exchange.sent);
        reasons.extend(
            Some(list(sent))
                .filter(|sent| !sent.is_empty())
                .map(|sent| format!("{} had already sent: {sent}.", case.task)),
        );
        self.tasks.ask_about(&task, Action::Prove(proposal.id, case.task), reasons)
    }

    pub fn case_to_prove(&self, task: TaskId) -> Result<Case> {
        let Some(case) = self.cx.store.case(task)? else {
            refuse!("the case {task} has been dropped, so there is nothing to test with");
        };
        Ok(case)
    }

    pub fn prove(&self, id: ProposalId, task: TaskId) -> Result<()> {
        let proposal: Proposal = self.cx.find(id)?;
        let case = self.case_to_prove(task)?;
        let network = Network::Live(self.workers.before_sending(move |this| {
            // The run's work may be done from here on, so it is not repeated unasked.
            let mut failed = this.cx.find(task)?;
            run_of(&mut failed)?.may_have_sent = true;
            this.cx.atomically(|| {
                this.cx.store.save(&failed)?;
                Ok(this.cx.store.set_fact(&id.to_string(), &Proving { proposal: id, task })?)
            })
        }));
        let input = case.input().and_then(|(_, entry)| entry.blob());
        let host = self.catalog.judging(&proposal.procedure, &self.cx.host())?;
        self.testing.borrow_mut().insert(id);
        let work = move |_: &_, cancel: &_| {
            let replay = Replay { host: &host, live: None, change: &proposal.change, cancel };
            let (mut ran, _) = replay.run_proposal(&case, network);
            replay.fail_if_unexpected(&case, &mut ran);
            ran.observation
        };
        self.workers.spawn(work, move |this, seen| this.cx.atomically(|| this.proved(id, task, input, seen)));
        Ok(())
    }

    fn proved(&self, id: ProposalId, task: TaskId, input: Option<BlobId>, seen: Observation) -> Result<()> {
        self.testing.borrow_mut().remove(&id);
        // Whoever is later asked whether to run it again must see these requests too.
        let mut failed = self.cx.find(task)?;
        run_of(&mut failed)?
            .observation
            .iter_mut()
            .for_each(|earlier| earlier.exchanges.extend(seen.exchanges.clone()));
        self.cx.store.save(&failed)?;
        // What the service has said to a fix that failed is what the next one must go by.
        if let Some(mut case) = self.cx.store.case(task)?.filter(|_| !seen.succeeded()) {
            case.result.exchanges.extend(seen.exchanges.clone());
            self.cx.store.update_case(&case)?;
        }
        self.cx.store.clear_fact::<Proving>(&id.to_string())?;
        let mut proposal: Proposal = self.cx.find(id)?;
        let ending = seen.failure.as_ref().map_or("passed".to_owned(), ToString::to_string);
        let account = format!("against the live service it {ending} ({})", list(&seen.exchanges));
        self.notices.notify_of(
            &[task],
            proposal.procedure.as_str(),
            format!("{id} was tested on {task}: {account}"),
        )?;
        if proposal.decision != Decision::Pending {
            return Ok(());
        }
        if let Some(case) = proposal.cases.iter_mut().find(|case| case.task == task) {
            (case.details, case.needs_service) = (vec![account], false);
            if seen.succeeded() {
                proposal.proof = Some(Proof { task, input, exchanges: seen.exchanges.clone() });
                (case.outcome, case.observation) = (Outcome::Fixed, Some(seen));
            }
        }
        self.judge(&mut proposal, Vec::new())
    }

    pub fn report_interrupted_proofs(&self) -> Result<()> {
        for Proving { proposal, task } in self.cx.store.facts()? {
            let name = self.cx.find::<Proposal>(proposal)?.procedure;
            self.cx.atomically(|| {
                self.cx.store.clear_fact::<Proving>(&proposal.to_string())?;
                self.notices.notify_of(&[task], name.as_str(), format!("the test of {proposal} on {task} was interrupted after it may have sent; its outcome is unknown"))
            })?;
        }
        Ok(())
    }

    /// No worker is running, so no test is under way.
    pub fn drop_tests(&self) {
        self.testing.take();
    }
}
