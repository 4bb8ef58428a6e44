//! How a part tells those above it, which it may not call.

use std::path::PathBuf;

use daylily_core::{
    id::{IncidentId, ProposalId, TaskId},
    review::Proposal,
};

use crate::{Result, api::ReviewItem, reply::Reply};

/// `routing.rs` says who hears each.
pub enum Event<'a> {
    /// What is kept in memory may differ from the store, as it does after a transaction has failed.
    CopiesStale,
    /// Something has failed in the background, and the engine has yet to recover.
    Faulted,
    SettingsChanged {
        sensors_differ: bool,
    },
    /// The task was paused or cancelled, so nothing may go on working for it.
    WorkStopped(TaskId),
    /// The replay that these callers asked for has its result in this proposal.
    ProposalReady {
        proposal: ProposalId,
        waiting: &'a [Reply<ReviewItem>],
    },
    RepairProposed {
        proposal: &'a Proposal,
        incident: IncidentId,
    },
    /// These files changed in the folders that are watched for triggers, procedures and settings.
    OwnFilesChanged(&'a [&'a PathBuf]),
    /// Files may have changed while no sensor was reporting.
    ChangesMissed,
    NightlyPassBegan,
    /// It is announced in the transaction that stores the pass. A pass that the user asked for begins no new day.
    NightlyPassEnded {
        is_new_day: bool,
    },
}

pub trait Listener {
    fn hear(&self, event: Event<'_>) -> Result<()>;
}
