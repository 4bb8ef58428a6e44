//! The events in one iCalendar file.

use std::{collections::BTreeMap, num::NonZeroU32, sync::LazyLock};

use calcard::{Parser, icalendar::ICalendar};
use daylily_core::cancel::CancelToken;
use regex::bytes::{Captures, Regex};

use super::{
    Agenda, Window,
    entry::{Entry, title},
    owner::{Origin, Owner},
    rule::WorkBudget,
    series,
    zones::Zones,
};

static FOLD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\r?\n[ \t]").expect("the pattern is a constant"));
static RULE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?im-u)^(RRULE[^:\r\n]*:)([^\r\n]*)").expect("the pattern is a constant"));

pub fn events(bytes: &[u8], origin: &Origin, window: &Window, cancel: &CancelToken) -> Agenda {
    // Lines are folded by bytes, even in the middle of a character.
    let unfolded = FOLD.replace_all(bytes, b"");
    let mended =
        RULE.replace_all(&unfolded, |rule: &Captures| [&rule[1], without_unset_parts(&rule[2]).as_bytes()].concat());
    let (text, ..) = encoding_rs::UTF_8.decode(&mended);
    let (mut agenda, mut budget, mut parser) = (Agenda::default(), WorkBudget::default(), Parser::new(&text));
    let mut problem = Some("it is not an iCalendar file");
    loop {
        match parser.entry() {
            calcard::Entry::ICalendar(calendar) => {
                add_calendar(&calendar, origin, window, &mut budget, &mut agenda, cancel);
                let last_line = text.trim_end().rsplit('\n').next().unwrap_or_default();
                problem = (!last_line.eq_ignore_ascii_case("END:VCALENDAR")).then_some("its end is missing");
            }
            calcard::Entry::Eof => break,
            _ => {}
        }
    }
    agenda.add(Vec::new(), problem.map(str::to_owned));
    agenda
}

/// Programs write "no limit" as a `COUNT` of -1, 0 or nothing. calcard would take -1 for 1, and refuse an empty part.
fn without_unset_parts(rule: &[u8]) -> String {
    let is_set = |part: &&str| match part.split_once('=') {
        Some((name, count)) if name.eq_ignore_ascii_case("COUNT") => count.trim().parse::<NonZeroU32>().is_ok(),
        _ => !part.trim_end().ends_with('='),
    };
    String::from_utf8_lossy(rule).split(';').filter(is_set).collect::<Vec<_>>().join(";")
}

fn add_calendar(
    calendar: &ICalendar,
    origin: &Origin,
    window: &Window,
    budget: &mut WorkBudget,
    agenda: &mut Agenda,
    cancel: &CancelToken,
) {
    let (zones, owner) = (Zones::of(calendar), Owner::of(calendar, origin));
    let mut by_uid = BTreeMap::<_, Vec<_>>::new();
    for (position, component) in calendar.components.iter().enumerate().filter(|(_, it)| it.component_type.is_event()) {
        match Entry::read(component, &zones, &owner, &window.zone) {
            Some(entry) => by_uid.entry(component.uid().ok_or(position)).or_default().push(entry),
            None => agenda.add(Vec::new(), [format!("\"{}\" has no valid start", title(component))]),
        }
    }
    for entries in by_uid.into_values().take_while(|_| !cancel.is_cancelled()) {
        series::add(entries, window, budget, agenda);
    }
}
