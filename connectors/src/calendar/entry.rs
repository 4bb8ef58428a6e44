//! One VEVENT, with its times understood.

use calcard::{
    common::PartialDateTime,
    icalendar::{
        ICalendarComponent, ICalendarDuration, ICalendarEntry, ICalendarParameterName, ICalendarPeriod,
        ICalendarProperty as Property, ICalendarRecurrenceRule, ICalendarStatus, ICalendarValue,
    },
};
use daylily_core::words::shorten;
use jiff::{
    SignedDuration, Timestamp,
    civil::{Date, DateTime, Time},
    tz::TimeZone,
};

use super::{
    Event,
    owner::Owner,
    zones::{self, Zones},
};

#[derive(Clone)]
pub struct Moment {
    pub clock: DateTime,
    pub zone: TimeZone,
    pub is_date: bool,
}

impl Moment {
    /// `zone` is for a time that has no offset of its own.
    pub fn new(time: &PartialDateTime, zone: &TimeZone) -> Option<Self> {
        let part = |part: Option<u8>| i8::try_from(part.unwrap_or(0)).ok();
        let date = Date::new(time.year?.try_into().ok()?, part(time.month)?, part(time.day)?).ok()?;
        let clock =
            date.to_datetime(Time::new(part(time.hour)?, part(time.minute)?, part(time.second)?.min(59), 0).ok()?);
        let zone = zones::offset(time).map_or_else(|| zone.clone(), TimeZone::fixed);
        Some(Self { clock, zone, is_date: time.hour.is_none() })
    }

    /// A time that the clocks skip or repeat is taken as RFC 5545 says.
    pub fn timestamp(&self) -> Option<Timestamp> {
        self.zone.to_timestamp(self.clock).ok()
    }

    pub fn clock_in(&self, zone: &TimeZone) -> DateTime {
        let elsewhere = self.timestamp().filter(|_| !self.is_date && self.zone != *zone);
        elsewhere.map_or(self.clock, |time| zone.to_datetime(time))
    }
}

/// Days go by the clock on the wall, and the rest by time that passes.
#[derive(Clone, Copy, Default)]
pub struct Length {
    pub days: SignedDuration,
    pub rest: SignedDuration,
}

impl Length {
    fn between(start: &Moment, end: &Moment) -> Option<Self> {
        Some(match start.is_date {
            true => Self { days: end.clock.date().duration_since(start.clock.date()), ..Self::default() },
            false => Self { rest: end.timestamp()?.duration_since(start.timestamp()?), ..Self::default() },
        })
    }

    fn of(duration: &ICalendarDuration) -> Self {
        let [weeks, days, hours, minutes, seconds] =
            [duration.weeks, duration.days, duration.hours, duration.minutes, duration.seconds].map(i64::from);
        let sign = if duration.neg { -1 } else { 1 };
        Self {
            days: SignedDuration::from_hours(sign * (weeks * 7 + days) * 24),
            rest: SignedDuration::from_secs(sign * (hours * 3600 + minutes * 60 + seconds)),
        }
    }

    pub fn total(self) -> SignedDuration {
        self.days.saturating_add(self.rest)
    }
}

pub struct Entry<'a> {
    pub title: String,
    place: String,
    pub start: Moment,
    pub length: Length,
    /// `None` for one that cannot be read.
    pub rules: Vec<Option<&'a ICalendarRecurrenceRule>>,
    pub added: Vec<(Moment, Length)>,
    pub excluded: Vec<Moment>,
    /// The occurrence that this entry takes the place of.
    pub replaces: Option<Moment>,
    pub replaces_later_ones: bool,
    pub is_cancelled: bool,
    is_declined: bool,
    /// Someone who has declined, where it is not known whether that is the user.
    pub declined_by: Option<String>,
    pub revision: i64,
    pub unknown_zone: Option<&'a str>,
}

