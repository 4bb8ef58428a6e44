//! Giving a specialist its way to the model.

use std::sync::Arc;

use daylily_control::briefing;
use daylily_core::{config::ToolSet, id::TaskId, procedure::Bundle};
use daylily_executors::Host;

use super::{
    Models,
    calls::{Account, ModelClient},
    tool_proxy::TaskToolProxy,
};
use crate::Result;

const INSTRUCTIONS: &str = "Follow the skill that you are given. Its own files are in the working folder.";

impl Models {
    pub fn proxy(&self, task: TaskId, instructions: &str, tools: &[ToolSet]) -> TaskToolProxy {
        self.proxy_on(self.client(Account::Task(task)), instructions, tools)
    }

    /// What a coding agent is told before its task.
    pub fn agents_brief(&self) -> String {
        briefing::for_coding_agent(&self.policy.in_force())
    }

    fn proxy_on(&self, client: ModelClient, instructions: &str, tools: &[ToolSet]) -> TaskToolProxy {
        let now = self.cx.now().to_zoned_datetime(self.cx.zone()).strftime("\n\nIt is %A %Y-%m-%d %H:%M.").to_string();
        TaskToolProxy::new(client, briefing::for_specialist(&self.policy.in_force(), instructions) + &now, tools)
    }

    /// Returns the host for one run of a bundle, with a tool proxy if it needs one.
    pub fn host_for(&self, bundle: &Bundle, account: Account) -> Result<Arc<Host>> {
        if !bundle.manifest().is_skill() {
            return Ok(self.cx.host().clone());
        }
        let client = if let Account::Task(_) = account { self.client(account) } else { self.fresh_client(account)? };
        let grants = &bundle.manifest().grants;
        let granted = daylily_core::config::TaskGrants {
            read: grants.read.clone(),
            write: grants.write.clone(),
            ..Default::default()
        };
        let instructions = INSTRUCTIONS.to_owned() + &daylily_control::briefing::section("You may", granted.describe());
        Ok(Arc::new(self.cx.host().with_tool_proxy(Arc::new(self.proxy_on(
            client,
            &instructions,
            &[ToolSet::Files, ToolSet::Shell],
        )))))
    }
}
