//! One row for each job, whether Daylily runs it or only watches it.

use std::collections::{BTreeMap, HashMap};

use daylily_core::{
    crontab::KnownJob,
    id::ReviewId,
    procedure::{
        Schedule,
        protection::{Degree, Protection},
    },
    words::{capitalised, count, list as in_a_list, visible},
};
use daylily_daemon::api::{Health, JobStatus, ProcedureStatus, RunEnding, RunMark, Status, request};
use jiff::{Timestamp, tz::TimeZone};
use maud::{Markup, html};

use super::pieces::{icon, prose};
use crate::web::{place::Place, visit::Visit};

pub struct Job<'a> {
    pub name: &'a str,
    pub health: Health,
    pub next: Option<Timestamp>,
    place: Option<Place>,
    when: String,
    runs: Vec<RunMark>,
    remarks: &'a [String],
    guard: Guard<'a>,
}

enum Guard<'a> {
    /// It is empty while the procedure is not live.
    Procedure(&'a [Protection]),
    Watched,
    Unwatched,
}

/// The most urgent first, and then by name.
pub fn of<'a>(visit: &Visit, status: &'a Status) -> Vec<Job<'a>> {
    let troubles: HashMap<_, _> =
        status.waiting.iter().filter(|it| it.is_trouble).map(|it| (&*it.subject, it.id)).collect();
    let procedures = status.procedures.iter().map(of_procedure);
    let mut elsewhere = BTreeMap::<&str, (Option<_>, Option<_>)>::new();
    status.jobs.iter().for_each(|job| elsewhere.entry(job.name.as_str()).or_default().0 = Some(job));
    status.watched_jobs.iter().for_each(|job| elsewhere.entry(&job.name).or_default().1 = Some(job));
    // One that was adopted is listed once, as a procedure.
    let adopted = status.procedures.iter().filter(|it| it.version.is_some() && !it.is_off).map(|it| &it.name);
    for name in adopted.chain(status.left_out.iter().filter(|it| it.is_running_here).map(|it| &it.name)) {
        elsewhere.remove(name.as_str());
    }
    let others = elsewhere
        .into_iter()
        .map(|(name, (known, seen))| of_other(visit, name, known, seen, troubles.get(name).copied()));
    let mut jobs: Vec<_> = procedures.chain(others).collect();
    jobs.sort_by_key(|job| (job.health, job.name));
    jobs
}

/// Procedures come without their runs, since not all may be shown.
pub fn add_runs(visit: &Visit, jobs: &mut [Job<'_>]) -> super::Result<()> {
    let name = |job: &Job<'_>| if let Some(Place::Procedure(name)) = &job.place { Some(name.clone()) } else { None };
    let mut recent = visit.call(request::RecentRuns { names: jobs.iter().filter_map(name).collect() })?;
    for job in jobs {
        job.runs.extend(name(job).and_then(|name| recent.remove(&name)).unwrap_or_default());
    }
    Ok(())
}

fn of_procedure(procedure: &ProcedureStatus) -> Job<'_> {
    Job {
        name: procedure.name.as_str(),
        health: procedure.health,
        next: procedure.next_run,
        place: Some(Place::Procedure(procedure.name.clone())),
        when: procedure.when.clone(),
        runs: Vec::new(),
        remarks: &procedure.remarks,
        guard: Guard::Procedure(&procedure.protection),
    }
}

fn of_other<'a>(
    visit: &Visit,
    name: &'a str,
    known: Option<&KnownJob>,
    seen: Option<&JobStatus>,
    incident: Option<ReviewId>,
) -> Job<'a> {
    let schedule = known.and_then(|job| job.schedule.parse::<Schedule>().ok());
    let zone = known.and_then(|job| TimeZone::get(job.timezone.as_ref()?).ok()).unwrap_or_else(|| visit.zone.clone());
    let running =
        seen.and_then(|job| job.running_since).map(|time| RunMark { task: None, time, ending: RunEnding::UnderWay });
    let runs: Vec<_> = seen.into_iter().flat_map(|job| job.recent.iter().copied()).chain(running).collect();
    let when = schedule.as_ref().map(Schedule::in_words).or(known.map(|job| job.schedule.clone()));
    Job {
        name,
        // One that is overdue has no failed run, but it has an incident.
        health: if incident.is_some() { Health::Failing } else { Health::after(&runs) },
        next: schedule.and_then(|schedule| schedule.after(visit.status.now, &zone).next()),
        place: incident.map(Place::of),
        when: when.map_or("runs outside Daylily".to_owned(), |when| format!("{when}, outside Daylily")),
        runs,
        remarks: &[],
        guard: if seen.is_some() { Guard::Watched } else { Guard::Unwatched },
    }
}