impl<'a> Entry<'a> {
    pub fn read(component: &'a ICalendarComponent, zones: &Zones, owner: &Owner, home: &TimeZone) -> Option<Self> {
        let zone_of = |line: &ICalendarEntry| zones.get(line.tz_id()?);
        let moment = |line: &ICalendarEntry, time: &PartialDateTime, otherwise: &TimeZone| match time.hour {
            Some(_) => Moment::new(time, zone_of(line).as_ref().unwrap_or(otherwise)),
            None => Moment::new(time, home),
        };
        let only =
            |line: &ICalendarEntry, otherwise| moment(line, line.values.first()?.as_partial_date_time()?, otherwise);
        let recurrence_id = component.property(&Property::RecurrenceId);
        let start_line = component.property(&Property::Dtstart).or(recurrence_id)?;
        let start = only(start_line, home)?;
        let zone = &start.zone.clone();
        let end = component.property(&Property::Dtend).and_then(|line| only(line, zone));
        let length = match value(component, &Property::Duration) {
            Some(ICalendarValue::Duration(duration)) if end.is_none() => Some(Length::of(duration)),
            _ => end.and_then(|end| Length::between(&start, &end)),
        };
        let shortest =
            Length { days: SignedDuration::from_hours(if start.is_date { 24 } else { 0 }), ..Length::default() };
        let length = length.filter(|length| length.total() > shortest.total()).unwrap_or(shortest);
        let dates = |property| {
            let values = component.properties(property).flat_map(|line| line.values.iter().map(move |it| (line, it)));
            values.filter_map(|(line, value)| match value {
                ICalendarValue::Period(ICalendarPeriod::Range { start, end }) => {
                    let start = moment(line, start, zone)?;
                    Length::between(&start, &moment(line, end, zone)?).map(|length| (start, length))
                }
                ICalendarValue::Period(ICalendarPeriod::Duration { start, duration }) => {
                    Some((moment(line, start, zone)?, Length::of(duration)))
                }
                other => Some((moment(line, other.as_partial_date_time()?, zone)?, length)),
            })
        };
        let rules = component.properties(&Property::Rrule).filter_map(|line| match line.values.first()? {
            ICalendarValue::RecurrenceRule(rule) => Some(Some(&**rule)),
            other => (other.as_text() != Some("")).then_some(None),
        });
        Some(Self {
            title: title(component),
            place: line_of(component, &Property::Location),
            length,
            rules: rules.collect(),
            added: dates(&Property::Rdate).collect(),
            excluded: dates(&Property::Exdate).map(|(moment, _)| moment).collect(),
            replaces: recurrence_id.and_then(|line| only(line, zone)),
            replaces_later_ones: recurrence_id.is_some_and(|line| line.has_parameter(&ICalendarParameterName::Range)),
            is_cancelled: component.status() == Some(&ICalendarStatus::Cancelled),
            is_declined: owner.has_declined(component),
            declined_by: owner.doubt(component),
            revision: value(component, &Property::Sequence).and_then(ICalendarValue::as_integer).unwrap_or(0),
            unknown_zone: start_line.tz_id().filter(|_| !start.is_date && zone_of(start_line).is_none()),
            start,
        })
    }

    /// Whether it takes place, and with the user.
    pub fn is_on(&self) -> bool {
        !self.is_cancelled && !self.is_declined
    }

    pub fn event_at(&self, moment: &Moment, length: Length) -> Option<Event> {
        let start = moment.timestamp()?;
        let end = moment
            .zone
            .to_timestamp(moment.clock.checked_add(length.days).ok()?)
            .ok()?
            .checked_add(length.rest)
            .ok()?;
        let (title, place) = (self.title.clone(), self.place.clone());
        Some(Event { start, end: end.max(start), all_day: self.start.is_date, title, place })
    }
}

pub fn value<'a>(component: &'a ICalendarComponent, property: &Property) -> Option<&'a ICalendarValue> {
    component.property(property)?.values.first()
}

pub fn title(component: &ICalendarComponent) -> String {
    Some(line_of(component, &Property::Summary)).filter(|title| !title.is_empty()).unwrap_or("(no title)".to_owned())
}

fn line_of(component: &ICalendarComponent, property: &Property) -> String {
    let text = value(component, property).and_then(ICalendarValue::as_text).unwrap_or_default();
    shorten(text, 200).split_whitespace().collect::<Vec<_>>().join(" ")
}
