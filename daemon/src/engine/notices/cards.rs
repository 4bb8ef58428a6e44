//! Notices for the channels that take replies: those that carry a review item, and answers.

use daylily_connectors::notify::Button;
use daylily_core::{
    config::Channel,
    id::{ReviewId, TaskId},
    review::Notice,
};
use daylily_signal_schema::Fingerprint;

use super::Notices;
use crate::Result;

/// What is sent in place of a notice's text.
pub struct Card {
    pub text: String,
    pub buttons: Vec<Button>,
}

/// Only a higher part knows review items, so it is handed in when notices leave.
pub trait Cards {
    /// Returns whether there is nothing about the item that is worth waiting for.
    fn is_ready(&self, notice: &Notice) -> Result<bool>;

    /// Returns `None` unless the notice is of an item that still waits.
    fn card(&self, notice: &Notice, channel: &Channel) -> Result<Option<Card>>;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Words,
    Code,
    Card(ReviewId),
}

impl Notices {
    /// This is for a notice of something that the user can decide.
    pub fn notify_of_item(&self, item: ReviewId, tasks: &[TaskId], subject: &str, text: String) -> Result<()> {
        self.post(Notice { item: Some(item), ..self.draft(tasks, subject, text)? }, |_| true)
    }

    /// The same, for what the other channels have had their one notice of.
    pub fn notify_phones(&self, item: ReviewId, tasks: &[TaskId], subject: &str, text: String) -> Result<()> {
        self.post(Notice { item: Some(item), ..self.draft(tasks, subject, text)? }, Channel::takes_replies)
    }

    /// It goes only to the channel that asked, and neither quiet hours nor muting hold it back.
    pub fn answer(&self, channel: &Channel, subject: &str, text: String, answer: Answer) -> Result<()> {
        let item = if let Answer::Card(item) = answer { Some(item) } else { None };
        let notice =
            Notice { item, is_answer: true, is_code: answer == Answer::Code, ..self.draft(&[], subject, text)? };
        self.post(notice, |other| other.id() == channel.id())
    }

    /// Has a notice of one of `old` carry `new`, if no phone has got it yet. Returns whether there was one.
    pub fn replace_item(&self, old: &[ReviewId], new: ReviewId) -> Result<bool> {
        let host = self.cx.host();
        let is_unsent = |notice: &Notice| {
            let mut phones = host.config.notify.iter().filter(|channel| channel.takes_replies());
            phones.all(|phone| notice.is_due_by(phone.id()) && !self.is_leaving(notice, phone))
        };
        let mut waiting = self.cx.store.open_records::<Notice>()?.into_iter().filter(|notice| !notice.is_answer);
        match waiting.find(|notice| notice.item.is_some_and(|item| old.contains(&item)) && is_unsent(notice)) {
            Some(notice) => Ok(self.cx.store.save(&Notice { item: Some(new), ..notice }).map(|()| true)?),
            None => Ok(false),
        }
    }

    fn is_leaving(&self, notice: &Notice, channel: &Channel) -> bool {
        self.is_delivering() && self.leaving.borrow().contains(&(notice.id, channel.id()))
    }

    pub fn set_reply_problem(&self, channel: Fingerprint, problem: Option<String>) {
        match problem {
            Some(problem) => self.reply_problems.borrow_mut().insert(channel, problem),
            None => self.reply_problems.borrow_mut().remove(&channel),
        };
    }
}
