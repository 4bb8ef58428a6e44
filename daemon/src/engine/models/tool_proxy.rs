//! A specialist's only way to the model and the world, which also records what it does there.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use daylily_connectors::{
    calendar,
    mcp::Connection,
    web::{self, Fetched},
};
use daylily_control::{
    briefing::{FETCH, LIST_EVENTS},
    conversation::runaway,
    delegation::grants::objection,
};
use daylily_core::{
    cancel::CancelToken,
    chat::{Message, Prompt, RERUN_CASE, Tool, ToolCall},
    config::ToolSet,
    delegated::{ActState, DelegatedTask, ExternalAction},
    units::Period,
    words::shorten,
};
use daylily_executors::{
    Host,
    specialist::{Brief, Call, Reply, ToolProxy},
};
use jiff::{Timestamp, ToSpan, civil::Date};
use url::Url;

use super::calls::{Denied, ModelClient};

const MAX_ROUNDS: usize = 20;
const MAX_RESULT_CHARACTERS: usize = 16_000;
const TOOL_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_REDIRECTS: usize = 5;

/// Why a specialist was told to give up.
#[derive(Clone)]
pub enum Stop {
    /// It wants to do something that needs approval, for this reason.
    Held(ExternalAction, String),
    ModelAway(Timestamp, String),
    Model(String),
}

impl Stop {
    pub fn why(&self) -> String {
        match self {
            Self::Held(action, _) => format!("it needs approval to {action}"),
            Self::ModelAway(_, why) | Self::Model(why) => why.clone(),
        }
    }
}

/// What the proxy has seen so far.
#[derive(Clone)]
pub struct Activity {
    pub progress_at: Instant,
    /// This is how many tool calls the model has made.
    pub calls: usize,
    pub tokens: u64,
    pub warnings: Vec<String>,
    pub stop: Option<Stop>,
    /// How long the specialist has waited for the model and for tools outside the sandbox, in waits that are over.
    waited: Duration,
    waits_since: Option<Instant>,
}

impl Activity {
    /// A wait has limits of its own, so it is no silence.
    pub fn silent_for(&self) -> Duration {
        if self.waits_since.is_some() { Duration::ZERO } else { self.progress_at.elapsed() }
    }
}

#[derive(Clone)]
pub struct SharedActivity(Arc<Mutex<Activity>>);

impl SharedActivity {
    pub fn seen(&self) -> MutexGuard<'_, Activity> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn note_progress(&self) {
        self.seen().progress_at = Instant::now();
    }

    fn waiting_for<T>(&self, answer: impl FnOnce() -> T) -> T {
        self.seen().waits_since.get_or_insert_with(Instant::now);
        let answer = answer();
        let mut seen = self.seen();
        let waited = seen.waits_since.take().map_or(Duration::ZERO, |since| since.elapsed());
        (seen.waited, seen.progress_at) = (seen.waited + waited, Instant::now());
        answer
    }
}

/// What a step of a delegated task can reach outside the sandbox.
pub struct ExternalTools {
    /// It puts a request on record before that leaves, so that the user hears of it however the step ends.
    pub record_request: Box<dyn Fn(String) -> crate::Result<()> + Send + Sync>,
    pub delegated: DelegatedTask,
    pub place: usize,
    pub server: Option<Connection>,
}

pub struct TaskToolProxy {
    client: ModelClient,
    system: String,
    pub tools: Vec<Tool>,
    local_tools: Vec<String>,
    pub outside: Option<ExternalTools>,
    rerunner: Option<Rerunner>,
    pub activity: SharedActivity,
}

type Outcome = Result<String, String>;
type Rerunner = Box<dyn Fn(serde_json::Value, &CancelToken) -> Outcome + Send + Sync>;

impl TaskToolProxy {
    pub fn new(client: ModelClient, system: String, sets: &[ToolSet]) -> Self {
        let local: Vec<_> = sets.iter().copied().filter(|set| matches!(set, ToolSet::Files | ToolSet::Shell)).collect();
        let seen = Activity {
            progress_at: Instant::now(),
            calls: 0,
            tokens: 0,
            warnings: Vec::new(),
            stop: None,
            waited: Duration::ZERO,
            waits_since: None,
        };
        Self {
            client,
            system,
            tools: daylily_control::briefing::tools_of(sets),
            local_tools: daylily_control::briefing::tools_of(&local).into_iter().map(|tool| tool.name).collect(),
            outside: None,
            rerunner: None,
            activity: SharedActivity(Arc::new(Mutex::new(seen))),
        }
    }

