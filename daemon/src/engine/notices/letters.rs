//! Putting a channel's notices into letters, and sending them.

use std::collections::BTreeMap;

use daylily_connectors::notify::{Letter, Undelivered, deliver};
use daylily_core::{cancel::CancelToken, config::Channel, id::NoticeId, review::Notice, units::Period, words::count};
use daylily_executors::Host;
use daylily_store::Fact;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// More than this at once are one digest.
const MAX_SINGLY: usize = 3;
const MAX_DIGEST_LINES: usize = 20;
/// A notice that is older than this was held back.
const PROMPTLY: Period = Period::seconds(60);
/// One letter that is refused holds up no other, and this many mean that the channel is down.
const MAX_FAILURES: usize = 3;

/// The notices in each letter that may have left. It is stored before they do, so a repeat is the same letter.
#[derive(Default, Serialize, Deserialize)]
pub struct Sealed(Vec<Vec<NoticeId>>);

impl Fact for Sealed {
    const KIND: &str = "sealed-letters";
}

pub struct Round {
    pub channel: Channel,
    envelopes: Vec<Envelope>,
}

struct Envelope {
    notices: Vec<NoticeId>,
    letter: Letter,
    is_repeat: bool,
    fate: Fate,
}

enum Fate {
    Unknown,
    Delivered,
    Failed(Undelivered),
    /// Not tried, because of how an earlier one failed.
    Kept(Undelivered),
}

impl Round {
    pub fn new(channel: &Channel, sealed: Sealed, waiting: &[&Notice], now: Timestamp) -> Self {
        let mut fresh: BTreeMap<_, _> = waiting.iter().map(|notice| (notice.id, *notice)).collect();
        let mut envelopes = Vec::new();
        for ids in sealed.0 {
            let notices: Vec<_> = ids.iter().filter_map(|id| fresh.remove(id)).collect();
            envelopes.extend(Envelope::new(&notices, true));
        }
        let fresh: Vec<_> = fresh.into_values().collect();
        let is_digest = fresh.len() > MAX_SINGLY || fresh.iter().any(|notice| PROMPTLY.after(notice.time) < now);
        let groups = fresh.chunks(if is_digest { fresh.len() } else { 1 });
        envelopes.extend(groups.filter_map(|notices| Envelope::new(notices, false)));
        Self { channel: channel.clone(), envelopes }
    }

    pub fn send(&mut self, host: &Host, cancel: &CancelToken) {
        let (mut failures, mut obstacle) = (0, None);
        for envelope in &mut self.envelopes {
            envelope.fate = match obstacle.clone() {
                Some(failure) => Fate::Kept(failure),
                None => deliver(&self.channel, &envelope.letter, host, cancel)
                    .map_or_else(Fate::Failed, |()| Fate::Delivered),
            };
            if let Fate::Failed(failure) = &envelope.fate {
                failures += 1;
                obstacle = (failures == MAX_FAILURES || failure.retry_after.is_some()).then(|| failure.clone());
            }
        }
    }

    /// What has never left is not sealed, so that a long outage ends in a digest and not in a flood.
    pub fn sealed(&self) -> Sealed {
        let may_have_left = |envelope: &&Envelope| match envelope.fate {
            Fate::Unknown | Fate::Failed(_) => true,
            Fate::Kept(_) => envelope.is_repeat,
            Fate::Delivered => false,
        };
        Sealed(self.envelopes.iter().filter(may_have_left).map(|envelope| envelope.notices.clone()).collect())
    }

    /// Each notice, with why it was not delivered, if it was not. It is for after [`Self::send`].
    pub fn outcomes(&self) -> impl Iterator<Item = (NoticeId, Option<&Undelivered>)> {
        self.envelopes.iter().flat_map(|envelope| {
            let failure = match &envelope.fate {
                Fate::Failed(failure) | Fate::Kept(failure) => Some(failure),
                Fate::Delivered | Fate::Unknown => None,
            };
            envelope.notices.iter().map(move |id| (*id, failure))
        })
    }
}

impl Envelope {
    fn new(notices: &[&Notice], is_repeat: bool) -> Option<Self> {
        let (first, last) = (notices.first()?, notices.last()?);
        let id = format!("{}_{}", first.id, first.time.as_millisecond());
        let letter = if notices.len() == 1 {
            Letter { id, time: first.time, title: format!("Daylily: {}", first.subject), text: first.text.clone() }
        } else {
            let lines = notices.iter().take(MAX_DIGEST_LINES).map(|it| format!("{}: {}", it.subject, it.text));
            let more = (notices.len() > MAX_DIGEST_LINES).then(|| "`daylily notices` has the rest.".to_owned());
            Letter {
                id: format!("{id}_{}", last.id),
                time: last.time,
                title: format!("Daylily: {}", count(notices.len(), "notice")),
                text: lines.chain(more).collect::<Vec<_>>().join("\n"),
            }
        };
        Some(Self { notices: notices.iter().map(|notice| notice.id).collect(), letter, is_repeat, fate: Fate::Unknown })
    }
}
