//! iCalendar files.

use daylily_connectors::calendar::{Window, file, owner::Origin};
use daylily_core::cancel::CancelToken;
use jiff::{civil::date, tz::TimeZone};

pub fn calendar(bytes: &[u8]) {
    // The clocks change in these days.
    let window = Window::of(date(2027, 3, 26), date(2027, 3, 29), TimeZone::get("Europe/Berlin").unwrap()).unwrap();
    for event in file::events(bytes, &Origin::default(), &window, &CancelToken::default()).events {
        assert!(event.start <= event.end && window.meets(event.start, event.end));
    }
}
