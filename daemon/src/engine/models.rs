//! Calling models. Each attempt is admitted by the engine first, which paces it and reserves its cost.

use std::{sync::Arc, time::Duration};

use daylily_connectors::model::complete;
use daylily_control::{
    briefing,
    models::{Breaker, Ledger, Spent, choose},
};
use daylily_core::{
    cancel::CancelToken,
    chat::{Completion, Message, ModelError, Prompt, Usage},
    config::{Model, ToolSet},
    id::TaskId,
    preferences::Binding,
    task::Task,
    units::Period,
};
use daylily_executors::Host;
use daylily_store::Fact;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Engine, Events, errands::Escort};
use crate::{
    Error, Result,
    api::{Check, Spending},
    reply::Reply,
};

pub const NO_MODEL: &str = "no model is set up. `daylily model set ollama qwen3:8b` uses a local one, and `daylily model set --help` lists \
the others. Without one, Daylily still runs, watches, repairs and undoes your procedures, and remembers what you `tell` it";
/// A longer wait is not sat out: the work is put off, or the user is told.
const PATIENCE: Period = Period::seconds(15);
const MAX_ATTEMPTS: usize = 4;

#[derive(Default, Serialize, Deserialize)]
struct Health(Breaker);

impl Fact for Health {
    const KIND: &str = "breaker";
}

#[derive(Default, Serialize, Deserialize)]
struct Days(Ledger);

impl Fact for Days {
    const KIND: &str = "spending";
}

#[derive(Default, Serialize, Deserialize)]
struct OfAccount(Spent);

impl Fact for OfAccount {
    const KIND: &str = "spent";
}

/// Whose budget a call is on.
#[derive(Clone, Copy, Debug)]
pub enum Account {
    Task(TaskId),
    /// These start from nothing each time.
    Turn,
    Night,
    Trial,
}

impl Account {
    fn key(self) -> String {
        if let Self::Task(id) = self { id.to_string() } else { format!("{self:?}") }
    }
}

pub enum Denied {
    Until(Timestamp, String),
    Outright(String),
}

impl Denied {
    pub fn why(self) -> String {
        let (Self::Until(_, why) | Self::Outright(why)) = self;
        why
    }
}

enum Admission {
    Go(usize, Spent, jiff::civil::Date),
    Wait(Duration),
    No(Denied),
}

/// A worker's way to a model, and to its fallback.
#[derive(Clone)]
pub struct Line {
    pub host: Arc<Host>,
    events: Events,
    account: Account,
    models: Arc<[Model]>,
}

impl Line {
    /// The tokens that a prompt may have.
    pub fn room(&self) -> u64 {
        self.models.iter().map(|model| model.context - model.max_output).min().unwrap_or(0)
    }

    /// `on_progress` is also called while it waits for its turn.
    pub fn complete(
        &self,
        prompt: &Prompt,
        on_progress: &mut dyn FnMut(&str),
        cancel: &CancelToken,
    ) -> std::result::Result<Completion, Denied> {
        let (tokens, mut attempts) = (prompt.most_tokens(), 0);
        let outright = |error: &dyn ToString| Denied::Outright(error.to_string());
        while !cancel.is_cancelled() {
            let line = self.clone();
            match self
                .events
                .on_engine(move |engine| engine.admit(&line, tokens, attempts))
                .map_err(|error| outright(&error))?
            {
                Admission::No(denied) => return Err(denied),
                Admission::Wait(pause) => {
                    on_progress("");
                    std::thread::sleep(pause.min(Duration::from_millis(200)));
                }
                Admission::Go(place, reserved, day) => {
                    attempts += 1;
                    let (model, account) = (self.models[place].clone(), self.account);
                    let key = model.key().map(|source| self.host.secret(&source, cancel)).transpose();
                    let key = key.map_err(|error| ModelError::Rejected(error.to_string()));
                    let result = key.and_then(|key| complete(&model, key.as_ref(), prompt, on_progress, cancel));
                    let outcome = result.as_ref().map(|completion| completion.usage).map_err(Clone::clone);
                    self.events
                        .on_engine(move |engine| engine.settle(&model, account, (reserved, day), outcome))
                        .map_err(|error| outright(&error))?;
                    match result {
                        Ok(completion) => return Ok(completion),
                        Err(ModelError::Unavailable { .. } | ModelError::Stalled(_)) => {}
                        Err(error) => return Err(outright(&error)),
                    }
                }
            }
        }
        Err(outright(&ModelError::Interrupted))
    }
}

