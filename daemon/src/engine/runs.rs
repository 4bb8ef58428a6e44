//! A procedure's run, from its start to what follows from its end.

use daylily_control::{dispatch, packages, response::Assessment};
use daylily_core::{
    cancel::CancelToken,
    case::Case,
    files::{FilePath, Stamp},
    id::TaskId,
    incident::Response,
    procedure::{Bundle, Procedure, ProcedureName},
    review::{Action, Approval, Author, Change, Outcome},
    run::{Exchange, Failure, Observation},
    task::{Files, Run, Task, TaskState, Trigger},
    words::excerpt,
};
use daylily_executors::{
    Host,
    broker::Network,
    diagnosis::variety,
    replay::Replay,
    requires,
    run::{Job, Ran},
};
use daylily_perception::fingerprint::{mask, plain_text};
use daylily_signal_schema::{Fingerprint, Signal, SignalKind, Source, error_line, redact};

use super::{Engine, models::Account};
use crate::{Error, Result, api::RunReport, reply::Reply};

/// What a worker brings back from a run.
struct Finished {
    ran: Ran,
    case: Option<(Fingerprint, Case)>,
    /// The version on probation fails where the one before it succeeds.
    is_regression: bool,
}

impl Engine {
    pub(super) fn run_by_hand(
        &mut self,
        name: ProcedureName,
        file: Option<FilePath>,
        reply: &Reply<RunReport>,
    ) -> Result<()> {
        let is_deferred = |task: &Task| {
            let is_same = |run: &Run| run.procedure == name && run.trigger == Trigger::Manual { file: file.clone() };
            matches!(task.state, TaskState::WaitingUntil(_)) && task.run().is_some_and(is_same)
        };
        // Asking again for a run that waits must not make it happen twice.
        let by_hand = self.tickets.values().filter(|ticket| ticket.origin == dispatch::Origin::User);
        let by_hand = by_hand.map(|ticket| self.find::<Task>(ticket.task)).collect::<Result<Vec<_>>>()?;
        let deferred = by_hand.into_iter().find(is_deferred);
        let id = self.atomically(|engine| {
            if let Some(mut earlier) = deferred {
                engine.advance(&mut earlier, TaskState::Cancelled, "it was asked for again")?;
            }
            // So that the daemon does not run on this file once more by itself.
            if let Some(path) = file.as_ref().filter(|path| engine.is_triggered_by(&name, path)) {
                engine.store.set_handled(&name, path, path.metadata().ok().as_ref().map(Stamp::from))?;
            }
            engine.queue_run(Run::new(name, Trigger::Manual { file }, Vec::new()))
        })?;
        self.waiters.push((id, reply.clone()));
        Ok(())
    }

    pub(super) fn start_run(&mut self, mut task: Task) -> Result<()> {
        let Some(procedure) = task.procedure().and_then(|name| self.procedures.get(name)).cloned() else {
            return self.advance(&mut task, TaskState::Cancelled, "its procedure was removed");
        };
        let requires = &procedure.manifest().requires;
        if requires.mounts.is_empty() && requires.services.is_empty() && requires.commands.is_empty() {
            return self.launch(task, procedure);
        }
        // Its place is held in memory only, so that hours of looking again write nothing.
        let id = task.id;
        self.looking.insert(id);
        self.track(&Task { state: TaskState::Running, ..task });
        let bundle = procedure.live.bundle.clone();
        self.spawn_for(
            id,
            move |host, _| requires::unmet(host, &bundle),
            move |engine, unmet| engine.looked(id, unmet),
        );
        Ok(())
    }

    fn looked(&mut self, id: TaskId, unmet: Option<String>) -> Result<()> {
        self.looking.remove(&id);
        let mut task: Task = self.find(id)?;
        if task.state.is_over() || task.state == TaskState::Paused {
            return Ok(());
        }
        let procedure = task.procedure().and_then(|name| self.procedures.get(name)).cloned();
        let Some(procedure) = procedure else {
            return self.advance(&mut task, TaskState::Cancelled, "its procedure was removed");
        };
        let Some(unmet) = unmet else { return self.launch(task, procedure) };
        match (dispatch::defer_until(&task, procedure.manifest(), self.now()), task.state) {
            (Some(time), TaskState::WaitingUntil(_)) => {
                self.track(&Task { state: TaskState::WaitingUntil(time), ..task })
            }
            (Some(time), _) => self.advance(&mut task, TaskState::WaitingUntil(time), &unmet)?,
            (None, _) => self.atomically(|engine| {
                engine.advance(&mut task, TaskState::Running, "its deadline has passed")?;
                let waited = procedure.manifest().requires.deadline;
                let run = run_of(&mut task)?;
                run.attempt = run.attempt.saturating_add(1);
                run.observation =
                    Some(Observation::failed(Failure::Refused(format!("{unmet}, after waiting {waited}"))));
                engine.fail(task, false)
            })?,
        }
        Ok(())
    }

