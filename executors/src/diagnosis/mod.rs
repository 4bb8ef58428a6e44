//! The specialist that reads an incident's evidence, and says how what failed differs from what worked.
//!
//! Its input is other people's files and error text, so it runs in the sandbox with no grants, like any specialist.

#[doc(hidden)]
pub mod shape;

use std::{collections::BTreeMap, fs, path::Path};

use daylily_core::{
    cancel::CancelToken,
    case::Case,
    files::{BlobId, Entry, Op, Snapshot, telling},
    procedure::{Bundle, BundleFile, Limits, MANIFEST_FILE},
    run::Answer,
    toml::TomlFile,
    units::Size,
    words::list,
};
use daylily_signal_schema::{Fingerprint, Signal};
use serde::{Deserialize, Serialize};

use self::shape::Shape;
use crate::{
    Context, ExecError, Host,
    error::{Result, refuse},
    sandbox::{Program, Spec, launch},
    staging::{Disk, Stage, WORK_FOLDER},
};

const BRIEF_FILE: &str = "brief.json";
const MAX_INPUTS: usize = 5;
const MAX_GOOD_RUNS: usize = 5;
/// Larger input is not looked into to tell cases apart.
const MAX_SHAPED: Size = Size::mebibytes(1);

/// What the specialist is given. Each blob is a file beside it, named by its hash.
#[derive(Serialize, Deserialize)]
struct Brief {
    errors: Vec<String>,
    /// Files that changed shortly before the trouble began.
    changed: Vec<String>,
    inputs: Vec<Input>,
}

#[derive(Serialize, Deserialize)]
struct Input {
    label: String,
    failing: BlobId,
    /// Latest first.
    worked: Vec<BlobId>,
}

/// `failure` is the latest failed run and `cases` all of them, if the incident is about a procedure.
pub fn diagnose(
    host: &Host,
    evidence: &[Signal],
    changed: Vec<String>,
    failure: Option<&Case>,
    cases: &[Case],
    cancel: &CancelToken,
) -> Result<Vec<String>> {
    let inputs = failure.map(|failure| differing_inputs(host, failure, cases)).unwrap_or_default();
    let brief = Brief { errors: evidence.iter().map(|signal| signal.text.clone()).collect(), changed, inputs };
    let bundle = package(host, &brief)?;
    let stage =
        Stage::bare(host, &bundle)?
            .lay_out(host, &bundle, &Snapshot::default(), Disk::Recorded, Vec::new(), |_| Ok(()))?;
    let spec = Spec {
        program: Program::Diagnose,
        environment: BTreeMap::new(),
        folder: stage.seen(WORK_FOLDER),
        limits: Limits::DEFAULT,
        stage: stage.scale(),
        confinement: stage.confinement(),
    };
    let report = launch(&spec, cancel)?;
    if let Some(failure) = report.failure {
        refuse!("the specialist {failure} {}", report.stderr.trim());
    }
    serde_json::from_str(&report.stdout).trying("read the specialist's findings")
}

fn package(host: &Host, brief: &Brief) -> Result<Bundle> {
    const MANIFEST: &[u8] = b"run = \"diagnose\"";
    let stored =
        serde_json::to_vec(brief).map_err(Into::into).and_then(|json| host.blobs.put(&json)).trying("write a brief")?;
    let inputs = brief.inputs.iter().flat_map(|input| input.worked.iter().chain([&input.failing]));
    let files = inputs.map(|blob| (blob.to_string(), *blob)).chain([(BRIEF_FILE.to_owned(), stored)]);
    let files = files.map(|(name, blob)| (Path::new(&name).into(), BundleFile { blob, executable: false })).collect();
    let bundle = TomlFile::new(MANIFEST_FILE, MANIFEST).and_then(|manifest| Bundle::new(files, &manifest));
    bundle.map_err(|error| ExecError::Refused(error.to_string()))
}

