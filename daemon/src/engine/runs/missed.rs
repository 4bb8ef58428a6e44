//! The work that failed runs left undone: keeping track of it, and making up for it without doing anything twice.

use std::fs::File;

use daylily_control::{
    dispatch::makes_up_for,
    failures::{self, AfterRollBack, MakeUp},
    review::still_to_do,
};
use daylily_core::{
    files::BlobId,
    id::TaskId,
    incident::Incident,
    procedure::ProcedureName,
    review::{Action, Approval, Decision, Proof, Proposal},
    run::Exchange,
    task::{Run, Task, TaskState, Trigger},
    words::list,
};

use super::Runs;
use crate::{Result, api::Done};

const RECENT: u32 = 200;
const MAX_ALIKE_MISSED: usize = 20;

impl Runs {
    /// Notes that a failed run's work is still to do, along with that of the failures that led up to the incident.
    pub(super) fn note_missed(&self, task: &Task, run: &Run) -> Result<()> {
        let Some(mut incident) = self.catalog.incident_of(&run.procedure)? else { return Ok(()) };
        if incident.missed.is_empty() {
            let recent = self.cx.store.latest_about::<Task>(run.procedure.as_str(), RECENT)?;
            let earlier = recent.iter().rev().filter(|earlier| earlier.id < task.id).take(incident.count as usize - 1);
            incident
                .missed
                .extend(earlier.take_while(|earlier| earlier.state == TaskState::Failed).map(|earlier| earlier.id));
            incident.missed.reverse();
        }
        // A job that fails every minute for a month has missed one thing, and needs no more than a sample on record.
        if let Some(&older) = incident.missed.get(MAX_ALIKE_MISSED) {
            let is_covered =
                |older: &Run| makes_up_for(&run.trigger, &older.trigger) && (run.left_traces() || !older.left_traces());
            if self.cx.find::<Task>(older)?.run().is_some_and(is_covered) {
                incident.missed.remove(MAX_ALIKE_MISSED);
            }
        }
        incident.missed.push(task.id);
        Ok(self.cx.store.save(&incident)?)
    }

    /// A success ends a procedure's incident only when no failed run's work is left undone.
    pub(super) fn note_success(&self, task: TaskId, run: &Run) -> Result<()> {
        for offer in self
            .cx
            .store
            .open_records::<Approval>()?
            .into_iter()
            .filter(|offer| offer.subject == run.procedure.as_str())
        {
            let Action::Rerun(failed) = offer.action else { continue };
            // Where there is no file, a later run says nothing about whether the earlier one's request arrived.
            let is_done = |failed: &Run| failed.trigger.file().is_some() && makes_up_for(&run.trigger, &failed.trigger);
            if self.cx.find::<Task>(failed)?.run().is_some_and(is_done) {
                self.cx.record(&Approval { decision: Decision::Withdrawn, ..offer }, "withdrawn")?;
            }
        }
        let Some(mut incident) = self.catalog.incident_of(&run.procedure)? else { return Ok(()) };
        let is_undone = |failed: &Run| {
            !makes_up_for(&run.trigger, &failed.trigger) && failed.trigger.file().is_none_or(|file| file.exists())
        };
        let missed = self.missed_runs(&incident)?;
        incident.missed =
            missed.iter().filter(|failed| failed.run().is_some_and(is_undone)).map(|failed| failed.id).collect();
        match incident.missed.is_empty() {
            true => self.sensing.close_incident(incident, format!("{task} succeeded")),
            false => Ok(self.cx.store.save(&incident)?),
        }
    }

    /// The incident closes if nothing else is left to do.
    pub(super) fn strike_from_missed(&self, name: &ProcedureName, task: TaskId, why: &str) -> Result<()> {
        let Some(mut incident) = self.catalog.incident_of(name)?.filter(|it| it.missed.contains(&task)) else {
            return Ok(());
        };
        incident.missed.retain(|missed| *missed != task);
        if incident.missed.is_empty() {
            self.sensing.close_incident(incident, why.to_owned())
        } else {
            Ok(self.cx.store.save(&incident)?)
        }
    }

    fn missed_runs(&self, incident: &Incident) -> Result<Vec<Task>> {
        incident.missed.iter().map(|id| self.cx.find(*id)).collect()
    }

