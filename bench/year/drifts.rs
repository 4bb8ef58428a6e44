//! Planting drifts, and putting them right.

use std::{fs, time::Duration};

use anyhow::Result;
use daylily_daemon::api::{ReviewKind, request};
use daylily_signal_schema::SignalKind;
use serde::{Deserialize, Serialize};

use crate::{
    ledger::{Drift, Sign},
    noise::LOGS,
    preferences::FOLDERS,
    procedures::{BY_HAND, INVENTORY, PRICES},
    routines::Form,
    world::{DAY, HOUR, MINUTE, World},
};

/// Each kind is planted once for every so many days.
const DAYS_A_ROUND: u32 = 90;
/// Nothing can be missed that has hardly ever come.
const LEAST_COMINGS: u32 = 6;
const UNUSED_DAYS: u32 = 90;
/// A subject is left alone for this long after a drift.
const REST: Duration = Duration::from_hours(3 * 24);
/// This long after it should have been found, the user comes upon a drift unaided.
const UNAIDED: Duration = Duration::from_hours(7 * 24);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    JobStops,
    JobFails,
    JobStalls,
    JobDrags,
    OutputCollapses,
    JobChanges,
    FileStops,
    HeartbeatStops,
    LogBursts,
    MetricSpikes,
    MetricShifts,
    FolderMoves,
    InputChanges,
    PathGoes,
    ProcedureUnused,
    ScriptEdited,
    FormChanges,
    DataGoesBad,
    NameChanges,
}

use Kind::*;

impl Kind {
    #[rustfmt::skip]
    const ALL: [Self; 19] = [
        JobStops, JobFails, JobStalls, JobDrags, OutputCollapses, JobChanges, FileStops, HeartbeatStops, LogBursts,
        MetricSpikes, MetricShifts, FolderMoves, InputChanges, PathGoes, ProcedureUnused, ScriptEdited, FormChanges,
        DataGoesBad, NameChanges,
    ];

    /// Whether this is Daylily noticing such a drift, and not something else about its subject.
    pub fn is_shown_by(self, sign: &Sign) -> bool {
        let is = |kind| *sign == Sign::Incident(kind);
        match self {
            JobStops | FileStops | HeartbeatStops => is(SignalKind::ABSENCE_OVERDUE),
            JobFails | LogBursts | FolderMoves | InputChanges => is(SignalKind::TOOL_FAILED),
            JobStalls => is(SignalKind::JOB_STALLED) || is(SignalKind::JOB_SLOW),
            JobDrags => is(SignalKind::JOB_SLOW),
            OutputCollapses => is(SignalKind::OUTPUT_COLLAPSED),
            JobChanges => *sign == Sign::Baseline,
            MetricSpikes => is(SignalKind::METRIC_ANOMALY),
            MetricShifts => is(SignalKind::METRIC_ANOMALY) || *sign == Sign::Baseline,
            PathGoes => is(SignalKind::PREFERENCE_STALE),
            ProcedureUnused => is(SignalKind::PROCEDURE_UNUSED),
            ScriptEdited | NameChanges => *sign == Sign::Proposal,
            FormChanges | DataGoesBad => *sign == Sign::HeldResult,
        }
    }

    pub fn is_of_exports(self) -> bool {
        matches!(self, FormChanges | DataGoesBad | NameChanges)
    }
}

impl World {
    pub fn plan_drifts(&mut self) -> Result<()> {
        // The first weeks are for learning, and the last for the drifts to show.
        let (first, last) = ((self.days / 3).min(42), self.days - (self.days / 3).min(21));
        for kind in (0..(self.days / DAYS_A_ROUND).max(1)).flat_map(|_| Kind::ALL) {
            let last = if kind == ProcedureUnused { last.saturating_sub(UNUSED_DAYS) } else { last };
            if first < last {
                let day = self.rng.u32(first..last);
                let time = self.some_time_on(day, 0.0..24.0)?;
                // Not in the moment of waking, when the runs that were slept through have just been made up for.
                self.at(time, move |world| {
                    world.after(MINUTE, move |world| world.plant(kind));
                    Ok(())
                });
            }
        }
        Ok(())
    }

