//! Starting a run, once what it requires is there and the user has no objection.

use std::rc::Rc;

use daylily_control::{dispatch, packages};
use daylily_core::{
    cancel::CancelToken,
    files::{FilePath, Stamp},
    id::TaskId,
    procedure::{Procedure, ProcedureName},
    review::{Action, Approval},
    run::{Failure, Observation},
    task::{Files, Run, Task, TaskState, Trigger},
    words::list,
};
use daylily_executors::{broker::Network, requires};

use super::{Runs, worker::Assignment};
use crate::{
    Result,
    api::RunReport,
    engine::{models::Account, tasks::run_of},
    error::refuse,
    reply::Reply,
};

impl Runs {
    pub fn run_by_hand(&self, name: ProcedureName, file: Option<FilePath>, reply: &Reply<RunReport>) -> Result<()> {
        let is_deferred = |task: &Task| {
            let is_same = |run: &Run| run.procedure == name && run.trigger == Trigger::Manual { file: file.clone() };
            matches!(task.state, TaskState::WaitingUntil(_)) && task.run().is_some_and(is_same)
        };
        // Asking again for a run that waits must not make it happen twice.
        let by_hand = self.tasks.tickets_where(|ticket| ticket.origin == dispatch::Origin::User);
        let by_hand = by_hand.iter().map(|ticket| self.cx.find::<Task>(ticket.task)).collect::<Result<Vec<_>>>()?;
        let deferred = by_hand.into_iter().find(is_deferred);
        let id = self.cx.atomically(|| {
            if let Some(mut earlier) = deferred {
                self.tasks.advance(&mut earlier, TaskState::Cancelled, "it was asked for again")?;
            }
            // The daemon must not run on this file once more by itself.
            if let Some(path) = file.as_ref().filter(|path| self.triggers.is_triggered_by(&name, path)) {
                self.cx.store.set_handled(&name, path, path.metadata().ok().as_ref().map(Stamp::from))?;
            }
            self.tasks.queue_run(Run::new(name, Trigger::Manual { file }, Vec::new()))
        })?;
        self.tasks.await_task(id, reply);
        Ok(())
    }

    pub fn start_run(&self, mut task: Task) -> Result<()> {
        let Some(procedure) = task.procedure().and_then(|name| self.catalog.get(name)) else {
            return self.tasks.advance(&mut task, TaskState::Cancelled, "its procedure was removed");
        };
        let requires = &procedure.manifest().requires;
        if requires.mounts.is_empty() && requires.services.is_empty() && requires.commands.is_empty() {
            return self.launch(task, procedure);
        }
        let id = task.id;
        self.tasks.hold_place(task);
        let bundle = procedure.live.bundle.clone();
        self.workers.spawn_for(
            id,
            move |host, _| requires::unmet(host, &bundle),
            move |this, unmet| this.requirements_checked(id, unmet),
        );
        Ok(())
    }

    fn requirements_checked(&self, id: TaskId, unmet: Option<String>) -> Result<()> {
        self.tasks.release_place(id);
        let mut task: Task = self.cx.find(id)?;
        if task.state.is_over() || task.state == TaskState::Paused {
            return Ok(());
        }
        let procedure = task.procedure().and_then(|name| self.catalog.get(name));
        let Some(procedure) = procedure else {
            return self.tasks.advance(&mut task, TaskState::Cancelled, "its procedure was removed");
        };
        let Some(unmet) = unmet else { return self.launch(task, procedure) };
        match (dispatch::defer_until(&task, procedure.manifest(), self.cx.now()), task.state) {
            (Some(time), TaskState::WaitingUntil(_)) => {
                self.tasks.track(&Task { state: TaskState::WaitingUntil(time), ..task })
            }
            (Some(time), _) => self.tasks.advance(&mut task, TaskState::WaitingUntil(time), &unmet)?,
            (None, _) => self.cx.atomically(|| {
                self.tasks.advance(&mut task, TaskState::Running, "its deadline has passed")?;
                let waited = procedure.manifest().requires.deadline;
                let run = run_of(&mut task)?;
                run.attempt = run.attempt.saturating_add(1);
                run.observation =
                    Some(Observation::failed(Failure::Refused(format!("{unmet}, after waiting {waited}"))));
                self.fail(task, false)
            })?,
        }
        Ok(())
    }