    pub fn offer_reruns(&mut self, rerunner: Rerunner) {
        self.tools.push(daylily_control::briefing::rerun_tool());
        self.rerunner = Some(rerunner);
    }

    fn host(&self) -> &Host {
        &self.client.host
    }

    fn think(&self, messages: Vec<Message>, cancel: &CancelToken) -> Result<Reply, Stop> {
        if let Some(why) = runaway(&messages, MAX_ROUNDS) {
            return Err(Stop::Model(why));
        }
        let prompt = Prompt { system: self.system.clone(), messages, tools: self.tools.clone() };
        match self.client.complete(&prompt, &mut |_| (), cancel) {
            Ok(completion) => {
                let mut seen = self.activity.seen();
                (seen.calls, seen.tokens) =
                    (seen.calls + completion.calls.len(), seen.tokens + completion.usage.total());
                seen.warnings.extend(completion.warnings.clone());
                Ok(Reply::Thought(completion))
            }
            Err(Denied::Until(time, why)) => Err(Stop::ModelAway(time, why)),
            Err(Denied::Outright(why)) => Err(Stop::Model(why)),
        }
    }

    fn use_tool(&self, call: ToolCall, cancel: &CancelToken) -> Result<Outcome, Stop> {
        if let Some(rerun) = self.rerunner.as_ref().filter(|_| call.name == RERUN_CASE) {
            return Ok(rerun(call.arguments, cancel).map(|text| shorten(&text, MAX_RESULT_CHARACTERS)));
        }
        let is_offered = self.tools.iter().any(|tool| tool.name == call.name) && !self.local_tools.contains(&call.name);
        let Some(outside) = self.outside.as_ref().filter(|_| is_offered) else {
            return Ok(Err(format!("there is no tool {}", call.name)));
        };
        let (step, text) =
            (&outside.delegated.steps[outside.place], |field: &str| call.arguments[field].as_str().unwrap_or_default());
        let action = match call.name.as_str() {
            _ if outside.server.is_some() => ExternalAction::Tool {
                server: step.declared.specialist.clone(),
                tool: call.name,
                arguments: call.arguments,
            },
            LIST_EVENTS => return Ok(self.list_events(text("first"), text("last"), cancel)),
            FETCH => match text("url").parse() {
                Ok(url) => ExternalAction::Fetch(url),
                Err(error) => return Ok(Err(format!("that is no address: {error}"))),
            },
            other => return Ok(Err(format!("there is no tool {other}"))),
        };
        // An approval is for once. Asked again, the same action gets the same answer.
        if let Some(ActState::Answered { text, is_error }) =
            step.acts.iter().find(|act| act.action == action).map(|act| act.state.clone())
        {
            return Ok(if is_error { Err(text) } else { Ok(text) });
        }
        if let Some(why) = objection(&action, step, &outside.delegated, &self.host().config) {
            return Err(Stop::Held(action, why));
        }
        (outside.record_request)(action.to_string()).map_err(|error| Stop::Model(error.to_string()))?;
        Ok(self.perform(&action, cancel).unwrap_or_else(Err))
    }

    /// The outer error means that it is not known whether the action took effect.
    pub fn perform(&self, action: &ExternalAction, cancel: &CancelToken) -> Result<Outcome, String> {
        let outcome = match (action, self.outside.as_ref().and_then(|outside| outside.server.as_ref())) {
            (ExternalAction::Fetch(url), _) => self.fetch(url, cancel),
            (ExternalAction::Tool { tool, arguments, .. }, Some(server)) => {
                let outcome =
                    server.call(tool, arguments.clone(), TOOL_TIMEOUT, cancel).map_err(|error| error.to_string())?;
                if outcome.is_error { Err(outcome.text) } else { Ok(outcome.text) }
            }
            _ => Err("this step cannot do that".to_owned()),
        };
        let cut = |text: String| shorten(&text, MAX_RESULT_CHARACTERS);
        Ok(outcome.map(cut).map_err(cut))
    }

