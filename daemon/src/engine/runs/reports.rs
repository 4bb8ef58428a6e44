//! What a caller is told of a task.

use daylily_core::{
    delegated::{DelegatedTask, StepState},
    files::{Effect, Entry, telling},
    id::TaskId,
    procedure::{Bundle, Procedure},
    review::{Approval, Proposal},
    run::{Observation, Obstacle},
    suspicion::Caught,
    task::{Files, Run, Task, TaskKind, TaskState},
    words::list,
};
use daylily_executors::{Host, run::Ran};

use super::Runs;
use crate::{
    Result,
    api::{EffectRow, RunReport, TaskStatus, Trace, TraceStep},
    engine::shared::diff,
};

const MAX_DIFFS: usize = 20;
const MAX_DIFFED_BYTES: u64 = 1 << 20;

impl Runs {
    pub fn trace(&self, id: TaskId) -> Result<Trace> {
        let task: Task = self.cx.find(id)?;
        Ok(Trace {
            row: (&task).into(),
            run: (task.kind() == TaskKind::Episodic).then(|| self.report(&task, true)).transpose()?,
            snapshots: self.cx.store.snapshots_of(id)?,
            package: task.package,
            steps: task.steps.iter().map(|step| TraceStep { time: step.time, text: step.to_string() }).collect(),
        })
    }

    /// The report also holds what the one who ran it should know besides.
    pub fn report_to_caller(&self, task: &Task) -> Result<RunReport> {
        let mut report = self.report(task, false)?;
        if let Some(procedure) = task.run().and_then(|run| self.catalog.get(&run.procedure)) {
            let (folder, pending) =
                (self.catalog.working_copy(&procedure.name).ok(), self.proposals.pending_for(&procedure.name)?);
            report.remarks.extend(remark_on_folder(&procedure, folder.as_ref(), &pending));
        }
        Ok(report)
    }

    fn report(&self, task: &Task, with_history: bool) -> Result<RunReport> {
        let mut report = match (task.run(), task.delegated()) {
            (Some(run), _) => self.report_of_run(task, run),
            (_, Some(delegated)) => self.report_of_delegated(task, delegated, with_history)?,
            _ => RunReport {
                remarks: task.steps.last().map(ToString::to_string).into_iter().collect(),
                ..RunReport::default()
            },
        };
        let own = self
            .cx
            .store
            .open_records::<Approval>()?
            .into_iter()
            .filter(|it| it.action.task() == task.id && !task.state.is_over());
        report.approvals.extend(own.map(|approval| approval.id));
        let is_held_up = task.state == TaskState::Running && !self.tasks.is_under_way(task.id);
        Ok(RunReport {
            task: Some(task.id),
            state: if is_held_up { TaskStatus::Waiting } else { task.state.into() },
            ..report
        })
    }

    fn report_of_delegated(&self, task: &Task, delegated: &DelegatedTask, with_history: bool) -> Result<RunReport> {
        let mut report = RunReport {
            effects: EffectRow::of(&delegated.effects_of(|step| step.is_landed && (with_history || !step.is_history))),
            held_back: with_diffs(&self.cx.host(), &delegated.staged()),
            ..RunReport::default()
        };
        for step in delegated.steps.iter().filter(|step| with_history || !step.is_history) {
            let id = &step.declared.id;
            if !step.report.is_empty() {
                report.stdout += &format!("{id}: {}\n", step.report);
            }
            report.remarks.extend(step.is_undone.then(|| format!("step {id}: its changes to files were undone")));
            report.requests.extend(step.requests.iter().cloned().chain(step.performed()));
            let faults = step.faults.iter().map(|fault| format!("step {id}: {fault}"));
            match (step.state, task.state) {
                (StepState::Failed, _) | (StepState::Skipped, TaskState::Failed) => {
                    report.reasons.extend(faults.rev().take(1))
                }
                _ => report.remarks.extend(faults),
            }
            if let Some(run) = step.run {
                let run = self.report(&self.cx.find(run)?, true)?;
                if step.state == StepState::Running {
                    report.reasons.extend(run.reasons);
                }
                report.effects.extend(run.effects);
                report.requests.extend(run.requests);
                report.approvals.extend(run.approvals);
            }
        }
        report.reasons.extend(task.why_not_run().map(str::to_owned));
        Ok(report)
    }

