//! Sending a request, and reading its answer within limits.

use daylily_core::{
    chat::ModelError,
    config::{Model, ModelApi},
    secret::Secret,
    units::{Period, Size},
    words::root_cause,
};
use reqwest::{RequestBuilder, Response};
use serde_json::Value;
use tokio::time::timeout;

use super::{
    absorb,
    draft::{Draft, Stop},
    events::Events,
    failure::{self, ServerError},
    progress::Progress,
};
use crate::web::response::{read_up_to, retry_after};

/// A whole call may last this many times the longest silence. A server can keep a dead call alive with comments.
const SILENCES_IN_A_CALL: u32 = 20;
const MAX_ANSWER: Size = Size::mebibytes(4);
/// Of a whole stream, which wraps each token in an event.
const MAX_STREAM: Size = Size::mebibytes(64);
const MAX_CALLS: usize = 128;
const MAX_ERROR_BYTES: usize = 64 * 1024;

type Result<T> = std::result::Result<T, ModelError>;

#[derive(Clone, Copy)]
pub struct Exchange<'a> {
    pub model: &'a Model,
    pub key: Option<&'a Secret>,
}

impl Exchange<'_> {
    pub async fn run(self, request: RequestBuilder, progress: &mut Progress<'_>) -> Result<Draft> {
        let longest = Period(self.model.timeout.0.saturating_mul(SILENCES_IN_A_CALL));
        let call = async { self.receive(self.send(request).await?, progress).await };
        let too_long = |_| Err(self.stalled(&format!("had not finished after {longest}; raise timeout if it is slow")));
        timeout(longest.0, call).await.unwrap_or_else(too_long)
    }

    async fn send(self, request: RequestBuilder) -> Result<Response> {
        let sent = self.patiently(request.header("content-type", "application/json").send()).await?;
        let response = sent.map_err(|error| self.broken(&error))?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (status, wait) = (response.status().as_u16(), retry_after(&response));
        // The status says enough if the body does not come.
        let body = self.patiently(read_up_to(MAX_ERROR_BYTES, response)).await;
        let body = body.ok().and_then(|body| body.ok()).unwrap_or_default();
        Err(ServerError::in_response(status, &body).into_error(self.model, self.key, wait))
    }

    /// The first byte tells a plain answer from a stream, since simple servers label either as anything.
    async fn receive(self, mut response: Response, progress: &mut Progress<'_>) -> Result<Draft> {
        let (mut draft, mut events, mut whole) = (Draft::default(), Events::default(), Vec::new());
        let (mut is_plain, mut received) = (None, 0);
        // Ollama's stream is lines of JSON.
        let plain_starts: &[u8] = if self.model.api == ModelApi::Ollama { b"[<" } else { b"{[<" };
        while let Some(chunk) = self.patiently(response.chunk()).await?.map_err(|error| self.broken(&error))? {
            is_plain = is_plain.or(chunk.trim_ascii_start().first().map(|first| plain_starts.contains(first)));
            received += chunk.len() as u64;
            if received > MAX_STREAM.0 {
                return Err(self.stalled(&format!("was cut off for streaming over {MAX_STREAM}")));
            }
            let mut is_over = false;
            match is_plain {
                Some(true) => whole.extend_from_slice(&chunk),
                _ => is_over = self.absorb_events(events.feed(&chunk), &mut draft)?,
            }
            self.check_size(&draft, whole.len() + events.pending())?;
            progress.arrived(&draft);
            if is_over {
                return Ok(draft);
            }
        }
        if is_plain == Some(true) {
            self.absorb_whole(&whole, &mut draft)?;
        } else {
            // The last event may lack its blank line. If it lacks more than that, it is not JSON.
            self.absorb_events(events.feed(b"\n\n"), &mut draft)?;
        }
        self.check_size(&draft, 0)?;
        if draft.stop.is_some() { Ok(draft) } else { Err(self.stalled("broke off before the end of its answer")) }
    }

    /// Returns whether the stream's last event was among them.
    fn absorb_events(self, events: Vec<Vec<u8>>, draft: &mut Draft) -> Result<bool> {
        for data in events {
            if data == b"[DONE]" {
                draft.stop.get_or_insert(Stop::Finished);
                return Ok(true);
            }
            let event =
                serde_json::from_slice(&data).map_err(|_| self.stalled("broke off with an unreadable event"))?;
            self.absorb(&event, draft)?;
            if draft.has_ended {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn absorb_whole(self, body: &[u8], draft: &mut Draft) -> Result<()> {
        match serde_json::from_slice(body) {
            Ok(answer) => self.absorb(&answer, draft)?,
            Err(error) if error.is_eof() => return Err(self.stalled("broke off before the end of its answer")),
            Err(_) => {}
        }
        let wrong = || format!("what {} sent is not a model's answer; check url and api", self.model.url);
        draft.stop.as_ref().map(drop).ok_or_else(|| ModelError::Rejected(wrong()))
    }

    fn absorb(self, event: &Value, draft: &mut Draft) -> Result<()> {
        match ServerError::in_event(event) {
            Some(server_error) if draft.bytes() == 0 => return Err(server_error.into_error(self.model, self.key, None)),
            Some(server_error) => return Err(self.stalled(&format!("broke off: {}", server_error.message))),
            None => absorb(self.model.api, event, draft),
        }
        Ok(())
    }

    fn check_size(self, draft: &Draft, unread: usize) -> Result<()> {
        if (draft.bytes() + unread) as u64 > MAX_ANSWER.0 || draft.calls.len() > MAX_CALLS {
            return Err(self.stalled(&format!("was cut off for sending over {MAX_ANSWER} or {MAX_CALLS} tool calls")));
        }
        Ok(())
    }

    async fn patiently<T>(self, step: impl Future<Output = T>) -> Result<T> {
        let silence = self.model.timeout;
        let silent = |_| self.stalled(&format!("was silent for {silence}; raise timeout if it is slow"));
        timeout(silence.0, step).await.map_err(silent)
    }

    fn broken(self, error: &reqwest::Error) -> ModelError {
        let cause = root_cause(error);
        if error.is_builder() {
            ModelError::Rejected(format!("the key for {} holds characters that HTTP does not allow", self.model.name))
        } else if error.is_connect() {
            let why = format!("could not reach {}: {cause}; check url, and that the server is running", self.model.url);
            ModelError::Unavailable { why, retry_after: None }
        } else {
            self.stalled(&format!("broke off: {cause}"))
        }
    }

    fn stalled(self, what: &str) -> ModelError {
        ModelError::Stalled(format!("{} {}", self.model.name, failure::quote(what, self.key)))
    }
}
