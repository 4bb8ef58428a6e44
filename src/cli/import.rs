//! `daylily import crontab`.

use std::{collections::BTreeSet, path::Path, process::Command};

use anyhow::Result;
use daylily_core::{
    crontab::{self, Cron, CronJob, Crontab, CrontabError, KnownJob, Layout, Outcome},
    files::abbreviate,
    procedure::{MANIFEST_FILE, ProcedureName},
    words::{count, list},
};
use daylily_daemon::api::{ReviewItem, request};
use jiff::tz::TimeZone;
use serde::Serialize;
use toml_edit::{DocumentMut, Item, value};

use super::{
    Session,
    add::{create_folder, table},
    scan::read_text,
    screen::{PLAIN, Screen},
    show, usage,
};

#[derive(Serialize)]
struct Imported<'a> {
    name: &'a ProcedureName,
    schedule: &'a str,
    user: Option<&'a str>,
    line: &'a str,
    wrapped: String,
    /// If it was adopted.
    proposal: Option<ReviewItem>,
}

pub fn crontab(
    session: &mut Session,
    file: Option<&Path>,
    adopt: &[ProcedureName],
    is_system: Option<bool>,
) -> Result<bool> {
    let (source, text) = match file {
        Some(file) => (file.display().to_string(), read_text(file)?),
        None => ("your crontab".to_owned(), daylily_daemon::read_crontab()?),
    };
    let layout = match is_system {
        Some(true) => Layout::System,
        Some(false) => Layout::User,
        None => file.map_or(Layout::User, |file| layout_of(file, &text)),
    };
    let Crontab { mut jobs, remarks } = read(&text, layout).map_err(|error| usage(format!("{source}, {error}")))?;
    if jobs.is_empty() && remarks.iter().any(|remark| matches!(remark.outcome, Outcome::PassedOver(_))) {
        let lines: Vec<_> = remarks.iter().map(|remark| format!("{source}, {remark}")).collect();
        return Err(usage(lines.join("\n")));
    }
    let mut remarks: Vec<_> = remarks.iter().map(ToString::to_string).collect();
    if layout == Layout::System {
        remarks.push("It is read as a system crontab, with a user before each command.".to_owned());
    }
    let mut others: BTreeSet<_> = jobs.iter().filter_map(|job| job.user.clone()).collect();
    others.retain(|user| user_id(user) != Some(rustix::process::getuid().as_raw()));
    remarks.extend(
        others.iter().map(|user| format!("The jobs of {user} report to that user's Daylily, and not to yours.")),
    );
    let is_own = |job: &CronJob| job.user.as_ref().is_none_or(|user| !others.contains(user));

    // cron goes by the system's clock, whatever zone Daylily is set to.
    let system_zone = TimeZone::system().iana_name().map(str::to_owned);
    let system_zone = system_zone.filter(|name| session.config.zone().iana_name() != Some(name));
    jobs.iter_mut().for_each(|job| job.timezone = job.timezone.take().or(system_zone.clone()));

    let adoptable = jobs.iter().filter(|job| job.schedule.is_some() && !job.is_wrapped() && is_own(job));
    let adoptable: Vec<_> = adoptable.map(|job| &job.name).collect();
    if let Some(name) = adopt.iter().find(|name| !adoptable.contains(name)) {
        return Err(usage(format!(
            "{source} has no job {name} that runs as you, with a schedule and without `daylily exec`; it has: {}",
            if adoptable.is_empty() { "none".to_owned() } else { list(adoptable) }
        )));
    }
    let known = jobs.iter().filter_map(|job| {
        let schedule = job.schedule.as_ref()?.to_string();
        Some(KnownJob { name: job.name.clone(), schedule, timezone: job.timezone.clone(), delay: job.delay })
    });
    session.client.call(request::LearnJobs { jobs: known.collect() })?;

    let program = std::env::current_exe()?.display().to_string();
    let mut imported = Vec::new();
    for job in &jobs {
        let proposal = adopt.contains(&job.name).then(|| adopt_job(session, job, file)).transpose()?;
        imported.push(Imported {
            name: &job.name,
            schedule: &job.when,
            user: job.user.as_deref(),
            line: &job.line,
            wrapped: job.wrapped(&program),
            proposal,
        });
    }
    let show_remarks = |screen: &mut Screen| remarks.iter().for_each(|remark| screen.line(format!("# {remark}")));
    if session.json {
        let mut screen = session.screen();
        show_remarks(&mut screen);
        screen.print_to_stderr()?;
    }
    session.present(imported.as_slice(), |screen, imported| {
        show_imported(screen, imported);
        show_remarks(screen);
    })?;
    Ok(true)
}

