//! `daylily import crontab`.

use std::path::Path;

use anyhow::Result;
use daylily_core::{
    crontab::{self, CronJob, KnownJob},
    files::abbreviate,
    procedure::{MANIFEST_FILE, ProcedureName},
    words::{count, list},
};
use daylily_daemon::api::{Request, ReviewItem};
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
    line: &'a str,
    wrapped: String,
    /// If it was adopted.
    proposal: Option<ReviewItem>,
}

pub fn crontab(session: &mut Session, file: Option<&Path>, adopt: &[ProcedureName]) -> Result<bool> {
    let (source, text) = match file {
        Some(file) => (file.display().to_string(), read_text(file)?),
        None => ("your crontab".to_owned(), daylily_daemon::read_crontab()?),
    };
    let jobs = crontab::parse(&text).map_err(|error| usage(format!("{source}, {error}")))?;
    let adoptable: Vec<_> =
        jobs.iter().filter(|job| job.schedule.is_some() && !job.is_wrapped()).map(|job| &job.name).collect();
    if let Some(name) = adopt.iter().find(|name| !adoptable.contains(name)) {
        return Err(usage(format!(
            "{source} has no job {name} with a schedule and without `daylily exec`; it has: {}",
            list(adoptable)
        )));
    }
    let known = jobs.iter().filter(|job| job.schedule.is_some());
    let known = known.map(|job| KnownJob {
        name: job.name.clone(),
        schedule: job.when.clone(),
        timezone: job.environment.get("CRON_TZ").cloned(),
    });
    session.client.call::<()>(Request::LearnJobs(known.collect()))?;

    let program = std::env::current_exe()?.display().to_string();
    let mut imported = Vec::new();
    for job in &jobs {
        let proposal = adopt.contains(&job.name).then(|| adopt_job(session, job, file)).transpose()?;
        imported.push(Imported {
            name: &job.name,
            schedule: &job.when,
            line: &job.line,
            wrapped: job.wrapped(&program),
            proposal,
        });
    }
    session.present(imported.as_slice(), show_imported).map(|()| true)
}

fn show_imported(screen: &mut Screen, imported: &[Imported<'_>]) {
    screen.line(format!("# Read {}. Your crontab is as it was, and nothing runs twice.", count(imported.len(), "job")));
    let watched: Vec<_> = imported.iter().filter(|job| job.proposal.is_none()).collect();
    if let Some(first) = watched.first() {
        screen.line("# To have their failures noticed, put these lines in place of the old ones with `crontab -e`.");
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
    let on = table([("cron", Some(value(&job.when))), ("timezone", job.environment.get("CRON_TZ").map(value))]);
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
    Ok(session.client.call(Request::Propose { name: job.name.clone(), again: true })?)
}