    fn launch(&mut self, mut task: Task, procedure: Procedure) -> Result<()> {
        let (id, manifest, run) = (task.id, procedure.manifest(), run_of(&mut task)?);
        if matches!(&run.trigger, Trigger::File { path } if !path.exists()) {
            return self.advance(&mut task, TaskState::Cancelled, "its file is gone");
        }
        if let Some(why) = self.reason_to_ask_first(run, &procedure) {
            return self.atomically(|engine| engine.ask_to_start(task, why));
        }
        (run.version, run.attempt) = (Some(procedure.live.number), run.attempt.saturating_add(1));
        if manifest.writes_in_place() {
            run.files = Files::WrittenDirectly;
        }
        let network = run.answers.clone().map_or_else(
            || Network::Live(self.before_sending(move |engine| engine.mark_sending(id))),
            Network::Recorded,
        );
        let trigger = run.trigger.clone();
        let usual_answers = if procedure.probation > 0 { self.usual_answers(&procedure.name)? } else { Vec::new() };
        task.package = packages::for_run(&procedure, &trigger, &self.home.user);
        let place =
            if manifest.sandbox { "a fresh sandboxed specialist" } else { "a fresh process outside the sandbox" };
        self.advance(&mut task, TaskState::Running, &format!("version {}, in {place}", procedure.live.number))?;
        let host = self
            .host_for(&procedure.live.bundle, Account::Task(id))?
            .forbidding(self.forbidden_to(&task))
            .beside(self.grants_besides(Some(&procedure.name)));
        self.spawn_for(
            id,
            move |_, cancel| perform(&host, &procedure, id, trigger, network, usual_answers, cancel),
            move |engine, finished| engine.ran(id, finished),
        );
        Ok(())
    }

    /// Of scheduled runs that wait for this, only the latest does.
    fn ask_to_start(&mut self, mut task: Task, why: String) -> Result<()> {
        for approval in self.store.open_records::<Approval>()? {
            let is_outdated = |ticket: &&dispatch::Ticket| {
                ticket.origin == dispatch::Origin::Schedule && ticket.procedure.as_ref() == task.procedure()
            };
            if let Action::Start(earlier) = approval.action
                && self.tickets.get(&earlier).filter(is_outdated).is_some()
            {
                self.call_off(&mut self.find(earlier)?, "a later run took its place")?;
            }
        }
        self.advance(&mut task, TaskState::WaitingForUser, "you want to be asked first")?;
        self.ask_about(
            &task,
            Action::Start(task.id),
            vec![format!("Start {}? {}.", task.id, task.package.objective), why],
        )
    }

    fn mark_sending(&mut self, id: TaskId) -> Result<()> {
        let mut task = self.find(id)?;
        run_of(&mut task)?.may_have_sent = true;
        self.save_task(&task, "is about to send")
    }

    fn ran(&mut self, id: TaskId, Finished { ran, case, is_regression }: Finished) -> Result<()> {
        let mut task = self.find(id)?;
        let run = run_of(&mut task)?;
        run.may_have_sent = ran.observation.sent_anything();
        if ran.observation.steps == 0 {
            run.files = Files::NotLanded;
        }
        (run.observation, run.obstacles) = (Some(ran.observation), ran.obstacles);
        let name = run.procedure.clone();
        self.atomically(|engine| {
            engine.store.save(&task)?;
            case.filter(|_| engine.procedures.contains_key(&name))
                .map_or(Ok(()), |(variety, case)| engine.keep_case(&name, &case, variety))
        })?;
        self.land_result(task, &ran.doubts, ran.locks, is_regression)
    }

    /// Ends a run whose files are dealt with.
    pub(super) fn conclude(&mut self, mut task: Task, is_regression: bool) -> Result<()> {
        let run = run_of(&mut task)?.clone();
        let seen = run.observation.clone().unwrap_or_default();
        for notice in &seen.notices {
            self.notify_of(&[task.id], run.procedure.as_str(), excerpt(notice, 500))?;
        }
        if !seen.succeeded() {
            return self.fail(task, is_regression);
        }
        self.advance(&mut task, TaskState::Done, &format!("it succeeded in {:.0?}", seen.took))?;
        self.note_success(task.id, &run)?;
        if !run.trigger.is_manual() {
            self.note_output(&run.procedure, &seen)?;
        }
        self.mention_refusal(&task, &run)?;
        self.catch_up_proposals(&run.procedure)?;
        let on_probation = self
            .procedures
            .get(&run.procedure)
            .filter(|procedure| procedure.probation > 0 && Some(procedure.live.number) == run.version);
        if let Some(procedure) = on_probation {
            self.save_procedure(Procedure { probation: procedure.probation - 1, ..procedure.clone() })?;
        }
        let lineage = lineage_after(&run);
        let followers =
            self.procedures.values().filter(|procedure| procedure.manifest().on.after.as_ref() == Some(&run.procedure));
        let followers = followers.filter(|procedure| self.is_on(procedure) && !lineage.contains(&procedure.name));
        for name in followers.map(|procedure| procedure.name.clone()).collect::<Vec<_>>() {
            self.queue_run(Run::new(name, Trigger::After { task: task.id }, lineage.clone()))?;
        }
        Ok(())
    }

