//! An RRULE, worked out on the wall clock.

use std::ops::RangeInclusive;

use calcard::icalendar::{ICalendarFrequency as Frequency, ICalendarRecurrenceRule};
use jiff::{SignedDuration, Span, ToSpan, civil::DateTime};

use super::entry::Moment;

const DAY: i64 = 24 * 60 * 60;

/// Counts the days and times that are looked at, so that no rule and no file takes long.
#[derive(Default)]
pub struct WorkBudget {
    in_rule: usize,
    in_file: usize,
}

pub struct OverBudget;

impl WorkBudget {
    pub fn spend(&mut self, steps: usize) -> Result<(), OverBudget> {
        (self.in_rule, self.in_file) = (self.in_rule + steps, self.in_file + steps);
        if self.in_rule > 200_000 || self.in_file > 5_000_000 { Err(OverBudget) } else { Ok(()) }
    }

    pub fn begin_rule(&mut self) {
        self.in_rule = 0;
    }
}

pub struct Rule<'a> {
    pub parts: &'a ICalendarRecurrenceRule,
    pub start: &'a Moment,
}

impl Rule<'_> {
    /// Visits the occurrences in `range`, in order. The start itself, which counts as the first, is not among them.
    pub fn walk(
        &self,
        range: RangeInclusive<DateTime>,
        budget: &mut WorkBudget,
        mut visit: impl FnMut(DateTime) -> Result<(), OverBudget>,
    ) -> Result<(), OverBudget> {
        let last = self.until().map_or(*range.end(), |until| until.min(*range.end()));
        let interval = i64::from(self.parts.interval.unwrap_or(1).max(1));
        let mut left = self.parts.count.filter(|&count| count > 0).map(|count| count - 1);
        // Only a count makes what came before matter.
        let skipped = if left.is_some() { 0 } else { (self.periods_before(*range.start()) / interval - 1).max(0) };
        let periods = (skipped..).map_while(|number| self.period(number * interval));
        for (begins, days) in periods.take_while(|(begins, _)| begins.date() <= last.date()) {
            let times = self.times(begins);
            budget.spend(days * self.weight() + times.len())?;
            let days: Vec<_> = begins.date().series(1.day()).take(days).filter(|&day| self.falls_on(day)).collect();
            for index in self.positions(days.len() * times.len()) {
                budget.spend(1)?;
                let clock = days[index / times.len()].to_datetime(times[index % times.len()]);
                if clock > last || left == Some(0) {
                    return Ok(());
                }
                if clock > self.start.clock {
                    left = left.map(|left| left - 1);
                    if range.contains(&clock) {
                        visit(clock)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// How many steps looking at one day is worth, which is more for a rule with long lists.
    fn weight(&self) -> usize {
        let it = self.parts;
        let days = it.byday.len() + it.bymonthday.len() + it.byyearday.len() + it.byweekno.len() + it.bymonth.len();
        1 + (days + it.byhour.len() + it.byminute.len() + it.bysecond.len() + it.bysetpos.len()) / 32
    }

    fn until(&self) -> Option<DateTime> {
        let until = Moment::new(self.parts.until.as_ref()?, &self.start.zone)?;
        Some(if until.is_date { until.clock.end_of_day() } else { until.clock_in(&self.start.zone) })
    }

    /// The length of a period, where that is fixed.
    pub(super) fn seconds(&self) -> Option<i64> {
        match self.parts.freq {
            Frequency::Yearly | Frequency::Monthly => None,
            Frequency::Weekly => Some(7 * DAY),
            Frequency::Daily => Some(DAY),
            Frequency::Hourly => Some(3600),
            Frequency::Minutely => Some(60),
            Frequency::Secondly => Some(1),
        }
    }

    fn periods_before(&self, time: DateTime) -> i64 {
        let start = self.start.clock;
        let years = i64::from(time.year()) - i64::from(start.year());
        match self.seconds() {
            Some(seconds) => time.duration_since(start).as_secs() / seconds,
            None if self.parts.freq == Frequency::Yearly => years,
            None => years * 12 + i64::from(time.month() - start.month()),
        }
    }

    /// Where the period begins that is `number` after the first, and how many days it touches.
    fn period(&self, number: i64) -> Option<(DateTime, usize)> {
        let start = self.start.clock;
        let (begins, days) = match self.parts.freq {
            Frequency::Yearly => {
                let day = start.date().first_of_year().checked_add(Span::new().try_years(number).ok()?).ok()?;
                (day, day.days_in_year())
            }
            Frequency::Monthly => {
                let day = start.date().first_of_month().checked_add(Span::new().try_months(number).ok()?).ok()?;
                (day, day.days_in_month().into())
            }
            Frequency::Weekly => (self.week_of(start.date()).checked_add(Span::new().try_weeks(number).ok()?).ok()?, 7),
            _ => return Some((start.checked_add(SignedDuration::from_secs(number * self.seconds()?)).ok()?, 1)),
        };
        Some((begins.into(), days as usize))
    }
}
