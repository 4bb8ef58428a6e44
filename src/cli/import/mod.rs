//! `daylily import crontab` and `import systemd`: learning of jobs that run elsewhere, and adopting them.

mod command;
pub mod crontab;
pub mod systemd;

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, Result, bail};
use daylily_core::{
    files::abbreviate,
    procedure::{MANIFEST_FILE, ProcedureName, Schedule},
    secret::names_a_secret,
    units::Period,
    words::{count, excerpt, list},
};
use daylily_daemon::{
    api::{ProtectionLevel, ReviewItem, TrialReport},
    write_private,
};
use daylily_signal_schema::redact;
use jiff::tz::TimeZone;
use serde::Serialize;
use toml_edit::{Array, DocumentMut, InlineTable, Item, value};

use super::{
    Session,
    add::{create_folder, table},
    args::Adopt,
    screen::{DIM, GOOD, PLAIN, Screen, WARNING, plain},
    trial::{Tried, show_tried, try_and_propose},
    usage,
};

/// A job of cron's or systemd's.
struct Job<'a> {
    name: ProcedureName,
    /// As it is written there.
    when: String,
    user: Option<String>,
    line: String,
    /// What to put in place of that line, so that its failures are noticed.
    wrapped: String,
    /// Or why it cannot be adopted.
    plan: Result<Plan<'a>, String>,
}

/// What an adopted job's procedure.toml starts with.
struct Plan<'a> {
    command: String,
    /// Makes `run` of the command.
    run: Box<dyn Fn(&str) -> String + 'a>,
    schedule: Schedule,
    timezone: Option<String>,
    catches_up: bool,
    timeout: Option<Period>,
    variables: BTreeMap<String, String>,
    /// The keys that say where it came from.
    origin: Vec<(&'static str, Option<String>)>,
    /// What the user must do before it runs, as in "until you …".
    handover: String,
}

#[derive(Serialize)]
struct Imported {
    name: ProcedureName,
    schedule: String,
    user: Option<String>,
    line: String,
    wrapped: String,
    /// These are set if it was adopted.
    proposal: Option<ReviewItem>,
    trial: Option<TrialReport>,
    copied: Vec<PathBuf>,
    protection: ProtectionLevel,
    /// Why it has no more protection, or what to check before approving it.
    why: Option<String>,
    #[serde(skip)]
    handover: String,
}

/// Both go by the system's clock, whatever zone Daylily is set to.
fn system_zone(session: &Session) -> Option<String> {
    TimeZone::system().iana_name().map(str::to_owned).filter(|name| session.config.zone().iana_name() != Some(name))
}

