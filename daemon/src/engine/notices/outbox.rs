//! The stored outbox, and quiet hours.
//!
//! A channel is served in rounds. A round takes all that waits for the channel, and after a failure the whole channel
//! pauses, so that a server which asked for a pause gets one.

use std::{
    collections::{BTreeMap, BTreeSet},
    thread,
};

use daylily_control::{jumps::moved, notices as rules};
use daylily_core::{
    config::Channel,
    id::TaskId,
    review::{Delivery, Notice},
    units::Period,
    words::{count, visible},
};
use daylily_signal_schema::Fingerprint;
use daylily_store::{Fact, FactKind};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{
    Cards, Notices,
    batches::{Round, SentBatches},
};
use crate::Result;

/// This is how far back `doctor` looks for notices that were given up.
const RECENT_NOTICES: u32 = 200;
/// A digest has no buttons, so this many items at once come as messages of their own.
const MAX_CARDS: usize = 10;
/// This is how soon a notice that waits for its item is looked at again.
const LOOK_AGAIN: Period = Period::seconds(1);

/// These are the channels that were configured when the outbox was last looked at.
#[derive(Default, Serialize, Deserialize)]
struct Channels(BTreeSet<Fingerprint>);

impl Fact for Channels {
    const KIND: FactKind = FactKind::Channels;
}

impl Notices {
    /// Returns when the outbox or the ping next needs the engine. A delivery that is under way wakes it by ending.
    pub fn next_due(&self) -> Option<Timestamp> {
        let notices = self.due.get().filter(|_| !self.is_delivering());
        notices
            .into_iter()
            .chain(self.cx.host().config.ping.as_ref().filter(|_| self.cx.is_daemon()).map(|_| self.ping_due.get()))
            .min()
    }

    pub fn notify(&self, subject: &str, text: String) -> Result<()> {
        self.notify_of(&[], subject, text)
    }

    /// This is for a notice that tells of tasks, and so is forgotten with them.
    pub fn notify_of(&self, tasks: &[TaskId], subject: &str, text: String) -> Result<()> {
        self.post(self.draft(tasks, subject, text)?, |_| true)
    }

    pub(super) fn draft(&self, tasks: &[TaskId], subject: &str, text: String) -> Result<Notice> {
        Ok(Notice {
            id: self.cx.store.next_id::<Notice>()?,
            time: self.cx.now(),
            subject: subject.to_owned(),
            text,
            tasks: Some(tasks.to_vec()),
            item: None,
            is_answer: false,
            is_code: false,
            is_muted: false,
            undelivered: Vec::new(),
            is_given_up: false,
        })
    }

    pub(super) fn post(&self, notice: Notice, is_for: impl Fn(&Channel) -> bool) -> Result<()> {
        if !notice.is_answer {
            tracing::info!("{}: {}", visible(&notice.subject), visible(&notice.text));
        }
        let (is_muted, config) = (self.is_muted(&notice), &self.cx.host().config);
        let channels = config.notify.iter().filter(|channel| !is_muted && is_for(channel));
        let undelivered = channels.map(|channel| first_delivery(channel.id(), notice.time)).collect();
        self.due.set(Some(notice.time));
        Ok(self.cx.store.save(&Notice { is_muted, undelivered, ..notice })?)
    }

    fn is_muted(&self, notice: &Notice) -> bool {
        !notice.is_answer && rules::is_muted(&self.policy.bindings(), &notice.subject, &notice.text)
    }

    /// Returns the latest notices, without the answers to replies.
    pub fn latest(&self, limit: u32) -> Result<Vec<Notice>> {
        Ok(self.cx.store.latest::<Notice>(Some(limit))?.into_iter().filter(|notice| !notice.is_answer).collect())
    }

    fn quiet_until(&self) -> Option<Timestamp> {
        let now = self.cx.now().to_zoned_datetime(self.cx.zone());
        self.policy.bindings().iter().filter_map(|binding| binding.quiet_until(&now)).max()
    }

