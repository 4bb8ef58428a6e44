//! Calling models. Each attempt is admitted by the engine first, which paces it and reserves its cost.

use std::{sync::Arc, time::Duration};

use daylily_connectors::model::complete;
use daylily_control::models::{Attempt, Breaker, Ledger, Spent, choose, next_attempt};
use daylily_core::{
    cancel::CancelToken,
    chat::{Completion, ModelError, Prompt, Usage},
    config::Model,
    id::TaskId,
    preferences::Binding,
    task::Task,
    units::Period,
};
use daylily_executors::Host;
use daylily_store::{Fact, FactKind};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Models;
use crate::{Result, engine::shared::Mailbox};

pub const NO_MODEL: &str = "no model is set up. `daylily model set ollama qwen3:8b` uses a local one, and `daylily model set --help` lists \
the others. Without one, Daylily still runs, watches, repairs and undoes your procedures, and remembers what you `tell` it";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Health(Breaker);

impl Fact for Health {
    const KIND: FactKind = FactKind::Breaker;
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Days(pub Ledger);

impl Fact for Days {
    const KIND: FactKind = FactKind::Spending;
}

#[derive(Default, Serialize, Deserialize)]
struct OfAccount(Spent);

impl Fact for OfAccount {
    const KIND: FactKind = FactKind::Spent;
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
    Go(Box<Model>, Spent, jiff::civil::Date),
    Wait(Duration),
    No(Denied),
}

/// A worker's way to a model, and to its fallback.
#[derive(Clone)]
pub struct ModelClient {
    pub host: Arc<Host>,
    pub(super) mailbox: Mailbox<Models>,
    pub(super) account: Account,
    pub(super) models: Arc<[Model]>,
}

impl ModelClient {
    /// Returns the tokens that a prompt may have.
    pub fn room(&self) -> u64 {
        self.models.iter().map(|model| model.context - model.max_output()).min().unwrap_or(0)
    }

