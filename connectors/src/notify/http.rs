//! A request whose address may be a secret. An error names only the host, and never quotes the answer.

use daylily_core::{cancel::CancelToken, words::root_cause};
use reqwest::{Method, RequestBuilder};
use url::Url;

use super::{Undelivered, in_time};
use crate::{
    http::{USER_AGENT, client},
    web::{host_of, response::retry_after},
};

pub fn send(
    method: Method,
    url: &Url,
    fill: impl FnOnce(RequestBuilder) -> RequestBuilder,
    cancel: &CancelToken,
) -> Result<(), Undelivered> {
    let (host, request) = (host_of(url), client([url])?.request(method, url.clone()));
    let request = fill(request.header("user-agent", USER_AGENT));
    let response = in_time(host, cancel, async { request.send().await })?
        .map_err(|error| Undelivered::because(format!("could not reach {host}: {}", root_cause(&error))))?;
    let fix = match response.status().as_u16() {
        200..=299 => return Ok(()),
        300..=399 => "; redirects are not followed, so set url to the final address",
        401 | 403 => "; check the secret",
        404 | 405 | 410 => "; check url",
        _ => "",
    };
    Err(Undelivered { why: format!("{host} answered {}{fix}", response.status()), retry_after: retry_after(&response) })
}
