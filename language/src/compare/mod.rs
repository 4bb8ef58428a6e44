//! How two preferences bear on each other.
//!
//! Only two things are settled without the user: the same words again, and the same words with the sense reversed or
//! one setting changed. Whatever else looks like a clash is a doubt, and both lines stay.

mod contrast;
mod gist;
pub(crate) mod vocabulary;

use daylily_core::preferences::Binding;

pub use self::gist::{Gist, Key};
use self::{
    contrast::{fill_one_frame_twice, settle_different_aspects},
    gist::{is_among, is_number},
    vocabulary::*,
};

/// The closeness at which two lines are in doubt with no other sign of a clash.
const CLOSE: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Same,
    Contradicts,
    /// `closeness` is the share of topics in common, in percent.
    Doubtful {
        closeness: usize,
    },
    Separate,
}

/// `Same` and `Contradicts` do not depend on which of the two is the older.
pub fn relation(old: &Gist, new: &Gist) -> Relation {
    match relation_of_words(old, new) {
        Relation::Contradicts | Relation::Doubtful { .. } if bind_different_things(old, new) => Relation::Separate,
        relation => relation,
    }
}

/// What is enforced is known exactly, so words in common say nothing more.
fn bind_different_things(a: &Gist, b: &Gist) -> bool {
    let compete = |a: &Binding, b: &Binding| match (a, b) {
        (Binding::QuietHours { .. }, Binding::QuietHours { .. }) => true,
        (Binding::SpendingCap { per: a, .. }, Binding::SpendingCap { per: b, .. }) => a == b,
        _ => a == b || (a.banned_path().is_some() && a.banned_path() == b.banned_path()),
    };
    a.bindings().zip(b.bindings()).is_some_and(|(a, b)| !a.iter().any(|a| b.iter().any(|b| compete(a, b))))
}

fn relation_of_words(old: &Gist, new: &Gist) -> Relation {
    if old.same(new) {
        return Relation::Same;
    }
    if old.is_simple && new.is_simple && (is_reversed(old, new) || changes_one_setting(old, new)) {
        return Relation::Contradicts;
    }
    let shared = old.topics().intersection(new.topics()).count();
    let closeness = 100 * shared / old.topics().len().min(new.topics().len()).max(1);
    let competes = |choices: &&str| choose_differently(old, new, |term| is_among(term, choices));
    let differs_in_number = choose_differently(old, new, is_number);
    let signals_clash = || {
        old.is_negative() != new.is_negative()
            || differs_in_number
            || CHANGE.found_in(&new.words)
            || choose_differently(old, new, |term| term.contains('/'))
            || RIVALS.iter().any(competes)
    };
    let is_doubtful =
        closeness >= CLOSE || (shared > 0 && signals_clash()) || EXCLUSIVE.iter().chain(ALTERNATIVES).any(competes);
    // Two bans can both be obeyed, unless one moves the other's limit.
    let are_bans = old.negations.first() == Some(&0) && new.negations.first() == Some(&0) && !differs_in_number;
    let are_apart = || {
        CASES.iter().any(|cases| name_only_different(old, new, cases))
            || (!CHANGE.found_in(&new.words) && (settle_different_aspects(old, new) || fill_one_frame_twice(old, new)))
    };
    if is_doubtful && !are_bans && !are_apart() { Relation::Doubtful { closeness } } else { Relation::Separate }
}

fn is_reversed(a: &Gist, b: &Gist) -> bool {
    a.terms == b.terms && a.negations.len() + b.negations.len() == 1
}

fn changes_one_setting(a: &Gist, b: &Gist) -> bool {
    if a.terms.len() != b.terms.len() || a.negations != b.negations {
        return false;
    }
    let mut differences = a.terms.iter().zip(&b.terms).enumerate().filter(|(_, (x, y))| x != y);
    let (Some((at, (x, y))), None) = (differences.next(), differences.next()) else { return false };
    let (before, after) =
        (a.terms[..at].last().map_or("", String::as_str), a.terms.get(at + 1).map_or("", String::as_str));
    if is_number(x) && is_number(y) {
        // "The backup runs at 2" names the one time; "remind me at 2" may be one of several.
        let is_the_time = before == "at" && [a, b].iter().all(|gist| THE_ONE.starts(&gist.words));
        let is_a_ban_on_one = a.is_negative() && !LIMIT.starts(before);
        (LIMIT.starts(before) || UNIT.starts(after) || is_the_time)
            && !is_a_ban_on_one
            && !REPEATABLE.found_in(&a.terms.join(" "))
    } else {
        !a.is_negative()
            && EXCLUSIVE.iter().any(|choices| is_among(x, choices) && is_among(y, choices))
            && is_the_choice(&a.terms, at)
    }
}

/// In "PDF files go in Papers" the format is what the rule is about, and not what it chooses.
fn is_the_choice(terms: &[String], at: usize) -> bool {
    match &terms[at + 1..] {
        [] => at == 0 || CHOOSING.starts(&terms[at - 1]),
        [noun, ..] => CHOSEN.starts(noun),
    }
}

fn name_only_different(a: &Gist, b: &Gist, cases: &str) -> bool {
    let named = |gist: &Gist, case: &str| gist.terms.iter().any(|term| term == case);
    let names_any = |gist| cases.split(' ').any(|case| named(gist, case));
    names_any(a) && names_any(b) && !cases.split(' ').any(|case| named(a, case) && named(b, case))
}

/// Whether each names something of a kind, and not the same things.
fn choose_differently(a: &Gist, b: &Gist, is_of_kind: impl Fn(&str) -> bool) -> bool {
    let chosen = |gist: &Gist| -> Vec<String> {
        gist.terms.iter().chain(gist.topics()).filter(|term| is_of_kind(term)).cloned().collect()
    };
    let (a, b) = (chosen(a), chosen(b));
    !a.is_empty() && !b.is_empty() && a != b
}
