//! Keeping track of what comes regularly, and saying when it is overdue.

use std::collections::BTreeMap;

use daylily_control::{
    absence::{Habit, Outage, RecurringSource},
    recall::on_day,
};
use daylily_core::{procedure::Schedule, units::Period};
use daylily_signal_schema::SignalKind;
use daylily_store::StoredSignal;
use jiff::{Timestamp, tz::TimeZone};

use super::{
    Sensing,
    jobs::{CronJob, WatchedJob},
};
use crate::Result;

/// This is how late a job that cron starts may be.
const CRON_GRACE: Period = Period::seconds(900);
const MAX_SLEEPS: u32 = 500;

/// This is when things came, in one batch.
pub type Occurrences = BTreeMap<RecurringSource, Vec<Timestamp>>;

impl Sensing {
    pub(super) fn note_occurrences(&self, occurrences: Occurrences) -> Result<()> {
        let zone = self.cx.zone();
        for (recurring, mut times) in occurrences {
            times.sort();
            let Some(first) = times.first() else { continue };
            let mut habit = self.cx.store.habit(&recurring.key())?.unwrap_or_else(|| Habit::new(recurring, *first));
            let was_missed = habit.is_missed;
            habit.come_back_to(self.cx.now());
            times.into_iter().for_each(|time| habit.note(time, &zone));
            if was_missed && !habit.is_missed {
                self.resolve(&habit.of.overdue(self.cx.now()), "it came again")?;
            }
            self.keep_habit(&habit, self.deadline_of(&habit, &[])?.map(|(deadline, _)| deadline))?;
        }
        Ok(())
    }

    fn keep_habit(&self, habit: &Habit, due: Option<Timestamp>) -> Result<()> {
        Ok(self.cx.store.save_habit(&habit.of.key(), habit.last(), due, habit)?)
    }

    /// Returns when it counts as overdue, and what was expected of it.
    fn deadline_of(&self, habit: &Habit, outages: &[Outage]) -> Result<Option<(Timestamp, String)>> {
        let (mut every, mut cron) = (None, None);
        if let RecurringSource::Job(name) = &habit.of {
            every = self.cx.host().config.jobs.get(name).and_then(|job| job.every);
            cron = self.cx.store.fact::<CronJob>(name)?.filter(|_| every.is_none() && !habit.is_missed);
        }
        if let Some((schedule, CronJob(job))) = cron.and_then(|it| Some((it.0.schedule.parse::<Schedule>().ok()?, it)))
        {
            let zone = job.timezone.and_then(|name| TimeZone::get(&name).ok()).unwrap_or_else(|| self.cx.zone());
            let excuse = outages.iter().rfind(|outage| outage.start <= habit.excusable_until());
            let excused_until = excuse.map_or(habit.last(), |outage| outage.end);
            let next = schedule.after(excused_until, &zone).next();
            let next = next.map(|next| job.delay.map_or(next, |delay| delay.after(next)));
            return Ok(next.map(|next| (CRON_GRACE.after(next), format!("cron should start it at {schedule}"))));
        }
        let Some(pause) = every.or(habit.pause()) else { return Ok(None) };
        let expected = format!("it usually comes after {}", pause.roughly());
        Ok(habit.deadline(every, outages, &self.cx.zone()).map(|deadline| (deadline, expected)))
    }

    /// Each wake has the seconds of sleep before it.
    pub(super) fn wakes_since(&self, time: Timestamp) -> Result<Vec<StoredSignal>> {
        Ok(self.cx.store.signals_of(&SignalKind::SYSTEM_WOKE, time, MAX_SLEEPS)?)
    }

