use std::collections::BTreeMap;

use daylily_control::delegation::{
    plan::Plan,
    steps::{Move, advance, complete, fall_back, next},
};
use daylily_core::{
    config::Config,
    delegated::{Act, ActState, DelegatedTask, ExternalAction, PlanStep, StepState::*},
    files::{BlobId, Content, Effect, Entry, FilePath},
};
use daylily_signal_schema::Fingerprint;
use fastrand::Rng;
use serde_json::json;

use crate::{START, overlap, pairs};

type Files = BTreeMap<FilePath, Entry>;

/// Steps that come after lower numbers only, in any order.
fn random_delegated(rng: &mut Rng) -> DelegatedTask {
    let step = |number| {
        let after: Vec<_> = (0..number).filter(|_| rng.u8(..6) == 0).map(|earlier| format!("{earlier}")).collect();
        let [read, write] =
            [(); 2].map(|()| Vec::from_iter(["/a", "/a/i", "/b", "/c", "/d", "/e"].get(rng.usize(..10))));
        json!({
            "id": format!("{number}"), "instruction": "do", "seconds": 9, "check": "reported", "after": after,
            "specialist": if rng.u8(..8) == 0 { "procedure" } else { "files" }, "procedure": "tidy",
            "grants": {"read": read, "write": write}, "fallback": rng.choice(["stop", "skip", "retry", "try this"]),
        })
    };
    let mut steps: Vec<_> = (0..7).map(step).collect();
    rng.shuffle(&mut steps);
    let plan = Plan::read(&json!({ "steps": steps })).unwrap();
    let steps = plan.steps(&[], &Config::default(), &[&"tidy".parse().unwrap()]).unwrap();
    DelegatedTask { steps: steps.into_iter().map(PlanStep::new).collect(), ..DelegatedTask::new(Fingerprint::of([])) }
}

fn disturbs(writer: &PlanStep, user: &PlanStep) -> bool {
    let (written, used) = (&writer.declared.grants.write, &user.declared.grants);
    let mut used = used.read.iter().chain(&used.write);
    writer.declared.run.is_some() || used.any(|path| written.iter().any(|own| overlap(own.as_str(), path.as_str())))
}

fn check_start(delegated: &DelegatedTask, step: &PlanStep, seed: u64) {
    let running: Vec<_> = delegated.steps.iter().filter(|step| step.state == Running).collect();
    assert!(running.len() <= 3, "seed {seed}: too many run");
    assert!(pairs(&running).all(|(a, b)| !disturbs(a, b) && !disturbs(b, a)), "seed {seed}: steps collide");
    assert!(step.declared.after.iter().all(|id| delegated.step(id).unwrap().is_finished()), "seed {seed}: too early");
    assert!(
        !delegated.is_pausing && delegated.steps.iter().all(|step| step.state != Failed),
        "seed {seed}: it must stop"
    );
    assert!(step.declared.run.is_none() || delegated.staged().is_empty(), "seed {seed}: a procedure misses changes");
    assert!(step.acts.is_empty(), "seed {seed}: what may have been sent is repeated");
}

/// Ends a running step in any of the ways. `seen` is the disk with all finished steps' changes.
fn end_step(delegated: &mut DelegatedTask, place: usize, seen: &mut Files, rng: &mut Rng) {
    let step = &mut delegated.steps[place];
    match rng.u8(..10) {
        0 => advance(step, rng.choice([Pending, Waiting]).unwrap()).unwrap(),
        1 | 2 => {
            let action = ExternalAction::Fetch("https://example.com".parse().unwrap());
            step.acts.extend(rng.bool().then_some(Act { action, state: ActState::Sent }));
            let had_fallen_back = step.has_fallen_back;
            let to = fall_back(step);
            assert!(!had_fallen_back || to == Failed, "a step has one fallback");
            advance(step, to).unwrap();
        }
        _ => {
            let write = |path: FilePath| {
                let content = Content::File { blob: BlobId::of(&[rng.u8(..3)]), size: 1 };
                let after = (rng.u8(..4) > 0).then_some(Entry::new(content, 0, START));
                let before = seen.remove(&path);
                seen.extend(after.clone().map(|after| (path.clone(), after)));
                Effect { path, before, after }
            };
            let paths = step.declared.grants.write.iter().map(|path| path.resolve("/".as_ref()).into());
            let effects = paths.map(write).collect();
            complete(delegated, place, [Fingerprint::of([]); 2], String::new(), effects).unwrap();
        }
    }
}

fn land(delegated: &mut DelegatedTask, disk: &mut Files, seed: u64) {
    assert!(delegated.steps.iter().all(|step| step.state != Running), "seed {seed}: it lands under a running step");
    for Effect { path, before, after } in delegated.staged() {
        assert_eq!(disk.remove(&path), before, "seed {seed}");
        disk.extend(after.map(|after| (path, after)));
    }
    delegated.steps.iter_mut().for_each(|step| step.is_landed = step.state == Done);
}

/// Returns how it ended.
fn play(seed: u64) -> Move {
    let mut rng = Rng::with_seed(seed);
    let (mut delegated, mut disk, mut seen) = (random_delegated(&mut rng), Files::new(), Files::new());
    for _ in 0..200 {
        delegated.is_pausing |= rng.u8(..20) == 0;
        let places =
            |state| (0..delegated.steps.len()).filter(|at| delegated.steps[*at].state == state).collect::<Vec<_>>();
        let (running, waiting) = (rng.choice(places(Running)), rng.choice(places(Waiting)));
        match next(&delegated, "/".as_ref()) {
            Move::Start(place) => {
                advance(&mut delegated.steps[place], Running).unwrap();
                check_start(&delegated, &delegated.steps[place], seed);
            }
            Move::Wait => end_step(&mut delegated, running.unwrap(), &mut seen, &mut rng),
            Move::WaitForUser => advance(&mut delegated.steps[waiting.unwrap()], Pending).unwrap(),
            Move::Pause => delegated.is_pausing = false,
            Move::Land => land(&mut delegated, &mut disk, seed),
            Move::Succeed => {
                assert!(delegated.steps.iter().all(PlanStep::is_finished) && disk == seen, "seed {seed}: work is lost");
                return Move::Succeed;
            }
            Move::Fail => {
                let is_in_vain = delegated.steps.iter().all(|step| step.state == Skipped);
                assert!(running.is_none() && (is_in_vain || !places(Failed).is_empty()), "seed {seed}: it gave up");
                return Move::Fail;
            }
        }
    }
    panic!("seed {seed}: it never ends");
}

#[test]
fn steps_keep_their_order_and_grants_apart_and_all_their_changes_land() {
    let successes = (0..150).filter(|seed| play(*seed) == Move::Succeed).count();
    assert!((30..120).contains(&successes), "the histories are one-sided: {successes} of 150 succeed");
}
