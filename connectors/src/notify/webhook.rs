//! A webhook, signed as Standard Webhooks describes.

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use daylily_core::{cancel::CancelToken, secret::Secret};
use jiff::Timestamp;
use reqwest::{Method, RequestBuilder};
use ring::hmac;
use serde_json::json;
use url::Url;

use super::{Notification, Undelivered, http};

pub fn post(url: &Url, secret: &Secret, notification: &Notification, cancel: &CancelToken) -> Result<(), Undelivered> {
    let data = json!({"id": notification.id, "title": notification.title, "text": notification.text});
    let body = json!({"type": "daylily.notice", "timestamp": notification.time, "data": data}).to_string();
    // The time of this attempt: receivers refuse an old one as a replay.
    let now = Timestamp::now().as_second();
    let signature = signature(secret.expose(), &notification.id, now, &body)?;
    let fill = |request: RequestBuilder| {
        request
            .header("content-type", "application/json")
            .header("webhook-id", &notification.id)
            .header("webhook-timestamp", now)
            .header("webhook-signature", signature)
            .body(body)
    };
    http::send(Method::POST, url, fill, cancel)
}

pub(super) fn signature(secret: &str, id: &str, time: i64, body: &str) -> Result<String, Undelivered> {
    const FIX: &str =
        "the webhook's secret must be whsec_ and base64; make one with: echo whsec_$(openssl rand -base64 32)";
    let encoded = secret.strip_prefix("whsec_").unwrap_or(secret).trim_end_matches('=');
    let key = BASE64_STANDARD_NO_PAD.decode(encoded).ok().filter(|key| !key.is_empty());
    let key = hmac::Key::new(hmac::HMAC_SHA256, &key.ok_or_else(|| Undelivered::because(FIX))?);
    Ok(format!("v1,{}", BASE64_STANDARD.encode(hmac::sign(&key, format!("{id}.{time}.{body}").as_bytes()))))
}
