//! The times of a crontab line, which crons read more loosely than a procedure's schedule is read.

use std::{ops::RangeInclusive, sync::LazyLock};

use regex::Regex;

use super::{Cron, Flaw};
use crate::procedure::Schedule;

pub const NICKNAMES: [&str; 7] = ["@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"];
const DAY: u64 = 24 * 60;

struct Field {
    noun: &'static str,
    values: RangeInclusive<u8>,
    /// Of the values from the first on.
    names: &'static str,
    /// The most that one value is from the next.
    minutes: u64,
}

const MONTHS: &str = "january february march april may june july august september october november december";
const WEEKDAYS: &str = "sunday monday tuesday wednesday thursday friday saturday";
const FIELDS: [Field; 5] = [
    Field { noun: "minute", values: 0..=59, names: "", minutes: 1 },
    Field { noun: "hour", values: 0..=23, names: "", minutes: 60 },
    Field { noun: "day", values: 1..=31, names: "", minutes: DAY },
    Field { noun: "month", values: 1..=12, names: MONTHS, minutes: 31 * DAY },
    Field { noun: "weekday", values: 0..=7, names: WEEKDAYS, minutes: DAY },
];

/// A star, a value or a range, then a step, and then whatever else.
static ITEM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:\*|(?<from>[[:alnum:]]+)(?:-(?<to>[[:alnum:]]+))?)(?:/(?<step>[[:alnum:]]*))?(?<rest>.*)$")
        .expect("the pattern is a constant")
});

/// The earliest times at which cron starts the job, and by how many minutes it may choose later ones.
pub(super) fn read(when: &str, cron: Cron) -> Result<(Schedule, u64), Flaw> {
    if when.starts_with('@') {
        return if NICKNAMES.contains(&when) { Ok((when.parse()?, 0)) } else { Err(Flaw::Nickname(when.to_owned())) };
    }
    let (mut fields, mut delay) = (Vec::new(), 0);
    for (field, text) in FIELDS.iter().zip(when.split(' ')) {
        let (text, spread) = field.read(text, cron)?;
        fields.push(text);
        delay += u64::from(spread) * field.minutes;
    }
    Ok((fields.join(" ").parse()?, delay))
}

impl Field {
    /// The field in a schedule's notation, and the width of its widest random range.
    fn read(&self, text: &str, cron: Cron) -> Result<(String, u8), Flaw> {
        let (mut items, mut spread) = (Vec::new(), 0);
        for item in text.split(',') {
            let invalid = || Flaw::Invalid(self.noun, if item.is_empty() { text } else { item }.to_owned());
            let value = |word: &str| self.value(word).ok_or_else(invalid);
            if let Some((from, to)) = item.split_once('~').filter(|(from, _)| cron == Cron::Cronie || from.is_empty()) {
                let bound = |word: &str, end: &u8| if word.is_empty() { Ok(*end) } else { value(word) };
                let (from, to) = (bound(from, self.values.start())?, bound(to, self.values.end())?);
                spread = spread.max(to.checked_sub(from).ok_or_else(invalid)?);
                items.push(from.to_string());
                continue;
            }
            let parts = ITEM.captures(item).ok_or_else(invalid)?;
            let part = |name| parts.name(name).map(|found| found.as_str());
            let step = match part("step") {
                Some(step) if step.parse::<u16>().is_ok_and(|step| step > 0) => format!("/{step}"),
                Some(_) => return Err(invalid()),
                None => String::new(),
            };
            let range = match (part("from"), part("to")) {
                (None, _) => "*".to_owned(),
                (Some(_), None) if !step.is_empty() => return Err(Flaw::LoneStep(self.noun, item.to_owned())),
                (Some(only), None) => value(only).map(|_| short(only).to_owned())?,
                (Some(from), Some(to)) if value(from)? <= value(to)? => format!("{}-{}", short(from), short(to)),
                (Some(from), Some(to)) if cron == Cron::Cronie && self.names == WEEKDAYS && value(to)? == 0 => {
                    format!("{}-7", short(from))
                }
                _ => return Err(Flaw::Backwards(self.noun, item.to_owned())),
            };
            items.push(range + &step);
            // Debian's cron skips the rest of a field from the first character that it does not expect.
            if part("rest") != Some("") {
                break;
            }
        }
        Ok((items.join(","), spread))
    }

    fn value(&self, word: &str) -> Option<u8> {
        let word = word.to_ascii_lowercase();
        let mut names = self.values.clone().zip(self.names.split(' '));
        let named = names.find(|(_, name)| word.len() >= 3 && name.starts_with(&word)).map(|(value, _)| value);
        named.or(word.parse().ok()).filter(|value| self.values.contains(value))
    }
}

/// A name by its first three letters, or a number as it is.
fn short(word: &str) -> &str {
    word.get(..3).filter(|_| word.starts_with(char::is_alphabetic)).unwrap_or(word)
}
