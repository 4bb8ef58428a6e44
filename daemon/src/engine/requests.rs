//! From a request to the method that handles it.

use daylily_core::{review::Notice, task::Task};
use serde::Serialize;
use serde_json::Value;

use super::{Engine, events::Reply};
use crate::{
    Error, Result,
    api::{Request, TaskRow},
    error::refuse,
};

const NOTICES_LISTED: u32 = 200;

impl Engine {
    pub(super) fn serve(&mut self, request: Request, reply: Reply) -> Result<()> {
        // A request is answered for today, and with the settings as they are now.
        let caught_up = self.reload_config().and_then(|()| self.end_day_if_over());
        self.survive(caught_up);
        let Some(answer) = self.answer(request, &reply).transpose() else { return Ok(()) };
        let failure = answer.as_ref().err().filter(|error| matches!(error, Error::Failed(_))).cloned();
        reply.send(answer);
        failure.filter(|_| self.is_daemon()).map_or(Ok(()), Err)
    }

    /// `None` if the answer will be sent later.
    fn answer(&mut self, request: Request, reply: &Reply) -> Result<Option<Value>> {
        if self.is_stopping {
            refuse!("Daylily is stopping; try again in a moment");
        }
        match request {
            Request::Status => now(self.status()?),
            Request::Doctor => later(self.doctor(reply)),
            Request::Audit => now(self.store.audit()?),
            Request::Signals { latest } => now(self.store.latest_signals(latest)?),
            Request::Emit(lines) => now(self.take_emitted(lines)?),
            Request::Notices => now(self.store.latest::<Notice>(Some(NOTICES_LISTED))?),

            Request::Tasks { latest } => {
                now(self.store.latest::<Task>(latest)?.iter().map(TaskRow::from).collect::<Vec<_>>())
            }
            Request::Cancel(id) => now(self.cancel(id)?),
            Request::Trace(id) => now(self.trace(id)?),
            Request::Run { name, file } => later(self.run_by_hand(name, file, reply)),
            Request::DryRun { name, file } => later(self.dry_run(&name, file, reply)),
            Request::Existing(name) => now(self.existing_files(&name)?),
            Request::Undo(id) => now(self.undo(id)?),
            Request::Schedule { name, next } => now(self.coming_times(&name, next)?),

            Request::Trial { name, file } => later(self.trial(&name, file, reply)),
            Request::Propose { name, again } => later(self.propose(&name, again, reply)),
            Request::Try { name, case } => later(self.try_case(&name, case, reply)),
            Request::Cases { name, change } => now(self.cases(&name, change)?),
            Request::Inbox => now(self.inbox()?),
            Request::Review(id) => now(self.review_item(id)?),
            Request::Approve { id, accept_changes } => now(self.approve(id, accept_changes)?),
            Request::Reject(id) => now(self.reject(id)?),
            Request::Rollback(name) => now(self.roll_back(&name, "you asked for it")?),
            Request::Checkout(name) => now(self.checkout(&name)?),
            Request::Disable { name, until } => now(self.disable(&name, until)?),
            Request::Enable(name) => now(self.enable(&name)?),
            Request::Remove(name) => now(self.remove(&name)?),
            Request::LearnJobs(jobs) => now(self.learn_jobs(jobs)?),

            Request::Tell { text, lasting } => now(self.tell(&text, lasting)?),
            Request::Consolidate => now(self.consolidate()?),
            Request::Preferences => now(self.preferences_in_force()?),
        }
    }
}

fn now(answer: impl Serialize) -> Result<Option<Value>> {
    Ok(Some(serde_json::to_value(answer)?))
}

fn later(started: Result<()>) -> Result<Option<Value>> {
    started.map(|()| None)
}
