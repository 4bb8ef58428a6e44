//! `daylily ask`, `chat` and `reminders`.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use daylily_core::{
    chat::UserMessage,
    config,
    files::UserPath,
    id::{ReviewId, TaskId},
    words::{capitalised, visible},
};
use daylily_daemon::api::{Answer, Progress, RunReport, request};
use jiff::tz::TimeZone;
use rustyline::{DefaultEditor, error::ReadlineError};

use super::{
    Session, args,
    colours::Coloured,
    decide,
    paths::from_home,
    screen::{self, BAD, DIM, Screen, WARNING},
    show,
};

pub fn once(session: &mut Session, text: String, grants: &args::TaskGrants) -> Result<bool> {
    let grants = grants_of(session, grants)?;
    Ok(!turn(session, text.into(), grants)?.has_failed())
}

/// From a pipe it takes a message a line, and asks nothing.
pub fn chat(session: &mut Session, grants: &args::TaskGrants) -> Result<bool> {
    let (grants, is_interactive) = (grants_of(session, grants)?, io::stdin().is_terminal() && !session.json);
    let mut editor = DefaultEditor::new()?;
    let mut has_all_gone_well = true;
    loop {
        let line = match editor.readline(if is_interactive { "> " } else { "" }) {
            Ok(line) if line.trim().is_empty() => continue,
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(has_all_gone_well || is_interactive),
            Err(error) => return Err(error.into()),
        };
        editor.add_history_entry(&line)?;
        match turn(session, line.into(), grants.clone()) {
            Ok(answer) if is_interactive => {
                let waiting =
                    answer.reports.iter().flat_map(|report| &report.approvals).map(|id| ReviewId::Approval(*id));
                decide::step_through(session, waiting.collect())?;
            }
            Ok(answer) => has_all_gone_well &= !answer.has_failed(),
            Err(error) if is_interactive && session.config.model.is_some() => screen::complain(&format!("{error:#}")),
            Err(error) => return Err(error),
        }
        session.client.let_go();
    }
}

fn grants_of(session: &Session, grants: &args::TaskGrants) -> Result<config::TaskGrants> {
    let paths = |paths: &[std::path::PathBuf]| -> Result<Vec<UserPath>> {
        paths.iter().map(|path| Ok(from_home(path, &session.home().user)?.parse()?)).collect()
    };
    Ok(config::TaskGrants {
        read: paths(&grants.read)?,
        write: paths(&grants.write)?,
        hosts: grants.host.clone(),
        servers: Vec::new(),
    })
}

pub fn turn(session: &mut Session, message: UserMessage, grants: config::TaskGrants) -> Result<Answer> {
    let mut ticker = Ticker { is_silent: session.json, said: String::new() };
    let answer = session.client.follow(request::Ask { message, grants }, |progress| ticker.show(progress))?;
    let zone = session.config.zone();
    let was_streamed = ticker.said.trim_end().ends_with(answer.answer.trim());
    ticker.end_line();
    session.present(&answer, |screen, answer| {
        if !was_streamed {
            screen.line(&answer.answer);
        }
        account(screen, answer, &zone);
    })?;
    Ok(answer)
}

/// What the daemon saw, which comes after whatever the model said.
fn account(screen: &mut Screen, answer: &Answer, zone: &TimeZone) {
    answer.warnings.iter().for_each(|warning| screen.styled(WARNING, 0, warning));
    answer.failure.iter().for_each(|failure| screen.styled(BAD, 0, format!("No answer: {failure}")));
    answer.reports.iter().for_each(|report| outcome(screen, report));
    answer.reminders.iter().for_each(|it| screen.line(format!("Set {}", it.describe(zone))));
    answer.cancelled_reminders.iter().for_each(|it| screen.line(format!("Cancelled {}", it.describe(zone))));
    if answer.effects.is_empty() && answer.reminders.is_empty() && answer.cancelled_reminders.is_empty() {
        let has_sent = answer.reports.iter().any(|report| !report.requests.is_empty());
        screen.styled(DIM, 0, if has_sent { "No file changed." } else { "Nothing changed." });
    }
    answer.questions.iter().for_each(|open| show::open_question(screen, open));
}

fn outcome(screen: &mut Screen, report: &RunReport) {
    show::run_outcome(screen, report, "Changed");
    report.task.iter().for_each(|task| screen.styled(report.state.style(), 0, format!("{task}: {}", report.state)));
}

pub fn reminders(session: &mut Session, cancel: Option<u32>) -> Result<bool> {
    let zone = session.config.zone();
    match cancel {
        Some(number) => session.ask(request::CancelReminder { number }, |screen, it| {
            screen.line(format!("Cancelled {}", it.describe(&zone)))
        }),
        None => session.list(request::Reminders, |screen, reminders| match reminders {
            [] => screen.line("No reminder is set."),
            _ => reminders.iter().for_each(|it| screen.line(capitalised(&it.describe(&zone)))),
        }),
    }
}

/// Waits for a task that goes on, and shows how it ends.
pub fn follow(session: &mut Session, task: TaskId) -> Result<RunReport> {
    let mut ticker = Ticker { is_silent: session.json, said: String::new() };
    let report = session.client.follow(request::Await { task }, |progress| ticker.show(progress))?;
    if !session.json {
        session.present(&report, |screen, report| {
            screen.line(&report.stdout);
            outcome(screen, report);
        })?;
    }
    Ok(report)
}

/// Shows an answer as it comes.
struct Ticker {
    is_silent: bool,
    said: String,
}

impl Ticker {
    fn show(&mut self, progress: Progress) {
        match progress {
            _ if self.is_silent => {}
            Progress::Text(text) => {
                let _ = screen::print(text.split('\n').map(visible).collect::<Vec<_>>().join("\n").as_bytes());
                self.said += &text;
            }
            Progress::Step(line) if io::stderr().is_terminal() => {
                self.end_line();
                let _ = writeln!(anstream::stderr(), "{DIM}{}{DIM:#}", visible(&line));
            }
            Progress::Step(_) | Progress::Stage(_) => self.end_line(),
        }
    }

    fn end_line(&mut self) {
        if !self.said.is_empty() && !self.said.ends_with('\n') {
            self.show(Progress::Text("\n".into()));
        }
    }
}
