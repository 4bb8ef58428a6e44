//! Taking signals in: storing them, running the procedures that listen, and handing them to the rules.

use std::collections::HashMap;

use daylily_control::{absence::Comer, dispatch::Origin};
use daylily_core::{
    procedure::ProcedureName,
    task::{Run, TaskState, Trigger},
    units::Period,
};
use daylily_perception::files::FileChange;
use daylily_signal_schema::{Fingerprint, Signal, SignalKind, Source};
use daylily_store::Store;
use jiff::Timestamp;

use super::{absence::Comings, gathering::Gathering, series::Judged};
use crate::{Result, engine::Engine};

/// A flood of signals must not become a flood of runs.
const MAX_QUEUED_BY_SIGNALS: usize = 100;

/// Alike signals of one moment, which are written once for all.
#[derive(Default)]
struct Repeats(HashMap<Fingerprint, (Timestamp, Option<Signal>, u32)>);

impl Repeats {
    /// One that `is_counted` towards an incident must be in the store at once, and so must the first of its sort.
    fn add(&mut self, signal: &Signal, is_counted: bool, store: &Store) -> Result<()> {
        if is_counted || [SignalKind::METRIC_SAMPLE, SignalKind::TOOL_SUCCEEDED].contains(&signal.kind) {
            self.flush(store)?;
            return Ok(store.add_signal(signal, 1)?);
        }
        match self
            .0
            .get_mut(&signal.fingerprint)
            .filter(|(first, ..)| (*first..Period::seconds(60).after(*first)).contains(&signal.time))
        {
            Some((_, latest, count)) => (*latest, *count) = (Some(signal.clone()), *count + 1),
            None => {
                if let Some((_, Some(latest), count)) = self.0.insert(signal.fingerprint, (signal.time, None, 0)) {
                    store.add_signal(&latest, count)?;
                }
                store.add_signal(signal, 1)?;
            }
        }
        Ok(())
    }

    fn flush(&mut self, store: &Store) -> Result<()> {
        let mut held =
            std::mem::take(&mut self.0).into_values().filter_map(|(_, latest, count)| Some((latest?, count)));
        Ok(held.try_for_each(|(latest, count)| store.add_signal(&latest, count))?)
    }
}

impl Engine {
    pub(in crate::engine) fn ingest(&mut self, signals: impl IntoIterator<Item = Signal>) -> Result<()> {
        self.ingest_caused(signals.into_iter().map(|signal| (signal, Vec::new())))
    }

    /// Each signal comes with the procedures that caused it, which it does not trigger.
    pub(in crate::engine) fn ingest_caused(
        &mut self,
        signals: impl IntoIterator<Item = (Signal, Vec<ProcedureName>)>,
    ) -> Result<()> {
        let mut signals = signals.into_iter().peekable();
        if signals.peek().is_none() {
            return Ok(());
        }
        self.atomically(|engine| {
            let (mut gathering, mut judged, mut comings) = (Gathering::default(), Judged::default(), Comings::new());
            let (mut anomalies, mut repeats) = (Vec::new(), Repeats::default());
            for (signal, lineage) in signals {
                anomalies.extend(engine.judge_sample(&mut judged, &signal)?);
                if let Some(comer) = Comer::of(&signal).filter(|_| lineage.is_empty()) {
                    comings.entry(comer).or_default().push(signal.time);
                }
                // That some command worked is of use only to close its incident.
                if signal.kind != SignalKind::TOOL_SUCCEEDED
                    || !matches!(signal.source, Source::Command | Source::Agent)
                {
                    let is_counted =
                        engine.rules().threshold(&signal).is_some() && !gathering.has_settled(signal.fingerprint);
                    repeats.add(&signal, is_counted, &engine.store)?;
                }
                engine.trigger_listeners(&signal, &lineage)?;
                engine.gather(&mut gathering, signal)?;
            }
            repeats.flush(&engine.store)?;
            engine.store_gathered(gathering)?;
            engine.note_comings(comings)?;
            engine.store_judged(judged)?;
            engine.ingest_all(anomalies)
        })
    }

    /// Not generic, so that [`Self::ingest_caused`] can call it.
    fn ingest_all(&mut self, signals: Vec<Signal>) -> Result<()> {
        self.ingest(signals)
    }

    /// What the user did is a signal too: it explains what follows, and repeats of it are learned from.
    pub(in crate::engine) fn note_act(&mut self, kind: SignalKind, subject: &str, text: &str) -> Result<()> {
        self.ingest([Signal::new(kind, Source::User, subject, self.now()).with_text(text)])
    }

    pub(in crate::engine) fn take_file_signals(&mut self, changes: &[FileChange]) -> Result<()> {
        let signals = changes.iter().map(|change| (change.signal(self.now()), self.arrivals.cause_of(&change.path)));
        self.ingest_caused(signals.collect::<Vec<_>>())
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
