//! Runs that are not as expected: asking the user about one, and carrying out the answer.

use daylily_control::suspicion as rules;
use daylily_core::{
    expectation::Standing,
    id::{ReviewId, TaskId},
    procedure::ProcedureName,
    review::{Action, Approval, Decision},
    suspicion::{Caught, Suspicion},
    task::{Run, Task, TaskState},
    words::excerpt,
};

use super::Runs;
use crate::{Result, api::Done, engine::tasks::run_of, error::refuse};

const MAX_FINDINGS_SHOWN: usize = 6;

impl Runs {
    /// Returns the runs of a procedure whose result waits in review, each with its item.
    pub fn suspects(&self, name: &ProcedureName) -> Result<Vec<(Approval, Task)>> {
        let open = self.cx.store.open_about::<Approval>(name.as_str())?.into_iter();
        let results = open.filter(|approval| matches!(approval.action, Action::Accept(_)));
        results.map(|approval| self.cx.find(approval.action.task()).map(|task| (approval, task))).collect()
    }

    /// Opens the one item, and has the run looked into as any failure is.
    pub(super) fn ask_about_suspect(&self, task: &Task, run: &Run, suspicion: &Suspicion) -> Result<()> {
        let is_known = |(_, other): &(Approval, Task)| {
            other.run().is_some_and(|other| {
                rules::replaces(run, other)
                    || other.open_suspicion().is_some_and(|it| rules::is_same_news(suspicion, it))
            })
        };
        let is_news = !self.suspects(&run.procedure)?.iter().any(is_known);
        let (summary, mut others) = (suspicion.summary(), suspicion.other_findings());
        others.truncate(MAX_FINDINGS_SHOWN);
        self.report_suspect(task, run, &summary, &others)?;
        self.replace_earlier(task.id, run)?;
        let reasons = [summary.clone()].into_iter().chain(others).collect();
        let id = self.tasks.ask_quietly(task, Action::Accept(task.id), reasons, Vec::new())?.id;
        let what = match suspicion.caught {
            Caught::BeforeStart => format!("{id} holds {} before its start", task.id),
            Caught::BeforeLanding => format!("{id} holds the result of {}", task.id),
            Caught::TooLate => format!("{id}: {} could not be held, and may be wrong", task.id),
        };
        let text = format!("{what}. {}", excerpt(&summary, 400));
        if is_news {
            self.notices.notify_of_item(ReviewId::Approval(id), &[task.id], run.procedure.as_str(), text)
        } else {
            Ok(())
        }
    }

    /// Ends the earlier runs that wait for the user, and whose work this one has done again.
    pub(super) fn replace_earlier(&self, id: TaskId, run: &Run) -> Result<()> {
        let suspects = self.suspects(&run.procedure)?.into_iter().map(|(_, task)| task);
        for mut earlier in suspects.chain(self.tasks.waiting_in_order(&run.procedure)?) {
            // A run that waits for its turn leaves the held ones before it as they are.
            let may_replace = |other: &Run| run.waits_for.is_none() || other.waits_for.is_some();
            if earlier.id < id && earlier.run().is_some_and(|it| may_replace(it) && rules::replaces(run, it)) {
                self.withdraw_suspect(&mut earlier, id)?;
                self.strike_from_missed(&run.procedure, earlier.id, &format!("{id} took the place of {}", earlier.id))?;
            }
        }
        Ok(())
    }

    /// The runs that waited for it wait for its successor, if that has yet to land.
    pub(super) fn withdraw_suspect(&self, task: &mut Task, successor: TaskId) -> Result<()> {
        self.tasks.withdraw_approvals_if(|action| action == Action::Accept(task.id))?;
        if task.state != TaskState::WaitingForUser {
            return Ok(());
        }
        if self.tasks.is_open(successor) {
            self.tasks.pass_on_waiting(task, successor)?;
        }
        self.tasks.advance(task, TaskState::Cancelled, &format!("{successor} took its place"))
    }

