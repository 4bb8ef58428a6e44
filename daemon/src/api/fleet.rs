pub use daylily_control::fleet::Presence;
use daylily_core::{
    files::BlobId,
    fleet::{FleetId, MachineName},
    procedure::ProcedureName,
    review::RulingKind,
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::Error as _};
use serde_json::{Value, json};

use super::{ReviewItem, TaskStatus};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FleetStatus {
    pub now: Timestamp,
    /// Why the server could not be asked, so that the other machines are shown as they were last known.
    pub problem: Option<String>,
    /// This machine comes first.
    pub machines: Vec<MachineStatus>,
    /// The items have no diffs.
    pub waiting: Vec<FleetItem>,
    /// The decisions that were made here, and that their machines have yet to take.
    pub sent: Vec<SentDecision>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MachineStatus {
    pub name: MachineName,
    pub presence: Presence,
    /// It is by that machine's clock.
    pub seen_at: Timestamp,
    pub is_halted: bool,
    pub problems: Vec<String>,
    pub procedure_count: usize,
    /// Those whose last run failed, or all if that was asked for.
    pub procedures: Vec<FleetProcedure>,
    /// How many items wait there. Only so many of them are listed.
    pub waiting: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FleetProcedure {
    pub name: ProcedureName,
    /// These two are of its last run.
    pub state: Option<TaskStatus>,
    pub time: Option<Timestamp>,
}

impl FleetProcedure {
    pub fn has_failed(&self) -> bool {
        self.state == Some(TaskStatus::Failed)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SentDecision {
    pub id: FleetId,
    pub decision: RulingKind,
    pub since: Timestamp,
}

/// In JSON it is the item, with an `id` that names its machine, and with the other fields beside it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Value", try_from = "Value")]
pub struct FleetItem {
    pub id: FleetId,
    /// A decision that is given this takes effect only on the item as it is here.
    pub content: BlobId,
    pub sent: Option<SentDecision>,
    pub item: ReviewItem,
}

impl From<FleetItem> for Value {
    fn from(FleetItem { id, content, sent, item }: FleetItem) -> Self {
        let mut all = json!(item);
        (all["machine"], all["id"], all["content"], all["sent"]) =
            (json!(id.machine), json!(id), json!(content), json!(sent));
        all
    }
}

impl TryFrom<Value> for FleetItem {
    type Error = serde_json::Error;

    fn try_from(mut all: Value) -> serde_json::Result<Self> {
        let (id, content) = (FleetId::deserialize(&all["id"])?, BlobId::deserialize(&all["content"])?);
        let sent = Option::deserialize(&all["sent"])?;
        *all.get_mut("id").ok_or_else(|| serde_json::Error::missing_field("id"))? = json!(id.item);
        Ok(Self { id, content, sent, item: serde_json::from_value(all)? })
    }
}