    /// When the machine went down before a reboot is not known, so it may have been off since the habit last came.
    fn outages_since(&self, habit: &Habit) -> Result<Vec<Outage>> {
        let last = habit.last();
        let mut sleeps = Vec::new();
        for row in self.wakes_since(last)? {
            let asleep = Period::seconds(row.signal.value.unwrap_or_default() as u64);
            // Of several wakes within an hour only the last is kept, and the first may have ended a long sleep.
            sleeps.push((if row.count > 1 { last } else { asleep.before(row.signal.time) }, row.signal.time));
        }
        sleeps.extend(self.jumps()?.outages_since(last).map(|skipped| (skipped.start, skipped.end)));
        let boot =
            self.cx.store.signals_of(&SignalKind::SYSTEM_REBOOTED, last, 1)?.pop().map(|row| (last, row.signal.time));
        let bounded =
            |(start, end): (_, Timestamp)| start..if start == last { end.min(habit.excusable_until()) } else { end };
        let mut outages: Vec<_> = sleeps.into_iter().chain(boot).map(bounded).collect();
        outages.sort_by_key(|outage| outage.end);
        Ok(outages)
    }

    /// A job's deadline depends on the configuration and the crontab, which may have changed.
    pub fn reconsider_job_deadlines(&self) -> Result<()> {
        let config = &self.cx.host().config;
        let declared = config.jobs.iter().filter(|(_, job)| job.every.is_some()).map(|(name, _)| name.clone());
        for recurring in self.cx.store.fact_keys::<WatchedJob>()?.into_iter().chain(declared).map(RecurringSource::Job)
        {
            // One that has never started is expected from when it was declared.
            let habit = self.cx.store.habit(&recurring.key())?.unwrap_or_else(|| Habit::new(recurring, self.cx.now()));
            self.keep_habit(&habit, self.deadline_of(&habit, &[])?.map(|(deadline, _)| deadline))?;
        }
        Ok(())
    }

    /// After the clock was set, each deadline is worked out anew on the next periodic check.
    pub(super) fn reconsider_habits(&self) -> Result<()> {
        let now = self.cx.now();
        self.cx.store.habits_due::<Habit>(Timestamp::MAX)?.into_iter().try_for_each(|mut habit| {
            habit.come_back_to(now);
            self.keep_habit(&habit, Some(now))
        })
    }

    /// Files are only known to be missing while their folder is being watched.
    pub(super) fn report_overdue(&self, is_sensing: bool) -> Result<()> {
        let (now, due) = (self.cx.now(), self.cx.store.habits_due::<Habit>(self.cx.now())?);
        for mut habit in due {
            let is_expected = match &habit.of {
                RecurringSource::File(_) if !is_sensing => continue,
                RecurringSource::File(path) => self.is_watched(path.as_ref()),
                RecurringSource::Job(name)
                    if self.cx.store.fact(name)?.is_some_and(|WatchedJob(job)| !job.running.is_empty()) =>
                {
                    continue;
                }
                // A job that was adopted as a procedure is Daylily's own to start.
                RecurringSource::Job(name) => {
                    self.catalog.names().into_iter().all(|procedure| procedure.as_str() != name)
                }
                RecurringSource::Signal(..) => true,
            };
            match self.deadline_of(&habit, &self.outages_since(&habit)?)?.filter(|_| is_expected) {
                Some((deadline, expected)) if deadline <= now => self.cx.atomically(|| {
                    habit.is_missed = true;
                    self.keep_habit(&habit, None)?;
                    let (ago, day) =
                        (Period::between(habit.last(), now).roughly(), on_day(habit.last(), now, &self.cx.zone()));
                    let has_come =
                        !matches!(&habit.of, RecurringSource::Job(name) if self.cx.store.fact::<WatchedJob>(name)?.is_none());
                    let last = if has_come {
                        format!("last came {ago} ago, {day}")
                    } else {
                        format!("has not come at all in {ago}")
                    };
                    let text = format!("it is overdue: {expected}, and {last}");
                    self.ingest([habit.of.overdue(now).with_text(&text)])
                })?,
                later => self.keep_habit(&habit, later.map(|(deadline, _)| deadline))?,
            }
        }
        Ok(())
    }
}