    /// No transaction may be open. Other held results that are now as expected go the same way.
    pub fn approve_suspect(&self, approval: &Approval) -> Result<Done> {
        let task: Task = self.cx.find(approval.action.task())?;
        let Some(name) = task.procedure().cloned() else { refuse!("{} is not a procedure's run", task.id) };
        let mut done = Done::default();
        self.accept(approval, Decision::Approved, task, &mut done)?;
        done.messages.push(format!("Such runs of {name} count as usual from now on."));
        for (other, _) in self.suspects(&name)? {
            // Landing one may have ended another.
            let task: Task = self.cx.find(other.action.task())?;
            if self.cx.find::<Approval>(other.id)?.decision == Decision::Pending && self.is_usual_now(&name, &task)? {
                done.messages.push(format!("That settles {} too.", other.id));
                self.accept(&other, Decision::Withdrawn, task, &mut done)?;
            }
        }
        Ok(done)
    }

    fn is_usual_now(&self, name: &ProcedureName, task: &Task) -> Result<bool> {
        let Some((run, suspicion)) = task.run().and_then(|run| Some((run, run.open_suspicion()?))) else {
            return Ok(false);
        };
        let is_allowed = suspicion.caught == Caught::TooLate
            || (self.staged_to_land(task).is_ok() && self.policy.preference_to_ask(task, &run.staged()).is_none());
        Ok(is_allowed
            && suspicion.caught != Caught::BeforeStart
            && self.catalog.history(name)?.expectations().judge(&suspicion.profile).standing == Standing::Usual)
    }

    fn accept(&self, approval: &Approval, decision: Decision, mut task: Task, done: &mut Done) -> Result<()> {
        let (id, run) = (task.id, run_of(&mut task)?);
        let Some(suspicion) = &mut run.suspicion else { refuse!("{id} has run again since") };
        suspicion.is_approved = true;
        let (name, caught) = (run.procedure.clone(), suspicion.caught);
        run.observation.iter_mut().for_each(|seen| seen.failure = None);
        let why = if decision == Decision::Approved { "you approved it" } else { "you approved one like it" };
        self.cx.atomically(|| {
            self.cx.record(&Approval { decision, ..approval.clone() }, &decision.to_string())?;
            self.catalog.learn_from(&name, id)?;
            self.proposals.withdraw_fixes_of(&name, id)?;
            self.strike_from_missed(&name, id, &format!("{id} was right after all"))?;
            match caught {
                Caught::BeforeStart => {
                    // It was only looked at, which uses up none of its attempts.
                    let run = run_of(&mut task)?;
                    (run.observation, run.attempt) = (None, run.attempt.saturating_sub(1));
                    self.tasks.adopt(id);
                    self.tasks.advance(&mut task, TaskState::Queued, why)
                }
                Caught::BeforeLanding => self.land_held(task, why),
                Caught::TooLate => {
                    task.note(self.cx.now(), why);
                    self.tasks.save(&task, why)
                }
            }
        })?;
        self.finish_landings()?;
        done.tasks.extend((caught != Caught::TooLate).then_some(id));
        done.messages.push(match (caught, self.tasks.is_open(id)) {
            (Caught::BeforeStart, _) => format!("{id} starts."),
            (Caught::BeforeLanding, false) => format!("The result of {id} has landed."),
            (Caught::BeforeLanding, true) => {
                format!("The result of {id} conflicts with what is on the disk; `daylily review` asks about that.")
            }
            (Caught::TooLate, _) => format!("{id} was right."),
        });
        Ok(())
    }

    /// Its incident stays open, so that a repair or an edit still makes up for it.
    pub fn reject_suspect(&self, approval: &Approval) -> Result<Done> {
        self.cx.record(&Approval { decision: Decision::Rejected, ..approval.clone() }, "rejected")?;
        let mut task: Task = self.cx.find(approval.action.task())?;
        let (id, name) = (task.id, run_of(&mut task)?.procedure.clone());
        let mut done = if task.state.is_over() {
            task.note(self.cx.now(), "you said that its result was wrong");
            self.tasks.save(&task, "was wrong")?;
            Done::from(format!("{id} counts as a failed case. What it has done stays."))
        } else {
            self.tasks.advance(&mut task, TaskState::Failed, "it was not as expected, and you rejected it")?;
            Done::from(format!("{id} counts as failed, and nothing of it will land."))
        };
        done.messages.extend(self.catalog.incident_of(&name)?.map(|incident| {
            format!("{0} stays open for a repair or an edit; `daylily dismiss {0}` closes it.", incident.id)
        }));
        Ok(done)
    }
}
