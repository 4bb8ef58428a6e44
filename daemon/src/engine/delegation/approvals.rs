//! What a delegated task asks the user, and what comes of the answer.

use daylily_control::{
    delegation::{
        grants::new_grants,
        plan::{LONG_PLAN, USUAL_TOKENS, tool_sets},
        steps as rules,
    },
    preferences::bans::shuts_out,
};
use daylily_core::{
    config::ToolSet,
    delegated::{Act, ActState, DelegatedTask, ExternalAction, PlanStep, StepState},
    files::{FilePath, UserPath},
    id::TaskId,
    preferences::{ActionKind, Binding},
    review::Action,
    task::{Task, TaskState},
    units::Period,
    words::{count, list},
};

use super::Delegation;
use crate::{Error, Result, api::Done, engine::tasks::delegated_of, error::refuse};

fn pending(delegated: &DelegatedTask) -> impl Iterator<Item = &PlanStep> {
    delegated.steps.iter().filter(|step| step.state == StepState::Pending)
}

impl Delegation {
    /// Returns why the steps that are still to do need approval as a plan, which is empty if they do not.
    pub fn reasons_to_show(&self, delegated: &DelegatedTask) -> Result<Vec<String>> {
        let (config, (_, tokens)) = (&self.cx.host().config, self.estimate(delegated)?);
        let has_shell = |step: &PlanStep| {
            tool_sets(&step.declared.specialist, config).is_some_and(|sets| sets.contains(&ToolSet::Shell))
        };
        let asks_before_commands = self
            .policy
            .bindings_with(Some(&delegated.terms))
            .contains(&Binding::AskBefore(ActionKind::RunningCommands));
        let exceptions = self.exceptions_asked_by(delegated);
        let reasons = [
            (!exceptions.is_empty(), &*format!("it {}", self.policy.describe_exceptions(&exceptions))),
            (!self.grants_asked_by(delegated).is_empty(), "it needs new grants"),
            (pending(delegated).count() > LONG_PLAN, "it is long"),
            (tokens > config.budget.ask_above, "it is costly"),
            (asks_before_commands && pending(delegated).any(has_shell), "you want to be asked before commands run"),
        ];
        Ok(reasons.into_iter().filter(|(applies, _)| *applies).map(|(_, reason)| reason.to_owned()).collect())
    }

    /// Refuses a plan with a step that a ban would stop, since no yes would let that step work.
    pub fn check_plan(&self, task: TaskId) -> Result<()> {
        let mut task = self.cx.find(task)?;
        let delegated = delegated_of(&mut task)?;
        self.check_bans(delegated, &self.policy.bindings_with(Some(&delegated.terms)))
    }

    pub(super) fn check_bans(&self, delegated: &DelegatedTask, bans: &[Binding]) -> Result<()> {
        let real = |path: &UserPath| self.policy.real(path);
        for step in pending(delegated).map(|step| &step.declared) {
            for grant in step.grants.read.iter().chain(&step.grants.write) {
                if let Some(ban) = bans.iter().find(|ban| shuts_out(ban, &real(grant), real)) {
                    refuse!("its step {} needs {grant}, and you have said to {ban}", step.id);
                }
            }
        }
        Ok(())
    }

    fn exceptions_asked_by(&self, delegated: &DelegatedTask) -> Vec<FilePath> {
        let grants = pending(delegated).map(|step| &step.declared.grants);
        let granted =
            grants.flat_map(|grants| grants.read.iter().chain(&grants.write)).map(|path| self.policy.real(path));
        self.policy.exceptions_to_ask(&delegated.terms, &granted.collect::<Vec<_>>())
    }

    fn grants_asked_by(&self, delegated: &DelegatedTask) -> Vec<String> {
        let real = |path: &UserPath| self.policy.real(path);
        let mut asked = daylily_core::config::TaskGrants::default();
        pending(delegated).for_each(|step| asked.extend(&new_grants(step, delegated, &self.cx.host().config, real)));
        asked.describe().collect()
    }

    /// The time and the tokens are estimated from the past runs of each specialist.
    fn estimate(&self, delegated: &DelegatedTask) -> Result<(Period, u64)> {
        let (mut time, mut tokens) = (Period::seconds(0), 0);
        for step in pending(delegated) {
            let past = self.cx.store.step_successes(&step.declared.specialist, 10)?;
            time.0 += self.expected_time(step)?;
            tokens +=
                (past.iter().map(|end| end.tokens).sum::<u64>()).checked_div(past.len() as u64).unwrap_or(USUAL_TOKENS);
        }
        Ok((time, tokens))
    }

