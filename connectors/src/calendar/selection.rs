//! The days and times that a rule's BY parts select in one period.

use std::collections::BTreeSet;

use calcard::icalendar::{ICalendarFrequency as Frequency, ICalendarWeekday};
use jiff::{
    ToSpan,
    civil::{Date, DateTime, Time, Weekday},
};

use super::rule::Rule;

impl Rule<'_> {
    pub(super) fn week_of(&self, day: Date) -> Date {
        day.saturating_sub(day.weekday().since(self.parts.wkst.map_or(Weekday::Monday, weekday)).days())
    }

    pub(super) fn falls_on(&self, day: Date) -> bool {
        let (parts, start) = (self.parts, self.start.clock);
        let in_month = Place { number: day.day().into(), of: day.days_in_month().into() };
        let in_year = Place { number: day.day_of_year(), of: day.days_in_year() };
        let among_weekdays =
            if parts.freq == Frequency::Yearly && parts.bymonth.is_empty() { in_year } else { in_month };
        let names_days = !(parts.byday.is_empty() && parts.bymonthday.is_empty() && parts.byyearday.is_empty());
        // What the rule leaves open is as at the start.
        let is_like_start = match parts.freq {
            Frequency::Yearly if !parts.byweekno.is_empty() => day.weekday() == start.weekday(),
            Frequency::Yearly => {
                day.day() == start.day() && (!parts.bymonth.is_empty() || day.month() == start.month())
            }
            Frequency::Monthly => day.day() == start.day(),
            Frequency::Weekly => day.weekday() == start.weekday(),
            _ => true,
        };
        (names_days || is_like_start)
            && allows(&parts.bymonth, |month| month.month() == day.month().unsigned_abs())
            && allows(&parts.bymonthday, |&number| in_month.is(number.into()))
            && allows(&parts.byyearday, |&number| in_year.is(number))
            // A week belongs to the year that its fourth day is in.
            && allows(&parts.byweekno, |&number| {
                let middle = self.week_of(day).saturating_add(3.days());
                Place { number: middle.day_of_year(), of: middle.days_in_year() }.in_weeks().is(number.into())
            })
            && allows(&parts.byday, |it| {
                weekday(it.weekday) == day.weekday() && it.ordwk.is_none_or(|number| among_weekdays.in_weeks().is(number))
            })
    }

    /// A list narrows a unit that the rule steps through, and multiplies a smaller one.
    pub(super) fn times(&self, period: DateTime) -> Vec<Time> {
        let (parts, start) = (self.parts, self.start.clock);
        let values = |unit: i64, listed: &[u8], stepped: i8, at_start: i8| -> Vec<i8> {
            match self.seconds().is_some_and(|step| step <= unit) {
                true => Vec::from_iter(allows(listed, |&it| it == stepped.unsigned_abs()).then_some(stepped)),
                false if listed.is_empty() || self.start.is_date => vec![at_start],
                false => (0..60).filter(|it: &i8| listed.contains(&it.unsigned_abs())).collect(),
            }
        };
        let minutes = values(60, &parts.byminute, period.minute(), start.minute());
        let seconds = values(1, &parts.bysecond, period.second(), start.second());
        let mut times = Vec::new();
        for hour in values(3600, &parts.byhour, period.hour(), start.hour()) {
            for &minute in &minutes {
                times.extend(seconds.iter().filter_map(|&second| Time::new(hour, minute, second, 0).ok()));
            }
        }
        times
    }

    /// Which of a period's `count` candidates are kept.
    pub(super) fn positions(&self, count: usize) -> impl Iterator<Item = usize> {
        let index = |&position: &i32| match position {
            1.. => Some(position as usize - 1),
            _ => count.checked_sub(position.unsigned_abs() as usize),
        };
        let chosen: BTreeSet<_> = self.parts.bysetpos.iter().filter_map(index).filter(|&index| index < count).collect();
        (0..if self.parts.bysetpos.is_empty() { count } else { 0 }).chain(chosen)
    }
}

/// A place in a row, which a rule may count from either end.
#[derive(Clone, Copy)]
struct Place {
    number: i16,
    of: i16,
}

impl Place {
    fn is(self, number: i16) -> bool {
        number == self.number || number == self.number - self.of - 1
    }

    /// A day's place among the days of its weekday.
    fn in_weeks(self) -> Self {
        let number = (self.number - 1) / 7 + 1;
        Self { number, of: number + (self.of - self.number) / 7 }
    }
}

fn allows<T>(listed: &[T], fits: impl Fn(&T) -> bool) -> bool {
    listed.is_empty() || listed.iter().any(fits)
}

pub fn weekday(day: ICalendarWeekday) -> Weekday {
    Weekday::Sunday.wrapping_add(day as i8)
}
