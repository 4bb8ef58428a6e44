use std::{fmt, str::FromStr};

use croner::{
    Cron,
    parser::{CronParser, FixedTimeRule, Year},
};
use jiff::{Timestamp, tz::TimeZone};
use serde::Deserialize;

/// A schedule with crontab's meaning. A sixth, leading field gives seconds.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Schedule {
    text: String,
    cron: Cron,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("`{text}` is not a schedule ({cause}); write minute, hour, day, month and weekday, like \"0 9 * * 1-5\"")]
pub struct ScheduleError {
    text: String,
    pub(crate) cause: String,
}

impl FromStr for Schedule {
    type Err = ScheduleError;

    fn from_str(text: &str) -> Result<Self, ScheduleError> {
        let error = |cause: &dyn fmt::Display| ScheduleError { text: text.to_owned(), cause: cause.to_string() };
        // cron asks for either day field to match, unless one starts with a star, even as in `*/2`.
        let fields: Vec<_> = text.split_whitespace().collect();
        let needs_both_days =
            matches!(fields[..], [.., day, _, weekday] if day.starts_with('*') || weekday.starts_with('*'));
        let parser = CronParser::builder()
            .year(Year::Disallowed)
            .fixed_time_rule(FixedTimeRule::NoWildcard)
            .dom_and_dow(needs_both_days)
            .build();
        let cron = parser.parse(&text.replace("@midnight", "@daily")).map_err(|cause| error(&cause))?;
        let schedule = Self { text: text.to_owned(), cron };
        let ever_comes = schedule.after(Timestamp::UNIX_EPOCH, &TimeZone::UTC).next().is_some();
        if ever_comes { Ok(schedule) } else { Err(error(&"that day never comes")) }
    }
}

impl Schedule {
    pub fn after(&self, time: Timestamp, zone: &TimeZone) -> impl Iterator<Item = Timestamp> + use<> {
        self.cron.iter_after(whole_second(time).to_zoned_datetime(zone.clone())).map(|next| next.timestamp())
    }

    /// As in "at 09:00 on weekdays".
    pub fn in_words(&self) -> String {
        const PLAINER: [(&str, &str); 9] = [
            ("Monday, Tuesday, Wednesday, Thursday, and Friday", "weekdays"),
            ("At minute 0 past every hour", "every hour"),
            ("At minute 0, of every", "every"),
            ("At every", "every"),
            (", on ", " on "),
            (", of ", " of "),
            (" of hour ", " in the hours "),
            ("At ", "at "),
            ("Every ", "every "),
        ];
        let described = self.cron.describe();
        let words =
            PLAINER.iter().fold(described.trim_end_matches('.').to_owned(), |it, (old, new)| it.replace(old, new));
        match words.rsplit_once(' ') {
            _ if words.contains(':') && !words.contains(" on ") && !words.contains(" in ") => {
                format!("every day {words}")
            }
            Some((start, _)) if start.ends_with(" on day") => format!("{words} of each month"),
            _ => words,
        }
    }

    /// The last scheduled time that is not after `time`.
    pub fn latest(&self, time: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let from = whole_second(time).to_zoned_datetime(zone.clone());
        self.cron.find_previous_occurrence(&from, true).ok().map(|found| found.timestamp())
    }
}

fn whole_second(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

serde_as_text!(Schedule);

#[cfg(test)]
mod tests {
    use super::*;

    fn next(schedule: &str, from: &str, count: usize) -> Vec<String> {
        let times = schedule.parse::<Schedule>().unwrap().after(from.parse().unwrap(), &TimeZone::UTC);
        times.take(count).map(|time| time.strftime("%a %d").to_string()).collect()
    }

    #[test]
    fn the_day_fields_combine_as_in_cron() {
        assert_eq!(next("0 0 2 * 5", "2027-03-01T12:00Z", 3), ["Tue 02", "Fri 05", "Fri 12"]);
        assert_eq!(next("0 0 */2 * 5", "2027-03-01T12:00Z", 2), ["Fri 05", "Fri 19"]);
    }

    #[test]
    fn common_schedules_read_as_one_would_say_them() {
        for (schedule, words) in [
            ("0 9 * * 1-5", "at 09:00 on weekdays"),
            ("30 3 * * *", "every day at 03:30"),
            ("*/15 * * * *", "every 15 minutes"),
            ("@hourly", "every hour"),
            ("0 */6 * * *", "every 6 hours"),
            ("0 4 * * 0", "at 04:00 on Sunday"),
            ("0 0 1 * *", "at 00:00 on day 1 of each month"),
        ] {
            assert_eq!(schedule.parse::<Schedule>().unwrap().in_words(), words);
        }
    }

    #[test]
    fn a_day_that_never_comes_is_refused() {
        assert!("0 0 30 2 *".parse::<Schedule>().unwrap_err().to_string().contains("never comes"));
    }
}
