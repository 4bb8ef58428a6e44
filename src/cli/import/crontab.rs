//! `daylily import crontab`.

use std::{collections::BTreeSet, path::Path, process::Command};

use anyhow::Result;
use daylily_core::{
    crontab::{self, Cron, CronJob, Crontab, CrontabError, KnownJob, Layout, Outcome},
    files::abbreviate,
};
use daylily_daemon::api::request;

use super::{Job, Plan, check_names, import, system_zone};
use crate::cli::{Session, args::Adopt, scan::read_text, usage};

/// These speak to cron, and not to the job.
const CRONS_OWN_VARIABLES: [&str; 4] = ["MAILTO", "MAILFROM", "CRON_TZ", "RANDOM_DELAY"];

pub fn run(session: &mut Session, file: Option<&Path>, wanted: &Adopt, is_system: Option<bool>) -> Result<bool> {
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

    let system_zone = system_zone(session);
    jobs.iter_mut().for_each(|job| job.timezone = job.timezone.take().or(system_zone.clone()));

    let program = std::env::current_exe()?.display().to_string();
    let file = file.filter(|file| file.is_file()).map(Path::canonicalize).transpose()?;
    let file = file.map(|file| abbreviate(&file, &session.home().user));
    let found = jobs.iter().map(|job| Job {
        name: job.name.clone(),
        when: job.when.clone(),
        user: job.user.clone(),
        line: job.line.clone(),
        wrapped: job.wrapped(&program),
        plan: if is_own(job) { plan(job, file.clone()) } else { Err("it runs as another user".to_owned()) },
    });
    let found: Vec<_> = found.collect();
    check_names(&found, wanted, &source)?;
    let known = jobs.iter().filter_map(|job| {
        let schedule = job.schedule.as_ref()?.to_string();
        Some(KnownJob { name: job.name.clone(), schedule, timezone: job.timezone.clone(), delay: job.delay })
    });
    session.client.call(request::LearnJobs { jobs: known.collect() })?;
    import(
        session,
        found,
        wanted,
        if layout == Layout::System { "in that file" } else { "with `crontab -e`" },
        &remarks,
    )
}

fn plan(job: &CronJob, file: Option<String>) -> Result<Plan<'_>, String> {
    let schedule = job.schedule.clone().ok_or("it runs when the machine starts, and not on a schedule")?;
    if job.is_wrapped() {
        return Err("it runs through `daylily exec` already; take that out of its line first".to_owned());
    }
    let mut variables = job.environment.clone();
    variables.retain(|name, _| !CRONS_OWN_VARIABLES.contains(&name.as_str()));
    Ok(Plan {
        command: job.command().to_owned(),
        run: Box::new(|command| job.running(command)),
        schedule,
        timezone: job.timezone.clone(),
        catches_up: true,
        timeout: None,
        variables,
        origin: vec![("crontab", Some(job.line.clone())), ("crontab_file", file)],
        handover: "delete its line from the crontab".to_owned(),
    })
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
