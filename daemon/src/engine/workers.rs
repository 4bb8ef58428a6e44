//! Slow work, off the engine's thread.

use std::{
    collections::HashMap,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, OnceLock},
};

use daylily_core::{cancel::CancelToken, id::TaskId};
use daylily_executors::{Host, broker::BeforeSending};
use serde::Serialize;

use super::{Engine, Event};
use crate::{Error, Result, reply::Reply};

#[derive(Default)]
pub struct Workers {
    /// Each with the task that it is the one worker of, if there is one.
    cancel_tokens: HashMap<u64, (Option<TaskId>, CancelToken)>,
    started: u64,
    /// How many are at work that no halt ends.
    pub untethered: usize,
}

impl Workers {
    pub fn is_empty(&self) -> bool {
        self.cancel_tokens.is_empty()
    }

    pub fn cancel_all(&self) {
        self.cancel_tokens.values().for_each(|(_, cancel)| cancel.cancel());
    }

    pub fn of(&self, task: TaskId) -> impl Iterator<Item = &CancelToken> {
        self.cancel_tokens.values().filter(move |(owner, _)| *owner == Some(task)).map(|(_, cancel)| cancel)
    }
}

impl Engine {
    /// Runs `work` on a thread, then `sequel` on the engine. If the token is cancelled, the result counts for nothing.
    pub(super) fn spawn<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Host, &CancelToken) -> T + Send + 'static,
        sequel: impl FnOnce(&mut Self, T) -> Result<()> + Send + 'static,
    ) -> CancelToken {
        self.spawn_for(None, work, sequel)
    }

    /// The same for a task's own worker, which ends when the task is paused or cancelled.
    pub(super) fn spawn_for<T: Send + 'static>(
        &mut self,
        task: impl Into<Option<TaskId>>,
        work: impl FnOnce(&Host, &CancelToken) -> T + Send + 'static,
        sequel: impl FnOnce(&mut Self, T) -> Result<()> + Send + 'static,
    ) -> CancelToken {
        let (id, cancel) = (self.workers.started, CancelToken::default());
        self.workers.started += 1;
        self.workers.cancel_tokens.insert(id, (task.into(), cancel.clone()));
        let (host, events, own_cancel) = (self.host.clone(), self.events.clone(), cancel.clone());
        std::thread::spawn(move || {
            let result = catch_unwind(AssertUnwindSafe(|| work(&host, &own_cancel)));
            events.send(Event::FromWorker(Box::new(move |engine| {
                engine.workers.cancel_tokens.remove(&id);
                match result {
                    _ if own_cancel.is_cancelled() => Ok(()),
                    Ok(result) => sequel(engine, result),
                    Err(_) => Err(crashed()),
                }
            })))
        });
        cancel
    }

    /// For telling the user things, which goes on while Daylily is halted.
    pub(super) fn spawn_untethered<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Host, &CancelToken) -> T + Send + 'static,
        sequel: impl FnOnce(&mut Self, T) -> Result<()> + Send + 'static,
    ) {
        self.workers.untethered += 1;
        let (host, events) = (self.host.clone(), self.events.clone());
        std::thread::spawn(move || {
            let result = catch_unwind(AssertUnwindSafe(|| work(&host, &CancelToken::default())));
            events.send(Event::FromWorker(Box::new(move |engine| {
                engine.workers.untethered -= 1;
                result.map_or_else(|_| Err(crashed()), |result| sequel(engine, result))
            })))
        });
    }

    /// For work whose only result is an answer.
    pub(super) fn answer_later<T: Serialize + Send + 'static>(
        &mut self,
        reply: &Reply<T>,
        work: impl FnOnce(&Host, &CancelToken) -> Result<T> + Send + 'static,
    ) {
        let reply = reply.clone();
        self.spawn(work, move |_, answer| {
            reply.send(answer);
            Ok(())
        });
    }

    /// Has the broker wait, before its first request, until `mark` has been stored.
    pub(super) fn before_sending(
        &self,
        mark: impl Fn(&mut Self) -> Result<()> + Clone + Send + Sync + 'static,
    ) -> BeforeSending {
        let (events, is_marked) = (self.events.clone(), OnceLock::new());
        Arc::new(move || *is_marked.get_or_init(|| events.on_engine(mark.clone()).is_ok()))
    }
}

fn crashed() -> Error {
    Error::Failed("a worker crashed, which is a bug in Daylily".into())
}
