//! Taking signals in: storing them, running the procedures that listen, and handing them to the rules.

use std::collections::HashMap;

use daylily_control::{absence::RecurringSource, dispatch::has_room_for_signal};
use daylily_core::{
    procedure::ProcedureName,
    task::{Run, Trigger},
    units::Period,
};
use daylily_perception::files::FileChange;
use daylily_signal_schema::{Fingerprint, Signal, SignalKind, Source};
use daylily_store::Store;
use jiff::Timestamp;

use super::{Sensing, absence::Occurrences, incidents::IncidentBatch, series::Judged};
use crate::Result;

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

impl Sensing {
    pub fn ingest(&self, signals: impl IntoIterator<Item = Signal>) -> Result<()> {
        self.ingest_caused(signals.into_iter().map(|signal| (signal, Vec::new())))
    }

    /// Each signal comes with the procedures that caused it, which it does not trigger.
    pub fn ingest_caused(&self, signals: impl IntoIterator<Item = (Signal, Vec<ProcedureName>)>) -> Result<()> {
        let mut signals = signals.into_iter().peekable();
        if signals.peek().is_none() {
            return Ok(());
        }
        self.cx.atomically(|| {
            let (mut batch, mut judged, mut occurrences) =
                (IncidentBatch::default(), Judged::default(), Occurrences::new());
            let (mut anomalies, mut repeats) = (Vec::new(), Repeats::default());
            for (signal, lineage) in signals {
                anomalies.extend(self.judge_sample(&mut judged, &signal)?);
                if let Some(recurring) = RecurringSource::of(&signal).filter(|_| lineage.is_empty()) {
                    occurrences.entry(recurring).or_default().push(signal.time);
                }
                // That some command worked is of use only to close its incident.
                if signal.kind != SignalKind::TOOL_SUCCEEDED
                    || !matches!(signal.source, Source::Command | Source::Agent)
                {
                    let is_counted = self.threshold_for(&signal).is_some() && !batch.has_settled(signal.fingerprint);
                    repeats.add(&signal, is_counted, &self.cx.store)?;
                }
                self.trigger_listeners(&signal, &lineage)?;
                self.aggregate(&mut batch, signal)?;
            }
            repeats.flush(&self.cx.store)?;
            self.store_batch(batch)?;
            self.note_occurrences(occurrences)?;
            self.store_judged(judged)?;
            self.ingest_all(anomalies)
        })
    }

    /// Takes the failure of a run that the user is told of otherwise. It is an incident at once, and brings no notice.
    pub fn ingest_told(&self, signal: Signal, lineage: &[ProcedureName]) -> Result<()> {
        self.cx.atomically(|| {
            let mut batch = IncidentBatch::already_told();
            self.cx.store.add_signal(&signal, 1)?;
            self.trigger_listeners(&signal, lineage)?;
            self.aggregate(&mut batch, signal)?;
            self.store_batch(batch)
        })
    }

    /// It is not generic, so that [`Self::ingest_caused`] can call it.
    fn ingest_all(&self, signals: Vec<Signal>) -> Result<()> {
        self.ingest(signals)
    }

    /// What the user did is a signal too: it explains what follows, and repeats of it are learned from.
    pub fn note_act(&self, kind: SignalKind, subject: &str, text: &str) -> Result<()> {
        self.ingest([Signal::new(kind, Source::User, subject, self.cx.now()).with_text(text)])
    }

    pub fn take_file_signals(&self, changes: &[FileChange]) -> Result<()> {
        let signals = changes.iter().map(|change| (change.signal(self.cx.now()), self.cause_of(&change.path)));
        self.ingest_caused(signals.collect::<Vec<_>>())
    }

    fn trigger_listeners(&self, signal: &Signal, lineage: &[ProcedureName]) -> Result<()> {
        let listeners = self.catalog.all().into_iter().filter(|procedure| procedure.manifest().on.hears(signal));
        let listeners =
            listeners.filter(|procedure| self.catalog.is_on(procedure) && !lineage.contains(&procedure.name));
        for name in listeners.map(|procedure| procedure.name.clone()) {
            if self.tasks.with_tickets(|open| has_room_for_signal(signal.fingerprint, &name, open)) {
                self.tasks.queue_run(Run::new(name, Trigger::Signal { signal: signal.clone() }, lineage.to_vec()))?;
            }
        }
        Ok(())
    }
}
