//! Landing a run's files, and taking them back. A landing is on record before it starts, so a crash only delays it.

use daylily_control::{
    holding::{self, Staged},
    preferences::acts::Act,
};
use daylily_core::{
    files::{Effect, Entry, FilePath},
    id::TaskId,
    review::Action,
    task::{Files, Run, Task, TaskState},
    words::list,
};
use daylily_executors::{
    Context,
    staging::{Cause, Doubt, landing, locks::HeldLocks},
};
use daylily_signal_schema::SignalKind;
use daylily_store::{Fact, FactKind};
use serde::{Deserialize, Serialize};

use super::Runs;
use crate::{
    Result,
    api::EffectRow,
    engine::tasks::{delegated_of, lineage_after, run_of},
    error::refuse,
};

#[derive(Serialize, Deserialize)]
pub struct Landing {
    pub task: TaskId,
    pub effects: Vec<Effect>,
    /// This is what the task's files are once it is through.
    pub outcome: Files,
    pub is_regression: bool,
    /// These are the places of the delegated task's steps that it takes back.
    #[serde(default)]
    pub steps: Vec<usize>,
}

impl Landing {
    pub fn of(task: TaskId, effects: Vec<Effect>, outcome: Files) -> Self {
        Self { task, effects, outcome, is_regression: false, steps: Vec::new() }
    }
}

impl Fact for Landing {
    const KIND: FactKind = FactKind::Landing;
}

impl Runs {
    pub(super) fn land_result(
        &self,
        mut task: Task,
        doubts: &[Doubt],
        locks: HeldLocks,
        is_regression: bool,
    ) -> Result<()> {
        let run = run_of(&mut task)?.clone();
        let seen = run.observation.clone().unwrap_or_default();
        if run.files == Files::WrittenDirectly {
            return self.cx.atomically(|| {
                self.triggers.note_written_directly(&run)?;
                self.conclude(task, is_regression)
            });
        }
        let procedure = self.catalog.get(&run.procedure);
        let keep: Vec<_> =
            procedure.iter().flat_map(|it| &it.manifest().keep).map(|path| path.resolve(&self.cx.home.user)).collect();
        let (mut effects, outcome) = match seen.succeeded() {
            true => (seen.effects, Files::Landed),
            false => (landing::within(seen.effects, &keep), Files::OnlyKept),
        };
        landing::merge_appends(&mut effects, &keep, &*self.cx.blobs);
        let mut conflicts = self.doubts_about(&effects, outcome, doubts);
        conflicts.extend(self.conflicts_on_disk(&task, &effects));
        conflicts.dedup();
        let reason_to_ask = self.policy.preference_to_ask(&task, &effects);
        match holding::after_run(outcome, !effects.is_empty(), !conflicts.is_empty(), reason_to_ask) {
            Staged::Ask(why) => self.cx.atomically(|| self.ask_to_apply(task, &effects, why)),
            Staged::Land => {
                let landing = Landing { is_regression, ..Landing::of(task.id, effects, outcome) };
                self.record_landing(&landing)?;
                self.carry_out(landing, Some(locks))
            }
            Staged::Hold => self.cx.atomically(|| self.hold(task, conflicts)),
            Staged::Discard => {
                conflicts
                    .iter()
                    .for_each(|conflict| task.note(self.cx.now(), format!("nothing was kept, because {conflict}")));
                self.cx.atomically(|| self.conclude(task, is_regression))
            }
        }
    }

    pub(super) fn doubts_about(&self, effects: &[Effect], outcome: Files, doubts: &[Doubt]) -> Vec<String> {
        let matters = |doubt: &&Doubt| {
            let is_among_effects = effects.iter().any(|effect| effect.path == doubt.path);
            is_among_effects
                || (outcome == Files::Landed && !effects.is_empty() && doubt.cause != Cause::ChangedMeanwhile)
        };
        doubts.iter().filter(matters).map(|doubt| doubt.describe(&self.cx.host())).collect()
    }

    pub(super) fn conflicts_on_disk(&self, task: &Task, effects: &[Effect]) -> Vec<String> {
        let conflicts = landing::conflicts(&self.policy.host_of(task), effects);
        [conflicts, landing::overwriting_moves(&self.cx.host(), effects)].concat()
    }

