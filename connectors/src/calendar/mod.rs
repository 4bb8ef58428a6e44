//! The user's calendars, as the events of some days.
//!
//! calcard parses them and knows the names of zones. Recurrence is worked out here: calcard's own expansion cannot skip
//! ahead to a day, and matches a changed occurrence to its series by SEQUENCE and not by UID.

mod entry;
#[doc(hidden)]
pub mod file;
#[doc(hidden)]
pub mod owner;
mod rule;
mod selection;
mod series;
mod source;
#[cfg(test)]
mod tests;
mod zones;

use daylily_core::{cancel::CancelToken, machine::Machine, words::visible};
use jiff::{Timestamp, civil::Date, tz::TimeZone};
use serde::{Deserialize, Serialize};

use self::owner::Origin;

const MOST_EVENTS: usize = 500;
const MOST_PROBLEMS: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Event {
    pub start: Timestamp,
    /// The first moment after it. For an all-day event, that is a midnight.
    pub end: Timestamp,
    pub all_day: bool,
    pub title: String,
    pub place: String,
}

impl Event {
    /// Like "Fri 2027-03-12 09:00–09:30 Stand-up (Room 2)".
    pub fn describe(&self, zone: &TimeZone) -> String {
        const DAY: &str = "%a %Y-%m-%d";
        let (start, end) = (zone.to_datetime(self.start), zone.to_datetime(self.end));
        let last_day = end.date().yesterday().unwrap_or(end.date());
        let (day, from, to) = (start.strftime(DAY), start.strftime("%H:%M"), end.strftime("%H:%M"));
        let when = match self.all_day {
            true if last_day <= start.date() => format!("{day} all day:"),
            true => format!("{day} to {} all day:", last_day.strftime(DAY)),
            false if self.start == self.end => format!("{day} {from}"),
            false if start.date() == end.date() => format!("{day} {from}–{to}"),
            false => format!("{day} {from} to {} {to}", end.strftime(DAY)),
        };
        let place = if self.place.is_empty() { String::new() } else { format!(" ({})", self.place) };
        visible(&format!("{when} {}{place}", self.title))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Agenda {
    pub events: Vec<Event>,
    /// Why some events may be missing or wrong.
    pub problems: Vec<String>,
}

/// What takes up any part of the days from `first` to `last`, in order.
pub fn agenda(machine: &dyn Machine, first: Date, last: Date, cancel: &CancelToken) -> Agenda {
    let Some(window) = Window::of(first, last, machine.config().zone()) else {
        return Agenda { events: Vec::new(), problems: vec![format!("{first} to {last} is not a range of days")] };
    };
    let mut agenda = Agenda::default();
    let sources =
        machine.config().calendar.iter().flat_map(|it| source::list(it, machine).map(move |source| (it, source)));
    for (calendar, source) in sources {
        let origin = Origin { emails: &calendar.emails, location: source.location() };
        let found = source.read(cancel).map(|bytes| file::events(&bytes, &origin, &window, cancel));
        if cancel.is_cancelled() {
            agenda.problems.push("reading the calendars was interrupted".to_owned());
            break;
        }
        let found = found.unwrap_or_else(|error| Agenda { events: Vec::new(), problems: vec![error.to_string()] });
        let name = source.name(machine);
        agenda.add(found.events, found.problems.iter().map(|problem| visible(&format!("{name}: {problem}"))));
    }
    if agenda.events.len() > MOST_EVENTS {
        agenda.events.truncate(MOST_EVENTS);
        agenda.problems.push(format!("only the first {MOST_EVENTS} events are shown; ask for fewer days"));
    }
    agenda
}

impl Agenda {
    /// Keeps one event more than is shown, as the sign that there were more.
    fn add(&mut self, events: Vec<Event>, problems: impl IntoIterator<Item = String>) {
        if !events.is_empty() {
            self.events.extend(events);
            self.events.sort();
            self.events.dedup();
            self.events.truncate(MOST_EVENTS + 1);
        }
        self.problems.extend(problems);
        self.problems.dedup();
        self.problems.truncate(MOST_PROBLEMS);
    }
}

#[doc(hidden)]
pub struct Window {
    start: Timestamp,
    end: Timestamp,
    /// The user's, which dates and floating times are in.
    zone: TimeZone,
}

impl Window {
    pub fn of(first: Date, last: Date, zone: TimeZone) -> Option<Self> {
        let start = zone.to_timestamp(first.into()).ok()?;
        let end = zone.to_timestamp(last.tomorrow().ok()?.into()).ok()?;
        (start < end).then_some(Self { start, end, zone })
    }

    pub fn meets(&self, start: Timestamp, end: Timestamp) -> bool {
        start < self.end && (end > self.start || start >= self.start)
    }
}
