//! What the user says in a paired chat.

use daylily_control::phone::Command;
use daylily_core::{config::Channel, id::ReviewId, words::count};

use super::{Phone, wording};
use crate::{
    Result,
    api::{Request, request},
    engine::{notices::Answer, shared::Halt},
    error::{fault_in, refuse},
};

const MAX_CARDS: usize = 5;
const MAX_PAGES: usize = 5;

impl Phone {
    /// It is called in the transaction that marks the message as taken.
    pub(super) fn obey(&self, channel: &Channel, command: Command) -> Result<()> {
        let obeyed = match command {
            Command::Status => {
                self.request(channel, "status", request::Status, |status| wording::status(&status));
                Ok(())
            }
            Command::Ask(text) => {
                let (ask, zone) = (request::Ask { message: text.into(), grants: Default::default() }, self.cx.zone());
                self.request(channel, "answer", ask, move |answer| wording::answer(&answer, &zone));
                Ok(())
            }
            Command::Halt => self.halt(channel),
            Command::Review => self.send_cards(channel),
            Command::Diff(id) => self.send_diff(channel, id),
            Command::Tell(text) => self.tell(channel, &text),
        };
        fault_in(&obeyed)?;
        obeyed.or_else(|why| self.say(channel, "not done", &why.to_string()))
    }

    /// Asks the engine as any other face does, and sends the answer when it comes.
    fn request<R: Request + Send + 'static>(
        &self,
        channel: &Channel,
        subject: &'static str,
        request: R,
        word: impl FnOnce(R::Answer) -> String + Send + 'static,
    ) {
        let (channel, requester) = (channel.clone(), self.requester.clone());
        self.workers.spawn_delivery(
            move |_, _| requester.call(request).map(word),
            move |this, answer| match answer {
                Ok(text) => this.cx.atomically(|| this.send_pages(&channel, subject, &text, Answer::Words)),
                Err(why) => this.say(&channel, "not done", &why.to_string()),
            },
        );
    }

    fn halt(&self, channel: &Channel) -> Result<()> {
        self.request(channel, "halt", request::Halt, |done| done.messages.join("\n"));
        // The message will not come again, so the halt must outlast a crash from here on.
        self.cx.store.set_fact("", &self.cx.halt().unwrap_or(Halt::new(self.cx.now(), None)))?;
        self.cx.journal("daylily", &format!("a halt came from {}", channel.label()))
    }

    fn tell(&self, channel: &Channel, text: &str) -> Result<()> {
        let heard = self.preferences.tell(text, false)?;
        self.cx.journal(self.cx.today(), &format!("the note came from {}", channel.label()))?;
        self.say(channel, "noted", &wording::heard(&heard))?;
        let mut questions = heard.questions.iter().map(|it| Answer::Card(ReviewId::Question(it.id)));
        questions.try_for_each(|card| self.notices.answer(channel, "question", String::new(), card))
    }

    fn send_cards(&self, channel: &Channel) -> Result<()> {
        let mut items = self.review.inbox()?;
        items.sort_by_key(|item| item.is_trouble);
        for item in items.iter().take(MAX_CARDS) {
            self.notices.answer(channel, &item.subject, String::new(), Answer::Card(item.id))?;
        }
        match items.len() {
            0 => self.say(channel, "review", "Nothing waits for you."),
            1..=MAX_CARDS => Ok(()),
            all => self.say(channel, "review", &format!("Behind these: {}.", count(all - MAX_CARDS, "more item"))),
        }
    }

    fn send_diff(&self, channel: &Channel, id: ReviewId) -> Result<()> {
        let Some(diff) = wording::changes(&self.review.item(id)?) else { refuse!("{id} has no diff") };
        self.send_pages(channel, &format!("diff of {id}"), &diff, Answer::Code)
    }

    fn send_pages(&self, channel: &Channel, subject: &str, text: &str, answer: Answer) -> Result<()> {
        let text = wording::safe(text);
        let pages = wording::pages(&text);
        for (place, page) in pages.iter().enumerate().take(MAX_PAGES) {
            let number = if pages.len() > 1 { format!(", {} of {}", place + 1, pages.len()) } else { String::new() };
            self.notices.answer(channel, &format!("{subject}{number}"), (*page).to_owned(), answer)?;
        }
        if pages.len() > MAX_PAGES {
            self.say(channel, subject, "The rest is too long to send. Read it on the machine.")?;
        }
        Ok(())
    }
}
