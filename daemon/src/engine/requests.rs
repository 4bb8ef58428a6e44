//! From a request to the method that handles it.

use daylily_core::{review::Notice, task::Task};
use serde::Serialize;
use serde_json::Value;

use super::{Engine, events::Reply, halting::HALTED};
use crate::{
    Result,
    api::{Request, TaskRow},
    error::{refuse, trouble_in},
};

const NOTICES_LISTED: u32 = 200;
const TURNS_LISTED: u32 = 20;

impl Engine {
    pub(super) fn serve(&mut self, request: Request, reply: Reply) -> Result<()> {
        // A request is answered for today, and with the settings as they are now.
        let caught_up = self
            .reload_config()
            .and_then(|()| self.refresh_preferences())
            .and_then(|()| self.end_day_if_over())
            .and_then(|()| self.refresh_preferences());
        self.survive(caught_up);
        let Some(answer) = self.answer(request, &reply).transpose() else { return Ok(()) };
        let trouble = trouble_in(&answer);
        reply.send(answer);
        if self.is_daemon() { trouble } else { Ok(()) }
    }

    /// `None` if the answer will be sent later.
    fn answer(&mut self, request: Request, reply: &Reply) -> Result<Option<Value>> {
        if self.is_stopping {
            refuse!("Daylily is stopping; try again in a moment");
        }
        if self.halt.is_some() && request.starts_work() {
            refuse!("{HALTED}");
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
            Request::Steer(id, how) => now(self.steer(id, how)?),
            Request::Await(id) => later(self.find::<Task>(id).map(|_| self.await_task(id, reply))),
            Request::Failures => now(self.store.step_failures(None)?),
            Request::Halt => later(self.halt(reply)),
            Request::Resume => now(self.resume()?),
            Request::Ask { text, grants } => later(self.take_question(text, grants, reply)),
            Request::Today => later(self.show_today(reply)),
            Request::SearchDays(words) => now(self.store.search_turns(&words, TURNS_LISTED)?),
            Request::TestModels => later(self.test_models(reply)),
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
            Request::Narrow { id, steps } => now(self.narrow(id, &steps)?),
            Request::Reject { id, reason } => now(self.reject(id, reason)?),
            Request::Rollback(name) => now(self.roll_back(&name, "you asked for it")?),
            Request::Checkout(name) => now(self.checkout(&name)?),
            Request::Disable { name, until } => now(self.disable(&name, until)?),
            Request::Enable(name) => now(self.enable(&name)?),
            Request::Remove(name) => now(self.remove(&name)?),
            Request::LearnJobs(jobs) => now(self.learn_jobs(jobs)?),

            Request::Incidents => now(self.incident_rows()?),
            Request::Incident(id) => now(self.incident_detail(id)?),
            Request::Procedure(name) => now(self.procedure_detail(&name)?),
            Request::LiveProcedures => now(self.procedures.values().collect::<Vec<_>>()),
            Request::Agent(request) => later(self.serve_agent(request, reply)),
            Request::Upkeep(request) => later(self.serve_upkeep(request, reply)),
            Request::Tell { text, lasting } => now(self.tell(&text, lasting)?),
            Request::Consolidate => later(self.begin_night(Some(reply.clone()))),
            Request::Why(words) => now(self.why(&words)?),
            Request::PreferenceHistory => now(self.preference_history()?),
            Request::RestorePreferences(number) => now(self.restore_preferences(number)?),
            Request::ForgetPreference(words) => now(self.forget_preference(&words)?),
            Request::PreferencesText => now(self.preferences()?.to_string()),
            Request::SavePreferences { was, is } => now(self.save_preferences(&was, &is)?),
            Request::ImportMemory { source, text } => now(self.import_memory(&source, &text)?),
            Request::Suggest { source, text } => now(self.suggest(&source, &text)?),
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