    /// A redirect is followed within a site. One to elsewhere is a new request, for the model to make.
    fn fetch(&self, first: &Url, cancel: &CancelToken) -> Outcome {
        let site = |url: &Url| (url.host_str().map(|host| host.trim_start_matches("www.").to_owned()), url.port());
        // A public name that leads into the user's own network is not what they agreed to.
        let is_plainly_local = first.domain().is_none_or(|name| !name.contains('.') || name.ends_with(".local"));
        let (mut url, may_be_private) = (first.clone(), is_plainly_local || self.host().config.ask.has_host_of(first));
        for _ in 0..=MAX_REDIRECTS {
            match web::fetch(&url, may_be_private, cancel).map_err(|error| error.to_string())? {
                Fetched::Page { status: 200..300, text } => return Ok(text),
                Fetched::Page { status, text } => return Err(format!("status {status}: {text}")),
                Fetched::Redirect(next) if site(&next) == site(first) => url = next,
                Fetched::Redirect(next) => return Err(format!("it has moved to {next}")),
            }
        }
        Err("it redirects too often".to_owned())
    }

    fn list_events(&self, first: &str, last: &str, cancel: &CancelToken) -> Outcome {
        let day = |text: &str| text.parse::<Date>().map_err(|_| format!("`{text}` is no day like 2027-03-14"));
        let (first, last, zone) = (day(first)?, day(last)?, self.host().config.zone());
        if self.host().config.calendar.is_empty() || last < first || last > first.saturating_add(1.year()) {
            return Err("it needs a [[calendar]] in config.toml, and a span of a year at most".to_owned());
        }
        let agenda = calendar::agenda(self.host(), first, last, cancel);
        let lines = agenda
            .events
            .iter()
            .map(|event| event.describe(&zone))
            .chain(agenda.problems.clone())
            .collect::<Vec<_>>()
            .join("\n");
        match (agenda.events.is_empty(), agenda.problems.is_empty()) {
            (true, true) => Ok("no events".to_owned()),
            (true, false) => Err(lines),
            (false, _) => Ok(shorten(&lines, MAX_RESULT_CHARACTERS)),
        }
    }

    fn brief(&self) -> Brief {
        let last_act = self.outside.as_ref().and_then(|outside| outside.delegated.steps[outside.place].acts.last());
        let has_acted = last_act.is_some_and(|act| matches!(act.state, ActState::Answered { is_error: false, .. }));
        Brief { local_tools: self.local_tools.clone(), home: self.host().home.clone().into(), has_acted }
    }
}

impl ToolProxy for TaskToolProxy {
    fn attend(&self, call: Call, cancel: &CancelToken) -> Reply {
        let stopped = self.activity.seen().stop.clone();
        let reply = stopped.map_or(Ok(()), Err).and_then(|()| match call {
            Call::Begin => Ok(Reply::Brief(self.brief())),
            Call::Think(messages) => self.activity.waiting_for(|| self.think(messages, cancel)),
            Call::Use(call) => self
                .activity
                .waiting_for(|| self.use_tool(call, cancel))
                .map(|outcome| Reply::Result { is_error: outcome.is_err(), text: outcome.unwrap_or_else(|why| why) }),
            Call::Pulse => Ok(Reply::Noted),
        });
        self.activity.note_progress();
        match reply {
            Ok(reply) => reply,
            // The specialist is gone, and what ended it is the cause.
            Err(stop) if cancel.is_cancelled() => Reply::Stop(stop.why()),
            Err(stop) => Reply::Stop(self.activity.seen().stop.get_or_insert(stop).why()),
        }
    }

    fn waited(&self) -> Duration {
        let seen = self.activity.seen();
        seen.waited + seen.waits_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// A step has declared its own.
    fn lifetime(&self) -> Option<Period> {
        self.host()
            .config
            .model
            .as_ref()
            .filter(|_| self.outside.is_none())
            .map(|model| model.for_specialists().lifetime)
    }
}
