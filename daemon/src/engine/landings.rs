//! Landing a run's files, and taking them back. A landing is on record before it starts, so a crash only delays it.

use daylily_control::preferences::acts::Act;
use daylily_core::{
    files::{Effect, Entry, FilePath},
    id::TaskId,
    review::Action,
    task::{Files, Task, TaskState},
    words::list,
};
use daylily_executors::{
    Context,
    staging::{Cause, Doubt, landing, locks::HeldLocks},
};
use daylily_signal_schema::SignalKind;
use daylily_store::Fact;
use serde::{Deserialize, Serialize};

use super::{
    Engine,
    runs::{lineage_after, run_of},
};
use crate::{Result, api::EffectRow, error::refuse};

#[derive(Serialize, Deserialize)]
pub(super) struct Landing {
    pub task: TaskId,
    pub effects: Vec<Effect>,
    /// What the task's files are once it is through.
    pub outcome: Files,
    pub is_regression: bool,
    /// The places of the errand's steps that it takes back.
    #[serde(default)]
    pub steps: Vec<usize>,
}

impl Landing {
    pub fn of(task: TaskId, effects: Vec<Effect>, outcome: Files) -> Self {
        Self { task, effects, outcome, is_regression: false, steps: Vec::new() }
    }
}

impl Fact for Landing {
    const KIND: &str = "landing";
}

impl Engine {
    pub(super) fn land_result(
        &mut self,
        mut task: Task,
        doubts: &[Doubt],
        locks: HeldLocks,
        is_regression: bool,
    ) -> Result<()> {
        let run = run_of(&mut task)?.clone();
        let seen = run.observation.clone().unwrap_or_default();
        if run.files == Files::WrittenDirectly {
            return self.atomically(|engine| {
                engine.note_written_directly(&run)?;
                engine.conclude(task, is_regression)
            });
        }
        let procedure = self.procedures.get(&run.procedure);
        let keep: Vec<_> =
            procedure.iter().flat_map(|it| &it.manifest().keep).map(|path| path.resolve(&self.home.user)).collect();
        let (mut effects, outcome) = match seen.succeeded() {
            true => (seen.effects, Files::Landed),
            false => (landing::within(seen.effects, &keep), Files::OnlyKept),
        };
        landing::merge_appends(&mut effects, &keep, &*self.blobs);
        let matters = |doubt: &&Doubt| {
            let is_among_effects = effects.iter().any(|effect| effect.path == doubt.path);
            is_among_effects
                || (outcome == Files::Landed && !effects.is_empty() && doubt.cause != Cause::ChangedMeanwhile)
        };
        let mut conflicts: Vec<_> = doubts.iter().filter(matters).map(|doubt| doubt.describe(&self.host)).collect();
        conflicts.extend(landing::conflicts(&self.host_of(&task), &effects));
        conflicts.extend(landing::overwriting_moves(&self.host, &effects));
        conflicts.dedup();
        match (conflicts.is_empty(), outcome) {
            (true, _)
                if let Some(why) = self.preference_to_ask(&task, &effects)
                    && outcome == Files::Landed =>
            {
                self.atomically(|engine| engine.ask_to_apply(task, &effects, why))
            }
            (true, _) if !effects.is_empty() => {
                let landing = Landing { is_regression, ..Landing::of(task.id, effects, outcome) };
                self.record_landing(&landing)?;
                self.carry_out(landing, Some(locks))
            }
            (false, Files::Landed) => self.atomically(|engine| engine.hold(task, conflicts)),
            _ => {
                conflicts
                    .iter()
                    .for_each(|conflict| task.note(self.now(), format!("nothing was kept, because {conflict}")));
                self.atomically(|engine| engine.conclude(task, is_regression))
            }
        }
    }

    pub(super) fn ask_to_apply(&mut self, mut task: Task, effects: &[Effect], why: String) -> Result<()> {
        self.advance(&mut task, TaskState::WaitingForUser, "its changes wait for your approval")?;
        let changes = EffectRow::of(effects).into_iter().map(|row| format!("{} {}", row.op, self.host.short(row.path)));
        let reasons = [format!("Land the changes of {}?", task.id), why].into_iter().chain(changes).collect();
        self.ask_about(&task, Action::Apply(task.id), reasons)
    }

