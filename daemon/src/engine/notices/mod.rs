//! Telling the user: the stored outbox, quiet hours, and the ping that shows that Daylily is alive.
//!
//! A channel is served in rounds. A round takes all that waits for the channel, and after a failure the whole channel
//! pauses, so that a server which asked for a pause gets one.

mod letters;

use std::{collections::BTreeSet, sync::Arc, thread};

use daylily_connectors::notify::ping;
use daylily_core::{
    config::Channel,
    id::TaskId,
    review::{Delivery, Notice},
    units::Period,
    words::{count, visible},
};
use daylily_signal_schema::Fingerprint;
use daylily_store::Fact;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use self::letters::{Round, Sealed};
use super::Engine;
use crate::Result;

const GIVE_UP_AFTER: Period = Period::hours(7 * 24);
const LONGEST_PAUSE: Period = Period::seconds(600);
/// How far back `doctor` looks for notices that were given up.
const RECENT_NOTICES: u32 = 200;

/// The ids of those that were configured when the outbox was last looked at.
#[derive(Default, Serialize, Deserialize)]
struct Channels(BTreeSet<Fingerprint>);

impl Fact for Channels {
    const KIND: &str = "channels";
}

#[derive(Default)]
pub struct Outbox {
    /// `None` while nothing waits.
    pub due: Option<Timestamp>,
    /// The worker that is delivering holds a copy.
    courier: Arc<()>,
    pub ping_due: Timestamp,
    pub ping_problem: Option<String>,
}

impl Engine {
    /// When the outbox or the ping next needs the engine. A delivery that is under way wakes it by ending.
    pub(super) fn next_post(&self) -> Option<Timestamp> {
        let notices = self.outbox.due.filter(|_| Arc::strong_count(&self.outbox.courier) == 1);
        notices
            .into_iter()
            .chain(self.host.config.ping.as_ref().filter(|_| self.is_daemon()).map(|_| self.outbox.ping_due))
            .min()
    }

    pub(super) fn notify(&mut self, subject: &str, text: String) -> Result<()> {
        self.notify_of(&[], subject, text)
    }

    /// For a notice that tells of tasks, and so is forgotten with them.
    pub(super) fn notify_of(&mut self, tasks: &[TaskId], subject: &str, text: String) -> Result<()> {
        tracing::info!("{}: {}", visible(subject), visible(&text));
        let (now, is_muted) = (self.now(), self.is_muted(subject, &text));
        let channels = self.host.config.notify.iter().filter(|_| !is_muted);
        let undelivered = channels.map(|channel| first_delivery(channel.id(), now)).collect();
        self.outbox.due = Some(now);
        Ok(self.store.save(&Notice {
            id: self.store.next_id::<Notice>()?,
            time: now,
            subject: subject.to_owned(),
            text,
            tasks: Some(tasks.to_vec()),
            is_muted,
            undelivered,
            is_given_up: false,
        })?)
    }

    fn is_muted(&self, subject: &str, text: &str) -> bool {
        self.mind.bindings.iter().any(|binding| binding.silences(subject, text))
    }

    fn quiet_until(&self) -> Option<Timestamp> {
        let now = self.now().to_zoned_datetime(self.zone());
        self.mind.bindings.iter().filter_map(|binding| binding.quiet_until(&now)).max()
    }

    pub(super) fn deliver_notices(&mut self) -> Result<()> {
        let now = self.now();
        if self.outbox.due.is_none_or(|due| due > now) || Arc::strong_count(&self.outbox.courier) > 1 {
            return Ok(());
        }
        self.follow_edited_channels()?;
        let (waiting, quiet_until) = (self.still_wanted()?, self.quiet_until());
        let (mut rounds, mut later) = (Vec::<Round>::new(), Vec::new());
        for channel in &self.host.config.notify {
            let own: Vec<_> = waiting.iter().filter(|notice| delivery_by(channel, notice).is_some()).collect();
            let failed = own.iter().filter_map(|notice| delivery_by(channel, notice)).filter(|it| it.attempts > 0);
            match failed.map(|delivery| delivery.due).chain(quiet_until).max() {
                _ if own.is_empty() || rounds.iter().any(|round| round.channel.id() == channel.id()) => {}
                Some(due) if due > now => later.push(due),
                _ => {
                    let key = channel.id().to_string();
                    let round = Round::new(channel, self.store.fact::<Sealed>(&key)?.unwrap_or_default(), &own, now);
                    self.store.set_fact(&key, &round.sealed())?;
                    rounds.push(round);
                }
            }
        }
        self.outbox.due = later.into_iter().min();
        if rounds.is_empty() {
            return Ok(());
        }
        let courier = self.outbox.courier.clone();
        self.spawn_untethered(
            move |host, cancel| {
                thread::scope(|scope| rounds.iter_mut().for_each(|round| _ = scope.spawn(|| round.send(host, cancel))));
                (rounds, courier)
            },
            |engine, (rounds, _)| {
                engine.outbox.due = Some(engine.now());
                engine.atomically(|engine| rounds.iter().try_for_each(|round| engine.round_ended(round)))
            },
        );
        Ok(())
    }

