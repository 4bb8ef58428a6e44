//! What follows when a run is not as expected: whether it is held, and what later runs do meanwhile.

use std::{collections::BTreeMap, path::Path};

use daylily_core::{
    expectation::{Place, Profile, Standing},
    procedure::Manifest,
    run::Observation,
    suspicion::{Caught, Suspicion},
    task::Run,
};

use crate::dispatch::makes_up_for;

/// Whether it is worth running the script again, to learn if it misreads an input of another form.
pub fn may_be_misread(standing: Standing) -> bool {
    matches!(standing, Standing::Changed | Standing::Doubtful)
}

/// `is_misread` is `None` where that could not be found out.
pub fn is_suspect(standing: Standing, is_misread: Option<bool>) -> bool {
    match standing {
        Standing::Usual => false,
        Standing::Changed => is_misread == Some(true),
        Standing::Doubtful => is_misread != Some(false),
        Standing::Broken => true,
    }
}

/// Whether a run has any means to do what cannot be held back.
pub fn can_act_at_once(manifest: &Manifest) -> bool {
    manifest.writes_in_place() || manifest.grants.can_send() || manifest.is_skill()
}

/// Whether a run is likely to do what cannot be held back, so that its input must be judged before it starts.
pub fn acts_at_once(manifest: &Manifest, history: &[Profile]) -> bool {
    let has_sent = |past: &Profile| past.parts.keys().any(|place| matches!(place, Place::Sent(_)));
    manifest.writes_in_place()
        || !manifest.grants.hosts.is_empty()
        || !manifest.grants.sockets.is_empty()
        || history.iter().any(has_sent)
}

/// The files of a run that has sent something must land, or its next run may send the same again.
pub fn can_hold_back(manifest: &Manifest, seen: &Observation) -> bool {
    !manifest.writes_in_place() && seen.has_only_fetched()
}

/// Whether `later` does the same work as a run that the user has yet to decide on, and so takes its place.
/// What has already had its effect is replaced only by more of the same.
pub fn replaces(later: &Run, earlier: &Run) -> bool {
    let is_too_late = |run: &Run| run.open_suspicion().is_some_and(|it| it.caught == Caught::TooLate);
    makes_up_for(&later.trigger, &earlier.trigger)
        && makes_up_for(&earlier.trigger, &later.trigger)
        && (is_too_late(later) || !is_too_late(earlier))
}

/// Whether a notice about `new` would tell the user nothing that the one about `known` has not.
pub fn is_same_news(new: &Suspicion, known: &Suspicion) -> bool {
    let subject = |it: &Suspicion| it.judgement.findings.first().map(|finding| finding.subject.clone());
    new.caught != Caught::TooLate && subject(new) == subject(known)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write {
    Append,
    Other,
}

/// The first file that would come out differently if the later run landed before the held one.
pub fn where_order_matters<'a>(held: &BTreeMap<&Path, Write>, later: &BTreeMap<&'a Path, Write>) -> Option<&'a Path> {
    let clashes = |path: &Path, own| held.get(path).is_some_and(|other| [own, *other] != [Write::Append; 2]);
    later.iter().find(|(path, own)| clashes(path, **own)).map(|(path, _)| *path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_run_settles_only_what_the_expectations_leave_open() {
        let held = |standing| [Some(false), None, Some(true)].map(|is_misread| is_suspect(standing, is_misread));
        assert_eq!(held(Standing::Usual), [false, false, false]);
        assert_eq!(held(Standing::Changed), [false, false, true]);
        assert_eq!(held(Standing::Doubtful), [false, true, true]);
        assert_eq!(held(Standing::Broken), [true, true, true]);
    }

    #[test]
    fn order_matters_unless_both_append_or_the_files_differ() {
        let writes = |path: &'static str, write| BTreeMap::from([(Path::new(path), write)]);
        let matters = |held, path, later| where_order_matters(&writes("/a", held), &writes(path, later)).is_some();
        assert!(!matters(Write::Append, "/a", Write::Append) && !matters(Write::Other, "/b", Write::Other));
        assert!(matters(Write::Append, "/a", Write::Other) && matters(Write::Other, "/a", Write::Append));
    }
}