fn check_names(jobs: &[Job<'_>], wanted: &Adopt, source: &str) -> Result<()> {
    for name in &wanted.adopt {
        let adoptable: Vec<_> = jobs.iter().filter(|job| job.plan.is_ok()).map(|job| &job.name).collect();
        match jobs.iter().find(|job| job.name == *name).map(|job| &job.plan) {
            Some(Ok(_)) => {}
            Some(Err(why)) => return Err(usage(format!("{name} cannot be adopted: {why}"))),
            None if adoptable.is_empty() => {
                return Err(usage(format!("{source} has no job {name}, and none to adopt")));
            }
            None => return Err(usage(format!("{source} has no job {name}; it has: {}", list(adoptable)))),
        }
    }
    Ok(())
}

/// `how_to_wrap` says where the wrapped lines go.
fn import(
    session: &mut Session,
    jobs: Vec<Job<'_>>,
    wanted: &Adopt,
    how_to_wrap: &str,
    remarks: &[String],
) -> Result<bool> {
    let mut imported = Vec::new();
    for Job { name, when, user, line, wrapped, plan } in jobs {
        let (proposal, trial, copied, why, handover) = Default::default();
        let protection = ProtectionLevel::WatchedOnly;
        let mut row =
            Imported { name, schedule: when, user, line, wrapped, proposal, trial, copied, protection, why, handover };
        match plan {
            Ok(plan) if wanted.adopt.contains(&row.name) => adopt(session, plan, wanted, &mut row)?,
            // One job that cannot be adopted does not stop the others.
            Ok(plan) if wanted.adopt_all => {
                if let Err(error) = adopt(session, plan, wanted, &mut row) {
                    row.why = Some(format!("not adopted: {error:#}"));
                }
            }
            Ok(_) => {}
            Err(why) => row.why = Some(format!("not adopted: {why}")),
        }
        imported.push(row);
    }
    let show_remarks = |screen: &mut Screen| remarks.iter().for_each(|remark| screen.line(format!("# {remark}")));
    if session.json {
        let mut screen = session.screen();
        show_remarks(&mut screen);
        screen.print_to_stderr()?;
    }
    session.present(imported.as_slice(), |screen, imported| {
        screen.line(format!(
            "# Read {}. Nothing there was changed, and nothing runs twice.",
            count(imported.len(), "job")
        ));
        show_watched(screen, imported, how_to_wrap, wanted.adopt_all);
        show_remarks(screen);
        match wanted.adopt_all {
            true => show_table(screen, imported),
            false => imported.iter().for_each(|job| show_adopted(screen, job)),
        }
    })?;
    Ok(true)
}

fn adopt(session: &mut Session, plan: Plan<'_>, wanted: &Adopt, row: &mut Imported) -> Result<()> {
    let (home, name) = (session.home().clone(), &row.name);
    if home.procedure(name).exists() {
        bail!("there is a procedure {name} already; `daylily trial {name}` finds its grants again");
    }
    let taken = command::take_over(&plan.command, &plan.variables, &home.user);
    let (secrets, variables): (Vec<_>, Vec<_>) = plan.variables.iter().partition(|(name, text)| is_secret(name, text));
    let mut sources = Vec::new();
    for (variable, text) in secrets {
        let file = home.secrets().join(name.as_str()).join(variable);
        write_private(&file, format!("{text}\n").as_bytes())
            .with_context(|| format!("could not write {}", file.display()))?;
        sources
            .push((variable.as_str(), Some(value(InlineTable::from_iter([("file", abbreviate(&file, &home.user))])))));
    }
    let on = table([
        ("cron", Some(value(plan.schedule.to_string()))),
        ("timezone", plan.timezone.map(value)),
        ("catch_up", (!plan.catches_up).then(|| value(false))),
    ]);
    // It had no limits until now, so these only stop a job that has run away.
    let settings = [
        ("run", Some(value((plan.run)(&taken.command)))),
        ("keep", (!taken.logs.is_empty()).then(|| value(Array::from_iter(&taken.logs)))),
        ("timeout", Some(value(plan.timeout.unwrap_or(Period::hours(12)).to_string()))),
        ("memory", Some(value("64GiB"))),
        ("processes", Some(value(4096))),
        ("staged", Some(value("16GiB"))),
    ];
    let tables = [
        ("on", on),
        ("env", table(variables.into_iter().map(|(name, text)| (name.as_str(), Some(value(text)))))),
        ("secrets", table(sources)),
    ];
    let origin = plan.origin.into_iter().map(|(key, text)| (key, text.map(value)));
    let entries = settings.into_iter().chain(origin).chain(tables.map(|(key, table)| (key, Some(Item::Table(table)))));
    let manifest = (MANIFEST_FILE.to_owned(), DocumentMut::from(table(entries)).to_string().into());
    create_folder(&home, name, &[taken.scripts, vec![manifest]].concat())?;

    let Tried { proposal, trial, untried } = try_and_propose(session, name, None, wanted.for_real)?;
    row.protection = trial.as_ref().map_or(ProtectionLevel::Protected, |trial| trial.protection);
    row.why = trial.as_ref().and_then(caution).or(untried.map(|why| format!("it was not tried: {why}")));
    (row.proposal, row.trial, row.copied, row.handover) = (Some(proposal), trial, taken.originals, plan.handover);
    Ok(())
}

/// A procedure.toml is shown in review, kept in the store and read by a repairer, so it is no place for these.
fn is_secret(name: &str, text: &str) -> bool {
    let leads_to_one =
        text.starts_with(['/', '~']) || ["_COMMAND", "_CMD", "_FILE"].iter().any(|end| name.ends_with(end));
    let is_one_line = !text.is_empty() && text.trim() == text && !text.contains('\n');
    is_one_line && ((names_a_secret(name) && !leads_to_one) || redact(text) != text)
}

fn caution(trial: &TrialReport) -> Option<String> {
    let sockets = Some(list(&trial.grants.sockets)).filter(|sockets| !sockets.is_empty());
    match (&trial.fallback, trial.run.reasons.last(), trial.denied.first()) {
        (Some(why), ..) => Some(why.clone()),
        (_, _, Some(denial)) => Some(denial.clone()),
        _ if sockets.is_some() => sockets.map(|sockets| format!("no replay, since it talks to {sockets}")),
        _ if trial.is_cut_short() => Some(format!("tried only up to its first request, to {}", list(&trial.unsent))),
        (_, Some(reason), _) => {
            let said = excerpt(daylily_signal_schema::error_line(&trial.run.stderr), 100);
            Some(format!("check its trial, in which {reason}{}{said}", if said.is_empty() { "" } else { ": " }))
        }
        _ => None,
    }
}

fn show_watched(screen: &mut Screen, imported: &[Imported], how_to_wrap: &str, adopts_all: bool) {
    let watched: Vec<_> = imported.iter().filter(|job| job.proposal.is_none() && !job.wrapped.is_empty()).collect();
    let Some(first) = watched.first() else { return };
    screen.line(format!("# To have their failures noticed, put these lines in place of the old ones {how_to_wrap}."));
    if !adopts_all {
        screen.line(format!(
            "# To have Daylily run and protect them, import again with --adopt {} or --adopt-all.",
            first.name
        ));
    }
    watched.iter().for_each(|job| screen.line(&job.wrapped));
}

fn show_adopted(screen: &mut Screen, job: &Imported) {
    let Some(proposal) = job.proposal.clone() else { return };
    let untried = job.why.clone().filter(|_| job.trial.is_none());
    show_tried(screen, &Tried { proposal, trial: job.trial.clone(), untried });
    let copied: Vec<_> = job.copied.iter().map(|path| screen.path(path)).collect();
    screen.section(&format!("Copied into the folder of {}; edit it there from now on", job.name), PLAIN, copied);
    screen.section(&format!("{} stays off until you {}", job.name, job.handover), PLAIN, [&job.line]);
}

fn show_table(screen: &mut Screen, imported: &[Imported]) {
    if let Some(first) = imported.iter().find(|job| job.proposal.is_some()) {
        screen.gap();
        screen.line("Each job that has an id waits for your review: `daylily review` takes you through them.");
        screen.line(format!("Once approved, it stays off until you {}.", first.handover));
        if imported.iter().any(|job| !job.copied.is_empty()) {
            screen.line("Their scripts were copied into the procedures' folders. Edit them there from now on.");
        }
    }
    screen.gap();
    let head = ["job", "id", "protection", "why"].map(|title| (DIM, title.to_owned()));
    let rows = imported.iter().map(|job| {
        [
            plain(&job.name),
            plain(job.proposal.as_ref().map(|proposal| proposal.id.to_string()).unwrap_or_default()),
            (if job.protection == ProtectionLevel::Protected { GOOD } else { WARNING }, job.protection.to_string()),
            plain(job.why.as_deref().unwrap_or_default()),
        ]
    });
    screen.styled_table(0, [head].into_iter().chain(rows));
}
