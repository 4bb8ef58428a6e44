//! Telling a value from a word by its spelling alone.

/// Whether `token` is a number, id, path, host, file name or literal, and so no part of the message's wording.
pub(super) fn is_value(token: &str) -> bool {
    if token.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return is_literal(token) || is_hex(token, 7) || is_scrambled(token);
    }
    if is_path(token) {
        return true;
    }
    if let Some((_, last)) = token.rsplit_once('.') {
        return token.contains('/') || !(is_type_name(last) || is_constant(last) || is_systemd_unit(token));
    }
    token.bytes().any(|byte| byte.is_ascii_digit() || byte == b'@')
}

/// Whether `word` belongs to the value before it, as in `3 KB`: which unit is used depends on the amount.
pub(super) fn is_unit(word: &str) -> bool {
    matches!(
        word,
        "B" | "kB"
            | "KB"
            | "MB"
            | "GB"
            | "TB"
            | "KiB"
            | "MiB"
            | "GiB"
            | "TiB"
            | "byte"
            | "bytes"
            | "ns"
            | "us"
            | "µs"
            | "ms"
            | "s"
            | "sec"
            | "secs"
            | "second"
            | "seconds"
            | "min"
            | "mins"
            | "minute"
            | "minutes"
            | "hour"
            | "hours"
            | "day"
            | "days"
            | "AM"
            | "PM"
            | "UTC"
            | "GMT"
            | "BST"
            | "CET"
            | "CEST"
            | "EST"
            | "EDT"
            | "CST"
            | "CDT"
            | "MST"
            | "MDT"
            | "PST"
            | "PDT"
            | "IST"
            | "JST"
    )
}

pub(super) fn is_month(word: &str) -> bool {
    const MONTHS: [&str; 12] = [
        "January",
        "February",
        "March",
        "April",
        "May",
        "June",
        "July",
        "August",
        "September",
        "October",
        "November",
        "December",
    ];
    is_one_of(word, &MONTHS)
}

pub(super) fn is_weekday(word: &str) -> bool {
    is_one_of(word, &["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"])
}

/// In full, or by its first three letters.
fn is_one_of(word: &str, names: &[&str]) -> bool {
    word.starts_with(|first: char| first.is_ascii_uppercase())
        && names.iter().any(|name| word == &name[..3] || word == *name)
}

pub(super) fn is_hex(token: &str, min_len: usize) -> bool {
    token.len() >= min_len && token.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_literal(word: &str) -> bool {
    matches!(word, "true" | "false" | "True" | "False" | "null" | "NULL" | "nil")
}

/// Random letters change case far more often than `camelCase` does.
fn is_scrambled(word: &str) -> bool {
    let humps = || word.as_bytes().windows(2).filter(|pair| pair[0] >= b'a' && pair[1] < b'a').count();
    word.len() >= 8 && humps() * 4 > word.len()
}

/// `I/O` and `read/write` are words.
pub(super) fn is_path(token: &str) -> bool {
    token.starts_with(['/', '~', '\\'])
        || token.ends_with('/')
        || token.bytes().filter(|byte| matches!(byte, b'/' | b'\\')).count() > 1
}

/// The `IOException` of `java.io.IOException`, or the `readAll` of `Files.readAll`, but not the `JPG` of `a.JPG`.
pub(super) fn is_type_name(segment: &str) -> bool {
    segment.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'$')
        && segment.bytes().any(|byte| byte.is_ascii_uppercase())
        && segment.bytes().any(|byte| byte.is_ascii_lowercase())
}

/// `backup.service` says what failed. The name of an instance or a transient unit holds an id.
fn is_systemd_unit(token: &str) -> bool {
    [".service", ".timer", ".mount", ".socket"].iter().any(|kind| token.ends_with(kind))
        && !token.contains('@')
        && !token.starts_with("run-")
}

/// The `TIMED_OUT` of `Status.TIMED_OUT`.
fn is_constant(segment: &str) -> bool {
    segment.contains('_') && segment.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
}
