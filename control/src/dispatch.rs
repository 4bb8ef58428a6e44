//! The dispatcher: what starts when, and what follows an attempt that did not succeed. No other layer retries.

use std::{collections::HashSet, path::PathBuf};

use daylily_core::{
    id::TaskId,
    procedure::{Manifest, ProcedureName},
    task::{Run, Task, TaskState, Trigger},
    units::Period,
};
use daylily_signal_schema::Fingerprint;
use jiff::Timestamp;

pub const MAX_RUNNING: usize = 4;
/// An investigation waits this long at most for its procedure's queue to empty, so that it sees all the failures.
const INVESTIGATION_PATIENCE: Period = Period::seconds(60);

/// As much of an open task as dispatch needs.
#[derive(Clone, Debug)]
pub struct Ticket {
    pub task: TaskId,
    pub procedure: Option<ProcedureName>,
    pub origin: Origin,
    pub state: TaskState,
    pub created_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    User,
    Schedule,
    Signal(Fingerprint),
    OtherTrigger,
    Incident,
}

impl From<&Task> for Ticket {
    fn from(task: &Task) -> Self {
        let origin = match task.run().map(|run| &run.trigger) {
            Some(Trigger::Manual { .. }) => Origin::User,
            Some(Trigger::Schedule { .. }) => Origin::Schedule,
            Some(Trigger::Signal { signal }) => Origin::Signal(signal.fingerprint),
            Some(_) => Origin::OtherTrigger,
            None => Origin::Incident,
        };
        Self {
            task: task.id,
            procedure: task.procedure().cloned(),
            origin,
            state: task.state,
            created_at: task.created_at,
        }
    }
}

/// The next task to start, of open ones in order of creation. `writes` gives a procedure's write grants.
///
/// The user's requests go first. Runs that could write the same file do not overlap, and neither do those of one
/// procedure, whose triggered runs also keep their order.
pub fn next(tickets: &[&Ticket], writes: impl Fn(&ProcedureName) -> Vec<PathBuf>, now: Timestamp) -> Option<TaskId> {
    let running: Vec<_> = tickets.iter().filter(|ticket| ticket.state == TaskState::Running).collect();
    if running.len() >= MAX_RUNNING {
        return None;
    }
    let busy = running
        .iter()
        .filter(|ticket| ticket.origin != Origin::Incident)
        .filter_map(|ticket| ticket.procedure.as_ref());
    let busy: HashSet<_> = busy.collect();
    let written: Vec<_> = busy.iter().flat_map(|name| writes(name)).collect();
    let is_free = |name: &ProcedureName| {
        !busy.contains(name)
            && !writes(name)
                .iter()
                .any(|own| written.iter().any(|other| own.starts_with(other) || other.starts_with(own)))
    };
    let is_due = |ticket: &Ticket| {
        matches!(ticket.state, TaskState::Queued)
            || matches!(ticket.state, TaskState::WaitingUntil(time) if time <= now)
    };

    let mut seen = HashSet::new();
    let triggered = tickets.iter().filter(|ticket| !matches!(ticket.origin, Origin::User | Origin::Incident));
    let heads = triggered.filter(|ticket| ticket.state != TaskState::WaitingForUser && seen.insert(&ticket.procedure));
    let mut runs = tickets.iter().filter(|ticket| ticket.origin == Origin::User).chain(heads);
    let run = runs.find(|ticket| is_due(ticket) && ticket.procedure.as_ref().is_none_or(is_free));

    let is_investigating = running.iter().any(|ticket| ticket.origin == Origin::Incident);
    let mut investigations =
        tickets.iter().filter(|ticket| ticket.origin == Origin::Incident && is_due(ticket) && !is_investigating);
    let is_overdue = |ticket: &Ticket| INVESTIGATION_PATIENCE.after(ticket.created_at) <= now;
    let is_calm = |ticket: &Ticket| ticket.procedure.as_ref().is_none_or(|name| !busy.contains(name));
    let investigation = investigations.find(|ticket| is_overdue(ticket) || (run.is_none() && is_calm(ticket)));
    investigation.or(run).map(|ticket| ticket.task)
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
            task: TaskId::from_number(place),
            procedure: name.parse().ok(),
            origin: *origin,
            state: *state,
            created_at: NOW,
        };
        let tickets: Vec<_> = queue.iter().zip(0..).map(ticket).collect();
        next(&tickets.iter().collect::<Vec<_>>(), |name| vec![name.as_str()[..1].into()], NOW).map(Id::number)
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
}
