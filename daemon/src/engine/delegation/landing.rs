//! Landing what a delegated task's steps have staged.

use daylily_control::delegation::grants::deletions;
use daylily_core::{
    files::Effect,
    task::{Files, Task},
    words::{count, list},
};
use daylily_executors::staging::landing;
use daylily_signal_schema::Fingerprint;

use super::Delegation;
use crate::{
    Result,
    engine::{runs::Landing, tasks::delegated_of},
};

pub(super) fn fingerprint_of(effects: &[Effect]) -> Result<Fingerprint> {
    Ok(Fingerprint::of([serde_json::to_string(effects)?.as_str()]))
}

impl Delegation {
    pub(super) fn land_delegated(&self, mut task: Task) -> Result<()> {
        let delegated = delegated_of(&mut task)?.clone();
        let effects = delegated.staged();
        let deleted: Vec<_> = deletions(&effects).map(|effect| self.cx.host().short(&effect.path)).collect();
        let why = match deleted.len() {
            0 if delegated.has_leftovers => Some("Some are from before the task failed.".to_owned()),
            0 => self.policy.preference_to_ask(&task, &effects),
            many => Some(format!("It deletes or empties {}: {}.", count(many, "path"), list(deleted))),
        };
        if let Some(why) = why.filter(|_| delegated.may_land != fingerprint_of(&effects).ok()) {
            return self.cx.atomically(|| self.runs.ask_to_apply(task, &effects, why));
        }
        let conflicts = [
            landing::conflicts(&self.policy.host_of(&task), &effects),
            landing::overwriting_moves(&self.cx.host(), &effects),
        ]
        .concat();
        match conflicts.is_empty() {
            true => self.runs.land(Landing::of(task.id, effects, Files::Landed)),
            false => self.cx.atomically(|| self.runs.hold(task, conflicts)),
        }
    }
}
