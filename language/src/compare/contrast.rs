//! Signs that two preferences on one topic can both be obeyed, so that the user need not be asked.

use super::{
    gist::{Gist, is_number, topic},
    vocabulary::{ASPECTS, COMMON},
};

/// Longer lines are not set side by side.
const MOST_TERMS: usize = 24;

/// "The report is due on Fridays" and "the report fits on one page" settle different things about the report.
pub fn settle_different_aspects(a: &Gist, b: &Gist) -> bool {
    // A ban on the topic as such clashes with any way of doing it.
    let is_ban_and_wish = a.is_negative() != b.is_negative();
    let (a, b) = (a.aspects(), b.aspects());
    !is_ban_and_wish && a != 0 && b != 0 && a & b == 0
}

/// "Invoices go in Finance" and "contracts go in Legal" have one frame, in which both the thing and its setting differ.
pub fn fill_one_frame_twice(a: &Gist, b: &Gist) -> bool {
    if a.terms.len() > MOST_TERMS || a.terms.len().abs_diff(b.terms.len()) > 1 || a.negations != b.negations {
        return false;
    }
    let is_thing =
        |term: &String| !is_number(term) && !COMMON.starts(term) && !ASPECTS.iter().any(|aspect| aspect.starts(term));
    let has_content = |terms: &[String]| terms.iter().any(|term| !COMMON.starts(term));
    let swaps = swaps(&a.terms, &b.terms);
    let is_one_frame = swaps.iter().all(|(x, y)| x.len().abs_diff(y.len()) <= 1 && has_content(x) && has_content(y));
    is_one_frame && swaps.len() >= 2 && swaps.iter().any(|(x, y)| x.iter().any(is_thing) && y.iter().any(is_thing))
}

/// The stretches that stand in each other's place, between the terms that the two have in common.
fn swaps<'a>(mut a: &'a [String], mut b: &'a [String]) -> Vec<(&'a [String], &'a [String])> {
    let mut swaps = Vec::new();
    while !a.is_empty() && !b.is_empty() {
        let topics: Vec<_> = b.iter().map(|term| topic(term)).collect();
        let partner = |term: &str| Some(topic(term)).and_then(|own| topics.iter().position(|other| *other == own));
        let matches = a.iter().enumerate().filter_map(|(i, term)| Some((i, partner(term)?)));
        let (i, j) = matches.min_by_key(|(i, j)| i + j).unwrap_or((a.len(), b.len()));
        if i + j > 0 {
            swaps.push((&a[..i], &b[..j]));
        }
        (a, b) = (a.get(i + 1..).unwrap_or_default(), b.get(j + 1..).unwrap_or_default());
    }
    swaps
}
