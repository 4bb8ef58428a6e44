use super::{Engine, events::Reply};
use crate::{Result, api::Upkeep};

impl Engine {
    pub(super) fn serve_upkeep(&mut self, request: Upkeep, _reply: &Reply) -> Result<()> {
        match request {}
    }
}