    /// For a run whose changes the user wanted to see first.
    pub(super) fn apply_run(&mut self, mut task: Task) -> Result<()> {
        let effects = run_of(&mut task)?.observation.as_ref().map(|seen| seen.effects.clone()).unwrap_or_default();
        self.advance(&mut task, TaskState::Running, "you approved its changes")?;
        match landing::conflicts(&self.host_of(&task), &effects) {
            conflicts if conflicts.is_empty() => self.record_landing(&Landing::of(task.id, effects, Files::Landed)),
            conflicts => self.hold(task, conflicts),
        }
    }

    pub(super) fn hold(&mut self, mut task: Task, conflicts: Vec<String>) -> Result<()> {
        self.advance(&mut task, TaskState::WaitingForUser, &format!("nothing landed, because {}", list(&conflicts)))?;
        let question = format!("Land the result of {} over what is there now?", task.id);
        let aftermath =
            format!("`daylily trace {}` shows the result. What it replaces can be brought back with undo.", task.id);
        let reasons = [question]
            .into_iter()
            .chain(conflicts.into_iter().take(10).map(|conflict| conflict + "."))
            .chain([aftermath]);
        self.ask_about(&task, Action::Land(task.id), reasons.collect())
    }

    pub(super) fn staged_to_land(&self, task: &Task) -> Result<Vec<Effect>> {
        let staged = match task.errand() {
            Some(errand) => errand.staged(),
            None => {
                task.run().and_then(|run| run.observation.as_ref()).map(|seen| seen.effects.clone()).unwrap_or_default()
            }
        };
        let host = self.host_of(task);
        if let Some(effect) = staged.iter().find(|effect| host.is_forbidden(&effect.path)) {
            refuse!("your preferences say never to touch {}", self.host.short(&effect.path));
        }
        Ok(staged)
    }

    pub(super) fn land_anyway(&mut self, id: TaskId) -> Result<()> {
        let mut task: Task = self.find(id)?;
        let staged = self.staged_to_land(&task)?;
        let landing = Landing::of(id, landing::rebased(&staged, &*self.blobs)?, Files::Landed);
        self.advance(&mut task, TaskState::Running, "you chose to land it")?;
        self.record_landing(&landing)
    }

    pub(super) fn undo(&mut self, id: TaskId) -> Result<Vec<EffectRow>> {
        let mut task: Task = self.find(id)?;
        if let Some(errand) = task.errand() {
            let (places, runs) =
                ((0..errand.steps.len()).collect(), list(errand.steps.iter().filter_map(|step| step.run)));
            match (task.state.is_over(), errand.landed().is_empty()) {
                (false, _) => refuse!("{id} is {}; cancel it first, or rewind it", task.state),
                (_, true) if runs.is_empty() => refuse!("{id} has no change to undo"),
                (_, true) => refuse!("{id} changed no file itself; undo the runs that it started: {runs}"),
                _ => return self.undo_steps(task, places),
            }
        }
        let run = run_of(&mut task)?;
        match run.files {
            Files::Undone => refuse!("{id} is already undone"),
            Files::WrittenDirectly => refuse!("{id} wrote directly, so there is no undo"),
            Files::NotLanded => refuse!("{id} changed no file"),
            Files::Landed | Files::OnlyKept => {}
        }
        let effects: Vec<_> = run.landed().iter().map(Effect::reversed).collect();
        self.check_undoable(&task, &effects)?;
        let rows = EffectRow::of(&effects);
        self.land(Landing::of(id, effects, Files::Undone)).map(|()| rows)
    }

    pub(super) fn check_undoable(&self, task: &Task, reversed: &[Effect]) -> Result<()> {
        self.refuse_late_undo(task, reversed)?;
        let conflicts = landing::conflicts(&self.host_of(task), reversed);
        if !conflicts.is_empty() {
            refuse!("nothing was undone, because {}", list(conflicts));
        }
        Ok(())
    }