    pub fn complete(
        &self,
        prompt: &Prompt,
        on_progress: &mut dyn FnMut(&str),
        cancel: &CancelToken,
    ) -> std::result::Result<Completion, Denied> {
        let (tokens, mut attempts) = (prompt.most_tokens(), 0);
        let outright = |error: &dyn ToString| Denied::Outright(error.to_string());
        while !cancel.is_cancelled() {
            let client = self.clone();
            match self
                .mailbox
                .call(move |this| this.admit(&client, tokens, attempts))
                .map_err(|error| outright(&error))?
            {
                Admission::No(denied) => return Err(denied),
                Admission::Wait(pause) => std::thread::sleep(pause.min(Duration::from_millis(200))),
                Admission::Go(model, reserved, day) => {
                    attempts += 1;
                    let account = self.account;
                    let key = model.key().map(|source| self.host.secret(&source, cancel)).transpose();
                    let key = key.map_err(|error| ModelError::Rejected(error.to_string()));
                    let result = key.and_then(|key| complete(&model, key.as_ref(), prompt, on_progress, cancel));
                    let outcome = result.as_ref().map(|completion| completion.usage).map_err(Clone::clone);
                    self.mailbox
                        .call(move |this| this.settle(&model, account, (reserved, day), outcome))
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

pub(super) fn key_of(model: &Model) -> String {
    format!("{} at {}", model.name, model.url)
}

impl Models {
    /// With no model, every call on it is denied.
    pub(super) fn client(&self, account: Account) -> ModelClient {
        let config = &self.cx.host().config;
        let models = config.model.iter().flat_map(|model| {
            let first = if matches!(account, Account::Turn | Account::Night) { model } else { model.for_specialists() };
            [first].into_iter().chain(model.fallback.as_deref())
        });
        ModelClient {
            host: self.cx.host().clone(),
            mailbox: self.workers.mailbox(),
            account,
            models: models.cloned().collect(),
        }
    }

    pub fn fresh_client(&self, account: Account) -> Result<ModelClient> {
        self.cx.store.clear_fact::<OfAccount>(&account.key())?;
        Ok(self.client(account))
    }

    pub(super) fn breaker(&self, model: &Model) -> Result<Breaker> {
        Ok(self.cx.store.fact::<Health>(&key_of(model))?.unwrap_or_default().0)
    }

    fn admit(&self, client: &ModelClient, tokens: u64, attempts: usize) -> Result<Admission> {
        let (now, today, account) = (self.cx.now(), self.cx.today(), client.account.key());
        let mut models =
            client.models.iter().map(|model| Ok((model, self.breaker(model)?))).collect::<Result<Vec<_>>>()?;
        let Some((place, time)) = choose(&models, now).filter(|_| !self.cx.is_halted()) else {
            return Ok(Admission::No(Denied::Outright(
                if self.cx.is_halted() { "Daylily is halted" } else { NO_MODEL }.to_owned(),
            )));
        };
        let (model, mut breaker) = models.swap_remove(place);
        match next_attempt(time, attempts, now) {
            Attempt::Now => {}
            Attempt::After(pause) => return Ok(Admission::Wait(pause.0)),
            Attempt::PutOff(until) => {
                let state = if breaker.is_failing() {
                    format!("is failing ({})", breaker.last_error)
                } else {
                    "has had all its requests for this minute".to_owned()
                };
                let why = format!(
                    "{} {state}; it can be tried again in {}",
                    model.name,
                    Period::between(now, time).roughly()
                );
                return Ok(Admission::No(Denied::Until(until, why)));
            }
        }
        let (Days(mut ledger), OfAccount(mut spent)) =
            (self.cx.store.fact("")?.unwrap_or_default(), self.cx.store.fact(&account)?.unwrap_or_default());
        let task = if let Account::Task(id) = client.account { self.cx.store.get::<Task>(id)? } else { None };
        let bindings = self.policy.bindings_with(task.as_ref().and_then(Task::terms));
        let caps = bindings
            .iter()
            .filter_map(|it| if let Binding::SpendingCap { amount, per } = it { Some((*amount, *per)) } else { None });
        let (caps, mut model): (Vec<_>, _) = (caps.collect(), model.clone());
        let reserved = loop {
            let most = Spent::on(&model, Usage { input: tokens, output: model.max_output() });
            let Some(why) = ledger.objection(most, spent, &self.cx.host().config.budget, &caps, today) else {
                break most;
            };
            let Some(briefer) = model.with_less_output() else { return Ok(Admission::No(Denied::Outright(why))) };
            model = briefer;
        };
        *ledger.on(today) += reserved;
        spent += reserved;
        breaker.note_request(now);
        // If Daylily dies during the call, the reservation stands as spent.
        self.cx.atomically(|| {
            self.cx.store.set_fact("", &Days(ledger))?;
            self.cx.store.set_fact(&account, &OfAccount(spent))?;
            Ok(self.cx.store.set_fact(&key_of(&model), &Health(breaker))?)
        })?;
        Ok(Admission::Go(model.into(), reserved, today))
    }

    fn settle(
        &self,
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
            (self.cx.store.fact("")?.unwrap_or_default(), self.cx.store.fact(&account.key())?.unwrap_or_default());
        ledger.on(day).settle(reserved, used);
        spent.settle(reserved, used);
        let mut breaker = self.breaker(model)?;
        let is_new_outage = breaker.note_outcome(outcome.as_ref().err(), self.cx.now());
        self.cx.atomically(|| {
            if is_new_outage {
                self.notices.notify(
                    "model",
                    format!(
                        "{} is out of reach, and is now tried only at growing intervals: {}",
                        model.name, breaker.last_error
                    ),
                )?;
            }
            self.cx.store.set_fact("", &Days(ledger))?;
            self.cx.store.set_fact(&account.key(), &OfAccount(spent))?;
            Ok(self.cx.store.set_fact(&key_of(model), &Health(breaker))?)
        })
    }
}
