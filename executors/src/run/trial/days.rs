//! The other days on which a script is tried, since it may do more on a Sunday or at the month's end.

use std::time::Duration;

use daylily_core::run::Observation;
use jiff::{Timestamp, ToSpan};

use crate::run::{Job, scope::mentions};

/// How shells, Python, JavaScript and Perl ask for the date.
const DATE_WORDS: [&str; 6] = ["date", "datetime", "Date", "localtime", "strftime", "printf '%("];
/// All of them together should not take longer than this.
const MAX_TIME: Duration = Duration::from_secs(20);

/// The most telling days come first. Any job is tried on a distant New Year's Day, when all its files have grown old.
pub fn worth_trying(job: Job<'_>, texts: &[String], today: &Observation) -> Vec<Timestamp> {
    let now = today.started_at.to_zoned_datetime(job.host.config.zone());
    let new_year = now.checked_add(2.years()).and_then(|day| day.first_of_year());
    let days = [new_year, now.last_of_month()].into_iter().chain((1..7).map(|days| now.checked_add(days.days())));
    let asks = texts.iter().any(|text| DATE_WORDS.iter().any(|word| mentions(text, word)));
    let affordable = (MAX_TIME.div_duration_f32(today.took) as usize).min(if asks { usize::MAX } else { 1 });
    days.flatten().map(|day| day.timestamp()).take(affordable).collect()
}
