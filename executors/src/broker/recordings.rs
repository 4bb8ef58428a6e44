use std::sync::LazyLock;

use daylily_core::run::{Answer, Exchange};
use regex::Regex;

/// Numbers and random ids. A recording may answer a request that differs only in these, which is how a URL with
/// today's date finds last month's answer. It hides nothing: replay also compares the requests themselves.
static VARYING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[0-9a-f]{8}[0-9a-f-]{8,}|[0-9]+").expect("the pattern is a constant"));

/// Each recording answers once.
pub struct Recordings(Vec<Exchange>);

impl Recordings {
    pub fn new(mut exchanges: Vec<Exchange>) -> Self {
        exchanges.retain(|exchange| matches!(exchange.answer, Answer::Response { .. } | Answer::Error(_)));
        Self(exchanges)
    }

    /// The answer to the closest recorded request; of equally close ones, the earliest.
    pub fn take(&mut self, request: &Exchange) -> Option<Answer> {
        let shape = VARYING.replace_all(&request.target, "0");
        let fitting = self.0.iter().enumerate().filter(|(_, recorded)| {
            (&recorded.service, &recorded.method) == (&request.service, &request.method)
                && VARYING.replace_all(&recorded.target, "0") == shape
        });
        let (place, _) =
            fitting.min_by_key(|(_, recorded)| (recorded.target != request.target, recorded.body != request.body))?;
        Some(self.0.remove(place).answer)
    }
}
