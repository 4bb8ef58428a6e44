//! `daylily forget`, `backup` and `restore`.

use std::{
    io::IsTerminal,
    path::{Path, PathBuf},
};

use anyhow::Result;
use daylily_core::{
    units::Size,
    words::{count, list},
};
use daylily_daemon::{
    Client,
    api::{Forgettable, Forgotten, Progress, Restored, request},
};

use super::{
    Session, paths,
    progress::Stopwatch,
    screen::{self, BOLD, DIM, PLAIN, Screen, WARNING},
};

#[derive(clap::Subcommand)]
pub enum Upkeep {
    /// Erase a task, or a file or folder, from all that Daylily keeps
    #[command(after_help = "Examples:\n  daylily forget t12\n  daylily forget ~/Documents/private")]
    Forget {
        /// A task's id, or a path, which need not exist. For a file with a name like t12, write ./t12
        #[arg(value_name = "TASK|PATH")]
        what: PathBuf,
        /// Only show what would go
        #[arg(long)]
        dry_run: bool,
        /// Do not ask, even on a terminal
        #[arg(long, short)]
        yes: bool,
    },
    /// Copy the store, settings, preferences and procedures to a new folder
    Backup { folder: PathBuf },
    /// Go back to a backup, and set aside what is there now
    Restore {
        #[arg(required_unless_present = "fresh")]
        backup: Option<PathBuf>,
        /// Begin with an empty store, when there is no backup
        #[arg(long, conflicts_with = "backup")]
        fresh: bool,
    },
}

pub fn run(session: &mut Session, action: Upkeep) -> Result<bool> {
    match action {
        Upkeep::Forget { what, dry_run, yes } => {
            let what = match what.to_str().and_then(|text| text.parse().ok()) {
                Some(task) => Forgettable::Task(task),
                None => Forgettable::Path(absolute(session, &what)?.into()),
            };
            forget(session, what, dry_run, yes)
        }
        Upkeep::Backup { folder } => {
            let folder = absolute(session, &folder)?.into();
            session.ask(request::Backup { folder }, |screen, backup| {
                let (files, path) = (count(backup.files, "file"), screen.path(&backup.path));
                screen.line(format!("Backed up {files} ({}) to {path}.", Size(backup.bytes)));
            })
        }
        Upkeep::Restore { backup, .. } => {
            let backup = backup.map(|path| absolute(session, &path)).transpose()?;
            let stopwatch = Stopwatch::start("checking and copying the backup");
            let restored = Client::restore(session.home(), backup.as_deref())?;
            drop(stopwatch);
            session.present(&restored, show_restored).map(|()| true)
        }
    }
}

fn absolute(session: &Session, path: &Path) -> Result<PathBuf> {
    let path = path.strip_prefix("~").map_or_else(|_| path.to_owned(), |rest| session.home().user.join(rest));
    paths::whole(&path)
}

fn forget(session: &mut Session, what: Forgettable, is_dry_run: bool, is_sure: bool) -> Result<bool> {
    let asks = !is_sure && !session.json && std::io::stdin().is_terminal();
    if is_dry_run || asks {
        let preview = session.fetch(request::PreviewForgetting { what: what.clone() }, |screen, it| {
            show_forgotten(screen, it, "This would forget")
        })?;
        if is_dry_run {
            return Ok(true);
        }
        // The home is not held while the user thinks.
        session.client.let_go();
        if !preview.is_nothing() && !screen::confirms("This cannot be undone. Forget it")? {
            return Ok(false);
        }
    }
    let (zone, user) = (session.config.zone(), session.home().user.clone());
    let forgotten = session.client.follow(request::Forget { what }, |progress| {
        if let Progress::Step(line) = progress {
            let mut screen = Screen::new(zone.clone(), user.clone());
            screen.styled(DIM, 0, line);
            let _ = screen.print_to_stderr();
        }
    })?;
    if !(asks && forgotten.is_nothing()) {
        session.present(&forgotten, |screen, it| show_forgotten(screen, it, "Forgotten"))?;
    }
    Ok(true)
}

fn show_forgotten(screen: &mut Screen, forgotten: &Forgotten, heading: &str) {
    if forgotten.is_nothing() {
        screen.line("No record holds it.");
    } else {
        screen.styled(BOLD, 0, heading);
    }
    let named = [("tasks", &forgotten.tasks), ("pinned cases", &forgotten.pinned_cases)].into_iter();
    let named = named.filter(|(_, ids)| !ids.is_empty()).map(|(kind, ids)| [kind.to_owned(), list(ids)]);
    screen.table(2, named.chain(forgotten.records.iter().map(|(kind, number)| [kind.clone(), number.to_string()])));
    screen.section("Still there", WARNING, &forgotten.remains);
}

fn show_restored(screen: &mut Screen, restored: &Restored) {
    let (done, next) = match &restored.backup {
        Some(backup) => (
            format!("Restored {}, from {}.", screen.path(&backup.path), screen.time(backup.made_at)),
            "Daylily is halted, because it knows of no run since then. `daylily status` shows what would run, and \
             after `daylily start` also what the logs and watched folders bring. Call off what is already done with \
             `daylily task cancel TASK`, then run `daylily resume`.",
        ),
        None => (
            "The store is empty now.".to_owned(),
            "No procedure is live. For each that `daylily status` lists, run `daylily propose NAME` and approve it.",
        ),
    };
    screen.line(done);
    if let Some(aside) = &restored.set_aside {
        screen.line(format!("What was there is in {}.", screen.path(aside)));
    }
    let tasks = restored.would_run.iter().flatten();
    screen.section("Would run", WARNING, tasks.map(|task| format!("{}  {}  {}", task.id, task.state, task.objective)));
    screen.styled(PLAIN, 0, next);
}