pub fn list(visit: &Visit, jobs: &[Job<'_>]) -> Markup {
    html! { ul.jobs { @for job in jobs { (row(visit, job)) } } }
}

fn row(visit: &Visit, job: &Job<'_>) -> Markup {
    let (tone, sign, state) = match job.health {
        Health::Failing => ("bad", icon::ALERT, "In trouble"),
        Health::Waiting => ("warning", icon::HALT, "Waits for you"),
        Health::Fine => ("good", icon::TICK, "Fine"),
        Health::Idle => ("plain", icon::IDLE, "Idle"),
    };
    html! {
        li {
            span.health.(tone) role="img" aria-label=(state) title=(state) { (icon::draw(sign)) }
            div.main {
                @match &job.place {
                    Some(place) => a href=(visit.link(place)) { (visible(job.name)) },
                    None => span.lead { (visible(job.name)) },
                }
                p.meta { (visible(&capitalised(&job.when))) }
                @for remark in job.remarks { p.remark { (prose(visit, &capitalised(remark))) } }
            }
            div.runs {
                (strip(visit, &job.runs, false))
                p.meta {
                    @match job.runs.last() { Some(last) => span { "ran " (visit.time(last.time)) }, None => span { "no run yet" } }
                    @if let Some(next) = job.next { span { "next " (visit.time(next)) } }
                }
            }
            (guard(&job.guard))
        }
    }
}

fn guard(guard: &Guard<'_>) -> Markup {
    let (tone, label, detail) = match *guard {
        Guard::Unwatched => ("plain", "Not watched", "it has not reported yet".to_owned()),
        Guard::Watched => ("plain", "Watched", "tells of failures and missed runs".to_owned()),
        Guard::Procedure(all) => {
            let held = in_a_list(all.iter().filter(|it| it.holds == Degree::Yes));
            match all.iter().map(|it| it.holds).min() {
                None => ("plain", "Not live", String::new()),
                Some(_) if held.is_empty() => ("warning", "Watched", "no sandbox, no undo".to_owned()),
                Some(Degree::Yes) => ("good", "Protected", held),
                Some(Degree::NotYet) => ("busy", "Learning", held),
                Some(Degree::No | Degree::Partly) => ("warning", "Partly protected", held),
            }
        }
    };
    html! { div.guard { p.(tone) { (icon::draw(icon::SHIELD)) (label) } p.meta { (detail) } } }
}

/// Returns its class and its words. Each class has a shape as well as a colour.
fn look_of(ending: RunEnding) -> (&'static str, &'static str) {
    match ending {
        RunEnding::Done => ("good", "done"),
        RunEnding::Doubted => ("warning", "not as expected"),
        RunEnding::Held => ("warning", "held"),
        RunEnding::Failed => ("bad", "failed"),
        RunEnding::Undone => ("plain", "undone"),
        RunEnding::Cancelled => ("plain", "cancelled"),
        RunEnding::UnderWay => ("busy", "under way"),
    }
}

/// The latest run is on the right.
pub fn strip(visit: &Visit, runs: &[RunMark], has_links: bool) -> Markup {
    let runs = &runs[runs.len().saturating_sub(RunMark::SHOWN as usize)..];
    let done = runs.iter().filter(|run| run.ending == RunEnding::Done).count();
    html! {
        div.strip role=(if has_links { "group" } else { "img" }) aria-label={ (done) " of the last " (count(runs.len(), "run")) " ended well" } {
            @for _ in runs.len()..RunMark::SHOWN as usize { span {} }
            @for run in runs {
                @let (tone, words) = look_of(run.ending);
                @let title = format!("{words}, {}", visit.local(run.time).strftime("%a %-d %b %H:%M"));
                @match run.task.filter(|_| has_links) {
                    Some(task) => a.(tone) href=(visit.link(Place::Task(task))) title={ (task) " " (title) } tabindex="-1" {},
                    None => span.(tone) title=(title) {},
                }
            }
        }
    }
}

pub fn legend() -> Markup {
    html! {
        p.meta.legend aria-hidden="true" {
            @for (tone, words) in [RunEnding::Done, RunEnding::Held, RunEnding::Failed].map(look_of) {
                span { span.strip { span.(tone) {} } (words) }
            }
        }
    }
}
