//! Landing what an errand's steps have staged, and taking it back.

use daylily_control::errands::reach::deletions;
use daylily_core::{
    files::Effect,
    task::{Files, Task, TaskState},
    words::{count, list},
};
use daylily_executors::staging::landing;
use daylily_signal_schema::{Fingerprint, SignalKind};

use super::errand_of;
use crate::{
    Result,
    api::EffectRow,
    engine::{Engine, landings::Landing},
};

pub(super) fn fingerprint_of(effects: &[Effect]) -> Result<Fingerprint> {
    Ok(Fingerprint::of([serde_json::to_string(effects)?.as_str()]))
}

impl Engine {
    pub(super) fn land_errand(&mut self, mut task: Task) -> Result<()> {
        let errand = errand_of(&mut task)?.clone();
        let effects = errand.staged();
        let deleted: Vec<_> = deletions(&effects).map(|effect| self.host.short(&effect.path)).collect();
        let why = match deleted.len() {
            0 if errand.has_leftovers => Some("Some are from before the task failed.".to_owned()),
            0 => self.preference_to_ask(&task, &effects),
            many => Some(format!("It deletes or empties {}: {}.", count(many, "path"), list(deleted))),
        };
        if let Some(why) = why.filter(|_| errand.may_land != fingerprint_of(&effects).ok()) {
            return self.atomically(|engine| engine.ask_to_apply(task, &effects, why));
        }
        let conflicts =
            [landing::conflicts(&self.host_of(&task), &effects), landing::overwriting_moves(&self.host, &effects)]
                .concat();
        match conflicts.is_empty() {
            true => self.land(Landing::of(task.id, effects, Files::Landed)),
            false => self.atomically(|engine| engine.hold(task, conflicts)),
        }
    }

    /// Takes back what these steps have landed.
    pub(in crate::engine) fn undo_steps(&mut self, mut task: Task, places: Vec<usize>) -> Result<Vec<EffectRow>> {
        let errand = errand_of(&mut task)?;
        let ids: Vec<_> = places.iter().map(|place| &errand.steps[*place].declared.id).collect();
        let effects: Vec<_> = errand
            .effects_of(|step| step.is_landed && ids.contains(&&step.declared.id))
            .iter()
            .map(Effect::reversed)
            .collect();
        self.check_undoable(&task, &effects)?;
        let rows = EffectRow::of(&effects);
        if !rows.is_empty() {
            self.land(Landing { steps: places, ..Landing::of(task.id, effects, Files::Undone) })?;
        }
        Ok(rows)
    }

    pub(in crate::engine) fn errand_landed(&mut self, task: &mut Task, landing: Landing) -> Result<()> {
        let errand = errand_of(task)?;
        if landing.outcome == Files::Undone {
            for place in landing.steps {
                (errand.steps[place].effects, errand.steps[place].is_landed) = (Vec::new(), false);
            }
            task.note(self.now(), "undone");
            self.note_act(SignalKind::USER_UNDID, &format!("task {}", task.id), &task.package.objective)?;
            return self.save_task(task, "undone");
        }
        let mut staged: Vec<_> =
            errand.steps.iter_mut().filter(|step| !step.is_landed && step.finished_as > 0).collect();
        staged.sort_by_key(|step| step.finished_as);
        // Undo must bring back what was really replaced, which is not what was staged on if the user said to land anyway.
        let mut replaced: std::collections::BTreeMap<_, _> =
            landing.effects.into_iter().map(|effect| (effect.path, effect.before)).collect();
        for step in staged {
            step.is_landed = true;
            for effect in &mut step.effects {
                if let Some(before) = replaced.remove(&effect.path) {
                    effect.before = before;
                }
            }
        }
        self.adopt(task.id);
        self.advance(task, TaskState::Queued, "its changes have landed")
    }
}
