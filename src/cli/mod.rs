//! The command line.

mod add;
mod args;
mod ask;
mod colours;
mod decide;
mod demo;
mod doctor;
mod draft;
mod emit;
mod eval;
mod examples;
#[doc(hidden)]
pub mod exec;
mod expect;
#[doc(hidden)]
pub mod export;
mod fleet;
mod help;
#[doc(hidden)]
pub mod hook;
#[doc(hidden)]
pub mod ids;
mod import;
mod init;
mod man;
mod model;
mod notify;
mod open;
mod paths;
mod prefs;
mod progress;
mod run;
mod scan;
mod screen;
mod secrets;
#[doc(hidden)]
pub mod service;
mod session;
mod show;
mod signals;
mod start;
mod trial;
mod upkeep;

use std::{io::IsTerminal, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches};
use daylily_core::review::Ruling;
use daylily_daemon::{
    Error,
    api::{CaseChange, Steer, request},
};

use self::{
    args::{Cli, Command, Import},
    ids::ItemId::{Here, InFleet},
    session::Session,
};

/// How many rows a list shows to a person. With `--json` it is complete.
const ROWS_SHOWN: u32 = 40;

pub fn main() -> ExitCode {
    let Cli { json, command } =
        Cli::from_arg_matches(&help::command().get_matches()).unwrap_or_else(|error| error.exit());
    let outcome = match command {
        // These work whatever state the home is in.
        Command::Exec { name, stall, command } => return exec::run(name, stall, &command),
        Command::Hook { host } => hook::run(host),
        Command::Demo { review } => demo::play(json, review),
        Command::Mcp => crate::mcp::serve().map(|()| true),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "daylily", &mut script);
            screen::print(&script).map(|()| true)
        }
        Command::Man { folder } => man::write_all(&folder).map(|()| true),
        Command::Schema => screen::print(daylily_signal_schema::json_schema().as_bytes()).map(|()| true),
        // A mistake in config.toml must not disable the kill switch.
        Command::Halt => Session::unconfigured(json).and_then(|mut session| session.ask(request::Halt, show::done)),
        // Nor may it bar the way back to a backup.
        Command::Upkeep(action @ upkeep::Upkeep::Restore { .. }) => {
            Session::unconfigured(json).and_then(|mut session| upkeep::run(&mut session, action))
        }
        command => Session::open(json).and_then(|mut session| session.carry_out(command)),
    };
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            screen::complain(&format!("{error:#}"));
            ExitCode::from(if matches!(error.downcast_ref(), Some(Error::Usage(_))) { 2 } else { 1 })
        }
    }
}

fn usage(message: impl Into<String>) -> anyhow::Error {
    Error::Usage(message.into()).into()
}

