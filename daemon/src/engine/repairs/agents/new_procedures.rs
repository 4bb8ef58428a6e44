//! A whole new procedure from another agent.

use daylily_control::repairs::MAX_PENDING;
use daylily_core::{
    procedure::{Bundle, ProcedureName},
    review::{Author, Change, Proposal},
    run::Observation,
};

use super::{patch, replays::in_words};
use crate::{
    Result,
    api::{Claim, NewProcedure, NewProposal, Patch},
    engine::repairs::{Repairs, first_try::FirstTry},
    error::{fault_in, refuse},
    reply::Reply,
};

impl Repairs {
    pub fn propose_new(&self, new: NewProcedure, claim: Claim, reply: &Reply<NewProposal>) -> Result<()> {
        let (name, claim) = (new.name, in_words(claim)?);
        let patch = Patch { procedure: name.clone(), version: None, write: new.files, delete: Vec::new() };
        let bundle = patch::apply_to(&patch, None, &*self.cx.blobs)?;
        self.check_room(&name, &bundle)?;
        let (mailbox, reply) = (self.workers.mailbox(), reply.clone());
        self.workers.spawn(
            move |host, cancel| FirstTry::of(bundle, host, &mailbox, cancel),
            move |this, tried| {
                let proposed = this.cx.atomically(|| this.tried(&name, claim, tried));
                let fault = fault_in(&proposed);
                reply.send(proposed);
                fault
            },
        );
        Ok(())
    }

    /// It takes the place of an earlier attempt under the same name.
    fn tried(&self, name: &ProcedureName, claim: String, tried: FirstTry) -> Result<NewProposal> {
        let FirstTry { bundle, seen, account } = tried;
        self.check_room(name, &bundle)?;
        for earlier in self.proposals.pending_for(name)?.into_iter().filter(|it| it.change.bundle != bundle) {
            self.proposals.withdraw(earlier)?;
        }
        let reasons =
            ["Another agent wrote this new procedure.".to_owned(), claim].into_iter().chain(account).collect();
        let change = Change { bundle, author: Author::Model, reasons, moves: Vec::new() };
        let proposal = self.proposals.submit(name, change, Vec::new())?.id;
        Ok(NewProposal { proposal, trial_succeeded: seen.as_ref().map(Observation::succeeded) })
    }

    fn check_room(&self, name: &ProcedureName, bundle: &Bundle) -> Result<()> {
        if self.is_in_use(name) {
            refuse!("there is a procedure named {name}; choose another name, or change it with submit_patch");
        }
        let is_other_new =
            |it: &&Proposal| it.base.is_none() && it.change.author == Author::Model && it.procedure != *name;
        if self.cx.store.open_records::<Proposal>()?.iter().filter(is_other_new).count() >= MAX_PENDING {
            refuse!("{MAX_PENDING} new procedures wait for the user already");
        }
        self.check_welcome(name, bundle)
    }
}
