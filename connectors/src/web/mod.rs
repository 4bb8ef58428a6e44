//! Pages on the web.

mod address;
#[doc(hidden)]
pub mod headers;
#[doc(hidden)]
pub mod html;
pub(crate) mod response;
#[cfg(test)]
mod tests;

use daylily_core::{
    cancel::CancelToken,
    units::{Period, Size},
    words::{root_cause, shorten},
};
use reqwest::Response;
use url::Url;

use self::{
    headers::{content_type, is_text},
    response::{header, read_up_to},
};
use crate::{
    ConnectorError,
    error::{Context, Result, refuse},
    http::{USER_AGENT, wait_for},
};

const TIMEOUT: Period = Period::seconds(20);
const MAX_PAGE: Size = Size::mebibytes(2);

#[derive(Clone, Debug, PartialEq)]
pub enum Fetched {
    Page {
        status: u16,
        text: String,
    },
    /// It is not followed, since the new address needs a grant of its own.
    Redirect(Url),
}

pub fn fetch(url: &Url, may_be_private: bool, cancel: &CancelToken) -> Result<Fetched> {
    in_time(url, cancel, async {
        let response = get(url, may_be_private).await?;
        if let Some(target) = redirect(url, &response)? {
            return Ok(Fetched::Redirect(target));
        }
        let (status, label) = (response.status().as_u16(), header(&response, "content-type").unwrap_or_default());
        let (kind, encoding) = content_type(label);
        if !is_text(&kind) {
            refuse!("the page is {}, and only text can be read", shorten(&kind, 80));
        }
        let most = MAX_PAGE.0 as usize;
        let body = read_up_to(most + 1, response).await.map_err(|error| failed(url, &error))?;
        let (text, ..) = encoding.decode(&body[..body.len().min(most)]);
        if text.contains('\0') {
            refuse!("the page is binary, and only text can be read");
        }
        let mut text =
            if kind.contains("html") { html_as_text(text.into_owned(), url.clone()).await? } else { text.into_owned() };
        if body.len() > most {
            text.push_str(&format!("\n[The page is cut here, at {MAX_PAGE}.]"));
        }
        Ok(Fetched::Page { status, text })
    })
}

/// On another thread, so that cancellation and the time limit hold meanwhile.
async fn html_as_text(html: String, base: Url) -> Result<String> {
    tokio::task::spawn_blocking(move || html::to_text(&html, &base)).await.trying("read the page")
}

/// Runs the fetching of `url` for a limited time.
pub(crate) fn in_time<T>(url: &Url, cancel: &CancelToken, work: impl Future<Output = Result<T>>) -> Result<T> {
    match wait_for(cancel, async { tokio::time::timeout(TIMEOUT.0, work).await })? {
        Some(Ok(result)) => result,
        Some(Err(_)) => refuse!("{} did not answer within {TIMEOUT}", host_of(url)),
        None => refuse!("fetching from {} was interrupted", host_of(url)),
    }
}

pub(crate) async fn get(url: &Url, may_be_private: bool) -> Result<Response> {
    if !matches!(url.scheme(), "http" | "https") {
        refuse!("only http and https addresses can be fetched, not {}", url.scheme());
    }
    let client = if may_be_private { crate::http::client([url])? } else { address::public_client(url).await? };
    let request = client.get(url.clone()).header("user-agent", USER_AGENT);
    request.header("accept-encoding", "identity").send().await.map_err(|error| failed(url, &error))
}

pub(crate) fn redirect(url: &Url, response: &Response) -> Result<Option<Url>> {
    let location = header(response, "location").filter(|_| response.status().is_redirection());
    let invalid = |_| ConnectorError(format!("{} redirects to something that is not an address", host_of(url)));
    location.map(|location| url.join(location).map_err(invalid)).transpose()
}

pub(crate) fn failed(url: &Url, error: &dyn std::error::Error) -> ConnectorError {
    ConnectorError(format!("could not fetch from {}: {}", host_of(url), root_cause(error)))
}

/// All that an error says of an address, since the rest may be a secret.
pub(crate) fn host_of(url: &Url) -> &str {
    url.host_str().unwrap_or_default()
}
