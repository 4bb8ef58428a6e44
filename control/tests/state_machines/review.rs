use std::{collections::BTreeMap, path::PathBuf};

use daylily_control::review::{approve, roll_back, still_to_do, turned_down};
use daylily_core::{
    files::BlobId,
    id::{Id, ProposalId, TaskId},
    procedure::{Bundle, BundleFile, Procedure},
    review::{Author, CaseResult, Change, Decision, Outcome::*, Proposal, Verdict},
    task::{Run, Task, Trigger, Work},
    toml::TomlFile,
};
use daylily_signal_schema::{Signal, SignalKind, Source};
use fastrand::Rng;

use crate::{START, pairs, task};

fn bundle(content: u8) -> Bundle {
    let script = BundleFile { blob: BlobId::of(&[content]), executable: true };
    let files = BTreeMap::from([(PathBuf::from("script").into(), script)]);
    Bundle::new(files, &TomlFile::new("", b"run = './script'").unwrap()).unwrap()
}

fn random_proposal(number: u32, bundle: Bundle, live: Option<&Procedure>, rng: &mut Rng) -> Proposal {
    let case = |_| CaseResult {
        outcome: rng.choice([Same, Changed, Broken, Fixed, StillFailing, Unreplayable]).unwrap(),
        ..CaseResult::new(TaskId::from_number(1), String::new())
    };
    let cases: Vec<_> = (0..2).map(case).collect();
    Proposal {
        id: ProposalId::from_number(number),
        procedure: "tidy".parse().unwrap(),
        made_at: START,
        change: Change { bundle, author: Author::Model, reasons: Vec::new(), moves: Vec::new() },
        base: live.map(|procedure| procedure.live.number),
        verdict: Verdict::of(&cases, &[]),
        cases,
        proof: None,
        decision: Decision::Pending,
    }
}

#[test]
fn only_what_was_approved_against_the_live_version_goes_live() {
    let (bundles, mut rollbacks): (Vec<_>, _) = ((0..6).map(bundle).collect(), 0);
    for seed in 0..40 {
        let (mut rng, mut procedure) = (Rng::with_seed(seed), None);
        // By place: each proposal, and the one that was live at its replay. Then those in force, the live one last.
        let (mut proposals, mut replayed_on, mut in_force) = (Vec::<Proposal>::new(), Vec::new(), Vec::<usize>::new());
        for number in 1..60 {
            let recent = rng.choice(proposals.len().saturating_sub(3)..proposals.len());
            match (rng.u8(..10), recent) {
                (0..4, Some(place)) => {
                    let (proposal, accepts_changes) = (&mut proposals[place], rng.bool());
                    let is_harmless = proposal.cases.iter().all(|case| !matches!(case.outcome, Changed | Broken));
                    let may_go_live = proposal.decision == Decision::Pending
                        && replayed_on[place] == in_force.last().copied()
                        && (is_harmless || accepts_changes);
                    let approved = approve(proposal, procedure.as_ref(), accepts_changes, START);
                    assert_eq!(approved.is_ok(), may_go_live, "seed {seed}: {approved:?}");
                    if let Ok(approved) = approved {
                        (proposal.decision, procedure) = (Decision::Approved, Some(approved));
                        in_force.push(place);
                    }
                }
                (4, Some(place)) if proposals[place].decision == Decision::Pending => {
                    proposals[place].decision = rng.choice([Decision::Rejected, Decision::Withdrawn]).unwrap();
                }
                (5, _) => {
                    let Some(earlier) = procedure.as_ref().and_then(|live| roll_back(live, START)) else { continue };
                    let dropped = &proposals[in_force.pop().unwrap()].change.bundle;
                    let is_kept = in_force.iter().any(|place| proposals[*place].change.bundle == *dropped);
                    let is_turned_down = turned_down(&proposals, Some(&earlier)).any(|bundle| bundle == dropped);
                    assert!(is_kept || is_turned_down, "seed {seed}: what was rolled back may be proposed again");
                    (procedure, rollbacks) = (Some(earlier), rollbacks + 1);
                }
                _ => {
                    let bundle = rng.choice(&bundles).unwrap().clone();
                    proposals.push(random_proposal(number, bundle, procedure.as_ref(), &mut rng));
                    replayed_on.push(in_force.last().copied());
                }
            }
            let live = procedure.as_ref().map(|procedure| (procedure.live.proposal, &procedure.live.bundle));
            let approved = in_force.last().map(|place| (proposals[*place].id, &proposals[*place].change.bundle));
            assert_eq!(live, approved, "seed {seed}");
        }
    }
    assert!(rollbacks > 40, "the histories are too tame: {rollbacks} rollbacks");
}

#[test]
fn each_missed_piece_of_work_is_made_up_for_once() {
    let file = |name| Trigger::File { path: PathBuf::from(name).into() };
    let signal =
        |subject| Trigger::Signal { signal: Signal::new(SignalKind::TOOL_FAILED, Source::Log, subject, START) };
    let triggers = [Trigger::Schedule { due: START }, file("/a"), file("/b"), signal("a"), signal("b")];
    let work = |task: &Task| task.run().map(|run| (run.trigger.clone(), run.left_traces())).unwrap();
    for seed in 0..100 {
        let mut rng = Rng::with_seed(seed);
        let failure = |number| {
            let mut run = Run::new("tidy".parse().unwrap(), rng.choice(&triggers).unwrap().clone(), Vec::new());
            run.may_have_sent = rng.u8(..4) == 0;
            task(number, Work::Run(run.into()), START)
        };
        let failed: Vec<_> = (0..6).map(failure).collect();
        let kept: Vec<_> = still_to_do(&failed).into_iter().map(work).collect();
        assert!(pairs(&kept).all(|(one, other)| one.0 != other.0), "seed {seed}: work is done twice");
        for (trigger, must_ask) in failed.iter().map(work) {
            let is_kept = kept.iter().any(|(kept, asks)| *kept == trigger && (*asks || !must_ask));
            assert!(is_kept, "seed {seed}: {trigger:?} is lost, or repeated unasked");
        }
    }
}
