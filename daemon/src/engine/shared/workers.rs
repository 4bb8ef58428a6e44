//! Slow work, off the engine's thread, and the way back from there to the part that started it.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    panic::{AssertUnwindSafe, catch_unwind},
    rc::Rc,
    sync::{Arc, OnceLock, mpsc},
};

use daylily_core::{cancel::CancelToken, id::TaskId};
use daylily_executors::{Host, broker::BeforeSending};
use serde::Serialize;

use super::Context;
use crate::{Error, Result, error::fault_in, reply::Reply};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct WorkerId(u64);

#[derive(Clone)]
pub struct Worker {
    pub id: WorkerId,
    pub cancel: CancelToken,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// It ends when the task is paused or cancelled.
    Task(TaskId),
    /// It tells the user something, which goes on while Daylily is halted.
    Delivery,
    Other,
}

/// The workers of all parts. One counts as running until the engine has taken its result.
#[derive(Default)]
pub struct Pool {
    running: RefCell<HashMap<WorkerId, (Purpose, CancelToken)>>,
    started: Cell<u64>,
}

impl Pool {
    /// Returns whether none is running, besides deliveries.
    pub fn is_idle(&self) -> bool {
        self.running.borrow().values().all(|(purpose, _)| *purpose == Purpose::Delivery)
    }

    /// Returns whether none is running at all.
    pub fn is_empty(&self) -> bool {
        self.running.borrow().is_empty()
    }

    pub fn is_running(&self, id: WorkerId) -> bool {
        self.running.borrow().contains_key(&id)
    }

    pub fn works_on(&self, task: TaskId) -> bool {
        self.running.borrow().values().any(|(purpose, _)| *purpose == Purpose::Task(task))
    }

    pub fn cancel_work_on(&self, task: TaskId) {
        self.cancel_if(|purpose| purpose == Purpose::Task(task));
    }

    /// Deliveries go on.
    pub fn cancel_all(&self) {
        self.cancel_if(|purpose| purpose != Purpose::Delivery);
    }

    fn cancel_if(&self, is_meant: impl Fn(Purpose) -> bool) {
        self.running.borrow().values().filter(|(purpose, _)| is_meant(*purpose)).for_each(|(_, token)| token.cancel());
    }

    fn add(&self, purpose: Purpose) -> Worker {
        let worker = Worker { id: WorkerId(self.started.get()), cancel: CancelToken::default() };
        self.started.set(worker.id.0 + 1);
        self.running.borrow_mut().insert(worker.id, (purpose, worker.cancel.clone()));
        worker
    }

    pub fn remove(&self, id: WorkerId) {
        self.running.borrow_mut().remove(&id);
    }
}

/// Something for the part `P` to do on the engine's thread.
pub struct Job<P> {
    /// The worker whose result this is.
    pub ends: Option<WorkerId>,
    pub run: Run<P>,
}

type Run<P> = Box<dyn FnOnce(&P) -> Result<()> + Send>;

/// The way from another thread to the part `P`, and to no other.
pub struct Mailbox<P>(Arc<dyn Fn(Job<P>) -> Result<()> + Send + Sync>);

impl<P> Clone for Mailbox<P> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<P: 'static> Mailbox<P> {
    pub fn new(deliver: impl Fn(Job<P>) -> Result<()> + Send + Sync + 'static) -> Self {
        Self(Arc::new(deliver))
    }

    /// It fails only if the engine has stopped.
    pub fn post(&self, run: impl FnOnce(&P) -> Result<()> + Send + 'static) -> Result<()> {
        self.0(Job { ends: None, run: Box::new(run) })
    }

    /// Waits for the result.
    pub fn call<T: Send + 'static>(&self, run: impl FnOnce(&P) -> Result<T> + Send + 'static) -> Result<T> {
        let (done, result) = mpsc::channel();
        self.post(move |part| {
            let outcome = run(part);
            let fault = fault_in(&outcome);
            let _ = done.send(outcome);
            fault
        })?;
        result.recv().map_err(|_| cut_short())?
    }
}

/// Starts the workers of the part `P`.
pub struct Workers<P> {
    cx: Rc<Context>,
    pool: Rc<Pool>,
    mailbox: Mailbox<P>,
}

impl<P> Clone for Workers<P> {
    fn clone(&self) -> Self {
        Self { cx: self.cx.clone(), pool: self.pool.clone(), mailbox: self.mailbox.clone() }
    }
}

