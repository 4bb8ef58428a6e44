//! Which cases to keep. The odd input is worth more than the hundredth usual one.

use daylily_core::{
    case::{Basis, CaseSummary},
    expectation::{Measure, Profile},
    id::TaskId,
};

pub const MAX_SUCCESSES: usize = 40;
pub const MAX_FAILURES: usize = 10;

/// The cases to drop, of a procedure's cases in order. Pinned ones stay and do not count.
///
/// Each time, the most common variety loses its second oldest case, so that its first and its latest remain.
pub fn surplus(cases: &[CaseSummary]) -> Vec<TaskId> {
    let mut dropped = Vec::new();
    for (succeeded, most) in [(true, MAX_SUCCESSES), (false, MAX_FAILURES)] {
        let mut kept: Vec<_> = cases.iter().filter(|case| case.succeeded == succeeded && !case.pinned).collect();
        while kept.len() > most {
            let alike = |place: usize| {
                (0..kept.len()).filter(|other| kept[*other].variety == kept[place].variety).collect::<Vec<_>>()
            };
            let Some(commonest) = (0..kept.len()).rev().map(alike).max_by_key(Vec::len) else { break };
            dropped.push(kept.remove(commonest[usize::from(commonest.len() > 2)]).task);
        }
    }
    dropped
}

/// The profiles that expectations are learned from, of a procedure's good cases in order.
///
/// A fixed case stands in for its run until that is made again. It must not make that run look like a repeat, and
/// afterwards the same input must not count twice.
pub fn to_learn_from(good: Vec<(CaseSummary, Profile)>) -> Vec<(TaskId, Profile)> {
    let (mut learned, mut later_inputs) = (Vec::new(), Vec::new());
    for (case, mut profile) in good.into_iter().rev() {
        let input: Vec<_> = profile.parts.values().filter_map(|it| it.values.get(&Measure::Content)).cloned().collect();
        if case.basis == Basis::Fixed {
            if !input.is_empty() && later_inputs.contains(&input) {
                continue;
            }
            for part in profile.parts.values_mut() {
                part.values.retain(|measure, _| !matches!(measure, Measure::Content | Measure::LatestDate));
            }
        }
        later_inputs.push(input);
        learned.push((case.task, profile));
    }
    learned.reverse();
    learned
}

#[cfg(test)]
mod tests {
    use daylily_core::id::Id;
    use daylily_signal_schema::Fingerprint;

    use super::*;

    #[test]
    fn the_odd_the_pinned_and_the_latest_outlast_the_usual() {
        let mut cases = Vec::new();
        for number in 1..=300 {
            cases.push(CaseSummary {
                task: TaskId::from_number(number),
                recorded_at: Default::default(),
                taken_at: None,
                trigger: String::new(),
                succeeded: true,
                partial: false,
                unreplayable: None,
                pinned: number == 5,
                basis: Default::default(),
                took: Default::default(),
                variety: Fingerprint::of([if number == 3 { "odd" } else { "usual" }]),
            });
            let dropped = surplus(&cases);
            cases.retain(|case| !dropped.contains(&case.task));
        }
        let kept: Vec<_> = cases.iter().map(|case| case.task.number()).collect();
        assert_eq!((kept.len(), &kept[..3], kept.last()), (MAX_SUCCESSES + 1, &[1, 3, 5][..], Some(&300)));
    }
}
