//! Telling the others how this machine is, and what waits on it.

use std::time::{Duration, Instant};

use daylily_connectors::fleet::{Link, Slot};
use daylily_control::{fleet::next_sequence, notices::ping};
use daylily_core::{config, files::BlobId, units::Period, words::excerpt};
use jiff::Timestamp;

use super::{
    Fleet, is_always_on,
    messages::{Offer, State, Summary, digest, encode},
    peers::read_news,
};
use crate::{
    Result,
    api::{FleetProcedure, ProcedureStatus, ReviewItem},
};

/// A busy machine sums itself up no more often than this.
const PACE: Duration = Duration::from_secs(1);
/// A heartbeat that is at least this long has no timer, and goes when the engine next wakes for something else.
const UNHURRIED: Period = Period::seconds(120);
const MAX_ITEMS: usize = 100;
const MAX_PROCEDURES: usize = 2_000;
const MAX_PROBLEMS: usize = 10;
/// NATS takes a megabyte in a message, unless it was set up otherwise.
const LIST_BYTES: usize = 300 << 10;
const DETAIL_BYTES: usize = 900 << 10;

/// What was last sent on this connection.
#[derive(Clone, Copy)]
pub(super) struct Published {
    state: BlobId,
    items: BlobId,
    /// It is by the calendar, so that it is due at once after a sleep.
    heartbeat_due: Timestamp,
    /// All that changes the summary is in the journal, whose last entry had this time.
    journal: Option<Timestamp>,
    summed_up_at: Instant,
    is_outdated: bool,
}

impl Fleet {
    pub(super) fn next_publication(&self) -> Option<Instant> {
        let (published, _) = self.published.get().zip(self.up_since())?;
        let is_quick = self.cx.host().config.fleet.as_ref()?.heartbeat < UNHURRIED;
        let heartbeat = Instant::now() + Period::between(self.cx.now(), published.heartbeat_due).0;
        published
            .is_outdated
            .then(|| published.summed_up_at + PACE)
            .into_iter()
            .chain(is_quick.then_some(heartbeat))
            .min()
    }

    pub(super) fn publish_if_due(&self, settings: &config::Fleet) -> Result<()> {
        let (Some(_), Some(last)) = (self.up_since(), self.published.get()) else { return self.publish(settings) };
        let is_outdated = last.journal != self.cx.store.last_entry_time()?;
        self.published.set(Some(Published { is_outdated, ..last }));
        let is_heartbeat = ping(last.heartbeat_due, settings.heartbeat, self.cx.now()).is_some();
        if is_heartbeat || (is_outdated && last.summed_up_at.elapsed() >= PACE) {
            self.publish(settings)
        } else {
            Ok(())
        }
    }

    /// Sends nothing if nothing has changed and no heartbeat is due.
    pub(super) fn publish(&self, settings: &config::Fleet) -> Result<()> {
        if self.up_since().is_none() {
            return Ok(());
        }
        let (state, last, now) = (self.own_state(settings)?, self.published.get(), self.cx.now());
        let state_digest = digest(&state);
        let unchanged = last
            .filter(|last| last.state == state_digest && ping(last.heartbeat_due, settings.heartbeat, now).is_none());
        let published = Published {
            state: state_digest,
            items: digest(&state.waiting),
            heartbeat_due: unchanged.map_or(settings.heartbeat.after(now), |last| last.heartbeat_due),
            journal: self.cx.store.last_entry_time()?,
            summed_up_at: Instant::now(),
            is_outdated: false,
        };
        let details =
            last.is_none_or(|last| last.items != published.items).then(|| self.details(&state)).transpose()?;
        self.published.set(Some(published));
        if unchanged.is_some() {
            return Ok(());
        }
        let machine = settings.machine.clone();
        let known = self.peers()?.get(&machine).map(|own| own.summary.sequence);
        let work = move |link: &mut Link| {
            let news = read_news(link)?;
            let own = news.iter().filter(|it| it.machine == machine).map(|it| it.sequence);
            let sequence = next_sequence(own.chain(known).max(), now);
            details.map_or(Ok(()), |details| link.put(Slot::Items, &machine, encode(&details)))?;
            let summary = Summary { machine, sequence, sent_at: now, state: Some(state), digest: published.state };
            link.put(Slot::Summary, &summary.machine, encode(&summary)).map(|()| news)
        };
        self.on_link(work, |this, news| news.map_or(Ok(()), |news| this.take_news(news)))
    }

    pub(super) fn own_state(&self, settings: &config::Fleet) -> Result<State> {
        let status = self.views.status()?;
        let row = |it: ProcedureStatus| FleetProcedure {
            name: it.name,
            state: it.last_run.as_ref().map(|run| run.state),
            time: it.last_run.map(|run| run.created_at),
        };
        let brief = |mut item: ReviewItem| {
            item.cases.iter_mut().for_each(|case| case.details.clear());
            Ok(Offer { content: self.review.content(item.id)?, item })
        };
        Ok(State {
            heartbeat: settings.heartbeat,
            is_always_on: is_always_on(settings),
            has_channels: !self.cx.host().config.notify.is_empty(),
            is_halted: status.halted_since.is_some(),
            problems: status.problems.iter().take(MAX_PROBLEMS).map(|problem| excerpt(problem, 300)).collect(),
            procedures: status.procedures.into_iter().take(MAX_PROCEDURES).map(row).collect(),
            waiting_count: status.waiting.len(),
            waiting: within(LIST_BYTES, status.waiting.into_iter().take(MAX_ITEMS).map(brief))?,
        })
    }

    fn details(&self, state: &State) -> Result<Vec<Offer>> {
        let detail = |offer: &Offer| Ok(Offer { content: offer.content, item: self.review.item(offer.item.id)? });
        within(DETAIL_BYTES, state.waiting.iter().map(detail))
    }
}

/// An item that does not fit is left out whole, since a part of a diff could mislead.
fn within(mut room: usize, offers: impl Iterator<Item = Result<Offer>>) -> Result<Vec<Offer>> {
    let mut offers = offers.collect::<Result<Vec<_>>>()?;
    offers.retain(|offer| room.checked_sub(encode(offer).len()).map(|left| room = left).is_some());
    Ok(offers)
}
