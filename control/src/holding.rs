//! When a run, or its changes, must wait for the user's yes.

use daylily_core::{
    files::Effect,
    preferences::{ActionKind, Binding},
    procedure::{Manifest, ProcedureName},
    run::Observation,
    task::Files,
};

use crate::delegation::grants::deletions;

/// The binding by which the user wants to be asked before these changes land.
pub fn before_landing<'a>(
    bindings: &'a [Binding],
    of: Option<&ProcedureName>,
    effects: &[Effect],
) -> Option<&'a Binding> {
    let changes_files = !effects.iter().all(Effect::is_incidental);
    bindings.iter().find(|binding| match binding {
        Binding::AskBefore(ActionKind::Deleting) => deletions(effects).next().is_some(),
        Binding::AskBefore(ActionKind::ChangingFiles) => changes_files,
        Binding::AskBeforeLanding { procedure } => {
            changes_files && of.is_some_and(|name| name.as_str().eq_ignore_ascii_case(procedure))
        }
        _ => false,
    })
}

/// The binding by which the user wants to be asked before a run whose effects cannot be held back once it has started.
pub fn before_starting<'a>(bindings: &'a [Binding], name: &ProcedureName, manifest: &Manifest) -> Option<&'a Binding> {
    let is_direct = manifest.writes_in_place();
    bindings.iter().find(|binding| match binding {
        Binding::AskBefore(ActionKind::Sending) => !manifest.sandbox || manifest.grants.can_send(),
        Binding::AskBefore(ActionKind::Deleting | ActionKind::ChangingFiles) => is_direct,
        Binding::AskBeforeLanding { procedure } => is_direct && name.as_str().eq_ignore_ascii_case(procedure),
        _ => false,
    })
}

/// How often a run may start, if each time a file comes that it does not see.
const MAX_STARTS: usize = 4;

/// Whether a run that has missed a file is made again, in place of being held. Nobody may notice that, or pay for it.
pub fn starts_over(manifest: &Manifest, seen: &Observation, starts: usize) -> bool {
    let has_left_no_trace = !manifest.writes_in_place() && seen.exchanges.is_empty() && !seen.sent_anything();
    seen.succeeded() && has_left_no_trace && !manifest.is_skill() && starts < MAX_STARTS
}

/// What becomes of the changes that a run has staged.
#[derive(Debug, PartialEq, Eq)]
pub enum Staged {
    Land,
    /// A preference wants them shown first, for this reason.
    Ask(String),
    /// They conflict with what is on the disk, and the user may land them all the same.
    Hold,
    /// Nothing lands, and the run ends.
    Discard,
}

/// `outcome` is what the run's files would be once they had landed. Nobody is asked about what a failed run keeps.
pub fn after_run(outcome: Files, has_changes: bool, has_conflicts: bool, reason_to_ask: Option<String>) -> Staged {
    let has_succeeded = outcome == Files::Landed;
    match reason_to_ask {
        _ if has_conflicts && has_succeeded => Staged::Hold,
        _ if has_conflicts => Staged::Discard,
        Some(why) if has_succeeded => Staged::Ask(why),
        _ if has_changes => Staged::Land,
        _ => Staged::Discard,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::procedure;

    #[test]
    fn only_what_cannot_be_held_back_is_asked_about_before_it_starts() {
        let asks = |kind, settings| {
            let it = procedure(&[settings]);
            before_starting(&[Binding::AskBefore(kind)], &it.name, it.manifest()).is_some()
        };
        assert!(!asks(ActionKind::Deleting, "") && !asks(ActionKind::Sending, ""));
        assert!(asks(ActionKind::Deleting, "writes = 'direct'") && !asks(ActionKind::Sending, "writes = 'direct'"));
        assert!(asks(ActionKind::Deleting, "sandbox = false") && asks(ActionKind::Sending, "sandbox = false"));
    }

    #[test]
    fn a_preference_about_one_procedure_holds_its_changes_and_no_others() {
        let bindings = [Binding::AskBeforeLanding { procedure: "Tidy".into() }];
        let changes = [Effect { path: std::path::PathBuf::from("/a").into(), before: None, after: None }];
        let asks = |name: &str, effects| before_landing(&bindings, name.parse().ok().as_ref(), effects).is_some();
        assert_eq!([asks("tidy", &changes), asks("tidy", &[]), asks("other", &changes)], [true, false, false]);
    }

    #[test]
    fn a_conflict_never_lands_and_a_failed_run_never_asks() {
        let why = || Some("why".to_owned());
        assert_eq!(after_run(Files::Landed, true, true, why()), Staged::Hold);
        assert_eq!(after_run(Files::Landed, true, false, why()), Staged::Ask("why".into()));
        assert_eq!(after_run(Files::Landed, true, false, None), Staged::Land);
        assert_eq!(after_run(Files::Landed, false, false, None), Staged::Discard);
        assert_eq!(after_run(Files::OnlyKept, true, true, why()), Staged::Discard);
        assert_eq!(after_run(Files::OnlyKept, true, false, why()), Staged::Land);
    }
}