    /// What it can happen to, each with how much time awake Daylily has to find it.
    fn subjects_for(&self, kind: Kind) -> Vec<(String, Duration)> {
        let all = |names: &[&str], limit| names.iter().map(|name| (name.to_string(), limit)).collect();
        let routines = self.routines.iter().filter(|routine| routine.times_come >= LEAST_COMINGS);
        let of_routines = routines.filter_map(|routine| {
            let limit = match (kind, routine.form) {
                (JobStops, Form::Job { .. }) | (FileStops, Form::File) | (HeartbeatStops, Form::Heartbeat) => {
                    routine.period + 2 * HOUR
                }
                (JobFails | JobChanges, Form::Job { .. }) => 15 * MINUTE,
                (JobStalls, Form::Job { .. }) => HOUR,
                (JobDrags | OutputCollapses, Form::Job { .. }) => 4 * routine.usual_duration() + 30 * MINUTE,
                _ => return None,
            };
            Some((routine.subject.clone(), limit))
        });
        let series: Vec<_> = self.series.iter().map(|series| series.name).collect();
        match kind {
            LogBursts => all(&LOGS, HOUR),
            MetricSpikes => all(&series, 4 * HOUR),
            MetricShifts => all(&series, 2 * DAY),
            FolderMoves => all(&[INVENTORY], 15 * MINUTE),
            InputChanges => all(&[PRICES], 15 * MINUTE),
            ScriptEdited => all(&[INVENTORY, PRICES], 15 * MINUTE),
            PathGoes => FOLDERS.iter().map(|folder| (format!("~/{folder}"), 26 * HOUR)).collect(),
            ProcedureUnused => all(&BY_HAND, 26 * HOUR),
            FormChanges | DataGoesBad | NameChanges => {
                let known = self.exporters.iter().filter(|it| it.times_come >= LEAST_COMINGS && it.can_have(kind));
                known.map(|exporter| (exporter.name.to_owned(), 15 * MINUTE)).collect()
            }
            _ => of_routines.collect(),
        }
    }

    fn plant(&mut self, kind: Kind) -> Result<()> {
        let is_busy = |drift: &Drift| {
            drift.kind == ProcedureUnused || drift.mended.is_none_or(|mended| self.awake < mended + REST)
        };
        let mut subjects = self.subjects_for(kind);
        subjects.retain(|(subject, _)| !self.ledger.drifts.iter().any(|it| it.subject == *subject && is_busy(it)));
        if subjects.is_empty() {
            self.after(DAY, move |world| world.plant(kind));
            return Ok(());
        }
        let (subject, limit) = self.pick(&subjects);
        if kind == ProcedureUnused {
            self.run_by_hand(&subject)?;
        }
        self.ledger.drifts.push(Drift::new(kind, subject.clone(), limit));
        if matches!(kind, LogBursts | PathGoes | ScriptEdited) {
            self.show_drift(&subject);
        }
        match kind {
            LogBursts => self.start_burst(&subject),
            PathGoes => fs::remove_dir(self.path(subject.trim_start_matches("~/")))?,
            ScriptEdited => self.edit_script(&subject)?,
            FolderMoves => self.move_shelves()?,
            InputChanges => self.write_table(';')?,
            ProcedureUnused => self.at(self.now.checked_add(UNUSED_DAYS * DAY)?, move |world| {
                world.show_drift(&subject);
                Ok(())
            }),
            // The routines, series and exports ask for theirs.
            _ => {}
        }
        Ok(())
    }

    /// The drift that this subject is under, and whether it shows for the first time. Daylily's time runs from then.
    pub fn show_drift(&mut self, subject: &str) -> Option<(Kind, bool)> {
        let place = self.ledger.drifts.iter().position(|drift| drift.subject == subject && drift.mended.is_none())?;
        let Drift { kind, limit, shown, .. } = self.ledger.drifts[place];
        if shown.is_none() {
            (self.ledger.drifts[place].shown, self.ledger.drifts[place].since) = (Some(self.awake), self.local_time());
            self.after(limit + UNAIDED, move |world| world.mend(place));
        }
        Some((kind, shown.is_none()))
    }

    pub fn mend(&mut self, place: usize) -> Result<()> {
        let drift = &mut self.ledger.drifts[place];
        if drift.mended.is_some() {
            return Ok(());
        }
        drift.mended = Some(self.awake);
        let (kind, subject) = (drift.kind, drift.subject.clone());
        let proposal = self.inbox()?.into_iter().find(|it| it.kind == ReviewKind::Procedure && it.subject == subject);
        match (kind, proposal) {
            (PathGoes, _) => fs::create_dir(self.path(subject.trim_start_matches("~/")))?,
            (InputChanges, adapter) => {
                adapter.map(|adapter| self.reject(adapter.id)).transpose()?;
                self.write_table(',')?;
            }
            (FormChanges | DataGoesBad | NameChanges, repair) => self.mend_export(&subject, kind, repair)?,
            (FolderMoves, Some(repair)) => self.approve(repair.id)?,
            (FolderMoves, None) => self.move_shelves_back()?,
            (ScriptEdited, Some(edit)) if self.chance(0.5) => self.approve_edit(&edit)?,
            (ScriptEdited, edit) => {
                edit.map(|edit| self.reject(edit.id)).transpose()?;
                self.daylily.ask(request::Checkout { name: subject.parse()? })?;
            }
            _ => {}
        }
        Ok(())
    }
}
