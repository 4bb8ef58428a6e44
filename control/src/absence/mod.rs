//! Noticing what has not happened: something that came regularly, and is overdue.

mod recurring;
mod time_off;

use std::{ops::Range, time::Duration};

use daylily_core::units::Period;
use jiff::{Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};

pub use self::recurring::RecurringSource;
use self::time_off::{Break, by_local_clock, is_weekend, later_by_local_clock, on_a_weekday};

const REMEMBERED: usize = 12;
/// Fewer pauses than this are no rhythm.
const LEAST_PAUSES: usize = 4;
/// Arrivals this close together are one.
const BURST: Period = Period::seconds(50);
const LEAST_GRACE: Period = Period::seconds(600);
const MOST_GRACE: Period = Period::hours(3 * 24);
const DAY: Period = Period::hours(24);
const WEEK: Period = Period::hours(7 * 24);
const MAX_BREAKS: usize = 10;
/// What comes at least this rarely is taken to keep to a time of day. The rest may run on a timer, which sleep stops.
const BY_THE_CLOCK: Period = Period::hours(12);
const PUNCTUALITY: Period = Period::hours(1);
/// From this hour on, what stops may have stopped for the night.
const EVENING: i8 = 17;

/// A time in which the machine was asleep or off, or that its clock skipped.
pub type Outage = Range<Timestamp>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Habit {
    pub of: RecurringSource,
    first: Timestamp,
    /// The latest arrivals, oldest first. Never empty.
    times: Vec<Timestamp>,
    /// The usual pause when it last came.
    #[serde(default)]
    rhythm: Option<Duration>,
    breaks: Vec<Break>,
    has_come_at_a_weekend: bool,
    /// It was reported overdue, and has not come since.
    pub is_missed: bool,
}

impl Habit {
    pub fn new(of: RecurringSource, time: Timestamp) -> Self {
        let (times, breaks) = (vec![time], Vec::new());
        Self { of, first: time, times, rhythm: None, breaks, has_come_at_a_weekend: false, is_missed: false }
    }

    pub fn last(&self) -> Timestamp {
        self.times.last().copied().unwrap_or(self.first)
    }

    /// If the clock has been put far back, it is taken to have come just now, and keeps its rhythm.
    pub fn come_back_to(&mut self, now: Timestamp) {
        if self.last() > DAY.after(now) {
            let ahead = Period::between(now, self.last());
            self.times.iter_mut().chain([&mut self.first]).for_each(|time| *time = ahead.before(*time));
            self.breaks.clear();
        }
    }

    pub fn note(&mut self, time: Timestamp, zone: &TimeZone) {
        let (last, pause) = (self.last(), Period::between(self.last(), time));
        if pause < BURST {
            return;
        }
        if let Some(usual) = self.pause() {
            self.breaks.retain(|known| !known.is_disproved_by(time, usual, zone));
            self.breaks.extend((pause.0 > usual.0.mul_f64(1.5) && pause < WEEK).then_some(Break(last, time)));
            self.breaks.drain(..self.breaks.len().saturating_sub(MAX_BREAKS));
        }
        // One start by hand on a Saturday does not make a job due at weekends.
        self.has_come_at_a_weekend |= match self.pause() {
            Some(usual) => is_weekend(time, zone) && pause.0.abs_diff(usual.0) <= (usual.0 / 6).min(PUNCTUALITY.0),
            None => is_weekend(time, zone) || is_weekend(last, zone),
        };
        self.times.push(time);
        self.times.drain(..self.times.len().saturating_sub(REMEMBERED));
        self.rhythm = self.pause().map(|pause| pause.0);
        self.is_missed = false;
    }

    /// The usual pause, if most pauses are about that long. Sleep and weekends make some pauses irregular, so it takes
    /// fewer to keep a rhythm than to show one.
    pub fn pause(&self) -> Option<Period> {
        let mut pauses: Vec<_> = self.times.windows(2).map(|pair| Period::between(pair[0], pair[1]).0).collect();
        pauses.sort();
        let holds = |usual: &Duration, tenths: usize| {
            let regular = pauses.iter().filter(|pause| pause.abs_diff(*usual) <= *usual / 6).count();
            regular >= LEAST_PAUSES && regular * 10 >= pauses.len() * tenths
        };
        let median = pauses.get(pauses.len() / 2).copied().filter(|median| holds(median, 7));
        median.or(self.rhythm.filter(|rhythm| holds(rhythm, 3))).map(Period)
    }

