//! Telling the user: the stored outbox, quiet hours, and the ping that shows that Daylily is alive.

use daylily_core::{
    config::Channel,
    id::NoticeId,
    review::{Delivery, Notice},
    units::Period,
    words::{count, visible},
};
use daylily_executors::notify::{Letter, Undelivered, deliver, ping};
use jiff::Timestamp;

use super::Engine;
use crate::Result;

/// More than this at once are one digest.
const MAX_SINGLY: usize = 3;
const MAX_DIGEST_LINES: usize = 20;
const GIVE_UP_AFTER: Period = Period::hours(7 * 24);

#[derive(Default)]
pub struct Outbox {
    /// `None` while nothing waits.
    pub due: Option<Timestamp>,
    /// The worker that is delivering holds a copy.
    courier: std::sync::Arc<()>,
    pub ping_due: Timestamp,
    pub ping_problem: Option<String>,
}

impl Engine {
    /// When the outbox or the ping next needs the engine. A delivery that is under way wakes it by ending.
    pub(super) fn next_post(&self) -> Option<Timestamp> {
        let notices = self.outbox.due.filter(|_| std::sync::Arc::strong_count(&self.outbox.courier) == 1);
        notices
            .into_iter()
            .chain(self.host.config.ping.as_ref().filter(|_| self.is_daemon()).map(|_| self.outbox.ping_due))
            .min()
    }

    pub(super) fn notify(&mut self, subject: &str, text: String) -> Result<()> {
        tracing::info!("{}: {}", visible(subject), visible(&text));
        let (now, is_muted) = (self.now(), self.mind.bindings.iter().any(|binding| binding.silences(subject, &text)));
        let channels = self.host.config.notify.iter().filter(|_| !is_muted);
        let undelivered =
            channels.map(|channel| Delivery { channel: channel.id(), due: now, attempts: 0, problem: None }).collect();
        self.outbox.due = Some(now);
        Ok(self.store.save(&Notice {
            id: self.store.next_id::<Notice>()?,
            time: now,
            subject: subject.to_owned(),
            text,
            is_muted,
            undelivered,
            is_given_up: false,
        })?)
    }

    fn quiet_until(&self) -> Option<Timestamp> {
        let now = self.now().to_zoned_datetime(self.zone());
        self.mind.bindings.iter().filter_map(|binding| binding.quiet_until(&now)).max()
    }

    pub(super) fn deliver_notices(&mut self) -> Result<()> {
        let now = self.now();
        if self.outbox.due.is_none_or(|due| due > now) || std::sync::Arc::strong_count(&self.outbox.courier) > 1 {
            return Ok(());
        }
        let (mut waiting, channels) = (self.store.open_records::<Notice>()?, self.host.config.notify.clone());
        for notice in &mut waiting {
            let before = notice.undelivered.len();
            notice.undelivered.retain(|delivery| channels.iter().any(|channel| channel.id() == delivery.channel));
            notice.is_given_up =
                GIVE_UP_AFTER.after(notice.time) < now && notice.undelivered.iter().all(|it| it.attempts > 0);
            if notice.is_given_up || notice.undelivered.len() != before {
                self.store.save(notice)?;
            }
        }
        waiting.retain(|notice| !notice.is_given_up);
        let earliest = waiting.iter().flat_map(|notice| &notice.undelivered).map(|delivery| delivery.due).min();
        self.outbox.due = earliest.map(|due| due.max(self.quiet_until().unwrap_or(due)));
        if self.outbox.due.is_none_or(|due| due > now) {
            return Ok(());
        }
        let letters: Vec<_> = channels
            .into_iter()
            .flat_map(|channel| letters_for(&channel, &waiting, now).into_iter().map(move |it| (channel.clone(), it)))
            .collect();
        let courier = self.outbox.courier.clone();
        self.outbox.due = None;
        self.spawn_untethered(
            move |host, leash| {
                let sent = letters
                    .into_iter()
                    .map(|(channel, (ids, letter))| (deliver(&channel, &letter, host, leash), channel, ids));
                (sent.collect::<Vec<_>>(), courier)
            },
            |engine, (sent, _)| {
                engine.outbox.due = Some(engine.now());
                engine.atomically(|engine| {
                    sent.into_iter()
                        .try_for_each(|(result, channel, ids)| engine.delivered(&channel, &ids, result.err()))
                })
            },
        );
        Ok(())
    }

