//! Whether a message puts an end to what it says, and when.

use jiff::{ToSpan, civil::Date};

use super::{
    clause::{Clause, Force, Mood},
    dates::{Mention, Shape, mention},
    lexicon::time::*,
    phrases::{Phrases, first_word, tails},
};

/// How many bytes before a date are read to tell its role.
const LOOK_BACK: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Horizon {
    pub clarity: Clarity,
    pub last_day: Option<Date>,
}

/// How plainly the words are an end. A plainer one overrules the others in a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clarity {
    /// "On Friday", "Friday afternoons"
    Weekday,
    /// "Before Friday", or a weekday in a role that is not known. It is as likely one day as every week.
    LoneWeekday,
    /// "Tomorrow", "this week"
    Occasion,
    /// "Until Friday", "for now"
    Stated,
}

pub fn horizon(clauses: &[&Clause], today: Date) -> Option<Horizon> {
    let counts_today = clauses.iter().any(|clause| COUNTING_TODAY.found_in(&clause.words));
    // The time in a one-off request is that one-off request's. Someone else's visit, though, may be the reason for a rule.
    let timed = || {
        clauses
            .iter()
            .filter(|clause| clause.force > Force::None || !matches!(clause.mood, Mood::OneOff | Mood::Question))
    };
    let dated = timed().flat_map(|clause| dated_horizons(&clause.words, today, counts_today)).max();
    if !timed().any(|clause| ENDING.found_in(&clause.words) || spans_from_now(&clause.words)) {
        return dated;
    }
    // In "I fly out tomorrow, so hold my mail until I am back" the date is not the end.
    let ends_with_event = timed().any(|clause| UNTIL_EVENT.found_in(&clause.words));
    let last_day = dated.filter(|dated| dated.clarity == Clarity::Stated || !ends_with_event).and_then(|d| d.last_day);
    let ends_today = || timed().any(|clause| UNTIL_CLOCK.found_in(&clause.words)).then_some(today);
    Some(Horizon { clarity: Clarity::Stated, last_day: last_day.or_else(ends_today) })
}

/// A span that begins now has an end, whether or not the words for that end can be read.
fn spans_from_now(words: &str) -> bool {
    Phrases("between now and, from now to").found_in(words)
}

fn dated_horizons(words: &str, today: Date, counts_today: bool) -> Vec<Horizon> {
    let (mut found, mut rest) = (Vec::new(), words);
    while let Some((_, after_word)) = first_word(rest) {
        let Some(mention) = mention(rest, today) else {
            rest = after_word;
            continue;
        };
        let before = words[..words.len() - rest.len()].trim_end();
        let before = tails(before).find(|tail| tail.len() <= LOOK_BACK).unwrap_or_default();
        found.extend(role(before, &mention, today, counts_today));
        rest = mention.rest;
    }
    found
}

fn role(before: &str, mention: &Mention, today: Date, counts_today: bool) -> Option<Horizon> {
    let &Mention { last_day, shape, rest } = mention;
    let eve = last_day.saturating_sub(1.day());
    // Being back today ends nothing, and in "back to back" nobody returns.
    let is_return =
        last_day > today && !ends_in_pair(before) && (BEFORE_RETURN.found_in(before) || AFTER_RETURN.starts(rest));
    let is_weekly = Phrases("on $").found_in(before) || Phrases("*s").starts(rest);
    let weekday = if is_weekly { Clarity::Weekday } else { Clarity::LoneWeekday };
    let (clarity, last_day) = match shape {
        Shape::Length if RETENTION.found_in(before) => return None,
        Shape::Length if counts_today => (Clarity::Stated, eve),
        Shape::Length if BEFORE_LENGTH.found_in(before) => (Clarity::Stated, last_day),
        Shape::Length => return None,
        _ if is_return => (Clarity::Stated, eve),
        _ if BEFORE_NO_END.found_in(before) => return None,
        _ if BEFORE_END.found_in(before) || AFTER_END.starts(rest) => (Clarity::Stated, last_day),
        _ if AFTER_NO_END.starts(rest) => return None,
        Shape::Weekday if last_day.weekday() == today.weekday() => (weekday, today),
        Shape::Weekday => (weekday, last_day),
        Shape::Day | Shape::Period => (Clarity::Occasion, last_day),
    };
    Some(Horizon { clarity, last_day: Some(last_day.max(today)) })
}

/// Whether the words end in a doubled word with one between, as in "back to back".
fn ends_in_pair(words: &str) -> bool {
    let mut last = words.rsplit(' ').skip_while(|word| Phrases("on/the").starts(word));
    last.next().is_some_and(|word| last.nth(1) == Some(word))
}
