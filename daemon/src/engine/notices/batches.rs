//! Putting a channel's notices into batches, each of which leaves as one message, and sending them.

use std::collections::BTreeMap;

use daylily_connectors::notify::{Notification, Undelivered, deliver};
use daylily_control::notices::go_as_digest;
use daylily_core::{cancel::CancelToken, config::Channel, id::NoticeId, review::Notice, words::count};
use daylily_executors::Host;
use daylily_store::{Fact, FactKind};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Card;

const MAX_DIGEST_LINES: usize = 20;

/// One batch that is refused holds up no other, and this many mean that the channel is down.
const MAX_FAILURES: usize = 3;

/// These are the notices in each batch that may have left. They are stored first, so a repeat is the same message.
#[derive(Default, Serialize, Deserialize)]
pub struct SentBatches(Vec<Vec<NoticeId>>);

impl Fact for SentBatches {
    const KIND: FactKind = FactKind::SentBatches;
}

pub struct Round {
    pub channel: Channel,
    batches: Vec<Batch>,
}

struct Batch {
    notices: Vec<NoticeId>,
    notification: Notification,
    is_repeat: bool,
    outcome: Outcome,
}

enum Outcome {
    Unknown,
    Delivered,
    Failed(Undelivered),
    /// It was not tried, because of how an earlier one failed.
    Kept(Undelivered),
}

impl Round {
    /// A notice that has a card goes alone, and so does an answer.
    pub fn new(
        channel: &Channel,
        sent: SentBatches,
        waiting: &[&Notice],
        mut cards: BTreeMap<NoticeId, Card>,
        now: Timestamp,
    ) -> Self {
        let mut fresh: BTreeMap<_, _> = waiting.iter().map(|notice| (notice.id, *notice)).collect();
        let mut batches = Vec::new();
        for ids in sent.0 {
            let notices: Vec<_> = ids.iter().filter_map(|id| fresh.remove(id)).collect();
            batches.extend(Batch::new(&notices, true));
        }
        let (alone, fresh): (Vec<_>, Vec<_>) =
            fresh.into_values().partition(|notice| notice.is_answer || cards.contains_key(&notice.id));
        let groups = fresh.chunks(if go_as_digest(&fresh, now) { fresh.len() } else { 1 });
        batches.extend(groups.chain(alone.chunks(1)).filter_map(|notices| Batch::new(notices, false)));
        for batch in &mut batches {
            if let [id] = batch.notices[..]
                && let Some(Card { text, buttons }) = cards.remove(&id)
            {
                (batch.notification.text, batch.notification.buttons) = (text, buttons);
            }
        }
        Self { channel: channel.clone(), batches }
    }

    pub fn send(&mut self, host: &Host, cancel: &CancelToken) {
        let (mut failures, mut obstacle) = (0, None);
        for batch in &mut self.batches {
            batch.outcome = match obstacle.clone() {
                Some(failure) => Outcome::Kept(failure),
                None => deliver(&self.channel, &batch.notification, host, cancel)
                    .map_or_else(Outcome::Failed, |()| Outcome::Delivered),
            };
            if let Outcome::Failed(failure) = &batch.outcome {
                failures += 1;
                obstacle = (failures == MAX_FAILURES || failure.retry_after.is_some()).then(|| failure.clone());
            }
        }
    }

    /// What has never left is not kept as a batch, so that a long outage ends in a digest and not in a flood.
    pub fn sent(&self) -> SentBatches {
        let may_have_left = |batch: &&Batch| match batch.outcome {
            Outcome::Unknown | Outcome::Failed(_) => true,
            Outcome::Kept(_) => batch.is_repeat,
            Outcome::Delivered => false,
        };
        SentBatches(self.batches.iter().filter(may_have_left).map(|batch| batch.notices.clone()).collect())
    }

    /// Returns each notice, with why it was not delivered, if it was not. It is for after [`Self::send`].
    pub fn outcomes(&self) -> impl Iterator<Item = (NoticeId, Option<&Undelivered>)> {
        self.batches.iter().flat_map(|batch| {
            let failure = match &batch.outcome {
                Outcome::Failed(failure) | Outcome::Kept(failure) => Some(failure),
                Outcome::Delivered | Outcome::Unknown => None,
            };
            batch.notices.iter().map(move |id| (*id, failure))
        })
    }
}

impl Batch {
    fn new(notices: &[&Notice], is_repeat: bool) -> Option<Self> {
        let (first, last) = (notices.first()?, notices.last()?);
        let id = format!("{}_{}", first.id, first.time.as_millisecond());
        let notification = if notices.len() == 1 {
            Notification {
                id,
                time: first.time,
                title: format!("Daylily: {}", first.subject),
                text: first.text.clone(),
                is_code: first.is_code,
                buttons: Vec::new(),
            }
        } else {
            let lines = notices.iter().take(MAX_DIGEST_LINES).map(|it| format!("{}: {}", it.subject, it.text));
            let more = (notices.len() > MAX_DIGEST_LINES).then(|| "`daylily notices` has the rest.".to_owned());
            Notification {
                id: format!("{id}_{}", last.id),
                time: last.time,
                title: format!("Daylily: {}", count(notices.len(), "notice")),
                text: lines.chain(more).collect::<Vec<_>>().join("\n"),
                ..Notification::default()
            }
        };
        Some(Self {
            notices: notices.iter().map(|notice| notice.id).collect(),
            notification,
            is_repeat,
            outcome: Outcome::Unknown,
        })
    }
}