impl Session {
    /// `false` means that the work failed, and the output says how.
    fn carry_out(&mut self, command: Command) -> Result<bool> {
        let latest = (!self.json).then_some(ROWS_SHOWN);
        match command {
            Command::Exec { .. }
            | Command::Hook { .. }
            | Command::Halt
            | Command::Demo { .. }
            | Command::Mcp
            | Command::Completions { .. }
            | Command::Man { .. }
            | Command::Schema => {
                unreachable!("these need no session")
            }
            Command::Init => init::run(self),
            Command::Start => start::run(self),
            Command::Status { all, fleet: true } => fleet::status(self, all),
            Command::Status { all, .. } if all || self.json => self.ask(request::Status, show::whole_status),
            Command::Status { .. } => self.ask(request::Glance, show::status),
            Command::Doctor { fix, yes } => doctor::run(self, fix, yes),

            Command::Resume => self.ask(request::Resume, show::done),
            Command::Ask(question) => ask::once(self, question.text.join(" "), &question.grants),
            Command::Chat(grants) => ask::chat(self, &grants),
            Command::Today { search } if search.is_empty() => self.ask(request::Today, show::today),
            Command::Today { search } => self.list(request::SearchDays { words: search.join(" ") }, show::turns),
            Command::Reminders { cancel } => ask::reminders(self, cancel),
            Command::Model { action } => model::run(self, action),
            Command::Export(args::Export::Failures) => {
                self.client.call(request::Failures)?.iter().try_for_each(screen::print_json).map(|()| true)
            }
            Command::Import(Import::Memory { file }) => prefs::import(self, &file),
            Command::Add(add) => add::run(self, *add),
            Command::Trial { name, trial } => trial::run(self, &name, &trial),
            Command::New { words, name } => draft::run(self, request::New { words: words.join(" "), name }),
            Command::Repair { name } => draft::run(self, request::Repair { name }),
            Command::Run(arguments) => run::run(self, arguments),
            Command::Undo { task } => self.list(request::Undo { task }, |screen, effects| {
                show::effects(screen, &format!("Undid {task}:"), effects)
            }),
            Command::Schedule { name, next } => self.list(request::Schedule { name, next: next.into() }, show::times),
            Command::Disable { name, until } => self.ask(request::Disable { name, until }, show::done),
            Command::Enable { name } => self.ask(request::Enable { name }, show::done),
            Command::Remove { name } => self.ask(request::Remove { name }, show::done),
            Command::Import(Import::Crontab { file, adopt, system }) => {
                import::crontab::run(self, file.as_deref(), &adopt, system)
            }
            Command::Import(Import::Systemd(adopt)) => import::systemd::run(self, &adopt),

            Command::Review { id: None, fleet: true } => fleet::inbox(self),
            Command::Review { id: None, .. }
                if !self.json && std::io::stdin().is_terminal() && std::io::stdout().is_terminal() =>
            {
                let items = self.fetch(request::Inbox, |screen, items| show::inbox(screen, items))?;
                decide::step_through(self, items.iter().map(|item| item.id).collect()).map(|()| true)
            }
            Command::Review { id: None, .. } => self.list(request::Inbox, show::inbox),
            Command::Review { id: Some(Here(id)), .. } => self.ask(request::Review { id }, show::item),
            Command::Review { id: Some(InFleet(id)), .. } => fleet::item(self, id),
            Command::Approve { id, accept_changes, only } if only.is_empty() => {
                decide::rule(self, id, Ruling::Approve { accept_changes })
            }
            Command::Approve { id, only, .. } => decide::rule(self, id, Ruling::ApproveSteps(only)),
            Command::Reject { id, reason } => decide::rule(self, id, Ruling::Reject { reason }),
            Command::Propose { name, again } => self.ask(request::Propose { name, again }, show::item),
            Command::Try { name, case } => Ok(self.fetch(request::Try { name, case }, show::tried)?.run.is_done()),
            Command::Cases(args::Cases { name, pin, unpin, drop }) => {
                let changes = [(CaseChange::Pin, pin), (CaseChange::Unpin, unpin), (CaseChange::Drop, drop)];
                self.list(
                    request::Cases {
                        name,
                        change: changes.into_iter().find_map(|(change, case)| Some((change, case?))),
                    },
                    show::cases,
                )
            }
            Command::Expect(arguments) => expect::run(self, arguments),
            Command::Rollback { name } => self.ask(request::Rollback { name }, show::done),
            Command::Checkout { name } => self.ask(request::Checkout { name }, show::done),

            Command::Tasks => self.list(request::Tasks { latest }, show::tasks),
            Command::Task(action) => {
                let (task, how) = match action {
                    args::Task::Pause { task } => (task, Steer::Pause),
                    args::Task::Resume { task } => (task, Steer::Resume),
                    args::Task::Cancel { task } => (task, Steer::Cancel),
                    args::Task::Fork { task, before } => (task, Steer::Fork { before }),
                    args::Task::Rewind { task, before } => (task, Steer::Rewind { before }),
                };
                decide::carry_out(self, request::Steer { task, how })
            }
            Command::Trace { task } => self.ask(request::Trace { task }, show::trace),
            Command::Signals { follow: false } => self.list(request::Signals { latest }, show::signals),
            Command::Signals { follow: true } => signals::follow(self),
            Command::Open => open::run(self),
            Command::Service(action) => service::run(self, action),
            Command::Upkeep(action) => upkeep::run(self, action),
            Command::Export(args::Export::Crontab) => export::crontab(self),
            Command::Notify(notify::Notify::Add(channel)) => notify::add(self, channel),
            Command::Fleet(action) => fleet::run(self, action),
            Command::Notices => self.list(request::Notices, show::notices),
            Command::Emit => emit::run(self),
            Command::Scan(what) => scan::run(self, &what),
            Command::Audit(args::Audit::Verify) => Ok(self.fetch(request::Audit, show::audit)?.broken_at.is_none()),

            Command::Tell { lasting, text } => prefs::tell(self, text.join(" "), lasting),
            Command::Prefs { action } => prefs::run(self, action),
            Command::Consolidate => self.ask(request::Consolidate, show::night),
        }
    }
}
