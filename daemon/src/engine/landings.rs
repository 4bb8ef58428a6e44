//! Landing a run's files, and taking them back. A landing is on record before it starts, so a crash only delays it.

use std::path::Path;

use daylily_core::{
    files::{Effect, Entry, FilePath},
    id::TaskId,
    review::Action,
    task::{Files, Run, Task, TaskState},
    words::list,
};
use daylily_executors::{Context, staging::landing};
use daylily_signal_schema::SignalKind;
use daylily_store::Fact;
use serde::{Deserialize, Serialize};

use super::{
    Engine,
    runs::{lineage_after, run_of},
};
use crate::{Result, api::EffectRow, error::refuse};

#[derive(Serialize, Deserialize)]
struct Landing {
    task: TaskId,
    effects: Vec<Effect>,
    /// What the task's files are once it is through.
    outcome: Files,
    is_regression: bool,
}

impl Fact for Landing {
    const KIND: &str = "landing";
}

impl Engine {
    pub(super) fn land_result(
        &mut self,
        mut task: Task,
        changed_meanwhile: &[FilePath],
        is_regression: bool,
    ) -> Result<()> {
        let run = run_of(&mut task)?.clone();
        let seen = run.observation.clone().unwrap_or_default();
        if run.files == Files::WrittenDirectly {
            return self.atomically(|engine| {
                engine.note_written_directly(&task, &run)?;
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
        let changed = effects.iter().filter(|effect| changed_meanwhile.contains(&effect.path));
        let mut conflicts: Vec<_> =
            changed.map(|effect| format!("{} has changed since", self.host.short(&effect.path))).collect();
        conflicts.extend(landing::conflicts(&self.host, &effects));
        conflicts.extend(landing::overwriting_moves(&self.host, &effects));
        conflicts.dedup();
        match (conflicts.is_empty(), outcome) {
            (true, _) if !effects.is_empty() => self.land(Landing { task: task.id, effects, outcome, is_regression }),
            (false, Files::Landed) => self.atomically(|engine| engine.hold(task, conflicts)),
            _ => {
                conflicts
                    .iter()
                    .for_each(|conflict| task.note(self.now(), format!("nothing was kept, because {conflict}")));
                self.atomically(|engine| engine.conclude(task, is_regression))
            }
        }
    }

    /// A file that appeared during a direct run may be the run's own or the user's. It must not set the procedure off
    /// for ever, so it is passed over, and the user is told.
    fn note_written_directly(&mut self, task: &Task, run: &Run) -> Result<()> {
        let written = run.landed().iter().filter(|effect| effect.after.is_some()).map(|effect| &*effect.path);
        let is_in_doubt = |path: &&Path| {
            Some(*path) != run.trigger.file() && self.procedures_triggered_by(path).contains(&run.procedure)
        };
        let in_doubt = list(written.clone().filter(is_in_doubt).map(|path| self.host.short(path)));
        self.note_written(written.chain(run.trigger.file()), &lineage_after(run))?;
        if in_doubt.is_empty() {
            return Ok(());
        }
        let (name, id) = (&run.procedure, task.id);
        self.notify(name.as_str(), format!("{in_doubt} came while {id} was writing there, and did not trigger it; see `daylily run {name} --existing`"))
    }

    fn hold(&mut self, mut task: Task, conflicts: Vec<String>) -> Result<()> {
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

    pub(super) fn land_anyway(&mut self, id: TaskId) -> Result<()> {
        let mut task = self.find(id)?;
        let effects = run_of(&mut task)?
            .observation
            .as_ref()
            .map(|seen| landing::rebased(&seen.effects, &*self.blobs))
            .transpose()?;
        let landing =
            Landing { task: id, effects: effects.unwrap_or_default(), outcome: Files::Landed, is_regression: false };
        self.advance(&mut task, TaskState::Running, "you chose to land it")?;
        self.record_landing(&landing)
    }

    pub(super) fn undo(&mut self, id: TaskId) -> Result<Vec<EffectRow>> {
        let mut task = self.find(id)?;
        let run = run_of(&mut task)?;
        match run.files {
            Files::Undone => refuse!("{id} is already undone"),
            Files::WrittenDirectly => refuse!("{id} wrote directly, so there is no undo"),
            Files::NotLanded => refuse!("{id} changed no file"),
            Files::Landed | Files::OnlyKept => {}
        }
        let effects: Vec<_> = run.landed().iter().map(Effect::reversed).collect();
        let conflicts = landing::conflicts(&self.host, &effects);
        if !conflicts.is_empty() {
            refuse!("nothing was undone, because {}", list(conflicts));
        }
        let rows = EffectRow::of(&effects);
        self.land(Landing { task: id, effects, outcome: Files::Undone, is_regression: false }).map(|()| rows)
    }

    fn land(&mut self, landing: Landing) -> Result<()> {
        self.record_landing(&landing)?;
        self.carry_out(landing)
    }

    fn record_landing(&mut self, landing: &Landing) -> Result<()> {
        let blobs = landing.effects.iter().flat_map(Effect::entries).filter_map(Entry::blob);
        self.blobs.sync(blobs).trying("keep both sides of the change")?;
        Ok(self.store.set_fact(&landing.task.to_string(), landing)?)
    }

    /// Must not be called in a transaction: the landings have to be durable first.
    pub(super) fn finish_landings(&mut self) -> Result<()> {
        self.store.facts::<Landing>()?.into_iter().try_for_each(|landing| self.carry_out(landing))
    }

    fn carry_out(&mut self, landing: Landing) -> Result<()> {
        let (mut task, name) = (self.find::<Task>(landing.task)?, landing.task.to_string());
        let applied = landing::apply(&landing.effects, &name, &*self.blobs).map_err(|error| {
            let reversed: Vec<_> = landing.effects.iter().map(Effect::reversed).collect();
            match landing::apply(&reversed, &name, &*self.blobs) {
                Ok(_) => error.to_string(),
                Err(second) => format!("{error}, and some files could not be put back ({second})"),
            }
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
            self.notify(name.as_str(), text)?;
        }
        if landing.outcome != Files::Undone {
            return self.conclude(task.clone(), landing.is_regression);
        }
        task.note(self.now(), "undone");
        self.note_act(SignalKind::USER_UNDID, name.as_str(), &format!("undid {}", task.id))?;
        self.save_task(task, "undone")
    }
}
