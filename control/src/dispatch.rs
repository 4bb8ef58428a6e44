//! The dispatcher: what starts when, and what follows an attempt that did not succeed. No other layer retries.

use std::{collections::HashSet, path::PathBuf};

use daylily_core::{
    files::FilePath,
    id::TaskId,
    procedure::{Manifest, ProcedureName},
    task::{Run, Task, TaskState, Trigger, Work},
    units::Period,
};
use daylily_signal_schema::Fingerprint;
use jiff::Timestamp;

pub const MAX_RUNNING: usize = 4;
/// How long others go first. Work that has waited this long counts as much as a new request of the user's.
const TRIGGER_HANDICAP: Period = Period::seconds(20);
const LIFECYCLE_HANDICAP: Period = Period::seconds(60);
/// Heavy work waits this long at most for the machine to calm down.
const HEAVY_PATIENCE: Period = Period::seconds(30 * 60);

/// A flood of signals must not become a flood of runs.
const MAX_QUEUED_BY_SIGNALS: usize = 100;

/// As much of an open task as dispatch needs.
#[derive(Clone, Debug)]
pub struct Ticket {
    pub task: TaskId,
    pub procedure: Option<ProcedureName>,
    pub origin: Origin,
    pub state: TaskState,
    pub created_at: Timestamp,
    /// The file that triggered it, if it has yet to read that.
    pub unread_file: Option<FilePath>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    User,
    Schedule,
    Signal(Fingerprint),
    OtherTrigger,
    /// Its steps have places of their own, and one of them may be a run that needs a place here.
    Delegated,
    Incident,
    /// A model's work on a procedure, which nobody is waiting for.
    Draft,
}

impl From<&Task> for Ticket {
    fn from(task: &Task) -> Self {
        let origin = match task.run().map(|run| &run.trigger) {
            Some(Trigger::Manual { .. }) => Origin::User,
            Some(Trigger::Schedule { .. }) => Origin::Schedule,
            Some(Trigger::Signal { signal }) => Origin::Signal(signal.fingerprint),
            Some(_) => Origin::OtherTrigger,
            None => match &task.work {
                Work::Delegated(_) => Origin::Delegated,
                Work::Draft(draft) if draft.purpose.is_asked_for() => Origin::User,
                Work::Draft(_) => Origin::Draft,
                _ => Origin::Incident,
            },
        };
        let has_yet_to_read = |run: &&Run| match task.state {
            TaskState::Queued | TaskState::WaitingUntil(_) => true,
            // A fork is paused until the user wants the same once more.
            TaskState::Paused => !run.is_repeat,
            TaskState::WaitingForUser => !run.is_repeat && run.attempt == 0,
            _ => false,
        };
        Self {
            unread_file: task.run().filter(has_yet_to_read).and_then(fresh_file).cloned(),
            task: task.id,
            procedure: task.procedure().cloned(),
            origin,
            state: task.state,
            created_at: task.created_at,
        }
    }
}

impl Ticket {
    fn is_run(&self) -> bool {
        !matches!(self.origin, Origin::Delegated | Origin::Incident | Origin::Draft)
    }

    fn turn_at(&self) -> Timestamp {
        match self.origin {
            Origin::User | Origin::Delegated => self.created_at,
            Origin::Incident | Origin::Draft => LIFECYCLE_HANDICAP.after(self.created_at),
            _ => TRIGGER_HANDICAP.after(self.created_at),
        }
    }
}

