//! Reading an HTTP response.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::Response;

use super::headers::wait_in;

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
