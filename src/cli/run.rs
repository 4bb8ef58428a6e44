//! `daylily run`.

use std::io::IsTerminal;

use anyhow::Result;
use daylily_core::{files::FilePath, procedure::ProcedureName, words::count};
use daylily_daemon::api::{RunReport, request};

use super::{
    Session, args,
    colours::Coloured,
    paths::input_file,
    screen::{self, PLAIN},
    show,
};

pub fn run(session: &mut Session, arguments: args::Run) -> Result<bool> {
    let args::Run { name, file, dry_run, existing, yes } = arguments;
    if !existing {
        let report = run_once(session, &name, file.as_deref().map(input_file).transpose()?, dry_run)?;
        return session.present(&report, |_, _| ()).map(|()| report.is_done());
    }
    let files = session.client.call(request::Existing { name: name.clone() })?;
    if files.is_empty() || !(yes || dry_run) {
        session.present(&files, |screen, files| {
            files.iter().for_each(|file| screen.line(screen.path(file)));
            screen.line(match files.len() {
                0 => format!("No file is waiting for {name}."),
                many => format!(
                    "Nothing has run. --dry-run shows what {name} would do with {}, and --yes runs it.",
                    count(many, "file")
                ),
            });
        })?;
        return Ok(true);
    }
    let reports =
        files.into_iter().map(|file| run_once(session, &name, Some(file), dry_run)).collect::<Result<Vec<_>>>()?;
    session.present(&reports, |_, _| ()).map(|()| reports.iter().all(RunReport::is_done))
}

fn run_once(session: &mut Session, name: &ProcedureName, file: Option<FilePath>, dry_run: bool) -> Result<RunReport> {
    let (name, on) =
        (name.clone(), file.as_ref().map(|file| format!(" on {}", session.screen().path(file))).unwrap_or_default());
    let report = if dry_run {
        session.client.call(request::DryRun { name, file })?
    } else {
        session.client.call(request::Run { name, file })?
    };
    if session.json {
        return Ok(report);
    }
    // What the script printed goes where it would have gone, so that `daylily run NAME > file` works.
    if std::io::stdout().is_terminal() {
        let mut output = session.screen();
        output.line(&report.stdout);
        output.print()?;
    } else {
        screen::print(report.stdout.as_bytes())?;
    }
    let mut account = session.screen();
    account.styled(PLAIN, 0, &report.stderr);
    show::run_outcome(&mut account, &report, if dry_run { "It would change" } else { "Changed" });
    let ending = match report.task {
        Some(task) => format!("{task}{on}: {}", report.state),
        None => format!("dry run{on}: {}; nothing was changed or sent", report.state),
    };
    account.styled(report.state.style(), 0, ending);
    account.print_to_stderr().map(|()| report)
}
