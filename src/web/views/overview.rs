//! The first screen: whether everything is all right, and how each job has been doing.

use daylily_core::words::{count, excerpt, visible};
use daylily_daemon::api::{Health, ReviewItem, request};
use maud::{Markup, html};

use super::{
    View,
    jobs::{self, Job},
    pieces::{empty, icon, problems},
};
use crate::web::{
    place::{Part, Place},
    visit::Visit,
};

const JOBS_SHOWN: usize = 50;
const ITEMS_SHOWN: usize = 4;

pub fn view(visit: &Visit) -> View {
    View { title: "Overview".into(), lead: None, body: live(visit) }
}

pub fn live(visit: &Visit) -> Markup {
    let mut jobs = jobs::of(visit, &visit.status);
    let (shown, all) = (jobs.len().min(JOBS_SHOWN), jobs.len() + visit.status.left_out.len());
    let recent = jobs::add_runs(visit, &mut jobs[..shown]);
    html! {
        div data-live=(visit.link(Part::Overview)) data-pace="slow" {
            (verdict(visit, &jobs))
            (problems(visit))
            @if let Err(error) = &recent { (super::pieces::unshown(visit, "The recent runs", error)) }
            @if jobs.is_empty() {
                (empty("No job yet.", html! {
                    code { "daylily init" } " finds your cron jobs and timers. " code { "daylily add NAME SCRIPT" }
                    " adds a script, and " code { "daylily demo --review" } " shows what Daylily does."
                }))
            } @else {
                section.card aria-labelledby="jobs" {
                    div.split { h2 #jobs { "Jobs" } (jobs::legend()) }
                    (jobs::list(visit, &jobs[..shown]))
                    @if all > shown { p { a href=(visit.link(Place::Procedures)) { "See all " (all) " jobs" } } }
                }
            }
        }
    }
}

pub fn all_jobs(visit: &Visit) -> super::Result<View> {
    let status = visit.call(request::Status)?;
    let mut jobs = jobs::of(visit, &status);
    jobs::add_runs(visit, &mut jobs)?;
    let body = html! { section.card { (jobs::legend()) (jobs::list(visit, &jobs)) } };
    Ok(View { title: "Jobs".into(), lead: Some(html! { "Those in trouble come first." }), body })
}

fn verdict(visit: &Visit, jobs: &[Job<'_>]) -> Markup {
    let status = &visit.status;
    let left_out = status.left_out.iter().map(|it| (it.health, it.next_run, it.name.as_str()));
    let jobs: Vec<_> = jobs.iter().map(|job| (job.health, job.next, job.name)).chain(left_out).collect();
    let having = |wanted| jobs.iter().filter(|(health, ..)| *health == wanted).count();
    let (in_trouble, fine, active) = (having(Health::Failing), having(Health::Fine), jobs.len() - having(Health::Idle));
    let needs = status.waiting.len() + status.problems.len();
    let (tone, sign, headline) = match (in_trouble, needs) {
        _ if status.halted_since.is_some() => ("bad", icon::HALT, "Nothing is running".to_owned()),
        (0, 0) => ("good", icon::TICK, "All is well".to_owned()),
        (0, 1) => ("warning", icon::ALERT, "1 thing needs you".to_owned()),
        (0, needs) => ("warning", icon::ALERT, format!("{needs} things need you")),
        (1, _) => ("bad", icon::ALERT, "1 job is in trouble".to_owned()),
        (jobs, _) => ("bad", icon::ALERT, format!("{jobs} jobs are in trouble")),
    };
    let next = jobs
        .iter()
        .filter_map(|(_, next, name)| Some(((*next)?, *name)))
        .min()
        .filter(|_| status.halted_since.is_none());
    let mut waiting: Vec<_> = status.waiting.iter().collect();
    waiting.sort_by_key(|item| !item.is_trouble);
    html! {
        section.card.summary.(tone) {
            header {
                (icon::draw(sign))
                div {
                    h1 { (headline) }
                    p {
                        @if jobs.is_empty() {
                            "Daylily is watching this machine's memory, processor and disks."
                        } @else if active == 0 {
                            "No job has run yet."
                        } @else {
                            (fine) " of " (count(active, "job")) " ended well last time."
                        }
                        @if let Some((time, name)) = next { " Next is " (visible(name)) ", " (visit.time(time)) "." }
                    }
                }
                @if !waiting.is_empty() {
                    a.button.primary href=(visit.link(Place::Inbox)) { "Review " (count(waiting.len(), "item")) }
                }
            }
            @if !waiting.is_empty() {
                ul.waiting { @for item in waiting.iter().take(ITEMS_SHOWN) { (item_row(visit, item)) } }
            }
        }
    }
}

fn item_row(visit: &Visit, item: &ReviewItem) -> Markup {
    html! {
        li {
            a href=(visit.link(Place::of(item.id))) {
                span.badge.(if item.is_trouble { "bad" } else { "warning" }) { (item.wording.name) }
                @if item.wording.shows_subject { span.subject { (visible(&excerpt(&visit.path(&item.subject), 30))) } }
                span.title { (visible(&excerpt(&item.title, 160))) }
            }
        }
    }
}
