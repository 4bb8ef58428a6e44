//! The values of HTTP headers.

use std::time::Duration;

use encoding_rs::{Encoding, UTF_8};
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};

/// A server's word must not put work off for good.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

/// `Retry-After` holds either seconds or a date.
pub fn wait_in(value: &str, now: Timestamp) -> Option<Duration> {
    let wait = match value.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok()?,
        Err(_) => DateTimeParser::new().parse_timestamp(value).ok()?.duration_since(now).try_into().unwrap_or_default(),
    };
    Some(wait.min(LONGEST_WAIT))
}

pub fn content_type(label: &str) -> (String, &'static Encoding) {
    let label = label.to_ascii_lowercase();
    let mut parts = label.split(';').map(str::trim);
    let kind = parts.next().unwrap_or_default().to_owned();
    let charset = parts.find_map(|part| part.strip_prefix("charset="));
    (kind, charset.and_then(|name| Encoding::for_label(name.trim_matches('"').as_bytes())).unwrap_or(UTF_8))
}

pub fn is_text(kind: &str) -> bool {
    let format = kind.rsplit(['/', '+', '-']).next().unwrap_or_default();
    kind.starts_with("text/") || ["", "json", "ndjson", "xml", "javascript", "yaml", "toml", "sh"].contains(&format)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_seconds_or_a_date() {
        let now = "2027-03-12T09:00:00Z".parse().unwrap();
        for (value, seconds) in [
            ("7", Some(7)),
            ("Fri, 12 Mar 2027 09:02:00 GMT", Some(120)),
            ("Fri, 12 Mar 2027 08:00:00 GMT", Some(0)),
            ("99999999999", Some(86_400)),
            ("-1", None),
            ("soon", None),
        ] {
            assert_eq!(wait_in(value, now), seconds.map(Duration::from_secs), "{value}");
        }
    }
}
