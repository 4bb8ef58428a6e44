//! Reads the preferences that code can enforce.
//!
//! Each kind of rule has a reader that must account for a clause from its first word on, so that a negated or reported
//! rule is not taken for one. Words left over are a condition that would be lost. They make the line unreadable,
//! unless the rule can be obeyed by asking more: that goes for a ban on a path, and for asking first.

mod asking;
mod clause;
mod clock;
mod ends;
mod notices;
mod paths;
mod spending;
#[cfg(test)]
mod tests;
mod touch;

use daylily_core::preferences::{Binding, InForce};
use jiff::civil::Date;

use self::clause::{Clause, LIMITING, clauses, clauses_cut_at};
pub(crate) use self::touch::heads_list;
use crate::notes::{MAX_NOTE_BYTES, by_wording, own_words, phrases::Phrases, sentences::sentences, words::normalise};

/// How many colons of a line are tried as the end of a heading.
const MOST_HEADINGS: usize = 4;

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
                             \"No alerts about staging\"";
const NEVER_ENDS: &str = "the line does not say from which day its end is counted; end it with (until YYYY-MM-DD)";
const UNREAD_END: &str = "its end is not a date that the file can read; end the line with (until YYYY-MM-DD)";
const HALF_OF_LIST: &str = "it is half of a rule; indent the paths under the ban, or put both on one line, like \
                            \"Never touch ~/taxes\"";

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
    if text.len() > MAX_NOTE_BYTES {
        return Force::Advice;
    }
    let as_written = force_of_clauses(clauses(text));
    let colons = text.match_indices([':', '：']).take(MOST_HEADINGS);
    let mut lists = colons.filter_map(|(at, colon)| {
        let (lead, item) = (&text[..at], &text[at + colon.len()..]);
        let ban = clauses(&touch::as_ban(lead, item)?);
        Some(force_of_clauses(clauses(lead).into_iter().chain(ban).collect()))
    });
    match (lists.find(|force| *force != Force::Advice), as_written) {
        (None, force) | (Some(Force::Unreadable(_)), force @ Force::Enforced(_)) | (Some(force), _) => force,
    }
}

fn force_of_clauses(clauses: Vec<Clause>) -> Force {
    let (mut bindings, mut others, mut problem) = (Vec::<Binding>::new(), Vec::new(), None);
    let limits = |other: &Clause| LIMITING.found_in(&other.words);
    for clause in clauses {
        let goes_on = bindings.last().is_some_and(|last| last.banned_path().is_some()) && !others.iter().any(limits);
        let more_paths = (goes_on && touch::is_only_paths(&clause)).then(|| touch::hide(clause.paths.iter().flatten()));
        match more_paths.or_else(|| read(&clause)) {
            Some(Ok(found)) => found.into_iter().for_each(|binding| add_new(&mut bindings, binding)),
            Some(Err(why)) => {
                problem = problem.or(Some(why));
                others.push(clause);
            }
            None => others.push(clause),
        }
    }
    let is_narrowed_by = |binding: &Binding, other: &Clause| match binding {
        Binding::SpendingCap { .. } => limits(other),
        Binding::QuietHours { .. } | Binding::Mute { .. } => limits(other) || !REASON.starts(&other.words),
        _ => false,
    };
    if bindings.iter().any(|binding| others.iter().any(|other| is_narrowed_by(binding, other))) {
        problem = problem.or(Some(HAS_CONDITION));
    }
    // What cannot be read in the rest of the line lifts no ban.
    bindings.retain(|binding| problem.is_none() || binding.banned_path().is_some());
    if let Some(first) = others.iter().position(limits) {
        let named: Vec<_> = others[first..].iter().flat_map(|other| other.paths.concat()).collect();
        bindings = bindings.into_iter().map(|binding| touch::narrowed(binding, &named)).collect();
    }
    match problem {
        _ if !bindings.is_empty() => Force::Enforced(bindings),
        Some(why) => Force::Unreadable(why.to_owned()),
        None => Force::Advice,
    }
}

/// What a request rules out for its own task. Each clause is also read alone, since those around it are about the work.
pub fn conditions_in(request: &str) -> Vec<Binding> {
    let (own, mut conditions) = (own_words(request), Vec::<Binding>::new());
    let alone = clauses_cut_at(&own, Phrases("and/but")).into_iter().filter_map(|clause| read(&clause)?.ok()).flatten();
    let together = sentences(&own).into_iter().flat_map(|sentence| match force_of_whole(sentence.said) {
        Force::Enforced(bindings) => bindings,
        Force::Unreadable(_) | Force::Advice => Vec::new(),
    });
    for binding in together.chain(alone) {
        let is_known =
            binding.banned_path().is_some() && conditions.iter().any(|it| it.banned_path() == binding.banned_path());
        if !is_known && !holds_notices(&binding) {
            add_new(&mut conditions, binding);
        }
    }
    conditions
}

/// Whether the words open with an exception, and so belong to the rule before them.
pub(crate) fn is_exception(text: &str) -> bool {
    LIMITING.starts(&normalise(text))
}

fn holds_notices(binding: &Binding) -> bool {
    matches!(binding, Binding::Mute { .. } | Binding::QuietHours { .. })
}

/// As [`force_of`], but a line of the file that says "No alerts this week" and has no end date does not mute for ever.
pub fn force_today(preference: &InForce, today: Date) -> Force {
    let never_ends = || preference.until.is_none() && by_wording(&preference.text, today).until.is_some();
    let rule = Some(&preference.text).filter(|text| preference.until.is_none() && text.len() <= MAX_NOTE_BYTES);
    let rule = rule.and_then(|text| ends::before_unread_end(text)).map(force_of);
    if matches!(rule, Some(Force::Enforced(bindings)) if bindings.iter().any(holds_notices)) {
        return Force::Unreadable(UNREAD_END.to_owned());
    }
    match force_of(preference.in_full()) {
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
    // "Never touch ~/taxes without asking" is a ban first.
    let ban = |clause: &Clause| touch::read(clause).filter(Result::is_ok);
    let readers = [ban, spending::read, asking::read, touch::read, notices::read];
    readers.iter().filter(|_| !clause.is_question).find_map(|read| read(clause))
}

fn add_new<T: PartialEq>(items: &mut Vec<T>, item: T) {
    if !items.contains(&item) {
        items.push(item);
    }
}
