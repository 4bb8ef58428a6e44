//! Spellings of dates, as `strftime` formats.

use std::sync::LazyLock;

use jiff::{
    civil::{Date, Time},
    fmt::strtime::BrokenDownTime,
    tz::TimeZone,
};

/// Seconds since 1970.
const EPOCH: &str = "%s";
const DAYS: &[&str] = &[
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y%m%d",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d/%m/%y",
    "%m/%d/%y",
    "%y/%m/%d",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d-%m-%y",
    "%m-%d-%y",
    "%y-%m-%d",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%d/%b/%Y",
    "%a, %d %b %Y",
];
const TIMES: &[&str] = &[
    "",
    " %H:%M",
    " %-H:%M",
    " %H:%M:%S",
    " %-H:%M:%S",
    " %H:%M:%S%.f",
    " %H:%M:%S%.3f",
    " %H:%M:%S UTC",
    " %H:%M:%S%:z",
    " %H:%M:%S %z",
    " %I:%M %p",
    " %-I:%M %p",
    " %I:%M:%S %p",
    " %-I:%M:%S %p",
    "T%H:%M",
    "T%H:%MZ",
    "T%H:%M:%S",
    "T%H:%M:%SZ",
    "T%H:%M:%S%:z",
    "T%H:%M:%S%.3f",
    "T%H:%M:%S%.3fZ",
    "T%H:%M:%S%.6f",
    "T%H:%M:%S%.6fZ",
];

/// Of those that spell a date alike, the more usual comes first.
static FORMATS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let unpadded = DAYS.iter().filter(|day| **day != "%Y%m%d").map(|day| day.replace("%d", "%-d").replace("%m", "%-m"));
    let days = DAYS.iter().map(|day| (*day).to_owned()).chain(unpadded);
    days.flat_map(|day| TIMES.iter().map(move |time| format!("{day}{time}"))).chain([EPOCH.to_owned()]).collect()
});

fn read(format: &str, cell: &str) -> Option<BrokenDownTime> {
    let mut read = BrokenDownTime::parse(format, cell).ok()?;
    if format == EPOCH {
        // Smaller numbers are far more often counts than times.
        let time = read.to_timestamp().ok().filter(|time| time.as_second() >= 1_000_000_000)?;
        read = BrokenDownTime::from(&time.to_zoned_datetime(TimeZone::UTC));
    }
    (1900..2100).contains(&read.to_date().ok()?.year()).then_some(read)
}

pub fn day(format: &str, cell: &str) -> Option<Date> {
    read(format, cell)?.to_date().ok()
}

pub fn is_midnight(format: &str, cell: &str) -> bool {
    read(format, cell).is_some_and(|read| read.to_time().unwrap_or_default() == Time::midnight())
}

pub fn has_time(format: &str) -> bool {
    format.contains("%M") || format == EPOCH
}

fn is_utc(format: &str) -> bool {
    format.ends_with('Z') || format.ends_with("UTC") || format == EPOCH
}

/// Whether it says in which time zone it is.
pub fn has_zone(format: &str) -> bool {
    is_utc(format) || format.ends_with('z')
}

pub fn respell(from: &str, to: &str, cell: &str) -> Option<String> {
    let read = read(from, cell)?;
    let time = read.to_date().ok()?.to_datetime(read.to_time().unwrap_or_default());
    let zoned = time.to_zoned_datetime(read.offset().map_or(TimeZone::UTC, TimeZone::fixed)).ok()?;
    let zoned = if is_utc(to) { zoned.with_time_zone(TimeZone::UTC) } else { zoned };
    BrokenDownTime::from(&zoned).to_string(to).ok()
}

/// Whether the cell is spelled exactly so.
pub fn spells(format: &str, cell: &str) -> bool {
    respell(format, format, cell).is_some_and(|written| written == cell)
}

/// The formats that spell all of these cells.
pub fn formats_of(cells: &[&str]) -> Vec<&'static str> {
    let fits = |format: &&str| !cells.is_empty() && cells.iter().all(|cell| spells(format, cell));
    FORMATS.iter().map(String::as_str).filter(fits).collect()
}

/// The order of day, month and year. Formats that agree in it read a cell alike.
pub fn order(format: &str) -> String {
    format
        .split(['T', ':'])
        .next()
        .unwrap_or_default()
        .to_lowercase()
        .replace('b', "m")
        .matches(['d', 'm', 'y'])
        .collect()
}