    fn report_of_run(&self, task: &Task, run: &Run) -> RunReport {
        let seen = run.observation.clone().unwrap_or_default();
        let mut report = common(&self.cx.host(), &seen, &run.obstacles);
        let landed = run.landed();
        report.effects = EffectRow::of(landed);
        let held_back =
            seen.effects.iter().filter(|effect| landed.binary_search_by(|other| other.path.cmp(&effect.path)).is_err());
        report.held_back = with_diffs(&self.cx.host(), &held_back.cloned().collect::<Vec<_>>());
        report.reasons.extend(task.why_not_run().map(str::to_owned));
        if matches!(task.state, TaskState::WaitingUntil(_)) {
            report
                .remarks
                .push(format!("the daemon will run it when it can, unless you say `daylily task cancel {}`", task.id));
        }
        let is_held = task.state == TaskState::WaitingForUser && (seen.is_unexpected() || run.waits_for.is_some());
        if task.state != TaskState::Done && run.may_have_sent && !is_held {
            let sent =
                Some(list(seen.exchanges.iter().filter(|exchange| exchange.sent))).filter(|sent| !sent.is_empty());
            let sent = sent.map_or("it may have sent a request".to_owned(), |sent| {
                format!("it had already sent a request ({sent})")
            });
            report.reasons.push(format!("{sent}, so it will not run again unless you say so"));
        }
        let too_late = run.open_suspicion().filter(|suspicion| suspicion.caught == Caught::TooLate);
        report.remarks.extend(too_late.map(|it| format!("it could not be held, and may be wrong. {}", it.summary())));
        report.remarks.extend(match run.files {
            Files::WrittenDirectly => Some("it wrote directly, so there is no undo".to_owned()),
            Files::Undone => Some("its changes to files were undone".to_owned()),
            _ => None,
        });
        report
    }

    pub fn answer_waiters(&self) -> Result<()> {
        for (id, reply) in self.tasks.take_due_waiters() {
            reply.send(self.cx.find(id).and_then(|task| self.report_to_caller(&task)));
        }
        Ok(())
    }
}

/// Says so if what the user sees in the folder is not what runs.
pub fn remark_on_folder(procedure: &Procedure, folder: Option<&Bundle>, pending: &[Proposal]) -> Option<String> {
    if folder == Some(&procedure.live.bundle) {
        return None;
    }
    let name = &procedure.name;
    let proposed = pending.iter().find(|it| it.procedure == *name && Some(&it.change.bundle) == folder);
    let edit = proposed.map_or_else(
        || format!("its folder differs, and waits for `daylily propose {name}` and your review"),
        |proposal| format!("your edit waits for review as {}", proposal.id),
    );
    Some(format!("the old version ({}) is running: {edit}", procedure.live.number))
}

pub fn report_of_trial(host: &Host, ran: Ran) -> RunReport {
    let seen = &ran.observation;
    let (report, effects) = (common(host, seen, &ran.obstacles), with_diffs(host, &seen.effects));
    match seen.succeeded() {
        true => RunReport { state: TaskStatus::Done, effects, ..report },
        false => RunReport { state: TaskStatus::Failed, held_back: effects, ..report },
    }
}

fn common(host: &Host, seen: &Observation, obstacles: &[Obstacle]) -> RunReport {
    let failure = seen.failure.iter().map(|failure| format!("it {failure}"));
    let refusals = obstacles.iter().map(|obstacle| obstacle.describe(&host.home));
    let steps = (seen.steps > 1).then(|| format!("it went on from a checkpoint, in {} specialists", seen.steps));
    RunReport {
        stdout: seen.stdout.clone(),
        stderr: seen.stderr.clone(),
        requests: seen.exchanges.iter().map(ToString::to_string).collect(),
        notices: seen.notices.clone(),
        reasons: failure.chain(refusals.clone().filter(|_| !seen.succeeded())).collect(),
        remarks: refusals.filter(|_| seen.succeeded()).chain(seen.remarks.iter().cloned()).chain(steps).collect(),
        ..RunReport::default()
    }
}

fn with_diffs(host: &Host, effects: &[Effect]) -> Vec<EffectRow> {
    let mut rows = EffectRow::of(effects);
    for (row, effect) in rows.iter_mut().zip(telling(effects)).take(MAX_DIFFS) {
        let is_small = effect.entries().all(|entry| entry.size() <= MAX_DIFFED_BYTES);
        let after = effect.after.as_ref().and_then(Entry::blob).filter(|_| is_small);
        row.diff =
            after.map(|after| diff::of_blobs(effect.before.as_ref().and_then(Entry::blob), Some(after), &*host.blobs));
    }
    rows
}
