use daylily_core::{review::Verdict, words::visible};
use daylily_daemon::api::{ReviewItem, ReviewKind, Status};
use maud::{DOCTYPE, Markup, PreEscaped, html};

pub fn inbox(status: &Status, items: &[ReviewItem], messages: &[String]) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Daylily" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { "Daylily" }
                p.quiet { @for gauge in &status.gauges { span { (gauge.name) " " (format!("{:.0}%", gauge.percent)) } } }
                @for message in messages { p.message role="status" { (message) } }
                @for problem in &status.problems { p.wider { (problem) } }
                @for item in items { (card(item)) }
                @if items.is_empty() {
                    p { "Nothing waits for you. Give Daylily a script with " code { "daylily add" } "." }
                }
            }
        }
    }
}

fn card(item: &ReviewItem) -> Markup {
    html! {
        article {
            h2 { (item.subject) " " span.quiet { (item.kind) " " (item.id) } }
            p { strong { (item.title) } }
            @for reason in &item.reasons { p.reason { (reason) } }
            @for grant in &item.wider_grants { p.wider { "It asks for more: " (grant) } }
            @for path in &item.unversioned { p.wider { "Unversioned code: " (path) } }
            @if let Some(diff) = &item.diff { (lines(diff.lines())) }
            table {
                @for case in &item.cases {
                    tr {
                        td { (case.task) }
                        td class=(case.outcome) { (case.outcome) }
                        td { (case.trigger) @if !case.details.is_empty() { (lines(case.details.iter().map(String::as_str))) } }
                    }
                }
            }
            @if let Some(verdict) = item.verdict { p class=(verdict) { strong { (verdict) } ": " (verdict.meaning()) } }
            form method="post" {
                input type="hidden" name="id" value=(item.id);
                @if item.verdict == Some(Verdict::Regressed) {
                    button name="answer" value="accept_changes" { "Approve, and accept the changes" }
                } @else if item.kind != ReviewKind::Incident {
                    button name="answer" value="approve" { "Approve" }
                } @else if !item.missed.is_empty() {
                    button name="answer" value="approve" { "Run what was missed" }
                }
                button name="answer" value="reject" { @if item.kind == ReviewKind::Incident { "Dismiss" } @else { "Reject" } }
            }
        }
    }
}

fn lines<'a>(lines: impl Iterator<Item = &'a str>) -> Markup {
    html! { pre { @for line in lines { div.added[line.starts_with('+')].removed[line.starts_with('-')] { (visible(line)) } } } }
}
