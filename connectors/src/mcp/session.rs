//! A running server, and the thread that listens to it between calls too.

use std::{
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::Instant,
};

use daylily_core::{
    cancel::CancelToken,
    secret::Secrets,
    units::Period,
    words::{excerpt, visible},
};
use daylily_signal_schema::redact;
use serde_json::{Value, json};
use tokio::{runtime::Handle, sync::oneshot, task::JoinSet, time::timeout_at};

use super::program::Program;
use crate::{
    ConnectorError,
    error::{Context, Result},
    http::wait_for,
};

/// However much progress a request reports, it may last only this many times the longest silence.
const SILENCES_IN_A_CALL: u32 = 15;

/// When the server last reported progress.
#[derive(Clone)]
pub struct LastProgress(Arc<Mutex<Instant>>);

impl LastProgress {
    pub fn note(&self) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    }

    fn time(&self) -> Instant {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Session {
    /// When this is dropped the thread ends, which closes the server's input. That must precede the program's end.
    _alive: oneshot::Sender<()>,
    program: Program,
    secrets: Secrets,
    runtime: Handle,
    pub progress: LastProgress,
}

impl Session {
    pub fn start(program: Program, secrets: Secrets) -> Result<Self> {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().trying("start a connection")?;
        let (handle, (_alive, dropped)) = (runtime.handle().clone(), oneshot::channel());
        thread::Builder::new().spawn(move || runtime.block_on(dropped)).trying("start a thread")?;
        let progress = LastProgress(Arc::new(Mutex::new(Instant::now())));
        Ok(Self { _alive, program, secrets, runtime: handle, progress })
    }

    /// Work that is given up is dropped, which tells the server to cancel its request. `patience` starts again with each
    /// report of progress.
    pub fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
        patience: Period,
        cancel: &CancelToken,
    ) -> Result<T> {
        let longest = Period(patience.0 * SILENCES_IN_A_CALL);
        let end = Instant::now() + longest.0;
        let deadline = || end.min(self.progress.time() + patience.0);
        self.progress.note();
        let outcome = wait_for(cancel, async {
            let mut task = JoinSet::new();
            task.spawn_on(work, &self.runtime);
            loop {
                let outcome = timeout_at(deadline().into(), task.join_next()).await;
                if outcome.is_ok() || deadline() <= Instant::now() {
                    return outcome;
                }
            }
        })?;
        match outcome {
            Some(Ok(Some(Ok(value)))) => Ok(value),
            Some(Ok(_)) => Err(self.failure("could not be understood")),
            Some(Err(_)) if deadline() == end => Err(self.failure(&format!("had not finished after {longest}"))),
            Some(Err(_)) => Err(self.failure(&format!("did not answer within {patience}"))),
            None => Err(ConnectorError(format!("the call to the MCP server {} was interrupted", self.program.name))),
        }
    }

    /// A failure of a server that has ended, or is ending.
    pub fn failure_on_exit(&self, what: &str) -> ConnectorError {
        self.program.wait_for_stderr();
        self.failure(what)
    }

    pub fn failure(&self, what: &str) -> ConnectorError {
        let quote = |words: &str| visible(&excerpt(&redact(&self.scrub(words)), 300));
        let said = quote(&self.program.last_stderr_line());
        let colon = if said.is_empty() { "" } else { "; it last said: " };
        ConnectorError(format!("the MCP server {} {}{colon}{said}", self.program.name, quote(what)))
    }

    pub fn scrub(&self, text: &str) -> String {
        self.secrets.scrub(text)
    }

    /// A server may give a secret as an argument's default.
    pub fn scrub_schema(&self, schema: Value) -> Value {
        serde_json::from_str(&self.scrub(&schema.to_string())).unwrap_or_else(|_| json!({"type": "object"}))
    }
}
