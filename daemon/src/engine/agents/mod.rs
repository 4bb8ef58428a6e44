//! Other agents as clients. They read a task and offer patches; replay judges, and only the user decides.

mod discretion;
mod patch;
mod replays;
mod tasks;

use super::{Engine, events::Reply};
use crate::{Result, api::AgentRequest};

impl Engine {
    pub(super) fn serve_agent(&mut self, request: AgentRequest, reply: &Reply) -> Result<()> {
        match request {
            AgentRequest::Incidents => self.incidents_for_agent().map(|incidents| reply.send(Ok(incidents))),
            AgentRequest::Task(id) => self.task_for_agent(id, reply),
            AgentRequest::Try(patch) => self.replay_patch(patch, None, reply),
            AgentRequest::Submit { patch, claim } => self.replay_patch(patch, Some(claim), reply),
        }
    }
}