impl<P: 'static> Workers<P> {
    pub fn new(cx: &Rc<Context>, pool: &Rc<Pool>, mailbox: Mailbox<P>) -> Self {
        Self { cx: cx.clone(), pool: pool.clone(), mailbox }
    }

    pub fn pool(&self) -> &Pool {
        &self.pool
    }

    pub fn mailbox(&self) -> Mailbox<P> {
        self.mailbox.clone()
    }

    /// Runs `work` on a thread, and `then` on the part. If the worker is cancelled, its result counts for nothing.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Host, &CancelToken) -> T + Send + 'static,
        then: impl FnOnce(&P, T) -> Result<()> + Send + 'static,
    ) -> Worker {
        self.start(Purpose::Other, work, unless_cancelled(then))
    }

    /// Starts a task's own worker, which ends when the task is paused or cancelled.
    pub fn spawn_for<T: Send + 'static>(
        &self,
        task: TaskId,
        work: impl FnOnce(&Host, &CancelToken) -> T + Send + 'static,
        then: impl FnOnce(&P, T) -> Result<()> + Send + 'static,
    ) -> Worker {
        self.spawn_reporting(task, work, unless_cancelled(then))
    }

    /// The same, but `then` also gets the result of a worker that was cancelled, and is told so.
    pub fn spawn_reporting<T: Send + 'static>(
        &self,
        task: TaskId,
        work: impl FnOnce(&Host, &CancelToken) -> T + Send + 'static,
        then: impl FnOnce(&P, T, &CancelToken) -> Result<()> + Send + 'static,
    ) -> Worker {
        self.start(Purpose::Task(task), work, then)
    }

    /// Starts a worker that tells the user something, which no halt ends.
    pub fn spawn_delivery<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Host, &CancelToken) -> T + Send + 'static,
        then: impl FnOnce(&P, T) -> Result<()> + Send + 'static,
    ) -> Worker {
        self.start(Purpose::Delivery, work, unless_cancelled(then))
    }

    /// Starts a thread that holds a connection open. It is in no pool, so the engine never waits for it to end.
    pub fn spawn_connection<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Host, &CancelToken) -> T + Send + 'static,
        then: impl FnOnce(&P, T) -> Result<()> + Send + 'static,
    ) -> CancelToken {
        let cancel = CancelToken::default();
        self.run_on_thread(None, cancel.clone(), work, unless_cancelled(then));
        cancel
    }

    fn start<T: Send + 'static>(
        &self,
        purpose: Purpose,
        work: impl FnOnce(&Host, &CancelToken) -> T + Send + 'static,
        then: impl FnOnce(&P, T, &CancelToken) -> Result<()> + Send + 'static,
    ) -> Worker {
        let worker = self.pool.add(purpose);
        self.run_on_thread(Some(worker.id), worker.cancel.clone(), work, then);
        worker
    }

    fn run_on_thread<T: Send + 'static>(
        &self,
        ends: Option<WorkerId>,
        cancel: CancelToken,
        work: impl FnOnce(&Host, &CancelToken) -> T + Send + 'static,
        then: impl FnOnce(&P, T, &CancelToken) -> Result<()> + Send + 'static,
    ) {
        let (host, Mailbox(deliver)) = (self.cx.host(), self.mailbox());
        // It is boxed so that the code which starts a thread is compiled once, and not for each kind of work.
        let job: Box<dyn FnOnce() + Send> = Box::new(move || {
            let result = catch_unwind(AssertUnwindSafe(|| work(&host, &cancel)));
            let run = move |part: &P| match result {
                Ok(result) => then(part, result, &cancel),
                Err(_) if cancel.is_cancelled() => Ok(()),
                Err(_) => Err(Error::Failed("a worker crashed, which is a bug in Daylily".into())),
            };
            let _ = deliver(Job { ends, run: Box::new(run) });
        });
        if let Err(error) = std::thread::Builder::new().spawn(job) {
            // The recovery takes its work for cut off.
            ends.into_iter().for_each(|worker| self.pool.remove(worker));
            self.cx.note_fault(Err(Error::no_thread(error)));
        }
    }

    /// Starts a worker whose only result is an answer.
    pub fn answer_later<T: Serialize + Send + 'static>(
        &self,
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
    pub fn before_sending(&self, mark: impl Fn(&P) -> Result<()> + Clone + Send + Sync + 'static) -> BeforeSending {
        let (mailbox, is_marked) = (self.mailbox(), OnceLock::new());
        Arc::new(move || *is_marked.get_or_init(|| mailbox.call(mark.clone()).is_ok()))
    }
}

fn unless_cancelled<P, T>(then: impl FnOnce(&P, T) -> Result<()>) -> impl FnOnce(&P, T, &CancelToken) -> Result<()> {
    move |part, result, cancel| if cancel.is_cancelled() { Ok(()) } else { then(part, result) }
}

/// Returns the error for whoever waits for an engine that will not answer.
pub fn cut_short() -> Error {
    Error::Failed("the work was cut short; `daylily status` shows what came of it".into())
}