    /// When one channel takes another's place, as when a wrong address is mended, it takes what waits for that too.
    fn follow_edited_channels(&mut self) -> Result<()> {
        let Channels(was) = self.store.fact("")?.unwrap_or_default();
        let is: BTreeSet<_> = self.host.config.notify.iter().map(Channel::id).collect();
        if is == was {
            return Ok(());
        }
        let (gone, new, now) = (&was - &is, &is - &was, self.now());
        self.atomically(|engine| {
            let mut waiting = engine.store.open_records::<Notice>()?;
            waiting.retain(|notice| notice.undelivered.iter().any(|delivery| gone.contains(&delivery.channel)));
            for mut notice in waiting {
                notice.undelivered.retain(|delivery| !new.contains(&delivery.channel));
                notice.undelivered.extend(new.iter().map(|channel| first_delivery(*channel, now)));
                engine.store.save(&notice)?;
            }
            Ok(engine.store.set_fact("", &Channels(is))?)
        })
    }

    /// What waits, less what has since been muted, has lost its channel, or has failed for too long.
    fn still_wanted(&self) -> Result<Vec<Notice>> {
        let (mut waiting, channels) = (self.store.open_records::<Notice>()?, &self.host.config.notify);
        for notice in &mut waiting {
            let before = notice.undelivered.len();
            notice.is_muted = self.is_muted(&notice.subject, &notice.text);
            notice.undelivered.retain(|it| !notice.is_muted && channels.iter().any(|own| own.id() == it.channel));
            notice.is_given_up =
                GIVE_UP_AFTER.after(notice.time) < self.now() && notice.undelivered.iter().all(|it| it.attempts > 0);
            if notice.is_given_up || notice.undelivered.len() != before {
                self.store.save(notice)?;
            }
        }
        waiting.retain(|notice| !notice.is_given_up);
        Ok(waiting)
    }

    fn round_ended(&mut self, round: &Round) -> Result<()> {
        let (channel, now) = (round.channel.id(), self.now());
        self.store.set_fact(&channel.to_string(), &round.sealed())?;
        for (id, failure) in round.outcomes() {
            let Some(mut notice) = self.store.get::<Notice>(id)? else { continue };
            match failure {
                None => notice.undelivered.retain(|delivery| delivery.channel != channel),
                Some(failure) => {
                    let requested = Period(failure.retry_after.unwrap_or_default());
                    for delivery in notice.undelivered.iter_mut().filter(|delivery| delivery.channel == channel) {
                        let pause = Period::seconds(5 * 4u64.pow(delivery.attempts.min(6))).min(LONGEST_PAUSE);
                        delivery.attempts += 1;
                        delivery.due = pause.max(requested).after(now);
                        delivery.problem =
                            Some(format!("delivery to {} failed: {}", round.channel.label(), failure.why));
                    }
                }
            }
            self.store.save(&notice)?;
        }
        Ok(())
    }

    pub(super) fn delivery_problems(&self) -> Result<Vec<String>> {
        let waiting = self.store.open_records::<Notice>()?;
        let problems = self.host.config.notify.iter().filter_map(|channel| {
            let own: Vec<_> = waiting.iter().filter_map(|notice| delivery_by(channel, notice)).collect();
            let problem = own.iter().rev().find_map(|delivery| delivery.problem.as_ref())?;
            Some(format!("{problem}; {} will be tried again", count(own.len(), "notice")))
        });
        Ok(problems.chain(self.outbox.ping_problem.clone()).collect())
    }

    pub(super) fn lately_given_up(&self) -> Result<usize> {
        let notices = self.store.latest::<Notice>(Some(RECENT_NOTICES))?;
        Ok(notices.iter().filter(|notice| notice.is_given_up && !notice.undelivered.is_empty()).count())
    }

    /// A daemon that is in trouble does not ping, so that the user hears of that too.
    pub(super) fn ping_if_due(&mut self) -> Result<()> {
        let now = self.now();
        let Some(settings) = self.host.config.ping.clone().filter(|_| self.is_daemon() && self.trouble.is_none())
        else {
            self.outbox.ping_problem = None;
            return Ok(());
        };
        let pace = settings.every.max(Period::seconds(1));
        if now < self.outbox.ping_due && self.outbox.ping_due <= pace.after(now) {
            return Ok(());
        }
        self.outbox.ping_due = pace.after(now);
        self.spawn_untethered(
            move |_, cancel| ping(&settings.url, cancel),
            |engine, result| {
                engine.outbox.ping_problem =
                    result.err().map(|failure| format!("the last ping failed: {}", failure.why));
                Ok(())
            },
        );
        Ok(())
    }
}

fn first_delivery(channel: Fingerprint, due: Timestamp) -> Delivery {
    Delivery { channel, due, attempts: 0, problem: None }
}

fn delivery_by<'a>(channel: &Channel, notice: &'a Notice) -> Option<&'a Delivery> {
    notice.undelivered.iter().find(|delivery| delivery.channel == channel.id())
}
