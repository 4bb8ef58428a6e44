//! Which new column or key each old one has become.

use std::{cell::OnceCell, collections::HashSet};

use daylily_core::procedure::adapter::{Adapter, Field};

use super::{
    Gap,
    names::{Likeness, words},
    values::{Fit, Known, Reading},
};

/// The weaker the sign that names give, the better the values must fit.
const ROUNDS: [(Likeness, Fit); 7] = [
    (Likeness::Same, Fit::No),
    (Likeness::Rejoined, Fit::No),
    (Likeness::SameKey, Fit::Loose),
    (Likeness::SamePlace, Fit::Close),
    (Likeness::Similar, Fit::Close),
    (Likeness::Unlike, Fit::Close),
    (Likeness::SamePlace, Fit::Loose),
];

/// A column or key of the new input.
pub struct Given<'a> {
    pub name: String,
    pub cells: Vec<&'a str>,
}

pub struct Match {
    /// The place of what it has become.
    pub given: Option<usize>,
    pub field: Field,
    pub gap: Option<Gap>,
}

/// The words that good inputs hold, in names or as whole values.
pub fn mentioned(known: &[Known]) -> HashSet<String> {
    let values = known.iter().filter_map(|known| known.inputs.first()?.first());
    known.iter().map(|known| &known.name).chain(values).flat_map(|text| words(text)).collect()
}

/// One match for each of `known`. `noun` is what sentences call them.
pub fn matches(
    noun: &str,
    known: &[Known],
    given: &[Given<'_>],
    earlier: &[Adapter],
    likeness: impl Fn(usize, usize) -> Likeness,
) -> Vec<Match> {
    let is_approved = |old: usize, new: usize| {
        let mut fields = earlier.iter().filter(|it| it.from.kinds.is_empty()).flat_map(|adapter| &adapter.fields);
        fields.any(|field| field.name == known[old].name && field.from.as_ref() == Some(&given[new].name))
    };
    let pairs: Vec<Vec<_>> =
        known.iter().map(|_| given.iter().map(|_| (OnceCell::new(), OnceCell::new())).collect()).collect();
    let like = |old: usize, new: usize| match *pairs[old][new].0.get_or_init(|| likeness(old, new)) {
        other if other != Likeness::Same && is_approved(old, new) => Likeness::Rejoined,
        other => other,
    };
    let reading =
        |old: usize, new: usize| -> &Reading { pairs[old][new].1.get_or_init(|| known[old].read(&given[new].cells)) };
    let mut sources: Vec<Vec<usize>> = vec![Vec::new(); known.len()];
    let mut rivals = vec![None; known.len()];
    for (wanted, least) in ROUNDS {
        let taken: HashSet<_> = sources.iter().filter(|all| all.len() == 1).flatten().copied().collect();
        let candidates = |old: usize| {
            let least = if wanted == Likeness::Similar && known[old].is_words() { Fit::Loose } else { least };
            let is_alike = |new: &usize| match like(old, *new) {
                Likeness::Distinct => false,
                found => found == wanted || wanted == Likeness::Unlike,
            };
            let all: Vec<_> = (0..given.len()).filter(|new| !taken.contains(new)).filter(is_alike).collect();
            let best = all.iter().map(|new| reading(old, *new).fit).max().unwrap_or(least).max(least);
            all.into_iter().filter(|new| reading(old, *new).fit == best).collect::<Vec<_>>()
        };
        let open: Vec<_> =
            (0..known.len()).filter(|old| sources[*old].is_empty()).map(|old| (old, candidates(old))).collect();
        for (old, found) in &open {
            rivals[*old] =
                open.iter().find(|(other, theirs)| other != old && theirs == found && found.len() == 1).map(|it| it.0);
            sources[*old].clone_from(found);
        }
    }

    let matched = |(old, Known { name, .. }): (usize, &Known)| {
        let gap = |why: &str, is_ambiguous| {
            Some(Gap { name: name.clone(), why: format!("the {noun} {name:?} {why}"), is_ambiguous })
        };
        let unmatched = |gap| Match { given: None, field: Field::named(name), gap };
        match (&sources[old][..], rivals[old]) {
            ([], _) => unmatched(gap("is gone", false)),
            ([a, b, ..], _) => {
                unmatched(gap(&format!("could now be {:?} or {:?}", given[*a].name, given[*b].name), true))
            }
            ([new], Some(rival)) => unmatched(gap(
                &format!("could now be {:?}, but so could {:?}", given[*new].name, known[rival].name),
                true,
            )),
            ([new], None) => {
                let Reading { fit, field, doubt } = reading(old, *new).clone();
                let from = Some(given[*new].name.clone()).filter(|from| from != name);
                let gap = doubt.and_then(|why| gap(&why, fit > Fit::No));
                Match { given: Some(*new), field: Field { name: name.clone(), from, ..field }, gap }
            }
        }
    };
    known.iter().enumerate().map(matched).collect()
}