/// The machine is asked which cron it has only where that matters.
fn read(text: &str, layout: Layout) -> Result<Crontab, CrontabError> {
    let (debian, cronie) = (crontab::parse(text, Cron::Debian, layout)?, crontab::parse(text, Cron::Cronie, layout)?);
    Ok(if debian == cronie || daylily_daemon::installed_cron() == Cron::Debian { debian } else { cronie })
}

fn layout_of(file: &Path, text: &str) -> Layout {
    let file = std::path::absolute(file).unwrap_or_default();
    let is_program = |word: &str| {
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(word).is_file())
    };
    if file.ends_with("etc/crontab") || file.parent().is_some_and(|folder| folder.ends_with("cron.d")) {
        return Layout::System;
    }
    Layout::of(text, |word| !is_program(word) && user_id(word).is_some())
}

/// `id` also knows the accounts that are not in /etc/passwd.
fn user_id(name: &str) -> Option<u32> {
    let output = Command::new("id").args(["-u", "--", name]).output().ok()?;
    String::from_utf8_lossy(&output.stdout).trim().parse().ok()
}

fn show_imported(screen: &mut Screen, imported: &[Imported<'_>]) {
    screen.line(format!("# Read {}. Your crontab is as it was, and nothing runs twice.", count(imported.len(), "job")));
    let watched: Vec<_> = imported.iter().filter(|job| job.proposal.is_none()).collect();
    if let Some(first) = watched.first() {
        let how = if first.user.is_some() { "in that file" } else { "with `crontab -e`" };
        screen.line(format!("# To have their failures noticed, put these lines in place of the old ones {how}."));
        screen.line(format!("# To have Daylily run one instead of cron, import again with --adopt {}.", first.name));
        watched.iter().for_each(|job| screen.line(&job.wrapped));
    }
    for (job, proposal) in imported.iter().filter_map(|job| Some((job, job.proposal.as_ref()?))) {
        show::item(screen, proposal);
        screen.section(
            &format!("{} stays off until you delete this line from the crontab", job.name),
            PLAIN,
            [job.line],
        );
    }
}

/// It runs as cron ran it: unconfined, and for as long as a night lasts.
fn adopt_job(session: &mut Session, job: &CronJob, file: Option<&Path>) -> Result<ReviewItem> {
    let file = file.filter(|file| file.is_file()).map(Path::canonicalize).transpose()?;
    let variables =
        job.environment.iter().filter(|(name, _)| !["MAILTO", "MAILFROM", "CRON_TZ"].contains(&name.as_str()));
    let schedule = job.schedule.as_ref().map(|schedule| value(schedule.to_string()));
    let on = table([("cron", schedule), ("timezone", job.timezone.as_ref().map(value))]);
    let manifest = DocumentMut::from(table([
        ("run", Some(value(job.as_command()))),
        ("sandbox", Some(value(false))),
        ("timeout", Some(value("12h"))),
        ("memory", Some(value("64GiB"))),
        ("processes", Some(value(4096))),
        ("crontab", Some(value(&job.line))),
        ("crontab_file", file.map(|file| value(abbreviate(&file, &session.home().user)))),
        ("on", Some(Item::Table(on))),
        ("env", Some(Item::Table(table(variables.map(|(name, text)| (name.as_str(), Some(value(text)))))))),
    ]));
    let advice = "# Adopted from cron. For undo and replay, delete the sandbox line and add [grants].\n";
    create_folder(session.home(), &job.name, &[(MANIFEST_FILE.into(), format!("{advice}{manifest}").into())])?;
    Ok(session.client.call(request::Propose { name: job.name.clone(), again: true })?)
}
