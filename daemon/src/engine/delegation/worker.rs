//! A step's own thread.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use daylily_connectors::mcp::Connection;
use daylily_control::briefing;
use daylily_core::{
    cancel::CancelToken,
    delegated::{ActState, DelegatedTask, StepState},
    id::TaskId,
    run::{Failure, Observation},
};
use daylily_executors::{Host, specialist::StepJob};

use super::Delegation;
use crate::{
    Result,
    engine::{
        models::{ExternalTools, TaskToolProxy},
        shared::Mailbox,
        tasks::delegated_of,
    },
    error::refuse,
};

/// Starts the step's server, carries out what the user has approved, and runs the specialist.
pub(super) fn perform(
    host: &Host,
    mut proxy: TaskToolProxy,
    (id, delegated, place): (TaskId, DelegatedTask, usize),
    mailbox: Mailbox<Delegation>,
    cancel: &CancelToken,
) -> Observation {
    let (step, refused) = (delegated.steps[place].clone(), |why: String| Observation::failed(Failure::Refused(why)));
    let recorder = mailbox.clone();
    let record_request = Box::new(move |request| recorder.call(move |this| this.record_request(id, place, request)));
    let mut outside = ExternalTools { record_request, delegated, place, server: None };
    // The arbiter's clock is for the specialist. A server's start and an approved action have limits of their own.
    proxy.activity.seen().progress_at = Instant::now() + Duration::from_secs(3600);
    if let Some(server) = host.config.mcp.get(&step.declared.specialist) {
        match Connection::open(server, host, cancel) {
            Ok(connection) => proxy.tools = outside.server.insert(connection).tools().to_vec(),
            Err(error) => return refused(error.to_string()),
        }
    }
    proxy.outside = Some(outside);
    for (number, act) in step.acts.iter().enumerate().filter(|(_, act)| act.state == ActState::Approved) {
        let store = |state: ActState| mailbox.call(move |this| this.record_act(id, place, number, state));
        let answered =
            store(ActState::Sent).map_err(|error| error.to_string()).and_then(|()| proxy.perform(&act.action, cancel));
        let state = match answered {
            Ok(outcome) => ActState::Answered { is_error: outcome.is_err(), text: outcome.unwrap_or_else(|why| why) },
            Err(why) => return refused(why),
        };
        proxy.outside.iter_mut().for_each(|outside| outside.delegated.steps[place].acts[number].state = state.clone());
        if let Err(error) = store(state) {
            return refused(error.to_string());
        }
    }
    let Some(delegated) = proxy.outside.as_ref().map(|outside| &outside.delegated) else {
        return Observation::default();
    };
    let (instruction, staged) = (briefing::for_step(delegated, &delegated.steps[place]), delegated.staged());
    proxy.activity.note_progress();
    let host = &host.with_tool_proxy(Arc::new(proxy));
    StepJob { host, declared: &step.declared, instruction: &instruction, staged: &staged, cancel }.run()
}

impl Delegation {
    fn record_request(&self, id: TaskId, place: usize, request: String) -> Result<()> {
        let mut task = self.cx.find(id)?;
        delegated_of(&mut task)?.steps[place].requests.push(request);
        self.tasks.save(&task, "is about to make a request")
    }

    fn record_act(&self, id: TaskId, place: usize, number: usize, state: ActState) -> Result<()> {
        let mut task = self.cx.find(id)?;
        let step = &mut delegated_of(&mut task)?.steps[place];
        match step.acts.get_mut(number).filter(|_| step.state == StepState::Running) {
            Some(act) => act.state = state,
            None => refuse!("its task was called off"),
        }
        self.tasks.save(&task, "an approved action moved on")
    }
}
