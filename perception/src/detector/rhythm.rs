//! What is usual for each half hour of the day and of the week.

use jiff::{Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};

use super::blend;

const SLOT_SECONDS: i64 = 1800;
const DAY: usize = 48;
const WEEK: usize = 7 * DAY;
/// The slot of the week in which Unix time began, on a Thursday.
const EPOCH: i64 = 3 * DAY as i64;
const SATURDAY: usize = 5 * DAY;
const DAYS_REMEMBERED: u64 = 7;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rhythm {
    /// The mean of each half hour of the local day from Monday to Friday, and how many days it covers.
    days: Vec<(f32, u64)>,
    /// The last week by the local clock, and by UTC. When summer time begins or ends, a series may keep to either.
    weeks: [Vec<Option<f32>>; 2],
    open: Option<OpenSlot>,
}

/// The half hour in progress. It is remembered only once it is over, so that a point is never its own precedent.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct OpenSlot {
    /// Since the epoch, by the local clock and by UTC.
    half_hours: [i64; 2],
    mean: f32,
    points: u64,
}

pub struct Expected {
    /// Of what the day and the week suggest, the nearest.
    pub value: Option<f32>,
    /// How far the point lies beyond all of them. So one odd day does not make the next week odd too.
    pub departure: f32,
    /// Whether this time of day has been seen twice.
    pub is_settled: bool,
    /// It is quieter than on other days, at a weekend that has not been seen yet.
    pub may_be_day_off: bool,
}

impl Rhythm {
    /// Notes a point, and returns what it should be compared with.
    pub fn observe(&mut self, time: Timestamp, value: f32, zone: &TimeZone) -> Expected {
        self.days.resize(DAY, (0.0, 0));
        self.weeks.iter_mut().for_each(|week| week.resize(WEEK, None));
        let offsets = [zone.to_offset(time).seconds().into(), 0];
        let half_hours = offsets.map(|offset| (time.as_second() + offset).div_euclid(SLOT_SECONDS));
        if let Some(over) = self.open.take_if(|open| open.half_hours != half_hours) {
            self.remember(over.half_hours.map(slot_of), over.mean);
        }
        let open = self.open.get_or_insert(OpenSlot { half_hours, mean: 0.0, points: 0 });
        open.points += 1;
        blend(&mut open.mean, value, open.points, u64::MAX);

        let [local, utc] = half_hours.map(slot_of);
        let ((mean, days), last_week) = (self.days[local % DAY], self.weeks[0][local]);
        let candidates = [(days > 0).then_some(mean), last_week, self.weeks[1][utc]].into_iter().flatten();
        let nearest = candidates.clone().min_by(|a, b| (a - value).abs().total_cmp(&(b - value).abs()));
        let is_between = candidates.clone().any(|it| it < value) && candidates.clone().any(|it| it > value);
        let may_be_day_off = local >= SATURDAY && last_week.is_none() && (0.0..mean).contains(&value);
        Expected {
            value: nearest,
            departure: nearest.filter(|_| !is_between && !may_be_day_off).map_or(0.0, |nearest| value - nearest),
            is_settled: days > 1,
            may_be_day_off,
        }
    }

    fn remember(&mut self, slots: [usize; 2], value: f32) {
        if slots[0] < SATURDAY {
            let (mean, days) = &mut self.days[slots[0] % DAY];
            *days += 1;
            blend(mean, value, *days, DAYS_REMEMBERED);
        }
        self.weeks.iter_mut().zip(slots).for_each(|(week, slot)| week[slot] = Some(value));
    }
}

fn slot_of(half_hour: i64) -> usize {
    (half_hour + EPOCH).rem_euclid(WEEK as i64) as usize
}
