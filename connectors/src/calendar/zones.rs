//! What a TZID stands for.

use std::collections::HashMap;

use calcard::{
    common::{PartialDateTime, timezone::Tz},
    icalendar::{
        ICalendar, ICalendarComponent, ICalendarComponentType as Kind, ICalendarProperty as Property, ICalendarValue,
    },
};
use jiff::tz::{Offset, TimeZone};

use super::{entry::value, selection::weekday};

/// Those that a calendar describes.
pub struct Zones<'a>(HashMap<&'a str, TimeZone>);

impl<'a> Zones<'a> {
    /// A known name goes before the description, which is often out of date.
    pub fn of(calendar: &'a ICalendar) -> Self {
        let zones = calendar.timezones().filter_map(|zone| {
            let known = zone.timezone().and_then(|(_, known)| named(known));
            Some((value(zone, &Property::Tzid)?.as_text()?, known.or_else(|| described(zone, calendar))?))
        });
        Self(zones.collect())
    }

    pub fn get(&self, id: &str) -> Option<TimeZone> {
        self.0.get(id).cloned().or_else(|| match id.parse().ok()? {
            Tz::Fixed(offset) => Offset::from_seconds(offset.local_minus_utc()).ok().map(TimeZone::fixed),
            known => named(known),
        })
    }
}

fn named(zone: Tz) -> Option<TimeZone> {
    match zone {
        Tz::Tz(zone) => TimeZone::get(zone.name()).ok(),
        Tz::Fixed(_) | Tz::Floating => None,
    }
}

pub fn offset(time: &PartialDateTime) -> Option<Offset> {
    let seconds = i32::from(time.tz_hour?) * 3600 + i32::from(time.tz_minute.unwrap_or(0)) * 60;
    Offset::from_seconds(if time.tz_minus { -seconds } else { seconds }).ok()
}

/// By its latest rules, as for Outlook's "Customized Time Zone".
fn described(zone: &ICalendarComponent, calendar: &ICalendar) -> Option<TimeZone> {
    let time = |part, property| value(part, &property)?.as_partial_date_time();
    let latest = |kind| {
        let parts = zone.component_ids.iter().filter_map(|&id| calendar.component_by_id(id));
        parts
            .filter(|part| part.component_type == kind)
            .max_by_key(|part| time(part, Property::Dtstart).map(|it| it.year))
    };
    // In the notation of POSIX, where offsets count westwards.
    let change = |part| {
        let ICalendarValue::RecurrenceRule(rule) = value(part, &Property::Rrule)? else { return None };
        let (day, at) = (rule.byday.first().filter(|_| rule.until.is_none())?, time(part, Property::Dtstart)?);
        let week = day.ordwk.map(|week| if week < 0 { 5 } else { week })?;
        let (month, day) = (rule.bymonth.first()?.month(), weekday(day.weekday).to_sunday_zero_offset());
        Some(format!("M{month}.{week}.{day}/{}:{:02}", at.hour?, at.minute?))
    };
    let west = |offset: Offset| {
        let minutes = offset.seconds().abs() / 60;
        format!("{}{}:{:02}", if offset.is_positive() { "-" } else { "" }, minutes / 60, minutes % 60)
    };
    let standard = latest(Kind::Standard)?;
    let winter = offset(time(standard, Property::Tzoffsetto)?)?;
    let with_summer = latest(Kind::Daylight).and_then(|daylight| {
        let summer = offset(time(daylight, Property::Tzoffsetto)?)?;
        let (begins, ends) = (change(daylight)?, change(standard)?);
        TimeZone::posix(&format!("STD{}DST{},{begins},{ends}", west(winter), west(summer))).ok()
    });
    Some(with_summer.unwrap_or(TimeZone::fixed(winter)))
}
