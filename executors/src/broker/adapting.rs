//! Giving a script a service's answer in the form that it knows.

use daylily_core::{procedure::adapter::Input, run::Answer};
use hyper::StatusCode;

use super::{ServerState, server::Refusal};
use crate::adapter::adapt;

impl ServerState {
    pub(super) fn has_adapter_for(&self, input: &Input) -> bool {
        self.adapters.iter().any(|adapter| adapter.input.covers(input))
    }

    pub(super) fn adapted(&self, input: &Input, answer: Answer) -> Result<Answer, Refusal> {
        let is_wanted = self.has_adapter_for(input);
        let (true, Answer::Response { status: status @ 200..300, headers, body }) = (is_wanted, &answer) else {
            return Ok(answer);
        };
        let converted = adapt(&self.adapters, input, &self.blobs.get(*body)?).map_err(|why| {
            self.log().unconverted.get_or_insert(why.clone());
            Refusal(StatusCode::BAD_GATEWAY, why)
        })?;
        let Some(bytes) = converted else { return Ok(answer) };
        let adapted = self.blobs.put(bytes.clone());
        self.log().adapted.push((*body, adapted));
        // These headers describe the bytes that came.
        let mut headers = headers.clone();
        headers.retain(|(name, _)| name != "content-encoding");
        for (_, value) in headers.iter_mut().filter(|(name, _)| name == "content-type") {
            if let Some((sort, _)) = value.split_once("charset=").filter(|_| str::from_utf8(&bytes).is_ok()) {
                *value = format!("{sort}charset=utf-8");
            }
        }
        Ok(Answer::Response { status: *status, headers, body: adapted })
    }
}
