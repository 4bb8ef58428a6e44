//! Publishing to an ntfy topic, and listening to the one that its buttons publish to.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use daylily_core::{cancel::CancelToken, secret::Secret};
use reqwest::{Method, RequestBuilder};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;
use url::Url;

use super::{ChannelEvent, EventHandler, Incoming, Notification, ReplyContent, Undelivered, fitted, http};
use crate::web::host_of;

/// From 4,096 bytes on, ntfy makes a message an attachment.
const LONGEST_TEXT: usize = 4_000;
const LONGEST_TITLE: usize = 250;
const LONGEST_LINE: usize = 64 << 10;
/// A server says that it is there every 45 seconds, unless it was set up otherwise.
const LONGEST_SILENCE: Duration = Duration::from_secs(3 * 60);

pub(super) fn publish(
    url: &Url,
    replies: Option<&Url>,
    token: Option<&Secret>,
    notification: &Notification,
    cancel: &CancelToken,
) -> Result<(), Undelivered> {
    // An empty message would be shown as "triggered".
    let text = if notification.text.trim().is_empty() { &notification.title } else { &notification.text };
    let fill = |request: RequestBuilder| {
        let mut request = request.header("title", title(&notification.title)).body(fitted(text, LONGEST_TEXT));
        if let Some(replies) = replies.filter(|_| !notification.buttons.is_empty()) {
            // A button holds no access token, since every reader of the topic would get it.
            let actions = notification
                .buttons
                .iter()
                .map(|it| json!({"action": "http", "label": it.label, "url": replies, "body": it.data, "clear": true}));
            request = request.header("actions", Value::from_iter(actions).to_string());
        }
        authorised(request, token)
    };
    http::send(Method::POST, url, fill, cancel)
}

/// Publishes as a button does, with no token. The server does not keep the message.
pub fn try_replying(replies: &Url, cancel: &CancelToken) -> Result<(), Undelivered> {
    http::send(Method::POST, replies, |request| request.header("cache", "no").body("probe"), cancel)
}

fn authorised(request: RequestBuilder, token: Option<&Secret>) -> RequestBuilder {
    match token {
        Some(token) => request.bearer_auth(token.expose()),
        None => request,
    }
}

/// Encoded by RFC 2047 unless it is plain ASCII.
fn title(title: &str) -> String {
    let title = fitted(&title.replace(char::is_control, " "), LONGEST_TITLE);
    if title.is_ascii() && !title.contains("=?") {
        title
    } else {
        format!("=?UTF-8?B?{}?=", BASE64_STANDARD.encode(title))
    }
}

/// A server that no longer has the message `after` sends all that it has kept.
pub(super) async fn listen(
    replies: &Url,
    token: Option<&Secret>,
    after: Option<&str>,
    on_event: EventHandler<'_>,
) -> Result<(), Undelivered> {
    let mut url = replies.clone();
    url.set_path(&format!("{}/json", replies.path().trim_end_matches('/')));
    url.query_pairs_mut().append_pair("since", after.unwrap_or("all"));
    let silent = |_| Undelivered::because(format!("{} has stopped answering", host_of(replies)));
    let request = authorised(http::lasting_client(replies)?.get(url), token);
    let mut response = http::accepted(replies, timeout(super::TIMEOUT.0, request.send()).await.map_err(silent)?)?;
    let (mut stream, mut flow) = (Stream::default(), on_event(ChannelEvent::Connected));
    while flow.is_continue() {
        let chunk = timeout(LONGEST_SILENCE, response.chunk()).await.map_err(silent)?;
        let Some(chunk) = chunk.map_err(|error| http::unreachable(replies, &error))? else {
            return Err(Undelivered::because(format!("{} closed the connection", host_of(replies))));
        };
        flow = stream.read(&chunk).into_iter().try_for_each(|it| on_event(ChannelEvent::Reply(it)));
    }
    Ok(())
}

/// A subscription's JSON Lines. Anyone may have published them.
#[derive(Default)]
pub struct Stream {
    line: Vec<u8>,
}

#[derive(Deserialize)]
struct Event {
    id: String,
    event: String,
    #[serde(default)]
    message: String,
}

impl Stream {
    /// A line that is too long or is no message is passed over, so that it cannot hold up those behind it.
    pub fn read(&mut self, bytes: &[u8]) -> Vec<Incoming> {
        let mut messages = Vec::new();
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend(piece.iter().take(LONGEST_LINE - self.line.len()));
            if piece.ends_with(b"\n") {
                let event = serde_json::from_slice::<Event>(&std::mem::take(&mut self.line)).ok();
                let message = event.filter(|event| event.event == "message");
                messages.extend(message.map(|it| Incoming { position: it.id, said: ReplyContent::Tap(it.message) }));
            }
        }
        messages
    }
}
