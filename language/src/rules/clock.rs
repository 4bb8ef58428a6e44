//! Reads a range of clock times, such as "between 10pm and 7am" or "晚上十点到早上七点半".

use jiff::civil::Time;

use crate::notes::{
    numbers::number,
    phrases::{Phrases, first_word},
};

const DAY: i16 = 24 * 60;
const NOON: i16 = 12 * 60;

const FROM: Phrases =
    Phrases("every/each day/night, at night, overnight/daily/nightly/between/from/after/are/is/at, 每天/每晚/从/在");
const TO: Phrases = Phrases("and/or before, and/to/until/through/~/～, 到/至, 第二天/次日");
const AFTER_RANGE: Phrases = Phrases("every/each day/night, daily/nightly, local/my time, 之间/期间/这段时间");

#[derive(Clone, Copy)]
struct Clock {
    /// Since midnight, as written.
    minutes: i16,
    style: Style,
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// "7", "7:30"
    Open,
    /// "7pm", "noon"
    HalfNamed,
    /// "07:00", "22"
    AllDay,
}

/// The range that `words` start with, and the words after it. The range is `None` if it could mean two things.
pub fn hours(words: &str) -> Option<(Option<(Time, Time)>, &str)> {
    let (from, rest) = clock(FROM.strip_all(words))?;
    let (to, rest) = clock(TO.strip_all(rest.trim_start_matches('-')))?;
    Some((settle(from, to), AFTER_RANGE.strip_all(rest)))
}

/// Whether `words` start with what can only be a time of day.
pub fn starts_with_time(words: &str) -> bool {
    let words = FROM.strip_all(words);
    let is_marked = |rest: &str| words[..words.len() - rest.len()].contains([':', '点', 'm', 'n', 'h']);
    let is_date = |rest: &str| Phrases("st/nd/rd/th").starts(rest);
    clock(words).is_some_and(|(_, rest)| (is_marked(rest) || rest.is_empty()) && !is_date(rest))
}

fn settle(from: Clock, to: Clock) -> Option<(Time, Time)> {
    let readings = |clock: Clock, other: Clock| match (clock.style, other.style) {
        (Style::Open, Style::HalfNamed) => [clock.minutes % NOON, clock.minutes % NOON + NOON],
        _ => [clock.minutes % DAY; 2],
    };
    // "From 10 to 7" is a night to some and a working day to others.
    if from.style == Style::Open && to.style == Style::Open {
        return None;
    }
    let ranges = readings(from, to).into_iter().flat_map(|start| readings(to, from).map(|end| (start, end)));
    let (from, to) = ranges.filter(|(from, to)| from != to).min_by_key(|(from, to)| (to - from).rem_euclid(DAY))?;
    let time = |minutes: i16| Time::new((minutes / 60).try_into().ok()?, (minutes % 60).try_into().ok()?, 0, 0).ok();
    Some((time(from)?, time(to)?))
}

fn clock(words: &str) -> Option<(Clock, &str)> {
    for (name, minutes) in [("12? midnight, 午夜 !#, 半夜 !#", 0), ("12? noon/midday, 中午 !#", NOON)] {
        if let Some(rest) = Phrases(name).strip(words) {
            return Some((Clock { minutes, style: Style::HalfNamed }, rest));
        }
    }
    let digits =
        Phrases("凌晨/清晨/早上/早晨/上午/中午/下午/傍晚/晚上/夜里/夜间/半夜/早/晚").strip(words).unwrap_or(words);
    let (hour, minute, rest) = hour_and_minute(digits)?;
    let after = Phrases("o clock, h, am/pm/a.m/p.m, at night, in the morning/afternoon/evening").strip_all(rest);
    let says = |phrases| Phrases(phrases).found_in(&words[..words.len() - after.len()]);
    let (hour, style) = match hour {
        _ if hour > 24 || minute > 59 => return None,
        13.. => (hour, Style::AllDay),
        _ if says("am/a.m/morning/凌晨/清晨/早/上午") => (hour % 12, Style::HalfNamed),
        0..5 | 12 if says("night/晚/夜") => (hour % 12, Style::HalfNamed),
        11 if says("中午") => (hour, Style::HalfNamed),
        _ if says("pm/p.m/afternoon/evening/night/中午/下午/晚/夜") => (hour % 12 + 12, Style::HalfNamed),
        _ if digits.starts_with(['0', '零']) => (hour, Style::AllDay),
        _ => (hour, Style::Open),
    };
    Some((Clock { minutes: hour * 60 + minute, style }, after))
}

fn hour_and_minute(words: &str) -> Option<(i16, i16, &str)> {
    // "22:00-07:00" is one word, and so is the date "2027-03-14".
    let (word, _) = first_word(words)?;
    let written = word.split('-').next().filter(|_| word.matches('-').count() <= 1)?;
    let after_written = words[written.len()..].trim_start();
    if let Some((hour, minute)) = written.split_once([':', '.']) {
        return Some((hour.parse().ok()?, minute.parse().ok().filter(|_| minute.len() == 2)?, after_written));
    }
    let (hour, rest) = written.parse().ok().map(|hour| (hour, after_written)).or_else(|| number(words))?;
    let Some(rest) = Phrases("点/时 钟/整?").strip(rest) else { return Some((hour, 0, rest)) };
    let minutes = Phrases("半").strip(rest).map(|rest| (30, rest)).or_else(|| {
        let (minute, rest) = number(rest).filter(|(_, rest)| !rest.starts_with('点'))?;
        Some((minute, Phrases("分").strip_all(rest)))
    });
    let (minute, rest) = minutes.unwrap_or((0, rest));
    Some((hour, minute, rest))
}
