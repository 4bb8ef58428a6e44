//! Trying a procedure's folder to find its grants: `daylily trial`, and the same within `add` and `import`.

use std::io::IsTerminal;

use anyhow::Result;
use daylily_core::{files::FilePath, procedure::ProcedureName, words::list};
use daylily_daemon::api::{ReviewItem, TrialReport, request};
use serde::Serialize;

use super::{
    Session,
    args::TrialOptions,
    paths::input_file,
    screen::{PLAIN, Screen, WARNING, confirms},
    show,
};

#[derive(Serialize)]
struct Retried {
    proposal: Option<ReviewItem>,
    trial: TrialReport,
}

/// A new folder that has been tried, and proposed.
#[derive(Serialize)]
pub struct Tried {
    #[serde(flatten)]
    pub proposal: ReviewItem,
    pub trial: Option<TrialReport>,
    /// Why there was no trial.
    pub untried: Option<String>,
}

pub fn run(session: &mut Session, name: &ProcedureName, options: &TrialOptions) -> Result<bool> {
    let file = options.sample.as_deref().map(input_file).transpose()?;
    let trial = try_folder(session, name, file, options.for_real)?;
    // A trial that finds nothing new leaves nothing to decide.
    let proposal = session.client.call(request::Propose { name: name.clone(), again: true });
    let proposal =
        if trial.suggested.is_empty() { proposal.ok().filter(|it| !it.choices.is_empty()) } else { Some(proposal?) };
    session.present(&Retried { proposal, trial }, |screen, Retried { proposal, trial }| {
        show_trial(screen, name.as_str(), trial);
        match proposal {
            Some(proposal) => show::item(screen, &ReviewItem { tried: None, ..proposal.clone() }),
            None => screen.line("It has all the grants that the trial calls for."),
        }
    })?;
    Ok(true)
}

/// With `for_real`, the user has agreed to one real run. Otherwise they are asked at a terminal, if one would show more.
fn try_folder(
    session: &mut Session,
    name: &ProcedureName,
    file: Option<FilePath>,
    for_real: bool,
) -> Result<TrialReport> {
    let trial = |for_real| request::Trial { name: name.clone(), file: file.clone(), for_real };
    let report = session.client.call(trial(for_real))?;
    let can_ask = !session.json && std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
    if can_ask && !for_real && report.is_cut_short() {
        let unsent = list(&report.unsent);
        if confirms(&format!(
            "The trial of {name} sent nothing to {unsent}, so it could not see what comes after. One real run would show \
             that: it sends, and changes files with no undo. Run it now"
        ))? {
            return Ok(session.client.call(trial(true))?);
        }
    }
    Ok(report)
}

pub fn try_and_propose(
    session: &mut Session,
    name: &ProcedureName,
    file: Option<FilePath>,
    for_real: bool,
) -> Result<Tried> {
    let tried = try_folder(session, name, file, for_real);
    let untried = tried.as_ref().err().map(ToString::to_string);
    Ok(Tried { untried, trial: tried.ok(), ..propose(session, name)? })
}

pub fn propose(session: &mut Session, name: &ProcedureName) -> Result<Tried> {
    let proposal = session.client.call(request::Propose { name: name.clone(), again: true })?;
    Ok(Tried { proposal, trial: None, untried: None })
}

pub fn show_tried(screen: &mut Screen, Tried { proposal, trial, untried }: &Tried) {
    untried.iter().for_each(|why| {
        screen.styled(WARNING, 0, format!("It was not tried, so its grants are only those that you gave: {why}"))
    });
    trial.iter().for_each(|trial| show_trial(screen, &proposal.subject, trial));
    // The user has just handed this code over, and need not be shown it back.
    show::item(screen, &ReviewItem { diff: None, tried: None, ..proposal.clone() });
}

fn show_trial(screen: &mut Screen, name: &str, report: &TrialReport) {
    let TrialReport { run, suggested, was_real, fallback, .. } = report;
    let (sort, effects) = match was_real {
        true => ("One real run, which was watched", "It changed"),
        false => ("A trial run, which changed and sent nothing", "It would change"),
    };
    let state =
        if report.is_cut_short() { "it got as far as its first request".to_owned() } else { run.state.to_string() };
    screen.heading(format!("{sort}: {state}"));
    suggested.iter().for_each(|grant| screen.styled(PLAIN, 2, format!("added to procedure.toml: it {grant}")));
    show::run_in_full(screen, run, effects);
    let advice = match fallback {
        Some(why) => Some(format!("It cannot have the whole protection: {why}.")),
        None if report.is_cut_short() => Some(format!(
            "What it needs after that was read from its text. `daylily trial {name} --for-real` runs it once to see."
        )),
        None => (!run.is_done()).then(|| {
            format!(
                "If it needs files that lay beside the script, copy them into its folder. Then `daylily trial {name}`."
            )
        }),
    };
    screen.section("Before you approve it", WARNING, advice);
}
