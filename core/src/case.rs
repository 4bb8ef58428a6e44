//! Cases: recorded runs.

use std::{path::Path, time::Duration};

use daylily_signal_schema::Fingerprint;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    files::{Entry, Move, Snapshot},
    id::TaskId,
    run::Observation,
    task::Trigger,
};

/// What a run was given, and what it did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Case {
    pub task: TaskId,
    pub trigger: Trigger,
    pub snapshot: Snapshot,
    /// The PATH that it ran with.
    pub search_path: String,
    /// What it did; after an approval, what the approved version does with the same input.
    pub result: Observation,
}

impl Case {
    pub fn input(&self) -> Option<(&Path, &Entry)> {
        let path = self.trigger.file()?;
        Some((path, self.snapshot.entry_named(path)?))
    }

    pub fn input_size(&self) -> u64 {
        self.snapshot.entries.values().map(Entry::size).sum()
    }

    /// The same case in a world where the moves had already happened.
    pub fn moved(mut self, moves: &[Move]) -> Self {
        for moved in moves {
            self.snapshot.apply(moved);
            if let Trigger::File { path } | Trigger::Manual { file: Some(path) } = &mut self.trigger {
                *path = moved.apply(path);
            }
            for effect in &mut self.result.effects {
                effect.path = moved.apply(&effect.path);
            }
        }
        self.result.effects.sort_by(|a, b| a.path.cmp(&b.path));
        self
    }
}

/// As much of a case as it takes to list it, and to choose which to keep.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseSummary {
    pub task: TaskId,
    pub recorded_at: Timestamp,
    /// When its snapshot was taken, by the clock that file times follow. Older summaries lack it.
    #[serde(default)]
    pub taken_at: Option<Timestamp>,
    pub trigger: String,
    pub succeeded: bool,
    pub partial: bool,
    /// Why it cannot be replayed, if it cannot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unreplayable: Option<String>,
    pub pinned: bool,
    pub took: Duration,
    /// Equal for cases with the same sort of input and the same sort of result.
    pub variety: Fingerprint,
    #[serde(default)]
    pub basis: Basis,
}

/// Where a case's result comes from, which decides what expectations learn from it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// The live version gives it.
    #[default]
    Current,
    /// The run failed, and the result is from the replay of its fix.
    Fixed,
    /// Another version gave it, and what the live one would give is not known.
    Outdated,
}
