//! Whose calendar it is, which decides whose refusal takes a meeting out of it.

use std::collections::BTreeSet;

use calcard::icalendar::{
    ICalendar, ICalendarComponent, ICalendarEntry, ICalendarParameterName as Parameter,
    ICalendarParameterValue as Value, ICalendarParticipationStatus as Answer, ICalendarProperty as Property,
};

/// In lower case.
pub type Addresses = BTreeSet<String>;

/// What is known of a calendar besides its content.
#[derive(Default)]
pub struct Origin<'a> {
    /// The user's addresses, as configured.
    pub emails: &'a [String],
    /// Its path or URL.
    pub location: String,
}

pub enum Owner {
    Known(Addresses),
    /// Any of these, or if there is none, anyone.
    OneOf(Addresses),
}

impl Owner {
    /// The configured addresses, or else one that the calendar is named after, or else the only one in every meeting.
    pub fn of(calendar: &ICalendar, origin: &Origin) -> Self {
        if !origin.emails.is_empty() {
            return Self::Known(origin.emails.iter().map(|email| email.to_lowercase()).collect());
        }
        let headers = calendar.components.first().into_iter().flat_map(|root| &root.entries).filter(|line| {
            ["X-WR-CALNAME", "X-OWNER"].iter().any(|name| line.name.as_str().eq_ignore_ascii_case(name))
        });
        let location = origin.location.replace("%40", "@");
        let names = headers.filter_map(ICalendarEntry::calendar_address).chain(location.split('/'));
        let names: Addresses = names.map(|name| name.trim_end_matches(".ics").to_lowercase()).collect();

        let events = calendar.components.iter().filter(|it| it.component_type.is_event());
        let meetings: Vec<_> = events.filter(|it| it.has_property(&Property::Attendee)).map(people).collect();
        let named: Addresses = meetings.iter().flatten().filter(|it| names.contains(*it)).cloned().collect();
        let in_all = meetings.into_iter().reduce(|all, next| &all & &next).unwrap_or_default();
        match in_all.len() {
            _ if !named.is_empty() => Self::Known(named),
            1 => Self::Known(in_all),
            _ => Self::OneOf(in_all),
        }
    }

    pub fn has_declined(&self, event: &ICalendarComponent) -> bool {
        matches!(self, Self::Known(own) if absentees(event).any(|address| own.contains(&address)))
    }

    /// Someone who has declined and may be the user.
    pub fn doubt(&self, event: &ICalendarComponent) -> Option<String> {
        let Self::OneOf(possible) = self else { return None };
        absentees(event).find(|address| possible.is_empty() || possible.contains(address))
    }
}

fn people(event: &ICalendarComponent) -> Addresses {
    event.properties(&Property::Attendee).chain(event.property(&Property::Organizer)).filter_map(address).collect()
}

/// Those who have declined, or sent someone else.
fn absentees(event: &ICalendarComponent) -> impl Iterator<Item = String> {
    let is_absent = |line: &&ICalendarEntry| {
        matches!(line.parameter(&Parameter::Partstat), Some(Value::Partstat(Answer::Declined | Answer::Delegated)))
    };
    event.properties(&Property::Attendee).filter(is_absent).filter_map(address)
}

/// Apple's servers give an id as the value, and the address as a parameter.
fn address(line: &ICalendarEntry) -> Option<String> {
    let value = line.calendar_address().filter(|value| value.contains('@'));
    value.or_else(|| line.parameter(&Parameter::Email)?.as_text()).or(line.calendar_address()).map(str::to_lowercase)
}