fn key_of(model: &Model) -> String {
    format!("{} at {}", model.name, model.url)
}

impl Engine {
    /// With no model, every call on it is denied.
    pub(super) fn line(&self, account: Account) -> Line {
        let models = self.host.config.model.iter().flat_map(|model| {
            let first = if matches!(account, Account::Turn | Account::Night) { model } else { model.for_specialists() };
            [first].into_iter().chain(model.fallback.as_deref())
        });
        Line { host: self.host.clone(), events: self.events.clone(), account, models: models.cloned().collect() }
    }

    pub(super) fn fresh_line(&self, account: Account) -> Result<Line> {
        self.store.clear_fact::<OfAccount>(&account.key())?;
        Ok(self.line(account))
    }

    pub(super) fn escort(&self, task: TaskId, instructions: &str, tools: &[ToolSet]) -> Escort {
        self.escort_on(self.line(Account::Task(task)), instructions, tools)
    }

    pub(super) fn escort_on(&self, line: Line, instructions: &str, tools: &[ToolSet]) -> Escort {
        let now = self.now().to_zoned_datetime(self.zone()).strftime("\n\nIt is %A %Y-%m-%d %H:%M.").to_string();
        Escort::new(line, briefing::for_specialist(&self.mind.in_force, instructions) + &now, tools)
    }

    fn breaker(&self, model: &Model) -> Result<Breaker> {
        Ok(self.store.fact::<Health>(&key_of(model))?.unwrap_or_default().0)
    }

    fn admit(&mut self, line: &Line, tokens: u64, attempts: usize) -> Result<Admission> {
        let (now, today, account) = (self.now(), self.today(), line.account.key());
        let mut models =
            line.models.iter().map(|model| Ok((model, self.breaker(model)?))).collect::<Result<Vec<_>>>()?;
        let Some((place, time)) = choose(&models, now).filter(|_| self.halt.is_none()) else {
            return Ok(Admission::No(Denied::Outright(
                if self.halt.is_some() { "Daylily is halted" } else { NO_MODEL }.to_owned(),
            )));
        };
        let (model, mut breaker) = models.swap_remove(place);
        if time > PATIENCE.after(now) || attempts >= MAX_ATTEMPTS {
            let state = if breaker.is_failing() {
                format!("is failing ({})", breaker.last_error)
            } else {
                "has had all its requests for this minute".to_owned()
            };
            let why =
                format!("{} {state}; it can be tried again in {}", model.name, Period::between(now, time).roughly());
            return Ok(Admission::No(Denied::Until(time.max(Period::seconds(1).after(now)), why)));
        }
        if time > now {
            return Ok(Admission::Wait(Period::between(now, time).0));
        }
        let (Days(mut ledger), OfAccount(mut spent)) =
            (self.store.fact("")?.unwrap_or_default(), self.store.fact(&account)?.unwrap_or_default());
        let reserved = Spent::on(model, Usage { input: tokens, output: model.max_output });
        let task = if let Account::Task(id) = line.account { self.store.get::<Task>(id)? } else { None };
        let caps = self
            .bindings_with(task.as_ref().and_then(Task::terms))
            .filter_map(|it| if let Binding::SpendingCap { amount, per } = it { Some((*amount, *per)) } else { None });
        if let Some(why) = ledger.objection(reserved, spent, &self.host.config.budget, &caps.collect::<Vec<_>>(), today)
        {
            return Ok(Admission::No(Denied::Outright(why)));
        }
        *ledger.on(today) += reserved;
        spent += reserved;
        breaker.note_request(now);
        // If Daylily dies during the call, the reservation stands as spent.
        self.atomically(|engine| {
            engine.store.set_fact("", &Days(ledger))?;
            engine.store.set_fact(&account, &OfAccount(spent))?;
            Ok(engine.store.set_fact(&key_of(model), &Health(breaker))?)
        })?;
        Ok(Admission::Go(place, reserved, today))
    }

