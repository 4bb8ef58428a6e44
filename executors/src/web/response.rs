//! Reading an HTTP response.

use std::time::Duration;

use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use reqwest::Response;

/// A server's word must not put work off for good.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

/// The start of the body. The rest is never read.
pub async fn read_up_to(limit: usize, mut response: Response) -> reqwest::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while bytes.len() < limit
        && let Some(chunk) = response.chunk().await?
    {
        bytes.extend_from_slice(&chunk);
    }
    bytes.truncate(limit);
    Ok(bytes)
}

pub fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    str::from_utf8(response.headers().get(name)?.as_bytes()).ok()
}

pub fn retry_after(response: &Response) -> Option<Duration> {
    wait_in(header(response, "retry-after")?, Timestamp::now())
}

/// The header holds either seconds or a date.
fn wait_in(value: &str, now: Timestamp) -> Option<Duration> {
    let wait = match value.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok()?,
        Err(_) => DateTimeParser::new().parse_timestamp(value).ok()?.duration_since(now).try_into().unwrap_or_default(),
    };
    Some(wait.min(LONGEST_WAIT))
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
