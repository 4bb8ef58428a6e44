//! iCalendar files. The types here stand in for those of `calendar/mod.rs`, which also fetches from the web.

#[path = "../../executors/src/calendar/entry.rs"]
mod entry;
#[path = "../../executors/src/calendar/file.rs"]
mod file;
#[path = "../../executors/src/calendar/owner.rs"]
mod owner;
#[path = "../../executors/src/calendar/rule.rs"]
mod rule;
#[path = "../../executors/src/calendar/selection.rs"]
mod selection;
#[path = "../../executors/src/calendar/series.rs"]
mod series;
#[path = "../../executors/src/calendar/zones.rs"]
mod zones;

use jiff::{Timestamp, tz::TimeZone};

use crate::sandbox::CancelToken;

const MOST_EVENTS: usize = 500;

#[derive(Clone)]
pub struct Event {
    start: Timestamp,
    end: Timestamp,
    all_day: bool,
    title: String,
    place: String,
}

#[derive(Default)]
pub struct Agenda(Vec<Event>);

impl Agenda {
    fn add(&mut self, events: Vec<Event>, _problems: impl IntoIterator<Item = String>) {
        self.0.extend(events);
    }
}

pub struct Window {
    start: Timestamp,
    end: Timestamp,
    zone: TimeZone,
}

impl Window {
    fn meets(&self, start: Timestamp, end: Timestamp) -> bool {
        start < self.end && (end > self.start || start >= self.start)
    }
}

pub fn calendar(bytes: &[u8]) {
    // The clocks change in these days.
    let [start, end] = ["2027-03-26T00:00Z", "2027-03-30T00:00Z"].map(|time| time.parse().unwrap());
    let window = Window { start, end, zone: TimeZone::get("Europe/Berlin").unwrap() };
    for event in file::events(bytes, &owner::Origin::default(), &window, &CancelToken).0 {
        assert!(event.start <= event.end && window.meets(event.start, event.end));
    }
}