    pub fn ask_to_apply(&self, mut task: Task, effects: &[Effect], why: String) -> Result<()> {
        self.tasks.advance(&mut task, TaskState::WaitingForUser, "its changes wait for your approval")?;
        let changes =
            EffectRow::of(effects).into_iter().map(|row| format!("{} {}", row.op, self.cx.host().short(row.path)));
        let reasons = [format!("Land the changes of {}?", task.id), why].into_iter().chain(changes).collect();
        self.tasks.ask_about(&task, Action::Apply(task.id), reasons)
    }

    /// Lands a run whose changes the user wanted to see first.
    pub fn apply_run(&self, mut task: Task) -> Result<()> {
        let effects = run_of(&mut task)?.observation.as_ref().map(|seen| seen.effects.clone()).unwrap_or_default();
        self.tasks.advance(&mut task, TaskState::Running, "you approved its changes")?;
        match landing::conflicts(&self.policy.host_of(&task), &effects) {
            conflicts if conflicts.is_empty() => self.record_landing(&Landing::of(task.id, effects, Files::Landed)),
            conflicts => self.hold(task, conflicts),
        }
    }

    pub fn hold(&self, mut task: Task, conflicts: Vec<String>) -> Result<()> {
        self.tasks.advance(
            &mut task,
            TaskState::WaitingForUser,
            &format!("nothing landed, because {}", list(&conflicts)),
        )?;
        let question = format!("Land the result of {} over what is there now?", task.id);
        let aftermath =
            format!("`daylily trace {}` shows the result. What it replaces can be brought back with undo.", task.id);
        let reasons = [question]
            .into_iter()
            .chain(conflicts.into_iter().take(10).map(|conflict| conflict + "."))
            .chain([aftermath]);
        self.tasks.ask_about(&task, Action::Land(task.id), reasons.collect())
    }

    pub fn staged_to_land(&self, task: &Task) -> Result<Vec<Effect>> {
        let staged = match task.delegated() {
            Some(delegated) => delegated.staged(),
            None => task.run().map(Run::staged).unwrap_or_default(),
        };
        let host = self.policy.host_of(task);
        if let Some(effect) = staged.iter().find(|effect| host.is_forbidden(&effect.path)) {
            refuse!("your preferences say never to touch {}", self.cx.host().short(&effect.path));
        }
        Ok(staged)
    }

    pub fn land_anyway(&self, id: TaskId) -> Result<()> {
        let mut task: Task = self.cx.find(id)?;
        let staged = self.staged_to_land(&task)?;
        let landing = Landing::of(id, landing::rebased(&staged, &*self.cx.blobs)?, Files::Landed);
        self.tasks.advance(&mut task, TaskState::Running, "you chose to land it")?;
        self.record_landing(&landing)
    }

    pub fn land(&self, landing: Landing) -> Result<()> {
        self.record_landing(&landing)?;
        self.carry_out(landing, None)
    }

    pub(super) fn record_landing(&self, landing: &Landing) -> Result<()> {
        let blobs = landing.effects.iter().flat_map(Effect::entries).filter_map(Entry::blob);
        self.cx.blobs.sync(blobs).trying("keep both sides of the change")?;
        Ok(self.cx.store.set_fact(&landing.task.to_string(), landing)?)
    }

    pub fn has_landings(&self) -> Result<bool> {
        Ok(!self.cx.store.fact_keys::<Landing>()?.is_empty())
    }

    /// It must not be called in a transaction: the landings have to be durable first.
    pub fn finish_landings(&self) -> Result<()> {
        self.cx.store.facts::<Landing>()?.into_iter().try_for_each(|landing| self.carry_out(landing, None))
    }

