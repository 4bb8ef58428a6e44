//! One attempt to deliver a notice, or one connection on which replies come. The caller decides on the next.

mod command;
mod desktop;
mod http;
pub mod ntfy;
pub mod telegram;
#[cfg(test)]
mod tests;
mod webhook;

use std::{io, ops::ControlFlow, time::Duration};

use daylily_core::{
    cancel::CancelToken,
    config::{Channel, Medium},
    machine::Machine,
    secret::Secret,
    units::Period,
    words::{excerpt, visible},
};
use daylily_signal_schema::redact;
use jiff::Timestamp;
use reqwest::Method;
use url::Url;

use crate::{ConnectorError, http::wait_for};

const TIMEOUT: Period = Period::seconds(15);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Notification {
    /// The same for every attempt, so that a receiver can tell a repeat.
    pub id: String,
    pub time: Timestamp,
    pub title: String,
    pub text: String,
    /// The text is shown with letters of one width, where the channel can.
    pub is_code: bool,
    /// Only a channel that takes replies shows them.
    pub buttons: Vec<Button>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Button {
    pub label: String,
    /// A tap sends this back. Telegram allows 64 bytes.
    pub data: String,
}

pub enum ChannelEvent {
    Connected,
    Reply(Incoming),
}

/// It breaks to end the connection. A reply that it broke on comes again on the next one.
pub type EventHandler<'a> = &'a mut dyn FnMut(ChannelEvent) -> ControlFlow<()>;

#[derive(Debug, PartialEq)]
pub struct Incoming {
    /// A connection that is given this begins with the next reply.
    pub position: String,
    pub said: ReplyContent,
}

#[derive(Debug, PartialEq)]
pub enum ReplyContent {
    /// It claims to be the data of a button.
    Tap(String),
    /// The paired user has typed them.
    Words(String),
    /// The paired user has passed on someone else's message.
    Forwarded,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{why}{}", fix.map(|fix| format!("; {fix}")).unwrap_or_default())]
pub struct Undelivered {
    pub why: String,
    pub fix: Option<Fix>,
    pub retry_after: Option<Duration>,
}

/// What the user can do about a refusal.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Fix {
    #[error("redirects are not followed, so set url to the final address")]
    Redirect,
    #[error("check the secret")]
    Secret,
    #[error("check url")]
    Url,
    #[error("check the bot's token")]
    BotToken,
    #[error("unblock the bot in Telegram")]
    Unblock,
    #[error("a bot can serve only one program, so make one for each machine")]
    OwnBot,
}

impl Undelivered {
    fn because(why: impl Into<String>) -> Self {
        Self { why: why.into(), fix: None, retry_after: None }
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
    let (secret, incomplete) = (|| secret_of(channel, machine, cancel), || incomplete(channel));
    match (channel.by, &channel.url, &channel.command) {
        (Medium::Desktop, ..) => desktop::show(notification, cancel),
        (Medium::Ntfy, Some(url), _) => {
            ntfy::publish(url, channel.replies.as_ref(), secret()?.as_ref(), notification, cancel)
        }
        (Medium::Telegram, ..) => {
            let (bot, chat) = bot_of(channel, secret()?)?;
            until_cancelled(cancel, bot.send(chat, notification))
        }
        (Medium::Webhook, Some(url), _) => webhook::post(url, &secret()?.ok_or_else(incomplete)?, notification, cancel),
        (Medium::Command, _, Some(command)) => command::run(command, notification, machine, cancel),
        _ => Err(incomplete()),
    }
}

/// Hands over each reply that came after the position `after`, until the connection fails or is ended.
pub fn listen(
    channel: &Channel,
    after: Option<&str>,
    machine: &dyn Machine,
    cancel: &CancelToken,
    on_event: EventHandler<'_>,
) -> Result<(), Undelivered> {
    let secret = secret_of(channel, machine, cancel)?;
    match &channel.replies {
        Some(replies) => until_cancelled(cancel, ntfy::listen(replies, secret.as_ref(), after, on_event)),
        None => {
            let (bot, chat) = bot_of(channel, secret)?;
            until_cancelled(cancel, bot.listen(chat, after, on_event))
        }
    }
}

fn secret_of(channel: &Channel, machine: &dyn Machine, cancel: &CancelToken) -> io::Result<Option<Secret>> {
    channel.secret().map(|source| machine.fetch_secret(&source, cancel)).transpose()
}

fn bot_of(channel: &Channel, token: Option<Secret>) -> Result<(telegram::Bot, i64), Undelivered> {
    let ((server, token), chat) = channel.server().zip(token).zip(channel.chat).ok_or_else(|| incomplete(channel))?;
    Ok((telegram::Bot::new(server, token)?, chat))
}

fn incomplete(channel: &Channel) -> Undelivered {
    Undelivered::because(format!("{} lacks a setting in config.toml", channel.label()))
}

/// Tells a monitor that Daylily is alive.
pub fn ping(url: &Url, cancel: &CancelToken) -> Result<(), Undelivered> {
    http::send(Method::GET, url, |request| request, cancel)
}

fn in_time<T>(receiver: &str, cancel: &CancelToken, work: impl Future<Output = T>) -> Result<T, Undelivered> {
    let late = |_| Undelivered::because(format!("{receiver} did not answer within {TIMEOUT}"));
    until_cancelled(cancel, async { tokio::time::timeout(TIMEOUT.0, work).await.map_err(late) })
}

fn until_cancelled<T>(
    cancel: &CancelToken,
    work: impl Future<Output = Result<T, Undelivered>>,
) -> Result<T, Undelivered> {
    wait_for(cancel, work)?.unwrap_or_else(|| Err(Undelivered::because("the delivery was interrupted")))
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