    fn launch(&self, mut task: Task, procedure: Rc<Procedure>) -> Result<()> {
        let (id, manifest, run) = (task.id, procedure.manifest(), run_of(&mut task)?);
        if matches!(&run.trigger, Trigger::File { path } if !path.exists()) {
            return self.tasks.advance(&mut task, TaskState::Cancelled, "its file is gone");
        }
        let reasons =
            [self.policy.reason_to_ask_first(run, &procedure), self.reason_to_ask_about_bans(run, &procedure)];
        if let Some(why) = reasons.into_iter().flatten().reduce(|first, second| format!("{first} {second}")) {
            return self.cx.atomically(|| self.ask_to_start(task, why));
        }
        let duplicates = self.tasks.with_tickets(|open| dispatch::duplicates(id, run, open));
        if let Some(file) = dispatch::fresh_file(run)
            && !self.triggers.claim_file(&procedure.name, file, !duplicates.is_empty())?
        {
            return self.tasks.advance(&mut task, TaskState::Cancelled, "its file is changing, and gets a later run");
        }
        let (assignment, network) = self.assign(&mut task, &procedure)?;
        let work = move |_: &_, cancel: &CancelToken| assignment.perform(network, cancel);
        let record = || self.record_start(task, &procedure, duplicates);
        if !manifest.writes_in_place() {
            // It has to ask the engine before it sends or lands anything, and by then its start is on the disk.
            let worker = self.workers.spawn_for(id, work, move |this, finished| this.ran(id, finished));
            return self.cx.atomically_unsynced(record).inspect_err(|_| worker.cancel.cancel());
        }
        self.cx.atomically(record)?;
        let writer = self.triggers.note_writer(&procedure);
        self.workers.spawn_reporting(id, work, move |this, finished, cancel| {
            let _until_the_end = writer;
            match cancel.is_cancelled() {
                true => this.note_cut_off_writes(id, finished.ran.observation),
                false => this.ran(id, finished),
            }
        });
        Ok(())
    }

    fn assign(&self, task: &mut Task, procedure: &Procedure) -> Result<(Assignment, Network)> {
        let host = self
            .models
            .host_for(&procedure.live.bundle, Account::Task(task.id))?
            .forbidding(self.forbidden_to_run(task, procedure))
            .tunnelling(self.catalog.pinned_hosts(procedure)?)
            .beside(self.catalog.grants_besides(Some(&procedure.name)));
        let (id, run, mailbox, name) = (task.id, run_of(task)?, self.workers.mailbox(), procedure.name.clone());
        let assignment = Assignment {
            host: if procedure.manifest().sandbox { host.starting_supervisor() } else { host },
            procedure: procedure.clone(),
            task: id,
            trigger: run.trigger.clone(),
            usual_answers: if procedure.probation > 0 { self.catalog.usual_answers(&name)? } else { Vec::new() },
            history: self.catalog.stored_history(&name)?,
            good_cases: Box::new(move || {
                let name = name.clone();
                mailbox.call(move |this| this.catalog.good_cases(&name, id)).ok()
            }),
            is_repeat: run.is_repeat,
            approved_inputs: run.suspicion.as_ref().filter(|it| it.is_approved).map(|it| it.profile.clone()),
        };
        let live = || Network::Live(self.workers.before_sending(move |this| this.mark_sending(id)));
        Ok((assignment, run.answers.clone().map_or_else(live, Network::Recorded)))
    }

    /// The `duplicates` wait for the same file, and are cancelled.
    fn record_start(&self, mut task: Task, procedure: &Procedure, duplicates: Vec<TaskId>) -> Result<()> {
        let (id, manifest, run) = (task.id, procedure.manifest(), run_of(&mut task)?);
        (run.version, run.attempt) = (Some(procedure.live.number), run.attempt.saturating_add(1));
        if manifest.writes_in_place() {
            run.files = Files::WrittenDirectly;
        }
        task.package = packages::for_run(procedure, &run.trigger, &self.cx.home.user);
        let place =
            if manifest.sandbox { "a fresh sandboxed specialist" } else { "a fresh process outside the sandbox" };
        for other in duplicates {
            self.tasks.cancel(&mut self.cx.find(other)?, &format!("{id} runs on its file as it is now"))?;
        }
        self.tasks.advance(&mut task, TaskState::Running, &format!("version {}, in {place}", procedure.live.number))
    }

    /// Of scheduled runs that wait for this, only the latest does.
    fn ask_to_start(&self, mut task: Task, why: String) -> Result<()> {
        for approval in self.cx.store.open_records::<Approval>()? {
            let is_outdated = |ticket: dispatch::Ticket| {
                ticket.origin == dispatch::Origin::Schedule && ticket.procedure.as_ref() == task.procedure()
            };
            if let Action::Start(earlier) = approval.action
                && self.tasks.ticket(earlier).is_some_and(is_outdated)
            {
                self.tasks.cancel(&mut self.cx.find(earlier)?, "a later run took its place")?;
            }
        }
        let reason = match &run_of(&mut task)?.asks_about_bans[..] {
            [] => "you want to be asked first".to_owned(),
            bans => format!("it has sandbox = false, and your preferences say never to touch {}", list(bans)),
        };
        self.tasks.advance(&mut task, TaskState::WaitingForUser, &reason)?;
        self.tasks.ask_about(
            &task,
            Action::Start(task.id),
            vec![format!("Start {}? {}.", task.id, task.package.objective), why],
        )
    }

    fn mark_sending(&self, id: TaskId) -> Result<()> {
        let mut task: Task = self.cx.find(id)?;
        if task.state != TaskState::Running {
            refuse!("{id} is not running, and may send nothing");
        }
        run_of(&mut task)?.may_have_sent = true;
        self.tasks.save(&task, "is about to send")
    }
}
