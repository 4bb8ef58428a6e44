//! Small values for the tests of this crate.

use std::{collections::BTreeMap, path::PathBuf};

use daylily_core::{
    files::BlobId,
    id::{Id, ProposalId, TaskId},
    procedure::{Bundle, BundleFile, Procedure},
    review::{Author, CaseResult, Change, Decision, Outcome, Proposal, Verdict},
    task::{Run, Trigger},
    toml::TomlFile,
};
use jiff::Timestamp;

pub const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

/// `settings` are further lines of its manifest.
pub fn bundle(settings: &str) -> Bundle {
    let manifest = format!("run = './script'\n{settings}");
    let script = BundleFile { blob: BlobId::of(manifest.as_bytes()), executable: true };
    let files = BTreeMap::from([(PathBuf::from("script").into(), script)]);
    Bundle::new(files, &TomlFile::new("", manifest.as_bytes()).unwrap()).unwrap()
}

pub fn proposal(bundle: Bundle, author: Author, live: Option<&Procedure>) -> Proposal {
    Proposal {
        id: ProposalId::from_number(live.map_or(1, |live| live.latest_number + 1)),
        procedure: "tidy".parse().unwrap(),
        made_at: NOW,
        change: Change { bundle, author, reasons: Vec::new(), moves: Vec::new() },
        base: live.map(|procedure| procedure.live.number),
        cases: Vec::new(),
        verdict: Verdict::Untested,
        proof: None,
        decision: Decision::Pending,
    }
}

/// A procedure that has had a version with each of these settings, and has the last one live.
pub fn procedure(versions: &[&str]) -> Procedure {
    let approve = |live: Option<Procedure>, settings: &&str| {
        let proposal = proposal(bundle(settings), Author::User, live.as_ref());
        crate::review::approve(&proposal, live.as_ref(), false, NOW).ok()
    };
    versions.iter().fold(None, approve).unwrap()
}

/// The first attempt of a scheduled run of the live version.
pub fn run(procedure: &Procedure) -> Run {
    let mut run = Run::new(procedure.name.clone(), Trigger::Schedule { due: NOW }, Vec::new());
    (run.version, run.attempt) = (Some(procedure.live.number), 1);
    run
}

pub fn case(task: u32, outcome: Outcome) -> CaseResult {
    CaseResult { outcome, ..CaseResult::new(TaskId::from_number(task), String::new()) }
}
