//! A running server, and the thread that listens to it between calls too.

use std::thread;

use daylily_core::{
    cancel::CancelToken,
    secret::Secrets,
    units::Period,
    words::{excerpt, visible},
};
use daylily_signal_schema::redact;
use serde_json::{Value, json};
use tokio::{runtime::Handle, sync::oneshot, task::JoinSet, time::timeout};

use super::program::Program;
use crate::{
    ConnectorError,
    error::{Context, Result},
    http::wait_for,
};

pub struct Session {
    program: Program,
    secrets: Secrets,
    runtime: Handle,
    /// The thread ends when this is dropped.
    _alive: oneshot::Sender<()>,
}

impl Session {
    pub fn start(program: Program, secrets: Secrets) -> Result<Self> {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().trying("start a connection")?;
        let (handle, (_alive, dropped)) = (runtime.handle().clone(), oneshot::channel());
        thread::Builder::new().spawn(move || runtime.block_on(dropped)).trying("start a thread")?;
        Ok(Self { program, secrets, runtime: handle, _alive })
    }

    /// Work that is given up is dropped, which tells the server to cancel its request.
    pub fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
        patience: Period,
        cancel: &CancelToken,
    ) -> Result<T> {
        let outcome = wait_for(cancel, async {
            let mut task = JoinSet::new();
            task.spawn_on(work, &self.runtime);
            timeout(patience.0, task.join_next()).await
        })?;
        match outcome {
            Some(Ok(Some(Ok(value)))) => Ok(value),
            Some(Ok(_)) => Err(self.failure("could not be understood")),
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
