//! Times as RFC 3339, as a count since 1970, or as people write them.

use std::sync::LazyLock;

use jiff::{
    Timestamp,
    civil::{Date, DateTime, Time},
    tz::{Offset, TimeZone},
};
use regex::{Captures, Regex};

use super::TableError;

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

static WRITTEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?xi-u) ^ (?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?
        (?<a>\d{1,4}|[a-z]{3,9}) [-/.\s]+ (?<b>\d{1,2}|[a-z]{3,9}) [-/.,\s]+ (?<c>\d{1,4})
        (?: [T,\s]+ (?<hour>\d{1,2}) : (?<minute>\d\d) (?: : (?<second>\d\d) (?:[.,](?<fraction>\d{1,9}))? )?
            \s* (?<half>am|pm)? \s* (?<utc>z|utc|gmt)? (?: (?<sign>[-+]) (?<hours>\d\d) :? (?<minutes>\d\d)? )?
        )? $";
    Regex::new(pattern).expect("the pattern is valid")
});

/// How to read a date such as 01/02/2024.
#[derive(Clone, Copy)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

impl DateOrder {
    /// The order that more of the numbered `cells` need. If none needs either, dates with dots have the day first.
    pub fn of<'a>(cells: impl Iterator<Item = (usize, &'a str)>) -> Result<Self, TableError> {
        let (mut days, mut months, mut doubt) = (0, 0, None);
        for (line, cell) in cells {
            match [Self::DayFirst, Self::MonthFirst].map(|order| parse(cell, order, &TimeZone::UTC)) {
                [Some(_), None] => days += 1,
                [None, Some(_)] => months += 1,
                [Some(a), Some(b)] if a != b && cell.chars().find(char::is_ascii_punctuation) != Some('.') => {
                    doubt = doubt.or(Some((line, cell)));
                }
                _ => {}
            }
        }
        match doubt {
            Some((line, cell)) if days == months => Err(TableError::AmbiguousDate { line, value: cell.to_owned() }),
            _ if months > days => Ok(Self::MonthFirst),
            _ => Ok(Self::DayFirst),
        }
    }
}

pub fn is_time(cell: &str) -> bool {
    [DateOrder::DayFirst, DateOrder::MonthFirst].into_iter().any(|order| parse(cell, order, &TimeZone::UTC).is_some())
}

/// Whether the cell is a time that could not be taken for a number.
pub fn is_date(cell: &str) -> bool {
    cell.parse::<f64>().is_err() && is_time(cell)
}

/// Whether the cell is a time of day alone.
pub fn is_clock(cell: &str) -> bool {
    cell.contains(':') && is_time(&format!("2000-01-01 {cell}"))
}

pub fn parse(cell: &str, order: DateOrder, zone: &TimeZone) -> Option<Timestamp> {
    if let Ok(time) = cell.parse() {
        return Some(time);
    }
    if let Ok(civil) = cell.parse::<DateTime>() {
        return zone.to_timestamp(civil).ok();
    }
    if let Ok(count) = cell.parse() {
        return since_epoch(count);
    }
    let parts = WRITTEN.captures(cell)?;
    let civil = date(&parts, order)?.to_datetime(time_of_day(&parts)?);
    match offset(&parts) {
        Some(seconds) => Offset::from_seconds(seconds).ok()?.to_timestamp(civil).ok(),
        None => zone.to_timestamp(civil).ok(),
    }
}

/// Seconds, or their thousandths, millionths or billionths: whichever falls between the years 1973 and 5138.
fn since_epoch(count: f64) -> Option<Timestamp> {
    let per_second = [1.0, 1e3, 1e6, 1e9].into_iter().find(|unit| (1e8..1e11).contains(&(count / unit)))?;
    Timestamp::from_microsecond((count * 1e6 / per_second).round() as i64).ok()
}

fn date(parts: &Captures, order: DateOrder) -> Option<Date> {
    let (a, b, c) = (&parts["a"], &parts["b"], &parts["c"]);
    let named = |word: &str| {
        (1..).zip(MONTHS).find_map(|(month, name)| word.get(..3)?.eq_ignore_ascii_case(name).then_some(month))
    };
    let (year, month, day) = match order {
        _ if named(a).is_some() => (c, a, b),
        _ if a.len() == 4 => (a, b, c),
        DateOrder::MonthFirst if named(b).is_none() => (c, a, b),
        _ => (c, b, a),
    };
    let year = match (year.len(), year.parse::<i16>().ok()?) {
        (4, year) => year,
        (2, year @ ..69) => 2000 + year,
        (2, year) => 1900 + year,
        _ => return None,
    };
    Date::new(year, named(month).or_else(|| month.parse().ok())?, day.parse().ok()?).ok()
}

fn time_of_day(parts: &Captures) -> Option<Time> {
    let hour = match (field(parts, "hour"), parts.name("half")) {
        (hour, None) => hour,
        (hour, Some(half)) if half.as_str().eq_ignore_ascii_case("am") => hour % 12,
        (hour, Some(_)) => hour % 12 + 12,
    };
    let nanoseconds = parts.name("fraction").map_or(Ok(0), |digits| format!("{:0<9}", digits.as_str()).parse()).ok()?;
    Time::new(hour, field(parts, "minute"), field(parts, "second"), nanoseconds).ok()
}

/// Seconds east of UTC, if the cell says.
fn offset(parts: &Captures) -> Option<i32> {
    let seconds = i32::from(field(parts, "hours")) * 3600 + i32::from(field(parts, "minutes")) * 60;
    let mark = parts.name("sign").or(parts.name("utc"))?;
    Some(if mark.as_str() == "-" { -seconds } else { seconds })
}

/// A field of up to two digits, or 0 if it was left out.
fn field(parts: &Captures, name: &str) -> i8 {
    parts.name(name).and_then(|digits| digits.as_str().parse().ok()).unwrap_or(0)
}
