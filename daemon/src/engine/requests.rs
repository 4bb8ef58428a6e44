//! From a request to the method that handles it.

use daylily_core::task::Task;

use super::{Engine, halting::HALTED};
use crate::{
    Result,
    api::{
        TaskRow,
        request::{AnyRequest, Call},
    },
    error::refuse,
    reply::AnyReply,
};

const NOTICES_LISTED: u32 = 200;
const TURNS_LISTED: u32 = 20;

impl Engine {
    pub(super) fn serve(&mut self, request: AnyRequest, reply: AnyReply) -> Result<()> {
        // A request is answered for today, and with the settings as they are now.
        let caught_up = self
            .reload_config()
            .and_then(|()| self.refresh_preferences())
            .and_then(|()| self.end_day_if_over())
            .and_then(|()| self.refresh_preferences());
        self.survive(caught_up);
        let Err(error) = self.check_servable(&request).and_then(|()| self.answer(request.with_reply(reply.clone())))
        else {
            return Ok(());
        };
        reply.fail(error.clone());
        if self.is_daemon() && error.is_trouble() { Err(error) } else { Ok(()) }
    }

    fn check_servable(&self, request: &AnyRequest) -> Result<()> {
        if self.is_stopping {
            refuse!("Daylily is stopping; try again in a moment");
        }
        if self.halt.is_some() && request.starts_work() {
            refuse!("{HALTED}");
        }
        Ok(())
    }

    /// A method that is handed the reply answers when its work is done.
    fn answer(&mut self, call: Call) -> Result<()> {
        match call {
            Call::Status { reply } => reply.answer(self.status()?),
            Call::Doctor { reply } => self.doctor(&reply)?,
            Call::Audit { reply } => reply.answer(self.store.audit()?),
            Call::Signals { latest, reply } => reply.answer(self.store.latest_signals(latest)?),
            Call::Emit { signals, reply } => reply.answer(self.take_emitted(signals)?),
            Call::Notices { reply } => reply.answer(self.store.latest(Some(NOTICES_LISTED))?),

            Call::Tasks { latest, reply } => {
                reply.answer(self.store.latest::<Task>(latest)?.iter().map(TaskRow::from).collect())
            }
            Call::Trace { task, reply } => reply.answer(self.trace(task)?),
            Call::Steer { task, how, reply } => reply.answer(self.steer(task, how)?),
            Call::Await { task, reply } => self.await_task(self.find::<Task>(task)?.id, &reply),
            Call::Failures { reply } => reply.answer(self.store.step_failures(None)?),
            Call::Halt { reply } => self.halt(&reply)?,
            Call::Resume { reply } => reply.answer(self.resume()?),

            Call::Ask { text, grants, reply } => self.take_question(text, grants, &reply)?,
            Call::Today { reply } => self.show_today(&reply)?,
            Call::SearchDays { words, reply } => reply.answer(self.store.search_turns(&words, TURNS_LISTED)?),
            Call::TestModels { reply } => self.test_models(&reply)?,

            Call::Run { name, file, reply } => self.run_by_hand(name, file, &reply)?,
            Call::DryRun { name, file, reply } => self.dry_run(&name, file, &reply)?,
            Call::Existing { name, reply } => reply.answer(self.existing_files(&name)?),
            Call::Undo { task, reply } => reply.answer(self.undo(task)?),
            Call::Schedule { name, next, reply } => reply.answer(self.coming_times(&name, next)?),

            Call::Trial { name, file, reply } => self.trial(&name, file, &reply)?,
            Call::Propose { name, again, reply } => self.propose(&name, again, &reply)?,
            Call::Try { name, case, reply } => self.try_case(&name, case, &reply)?,
            Call::Cases { name, change, reply } => reply.answer(self.cases(&name, change)?),
            Call::Inbox { reply } => reply.answer(self.inbox()?),
            Call::Review { id, reply } => reply.answer(self.review_item(id)?),
            Call::Approve { id, accept_changes, reply } => reply.answer(self.approve(id, accept_changes)?),
            Call::Narrow { id, steps, reply } => reply.answer(self.narrow(id, &steps)?),
            Call::Reject { id, reason, reply } => reply.answer(self.reject(id, reason)?),
            Call::Rollback { name, reply } => reply.answer(self.roll_back(&name, "you asked for it")?),
            Call::Checkout { name, reply } => reply.answer(self.checkout(&name)?),
            Call::Disable { name, until, reply } => reply.answer(self.disable(&name, until)?),
            Call::Enable { name, reply } => reply.answer(self.enable(&name)?),
            Call::Remove { name, reply } => reply.answer(self.remove(&name)?),
            Call::LearnJobs { jobs, reply } => self.learn_jobs(jobs).map(|()| reply.answer(()))?,

            Call::Incidents { reply } => reply.answer(self.incident_rows()?),
            Call::Incident { id, reply } => reply.answer(self.incident_detail(id)?),
            Call::Procedure { name, reply } => reply.answer(self.procedure_detail(&name)?),
            Call::LiveProcedures { reply } => reply.answer(self.procedures.values().cloned().collect()),

            Call::IncidentsForAgent { reply } => reply.answer(self.incidents_for_agent()?),
            Call::TaskForAgent { incident, reply } => self.task_for_agent(incident, &reply)?,
            Call::TryPatch { patch, reply } => self.replay_patch(patch, None, &reply)?,
            Call::SubmitPatch { patch, claim, reply } => self.replay_patch(patch, Some(claim), &reply)?,

            Call::Forget { what, reply } => self.queue_forgetting(what, &reply)?,
            Call::PreviewForgetting { what, reply } => reply.answer(self.preview_forgetting(&what)?),
            Call::Backup { folder, reply } => self.back_up(folder, &reply),
            Call::ExamineStore { reply } => reply.send(self.examine_store()),

            Call::Tell { text, lasting, reply } => reply.answer(self.tell(&text, lasting)?),
            Call::Consolidate { reply } => self.begin_night(Some(reply))?,
            Call::Preferences { reply } => reply.answer(self.preferences_in_force()?),
            Call::Why { words, reply } => reply.answer(self.why(&words)?),
            Call::PreferenceHistory { reply } => reply.answer(self.preference_history()?),
            Call::RestorePreferences { version, reply } => reply.answer(self.restore_preferences(version)?),
            Call::ForgetPreference { words, reply } => reply.answer(self.forget_preference(&words)?),
            Call::PreferencesText { reply } => reply.answer(self.preferences()?.to_string()),
            Call::SavePreferences { was, is, reply } => reply.answer(self.save_preferences(&was, &is)?),
            Call::ImportMemory { source, text, reply } => reply.answer(self.import_memory(&source, &text)?),
            Call::Suggest { source, text, reply } => reply.answer(self.suggest(&source, &text)?),
        }
        Ok(())
    }
}