    fn settle(
        &mut self,
        model: &Model,
        account: Account,
        (reserved, day): (Spent, jiff::civil::Date),
        outcome: std::result::Result<Usage, ModelError>,
    ) -> Result<()> {
        let used = match &outcome {
            Ok(usage) | Err(ModelError::Unusable { usage, .. }) => Spent::on(model, *usage),
            Err(ModelError::Unavailable { .. } | ModelError::Rejected(_)) => Spent::default(),
            Err(ModelError::Stalled(_) | ModelError::Interrupted) => reserved,
        };
        let (Days(mut ledger), OfAccount(mut spent)) =
            (self.store.fact("")?.unwrap_or_default(), self.store.fact(&account.key())?.unwrap_or_default());
        ledger.on(day).settle(reserved, used);
        spent.settle(reserved, used);
        let mut breaker = self.breaker(model)?;
        let is_new_outage = breaker.note_outcome(outcome.as_ref().err(), self.now());
        self.atomically(|engine| {
            if is_new_outage {
                engine.notify(
                    "model",
                    format!(
                        "{} is out of reach, and is now tried only at growing intervals: {}",
                        model.name, breaker.last_error
                    ),
                )?;
            }
            engine.store.set_fact("", &Days(ledger))?;
            engine.store.set_fact(&account.key(), &OfAccount(spent))?;
            Ok(engine.store.set_fact(&key_of(model), &Health(breaker))?)
        })
    }

    pub(super) fn spending(&self) -> Result<Spending> {
        let (Days(mut ledger), budget) = (self.store.fact("")?.unwrap_or_default(), self.host.config.budget);
        let Spent { tokens, money } = *ledger.on(self.today());
        Ok(Spending { tokens, money, day_tokens: budget.day_tokens, day_money: budget.day_money })
    }

    pub(super) fn outages(&self) -> Result<Vec<String>> {
        let models = self.host.config.model.iter().flat_map(Model::with_alternatives);
        let breakers = models.map(|model| Ok((model, self.breaker(model)?))).collect::<Result<Vec<_>>>()?;
        let open = breakers.into_iter().filter(|(_, breaker)| breaker.is_open());
        Ok(open
            .map(|(model, breaker)| {
                format!("{} is out of reach ({}); `daylily model test` tries it now", model.name, breaker.last_error)
            })
            .collect())
    }

    /// One small request to each configured model, whatever its breaker says.
    pub(super) fn test_models(&mut self, reply: &Reply<Vec<Check>>) -> Result<()> {
        let Some(model) = self.host.config.model.clone() else { return Err(Error::Usage(NO_MODEL.into())) };
        let mut lines = Vec::new();
        for model in model.with_alternatives() {
            self.store.clear_fact::<Health>(&key_of(model))?;
            lines.push(Line { models: [model.clone()].into(), ..self.fresh_line(Account::Trial)? });
        }
        self.answer_later(reply, move |_, cancel| Ok(lines.iter().map(|line| test(line, cancel)).collect::<Vec<_>>()));
        Ok(())
    }
}

fn test(line: &Line, cancel: &CancelToken) -> Check {
    let (name, messages) =
        (key_of(&line.models[0]), vec![Message::User("Call the tool list_files on the folder ~.".into())]);
    let prompt = Prompt {
        system: "You test a connection.".into(),
        messages,
        tools: briefing::tools_of(&[ToolSet::Files])[..1].to_vec(),
    };
    match line.complete(&prompt, &mut |_| (), cancel) {
        Ok(answer) if answer.calls.is_empty() => {
            Check::gap("model", format!("{name} answers, but did not call the tool that it was asked to"))
                .fixed_by("Choose a model that is trained to call tools, or set tools = \"json\" under [model].")
        }
        Ok(answer) => Check::ok("model", format!("{name} answers and calls tools ({} tokens)", answer.usage.total())),
        Err(denied) => Check::problem("model", format!("{name}: {}", denied.why())),
    }
}