    pub fn deliver_if_due(&self, cards: &dyn Cards) -> Result<()> {
        let now = self.cx.now();
        if self.due.get().is_none_or(|due| due > now) || self.is_delivering() {
            return Ok(());
        }
        self.follow_edited_channels()?;
        let next_reminder = self.send_due_reminders()?;
        let (waiting, quiet_until) = (self.still_wanted()?, self.quiet_until().filter(|until| *until > now));
        let (mut rounds, mut later) = (Vec::<Round>::new(), Vec::from_iter(next_reminder));
        self.leaving.take();
        for channel in &self.cx.host().config.notify {
            if let Some(due) =
                rules::paused_until(waiting.iter().filter_map(|notice| delivery_by(channel, notice)), now)
            {
                later.push(due);
                continue;
            }
            let mut own = Vec::new();
            for notice in waiting.iter().filter(|notice| notice.is_due_by(channel.id())) {
                match quiet_until {
                    _ if notice.is_answer => own.push(notice),
                    Some(until) => later.push(until),
                    None if channel.takes_replies() && !cards.is_ready(notice)? => later.push(LOOK_AGAIN.after(now)),
                    None => own.push(notice),
                }
            }
            if !own.is_empty() && rounds.iter().all(|round| round.channel.id() != channel.id()) {
                rounds.push(self.begin_round(channel, &own, cards)?);
            }
        }
        self.due.set(later.into_iter().min());
        if rounds.is_empty() {
            return Ok(());
        }
        let worker = self.workers.spawn_delivery(
            move |host, cancel| {
                thread::scope(|scope| rounds.iter_mut().for_each(|round| _ = scope.spawn(|| round.send(host, cancel))));
                rounds
            },
            |this, rounds| {
                this.wake();
                this.cx.atomically(|| rounds.iter().try_for_each(|round| this.round_ended(round)))
            },
        );
        self.delivery.set(Some(worker.id));
        Ok(())
    }

    fn begin_round(&self, channel: &Channel, notices: &[&Notice], cards: &dyn Cards) -> Result<Round> {
        self.cx.atomically(|| {
            let mut made = BTreeMap::new();
            for notice in notices.iter().filter(|_| channel.takes_replies()) {
                if notice.is_answer || made.len() < MAX_CARDS {
                    made.extend(cards.card(notice, channel)?.map(|card| (notice.id, card)));
                }
            }
            let key = channel.id().to_string();
            let sent = self.cx.store.fact::<SentBatches>(&key)?.unwrap_or_default();
            let round = Round::new(channel, sent, notices, made, self.cx.now());
            self.cx.store.set_fact(&key, &round.sent())?;
            self.leaving.borrow_mut().extend(notices.iter().map(|notice| (notice.id, channel.id())));
            Ok(round)
        })
    }

    pub(super) fn is_delivering(&self) -> bool {
        self.delivery.get().is_some_and(|worker| self.workers.pool().is_running(worker))
    }

    /// Has the outbox looked at again, because what may be sent, or when, has changed.
    pub fn wake(&self) {
        self.due.set(Some(self.cx.now()));
    }

    /// When one channel takes another's place, as when a wrong address is mended, it takes what waits for that too.
    fn follow_edited_channels(&self) -> Result<()> {
        let Channels(was) = self.cx.store.fact("")?.unwrap_or_default();
        let is: BTreeSet<_> = self.cx.host().config.notify.iter().map(Channel::id).collect();
        if is == was {
            return Ok(());
        }
        let (gone, new, now) = (&was - &is, &is - &was, self.cx.now());
        self.cx.atomically(|| {
            let mut waiting = self.cx.store.open_records::<Notice>()?;
            // An answer is for whoever asked, and for no one who takes their place.
            waiting.retain(|notice| {
                !notice.is_answer && notice.undelivered.iter().any(|delivery| gone.contains(&delivery.channel))
            });
            for mut notice in waiting {
                notice.undelivered.retain(|delivery| !new.contains(&delivery.channel));
                notice.undelivered.extend(new.iter().map(|channel| first_delivery(*channel, now)));
                self.cx.store.save(&notice)?;
            }
            Ok(self.cx.store.set_fact("", &Channels(is))?)
        })
    }