    fn delivered(&mut self, channel: &Channel, ids: &[NoticeId], failure: Option<Undelivered>) -> Result<()> {
        for id in ids {
            let mut notice: Notice = self.find(*id)?;
            notice.undelivered.retain_mut(|delivery| {
                let Some(failure) = failure.as_ref().filter(|_| delivery.channel == channel.id()) else {
                    return delivery.channel != channel.id();
                };
                let pause = Period::seconds(5 * 4u64.pow(delivery.attempts.min(6)));
                (delivery.attempts, delivery.due) = (
                    delivery.attempts + 1,
                    pause.max(Period(failure.retry_after.unwrap_or_default())).after(self.now()),
                );
                delivery.problem = Some(format!("could not reach {}: {}", channel.label(), failure.why));
                true
            });
            self.store.save(&notice)?;
        }
        Ok(())
    }

    pub(super) fn delivery_problems(&self) -> Result<Vec<String>> {
        let (waiting, mut problems) = (self.store.open_records::<Notice>()?, Vec::new());
        for channel in &self.host.config.notify {
            let own = waiting
                .iter()
                .flat_map(|notice| &notice.undelivered)
                .filter(|delivery| delivery.channel == channel.id());
            let failed: Vec<_> = own.filter_map(|delivery| delivery.problem.as_ref()).collect();
            problems.extend(
                failed
                    .last()
                    .map(|problem| format!("{problem}; {} will be tried again", count(failed.len(), "notice"))),
            );
        }
        Ok(problems.into_iter().chain(self.outbox.ping_problem.clone()).collect())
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
            move |_, leash| ping(&settings.url, leash),
            |engine, result| {
                engine.outbox.ping_problem =
                    result.err().map(|failure| format!("the last ping failed: {}", failure.why));
                Ok(())
            },
        );
        Ok(())
    }
}

/// What is due for a channel, each letter with the notices that it carries. Those that were held come as one digest.
fn letters_for(channel: &Channel, waiting: &[Notice], now: Timestamp) -> Vec<(Vec<NoticeId>, Letter)> {
    let is_due = |notice: &&Notice| {
        notice.undelivered.iter().any(|delivery| delivery.channel == channel.id() && delivery.due <= now)
    };
    let due: Vec<_> = waiting.iter().filter(is_due).collect();
    let id_of = |notice: &Notice| format!("{}_{}", notice.id, notice.time.as_millisecond());
    let was_held = due.len() > 1 && due.iter().any(|notice| Period::seconds(60).after(notice.time) < now);
    match due[..] {
        [first, .., last] if was_held || due.len() > MAX_SINGLY => {
            let lines = due.iter().take(MAX_DIGEST_LINES).map(|notice| format!("{}: {}", notice.subject, notice.text));
            let more = (due.len() > MAX_DIGEST_LINES).then(|| "`daylily notices` has the rest.".to_owned());
            let (title, text) =
                (format!("Daylily: {}", count(due.len(), "notice")), lines.chain(more).collect::<Vec<_>>().join("\n"));
            vec![(
                due.iter().map(|notice| notice.id).collect(),
                Letter { id: format!("{}_{}", id_of(first), last.id), time: last.time, title, text },
            )]
        }
        _ => {
            let letter = |it: &Notice| Letter {
                id: id_of(it),
                time: it.time,
                title: format!("Daylily: {}", it.subject),
                text: it.text.clone(),
            };
            due.into_iter().map(|notice| (vec![notice.id], letter(notice))).collect()
        }
    }
}
