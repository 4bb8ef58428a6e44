//! `daylily start`.

use anyhow::{Context, Result};
use daylily_core::words::{count, list};
use daylily_daemon::{
    Daemon, Error,
    api::{Status, request},
};
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    iterator::Signals,
};
use tracing::level_filters::LevelFilter;

use super::{Session, progress::Stopwatch, screen::PLAIN};
use crate::web::Page;

pub fn run(session: &mut Session) -> Result<bool> {
    let level = std::env::var("DAYLILY_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(LevelFilter::INFO);
    let logs = tracing_subscriber::fmt().with_writer(std::io::stderr).log_internal_errors(false);
    logs.with_max_level(level).with_target(false).init();
    let mut signals = Signals::new([SIGTERM, SIGINT]).context("could not listen for signals")?;

    let home = session.home().clone();
    // The lock comes first, so that a second daemon is told about the first and not about its port.
    let claim = Daemon::claim(&home)?;
    let page = Page::bind(&home, session.config.web.port)?;
    let url = page.url();
    let stopwatch = Stopwatch::start("reading the watched folders");
    let daemon = claim.start(url.clone())?;
    drop(stopwatch);
    let stop = daemon.stopper();
    std::thread::Builder::new().spawn(move || signals.forever().for_each(|_| stop())).map_err(Error::no_thread)?;
    page.serve(home)?;

    super::screen::print(format!("ready {url}\n").as_bytes())?;
    if let Ok(status) = session.client.call(request::Glance) {
        greet(session, &status)?;
    }
    daemon.wait()?;
    Ok(true)
}

fn greet(session: &Session, status: &Status) -> Result<()> {
    let mut screen = session.screen();
    let watched = ["CPU", "memory", "disks"].map(str::to_owned).into_iter().chain(status.watching.iter().cloned());
    screen.line(format!("Watching {}, with {}.", list(watched), count(status.procedure_count(), "procedure")));
    screen.line(format!("Settings and preferences are in {}.", screen.path(&session.home().folder)));
    if status.procedures.is_empty() {
        screen.heading("Try next, in another terminal");
        let tips = [
            ["daylily init", "adopt your cron jobs and timers, step by step"],
            ["daylily demo", "see the whole loop in a throw-away home"],
            ["daylily add NAME SCRIPT --cron '0 9 * * *'", "give it a script of yours"],
            ["daylily tell \"I prefer short reports\"", "have it remember something"],
            ["daylily status", "see what needs you"],
        ];
        screen.table(2, tips.map(|tip| tip.map(str::to_owned)));
    } else if !status.waiting.is_empty() {
        screen.styled(PLAIN, 0, format!("`daylily review` has {} for you.", count(status.waiting.len(), "item")));
    }
    screen.print()
}
