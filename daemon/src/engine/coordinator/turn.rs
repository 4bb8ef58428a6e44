//! One turn of the conversation, on a worker. The coordinator holds no tool that touches the world.

use std::time::Duration;

use daylily_control::{
    briefing::{DELEGATE, LOOK_UP, REMIND, SEARCH_DAYS, WRITE_PROCEDURE, section},
    conversation::{Conversation, runaway},
    delegation::plan::Plan,
};
use daylily_core::{
    cancel::CancelToken,
    chat::{self, Message, Prompt, ToolCall, UserMessage},
    config::TaskGrants,
    delegated::Purpose,
    id::TaskId,
    words::shorten,
};
use jiff::civil::Date;

use super::{Coordinator, brief::agenda_of};
use crate::{
    Error, Result,
    api::{Answer, Progress, RunReport},
    engine::{delegation::UserRequest, models::ModelClient, shared::Mailbox},
    error::refuse,
    reply::{AnyReply, Frame, Reply},
};

const MAX_ROUNDS: usize = 8;
const MAX_CALLS_AT_ONCE: usize = 5;
const MAX_RESULT_CHARACTERS: usize = 8_000;
const TURNS_FOUND: u32 = 5;
const DAYS_LOOKED_UP: u32 = 7;

pub struct Turn {
    client: ModelClient,
    frame: Prompt,
    conversation: Conversation,
    message: UserMessage,
    granted: TaskGrants,
    mailbox: Mailbox<Coordinator>,
    reply: Reply<Answer>,
    today: Date,
    answer: Answer,
    /// Each call so far is kept with its result, so that a repeat does nothing twice.
    results: Vec<(ToolCall, std::result::Result<String, String>)>,
}

impl Turn {
    pub fn new(
        client: ModelClient,
        frame: Prompt,
        conversation: Conversation,
        (message, granted): (UserMessage, TaskGrants),
        (mailbox, reply): (Mailbox<Coordinator>, Reply<Answer>),
        today: Date,
    ) -> Self {
        Self {
            client,
            frame,
            conversation,
            message,
            granted,
            mailbox,
            reply,
            today,
            answer: Answer::default(),
            results: Vec::new(),
        }
    }

    pub fn take(mut self, cancel: &CancelToken) -> Result<Answer> {
        let agenda = section("Today's calendar", agenda_of(&self.client.host, self.today, cancel));
        self.conversation.sources.extend((!agenda.is_empty()).then(|| "calendar".to_owned()));
        self.frame.system += &agenda;
        match self.converse(cancel) {
            Err(error) if error.is_fault() => return Err(error),
            Err(error) => self.answer.failure = Some(error.to_string()),
            Ok(()) => {}
        }
        self.conversation.close_open_calls("It was not carried out.");
        // A request that got no answer at all must not be acted on when the user next says something else.
        self.conversation.messages.pop_if(|last| matches!(last, Message::User(_)));
        if !self.answer.tasks.is_empty() {
            self.conversation.conditions.clear();
        }
        let Self { conversation, message, mut answer, mailbox, .. } = self;
        answer.effects = answer.reports.iter().flat_map(|report| report.effects.clone()).collect();
        answer.warnings.dedup();
        let (text, tasks) = (answer.answer.clone(), answer.tasks.clone());
        mailbox.call(move |this| {
            this.cx.atomically(|| {
                this.cx.store.add_turn(&chat::Turn { time: this.cx.now(), said: message.text, answer: text, tasks })?;
                this.keep_conversation(conversation)
            })
        })?;
        Ok(answer)
    }

