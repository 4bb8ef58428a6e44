//! Which protections hold for a procedure. For each that does not, why, and what the user can do about it.

use daylily_core::{
    case::{Basis, CaseSummary},
    procedure::{
        Procedure, Writes,
        protection::{Degree, Protection, Safeguard},
    },
    words::count,
};

use crate::expectations::LEAST_HISTORY;

/// `cases` are the procedure's, oldest first.
pub fn of(procedure: &Procedure, cases: &[CaseSummary]) -> Vec<Protection> {
    let (name, manifest) = (&procedure.name, procedure.manifest());
    let good: Vec<_> = cases.iter().filter(|case| case.succeeded && case.basis != Basis::Outdated).collect();
    let run_it = || match manifest.on.file {
        Some(_) => format!("Wait for its next file, or use `daylily run {name} --file PATH`."),
        None => format!("Wait for its next run, or use `daylily run {name}`."),
    };
    let shortfall = |safeguard| match safeguard {
        _ if !manifest.sandbox => Some((
            Degree::No,
            "it has sandbox = false".to_owned(),
            format!("`daylily trial {name}` finds the grants that it needs, and proposes it confined."),
        )),
        Safeguard::Confined => None,
        Safeguard::Undo => (manifest.writes == Writes::Direct).then(|| {
            let step = "Remove that line if a dry run shows that it does not need it.";
            (Degree::No, "it has writes = \"direct\"".to_owned(), step.to_owned())
        }),
        Safeguard::Replay => match good.last() {
            None => Some((Degree::NotYet, "it has no good run on record".to_owned(), run_it())),
            Some(CaseSummary { unreplayable: Some(why), .. }) => {
                let degree = if good.iter().all(|it| it.unreplayable.is_some()) { Degree::No } else { Degree::Partly };
                let step = "To have the rest replayed, move that part to a procedure that runs `after` this one.";
                Some((degree, why.clone(), step.to_owned()))
            }
            Some(latest) => latest.partial.then(|| {
                let why = "a grant is too large to record, so its past runs hold only some of their files";
                (Degree::Partly, why.to_owned(), "Grant smaller folders.".to_owned())
            }),
        },
        Safeguard::Expectations => (good.len() < LEAST_HISTORY).then(|| {
            let why = format!("they take {}", count(LEAST_HISTORY - good.len(), "more good run"));
            (Degree::NotYet, why, run_it())
        }),
    };
    let protection = |safeguard| match shortfall(safeguard) {
        None => Protection { safeguard, holds: Degree::Yes, reason: None, next_step: None },
        Some((holds, reason, step)) => Protection { safeguard, holds, reason: Some(reason), next_step: Some(step) },
    };
    Safeguard::ALL.map(protection).into()
}
