use daylily_core::{id::IncidentId, procedure::ProcedureName};

use crate::{
    Result,
    api::{IncidentDetail, ProcedureDetail},
    engine::Engine,
};

impl Engine {
    pub(in crate::engine) fn incident_detail(&self, _id: IncidentId) -> Result<IncidentDetail> {
        Ok(IncidentDetail {})
    }

    pub(in crate::engine) fn procedure_detail(&self, _name: &ProcedureName) -> Result<ProcedureDetail> {
        Ok(ProcedureDetail {})
    }
}
