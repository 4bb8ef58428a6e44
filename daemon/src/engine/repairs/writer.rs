//! Who edits a copy of a procedure: Daylily's model, or the user's coding agent.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use daylily_control::{
    briefing,
    repairs::{AGENT_ROUNDS, ROUNDS},
};
use daylily_core::{
    cancel::CancelToken,
    config::{CodingAgent, ToolSet},
    files::FilePath,
    id::TaskId,
    procedure::BundleFile,
    run::{Failure, Limit, Observation},
    units::Period,
    words::excerpt,
};
use daylily_executors::{
    Context, ExecError, Host,
    broker::random_token,
    specialist::{AgentRound, redraft},
};
use daylily_signal_schema::{error_line, redact};
use daylily_store::{BlobFolder, Fact, FactKind};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::{Repairs, agents::reruns::RepairTarget};
use crate::{
    Result,
    engine::models::{Stop, TaskToolProxy},
};

const TOOLS: [ToolSet; 2] = [ToolSet::Files, ToolSet::Shell];

pub(super) type Files = BTreeMap<FilePath, BundleFile>;

pub(super) enum Writer {
    /// There is a proxy for each round that is left.
    Model(Vec<TaskToolProxy>),
    Agent {
        agent: CodingAgent,
        brief: String,
        time_left: Duration,
    },
}

pub(super) struct Round {
    /// What the writer says that it did.
    pub claim: String,
    /// Why there can be no further round.
    pub stop: Option<Stop>,
}

#[derive(Serialize, Deserialize)]
struct AgentStarts {
    day: Date,
    count: u32,
}

impl Fact for AgentStarts {
    const KIND: FactKind = FactKind::AgentStarts;
}

impl Repairs {
    /// The coding agent is preferred, since the user has set it up for just this.
    pub(super) fn writer(&self, task: TaskId) -> Writer {
        match self.cx.host().config.repair.clone() {
            Some(agent) => Writer::Agent { time_left: agent.timeout.0, agent, brief: self.models.agents_brief() },
            None => Writer::Model(
                (0..ROUNDS).map(|_| self.models.proxy(task, briefing::PROCEDURE_FORMAT, &TOOLS)).collect(),
            ),
        }
    }

    /// Counts a start that nobody asked for. Returns `false` if today has no room for it.
    pub(super) fn count_agent_start(&self, agent: &CodingAgent) -> Result<bool> {
        let day = self.cx.today();
        let so_far = self.cx.store.fact::<AgentStarts>("")?.filter(|starts| starts.day == day).map_or(0, |it| it.count);
        if so_far < agent.per_day {
            self.cx.store.set_fact("", &AgentStarts { day, count: so_far + 1 })?;
        }
        Ok(so_far < agent.per_day)
    }
}

impl Writer {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Model(_) => "A model",
            Self::Agent { agent, .. } => agent.name(),
        }
    }

    pub fn rounds(&self) -> usize {
        match self {
            Self::Model(_) => ROUNDS,
            Self::Agent { .. } => AGENT_ROUNDS,
        }
    }

    /// The coding agent has no way to ask, so it is shown a rerun after each round.
    pub fn offer_reruns(&mut self, target: &Arc<RepairTarget>) {
        let Self::Model(proxies) = self else { return };
        for proxy in proxies {
            let target = target.clone();
            proxy.offer_reruns(Box::new(move |arguments, cancel| target.rerun_draft(arguments, cancel)));
        }
    }

    pub fn round(&mut self, host: &Host, task: &str, files: &mut Files, inputs: &Files, cancel: &CancelToken) -> Round {
        let (seen, stop) = match self {
            Self::Model(proxies) => {
                let Some(proxy) = proxies.pop() else { return Round { claim: String::new(), stop: None } };
                let activity = proxy.activity.clone();
                let seen = redraft(&host.with_tool_proxy(Arc::new(proxy)), task, files, inputs, cancel);
                (seen, activity.seen().stop.clone())
            }
            Self::Agent { agent, brief, time_left } => {
                let (before, started, timeout) = (files.clone(), Instant::now(), Period(*time_left));
                let seen = with_scratch(host, |scratch| {
                    AgentRound { host, agent, scratch, timeout, cancel }.redraft(
                        &format!("{brief}{task}\n"),
                        files,
                        inputs,
                    )
                });
                *time_left = Duration::from_secs(time_left.saturating_sub(started.elapsed()).as_secs());
                let why =
                    seen.as_ref().ok().and_then(|seen| why_agent_stopped(agent, seen, *time_left, *files == before));
                (seen, why.map(Stop::Model))
            }
        };
        match seen {
            Ok(seen) => Round { claim: seen.stdout.trim().to_owned(), stop },
            Err(error) => Round { claim: String::new(), stop: Some(Stop::Model(error.to_string())) },
        }
    }
}

/// The store is among the stages, so that what a crash leaves of it is cleared with them.
fn with_scratch<T>(
    host: &Host,
    work: impl FnOnce(Arc<BlobFolder>) -> std::result::Result<T, ExecError>,
) -> std::result::Result<T, ExecError> {
    let folder = host.stages.join(random_token().trying("make a scratch folder")?);
    let result = work(Arc::new(BlobFolder::new(folder.clone()).trying("make a scratch folder")?));
    std::fs::remove_dir_all(&folder).trying_on("remove", &folder).and(result)
}

/// An agent that fails before it has changed anything, as when it is logged out, would only do so again.
fn why_agent_stopped(
    agent: &CodingAgent,
    seen: &Observation,
    time_left: Duration,
    is_unchanged: bool,
) -> Option<String> {
    let name = agent.name();
    if time_left.is_zero() || matches!(seen.failure, Some(Failure::Limit(Limit::Time(_)))) {
        return Some(format!("{name} had not finished after {}; see `timeout` under [repair]", agent.timeout));
    }
    let failure = seen.failure.as_ref().filter(|_| is_unchanged)?;
    let said = [seen.stdout.trim(), error_line(&seen.stderr)].into_iter().find(|said| !said.is_empty());
    let said = said.map(|said| format!("it said: {}", excerpt(&redact(said), 300)));
    Some(
        [format!("{name} {failure}")]
            .into_iter()
            .chain(said)
            .chain(seen.remarks.clone())
            .collect::<Vec<_>>()
            .join("; "),
    )
}
