//! The engine's answers as plain text for a small screen.

use daylily_core::words::{count, excerpt, list, shorten, visible};
use daylily_signal_schema::redact;
use jiff::tz::TimeZone;

use crate::api::{Answer, Classified, ReviewItem, ReviewKind, Status};

pub const HELP: &str = "status: what is running, and what needs you
review: what waits, with its buttons
diff p3: what an item would change
halt: end all work, until `daylily resume` on the machine
tell …: something to keep in mind
ask …: a question or a job for the coordinator";

pub const FORWARDED: &str = "A forwarded message is someone else's words, so Daylily neither obeys it nor keeps it.";

/// This leaves room, in the 3,800 bytes that every channel takes, for a card's first line and its last.
const ITEM_BYTES: usize = 2_600;
const PAGE_BYTES: usize = 3_500;
const MAX_REASONS: usize = 12;
const MAX_ROWS: usize = 10;

/// The text passes through someone else's server, and may have come from a log.
pub fn safe(text: &str) -> String {
    redact(text).lines().map(visible).collect::<Vec<_>>().join("\n")
}

/// Returns the item with what matters most first, and whether that is all of it.
pub fn item(item: &ReviewItem) -> (String, bool) {
    // What an approval would do is told in full, or it is not offered.
    let (most, longest) = if item.kind == ReviewKind::Approval { (usize::MAX, usize::MAX) } else { (MAX_REASONS, 300) };
    let mut lines = vec![format!("{} {}: {}", item.wording.name, item.id, shorten(&item.title, longest))];
    lines.extend(item.verdict.map(|verdict| format!("Verdict: {verdict}; {}.", item.wording.verdict_meaning)));
    lines.extend(
        (!item.losses.is_empty())
            .then(|| format!("! It would delete files that the live version keeps: {}", list(&item.losses))),
    );
    lines.extend(item.diff.as_deref().and_then(changed_files));
    lines.extend(item.objection.iter().map(|why| format!("It cannot be approved now: {why}.")));
    lines.extend(item.wider_grants.iter().map(|grant| format!("! {grant}")));
    lines.extend(item.reasons.iter().take(most).map(|reason| shorten(reason, longest)));
    lines.extend((item.reasons.len() > most).then(|| "…".to_owned()));
    let text = safe(&lines.join("\n"));
    match text.len() {
        ..=ITEM_BYTES => (text, true),
        _ => (format!("{}…", &text[..text.floor_char_boundary(ITEM_BYTES)]), false),
    }
}

fn changed_files(diff: &str) -> Option<String> {
    let lines: Vec<_> = diff.lines().collect();
    let headers = lines.windows(2).filter_map(|pair| pair[0].strip_prefix("--- ").zip(pair[1].strip_prefix("+++ ")));
    let files: Vec<_> = headers.filter_map(|(was, is)| is.strip_prefix("b/").or(was.strip_prefix("a/"))).collect();
    let [added, removed] =
        ['+', '-'].map(|sign| lines.iter().filter(|line| line.starts_with(sign)).count() - files.len());
    (!files.is_empty())
        .then(|| format!("It changes {}: {} added, {removed} removed.", list(&files), count(added, "line")))
}

/// Returns the diff, or for a held result how it looks beside a usual one.
pub fn changes(item: &ReviewItem) -> Option<String> {
    let pairs = item.side_by_side.iter().flat_map(|runs| &runs.pairs).map(|pair| {
        format!("{}\nthis run:\n{}\na usual run:\n{}\n\n", pair.label, pair.this.join("\n"), pair.usual.join("\n"))
    });
    Some(item.diff.clone().unwrap_or_else(|| pairs.collect())).filter(|text| !text.is_empty())
}

/// Splits a text between lines, or inside one that is longer than a page.
pub fn pages(mut text: &str) -> Vec<&str> {
    let mut pages = Vec::new();
    while text.len() > PAGE_BYTES {
        let most = text.floor_char_boundary(PAGE_BYTES);
        let (page, rest) = text.split_at(text[..most].rfind('\n').map_or(most, |end| end + 1));
        pages.push(page);
        text = rest;
    }
    pages.push(text);
    pages
}

pub fn status(status: &Status) -> String {
    let failed = list(status.procedures.iter().filter(|it| it.has_failed()).map(|it| &it.name));
    let state = if status.halted_since.is_some() { "halted" } else { "running" };
    let mut lines = vec![format!("Daylily is {state}, with {}.", count(status.procedures.len(), "procedure"))];
    lines.extend((!failed.is_empty()).then(|| format!("Failed last time: {failed}.")));
    lines.extend(status.problems.iter().take(MAX_ROWS).map(|problem| format!("Problem: {}", excerpt(problem, 200))));
    lines.extend(
        status.open_tasks.iter().map(|it| format!("{} is {}: {}", it.id, it.state, excerpt(&it.objective, 100))),
    );
    lines.push(match status.waiting.len() {
        0 => "Nothing waits for you.".to_owned(),
        waiting => format!("/review has {} for you:", count(waiting, "item")),
    });
    let waiting = status.waiting.iter().take(MAX_ROWS);
    lines.extend(waiting.map(|it| format!("{} {}: {}", it.id, excerpt(&it.subject, 40), excerpt(&it.title, 100))));
    lines.join("\n")
}

pub fn heard(heard: &Classified) -> String {
    let preferences = heard.preferences.iter().map(|it| format!("{} ({})", it.in_full(), it.standing()));
    let confirmation = heard.confirmation("begin it with \"From now on\"");
    confirmation.into_iter().chain(preferences).collect::<Vec<_>>().join("\n")
}

/// What the daemon saw comes after whatever the model said.
pub fn answer(answer: &Answer, zone: &TimeZone) -> String {
    let mut lines = vec![answer.answer.trim().to_owned(), String::new()];
    lines.extend(answer.warnings.iter().cloned());
    lines.extend(answer.failure.iter().map(|failure| format!("No answer: {failure}")));
    for report in &answer.reports {
        lines.extend(report.task.map(|task| format!("{task}: {}", report.state)));
        lines.extend(report.reasons.iter().cloned());
        lines.extend((!report.requests.is_empty()).then(|| format!("Sent: {}", list(&report.requests))));
    }
    lines.extend(answer.reminders.iter().map(|it| format!("Set {}", it.describe(zone))));
    lines.extend(answer.cancelled_reminders.iter().map(|it| format!("Cancelled {}", it.describe(zone))));
    lines.extend(answer.questions.iter().map(|it| format!("/review asks: {}", it.question)));
    lines.push(match list(answer.effects.iter().map(|it| format!("{} {}", it.op, it.path))) {
        changed if changed.is_empty() => "No file changed.".to_owned(),
        changed => format!("Changed: {changed}"),
    });
    lines.join("\n").trim_start().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_lose_nothing_and_end_with_a_line_where_they_can() {
        let text = format!("{}{}", "é line\n".repeat(500), "界".repeat(2_000));
        let pages = pages(&text);
        assert_eq!(pages.concat(), text);
        assert!(pages[0].ends_with('\n') && pages.iter().all(|page| page.len() <= PAGE_BYTES));
    }
}
