//! Publishing to an ntfy topic.

use base64::prelude::{BASE64_STANDARD, Engine};
use daylily_core::{cancel::CancelToken, secret::Secret};
use reqwest::{Method, RequestBuilder};
use url::Url;

use super::{Notification, Undelivered, fitted, http};

/// From 4,096 bytes on, ntfy makes a message an attachment.
const LONGEST_TEXT: usize = 4_000;
const LONGEST_TITLE: usize = 250;

pub fn publish(
    url: &Url,
    token: Option<&Secret>,
    notification: &Notification,
    cancel: &CancelToken,
) -> Result<(), Undelivered> {
    // An empty message would be shown as "triggered".
    let text = if notification.text.trim().is_empty() { &notification.title } else { &notification.text };
    let fill = |request: RequestBuilder| {
        let request = request.header("title", title(&notification.title)).body(fitted(text, LONGEST_TEXT));
        match token {
            Some(token) => request.bearer_auth(token.expose()),
            None => request,
        }
    };
    http::send(Method::POST, url, fill, cancel)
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