    /// A script that shrugs off a denial may be doing less than its user thinks. They are told when that begins.
    fn mention_refusal(&mut self, task: &Task, run: &Run) -> Result<()> {
        let Some(obstacle) = run.obstacles.first() else { return Ok(()) };
        let recent = self.store.latest_about::<Task>(run.procedure.as_str(), 10)?;
        if recent
            .iter()
            .filter(|other| other.id != task.id)
            .filter_map(Task::run)
            .any(|earlier| earlier.obstacles.contains(obstacle))
        {
            return Ok(());
        }
        self.notify_of(
            &[task.id],
            run.procedure.as_str(),
            format!("{} ended well, but was {}", task.id, obstacle.describe(&self.home.user)),
        )
    }

    fn fail(&mut self, mut task: Task, is_regression: bool) -> Result<()> {
        let run = run_of(&mut task)?.clone();
        let cause = run.observation.as_ref().map(cause_of).unwrap_or_default();
        let procedure = self.procedures.get(&run.procedure).cloned();
        let is_regression = is_regression && procedure.as_ref().map(|procedure| procedure.live.number) == run.version;
        let retry = procedure.and_then(|procedure| dispatch::retry_at(&run, procedure.manifest(), self.now()));
        if let Some(time) = retry.filter(|_| !is_regression) {
            return self.advance(&mut task, TaskState::WaitingUntil(time), &format!("attempt {} {cause}", run.attempt));
        }
        let remedy = is_regression.then(Assessment::of_regression).filter(|it| it.response() == Response::Act);
        remedy.iter().for_each(|assessment| task.note(self.now(), assessment.to_string()));
        self.advance(&mut task, TaskState::Failed, &format!("it {cause}"))?;
        if remedy.is_some() {
            return self.end_probation(&task, &run);
        }
        let source = if run.trigger.is_manual() { Source::ManualRun } else { Source::TriggeredRun };
        let lines: Vec<_> = [cause.clone()]
            .into_iter()
            .chain(run.obstacles.iter().map(|obstacle| obstacle.describe(&self.home.user)))
            .collect();
        let signal = Signal::new(SignalKind::TOOL_FAILED, source, run.procedure.as_str(), self.now());
        self.ingest_caused([(signal.with_text(&lines.join("\n")).alike_by(&mask(&cause)), lineage_after(&run))])?;
        self.note_missed(&task, &run)?;
        self.catch_up_proposals(&run.procedure)
    }
}

fn perform(
    host: &Host,
    procedure: &Procedure,
    task: TaskId,
    trigger: Trigger,
    network: Network,
    usual_answers: Vec<Exchange>,
    cancel: &CancelToken,
) -> Finished {
    let live = &procedure.live.bundle;
    let mut ran = Job { host, bundle: live, trigger: &trigger, cancel }.run(network);
    let search_path = std::mem::take(&mut ran.search_path);
    let snapshot = ran
        .snapshot
        .take()
        .filter(|_| !matches!(ran.observation.failure, Some(Failure::Refused(_) | Failure::Interrupted)));
    let case = snapshot.map(|snapshot| Case { task, trigger, snapshot, search_path, result: ran.observation.clone() });
    let passes = |bundle: &Bundle, case: &Case| {
        let change = Change { bundle: bundle.clone(), author: Author::User, reasons: Vec::new(), moves: Vec::new() };
        // A version that crashed before it sent anything has left no answer for the earlier one's requests.
        let mut case = case.clone();
        case.result.exchanges.extend(usual_answers.clone());
        Replay { host, live: Some(live), change: &change, cancel }.one(&case).outcome == Outcome::Fixed
    };
    let previous = procedure
        .earlier
        .last()
        .filter(|_| procedure.probation > 0 && !ran.observation.succeeded() && !live.manifest().is_skill());
    let is_regression = previous.zip(case.as_ref()).is_some_and(|(previous, case)| passes(&previous.bundle, case));
    Finished { ran, case: case.map(|case| (variety(host, &case), case)), is_regression }
}

/// How it failed, and the line of its error output that best says why.
fn cause_of(seen: &Observation) -> String {
    let failure = seen.failure.as_ref().map(ToString::to_string).unwrap_or_default();
    match excerpt(error_line(&redact(&plain_text(&seen.stderr))), 300) {
        said if said.is_empty() => failure,
        said => format!("{failure}: {said}"),
    }
}

/// The lineage of whatever this run causes.
pub(super) fn lineage_after(run: &Run) -> Vec<ProcedureName> {
    run.lineage.iter().chain([&run.procedure]).cloned().collect()
}

pub(super) fn run_of(task: &mut Task) -> Result<&mut Run> {
    let id = task.id;
    task.run_mut().ok_or_else(|| Error::Refused(format!("{id} is not a procedure's run")))
}
