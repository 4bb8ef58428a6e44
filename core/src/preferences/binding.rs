use std::fmt;

use jiff::{Timestamp, ZonedDateTime, civil::Time};
use serde::{Deserialize, Serialize};

use super::subject::is_about;
use crate::{files::UserPath, words::list};

/// A preference that code enforces. `Display` says what is enforced.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Binding {
    NeverTouch(UserPath),
    /// A ban with an exception or a condition, which only the user can judge. A task that needs the path asks.
    NeverTouchUnasked {
        path: UserPath,
        /// The paths inside it that the exception names. If there are any, nothing else is asked about.
        exceptions: Vec<UserPath>,
    },
    /// By the local clock, every day. `from` is inside and `to` is not.
    QuietHours {
        from: Time,
        to: Time,
    },
    /// With no subject, every notice is muted.
    Mute {
        subject: Option<String>,
    },
    AskBefore(ActionKind),
    AskBeforeLanding {
        procedure: String,
    },
    SpendingCap {
        amount: Amount,
        per: Per,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActionKind {
    Deleting,
    ChangingFiles,
    Sending,
    RunningCommands,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Amount {
    /// In the currency of the models' prices.
    Money(f64),
    Tokens(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Per {
    Task,
    Day,
    Week,
    Month,
}

impl Binding {
    /// The path that it hides, if it is a ban.
    pub fn banned_path(&self) -> Option<&UserPath> {
        match self {
            Self::NeverTouch(path) | Self::NeverTouchUnasked { path, .. } => Some(path),
            _ => None,
        }
    }

    /// Whether this is a mute that covers the notice with this subject and text.
    pub fn silences(&self, subject: &str, text: &str) -> bool {
        match self {
            Self::Mute { subject: muted } => muted.as_ref().is_none_or(|muted| is_about(muted, subject, text)),
            _ => false,
        }
    }

    /// If these are quiet hours and `now` lies in them, when they end. That is always after `now`.
    pub fn quiet_until(&self, now: &ZonedDateTime) -> Option<Timestamp> {
        let &Self::QuietHours { from, to } = self else { return None };
        let (time, zone) = (now.time(), now.time_zone());
        let is_quiet = if from <= to { from <= time && time < to } else { from <= time || time < to };
        let end = if time < to { now.date() } else { now.date().tomorrow().ok()? }.to_datetime(to);
        let readings = zone.to_ambiguous_timestamp(end);
        let (earlier, later) = (readings.earlier().ok()?, readings.later().ok()?);
        // Where the clock jumps over the end, the jump is the end. Where it shows the end twice, the next one is.
        let end = match zone.to_datetime(earlier) == end {
            true if earlier > now.timestamp() => earlier,
            true => later,
            false => zone.following(earlier).next()?.timestamp(),
        };
        is_quiet.then_some(end)
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NeverTouch(path) => write!(f, "never touch {path}"),
            Self::NeverTouchUnasked { path, exceptions } if exceptions.is_empty() => {
                write!(f, "never touch {path} without asking")
            }
            Self::NeverTouchUnasked { path, exceptions } => {
                write!(f, "never touch {path}, but ask for {}", list(exceptions))
            }
            Self::QuietHours { from, to } => {
                write!(f, "quiet from {} to {}", from.strftime("%H:%M"), to.strftime("%H:%M"))
            }
            Self::Mute { subject: Some(subject) } => write!(f, "mute notices about {subject}"),
            Self::Mute { subject: None } => f.write_str("mute every notice"),
            Self::AskBefore(kind) => write!(f, "ask before {kind}"),
            Self::AskBeforeLanding { procedure } => write!(f, "ask before the results of {procedure} land"),
            Self::SpendingCap { amount, per } => write!(f, "spend at most {amount} a {per}"),
        }
    }
}

impl fmt::Display for ActionKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Deleting => "deleting",
            Self::ChangingFiles => "changing files",
            Self::Sending => "sending",
            Self::RunningCommands => "running commands",
        })
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Money(money) => write!(f, "{money:.2}"),
            Self::Tokens(tokens) => write!(f, "{tokens} tokens"),
        }
    }
}

impl fmt::Display for Per {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Task => "task",
            Self::Day => "day",
            Self::Week => "week",
            Self::Month => "month",
        })
    }
}

#[cfg(test)]
mod tests {
    use jiff::{civil::time, tz::TimeZone};

    use super::*;

    #[test]
    fn quiet_hours_end_by_the_local_clock() {
        let berlin = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let (night, lunch, early) = ((22, time(7, 0, 0, 0)), (12, time(13, 0, 0, 0)), (22, time(2, 30, 0, 0)));
        for ((from, to), now, end) in [
            (night, "2027-03-10T20:59Z", None),
            (night, "2027-03-10T21:00Z", Some("2027-03-11T06:00Z")),
            (night, "2027-03-11T05:59Z", Some("2027-03-11T06:00Z")),
            (night, "2027-03-11T06:00Z", None),
            (lunch, "2027-03-10T11:30Z", Some("2027-03-10T12:00Z")),
            (lunch, "2027-03-10T22:00Z", None),
            (night, "2027-03-27T22:00Z", Some("2027-03-28T05:00Z")),
            (early, "2027-03-27T22:00Z", Some("2027-03-28T01:00Z")),
            (early, "2027-10-31T00:15Z", Some("2027-10-31T00:30Z")),
            (early, "2027-10-31T01:15Z", Some("2027-10-31T01:30Z")),
        ] {
            let quiet = Binding::QuietHours { from: time(from, 0, 0, 0), to };
            let local = now.parse::<Timestamp>().unwrap().to_zoned_datetime(berlin.clone());
            assert_eq!(quiet.quiet_until(&local), end.map(|end| end.parse().unwrap()), "{quiet} at {now}");
        }
    }

    #[test]
    fn a_mute_covers_its_subject_and_nothing_else() {
        for (muted, subject, text, is_silenced) in [
            ("the staging server", "staging-server", "", true),
            ("the staging server", "/var/log/staging.log", "error", true),
            ("the staging server", "ping", "The STAGING server is down", true),
            ("backups", "nightly_backup", "failed", true),
            ("测试服务器", "ping", "测试服务器无响应", true),
            ("~/logs/app.log", "/home/ann/logs/app.log", "", true),
            ("the staging server", "prod-server", "the server is down", false),
            ("the staging server", "staging-db", "", false),
            ("the staging server", "/photos/staging/a.jpg", "staging the change failed", false),
            ("test", "latest-news", "attestation failed", false),
            ("web 1", "web-10", "", false),
            ("backups", "disk", "/mnt/backup is full\nthe last backup was large", false),
            ("logs", "/var/log/auth.log", "a login failed", false),
            ("home", "/home/ann/app.log", "", false),
            ("the", "the disk", "the disk", false),
            ("测试服务器", "生产服务器", "", false),
        ] {
            let mute = Binding::Mute { subject: Some(muted.to_owned()) };
            assert_eq!(mute.silences(subject, text), is_silenced, "{muted}: {subject}");
        }
        assert!(Binding::Mute { subject: None }.silences("disk", "full"));
        assert!(!Binding::AskBefore(ActionKind::Sending).silences("sending", "sending"));
    }
}
