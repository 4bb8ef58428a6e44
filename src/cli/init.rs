//! `daylily init`: from nothing to a protected job.
//!
//! Each step is an ordinary command, which is shown before it runs. What is done already is passed over, so `init` can
//! be broken off and run again.

use std::{
    io::{self, IsTerminal},
    process::Command,
};

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use daylily_core::{
    config::Medium,
    crontab::{self, Layout, quote},
    procedure::{ProcedureName, Schedule, Switch},
    words::{count, excerpt, visible},
};
use daylily_daemon::{
    Timers,
    api::{Procedure, Remedy, request},
    installed_cron, read_crontab,
};
use daylily_signal_schema::redact;
use serde::Serialize;

use super::{
    Session,
    args::Cli,
    decide,
    import::systemd::name_of_timer,
    screen::{self, BOLD, DIM, PLAIN, Screen, WARNING},
    service::{self, systemd::lingers},
};

type Step<'a> = &'a dyn Fn(&mut Session) -> Result<()>;

/// A job of cron's or systemd's that is no procedure yet.
#[derive(Serialize)]
struct Found {
    name: ProcedureName,
    /// The word for it after `daylily import`.
    source: &'static str,
    what: String,
}

#[derive(Serialize)]
struct Advice {
    jobs: Vec<Found>,
    commands: Vec<String>,
}

pub fn run(session: &mut Session) -> Result<bool> {
    let found = find_jobs(session)?;
    if session.json || !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return advise(session, found);
    }
    say(session, |screen| {
        screen.line("This sets Daylily up, and asks before each step. Enter takes the answer in capitals.")
    })?;
    let steps: [Step<'_>; 6] =
        [&check_sandbox, &|session| adopt(session, &found), &review, &set_up_notices, &start_service, &hand_over];
    let mut is_whole = true;
    for step in steps {
        // The later steps are still of use after one has failed.
        if let Err(error) = step(session) {
            screen::complain(&format!("{error:#}"));
            is_whole = false;
        }
    }
    perform(session, &["status"])?;
    say(session, |screen| {
        screen.gap();
        screen.line("`daylily open` shows this in your browser. `daylily init` picks up what you left out.");
    })?;
    Ok(is_whole)
}

fn find_jobs(session: &Session) -> Result<Vec<Found>> {
    let crontab = crontab::parse(&read_crontab()?, installed_cron(), Layout::User).context("your crontab")?;
    let cron_jobs: Vec<_> = crontab.jobs.iter().map(|job| job.name.clone()).collect();
    let of_cron = crontab.jobs.into_iter().filter(|job| !job.is_wrapped()).filter_map(|job| {
        let what = format!("{}: {}", job.schedule.as_ref()?.in_words(), excerpt(&redact(job.command()), 70));
        Some(Found { name: job.name, source: "crontab", what })
    });
    let timers = Timers::of(&session.home().user);
    let enabled = timers.own().into_iter().filter(|timer| timers.is_enabled(timer));
    let of_systemd = enabled.filter_map(|timer| {
        Some(Found { name: name_of_timer(session.home(), &timer, &cron_jobs)?, source: "systemd", what: timer })
    });
    Ok(of_cron.chain(of_systemd).filter(|job| !session.home().procedure(&job.name).exists()).collect())
}

/// Where nobody can be asked, nothing is changed.
fn advise(session: &Session, jobs: Vec<Found>) -> Result<bool> {
    let mut commands: Vec<_> = jobs.iter().map(|job| format!("daylily import {} --adopt-all", job.source)).collect();
    commands.dedup();
    commands.extend(jobs.is_empty().then(|| "daylily add NAME SCRIPT --cron '0 9 * * *'".to_owned()));
    commands.extend(["daylily review", "daylily notify add ntfy", "daylily service install"].map(str::to_owned));
    session.present(&Advice { jobs, commands }, |screen, Advice { jobs, commands }| {
        show_found(screen, jobs);
        screen.section("Nothing was changed. On a terminal, `daylily init` takes you through these", PLAIN, commands);
    })?;
    Ok(true)
}

fn show_found(screen: &mut Screen, found: &[Found]) {
    match found.len() {
        0 => screen.line("There is no cron job or systemd timer of yours to adopt."),
        number => screen.line(format!("Found {}:", count(number, "job"))),
    }
    screen.table(2, found.iter().map(|job| [job.name.to_string(), job.what.clone()]));
}

