use std::sync::LazyLock;

use daylily_core::{
    network::Endpoint,
    run::{Answer, Exchange},
};
use regex::Regex;

use super::credentials::{STAND_INS, stand_in_for};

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

    /// The closest recorded request; of equally close ones, the earliest.
    pub fn take(&mut self, request: &Exchange) -> Option<Exchange> {
        let asked = parts(&request.target);
        let fitting = self.0.iter().enumerate().filter_map(|(place, recorded)| {
            let is_alike = (&recorded.service, &recorded.method) == (&request.service, &request.method);
            let kept = Some(parts(&recorded.target)).filter(|kept| is_alike && kept.len() == asked.len())?;
            let exact =
                kept.iter().zip(&asked).map(|(kept, asked)| is_exact(kept, asked)).collect::<Option<Vec<_>>>()?;
            Some((place, (exact.contains(&false), recorded.address != request.address, recorded.body != request.body)))
        });
        let (place, _) = fitting.min_by_key(|(_, distance)| *distance)?;
        Some(self.0.remove(place))
    }

    /// The error, if the recorded run could not connect to `address` and has no answer from there.
    pub(super) fn outage(&self, address: &Endpoint) -> Option<Answer> {
        let mut there = self.0.iter().filter(|recorded| Endpoint::granted_by(&recorded.service).contains(address));
        let is_down = there.clone().all(|recorded| recorded.method == Exchange::CONNECT);
        there.next().filter(|_| is_down).map(|recorded| recorded.answer.clone())
    }
}

/// The stand-ins in a recorded target whose values `asked` shows, each with that value.
pub(super) fn revealed<'a>(recorded: &'a str, asked: &'a str) -> Vec<(&'a str, &'a str)> {
    let pairs = parts(recorded).into_iter().zip(parts(asked)).filter_map(|(kept, asked)| behind_stand_in(kept, asked));
    pairs.filter(|(stand_in, value)| stand_in.contains('-') && stand_in_for(value) == *stand_in).collect()
}

/// The segments of the path, and then the parameters.
fn parts(target: &str) -> Vec<&str> {
    let (path, query) = target.split_at(target.find('?').unwrap_or(target.len()));
    path.split('/').chain(query.split('&')).collect()
}

/// `None` if the recorded part does not fit at all.
fn is_exact(kept: &str, asked: &str) -> Option<bool> {
    match behind_stand_in(kept, asked) {
        Some((stand_in, value)) => Some(value == stand_in || stand_in_for(value) == stand_in),
        None if kept == asked => Some(true),
        None => (VARYING.replace_all(kept, "0") == VARYING.replace_all(asked, "0")).then_some(false),
    }
}

fn behind_stand_in<'a>(kept: &'a str, asked: &'a str) -> Option<(&'a str, &'a str)> {
    let found = STAND_INS.find(kept.as_bytes())?;
    let value = asked.strip_prefix(&kept[..found.start()])?.strip_suffix(&kept[found.end()..])?;
    Some((&kept[found.range()], value))
}
