//! Deciding whether two wordings are one message with different values.

use super::wording::{Part, Role, Wording};

/// The most parts that one value may span.
const MAX_SPAN: usize = 4;
/// Fewer shared words than this say too little about a message.
const MIN_SHARED: usize = 2;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Likeness {
    /// They differ only in values, at these parts of the known wording.
    Same(Vec<usize>),
    /// They differ in this one word, which may be a name or may matter.
    OneWordApart(usize),
    Different,
}

pub(super) fn compare(known: &Wording, new: &Wording) -> Likeness {
    if (known.sketch ^ new.sketch).count_ones() > 4 {
        return Likeness::Different;
    }
    let (mut left, mut right) = (&known.parts[..], &new.parts[..]);
    let (mut shared, mut varying, mut doubtful) = (0, Vec::new(), None);
    while !(left.is_empty() && right.is_empty()) {
        let at = known.parts.len() - left.len();
        let Some((ours, theirs)) = next_difference(left, right) else { return Likeness::Different };
        if ours + theirs == 0 {
            shared += usize::from(left[0].role != Role::Value);
            (left, right) = (&left[1..], &right[1..]);
            continue;
        }
        match (&left[..ours], &right[..theirs]) {
            (a, b) if are_values(a, b) => varying.extend(at..at + ours),
            ([a], [b]) if doubtful.is_none() && a.role != Role::Outcome && b.role != Role::Outcome => {
                doubtful = Some(at)
            }
            _ => return Likeness::Different,
        }
        (left, right) = (&left[ours..], &right[theirs..]);
    }
    match doubtful {
        _ if shared < MIN_SHARED.max(varying.len()) => Likeness::Different,
        Some(at) => Likeness::OneWordApart(at),
        None => Likeness::Same(varying),
    }
}

/// How many parts to skip on each side until they agree again, or both end.
fn next_difference(left: &[Part], right: &[Part]) -> Option<(usize, usize)> {
    let agree = |&(ours, theirs): &(usize, usize)| match (left.get(ours), right.get(theirs)) {
        (Some(a), Some(b)) => a.hash == b.hash && (a.role != Role::Value || ours == theirs),
        _ => ours == left.len() && theirs == right.len(),
    };
    (0..=MAX_SPAN).flat_map(|far| (0..=far).rev().flat_map(move |near| [(far, near), (near, far)])).find(agree)
}

fn are_values(left: &[Part], right: &[Part]) -> bool {
    let is_open = |parts: &[Part]| parts.iter().all(|part| matches!(part.role, Role::Value | Role::Name));
    // Where one line has `web1`, the other may have `gateway`.
    let stands_in = |value: &[Part], word: &[Part]| {
        is_open(value) && !value.is_empty() && matches!(word, [Part { role: Role::Word, .. }])
    };
    (is_open(left) && is_open(right)) || stands_in(left, right) || stands_in(right, left)
}
