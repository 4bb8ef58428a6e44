//! A request whose address may be a secret. An error names only the host, and never quotes the answer.

use daylily_core::{cancel::CancelToken, words::root_cause};
use reqwest::{Client, Method, RequestBuilder, Response};
use url::Url;

use super::{Fix, Undelivered, in_time};
use crate::{
    ConnectorError,
    http::{USER_AGENT, proxied_client, proxied_client_with},
    web::{host_of, response::retry_after},
};

pub fn send(
    method: Method,
    url: &Url,
    fill: impl FnOnce(RequestBuilder) -> RequestBuilder,
    cancel: &CancelToken,
) -> Result<(), Undelivered> {
    let request = fill(proxied_client(url)?.request(method, url.clone()).header("user-agent", USER_AGENT));
    accepted(url, in_time(host_of(url), cancel, async { request.send().await })?).map(drop)
}

/// A client for a connection that mostly waits. It has no timer for idle connections, which would wake it.
pub fn lasting_client(url: &Url) -> Result<Client, ConnectorError> {
    proxied_client_with(url, |builder| builder.user_agent(USER_AGENT).pool_idle_timeout(None))
}

pub fn accepted(url: &Url, response: reqwest::Result<Response>) -> Result<Response, Undelivered> {
    let response = response.map_err(|error| unreachable(url, &error))?;
    let fix = match response.status().as_u16() {
        200..=299 => return Ok(response),
        300..=399 => Some(Fix::Redirect),
        401 | 403 => Some(Fix::Secret),
        404 | 405 | 410 => Some(Fix::Url),
        _ => None,
    };
    let why = format!("{} answered {}", host_of(url), response.status());
    Err(Undelivered { why, fix, retry_after: retry_after(&response) })
}

pub fn unreachable(url: &Url, error: &dyn std::error::Error) -> Undelivered {
    Undelivered::because(format!("could not reach {}: {}", host_of(url), root_cause(error)))
}