    /// Whether something starts it by the clock, as far as its last two comings can tell.
    pub fn seems_scheduled(&self, zone: &TimeZone) -> bool {
        let is_whole_days = |pair: &[Timestamp; 2]| {
            let apart = by_local_clock(pair[0], pair[1], zone) + PUNCTUALITY.0.as_secs() as i64 / 2;
            apart >= DAY.0.as_secs() as i64 && apart % DAY.0.as_secs() as i64 <= PUNCTUALITY.0.as_secs() as i64
        };
        self.pause().is_some() || self.times.last_chunk().is_some_and(is_whole_days)
    }

    /// An outage that begins later is no excuse, or a job whose time is always slept through would never be missed.
    pub fn excusable_until(&self) -> Timestamp {
        WEEK.max(Period(self.pause().map_or(Duration::ZERO, |pause| pause.0 * 3))).after(self.last())
    }

    /// When it counts as overdue. `every` is what the user said, and `outages` are those since it came, oldest first.
    pub fn deadline(&self, every: Option<Period>, outages: &[Outage], zone: &TimeZone) -> Option<Timestamp> {
        let is_proven = Period::between(self.first, self.last()) >= self.of.probation();
        let pause =
            every.or(self.pause().filter(|_| is_proven)).filter(|pause| !self.is_missed && !pause.0.is_zero())?;
        let next_after = |time| match every {
            Some(_) => pause.after(time),
            // It may go by a timer or by the local clock, which differ by an hour when summer time ends.
            None => self.out_of_its_breaks(pause.after(time).max(later_by_local_clock(time, pause, zone)), pause, zone),
        };
        let mut due = next_after(self.last());
        for outage in outages.iter().filter(|outage| outage.start <= self.excusable_until()) {
            if pause < BY_THE_CLOCK {
                due = due.max(next_after(outage.end));
                continue;
            }
            while (PUNCTUALITY.before(outage.start)..PUNCTUALITY.after(outage.end)).contains(&due) {
                due = next_after(due);
            }
        }
        Some(Period(pause.0 / 4).clamp(LEAST_GRACE.min(pause), MOST_GRACE).after(due))
    }

