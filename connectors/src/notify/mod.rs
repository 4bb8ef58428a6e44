//! One attempt to deliver a notice. The outbox decides whether there is another.

mod command;
mod desktop;
mod http;
mod ntfy;
#[cfg(test)]
mod tests;
mod webhook;

use std::{io, time::Duration};

use daylily_core::{
    cancel::CancelToken,
    config::{Channel, Medium},
    machine::Machine,
    units::Period,
    words::{excerpt, visible},
};
use daylily_signal_schema::redact;
use jiff::Timestamp;
use reqwest::Method;
use url::Url;

use crate::{ConnectorError, http::wait_for};

const TIMEOUT: Period = Period::seconds(15);

#[derive(Clone, Debug, PartialEq)]
pub struct Notification {
    /// The same for every attempt, so that a receiver can tell a repeat.
    pub id: String,
    pub time: Timestamp,
    pub title: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{why}")]
pub struct Undelivered {
    pub why: String,
    pub retry_after: Option<Duration>,
}

impl Undelivered {
    fn because(why: impl Into<String>) -> Self {
        Self { why: why.into(), retry_after: None }
    }
}

impl From<ConnectorError> for Undelivered {
    fn from(error: ConnectorError) -> Self {
        Self::because(error.to_string())
    }
}

impl From<io::Error> for Undelivered {
    fn from(error: io::Error) -> Self {
        Self::because(error.to_string())
    }
}

pub fn deliver(
    channel: &Channel,
    notification: &Notification,
    machine: &dyn Machine,
    cancel: &CancelToken,
) -> Result<(), Undelivered> {
    let secret = || channel.secret().map(|source| machine.fetch_secret(&source, cancel)).transpose();
    let incomplete = || Undelivered::because(format!("{} lacks a setting in config.toml", channel.label()));
    match (channel.by, &channel.url, &channel.command) {
        (Medium::Desktop, ..) => desktop::show(notification, cancel),
        (Medium::Ntfy, Some(url), _) => ntfy::publish(url, secret()?.as_ref(), notification, cancel),
        (Medium::Webhook, Some(url), _) => webhook::post(url, &secret()?.ok_or_else(incomplete)?, notification, cancel),
        (Medium::Command, _, Some(command)) => command::run(command, notification, machine, cancel),
        _ => Err(incomplete()),
    }
}

/// Tells a monitor that Daylily is alive.
pub fn ping(url: &Url, cancel: &CancelToken) -> Result<(), Undelivered> {
    http::send(Method::GET, url, |request| request, cancel)
}

fn in_time<T>(receiver: &str, cancel: &CancelToken, work: impl Future<Output = T>) -> Result<T, Undelivered> {
    match wait_for(cancel, async { tokio::time::timeout(TIMEOUT.0, work).await })? {
        Some(Ok(result)) => Ok(result),
        Some(Err(_)) => Err(Undelivered::because(format!("{receiver} did not answer within {TIMEOUT}"))),
        None => Err(Undelivered::because("the delivery was interrupted")),
    }
}

/// Text that fits an argument, a variable or a message: no NUL, and at most so many bytes.
fn fitted(text: &str, bytes: usize) -> String {
    let text = text.replace('\0', " ");
    if text.len() <= bytes {
        text
    } else {
        format!("{}…", &text[..text.floor_char_boundary(bytes - '…'.len_utf8())])
    }
}

/// The last line that a program wrote, to follow the words that say it failed.
fn error_detail(stderr: &str) -> String {
    let stderr = redact(stderr.trim());
    stderr.lines().next_back().map(|line| format!(": {}", visible(&excerpt(line, 300)))).unwrap_or_default()
}