    /// Returns what waits, less what has since been muted, has lost its channel, or has failed for too long.
    fn still_wanted(&self) -> Result<Vec<Notice>> {
        let (mut waiting, channels) = (self.cx.store.open_records::<Notice>()?, &self.cx.host().config.notify);
        for notice in &mut waiting {
            let before = notice.undelivered.len();
            notice.is_muted = self.is_muted(notice);
            notice.undelivered.retain(|it| !notice.is_muted && channels.iter().any(|own| own.id() == it.channel));
            notice.is_given_up = rules::is_given_up(notice, self.cx.now());
            if notice.is_given_up || notice.undelivered.len() != before {
                self.cx.store.save(notice)?;
            }
        }
        waiting.retain(|notice| !notice.is_given_up);
        Ok(waiting)
    }

    fn round_ended(&self, round: &Round) -> Result<()> {
        let (channel, now) = (round.channel.id(), self.cx.now());
        self.cx.store.set_fact(&channel.to_string(), &round.sent())?;
        for (id, failure) in round.outcomes() {
            let Some(mut notice) = self.cx.store.get::<Notice>(id)? else { continue };
            match failure {
                None => notice.undelivered.retain(|delivery| delivery.channel != channel),
                Some(failure) => {
                    let requested = Period(failure.retry_after.unwrap_or_default());
                    for delivery in notice.undelivered.iter_mut().filter(|delivery| delivery.channel == channel) {
                        rules::put_off(delivery, requested, now);
                        delivery.problem = Some(format!("delivery to {} failed: {failure}", round.channel.label()));
                    }
                }
            }
            // An answer may quote a diff or a model, and nothing shows it again.
            if notice.is_answer && notice.undelivered.is_empty() {
                notice.text.clear();
            }
            self.cx.store.save(&notice)?;
        }
        Ok(())
    }

    pub fn delivery_problems(&self) -> Result<Vec<String>> {
        let waiting = self.cx.store.open_records::<Notice>()?;
        let config = &self.cx.host().config;
        let problems = config.notify.iter().filter_map(|channel| {
            let own: Vec<_> = waiting.iter().filter_map(|notice| delivery_by(channel, notice)).collect();
            let problem = own.iter().rev().find_map(|delivery| delivery.problem.as_ref())?;
            Some(format!("{problem}; {} will be tried again", count(own.len(), "notice")))
        });
        Ok(problems
            .chain(self.reply_problems.borrow().values().cloned())
            .chain(self.ping_problem.borrow().clone())
            .collect())
    }

    pub fn lately_given_up(&self) -> Result<usize> {
        let notices = self.cx.store.latest::<Notice>(Some(RECENT_NOTICES))?;
        Ok(notices.iter().filter(|notice| notice.is_given_up && !notice.undelivered.is_empty()).count())
    }

    pub fn move_deliveries(&self, by: SignedDuration) -> Result<()> {
        self.wake();
        for mut notice in self.cx.store.open_records::<Notice>()? {
            notice.undelivered.iter_mut().for_each(|delivery| delivery.due = moved(delivery.due, by));
            self.cx.store.save(&notice)?;
        }
        Ok(())
    }
}

fn first_delivery(channel: Fingerprint, due: Timestamp) -> Delivery {
    Delivery { channel, due, attempts: 0, problem: None }
}

fn delivery_by<'a>(channel: &Channel, notice: &'a Notice) -> Option<&'a Delivery> {
    notice.undelivered.iter().find(|delivery| delivery.channel == channel.id())
}