    fn converse(&mut self, cancel: &CancelToken) -> Result<()> {
        loop {
            if let Some(why) = runaway(&self.conversation.messages, MAX_ROUNDS) {
                refuse!("{why}");
            }
            let prompt = self.conversation.fit(&self.frame, self.client.room());
            if prompt.most_tokens() > self.client.room() {
                self.answer.warnings.push(format!(
                    "Your preferences and this request take about {} tokens, more than fits in the model's context. All was sent, but the server may refuse it; shorten preferences.md, or raise `context` under [model].",
                    self.frame.most_tokens()
                ));
            }
            let mut show =
                |text: &str| _ = (!text.is_empty()).then(|| self.reply.show(Progress::Text(text.to_owned())));
            let completion =
                self.client.complete(&prompt, &mut show, cancel).map_err(|denied| Error::Refused(denied.why()))?;
            self.answer.warnings.extend(completion.warnings.clone());
            self.conversation.messages.push(completion.clone().into());
            if completion.calls.is_empty() {
                self.answer.answer = completion.text;
                return self.give_up_if_never_scheduled();
            }
            let conversation = self.conversation.clone();
            self.mailbox.call(|this| this.keep_conversation(conversation))?;
            for call in completion.calls.into_iter().take(MAX_CALLS_AT_ONCE) {
                if cancel.is_cancelled() {
                    refuse!("the turn was interrupted");
                }
                let result = self.result_of(&call, cancel)?;
                let (is_error, text) =
                    (result.is_err(), shorten(&result.unwrap_or_else(|why| why), MAX_RESULT_CHARACTERS));
                self.conversation.messages.push(Message::Result { call: call.id, text, is_error });
            }
            self.conversation.close_open_calls("Too many calls at once; this one was not carried out.");
        }
    }

    /// A model whose every call was refused may still say that all went well.
    fn give_up_if_never_scheduled(&self) -> Result<()> {
        match self.results.last() {
            Some((call, Err(why))) if self.answer.tasks.is_empty() && call.name != LOOK_UP => {
                refuse!("the model's call of {} was refused: {why}", call.name)
            }
            _ => Ok(()),
        }
    }

    /// The inner error is for the model to read.
    fn result_of(&mut self, call: &ToolCall, cancel: &CancelToken) -> Result<std::result::Result<String, String>> {
        if let Some((_, result)) =
            self.results.iter().find(|(known, _)| (&known.name, &known.arguments) == (&call.name, &call.arguments))
        {
            return Ok(result.clone());
        }
        let result = match self.carry_out(call, cancel) {
            Err(error) if error.is_fault() => return Err(error),
            result => result.map_err(|error| error.to_string()),
        };
        self.results.push((call.clone(), result.clone()));
        Ok(result)
    }

    fn carry_out(&mut self, call: &ToolCall, cancel: &CancelToken) -> Result<String> {
        let text = |field: &str| {
            call.arguments[field]
                .as_str()
                .map(str::to_owned)
                .ok_or_else(|| Error::Refused(format!("`{field}` must be a string")))
        };
        let given = |field: &str| text(field).ok().filter(|text| !text.trim().is_empty());
        let number = |field: &str| call.arguments[field].to_string().trim_matches('"').parse::<u32>().ok();
        match call.name.as_str() {
            LOOK_UP => {
                let (about, days) = (given("about"), number("days").unwrap_or(DAYS_LOOKED_UP));
                // They quote logs and output.
                self.conversation.sources.insert("Daylily's records".to_owned());
                self.mailbox.call(move |this| this.look_up(about.as_deref().map(str::trim), days))
            }
            REMIND => match number("cancel").filter(|_| given("when").is_none()) {
                Some(number) => {
                    let reminder = self.mailbox.call(move |this| this.notices.cancel_reminder(number))?;
                    self.answer.cancelled_reminders.push(reminder);
                    Ok("It is cancelled.".to_owned())
                }
                None => self.remind(text("text")?, text("when")?),
            },
            DELEGATE => {
                let plan = Plan::read(&call.arguments).map_err(|objection| Error::Refused(objection.0))?;
                let request = UserRequest {
                    message: self.message.clone(),
                    granted: self.granted.clone(),
                    conditions: self.conversation.conditions.clone(),
                    sources: self.conversation.sources.clone(),
                };
                self.await_task(move |this| this.delegation.delegate(&plan, request), cancel)
            }
            WRITE_PROCEDURE => {
                let name = text("name")?
                    .parse()
                    .map_err(|error: daylily_core::procedure::InvalidName| Error::Refused(error.to_string()))?;
                let request = format!("{}\n\nIn the user's words: {}", text("request")?, self.message.text);
                self.await_task(move |this| this.tasks.queue_draft(name, Purpose::Request(request)), cancel)
            }
            SEARCH_DAYS => {
                let words = text("words")?;
                let turns = self.mailbox.call(move |this| Ok(this.cx.store.search_turns(&words, TURNS_FOUND)?))?;
                self.conversation
                    .sources
                    .extend(turns.iter().any(|turn| !turn.tasks.is_empty()).then(|| "earlier days".to_owned()));
                let lines = turns.iter().map(|turn| {
                    format!(
                        "{:.0}: the user said \"{}\", and you \"{}\"",
                        turn.time,
                        shorten(&turn.said, 500),
                        shorten(&turn.answer, 800)
                    )
                });
                Ok(format!("{} found.{}", turns.len(), section("Oldest first", lines)))
            }
            other => refuse!("there is no tool {other}; delegate what touches the world"),
        }
    }

