use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum AgentRequest {}

impl AgentRequest {
    pub(super) fn starts_work(&self) -> bool {
        true
    }
}
