//! systemd's calendar events and time spans, as crontab schedules.

use std::time::Duration;

use jiff::tz::TimeZone;

/// Seconds, minutes, hours, day, month and weekday.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Times {
    fields: [String; 6],
    pub zone: Option<String>,
}

const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

impl Times {
    /// Reads the value of `OnCalendar`.
    pub fn read(event: &str) -> Option<Self> {
        let mut words: Vec<_> = event.split_whitespace().collect();
        let zone = words.pop_if(|last| last.starts_with(char::is_alphabetic) && TimeZone::get(last).is_ok());
        let long_form = match &*words.join(" ").to_lowercase() {
            "minutely" => "*:*",
            "hourly" => "*:0",
            "daily" => "0:0",
            "weekly" => "mon",
            "monthly" => "*-1",
            "quarterly" => "1,4,7,10-1",
            "semiannually" => "1,7-1",
            "yearly" | "annually" => "1-1",
            other => other,
        }
        .replace(", ", ",");
        let mut fields = ["0", "0", "0", "*", "*", "*"].map(str::to_owned);
        for word in long_form.split_whitespace() {
            let mut parts = word.split(':');
            if word.starts_with(char::is_alphabetic) {
                fields[5] = weekdays(word)?;
            } else if word.contains(':') {
                for (place, most) in [(2, 23), (1, 59), (0, 59)] {
                    fields[place] = values(parts.next().unwrap_or("0"), most)?;
                }
            } else {
                let (rest, day) = word.rsplit_once(['-', '~'])?;
                // A crontab has no years, and of the days that count from a month's end only the last.
                let month = rest.strip_prefix("*-").unwrap_or(rest);
                let day =
                    if word.contains('~') { (day.parse() == Ok(1)).then(|| "L".to_owned()) } else { values(day, 31) };
                (fields[3], fields[4]) = (day?, values(month, 12)?);
            }
        }
        (!long_form.is_empty()).then(|| Self { fields, zone: zone.map(str::to_owned) })
    }

    /// The times of the clock that are `span` apart, if those are the same every day.
    pub fn every(span: Duration) -> Option<Self> {
        let event = match span.as_secs() {
            604_800 => "weekly".to_owned(),
            86_400 => "daily".to_owned(),
            seconds @ 3600.. if seconds % 3600 == 0 && 86_400 % seconds == 0 => format!("0/{}:0", seconds / 3600),
            seconds @ 60.. if seconds % 60 == 0 && 3600 % seconds == 0 => format!("*:0/{}", seconds / 60),
            _ => return None,
        };
        Self::read(&event)
    }

    /// One schedule can say what two do if they differ in a single field.
    pub fn merged(mut self, other: &Self) -> Option<Self> {
        let mut different = self.fields.iter_mut().zip(&other.fields).filter(|(own, others)| own != others);
        match (different.next(), different.next()) {
            (Some((own, others)), None) => {
                *own = if own == "*" || others == "*" { "*".into() } else { format!("{own},{others}") }
            }
            (None, _) => {}
            _ => return None,
        }
        (self.zone == other.zone).then_some(self)
    }

    pub fn to_crontab(&self) -> String {
        let [second, minute, hour, day, month, weekday] = &self.fields;
        let second = if second == "0" { String::new() } else { format!("{second} ") };
        // systemd wants both the day and the weekday to match, and cron either.
        let both = if day != "*" && weekday != "*" { "+" } else { "" };
        format!("{second}{minute} {hour} {day} {month} {both}{weekday}")
    }
}

fn values(list: &str, most: u8) -> Option<String> {
    let number = |text: &str| text.parse::<u8>().ok().filter(|number| *number <= most);
    let value = |item: &str| {
        let (range, step) = item.split_once('/').map_or((item, None), |(range, step)| (range, Some(step)));
        let range = match range.split_once("..") {
            _ if range == "*" => range.to_owned(),
            Some((first, last)) => format!("{}-{}", number(first)?, number(last)?),
            None if step.is_some() => format!("{}-{most}", number(range)?),
            None => number(range)?.to_string(),
        };
        step.map_or(Some(range.clone()), |step| Some(format!("{range}/{}", number(step)?)))
    };
    Some(list.split(',').map(value).collect::<Option<Vec<_>>>()?.join(","))
}

fn weekdays(list: &str) -> Option<String> {
    let day = |name: &str| WEEKDAYS.iter().position(|day| *day == name || day[..3] == *name).map(|place| place + 1);
    let mut days = Vec::new();
    for item in list.split(',').filter(|item| !item.is_empty()) {
        let (first, last) = item.split_once("..").or(item.split_once('-')).unwrap_or((item, item));
        days.extend((day(first)?..=day(last)?).map(|day| (day % 7).to_string()));
    }
    (!days.is_empty()).then(|| days.join(","))
}

/// Such as `90`, `15min` or `1h 30m`.
pub(super) fn time_span(text: &str) -> Option<Duration> {
    let span: jiff::Span = match text.parse::<u32>() {
        Ok(seconds) => return Some(Duration::from_secs(seconds.into())),
        Err(_) => text.parse().ok()?,
    };
    span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}
