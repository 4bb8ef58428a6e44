//! The severity that a log line declares.

/// How far into a line a level is looked for.
const HEAD_BYTES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    /// A warning, or anything milder.
    Routine,
    /// An error, or anything worse.
    Error,
}

impl Level {
    pub fn named(word: &str) -> Option<Self> {
        let mut buffer = [0; 9];
        let lower = buffer.get_mut(..word.len())?;
        lower.copy_from_slice(word.as_bytes());
        lower.make_ascii_lowercase();
        match &*lower {
            b"log" if is_upper(word) => Some(Self::Routine),
            b"trace" | b"debug" | b"dbg" | b"verbose" | b"info" | b"inf" | b"notice" | b"note" | b"warn" | b"wrn"
            | b"warning" => Some(Self::Routine),
            b"error" | b"err" | b"erro" | b"severe" | b"crit" | b"critical" | b"fatal" | b"ftl" | b"panic"
            | b"alert" | b"emerg" | b"emergency" => Some(Self::Error),
            _ => None,
        }
    }

    /// By syslog's numbers, which the journal uses too. A program's plain output is filed as 6 whatever it says, and
    /// systemd files a unit's failure as 4, so the numbers between error and debug settle nothing.
    pub fn of_priority(priority: u64) -> Option<Self> {
        match priority {
            0..=3 => Some(Self::Error),
            4..=6 => None,
            _ => Some(Self::Routine),
        }
    }

    /// The first level that is written as a label. One that is merely a word of a sentence does not count.
    pub fn of_line(line: &str) -> Option<Self> {
        let head = &line[..line.floor_char_boundary(HEAD_BYTES)];
        // Syslog's `<11>` holds the facility too.
        let priority = head.strip_prefix('<').and_then(|rest| rest.split_once('>')?.0.parse::<u8>().ok());
        if let Some(level) = priority.and_then(|priority| Self::of_priority((priority % 8).into())) {
            return Some(level);
        }
        let mut start = 0;
        let mut opens_message = true;
        for piece in head.split_inclusive(|c: char| !is_word_part(c)) {
            let word = piece.trim_end_matches(|c| !is_word_part(c));
            let (before, after) = (&line[..start], &line[start + word.len()..]);
            start += piece.len();
            if let Some(level) = Self::named(word).filter(|_| is_label(before, word, after, opens_message)) {
                return Some(level);
            }
            // Monolog's `app.ERROR:`.
            if let Some((_, last)) = word.rsplit_once('.').filter(|(_, last)| is_upper(last) && after.starts_with(':'))
                && let Some(level) = Self::named(last)
            {
                return Some(level);
            }
            if let Some(level) = Self::of_facility(word, before) {
                return Some(level);
            }
            if let Some(level) = Self::of_initial(word, after).filter(|_| opens_message || before.ends_with(": ")) {
                return Some(level);
            }
            opens_message &= !word.starts_with(char::is_alphabetic);
            opens_message |= after.starts_with("]: ");
        }
        None
    }

    /// The `daemon.err` that BusyBox and OpenWrt put after the time, or after the time and the host.
    fn of_facility(word: &str, before: &str) -> Option<Self> {
        const FACILITIES: [&str; 9] = ["auth", "authpriv", "cron", "daemon", "kern", "local", "mail", "syslog", "user"];
        let (facility, level) = word.split_once('.')?;
        let follows_time = || before.rsplit(' ').skip(1).take(2).any(|word| word.matches(':').count() >= 2);
        let is_facility = FACILITIES.contains(&facility.trim_end_matches(char::is_numeric));
        Self::named(level).filter(|level| *level == Self::Error && is_facility && follows_time())
    }

    /// The `E0310 12:00:00` of glog, and the `E: ` of apt.
    fn of_initial(word: &str, after: &str) -> Option<Self> {
        let (initial, date) = word.split_at_checked(1)?;
        let is_dated =
            date.len() == 4 && date.bytes().all(|byte| byte.is_ascii_digit()) && after.get(3..4) == Some(":");
        let is_alone = date.is_empty() && after.starts_with(": ");
        match initial {
            "I" | "W" if is_dated || is_alone => Some(Self::Routine),
            "E" if is_alone => Some(Self::Error),
            "E" | "F" if is_dated => Some(Self::Error),
            _ => None,
        }
    }
}

fn is_word_part(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | '/')
}

fn is_upper(word: &str) -> bool {
    !word.bytes().any(|byte| byte.is_ascii_lowercase())
}

fn is_label(before: &str, word: &str, after: &str, opens_message: bool) -> bool {
    let unquoted = before.trim_end_matches('"');
    if unquoted.ends_with('=') || unquoted.trim_end().ends_with("\":") {
        let key = before.trim_end_matches(['"', '=', ':', ' ']);
        return ["level", "lvl", "severity"].iter().any(|name| key.ends_with(name));
    }
    if reports_nothing(before, word, after) {
        return false;
    }
    let is_enclosed = before.ends_with(['[', '<', '|', ':']) && after.trim_start().starts_with([']', '>', '|']);
    // `dmesg -x` pads its levels.
    let is_column = before.ends_with(" :") && after.trim_start().starts_with(':');
    let has_colon = (after.starts_with(':') && !after.starts_with("::")) || after.starts_with("[E");
    let is_subject = word.eq_ignore_ascii_case("alert")
        || ["rate", "count", "log", "handler", "reporting"].contains(&first_word(after));
    let leads = opens_message || before.ends_with(": ");
    is_upper(word) || is_enclosed || is_column || has_colon || (leads && after.starts_with([' ', '\t']) && !is_subject)
}

/// `ERROR=0`, `error: none`, `mean error: 0.03`, `no ERROR`, `0 error`.
fn reports_nothing(before: &str, word: &str, after: &str) -> bool {
    let value = after.strip_prefix(':').map(|value| value.trim().split([',', ';']).next().unwrap_or_default());
    let is_measure = |value: &str| value.parse::<f64>().is_ok_and(|number| number == 0.0 || value.contains('.'));
    let previous = before.rsplit(' ').nth(1);
    after.starts_with('=')
        || value.is_some_and(|value| is_measure(value) || matches!(value, "none" | "None" | "null" | "nil" | "<nil>"))
        || matches!(previous, Some("no" | "No" | "without"))
        || (previous == Some("0") && !is_upper(word))
}

fn first_word(text: &str) -> &str {
    text.trim_start().split(|c: char| !c.is_alphabetic()).next().unwrap_or_default()
}
