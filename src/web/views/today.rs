//! The day: its brief, its work, and the box to tell or ask.

use daylily_core::words::{count, excerpt, visible};
use daylily_daemon::api::{Notice, Spending, Summary, Today, request};
use maud::{Markup, html};

use super::{
    View, exchange,
    pieces::{draft_note, listed, problems, prose, unshown},
    tasks,
};
use crate::web::{
    place::{Part, Place},
    receipts::{Draft, Receipt},
    visit::Visit,
};

const EXCHANGES_SHOWN: usize = 3;
const NOTICES_SHOWN: usize = 8;

pub fn view(visit: &Visit) -> View {
    let body = html! {
        (problems(visit))
        section.card aria-labelledby="talk" {
            (talk(visit, visit.status.spending.is_some()))
            div aria-live="polite" {
                @for (number, asked) in visit.receipts().exchanges().iter().take(EXCHANGES_SHOWN) {
                    (exchange::view(visit, *number, asked))
                }
            }
        }
        (work(visit))
        @match visit.call(request::Today) {
            Ok(today) => section.card aria-labelledby="brief" { h2 #brief { "The brief" } (brief(visit, &today)) },
            Err(error) => (unshown(visit, "The brief", &error)),
        }
        @match visit.call(request::Notices) {
            Ok(notices) if notices.is_empty() => {}
            Ok(notices) => section.card aria-labelledby="notices" {
                h2 #notices { "Latest notices" }
                ul.rows { @for one in notices.iter().rev().take(NOTICES_SHOWN) { (notice(visit, one)) } }
            },
            Err(error) => (unshown(visit, "The notices", &error)),
        }
    };
    View { title: "Today".into(), lead: Some(html! { (visit.status.day.date.strftime("%A %-d %B %Y")) }), body }
}

fn talk(visit: &Visit, has_model: bool) -> Markup {
    let draft = match &visit.receipt {
        Some((_, Receipt::Refused { draft: Some(Draft::Words(words)), .. } | Receipt::Noted(_, _, Some(words)))) => {
            words.as_str()
        }
        _ => "",
    };
    html! {
        form method="post" data-draft="words" data-refused[!draft.is_empty()] {
            h2 #talk { label for="words" { @if has_model { "Tell or ask" } @else { "Tell Daylily" } } }
            textarea #words name="text" rows="2" required placeholder="No alerts about the staging server this week" { "\n" (draft) }
            div.buttons {
                @if has_model { button.primary name="action" value="ask" { "Ask" } }
                button.primary[!has_model] name="action" value="tell" { "Tell" }
                label.quiet { input type="checkbox" name="lasting"; " Keep it: what I tell is a lasting preference" }
                (draft_note())
            }
            @if !has_model && visit.has_broken_config {
                p.quiet { "If config.toml names a model, you can ask it once the problem above is mended." }
            } @else if !has_model {
                p.quiet { "To ask questions and hand over tasks, set up a model: " code { "daylily model set --help" } }
            }
        }
    }
}

pub fn work(visit: &Visit) -> Markup {
    let status = &visit.status;
    html! {
        section.card aria-labelledby="work" data-live=(visit.link(Part::Work)) {
            form.split method="post" {
                h2 #work { "Under way" }
                @if status.halted_since.is_some() {
                    button.primary name="action" value="resume" { "Resume" }
                } @else {
                    button.danger name="action" value="halt" { "Halt everything" }
                }
            }
            @if let Some(since) = status.halted_since {
                p.note.bad { strong { "Halted " (visit.time(since)) "." } " Nothing runs until you resume. Sensors go on." }
            }
            @if let Some(made) = status.restored_from {
                p.note.warning {
                    "Daylily was restored from a backup of " (visit.time(made)) ", and knows of no run since. "
                    "Cancel any task here that is already done before you resume."
                }
            }
            @if status.open_tasks.is_empty() {
                p.quiet { "No task is running. " a href=(visit.link(Place::Tasks)) { "See those that have ended" } "." }
            } @else {
                ul.rows { @for task in &status.open_tasks { (tasks::row(visit, task)) } }
            }
            dl.gauges {
                @if let Some(spending) = status.spending { (spent(spending)) }
                @for one in &status.gauges { (gauge(&one.name, &format!("{:.0}{}", one.percent, one.unit), one.percent / 100.0)) }
            }
        }
    }
}

fn spent(Spending { tokens, money, day_tokens, day_money }: Spending) -> Markup {
    html! {
        (gauge("tokens today", &format!("{} of {}", rounded(tokens), rounded(day_tokens)), tokens as f64 / day_tokens.max(1) as f64))
        @match day_money {
            Some(limit) => (gauge("money today", &format!("{money:.2} of {limit:.2}"), money / limit)),
            None if money > 0.0 => div { dt { "money today" } dd { (format!("{money:.2}")) } },
            None => {}
        }
    }
}

fn rounded(tokens: u64) -> String {
    match tokens {
        ..10_000 => tokens.to_string(),
        10_000..1_000_000 => format!("{}k", tokens / 1_000),
        _ => format!("{}M", (tokens / 100_000) as f64 / 10.0),
    }
}

fn gauge(name: &str, value: &str, share: f64) -> Markup {
    html! { div { dt { (visible(name)) } dd { (value) progress value=(format!("{share:.2}")) aria-hidden="true" {} } } }
}

fn brief(visit: &Visit, today: &Today) -> Markup {
    let preferences: Vec<_> = today.preferences.iter().map(|preference| preference.in_full().to_owned()).collect();
    let carried_over = today.carried_over.as_ref().map(|words| excerpt(words, 200));
    html! {
        @if let Some(model) = &today.model { p.quiet { "This is what " (visible(model)) " starts each answer from." } }
        (listed(visit, "Calendar", &today.events))
        (listed(visit, "Carried over from yesterday", carried_over.as_slice()))
        @if let Some(night) = &today.last_night { (listed(visit, "Last night", &night_lines(night))) }
        (listed(visit, "Preferences in force", &preferences))
        @if preferences.is_empty() { p.quiet { "Each day begins from your preferences, and none is in force. Tell Daylily one above." } }
    }
}

fn night_lines(night: &Summary) -> Vec<String> {
    let groups = [("Learned", &night.learned), ("Replaced", &night.replaced), ("Expired", &night.expired)];
    let changes = groups.into_iter().flat_map(|(verb, texts)| texts.iter().map(move |text| format!("{verb}: {text}")));
    let asked = (night.asked > 0).then(|| format!("Left {} in the inbox.", count(night.asked, "question")));
    changes.chain(asked).chain(night.problem.clone()).collect()
}

/// Its item, or else its task, or else its procedure.
fn topic_of(visit: &Visit, notice: &Notice) -> Option<(Place, String)> {
    let task = notice.tasks.iter().flatten().next().map(|task| (Place::Task(*task), task.to_string()));
    let mut names =
        visit.status.procedures.iter().map(|it| &it.name).chain(visit.status.left_out.iter().map(|it| &it.name));
    let procedure = names.find(|name| name.as_str() == notice.subject);
    (notice.item.map(|id| (Place::of(id), id.to_string())))
        .or(task)
        .or(procedure.map(|name| (Place::Procedure(name.clone()), name.to_string())))
}

fn notice(visit: &Visit, notice: &Notice) -> Markup {
    html! {
        li {
            div.main {
                p.text { (prose(visit, &notice.text)) }
                p.meta { span { (visible(&visit.path(&notice.subject))) } (visit.time(notice.time))
                    @if let Some((place, name)) = topic_of(visit, notice) { a href=(visit.link(place)) { "Open " (name) } }
                }
            }
            @match (notice.is_muted, notice.undelivered.is_empty()) {
                (true, _) => span.badge.plain { "muted" },
                (_, false) if notice.is_given_up => span.badge.bad { "not delivered" },
                (_, false) => span.badge.warning { "not delivered yet" },
                _ => {}
            }
        }
    }
}
