//! Taking signals in: storing them, running the procedures that listen, and handing them to the rules.

use std::collections::{BTreeMap, btree_map::Entry};

use daylily_control::dispatch::Origin;
use daylily_core::{
    procedure::ProcedureName,
    task::{Run, TaskState, Trigger},
};
use daylily_executors::Context;
use daylily_perception::{detector::Detector, files::FileChange, fingerprint::mask};
use daylily_signal_schema::{Emitted, Signal, SignalKind, Source};
use daylily_store::Fact;
use serde::{Deserialize, Serialize};

use super::{Engine, incidents::Gathering};
use crate::Result;

/// A flood of signals must not become a flood of runs.
const MAX_QUEUED_BY_SIGNALS: usize = 100;

#[derive(Default, Serialize, Deserialize)]
struct Series(Detector);

impl Fact for Series {
    const KIND: &str = "series";
}

/// The spool files that are in the store. They are deleted after the commit, and a crash may come in between.
#[derive(Default, Serialize, Deserialize)]
struct Unspooled(Vec<String>);

impl Fact for Unspooled {
    const KIND: &str = "unspooled";
}

impl Engine {
    pub(super) fn ingest(&mut self, signals: impl IntoIterator<Item = Signal>) -> Result<()> {
        self.ingest_caused(signals.into_iter().map(|signal| (signal, Vec::new())))
    }

    /// Each signal comes with the procedures that caused it, which it does not trigger.
    pub(super) fn ingest_caused(
        &mut self,
        signals: impl IntoIterator<Item = (Signal, Vec<ProcedureName>)>,
    ) -> Result<()> {
        let mut signals = signals.into_iter().peekable();
        if signals.peek().is_none() {
            return Ok(());
        }
        self.atomically(|engine| {
            let mut gathering = Gathering::default();
            for (signal, lineage) in signals {
                // That some command worked is of use only to close its incident.
                if (&signal.kind, signal.source) != (&SignalKind::TOOL_SUCCEEDED, Source::Command) {
                    engine.store.add_signal(&signal)?;
                }
                engine.trigger_listeners(&signal, &lineage)?;
                engine.gather(&mut gathering, signal)?;
            }
            engine.store_gathered(gathering)
        })
    }

    pub(super) fn take_file_signals(&mut self, changes: &[FileChange]) -> Result<()> {
        let signals = changes.iter().map(|change| (change.signal(self.now()), self.arrivals.cause_of(&change.path)));
        self.ingest_caused(signals.collect::<Vec<_>>())
    }

    pub(super) fn take_emitted(&mut self, lines: Vec<Emitted>) -> Result<()> {
        self.atomically(|engine| {
            let (now, mut series, mut signals) = (engine.now(), BTreeMap::new(), Vec::new());
            for Emitted { kind, subject, text, value, time } in lines {
                let mut signal =
                    Signal::new(kind, Source::Emit, &subject, time.unwrap_or(now)).with_text(&text.unwrap_or_default());
                signal.value = value;
                let Some(value) = value.filter(|_| signal.kind == SignalKind::METRIC_SAMPLE) else {
                    let pattern = mask(&signal.text);
                    signals.push(signal.alike_by(&pattern));
                    continue;
                };
                let Series(detector) = match series.entry(signal.subject.clone()) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => new.insert(engine.store.fact(&signal.subject)?.unwrap_or_default()),
                };
                let judgement = detector.observe(signal.time, value);
                let anomaly = judgement.alert.then(|| {
                    let usual =
                        judgement.usual.map(|usual| format!(", and usually about {usual:.2}")).unwrap_or_default();
                    let anomaly = Signal::new(SignalKind::METRIC_ANOMALY, Source::Emit, &signal.subject, signal.time);
                    anomaly.with_value(value).with_text(&format!("it is {value}{usual}"))
                });
                signals.extend([signal].into_iter().chain(anomaly));
            }
            series.iter().try_for_each(|(subject, series)| engine.store.set_fact(subject, series))?;
            engine.ingest(signals)
        })
    }

    pub(super) fn drain_spool(&mut self) -> Result<()> {
        let spool = self.home.spool();
        let waiting = spool.waiting().trying("list the spool")?;
        if waiting.is_empty() {
            return Ok(());
        }
        self.atomically(|engine| {
            let Unspooled(taken) = engine.store.fact("")?.unwrap_or_default();
            let signals = waiting.iter().filter(|name| taken.binary_search(name).is_err()).filter_map(|name| {
                spool.read(name).inspect_err(|error| tracing::warn!("dropping the spool file {name:?}: {error}")).ok()
            });
            engine.ingest(signals)?;
            Ok(engine.store.set_fact("", &Unspooled(waiting.clone()))?)
        })?;
        Ok(waiting.iter().try_for_each(|name| spool.remove(name)).trying("empty the spool")?)
    }

    fn trigger_listeners(&mut self, signal: &Signal, lineage: &[ProcedureName]) -> Result<()> {
        let listeners = self.procedures.values().filter(|procedure| procedure.manifest().on.hears(signal));
        let listeners = listeners.filter(|procedure| self.is_on(procedure) && !lineage.contains(&procedure.name));
        for name in listeners.map(|procedure| procedure.name.clone()).collect::<Vec<_>>() {
            let queued = self
                .tickets
                .values()
                .filter(|ticket| ticket.procedure.as_ref() == Some(&name) && ticket.state != TaskState::Running);
            let queued: Vec<_> = queued.take(MAX_QUEUED_BY_SIGNALS).map(|ticket| ticket.origin).collect();
            if queued.len() < MAX_QUEUED_BY_SIGNALS && !queued.contains(&Origin::Signal(signal.fingerprint)) {
                self.queue_run(Run::new(name, Trigger::Signal { signal: signal.clone() }, lineage.to_vec()))?;
            }
        }
        Ok(())
    }
}