fn check_sandbox(session: &mut Session) -> Result<()> {
    let checks = session.client.call(request::Doctor)?;
    if checks.iter().any(|check| check.remedy == Some(Remedy::AppArmorProfile)) {
        perform(session, &["doctor", "--fix"])?;
    }
    Ok(())
}

fn adopt(session: &mut Session, found: &[Found]) -> Result<()> {
    say(session, |screen| {
        screen.styled(BOLD, 0, "\nYour jobs");
        show_found(screen, found);
    })?;
    if found.is_empty() {
        return add_script(session);
    }
    say(session, |screen| {
        screen
            .line("Adopting a job tries it in a sandbox, where it changes and sends nothing, to learn what it needs.");
        screen.line("It goes on running as it does now until you have approved it and switched the old one off.");
    })?;
    let chosen: Vec<_> = loop {
        let answer = ask(session, "Adopt which? [ALL, none, or their names]")?.unwrap_or("none".to_owned());
        let names: Vec<_> = answer.split([' ', ',']).filter(|name| !name.is_empty()).collect();
        let job_named = |name: &&str| found.iter().find(|job| job.name.as_str() == *name);
        match (names.iter().map(job_named).collect::<Option<Vec<_>>>(), &*answer.to_lowercase()) {
            (_, "" | "all" | "y" | "yes") => break found.iter().collect(),
            (_, "none" | "n" | "no") => return Ok(()),
            (Some(jobs), _) => break jobs,
            (None, _) => screen::complain("give names from the list above"),
        }
    };
    for source in ["crontab", "systemd"] {
        let names: Vec<_> = chosen.iter().filter(|job| job.source == source).map(|job| job.name.as_str()).collect();
        let mut words = vec!["import", source];
        match names.len() {
            0 => continue,
            _ if chosen.len() == found.len() => words.push("--adopt-all"),
            _ => words.extend(names.into_iter().flat_map(|name| ["--adopt", name])),
        }
        perform(session, &words)?;
    }
    Ok(())
}

fn add_script(session: &mut Session) -> Result<()> {
    if !session.home().procedure_names().is_empty() {
        return Ok(());
    }
    let home = session.home().user.clone();
    let script = ask_until_valid(session, "Path of a script for Daylily to run, or Enter for none:", |typed| {
        let path = typed.strip_prefix("~/").map_or(typed.into(), |rest| home.join(rest));
        ensure!(path.is_file(), "{typed} is not a file");
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let name: ProcedureName =
            stem.replace(|it: char| !it.is_alphanumeric() && it != '_', "-").trim_matches('-').parse()?;
        Ok((name, std::path::absolute(path)?.display().to_string()))
    })?;
    let Some((name, path)) = script else { return Ok(()) };
    let question = "When? A crontab schedule like 0 9 * * 1-5, or Enter to run it by hand:";
    let schedule = ask_until_valid(session, question, |typed| Ok(typed.parse::<Schedule>()?.to_string()))?;
    let schedule = schedule.iter().flat_map(|schedule| ["--cron", schedule]);
    perform(session, &["add", name.as_str(), &path].into_iter().chain(schedule).collect::<Vec<_>>())
}

fn review(session: &mut Session) -> Result<()> {
    if session.client.call(request::Inbox)?.is_empty() {
        return Ok(());
    }
    say(session, |screen| screen.styled(BOLD, 0, "\nNothing runs until you approve it"))?;
    perform(session, &["review"])
}

fn set_up_notices(session: &mut Session) -> Result<()> {
    if session.config.notify.iter().any(|channel| channel.by != Medium::Desktop) {
        return Ok(());
    }
    say(session, |screen| {
        screen.styled(BOLD, 0, "\nNotices");
        screen.line("When a job fails or a result looks wrong, Daylily can tell your phone. The text goes through ntfy.sh or Telegram.");
    })?;
    let channel =
        ask_until_valid(session, "Send them by? [ntfy, telegram, NONE]", |typed| match &*typed.to_lowercase() {
            "none" | "n" | "no" => Ok(None),
            name @ ("ntfy" | "telegram") => Ok(Some(name.to_owned())),
            _ => bail!("answer ntfy, telegram or none"),
        })?;
    channel.flatten().map_or(Ok(()), |channel| perform(session, &["notify", "add", &channel]))
}

