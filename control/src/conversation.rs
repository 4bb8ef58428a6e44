//! The day's conversation: keeping it well formed, within the model's context, and from running away.

use std::collections::BTreeSet;

use daylily_core::{
    chat::{Message, Prompt},
    preferences::Binding,
    units::Period,
};
use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize};

/// Someone who spoke this recently is still in the middle of something.
const THREAD_HOLDS: Period = Period::seconds(30 * 60);
/// The same calls this often in a row are a loop.
const MAX_REPEATS: usize = 3;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Conversation {
    pub date: Date,
    pub messages: Vec<Message>,
    /// How many exchanges were left out to make room.
    pub left_out: usize,
    /// The untrusted sources whose text is in it.
    pub sources: BTreeSet<String>,
    pub spoke_at: Timestamp,
    /// It began with the last exchange of the day before.
    pub is_carried_over: bool,
    /// What the user has ruled out since the last task, for the next one.
    #[serde(default)]
    pub conditions: Vec<Binding>,
}

impl Conversation {
    /// As it stands today. A new day starts empty, but for an exchange that was under way at midnight.
    pub fn on(mut self, today: Date, now: Timestamp) -> Self {
        if self.date == today {
            return self;
        }
        let last = self.messages.iter().rposition(|message| matches!(message, Message::User(_)));
        match last.filter(|_| (self.spoke_at..THREAD_HOLDS.after(self.spoke_at)).contains(&now)) {
            Some(last) => Self {
                date: today,
                messages: self.messages.split_off(last),
                left_out: 0,
                is_carried_over: true,
                ..self
            },
            None => Self { date: today, ..Self::default() },
        }
    }

    /// Gives each call that was cut off a result, without which no server accepts the conversation.
    pub fn close_open_calls(&mut self, result: &str) {
        let Some(last) = self.messages.iter().rposition(|message| !matches!(message, Message::Result { .. })) else {
            return;
        };
        let Message::Assistant { calls, .. } = &self.messages[last] else { return };
        let open = calls.iter().skip(self.messages.len() - last - 1);
        let results: Vec<_> = open
            .map(|call| Message::Result { call: call.id.clone(), text: result.to_owned(), is_error: true })
            .collect();
        self.messages.extend(results);
    }

    /// Leaves out the oldest exchanges, whole, until it fits. The rules are in `frame`, and so are never shortened.
    pub fn fit(&mut self, frame: &Prompt, tokens: u64) -> Prompt {
        loop {
            let prompt = Prompt { messages: self.messages.clone(), ..frame.clone() };
            let second = self.messages.iter().skip(1).position(|message| matches!(message, Message::User(_)));
            let Some(second) = second.filter(|_| prompt.most_tokens() > tokens) else { return prompt };
            self.messages.drain(..=second);
            self.left_out += 1;
        }
    }
}

/// Why a model must not be asked again, if it is going in circles or has used its rounds, since the user last spoke.
pub fn runaway(messages: &[Message], max_rounds: usize) -> Option<String> {
    let since_user = messages.iter().rev().take_while(|message| !matches!(message, Message::User(_)));
    let rounds = since_user.filter_map(|message| match message {
        Message::Assistant { calls, .. } => {
            Some(calls.iter().map(|call| (&call.name, &call.arguments)).collect::<Vec<_>>())
        }
        _ => None,
    });
    let rounds: Vec<_> = rounds.collect();
    let last = rounds.first()?;
    if rounds.iter().take_while(|round| *round == last).count() >= MAX_REPEATS {
        return Some(format!(
            "the model repeated the same call of {} {MAX_REPEATS} times, so it was stopped",
            last.first()?.0
        ));
    }
    (rounds.len() >= max_rounds)
        .then(|| format!("the model had not finished after {max_rounds} rounds of tool calls, so it was stopped"))
}

/// How many of one text's telling words are in the other.
pub fn shared_words(one: &str, other: &str) -> usize {
    let words = |text: &str| -> BTreeSet<String> {
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() >= 4).map(str::to_lowercase).collect()
    };
    words(one).intersection(&words(other)).count()
}