/// The next task to start, of open ones in order of creation. `writes` gives a procedure's write grants, and `weighs`
/// says whether a task is heavy while the machine is busy.
///
/// The user's requests go first, but waiting gains priority, so nothing starves. Runs that could write the same file
/// do not overlap, and neither do those of one procedure, whose triggered runs also keep their order. A triggered run
/// does not pass one that waits for the same files, or narrow grants taking turns would keep a wide one out for ever.
pub fn next(
    tickets: &[&Ticket],
    writes: impl Fn(&ProcedureName) -> Vec<PathBuf>,
    weighs: impl Fn(&Ticket) -> bool,
    now: Timestamp,
) -> Option<TaskId> {
    let running: Vec<_> = tickets.iter().filter(|ticket| ticket.state == TaskState::Running).collect();
    let busy: HashSet<_> =
        running.iter().filter(|ticket| ticket.is_run()).filter_map(|ticket| ticket.procedure.as_ref()).collect();
    let written: Vec<_> = busy.iter().flat_map(|name| writes(name)).collect();
    let is_free = |name: &ProcedureName, taken: &[PathBuf]| {
        !busy.contains(name)
            && !writes(name)
                .iter()
                .any(|own| taken.iter().any(|other| own.starts_with(other) || other.starts_with(own)))
    };
    let others = running.iter().filter(|ticket| ticket.origin != Origin::Delegated).count();
    let can_start = |ticket: &Ticket, claimed: &[PathBuf]| match ticket.origin {
        Origin::Delegated => true,
        _ if others >= MAX_RUNNING => false,
        // It waits a while for its procedure's queue to empty, so that it sees all the failures.
        Origin::Incident | Origin::Draft => {
            running.iter().all(|other| other.origin != ticket.origin)
                && (ticket.turn_at() <= now || ticket.procedure.as_ref().is_none_or(|name| !busy.contains(name)))
        }
        Origin::User => ticket.procedure.as_ref().is_none_or(|name| is_free(name, &written)),
        _ => ticket.procedure.as_ref().is_none_or(|name| is_free(name, claimed)),
    };
    let is_due = |ticket: &Ticket| {
        matches!(ticket.state, TaskState::Queued)
            || matches!(ticket.state, TaskState::WaitingUntil(time) if time <= now)
    };
    let must_rest = |ticket: &Ticket| {
        ticket.origin != Origin::User && HEAVY_PATIENCE.after(ticket.created_at) > now && weighs(ticket)
    };
    let mut seen = HashSet::new();
    let in_line =
        tickets.iter().filter(|ticket| !matches!(ticket.state, TaskState::WaitingForUser | TaskState::Paused));
    let heads =
        in_line.filter(|ticket| !ticket.is_run() || ticket.origin == Origin::User || seen.insert(&ticket.procedure));
    let mut waiting: Vec<_> = heads.filter(|ticket| is_due(ticket) && !must_rest(ticket)).collect();
    waiting.sort_by_key(|ticket| ticket.turn_at());
    let mut claimed = written.clone();
    for ticket in waiting {
        if can_start(ticket, &claimed) {
            return Some(ticket.task);
        }
        claimed.extend(ticket.procedure.iter().filter(|_| ticket.is_run()).flat_map(&writes));
    }
    None
}

/// Whether a signal queues a run of a procedure that listens for it. One that waits already stands for its like.
pub fn has_room_for_signal<'a>(
    signal: Fingerprint,
    name: &ProcedureName,
    open: impl Iterator<Item = &'a Ticket>,
) -> bool {
    let waiting = open.filter(|ticket| ticket.procedure.as_ref() == Some(name) && ticket.state != TaskState::Running);
    let waiting: Vec<_> = waiting.take(MAX_QUEUED_BY_SIGNALS).map(|ticket| ticket.origin).collect();
    waiting.len() < MAX_QUEUED_BY_SIGNALS && !waiting.contains(&Origin::Signal(signal))
}

/// The file that triggered a run, unless the run has answers that were recorded for one content of it.
pub fn fresh_file(run: &Run) -> Option<&FilePath> {
    match &run.trigger {
        Trigger::File { path } if run.answers.is_none() => Some(path),
        _ => None,
    }
}

/// The other runs that would read the file of one that starts. They would find the same, and deal with it twice.
pub fn duplicates<'a>(task: TaskId, run: &Run, open: impl Iterator<Item = &'a Ticket>) -> Vec<TaskId> {
    let Some(file) = fresh_file(run) else { return Vec::new() };
    let same = open.filter(|it| it.procedure.as_ref() == Some(&run.procedure) && it.unread_file.as_ref() == Some(file));
    same.map(|ticket| ticket.task).filter(|other| *other != task).collect()
}

/// Whether a scheduled time queues a run. It is missed if the run for an earlier time has yet to start.
pub fn has_room_for_schedule<'a>(name: &ProcedureName, mut open: impl Iterator<Item = &'a Ticket>) -> bool {
    !open.any(|ticket| {
        ticket.origin == Origin::Schedule
            && ticket.procedure.as_ref() == Some(name)
            && matches!(ticket.state, TaskState::Queued | TaskState::WaitingUntil(_))
    })
}

/// When to try a failed run again, if at all. What may have had an effect is never repeated unasked.
pub fn retry_at(run: &Run, manifest: &Manifest, now: Timestamp) -> Option<Timestamp> {
    let may_retry = run.attempt <= manifest.retries && !run.trigger.is_manual() && !run.left_traces();
    may_retry.then(|| manifest.retry_after.after(now))
}

