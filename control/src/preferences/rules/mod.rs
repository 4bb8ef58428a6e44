//! Reads the preferences that code can enforce.
//!
//! Each kind of rule has a reader that must account for a clause from its first word on, so that a negated or reported
//! rule is not taken for one. Words left over are a condition that would be lost. They make the line unreadable,
//! unless obeying the rule without the condition only means more asking.

mod asking;
mod clause;
mod clock;
mod ends;
mod notices;
mod paths;
mod spending;
mod touch;

use daylily_core::preferences::{Binding, InForce};
use jiff::civil::Date;

use self::clause::{Clause, LIMITING, clauses};
use crate::notes::{MAX_NOTE_BYTES, classify, phrases::Phrases};

/// What a line of the preferences does.
#[derive(Clone, Debug, PartialEq)]
pub enum Force {
    Enforced(Vec<Binding>),
    /// It looks like a rule that code could enforce, but is not enforced. Holds why, and a wording that works.
    Unreadable(String),
    /// Only models heed it.
    Advice,
}

/// What a reader makes of a clause, if it is of that reader's kind: the bindings, or why there are none.
type Read = Option<Result<Vec<Binding>, &'static str>>;

const HAS_CONDITION: &str = "a condition or exception cannot be enforced; put the rule alone on its line, like \
                             \"Never touch ~/taxes\" or \"No alerts about staging\"";
const NEVER_ENDS: &str = "the line does not say from which day its end is counted; end it with (until YYYY-MM-DD)";
const UNREAD_END: &str = "its end is not a date that the file can read; end the line with (until YYYY-MM-DD)";
const HALF_OF_LIST: &str = "each line is read alone, without its heading or the lines under it; put the rule and the \
                            path on one line, like \"Never touch ~/taxes\"";

/// A clause that only says why, and so takes nothing away from a rule.
const REASON: Phrases = Phrases(
    "i/we am/are/have/need/sleep/know/go/get/will/work, it/they/that/those/these/there,
     because/since/as/thanks/thank/thx,
     too, the/my .. is/are, 我/因为/太/谢谢/那/它",
);

/// Words such as "this week" are passed over: the note that holds them ends by itself.
pub fn force_of(text: &str) -> Force {
    let is_half_of_list = || matches!(&clauses(text)[..], [only] if touch::is_half_of_list(only));
    match force_of_whole(text) {
        Force::Advice if text.len() <= MAX_NOTE_BYTES && is_half_of_list() => {
            Force::Unreadable(HALF_OF_LIST.to_owned())
        }
        force => force,
    }
}

/// As [`force_of`], for words that are no item of a list. In a message, a path alone is no sign of a rule.
pub(crate) fn force_of_whole(text: &str) -> Force {
    let (mut bindings, mut others) = (Vec::new(), Vec::new());
    for clause in if text.len() <= MAX_NOTE_BYTES { clauses(text) } else { Vec::new() } {
        match read(&clause) {
            Some(Ok(found)) => found.into_iter().for_each(|binding| add_new(&mut bindings, binding)),
            Some(Err(why)) => return Force::Unreadable(why.to_owned()),
            None => others.push(clause),
        }
    }
    let is_narrowed_by = |binding: &Binding, other: &Clause| match binding {
        Binding::AskBefore(_) | Binding::AskBeforeLanding { .. } => false,
        Binding::NeverTouch(_) | Binding::SpendingCap { .. } => LIMITING.found_in(&other.words),
        Binding::QuietHours { .. } | Binding::Mute { .. } => {
            LIMITING.found_in(&other.words) || !REASON.starts(&other.words)
        }
    };
    if bindings.is_empty() {
        Force::Advice
    } else if bindings.iter().any(|binding| others.iter().any(|other| is_narrowed_by(binding, other))) {
        Force::Unreadable(HAS_CONDITION.to_owned())
    } else {
        Force::Enforced(bindings)
    }
}

/// As [`force_of`], but a line of the file that says "No alerts this week" and has no end date does not mute for ever.
pub fn force_today(preference: &InForce, today: Date) -> Force {
    let holds_notices = |binding: &Binding| matches!(binding, Binding::Mute { .. } | Binding::QuietHours { .. });
    let never_ends = || preference.until.is_none() && classify(&preference.text, today).until.is_some();
    let rule = Some(&preference.text).filter(|text| preference.until.is_none() && text.len() <= MAX_NOTE_BYTES);
    let rule = rule.and_then(|text| ends::before_unread_end(text)).map(force_of);
    if matches!(rule, Some(Force::Enforced(bindings)) if bindings.iter().any(holds_notices)) {
        return Force::Unreadable(UNREAD_END.to_owned());
    }
    match force_of(&preference.text) {
        Force::Enforced(bindings) if bindings.iter().any(holds_notices) && never_ends() => {
            Force::Unreadable(NEVER_ENDS.to_owned())
        }
        force => force,
    }
}

/// Whether the text sets quiet hours, with no end and nothing else.
pub(crate) fn is_only_quiet_hours(text: &str) -> bool {
    matches!(&clauses(text)[..], [only] if !only.has_stretch
        && matches!(read(only), Some(Ok(found)) if matches!(found[..], [Binding::QuietHours { .. }])))
}

fn read(clause: &Clause) -> Read {
    let readers = [spending::read, asking::read, touch::read, notices::read];
    readers.iter().filter(|_| !clause.is_question).find_map(|read| read(clause))
}

fn add_new<T: PartialEq>(items: &mut Vec<T>, item: T) {
    if !items.contains(&item) {
        items.push(item);
    }
}
