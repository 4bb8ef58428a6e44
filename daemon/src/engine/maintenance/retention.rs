//! Keeping the store small: old history goes each night, and the oldest of the rest when the cap is passed.

use std::{collections::BTreeMap, time::SystemTime};

use daylily_control::retention::{self as rules, FIRST_BATCH, LARGEST_BATCH, SAMPLES_KEPT, WEEK};
use daylily_core::{
    history::History,
    units::{Period, Size},
};
use daylily_executors::Context;
use daylily_store::{Fact, FactKind, Retained};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Maintenance, forgetting::ScrubDue};
use crate::Result;

/// This is what spares the engine from measuring, and from looking again at what has not changed.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Ledger {
    blob_bytes: u64,
    blobs_changed_at: Option<SystemTime>,
    swept_at: Timestamp,
    /// This is where the undo period began then.
    undo_since: Timestamp,
    /// This is the cap that could not be met, and the size that was left.
    overrun: Option<(u64, u64)>,
}

impl Fact for Ledger {
    const KIND: FactKind = FactKind::Retention;
}

impl Maintenance {
    /// No worker is running.
    pub(super) fn keep_store_small(&self, is_night: bool) -> Result<()> {
        let (was, cap) = (self.ledger()?, self.cx.host().config.store.cap.0);
        if self.cx.blobs.added() > cap / 64 {
            self.ledger.set(Some(Ledger { blob_bytes: was.blob_bytes + self.cx.blobs.take_added(), ..was }));
        }
        if is_night || self.size()? > rules::limit(cap, was.overrun) {
            self.tidy()?;
        }
        let is = self.ledger()?;
        if is != was {
            self.cx.store.set_fact("", &is)?;
        }
        Ok(())
    }

    fn ledger(&self) -> Result<Ledger> {
        if self.ledger.get().is_none() {
            self.ledger.set(Some(self.cx.store.fact("")?.unwrap_or_default()));
        }
        Ok(self.ledger.get().unwrap_or_default())
    }

    /// Returns what it was before.
    fn set_overrun(&self, overrun: Option<(u64, u64)>) -> Result<Option<(u64, u64)>> {
        let was = self.ledger()?;
        self.ledger.set(Some(Ledger { overrun, ..was }));
        Ok(was.overrun)
    }

    fn size(&self) -> Result<u64> {
        Ok(self.cx.store.bytes()? + self.cx.blobs.added() + self.ledger()?.blob_bytes)
    }

    fn tidy(&self) -> Result<()> {
        let (retained, now, settings) = (self.retained()?, self.cx.now(), self.cx.host().config.store);
        let ledger = self.ledger()?;
        self.cx.store.thin_samples(SAMPLES_KEPT, ledger.swept_at)?;
        let skipped = Period::between(self.sensing.retention_time()?, now);
        let by_age = rules::lifetimes(skipped);
        let mut frees_blobs = false;
        while let Some(held_blobs) = self.drop_oldest(&by_age, LARGEST_BATCH, &retained)? {
            frees_blobs |= held_blobs;
        }
        // The weekly sweep finds what leaves no sign, such as a dropped case.
        if frees_blobs
            || self.size()? > settings.cap.0
            || self.cx.blobs.changed_at() != ledger.blobs_changed_at
            || !(ledger.swept_at..WEEK.after(ledger.swept_at)).contains(&now)
            || self.cx.store.has_tasks_ended(ledger.undo_since, settings.undo.before(skipped.before(now)))?
        {
            self.sweep_blobs(&retained)?;
        }
        self.meet_cap(&retained)?;
        if self.cx.store.fact::<ScrubDue>("")?.is_some() { self.scrub() } else { Ok(self.cx.store.shrink()?) }
    }

    fn meet_cap(&self, retained: &Retained) -> Result<()> {
        let settings = self.cx.host().config.store;
        let (cap, mut batch) = (settings.cap.0, FIRST_BATCH);
        if self.size()? <= cap {
            return self.set_overrun(None).map(drop);
        }
        let kept: u64 =
            self.cx.store.promised_blobs(retained)?.into_iter().filter_map(|id| self.cx.blobs.size_of(id)).sum();
        let goal = rules::goal(cap, kept);
        let by_need = rules::least_lifetimes();
        let mut left = self.size()?;
        while left > goal
            && let Some(held_blobs) = self.drop_oldest(&by_need, batch, retained)?
        {
            if held_blobs {
                self.sweep_blobs(retained)?;
            }
            let before = std::mem::replace(&mut left, self.size()?);
            batch = rules::next_batch(batch, before, left, goal);
        }
        let earlier = self.set_overrun((left > cap).then_some((cap, left)))?;
        if left <= cap || earlier.is_some_and(|(missed, _)| missed == cap) {
            return Ok(());
        }
        let text = format!(
            "it takes {}, over its cap of {}. {} of that is files that must stay: those that can be undone (for {}), \
             pinned cases, approved versions and open work. Raise `cap` or shorten `undo` under [store] in config.toml",
            Size(left),
            settings.cap,
            Size(kept),
            settings.undo.roughly()
        );
        self.notices.notify("the store", text)
    }

    /// Drops the oldest rows of all, among those older than their period. Says whether they may have held blobs, or
    /// `None` if there were none.
    fn drop_oldest(&self, ages: &[(History, Period)], limit: u32, retained: &Retained) -> Result<Option<bool>> {
        let (now, mut oldest) = (self.cx.now(), Vec::new());
        for &(history, age) in ages {
            // Ages are in whole seconds, and this one has begun.
            let before = age.before(Period::seconds(1).after(now));
            oldest.extend(
                self.cx.store.oldest(history, before, limit, retained)?.into_iter().map(|(at, row)| (at, history, row)),
            );
        }
        if oldest.is_empty() {
            return Ok(None);
        }
        oldest.sort_unstable();
        let mut rows = BTreeMap::<History, Vec<i64>>::new();
        oldest
            .into_iter()
            .take(limit as usize)
            .for_each(|(_, history, row)| rows.entry(history).or_default().push(row));
        self.cx
            .atomically(|| Ok(rows.iter().try_for_each(|(of, rows)| self.cx.store.drop_history(*of, rows, now))?))?;
        Ok(Some([History::Cases, History::Tasks, History::Proposals].iter().any(|of| rows.contains_key(of))))
    }

    pub(super) fn retained(&self) -> Result<Retained> {
        let now = self.sensing.retention_time()?;
        Ok(self.cx.store.retained(self.cx.host().config.store.undo.before(now), WEEK.before(now))?)
    }

    pub(super) fn sweep_blobs(&self, retained: &Retained) -> Result<()> {
        let in_use = self.cx.store.blobs_in_use(retained)?;
        let blob_bytes = self.cx.blobs.sweep(&in_use).trying("clear unused content out of the store")?;
        let (blobs_changed_at, swept_at, overrun) = (self.cx.blobs.changed_at(), self.cx.now(), self.ledger()?.overrun);
        let undo_since = self.cx.host().config.store.undo.before(self.sensing.retention_time()?);
        self.ledger.set(Some(Ledger { blob_bytes, blobs_changed_at, swept_at, undo_since, overrun }));
        Ok(())
    }
}