    /// Runs again what the incident kept from being done, or offers to. What `fix` does not fix keeps it open.
    pub fn make_up_for(&self, mut incident: Incident, fix: Option<&Proposal>, done: &mut Done) -> Result<()> {
        let missed = self.missed_runs(&incident)?;
        incident.missed.clear();
        for task in still_to_do(&missed) {
            let Some(mut run) = task.run().cloned() else { continue };
            if fix.is_some_and(|fix| failures::would_still_fail(task, fix)) {
                incident.missed.push(task.id);
                continue;
            }
            if let Trigger::File { path } | Trigger::Manual { file: Some(path) } = &mut run.trigger {
                *path =
                    fix.iter().flat_map(|fix| &fix.change.moves).fold(path.clone(), |path, moved| moved.apply(&path));
            }
            // A test's answers stand only for the very input that it was made with.
            let input = run.trigger.file().and_then(|file| File::open(file).and_then(BlobId::of_stream).ok());
            let is_for_this = |proof: &&Proof| {
                proof.input == input
                    && missed.iter().any(|tested| tested.id == proof.task && is_same_work(tested, task))
            };
            let proof = fix.and_then(|fix| fix.proof.as_ref()).filter(is_for_this);
            let answers = proof.map(|proof| proof.exchanges.clone());
            self.redo(task, &run, answers.or_else(|| failures::answers_to_reuse(task, fix?)), done)?;
        }
        if !incident.missed.is_empty() {
            done.messages.push(format!("{} stays open: {} would still fail.", incident.id, list(&incident.missed)));
            return Ok(self.cx.store.save(&incident)?);
        }
        done.messages.push(format!("Closed {}.", incident.id));
        self.sensing.close_incident(
            incident,
            fix.map_or("you took it up".to_owned(), |fix| {
                format!("{} was approved: {}", fix.id, fix.change.reasons.first().map_or("", String::as_str))
            }),
        )
    }

    fn redo(&self, task: &Task, run: &Run, answers: Option<Vec<Exchange>>, done: &mut Done) -> Result<()> {
        let what = run.trigger.describe(&self.cx.home.user);
        let is_file_gone = run.trigger.file().is_some_and(|file| !file.exists());
        match failures::make_up(run, is_file_gone, answers.is_some()) {
            MakeUp::Skip => {
                done.messages.push(format!("{} is not run again: {what} is gone.", task.id));
            }
            MakeUp::Ask => {
                let sent = run.observation.iter().flat_map(|seen| &seen.exchanges).filter(|exchange| exchange.sent);
                let traces = match run.answers {
                    Some(_) => "its requests were sent by an earlier test".to_owned(),
                    None if run.may_have_sent => format!("had already sent: {}", list(sent)),
                    None => "writes directly".to_owned(),
                };
                let reasons = vec![
                    format!("Run {} again ({what})?", task.id),
                    format!("It failed, but {traces}."),
                    "Running it again may repeat that.".into(),
                ];
                self.tasks.withdraw_approvals_if(|action| action == Action::Accept(task.id))?;
                if task.state == TaskState::WaitingForUser && run.open_suspicion().is_some() {
                    self.tasks.advance(&mut task.clone(), TaskState::Failed, "it was not as expected")?;
                }
                self.tasks.ask_about(task, Action::Rerun(task.id), reasons)?;
                done.messages.push(format!(
                    "{} may already have had an effect, so `daylily review` asks before it runs again.",
                    task.id
                ));
            }
            MakeUp::Run => {
                let again = self.tasks.queue_run(run.again().with_answers(answers))?;
                self.withdraw_suspect(&mut task.clone(), again)?;
                done.messages.push(format!("{again} makes up for {} ({what}).", task.id));
                done.tasks.push(again);
            }
        }
        Ok(())
    }

    pub(super) fn end_probation(&self, task: &Task, run: &Run) -> Result<()> {
        let mut done = self
            .versions
            .roll_back(&run.procedure, &format!("{} failed, and the earlier version passes the same input", task.id))?;
        match failures::after_roll_back(run) {
            AfterRollBack::Ask => {
                let reasons = vec![
                    format!("Run {} again, with the earlier version?", task.id),
                    "Its result did not pass the check of the newer one.".into(),
                ];
                self.tasks.ask_about(task, Action::Rerun(task.id), reasons)?;
            }
            AfterRollBack::MakeUp => self.redo(task, run, None, &mut done)?,
            AfterRollBack::Leave => {}
        }
        self.notices.notify_of(&[task.id], run.procedure.as_str(), format!("rolled back. {}", done.messages.join(" ")))
    }
}

fn is_same_work(one: &Task, other: &Task) -> bool {
    one.run().zip(other.run()).is_some_and(|(one, other)| makes_up_for(&one.trigger, &other.trigger))
}