    pub(super) fn show_plan(&self, mut task: Task) -> Result<()> {
        let delegated = delegated_of(&mut task)?.clone();
        let ((time, tokens), why) = (self.estimate(&delegated)?, self.reasons_to_show(&delegated)?.join(", and "));
        let priced = self.cx.host().config.model.as_ref().and_then(|model| model.for_specialists().price);
        let money = priced
            .map(|price| format!(", or {:.2} in money", tokens as f64 * price.input.max(price.output / 4.0) / 1e6))
            .unwrap_or_default();
        let mut reasons = vec![
            format!("Carry out the plan of {}? {}", task.id, task.package.objective),
            format!(
                "You are asked because {why}. It has {}, and may take {} and about {tokens} tokens{money}.",
                count(pending(&delegated).count(), "step"),
                time.max(Period::seconds(1)).roughly()
            ),
        ];
        reasons.extend(pending(&delegated).map(|step| step.declared.to_string()));
        self.tasks.advance(&mut task, TaskState::WaitingForUser, "its plan waits for your approval")?;
        self.tasks.ask(&task, Action::Plan(task.id), reasons, self.grants_asked_by(&delegated))
    }

    /// The step is left waiting for this exact action.
    pub(super) fn ask_to_act(&self, task: &mut Task, place: usize, action: ExternalAction, why: String) -> Result<()> {
        let (id, step) = (task.id, &mut delegated_of(task)?.steps[place]);
        rules::advance(step, StepState::Waiting)?;
        let reasons = vec![format!("Let {id} {action}?"), why, format!("The step: {}", step.declared)];
        step.acts.push(Act { action, state: ActState::Asked });
        self.tasks.ask(task, Action::Act(id, place), reasons, Vec::new())
    }

    pub fn decide_for_delegated(&self, action: Action, is_approved: bool) -> Result<Done> {
        let mut task: Task = self.cx.find(action.task())?;
        let (id, delegated) = (task.id, delegated_of(&mut task)?);
        match (action, is_approved) {
            (Action::Plan(_), true) => {
                let grants: Vec<_> = pending(delegated).map(|step| step.declared.grants.clone()).collect();
                grants.iter().for_each(|grants| delegated.granted.extend(grants));
                delegated.terms.excepted.extend(self.exceptions_asked_by(delegated));
                delegated.is_cleared = true;
            }
            (Action::Apply(_), true) => delegated.may_land = Some(super::landing::fingerprint_of(&delegated.staged())?),
            (Action::Act(_, place), true) => {
                let step = &mut delegated.steps[place];
                rules::advance(step, StepState::Pending)?;
                step.acts
                    .iter_mut()
                    .filter(|act| act.state == ActState::Asked)
                    .for_each(|act| act.state = ActState::Approved);
            }
            _ => {
                return self
                    .tasks
                    .cancel(&mut task, "you refused what it asked")
                    .map(|()| format!("Cancelled {id}. What it had staged does not land.").into());
            }
        }
        self.tasks.adopt(id);
        match task.state {
            TaskState::WaitingForUser => self.tasks.advance(&mut task, TaskState::Queued, "you approved it")?,
            _ => self.tasks.save(&task, "approved")?,
        }
        Ok(Done { tasks: vec![id], ..format!("{id} goes on.").into() })
    }

    /// Leaves out of a plan all but these steps, and those that they need.
    pub fn narrow_plan(&self, task: TaskId, only: &[String]) -> Result<()> {
        let mut task = self.cx.find(task)?;
        let delegated = delegated_of(&mut task)?;
        if let Some(unknown) = only.iter().find(|id| delegated.step(id).is_none()) {
            let known = list(pending(delegated).map(|step| &step.declared.id));
            return Err(Error::Usage(format!("there is no step {unknown}; it has {known}")));
        }
        let mut kept = only.to_vec();
        for step in delegated.steps.iter().rev() {
            if kept.contains(&step.declared.id) {
                kept.extend(step.declared.after.clone());
            }
        }
        delegated
            .steps
            .iter_mut()
            .filter(|step| step.state == StepState::Pending && !kept.contains(&step.declared.id))
            .for_each(|step| (step.state, step.is_declined) = (StepState::Skipped, true));
        self.tasks.save(&task, "narrowed")
    }
}