/// The trigger file, the services' answers, and the read-granted files that are not what they were.
fn differing_inputs(host: &Host, failure: &Case, cases: &[Case]) -> Vec<Input> {
    let good: Vec<_> = cases.iter().rev().filter(|case| case.result.succeeded()).take(MAX_GOOD_RUNS).collect();
    let mut inputs = Vec::new();
    let mut add = |label: String, pick: &dyn Fn(&Case) -> Option<BlobId>| {
        let worked: Vec<_> = good.iter().filter_map(|case| pick(case)).collect();
        let failing = pick(failure).filter(|failing| !worked.is_empty() && !worked.contains(failing));
        inputs.extend(failing.map(|failing| Input { label, failing, worked }));
    };
    if let Some((path, _)) = failure.input() {
        add(host.short(path), &|case| case.input()?.1.blob());
    }
    for (place, exchange) in failure.result.exchanges.iter().enumerate() {
        add(
            format!("the answer to {}", exchange.request_line()),
            &|case| match case.result.exchanges.get(place)?.answer {
                Answer::Response { status: 200..300, body, .. } => Some(body),
                _ => None,
            },
        );
    }
    let read =
        failure.snapshot.roots.iter().filter(|root| !root.writable && failure.trigger.file() != Some(&root.named));
    for (path, _) in read.flat_map(|root| failure.snapshot.under(&root.real)) {
        add(host.short(path), &|case| case.snapshot.entries.get(path)?.blob());
    }
    inputs.truncate(MAX_INPUTS);
    inputs
}

/// The specialist's own `main`, inside the sandbox.
pub(crate) fn specialist() -> i32 {
    match findings().and_then(|findings| Ok(serde_json::to_string(&findings)?)) {
        Ok(json) => {
            println!("{json}");
            0
        }
        Err(error) => {
            eprintln!("{error}");
            1
        }
    }
}

fn findings() -> std::io::Result<Vec<String>> {
    let brief: Brief = serde_json::from_slice(&fs::read(BRIEF_FILE)?)?;
    let shape = |blob: &BlobId| fs::read(blob.to_string()).map(|bytes| Shape::of(&bytes));
    let mut findings = Vec::new();
    for input in &brief.inputs {
        let worked = input.worked.iter().map(shape).collect::<std::io::Result<Vec<_>>>()?;
        findings.push(match shape(&input.failing)?.differences(&worked).as_slice() {
            [] => format!("{} has the form of those that worked, so only its values differ.", input.label),
            differences => format!("{} differs from those that worked: {}.", input.label, differences.join("; ")),
        });
    }
    let is_named = |path: &&String| {
        // Tools name files from the project's root, so the last two parts are as much as can be expected.
        let parts: Vec<_> = path.rsplit('/').take(2).collect();
        let ending = parts.into_iter().rev().collect::<Vec<_>>().join("/");
        brief.errors.iter().any(|error| error.contains(&ending))
    };
    let (named, others): (Vec<_>, Vec<_>) = brief.changed.iter().partition(is_named);
    if !named.is_empty() {
        findings.push(format!("Changed just before, and named in the error: {}.", list(named)));
    } else if !others.is_empty() {
        findings.push(format!("Changed just before: {}.", list(others)));
    }
    Ok(findings)
}

/// Equal for runs with the same sort of input and the same sort of result.
pub fn variety(host: &Host, case: &Case) -> Fingerprint {
    let input = case.input().map(|(path, entry)| {
        let content = entry.blob().filter(|_| entry.size() <= MAX_SHAPED.0).and_then(|blob| host.blobs.get(blob).ok());
        let is_ascii = content.as_ref().map(|bytes| bytes.is_ascii());
        format!(
            "{:?} {} {is_ascii:?} {:?}",
            path.extension(),
            Entry::size(entry).max(1).ilog(16),
            content.map(|bytes| Shape::of(&bytes))
        )
    });
    let result = &case.result;
    let ops = [Op::Create, Op::Modify, Op::Delete]
        .map(|op| telling(&result.effects).filter(|effect| effect.op() == op).take(2).count());
    let statuses = result.exchanges.iter().take(3).map(|exchange| match exchange.answer {
        Answer::Response { status, .. } => status,
        _ => 0,
    });
    let said = [result.stdout.is_empty(), result.stderr.is_empty(), result.notices.is_empty()];
    let outcome = format!("{:?} {ops:?} {:?} {said:?}", result.failure, statuses.collect::<Vec<_>>());
    Fingerprint::of([input.unwrap_or_default().as_str(), &outcome])
}