    fn remind(&mut self, text: String, when: String) -> Result<String> {
        let (reminder, is_daemon) =
            self.mailbox.call(move |this| Ok((this.notices.add_reminder(text, when.trim())?, this.cx.is_daemon())))?;
        let config = &self.client.host.config;
        let gaps = [
            (
                !is_daemon,
                "The daemon is not running, and a reminder is on time only if it is; see `daylily service install`.",
            ),
            (
                config.notify.is_empty(),
                "No [[notify]] channel is set, so a reminder shows only in `daylily status` and on the page.",
            ),
        ];
        self.answer.warnings.extend(gaps.into_iter().filter(|(is_so, _)| *is_so).map(|(_, gap)| gap.to_owned()));
        let told = format!("Set {}", reminder.describe(&config.zone()));
        self.answer.reminders.push(reminder);
        Ok(told)
    }

    /// Starts a task, and waits until it is over or has to wait.
    fn await_task(
        &mut self,
        start: impl FnOnce(&Coordinator) -> Result<TaskId> + Send + 'static,
        cancel: &CancelToken,
    ) -> Result<String> {
        let (reply, frames) = AnyReply::channel();
        let reply = reply.typed();
        let id = self.mailbox.call(move |this| start(this).inspect(|id| this.tasks.await_task(*id, &reply)))?;
        let report: RunReport = loop {
            match frames.recv_timeout(Duration::from_millis(100)) {
                Ok(Frame::Answer(answer)) => break answer?.decode()?,
                Ok(Frame::Progress(progress)) => self.reply.show(progress),
                Err(error) if cancel.is_cancelled() || error == std::sync::mpsc::RecvTimeoutError::Disconnected => {
                    if self.reply.is_abandoned() {
                        self.mailbox.call(move |this| this.tasks.abandon(id))?;
                    }
                    return Err(Error::Failed("the turn was interrupted".into()));
                }
                Err(_) => {}
            }
        };
        let sources = self.mailbox.call(move |this| {
            Ok(this.cx.find::<daylily_core::task::Task>(id)?.delegated().map(|delegated| delegated.sources.clone()))
        })?;
        self.conversation.sources.extend(sources.into_iter().flatten());
        let changes = |rows: &[crate::api::EffectRow]| {
            rows.iter().take(20).map(|row| format!("{} {}", row.op, row.path)).collect::<Vec<_>>()
        };
        let told = [
            format!("{id} is {}.", report.state),
            section("Why it is not done", report.reasons.clone()),
            if report.effects.is_empty() {
                "\nNo file changed.".to_owned()
            } else {
                section("Changed", changes(&report.effects))
            },
            section("Notes", report.remarks.clone()),
            format!("\n\n{}", report.stdout),
        ];
        self.answer.reports.retain(|known| known.task != Some(id));
        self.answer.reports.push(report);
        self.answer.tasks = self.answer.reports.iter().filter_map(|report| report.task).collect();
        Ok(told.concat())
    }
}