    /// `locks` are those that the run still holds. Otherwise they are taken again.
    fn carry_out(&self, landing: Landing, locks: Option<HeldLocks>) -> Result<()> {
        let (mut task, name) = (self.cx.find::<Task>(landing.task)?, landing.task.to_string());
        let taken = task.run().and_then(|run| run.observation.as_ref()).map_or(&[][..], |seen| &seen.locks);
        let locks =
            locks.map_or_else(|| HeldLocks::take(&self.cx.host(), taken), Ok).map_err(|error| error.to_string());
        let applied = locks.and_then(|_held| {
            landing::apply(&landing.effects, &name, &*self.cx.blobs).map_err(|error| {
                let reversed: Vec<_> = landing.effects.iter().map(Effect::reversed).collect();
                match landing::apply(&reversed, &name, &*self.cx.blobs) {
                    Ok(_) => error.to_string(),
                    Err(second) => format!("{error}, and some files could not be put back ({second})"),
                }
            })
        });
        let failed_undo = applied.as_ref().err().filter(|_| landing.outcome == Files::Undone).cloned();
        self.cx.atomically(|| {
            self.cx.store.clear_fact::<Landing>(&name)?;
            match (applied, landing.outcome) {
                (Ok(left_alone), _) => self.landed(&mut task, landing, &left_alone),
                (Err(error), Files::Landed) => self.hold(task, vec![error]),
                (Err(_), Files::Undone) => Ok(()),
                (Err(_), _) => self.conclude(task, landing.is_regression),
            }
        })?;
        failed_undo.map_or(Ok(()), |error| refuse!("nothing was undone: {error}"))
    }

    fn landed(&self, task: &mut Task, landing: Landing, left_alone: &[FilePath]) -> Result<()> {
        if task.delegated().is_some() {
            let causes: Vec<_> =
                self.catalog.names().into_iter().filter(|_| landing.outcome == Files::Undone).collect();
            self.triggers.note_written(landing.effects.iter().map(|effect| &*effect.path), &causes)?;
            left_alone.iter().for_each(|path| {
                task.note(
                    self.cx.now(),
                    format!("{} changed meanwhile, and stayed as you have it", self.cx.host().short(path)),
                )
            });
            return self.delegated_landed(task, landing);
        }
        let run = run_of(task)?;
        let name = run.procedure.clone();
        // An undo triggers nothing at all.
        let causes = if landing.outcome == Files::Undone { self.catalog.names() } else { lineage_after(run) };
        let effects: Vec<_> = landing.effects.into_iter().filter(|effect| !left_alone.contains(&effect.path)).collect();
        self.triggers.note_written(effects.iter().map(|effect| &*effect.path), &causes)?;
        run.set_landed(landing.outcome, effects);
        if !left_alone.is_empty() {
            let paths = list(left_alone.iter().map(|path| self.cx.host().short(path)));
            let text = format!("{paths} changed while {} was landing, and stayed as you have it", task.id);
            task.note(self.cx.now(), &text);
            self.notices.notify_of(&[task.id], name.as_str(), text)?;
        }
        if landing.outcome != Files::Undone {
            return self.conclude(task.clone(), landing.is_regression);
        }
        task.note(self.cx.now(), "undone");
        self.sensing.note_act(SignalKind::USER_UNDID, name.as_str(), &format!("undid {}", task.id))?;
        self.preferences.learn_from(Act::Undid { subject: name.to_string() })?;
        self.tasks.save(task, "undone")
    }

    fn delegated_landed(&self, task: &mut Task, landing: Landing) -> Result<()> {
        let delegated = delegated_of(task)?;
        if landing.outcome == Files::Undone {
            for place in landing.steps {
                let step = &mut delegated.steps[place];
                step.is_undone |= step.is_landed && !step.effects.is_empty();
                (step.effects, step.is_landed) = (Vec::new(), false);
            }
            task.note(self.cx.now(), "undone");
            self.sensing.note_act(SignalKind::USER_UNDID, &format!("task {}", task.id), &task.package.objective)?;
            return self.tasks.save(task, "undone");
        }
        let mut staged: Vec<_> =
            delegated.steps.iter_mut().filter(|step| !step.is_landed && step.finished_as > 0).collect();
        staged.sort_by_key(|step| step.finished_as);
        // Undo must bring back what was really replaced, which is not what was staged on if the user said to land
        // anyway.
        let mut replaced: std::collections::BTreeMap<_, _> =
            landing.effects.into_iter().map(|effect| (effect.path, effect.before)).collect();
        for step in staged {
            (step.is_landed, step.is_undone) = (true, false);
            for effect in &mut step.effects {
                if let Some(before) = replaced.remove(&effect.path) {
                    effect.before = before;
                }
            }
        }
        self.tasks.adopt(task.id);
        self.tasks.advance(task, TaskState::Queued, "its changes have landed")
    }
}
