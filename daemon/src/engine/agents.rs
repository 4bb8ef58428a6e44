use super::{Engine, events::Reply};
use crate::{Result, api::AgentRequest};

impl Engine {
    pub(super) fn serve_agent(&mut self, request: AgentRequest, _reply: &Reply) -> Result<()> {
        match request {}
    }
}
