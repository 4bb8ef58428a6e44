//! From a request to the method that handles it.

use std::rc::Rc;

use daylily_core::{id::ReviewId, review::Ruling, task::Task};

use super::{Engine, shared::HALTED};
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
            .cx
            .reload_config()
            .and_then(|()| self.parts.preferences.refresh())
            .and_then(|()| self.parts.preferences.end_day_if_over())
            .and_then(|()| self.parts.preferences.refresh());
        self.cx.note_fault(caught_up);
        let Err(error) = self.check_servable(&request).and_then(|()| self.answer(request.with_reply(reply.clone())))
        else {
            return Ok(());
        };
        reply.fail(error.clone());
        if self.cx.is_daemon() && error.is_fault() { Err(error) } else { Ok(()) }
    }

    fn check_servable(&self, request: &AnyRequest) -> Result<()> {
        if self.cx.is_stopping() {
            refuse!("Daylily is stopping; try again in a moment");
        }
        if self.cx.is_halted() && request.starts_work() {
            refuse!("{HALTED}");
        }
        Ok(())
    }

    /// A method that is handed the reply answers when its work is done.
    fn answer(&mut self, call: Call) -> Result<()> {
        match call {
            Call::Status { reply } => reply.answer(self.parts.views.status()?),
            Call::Glance { reply } => reply.answer(self.parts.views.glance()?),
            Call::Doctor { reply } => self.parts.views.doctor(&reply)?,
            Call::Audit { reply } => reply.answer(self.cx.store.audit()?),
            Call::Signals { latest, reply } => reply.answer(self.cx.store.latest_signals(latest)?),
            Call::Emit { signals, reply } => reply.answer(self.parts.sensing.take_emitted(signals)?),
            Call::Notices { reply } => reply.answer(self.parts.notices.latest(NOTICES_LISTED)?),

            Call::Tasks { latest, reply } => {
                reply.answer(self.cx.store.latest::<Task>(latest)?.iter().map(TaskRow::from).collect())
            }
            Call::Trace { task, reply } => reply.answer(self.parts.runs.trace(task)?),
            Call::Steer { task, how, reply } => reply.answer(self.parts.steering.steer(task, how)?),
            Call::Await { task, reply } => self.parts.tasks.await_task(self.cx.find::<Task>(task)?.id, &reply),
            Call::Failures { reply } => reply.answer(self.cx.store.step_failures(None)?),
            Call::Halt { reply } => self.halt(&reply)?,
            Call::Resume { reply } => reply.answer(self.resume()?),

            Call::Ask { message, grants, reply } => self.parts.coordinator.queue_message(message, grants, &reply)?,
            Call::Today { reply } => self.parts.coordinator.show_today(&reply)?,
            Call::SearchDays { words, reply } => reply.answer(self.cx.store.search_turns(&words, TURNS_LISTED)?),
            Call::TestModels { reply } => self.parts.models.test(&reply)?,
            Call::Reminders { reply } => reply.answer(self.parts.notices.reminders()?),
            Call::CancelReminder { number, reply } => reply.answer(self.parts.notices.cancel_reminder(number)?),
            Call::Repair { name, reply } => reply.answer(self.parts.repairs.repair_now(name)?),
            Call::New { words, name, reply } => reply.answer(self.parts.repairs.write_new(words, name)?),

            Call::Run { name, file, reply } => self.parts.runs.run_by_hand(name, file, &reply)?,
            Call::DryRun { name, file, reply } => self.parts.runs.dry_run(&name, file, &reply)?,
            Call::Existing { name, reply } => reply.answer(self.parts.triggers.existing_files(&name)?),
            Call::Undo { task, reply } => reply.answer(self.parts.runs.undo(task)?),
            Call::Schedule { name, next, reply } => reply.answer(self.parts.triggers.coming_times(&name, next)?),

            Call::Trial { name, file, for_real, reply } => self.parts.runs.trial(&name, file, for_real, &reply)?,
            Call::Propose { name, again, reply } => self.parts.proposals.propose(&name, again, &reply)?,
            Call::Try { name, case, reply } => self.parts.runs.try_case(&name, case, &reply)?,
            Call::Cases { name, change, reply } => reply.answer(self.parts.catalog.cases(&name, change)?),
            Call::Expect { name, change, reply } => reply.answer(self.parts.catalog.expected(&name, change)?),
            Call::Inbox { reply } => reply.answer(self.parts.review.inbox()?),
            Call::Review { id, reply } => reply.answer(self.parts.review.item(id)?),
            Call::Approve { id, accept_changes, reply } => {
                reply.answer(self.parts.review.decide_here(id, Ruling::Approve { accept_changes })?)
            }
            Call::Narrow { id, steps, reply } => {
                reply.answer(self.parts.review.decide_here(ReviewId::Approval(id), Ruling::ApproveSteps(steps))?)
            }
            Call::Reject { id, reason, reply } => {
                reply.answer(self.parts.review.decide_here(id, Ruling::Reject { reason })?)
            }
            Call::Rollback { name, reply } => reply.answer(self.parts.versions.roll_back(&name, "you asked for it")?),
            Call::Checkout { name, reply } => reply.answer(self.parts.versions.checkout(&name)?),
            Call::Disable { name, until, reply } => reply.answer(self.parts.triggers.disable(&name, until)?),
            Call::Enable { name, reply } => reply.answer(self.parts.triggers.enable(&name)?),
            Call::Remove { name, reply } => reply.answer(self.parts.versions.remove(&name)?),
            Call::LearnJobs { jobs, reply } => self.parts.sensing.learn_jobs(jobs).map(|()| reply.answer(()))?,

            Call::Incidents { reply } => reply.answer(self.parts.views.incident_rows()?),
            Call::Incident { id, reply } => reply.answer(self.parts.views.incident_detail(id)?),
            Call::Procedure { name, reply } => reply.answer(self.parts.views.procedure_detail(&name)?),
            Call::RecentRuns { names, reply } => reply.answer(self.parts.views.recent_runs(names)?),
            Call::LiveProcedures { reply } => {
                reply.answer(self.parts.catalog.all().into_iter().map(Rc::unwrap_or_clone).collect())
            }

            Call::FleetStatus { with_procedures, for_terminal, reply } => {
                self.parts.fleet.status(with_procedures, for_terminal, &reply)?
            }
            Call::FleetItem { id, for_terminal, reply } => self.parts.fleet.item(id, for_terminal, &reply)?,
            Call::FleetDecide { id, ruling, content, reply } => self.parts.fleet.decide(id, ruling, content, &reply)?,
            Call::RemoveMachine { machine, reply } => self.parts.fleet.remove(machine, &reply)?,

            Call::IncidentsForAgent { reply } => reply.answer(self.parts.repairs.incidents_for_agent()?),
            Call::TaskForAgent { incident, reply } => self.parts.repairs.task_for_agent(incident, &reply)?,
            Call::TryPatch { patch, reply } => self.parts.repairs.replay_patch(patch, None, &reply)?,
            Call::RerunCase { patch, case, reply } => self.parts.repairs.rerun_for_agent(patch, case, &reply)?,
            Call::SubmitPatch { patch, claim, reply } => self.parts.repairs.replay_patch(patch, Some(claim), &reply)?,
            Call::ProposeProcedure { new, claim, reply } => self.parts.repairs.propose_new(new, claim, &reply)?,

            Call::Forget { what, reply } => self.parts.maintenance.queue_forgetting(what, &reply)?,
            Call::PreviewForgetting { what, reply } => reply.answer(self.parts.maintenance.preview_forgetting(&what)?),
            Call::Backup { folder, reply } => self.parts.maintenance.back_up(folder, &reply),
            Call::ExamineStore { reply } => reply.send(self.parts.maintenance.examine_store()),

            Call::Tell { text, lasting, reply } => reply.answer(self.parts.preferences.tell(&text, lasting)?),
            Call::Consolidate { reply } => self.parts.preferences.begin_night(Some(reply))?,
            Call::Preferences { reply } => reply.answer(self.parts.preferences.list_in_force()?),
            Call::Why { words, reply } => reply.answer(self.parts.preferences.why(&words)?),
            Call::PreferenceHistory { reply } => reply.answer(self.parts.preferences.history()?),
            Call::RestorePreferences { version, reply } => reply.answer(self.parts.preferences.restore(version)?),
            Call::ForgetPreference { words, reply } => reply.answer(self.parts.preferences.forget(&words)?),
            Call::PreferencesText { reply } => reply.answer(self.parts.preferences.document()?.to_string()),
            Call::SavePreferences { was, is, reply } => reply.answer(self.parts.preferences.save(&was, &is)?),
            Call::ImportMemory { source, text, reply } => {
                reply.answer(self.parts.preferences.import_memory(&source, &text)?)
            }
            Call::Suggest { source, text, reply } => reply.answer(self.parts.preferences.suggest(&source, &text)?),
        }
        Ok(())
    }
}
