use daylily_control::{
    arbiter::advance,
    dispatch::{self, MAX_RUNNING, Origin, Ticket},
};
use daylily_core::{
    delegated::{DelegatedTask, Draft, Purpose},
    id::{Id, IncidentId},
    procedure::ProcedureName,
    task::{Run, Task, TaskState, TaskState::*, Trigger, Work},
    units::Period,
};
use daylily_signal_schema::Fingerprint;
use fastrand::Rng;
use jiff::Timestamp;

use crate::{START, overlap, pairs, task};

/// Each procedure, and the folder that it writes.
const PROCEDURES: [(&str, Option<&str>); 7] = [
    ("all", Some("/h")),
    ("a", Some("/h/a")),
    ("inside-a", Some("/h/a/i")),
    ("b", Some("/h/b")),
    ("c", Some("/c")),
    ("d", Some("/d")),
    ("reader", None),
];
const TICK: Period = Period::seconds(10);

fn folder_of(name: &ProcedureName) -> Option<&'static str> {
    PROCEDURES.iter().find(|(known, _)| *known == name.as_str())?.1
}

fn random_work(rng: &mut Rng) -> Work {
    let procedure: ProcedureName = rng.choice(PROCEDURES).unwrap().0.parse().unwrap();
    let run = |trigger| Work::Run(Run::new(procedure.clone(), trigger, Vec::new()).into());
    match rng.u8(..10) {
        0 => Work::Delegated(DelegatedTask::new(Fingerprint::of([])).into()),
        1 => Work::Investigate { incident: IncidentId::from_number(1), procedure: Some(procedure) },
        2 => Work::Draft(Draft { procedure, purpose: Purpose::Preference(String::new()), waits: 0 }),
        3 | 4 => run(Trigger::Manual { file: None }),
        _ => run(Trigger::Schedule { due: START }),
    }
}

/// Starts all that may start, and checks each start.
fn dispatch(open: &mut [Task], now: Timestamp, seed: u64) {
    loop {
        let tickets: Vec<_> = open.iter().map(Ticket::from).collect();
        let writes = |name: &ProcedureName| folder_of(name).into_iter().map(Into::into).collect();
        let Some(id) = dispatch::next(&tickets.iter().collect::<Vec<_>>(), writes, |_| false, now) else { return };
        let place = open.iter().position(|task| task.id == id).unwrap();
        let chosen = &tickets[place];
        assert!(chosen.state == Queued || matches!(chosen.state, WaitingUntil(time) if time <= now), "seed {seed}");
        let is_passed = |earlier: &Ticket| {
            (earlier.origin, &earlier.procedure) == (Origin::Schedule, &chosen.procedure)
                && matches!(earlier.state, Queued | WaitingUntil(_))
        };
        assert!(chosen.origin != Origin::Schedule || !tickets[..place].iter().any(is_passed), "seed {seed}: order");
        advance(&mut open[place], Running, now, "").unwrap();

        let running: Vec<_> = open.iter().filter(|task| task.state == Running && task.delegated().is_none()).collect();
        assert!(running.len() <= MAX_RUNNING, "seed {seed}: too many run");
        for (one, other) in pairs(&running) {
            let conflict = match (&one.work, &other.work) {
                (Work::Run(one), Work::Run(other)) => {
                    let folders = folder_of(&one.procedure).zip(folder_of(&other.procedure));
                    one.procedure == other.procedure || folders.is_some_and(|(one, other)| overlap(one, other))
                }
                (one, other) => std::mem::discriminant(one) == std::mem::discriminant(other),
            };
            assert!(!conflict, "seed {seed}: {:?} runs beside {:?}", one.procedure(), other.procedure());
        }
    }
}

fn random_state(rng: &mut Rng, now: Timestamp) -> TaskState {
    rng.choice([Queued, WaitingUntil(Period::seconds(25).after(now)), WaitingForUser, Paused, Done, Failed, Cancelled])
        .unwrap()
}

#[test]
fn nothing_that_conflicts_runs_together_and_all_work_ends() {
    for seed in 0..40 {
        let (mut rng, mut open, mut now) = (Rng::with_seed(seed), Vec::new(), START);
        for number in 0..60 {
            now = TICK.after(now);
            open.push(task(number, random_work(&mut rng), now));
            dispatch(&mut open, now, seed);
            for task in &mut open {
                let (from, to) = (task.state, random_state(&mut rng, now));
                if rng.u8(..4) == 0 && advance(task, to, now, "").is_ok() {
                    let is_rejected_result = (from, to) == (WaitingForUser, Failed);
                    assert!(
                        from == Running || is_rejected_result || !matches!(to, Done | Failed),
                        "seed {seed}: {to} without a run"
                    );
                }
                if task.state == Running || task.state.is_over() {
                    assert!(advance(task, Running, now, "").is_err(), "seed {seed}: it starts twice");
                }
                if task.state.is_over() {
                    assert!(advance(task, to, now, "").is_err(), "seed {seed}: it was over");
                }
            }
            open.retain(|task| !task.state.is_over());
        }
        for task in open.iter_mut().filter(|task| matches!(task.state, Paused | WaitingForUser)) {
            advance(task, Queued, now, "").unwrap();
        }
        now = Period::seconds(25).after(now);
        while !open.is_empty() {
            dispatch(&mut open, now, seed);
            let running = open.iter().position(|task| task.state == Running);
            open.remove(running.unwrap_or_else(|| panic!("seed {seed}: work waits, and nothing runs")));
        }
    }
}

#[test]
fn nothing_starves_under_endless_load() {
    const SOURCES: usize = 10;
    // A minute of going last, and then a few turns of every other source.
    let longest_wait = Period(Period::seconds(60).0 + TICK.0 * 3 * SOURCES as u32);
    for seed in 0..40 {
        let (mut rng, mut now) = (Rng::with_seed(seed), START);
        let mut open: Vec<_> = (0..SOURCES).map(|number| task(number, random_work(&mut rng), now)).collect();
        for number in SOURCES..SOURCES + 50 {
            dispatch(&mut open, now, seed);
            now = TICK.after(now);
            // One ends at a time, so there is no lull. Each has its successor at once, unless the user asked for it.
            let running = (0..open.len()).filter(|place| open[*place].state == Running);
            let Some(longest) = running.min_by_key(|place| open[*place].steps[0].time) else { break };
            let ended = open.remove(longest);
            if Ticket::from(&ended).origin != Origin::User {
                open.push(task(number, ended.work, now));
            }
            for task in open.iter().filter(|task| task.state == Queued) {
                assert!(now <= longest_wait.after(task.created_at), "seed {seed}: {:?} starves", task.procedure());
            }
        }
    }
}
