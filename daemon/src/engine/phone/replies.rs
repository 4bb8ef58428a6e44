//! Taking a reply: checking a tap, carrying it out, and saying what came of it.

use daylily_connectors::notify::{Incoming, ReplyContent};
use daylily_control::phone::{Buttons, Command, STRAY_ANSWER_PACE, TEST_BUTTON};
use daylily_core::{
    config::{Channel, Medium},
    review::{Decision, Ruling},
};
use daylily_store::{Fact, FactKind};
use serde::{Deserialize, Serialize};

use super::{Phone, cards::SentButtons, wording};
use crate::{
    Result,
    api::Done,
    engine::notices::Answer,
    error::{fault_in, refuse},
};

/// The last reply that was taken from a channel.
#[derive(Serialize, Deserialize)]
pub(super) struct ReplyPosition(pub String);

impl Fact for ReplyPosition {
    const KIND: FactKind = FactKind::ReplyPosition;
}

impl Phone {
    pub(super) fn take_reply(&self, channel: &Channel, Incoming { position, said }: Incoming) -> Result<()> {
        let tap = if let ReplyContent::Tap(secret) = &said { self.find_button(channel, secret)? } else { None };
        // A decision writes files between transactions of its own, so it comes before this one.
        let decided = tap.map(|(buttons, ruling)| (self.carry_out(channel, &buttons, ruling), buttons));
        decided.iter().try_for_each(|(outcome, _)| fault_in(outcome))?;
        self.cx.atomically(|| {
            self.cx.store.set_fact(&channel.id().to_string(), &ReplyPosition(position))?;
            match (decided, said) {
                (Some((outcome, buttons)), _) => self.answer_tap(channel, buttons, outcome),
                (None, ReplyContent::Tap(data)) => match Command::read(&data) {
                    Some(diff @ Command::Diff(_)) if channel.by == Medium::Telegram => self.obey(channel, diff),
                    _ => self.answer_stray(channel, &data),
                },
                (None, ReplyContent::Words(words)) => match Command::read(&words) {
                    Some(command) => self.obey(channel, command),
                    None => self.say(channel, "commands", wording::HELP),
                },
                (None, ReplyContent::Forwarded) => self.say(channel, "not done", wording::FORWARDED),
            }
        })
    }

    pub(super) fn say(&self, channel: &Channel, subject: &str, text: &str) -> Result<()> {
        self.notices.answer(channel, subject, wording::safe(text), Answer::Words)
    }

    fn find_button(&self, channel: &Channel, secret: &str) -> Result<Option<(Buttons, Ruling)>> {
        let mut sent = self.cx.store.facts()?.into_iter();
        Ok(sent.find_map(|SentButtons(it)| it.ruling_for(channel.id(), secret).map(|ruling| (it, ruling))))
    }

    fn carry_out(&self, channel: &Channel, buttons: &Buttons, ruling: Ruling) -> Result<Done> {
        let item = self.review.item(buttons.item)?;
        if let Err(refusal) = buttons.check(item.state, self.review.content(item.id)?, self.cx.now()) {
            refuse!("{refusal}");
        }
        if let Some(why) = self.why_not_by_phone(&item)? {
            refuse!("{why}");
        }
        self.review.decide(item.id, ruling, &channel.label())
    }

    /// The secret has been published, so it is spent whatever came of it. An item that still waits gets new buttons.
    fn answer_tap(&self, channel: &Channel, buttons: Buttons, outcome: Result<Done>) -> Result<()> {
        let (id, was_spent) = (buttons.item, buttons.is_spent);
        self.cx.store.set_fact(&buttons.reject.clone(), &SentButtons(Buttons { is_spent: true, ..buttons }))?;
        match outcome {
            Ok(done) => self.say(channel, &id.to_string(), &done.messages.join("\n")),
            Err(why) => {
                let is_open = !was_spent && self.review.item(id).is_ok_and(|item| item.state == Decision::Pending);
                let answer = if is_open { Answer::Card(id) } else { Answer::Words };
                self.notices.answer(
                    channel,
                    &id.to_string(),
                    wording::safe(&format!("This tap changes nothing: {why}.")),
                    answer,
                )
            }
        }
    }

    /// What it says is never repeated, since anyone may have sent it.
    fn answer_stray(&self, channel: &Channel, data: &str) -> Result<()> {
        let now = self.cx.now();
        if self.stray_answered_at.get().is_some_and(|last| (last..STRAY_ANSWER_PACE.after(last)).contains(&now)) {
            return Ok(());
        }
        self.stray_answered_at.set(Some(now));
        match data {
            TEST_BUTTON => self.say(channel, "test", "The buttons work."),
            _ => self.say(channel, "not done", "A reply came that is none of Daylily's buttons. It changes nothing."),
        }
    }
}