    pub(super) fn land(&mut self, landing: Landing) -> Result<()> {
        self.record_landing(&landing)?;
        self.carry_out(landing, None)
    }

    fn record_landing(&mut self, landing: &Landing) -> Result<()> {
        let blobs = landing.effects.iter().flat_map(Effect::entries).filter_map(Entry::blob);
        self.blobs.sync(blobs).trying("keep both sides of the change")?;
        Ok(self.store.set_fact(&landing.task.to_string(), landing)?)
    }

    /// Must not be called in a transaction: the landings have to be durable first.
    pub(super) fn finish_landings(&mut self) -> Result<()> {
        self.store.facts::<Landing>()?.into_iter().try_for_each(|landing| self.carry_out(landing, None))
    }

    /// `locks` are those that the run still holds. Otherwise they are taken again.
    fn carry_out(&mut self, landing: Landing, locks: Option<HeldLocks>) -> Result<()> {
        let (mut task, name) = (self.find::<Task>(landing.task)?, landing.task.to_string());
        let taken = task.run().and_then(|run| run.observation.as_ref()).map_or(&[][..], |seen| &seen.locks);
        let locks = locks.map_or_else(|| HeldLocks::take(&self.host, taken), Ok).map_err(|error| error.to_string());
        let applied = locks.and_then(|_held| {
            landing::apply(&landing.effects, &name, &*self.blobs).map_err(|error| {
                let reversed: Vec<_> = landing.effects.iter().map(Effect::reversed).collect();
                match landing::apply(&reversed, &name, &*self.blobs) {
                    Ok(_) => error.to_string(),
                    Err(second) => format!("{error}, and some files could not be put back ({second})"),
                }
            })
        });
        let failed_undo = applied.as_ref().err().filter(|_| landing.outcome == Files::Undone).cloned();
        self.atomically(|engine| {
            engine.store.clear_fact::<Landing>(&name)?;
            match (applied, landing.outcome) {
                (Ok(left_alone), _) => engine.landed(&mut task, landing, &left_alone),
                (Err(error), Files::Landed) => engine.hold(task, vec![error]),
                (Err(_), Files::Undone) => Ok(()),
                (Err(_), _) => engine.conclude(task, landing.is_regression),
            }
        })?;
        failed_undo.map_or(Ok(()), |error| refuse!("nothing was undone: {error}"))
    }

    fn landed(&mut self, task: &mut Task, landing: Landing, left_alone: &[FilePath]) -> Result<()> {
        if task.errand().is_some() {
            let causes: Vec<_> = self.procedures.keys().filter(|_| landing.outcome == Files::Undone).cloned().collect();
            self.note_written(landing.effects.iter().map(|effect| &*effect.path), &causes)?;
            left_alone.iter().for_each(|path| {
                task.note(self.now(), format!("{} changed meanwhile, and stayed as you have it", self.host.short(path)))
            });
            return self.errand_landed(task, landing);
        }
        let run = run_of(task)?;
        let name = run.procedure.clone();
        // An undo triggers nothing at all.
        let causes = if landing.outcome == Files::Undone {
            self.procedures.keys().cloned().collect()
        } else {
            lineage_after(run)
        };
        let effects: Vec<_> = landing.effects.into_iter().filter(|effect| !left_alone.contains(&effect.path)).collect();
        self.note_written(effects.iter().map(|effect| &*effect.path), &causes)?;
        run.set_landed(landing.outcome, effects);
        if !left_alone.is_empty() {
            let paths = list(left_alone.iter().map(|path| self.host.short(path)));
            let text = format!("{paths} changed while {} was landing, and stayed as you have it", task.id);
            task.note(self.now(), &text);
            self.notify_of(&[task.id], name.as_str(), text)?;
        }
        if landing.outcome != Files::Undone {
            return self.conclude(task.clone(), landing.is_regression);
        }
        task.note(self.now(), "undone");
        self.note_act(SignalKind::USER_UNDID, name.as_str(), &format!("undid {}", task.id))?;
        self.learn_from(Act::Undid { subject: name.to_string() })?;
        self.save_task(task, "undone")
    }
}
