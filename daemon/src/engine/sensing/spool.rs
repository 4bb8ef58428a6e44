//! Taking in what `exec` and the hooks have left.

use daylily_core::units::Period;
use daylily_executors::Context;
use daylily_signal_schema::{Signal, SignalKind, Source};
use daylily_store::{Fact, FactKind, Spooled};
use serde::{Deserialize, Serialize};

use super::Sensing;
use crate::Result;

/// These are the spool files that are in the store. They are deleted after the commit, and a crash may come in between.
#[derive(Default, Serialize, Deserialize)]
struct Unspooled(Vec<String>);

impl Fact for Unspooled {
    const KIND: FactKind = FactKind::Unspooled;
}

impl Sensing {
    pub fn drain_spool(&self) -> Result<()> {
        let spool = self.cx.home.spool();
        let waiting = spool.waiting().trying("list the spool")?;
        if waiting.is_empty() {
            return Ok(());
        }
        // A job that ends just after a wake is not to be charged with the sleep.
        self.look_for_gap()?;
        self.cx.atomically(|| {
            let Unspooled(taken) = self.cx.store.fact("")?.unwrap_or_default();
            for name in waiting.iter().filter(|name| taken.binary_search(name).is_err()) {
                match spool.read(name) {
                    Ok(entry) => self.take_spooled(entry)?,
                    Err(error) => tracing::warn!("dropping the spool file {name:?}: {error}"),
                }
            }
            Ok(self.cx.store.set_fact("", &Unspooled(waiting.clone()))?)
        })?;
        Ok(waiting.iter().try_for_each(|name| spool.remove(name)).trying("empty the spool")?)
    }

    fn take_spooled(&self, entry: Spooled) -> Result<()> {
        match entry {
            Spooled::Signal(signal) => self.ingest([signal]),
            Spooled::Job(event) => self.take_job_event(event),
            Spooled::Typed { status, folder, command, age } => {
                let signal = Signal::new(
                    SignalKind::TOOL_FAILED,
                    Source::Shell,
                    command.trim(),
                    Period(age).before(self.cx.now()),
                );
                let text = format!("exited with status {status} in {}", self.cx.host().short(folder));
                self.ingest([signal.with_text(&text).alike_by(&status)])
            }
        }
    }
}
