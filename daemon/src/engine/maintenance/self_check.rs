//! What Daylily finds wrong with its own setup: unused procedures, stale preferences and unhandled signals.

use std::collections::BTreeSet;

use daylily_core::{files::paths_named_in, task::Task, units::Period, words::excerpt};
use daylily_signal_schema::{Fingerprint, Signal, SignalKind, Source};
use daylily_store::{Fact, FactKind};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Maintenance;
use crate::Result;

const UNUSED_AFTER: Period = Period::hours(90 * 24);
const WEEK: Period = Period::hours(7 * 24);
/// A kind that has come less often in a week may have been a slip.
const LEAST_UNHANDLED: u32 = 3;
const IDLE_HABITS_KEPT: u32 = 5_000;

/// These are the findings that have been reported, so that one which the user dismisses stays dismissed.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Reported(BTreeSet<Fingerprint>);

impl Fact for Reported {
    const KIND: FactKind = FactKind::Reported;
}

impl Maintenance {
    pub fn check_self(&self) -> Result<()> {
        let findings = [self.unused_procedures()?, self.stale_preferences()?, self.unhandled_kinds()?].concat();
        let (was, is) = (
            self.cx.store.fact::<Reported>("")?.unwrap_or_default(),
            Reported(findings.iter().map(|it| it.fingerprint).collect()),
        );
        self.cx.atomically(|| {
            self.cx.store.thin_habits(IDLE_HABITS_KEPT)?;
            if was == is {
                return Ok(());
            }
            self.sensing.resolve_all("it no longer holds", |_, signal, _| {
                was.0.contains(&signal.fingerprint) && !is.0.contains(&signal.fingerprint)
            })?;
            self.cx.store.set_fact("", &is)?;
            self.sensing.ingest(findings.into_iter().filter(|finding| !was.0.contains(&finding.fingerprint)))
        })
    }

    fn finding(&self, kind: SignalKind, subject: &str, text: &str) -> Signal {
        Signal::new(kind, Source::Daylily, subject, self.cx.now()).with_text(text)
    }

    /// One on a schedule runs however rarely that is, so it is never unused.
    fn unused_procedures(&self) -> Result<Vec<Signal>> {
        let (now, mut findings) = (self.sensing.ageing_time()?, Vec::new());
        for procedure in
            self.catalog.all().into_iter().filter(|it| it.manifest().on.cron.is_none() && self.catalog.is_on(it))
        {
            let name = procedure.name.as_str();
            let last_run = self.cx.store.latest_about::<Task>(name, 1)?.pop().map(|task| task.created_at);
            let idle = Period::between(last_run.unwrap_or(Timestamp::MIN).max(procedure.live.approved_at), now);
            let text = format!(
                "it has not run for {}; if you no longer need it, `daylily remove {name}` takes its grants away",
                idle.roughly()
            );
            findings.extend((idle >= UNUSED_AFTER).then(|| self.finding(SignalKind::PROCEDURE_UNUSED, name, &text)));
        }
        Ok(findings)
    }

    fn stale_preferences(&self) -> Result<Vec<Signal>> {
        let Ok(document) = self.preferences.document() else { return Ok(Vec::new()) };
        let entries = document.entries().iter().filter(|entry| entry.holds_on(self.cx.today()));
        let findings = entries.flat_map(|entry| {
            let named = paths_named_in(&entry.text).into_iter();
            let gone = named.filter(|readings| {
                readings.iter().all(|path| path.resolve(&self.cx.home.user).symlink_metadata().is_err())
            });
            gone.filter_map(|readings| readings.into_iter().next()).map(|path| {
                let text = format!("it does not exist, but preferences.md names it: \"{}\"", excerpt(&entry.text, 200));
                self.finding(SignalKind::PREFERENCE_STALE, path.as_str(), &text)
            })
        });
        Ok(findings.collect())
    }

    fn unhandled_kinds(&self) -> Result<Vec<Signal>> {
        let (since, mut findings) = (WEEK.before(self.cx.now()), Vec::new());
        for signal in self.cx.store.one_of_each_kind(since)?.into_iter().map(|row| row.signal) {
            let is_handled = signal.kind.is_built_in()
                || self.cx.host().config.rule.iter().any(|rule| rule.kind == signal.kind)
                || self
                    .catalog
                    .all()
                    .into_iter()
                    .any(|procedure| procedure.manifest().on.signal.as_ref() == Some(&signal.kind));
            if !is_handled
                && self
                    .cx
                    .store
                    .signals_of(&signal.kind, since, LEAST_UNHANDLED)?
                    .iter()
                    .map(|row| row.count)
                    .sum::<u64>()
                    >= LEAST_UNHANDLED.into()
            {
                let text = format!(
                    "such signals keep coming, and nothing handles them; add a [[rule]] with kind = \"{}\" and a count, 0 for never",
                    signal.kind
                );
                findings.push(self.finding(SignalKind::SIGNAL_UNHANDLED, signal.kind.as_str(), &text));
            }
        }
        Ok(findings)
    }
}
