//! The events in one iCalendar file.

use std::{collections::BTreeMap, sync::LazyLock};

use calcard::{Parser, icalendar::ICalendar};
use regex::bytes::Regex;

use super::{
    Agenda, Window,
    entry::{Entry, title},
    rule::Effort,
    series,
    zones::Zones,
};
use crate::sandbox::Leash;

static FOLD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\r?\n[ \t]").expect("the pattern is a constant"));

pub fn events(bytes: &[u8], window: &Window, leash: &Leash) -> Agenda {
    // Lines are folded by bytes, even in the middle of a character.
    let unfolded = FOLD.replace_all(bytes, b"");
    let (text, ..) = encoding_rs::UTF_8.decode(&unfolded);
    let (mut agenda, mut effort, mut parser) = (Agenda::default(), Effort::default(), Parser::new(&text));
    let mut problem = Some("it is not an iCalendar file");
    loop {
        match parser.entry() {
            calcard::Entry::ICalendar(calendar) => {
                add_calendar(&calendar, window, &mut effort, &mut agenda, leash);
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

fn add_calendar(calendar: &ICalendar, window: &Window, effort: &mut Effort, agenda: &mut Agenda, leash: &Leash) {
    let zones = Zones::of(calendar);
    let mut by_uid = BTreeMap::<_, Vec<_>>::new();
    for (position, component) in calendar.components.iter().enumerate().filter(|(_, it)| it.component_type.is_event()) {
        match Entry::read(component, &zones, &window.zone) {
            Some(entry) => by_uid.entry(component.uid().ok_or(position)).or_default().push(entry),
            None => agenda.add(Vec::new(), [format!("\"{}\" has no valid start", title(component))]),
        }
    }
    for entries in by_uid.into_values().take_while(|_| !leash.is_pulled()) {
        series::add(entries, window, effort, agenda);
    }
}