fn start_service(session: &mut Session) -> Result<()> {
    if service::is_enabled(session)? && session.client.call(request::Status)?.running {
        return Ok(());
    }
    say(session, |screen| screen.styled(BOLD, 0, "\nThe service"))?;
    if agrees(session, "Start Daylily now, and whenever you log in?")? {
        perform(session, &["service", "install"])?;
    }
    Ok(())
}

/// The old schedule is given up only once Daylily is sure to keep it, or the job would run nowhere.
fn hand_over(session: &mut Session) -> Result<()> {
    let (status, live) = (session.client.call(request::Status)?, session.client.call(request::LiveProcedures)?);
    let is_off = |procedure: &&Procedure| {
        status.procedures.iter().any(|it| it.name == procedure.name && it.is_off) && procedure.switch == Switch::On
    };
    let waiting: Vec<_> = live.iter().filter(is_off).map(Procedure::manifest).collect();
    let lines: Vec<_> =
        waiting.iter().filter(|it| it.crontab_file.is_none()).filter_map(|it| it.crontab.as_deref()).collect();
    let timers: Vec<_> = waiting.iter().filter_map(|it| it.timer.as_deref()).collect();
    if lines.is_empty() && timers.is_empty() {
        return Ok(());
    }
    let stays = |session: &Session, why: &str| {
        say(session, |screen| screen.styled(WARNING, 0, format!("{why}, so your jobs stay where they are for now.")))
    };
    say(session, |screen| screen.styled(BOLD, 0, "\nHanding over"))?;
    if !status.running {
        return stays(session, "Daylily is not running");
    }
    if !service::is_enabled(session)? {
        return stays(session, "Without the service Daylily stops with its terminal");
    }
    if !lines.is_empty() && lingers() == Some(false) {
        if !agrees(session, "Cron runs jobs while you are logged out. Let your services do so too?")? {
            return stays(session, "Daylily would stop when you log out");
        }
        run_program(session, &["loginctl", "enable-linger"])?;
    }
    if !lines.is_empty() {
        say(session, |screen| {
            screen.section("Daylily takes over once you delete these lines, or put # before them", PLAIN, &lines)
        })?;
        if agrees(session, "Edit your crontab now?")? {
            run_program(session, &["crontab", "-e"])?;
        }
    }
    for timer in timers {
        if agrees(session, &format!("Switch {timer} off, so that Daylily runs its job?"))? {
            run_program(session, &["systemctl", "--user", "disable", "--now", timer])?;
        }
    }
    Ok(())
}

fn say(session: &Session, write: impl FnOnce(&mut Screen)) -> Result<()> {
    let mut screen = session.screen();
    write(&mut screen);
    screen.print()
}

fn announce(session: &Session, words: &[&str]) -> Result<()> {
    let words: Vec<_> = words.iter().map(|word| quote(word)).collect();
    say(session, |screen| screen.styled(DIM, 0, format!("\n$ {}", words.join(" "))))
}

fn perform(session: &mut Session, words: &[&str]) -> Result<()> {
    let line = [&["daylily"], words].concat();
    announce(session, &line)?;
    let is_done = session.carry_out(Cli::try_parse_from(&line)?.command);
    session.client.let_go();
    ensure!(is_done?, "`{}` left something to mend", line.join(" "));
    Ok(())
}

fn run_program(session: &Session, words: &[&str]) -> Result<()> {
    announce(session, words)?;
    let status =
        Command::new(words[0]).args(&words[1..]).status().with_context(|| format!("could not run {}", words[0]))?;
    ensure!(status.success(), "`{}` failed", words.join(" "));
    Ok(())
}

/// `None` at the end of the input, which agrees to nothing.
fn ask(session: &mut Session, question: &str) -> Result<Option<String>> {
    // The home is not held while the user thinks.
    session.client.let_go();
    decide::prompt(&format!("{} ", visible(question)))
}

/// `None` for an empty answer.
fn ask_until_valid<T>(session: &mut Session, question: &str, read: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
    while let Some(typed) = ask(session, question)?.filter(|typed| !typed.is_empty()) {
        match read(&typed) {
            Ok(answer) => return Ok(Some(answer)),
            Err(error) => screen::complain(&format!("{error:#}")),
        }
    }
    Ok(None)
}

fn agrees(session: &mut Session, question: &str) -> Result<bool> {
    Ok(ask(session, &format!("{question} [Y,n]"))?
        .is_some_and(|answer| ["", "y", "yes"].contains(&&*answer.to_lowercase())))
}
