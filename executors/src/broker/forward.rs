//! Sending a request on to its service.

use std::error::Error;

use daylily_core::{cancel::CancelToken, config, run::Answer, secret::Secret, words::root_cause};
use hyper::header::{HeaderName, HeaderValue};
use reqwest::RequestBuilder;

use super::{
    ServerState,
    server::{MAX_BODY, kept},
};
use crate::{
    Host,
    error::{Result, refuse},
};

pub struct Credential {
    name: HeaderName,
    value: HeaderValue,
    secret: Option<Secret>,
}

impl Credential {
    pub fn fetch(service: &config::Service, host: &Host, cancel: &CancelToken) -> Result<Option<Self>> {
        let Some((name, value)) = service.header.as_ref().and_then(|header| header.split_once(':')) else {
            return Ok(None);
        };
        let secret = service.secret().map(|source| host.secret(&source, cancel)).transpose()?;
        let value = value.trim().replace("{secret}", secret.as_ref().map_or("", Secret::expose));
        let (Ok(name), Ok(mut value)) = (name.trim().parse(), HeaderValue::try_from(value)) else {
            refuse!("the header for {}, or its secret, holds characters that HTTP does not allow", service.url);
        };
        value.set_sensitive(true);
        Ok(Some(Self { name, value, secret }))
    }
}

/// Also returns whether the request may have arrived.
pub(super) async fn send(
    mut request: RequestBuilder,
    headers: &[(String, String)],
    credential: Option<&Credential>,
    state: &ServerState,
) -> (Answer, bool) {
    // A range or a compressed answer could carry the secret back in a form that scrubbing does not find.
    let is_withheld = |name: &str| credential.is_some_and(|credential| credential.name == name || name == "range");
    for (name, value) in headers.iter().filter(|(name, _)| !is_withheld(name)) {
        request = request.header(name, value);
    }
    if let Some(credential) = credential {
        request = request.header(&credential.name, &credential.value);
    }
    let secret = credential.and_then(|credential| credential.secret.as_ref());
    match request.header("accept-encoding", "identity").send().await {
        Ok(response) => {
            (receive(response, secret, state).await.unwrap_or_else(|error| Answer::Error(root_cause(&*error))), true)
        }
        Err(error) => (Answer::Error(root_cause(&error)), !error.is_connect() && !error.is_builder()),
    }
}

async fn receive(
    mut response: reqwest::Response,
    secret: Option<&Secret>,
    state: &ServerState,
) -> std::result::Result<Answer, Box<dyn Error + Send + Sync>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend(chunk);
        if body.len() as u64 > MAX_BODY.0 {
            return Err(format!("the answer is larger than the limit of {MAX_BODY}").into());
        }
    }
    state.log().bytes += body.len() as u64;
    let mut headers = kept(response.headers(), &body);
    if let Some(secret) = secret {
        if headers.iter().any(|(name, value)| name == "content-encoding" && value != "identity") && !body.is_empty() {
            return Err(
                "the answer is compressed against the request's wish, so it cannot be searched for the credential"
                    .into(),
            );
        }
        // A session cookie is as good as the credential that earned it.
        headers.retain(|(name, _)| name != "set-cookie");
        headers.iter_mut().for_each(|(_, value)| *value = secret.scrub_text(value));
        body = secret.scrub(&body);
    }
    Ok(Answer::Response { status: response.status().as_u16(), headers, body: state.blobs.put(body) })
}
