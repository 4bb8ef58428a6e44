//! What the coordinator starts from, as it is told and as the user is shown.

use std::{cmp::Reverse, rc::Rc};

use daylily_connectors::calendar;
use daylily_control::{
    briefing::{self, section},
    conversation::{Conversation, shared_words},
};
use daylily_core::{
    cancel::CancelToken,
    chat::{Message, Prompt},
    procedure::Procedure,
    task::Task,
    words::{count, excerpt},
};
use daylily_executors::Host;
use jiff::civil::Date;

use super::Coordinator;
use crate::{
    Result,
    api::{TaskRow, Today},
    reply::Reply,
};

const MAX_LISTED: usize = 10;
/// For the names of the procedures that the message has nothing to do with.
const OTHER_NAMES_BYTES: usize = 120;
const MAX_EVENTS: usize = 30;
const FAILURES_SEARCHED: u32 = 200;
const FAILURES_SHOWN: usize = 3;

/// Returns the day's events, then what kept a calendar from being read.
pub(super) fn agenda_of(host: &Host, day: Date, cancel: &CancelToken) -> Vec<String> {
    let (agenda, zone) = (calendar::agenda(host, day, day, cancel), host.config.zone());
    agenda
        .events
        .iter()
        .take(MAX_EVENTS)
        .map(|event| excerpt(&event.describe(&zone), 200))
        .chain(agenda.problems)
        .collect()
}

impl Coordinator {
    fn open_tasks(&self) -> Result<Vec<Task>> {
        self.tasks.with_tickets(|tickets| {
            tickets.rev().take(MAX_LISTED).rev().map(|ticket| self.cx.find(ticket.task)).collect()
        })
    }

    /// Those that share words with the message are described. The request stays small however many others there are.
    fn procedures_for(&self, words: &str) -> Vec<String> {
        let mut all = self.catalog.all();
        let described = |it: &Rc<Procedure>| format!("{}: {}", it.name, excerpt(&it.manifest().description, 80));
        let likeness =
            |it: &Rc<Procedure>| shared_words(words, &described(it)) + usize::from(words.contains(it.name.as_str()));
        all.sort_by_cached_key(|it| Reverse(likeness(it)));
        let (alike, others) = all.split_at(all.iter().take(MAX_LISTED).take_while(|it| likeness(it) > 0).count());
        let names: Vec<_> = others.iter().map(|it| it.name.as_str()).collect();
        let others = Some(names.join(", ")).filter(|line| line.len() <= OTHER_NAMES_BYTES);
        let others = others.unwrap_or_else(|| format!("{} more, which look_up lists", names.len()));
        alike.iter().map(described).chain((!names.is_empty()).then_some(others)).collect()
    }

    /// Returns all of a request but its messages and the calendar. It is made anew for each turn, so an edit holds at
    /// once.
    pub fn frame(&self, words: &str, conversation: &Conversation) -> Result<Prompt> {
        let procedures = self.procedures_for(words);
        // A task of today's that ended after its turn did is news to the conversation.
        let is_news = |task: &Task| {
            task.delegated().is_some()
                && task.state.is_over()
                && task.steps.last().is_some_and(|step| {
                    step.time > conversation.spoke_at && self.cx.zone().to_datetime(step.time).date() == self.cx.today()
                })
        };
        let ended = self.cx.store.latest::<Task>(Some(MAX_LISTED as u32))?.into_iter().filter(is_news);
        let tasks = self
            .open_tasks()?
            .into_iter()
            .chain(ended)
            .map(|task| format!("{} is {}: {}", task.id, task.state, excerpt(&task.package.objective, 100)));

        let mut failures = self.cx.store.step_failures(Some(FAILURES_SEARCHED))?;
        failures.retain(|failure| shared_words(words, &failure.instruction) >= 2);
        let failures = failures
            .iter()
            .rev()
            .take(FAILURES_SHOWN)
            .map(|it| format!("{}: {}", excerpt(&it.instruction, 100), it.snapshot.preview));
        let shortened = (conversation.left_out > 0).then(|| {
            format!(
                "\n\n{} of today are left out; search_days finds them.",
                count(conversation.left_out, "earlier exchange")
            )
        });
        let system = [
            briefing::for_coordinator(&self.policy.in_force(), &self.cx.host().config),
            section("Procedures", procedures),
            section("Tasks", tasks),
            section("Steps like this that failed before", failures),
            shortened.unwrap_or_default(),
            self.cx.now().to_zoned_datetime(self.cx.zone()).strftime("\n\nIt is %A %Y-%m-%d %H:%M.").to_string(),
        ];
        Ok(Prompt { system: system.concat(), messages: Vec::new(), tools: briefing::coordinator_tools() })
    }

    pub fn show_today(&self, reply: &Reply<Today>) -> Result<()> {
        let conversation = self.conversation()?;
        let mut said = conversation
            .messages
            .iter()
            .filter_map(|message| if let Message::User(words) = message { Some(words.clone()) } else { None });
        let today = Today {
            date: self.cx.today(),
            preferences: self.preferences.list_in_force()?,
            open_tasks: self.open_tasks()?.iter().map(TaskRow::from).collect(),
            events: Vec::new(),
            last_night: self.preferences.day()?.last_night,
            carried_over: said.clone().next().filter(|_| conversation.is_carried_over),
            exchanges: said.by_ref().count() + conversation.left_out,
            model: self.cx.host().config.model.as_ref().map(|model| model.name.clone()),
            spending: self.models.spending()?,
        };
        self.workers.answer_later(reply, move |host, cancel| {
            Ok(Today { events: agenda_of(host, today.date, cancel), ..today })
        });
        Ok(())
    }
}
