//! Procedures: what the user writes, and the approved versions that run.

pub mod adapter;
mod bundle;
mod manifest;
mod name;
pub mod protection;
mod schedule;
mod socket;
mod triggers;
mod widening;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use bundle::{Bundle, BundleFile, MANIFEST_FILE, SKILL_FILE};
pub use manifest::{Grants, Limits, Manifest, Requires, Writes, service_variable};
pub use name::{InvalidName, ProcedureName};
pub use schedule::{Schedule, ScheduleError};
pub use socket::{InvalidSocket, Socket};
pub use triggers::{FilePattern, Triggers};
pub use widening::widenings;

use crate::{files::UserPath, id::ProposalId};

/// A procedure that has been approved at least once.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Procedure {
    pub name: ProcedureName,
    pub live: Version,
    /// The versions that a rollback returns to, oldest first.
    pub earlier: Vec<Version>,
    /// The highest version number so far, which a rollback does not lower.
    pub latest_number: u32,
    pub switch: Switch,
    /// Scheduled times up to this one have been run or recorded as missed.
    pub scheduled_until: Timestamp,
    /// How many more successes the live version needs before a failure no longer rolls it back.
    pub probation: u8,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Version {
    pub number: u32,
    pub bundle: Bundle,
    pub approved_at: Timestamp,
    pub proposal: ProposalId,
    /// For a version outside the sandbox: whether the user lets it run although nothing keeps it from each banned path.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub may_run_despite: BTreeMap<UserPath, bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Switch {
    On,
    Off,
    OffUntil(Timestamp),
}

impl Procedure {
    pub fn manifest(&self) -> &Manifest {
        self.live.bundle.manifest()
    }
}