    /// That time, or the end of the night or the weekend that it is known or likely to take off then.
    fn out_of_its_breaks(&self, time: Timestamp, pause: Period, zone: &TimeZone) -> Timestamp {
        let (local, began) = (zone.to_datetime(time), zone.to_datetime(self.first));
        let first_night = (local.date() == began.date() && local.hour() >= EVENING && began.hour() < EVENING)
            .then(|| DAY.after(self.first));
        let time =
            self.breaks.iter().filter_map(|known| known.end_around(time, zone)).chain(first_night).fold(time, Ord::max);
        if pause.0 < WEEK.0 / 2 && !self.has_come_at_a_weekend { on_a_weekday(time, zone) } else { time }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Hours from the midnight that began a Monday.
    fn at(hours: u64) -> Timestamp {
        Period::hours(hours).after("2027-03-01T00:00:00Z".parse().unwrap())
    }

    fn deadline(arrivals: impl IntoIterator<Item = u64>, sleeps: &[(u64, u64)]) -> Option<f64> {
        let outages: Vec<_> = sleeps.iter().map(|(from, until)| at(*from)..at(*until)).collect();
        let mut arrivals = arrivals.into_iter().map(at);
        let mut habit = Habit::new(RecurringSource::Job("backup".into()), arrivals.next().unwrap());
        arrivals.for_each(|time| habit.note(time, &TimeZone::UTC));
        let deadline = habit.deadline(None, &outages, &TimeZone::UTC)?;
        Some(Period::between(habit.last(), deadline).0.as_secs_f64() / 3600.0)
    }

    #[test]
    fn only_what_is_regular_is_expected() {
        assert_eq!(deadline((0..9).map(|day| day * 24 + 4), &[]), Some(30.0));
        assert_eq!(deadline((0..4).map(|day| day * 24 + 4), &[]), None);
        assert_eq!(deadline([0, 3, 27, 30, 31, 80, 82, 140], &[]), None);
    }

    #[test]
    fn weekends_and_nights_are_no_absence() {
        assert_eq!(deadline((0..5).map(|day| day * 24 + 9), &[]), Some(78.0));
        let office_hours = |days: u64| (0..days).flat_map(|day| (9..18).map(move |hour| day * 24 + hour));
        assert_eq!(deadline(office_hours(2), &[]), Some(16.25));
        assert_eq!(deadline(office_hours(5), &[]), Some(64.25));
        assert_eq!(deadline(office_hours(3).take(23), &[]), Some(1.25));
    }

    #[test]
    fn a_weekend_is_off_unless_it_has_come_then_on_time() {
        let weeks =
            |days: &'static [u64]| (0..4).flat_map(move |week| days.iter().map(move |day| (week * 7 + day) * 24 + 9));
        let weekdays = || weeks(&[0, 1, 2, 3, 4]);
        let with_a_start_by_hand = weekdays().take(15).chain([19 * 24 + 14]).chain(weekdays().skip(15));
        assert_eq!(deadline(with_a_start_by_hand, &[]), Some(78.0));
        assert_eq!(deadline(weeks(&[0, 2, 4]), &[]), Some(84.0));
        assert_eq!(deadline(weeks(&[0, 1, 2, 3, 4, 5, 6]).take(12), &[]), Some(30.0));
    }

    #[test]
    fn sleep_excuses_only_what_it_covers_and_nightly_sleep_for_a_week() {
        let daily = || (0..9).map(|day| day * 24 + 4);
        let nights = |from: u64, until: u64| (9..30).map(|day| (day * 24 + from, day * 24 + until)).collect::<Vec<_>>();
        assert_eq!(deadline(daily(), &[(9 * 24, 9 * 24 + 8)]), Some(54.0));
        assert_eq!(deadline(daily(), &nights(6, 14)), Some(30.0));
        assert_eq!(deadline(daily(), &nights(0, 8)), Some(8.0 * 24.0 + 6.0));
        assert_eq!(deadline(daily(), &[(9 * 24, 30 * 24)]), Some(22.0 * 24.0 + 6.0));
    }

    #[test]
    fn a_night_off_ends_at_its_usual_hour_however_the_day_ended() {
        let office_hours = || (0..3).flat_map(|day| (9..18).map(move |hour| day * 24 + hour));
        assert_eq!(deadline(office_hours().take(9), &[]), Some(16.25));
        assert_eq!(deadline(office_hours().take(25), &[(2 * 24 + 15, 2 * 24 + 18)]), Some(18.25));
        // It once failed from 11:00 to 15:00, and has come at those hours since.
        assert_eq!(deadline((0..11).chain(16..59), &[]), Some(1.25));
    }

    #[test]
    fn weekends_asleep_and_catching_up_do_not_end_a_rhythm() {
        let week = |week: u64| [7, 10, 34, 58, 82, 106].map(|hour| week * 168 + hour);
        assert_eq!(deadline(week(0).into_iter().chain(week(1)).chain(week(2)).take(15), &[]), Some(30.0));
        assert_eq!(deadline(week(0).into_iter().chain([150, 152, 159, 200, 203, 240, 242, 290]), &[]), None);
    }

    #[test]
    fn two_starts_at_one_time_of_day_suggest_a_schedule() {
        let seems_scheduled = |hours: u64| {
            let mut habit = Habit::new(RecurringSource::Job("scrub".into()), at(13));
            habit.note(at(13 + hours), &TimeZone::UTC);
            habit.seems_scheduled(&TimeZone::UTC)
        };
        assert_eq!([24, 168, 0, 6, 27].map(seems_scheduled), [true, true, false, false, false]);
    }

    #[test]
    fn the_hour_that_summer_time_gives_back_is_no_delay() {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let first: Timestamp = "2027-10-30T02:00:00Z".parse().unwrap();
        let mut habit = Habit::new(RecurringSource::Job("poll".into()), first);
        (1..=5).for_each(|beat| habit.note(Period::hours(4 * beat).after(first), &zone));
        assert_eq!(habit.deadline(None, &[], &zone), Some(Period::hours(6).after(habit.last())));
    }

    #[test]
    fn a_timer_gets_a_whole_pause_after_a_nap() {
        assert_eq!(deadline((0..9).map(|beat| beat * 4), &[(33, 35)]), Some(8.0));
    }
}