/// When to look again for something that a run requires, or `None` once its deadline has passed.
pub fn defer_until(task: &Task, manifest: &Manifest, now: Timestamp) -> Option<Timestamp> {
    let deadline = manifest.requires.deadline.after(task.created_at);
    (now < deadline).then(|| manifest.requires.check_every.after(now).min(deadline))
}

#[derive(Debug, PartialEq, Eq)]
pub enum AfterInterruption {
    StartAgain,
    Ask,
    /// The user started it by hand, saw it end, and can start it again.
    Drop,
}

pub fn after_interruption(task: &Task) -> AfterInterruption {
    match task.run() {
        Some(run) if run.left_traces() => AfterInterruption::Ask,
        Some(run) if run.trigger.is_manual() => AfterInterruption::Drop,
        _ => AfterInterruption::StartAgain,
    }
}

/// Whether `later` does the work that `earlier` failed to do.
pub fn makes_up_for(later: &Trigger, earlier: &Trigger) -> bool {
    match (later, earlier) {
        (_, Trigger::Signal { .. }) => later == earlier,
        _ => later.file() == earlier.file(),
    }
}

#[cfg(test)]
mod tests {
    use daylily_core::id::Id;

    use super::*;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    /// The place of the ticket that starts. Procedures whose names start alike write the same folder.
    fn chosen(queue: &[(&str, Origin, TaskState)]) -> Option<u32> {
        let ticket = |((name, origin, state), place): (&(&str, _, _), _)| Ticket {
            unread_file: None,
            task: TaskId::from_number(place),
            procedure: name.parse().ok(),
            origin: *origin,
            state: *state,
            created_at: NOW,
        };
        let tickets: Vec<_> = queue.iter().zip(0..).map(ticket).collect();
        next(&tickets.iter().collect::<Vec<_>>(), |name| vec![name.as_str()[..1].into()], |_| false, NOW)
            .map(Id::number)
    }

    #[test]
    fn waiting_gains_priority_and_heavy_work_rests_but_not_for_ever() {
        let ticket = |number, origin, created_at| Ticket {
            unread_file: None,
            task: TaskId::from_number(number),
            procedure: None,
            origin,
            state: TaskState::Queued,
            created_at,
        };
        let first = |waited, is_busy: bool| {
            let now = Period::seconds(waited).after(NOW);
            next(&[&ticket(1, Origin::Draft, NOW), &ticket(2, Origin::User, now)], |_| Vec::new(), |_| is_busy, now)
                .map(Id::number)
        };
        assert_eq!([first(10, false), first(61, false), first(61, true), first(1801, true)], [2, 1, 2, 1].map(Some));
    }

    #[test]
    fn the_user_goes_first_and_nothing_overlaps() {
        use {Origin::*, TaskState::*};
        assert_eq!(chosen(&[("a", Schedule, Queued), ("b", User, Queued)]), Some(1));
        assert_eq!(chosen(&[("a", Schedule, Running), ("a", User, Queued)]), None);
        assert_eq!(chosen(&[("a", Schedule, Running), ("a2", Schedule, Queued), ("b", Schedule, Queued)]), Some(2));
        assert_eq!(chosen(&[("a", OtherTrigger, WaitingUntil(Timestamp::MAX)), ("a", OtherTrigger, Queued)]), None);
        assert_eq!(chosen(&[("a", OtherTrigger, WaitingForUser), ("a", OtherTrigger, Queued)]), Some(1));
        assert_eq!(chosen(&[("a", Incident, Queued), ("a", OtherTrigger, Queued)]), Some(1));
    }

    #[test]
    fn a_trigger_queues_no_run_while_its_like_waits() {
        let (name, [one, other]) = ("a".parse::<ProcedureName>().unwrap(), ["1", "2"].map(|it| Fingerprint::of([it])));
        let open = |origin, state, many| {
            vec![
                Ticket {
                    task: TaskId::from_number(1),
                    procedure: Some(name.clone()),
                    origin,
                    state,
                    created_at: NOW,
                    unread_file: None
                };
                many
            ]
        };
        let takes =
            |signal, state, many| has_room_for_signal(signal, &name, open(Origin::Signal(one), state, many).iter());
        assert!(!takes(one, TaskState::Queued, 1) && takes(one, TaskState::Running, 1));
        assert!(
            takes(other, TaskState::Queued, MAX_QUEUED_BY_SIGNALS - 1)
                && !takes(other, TaskState::Queued, MAX_QUEUED_BY_SIGNALS)
        );
        let fires = |state| has_room_for_schedule(&name, open(Origin::Schedule, state, 1).iter());
        assert_eq!([TaskState::Queued, TaskState::Running, TaskState::WaitingForUser].map(fires), [false, true, true]);
    }
}
