use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IncidentDetail {}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProcedureDetail {}
