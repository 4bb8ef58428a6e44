//! What hooks and `exec` are told of a failure.

use daylily::cli::hook::payload::Payload;
use daylily_signal_schema::{MAX_TEXT_BYTES, Signal};
use jiff::Timestamp;
use serde_json::json;

use crate::halves;

fn signal_of(json: &str) -> Option<Signal> {
    serde_json::from_str::<Payload>(json).ok()?.signal(Timestamp::UNIX_EPOCH)
}

pub fn hook(text: &str) {
    assert!(signal_of(text).is_none_or(|signal| signal.text.len() <= MAX_TEXT_BYTES));
    // In pieces, so that this file holds no key.
    let [begin, end] = ["BEGIN", "END"].map(|edge| format!("-----{edge} PRIVATE KEY-----"));
    let (body, (before, after)) = ("0a1B2c3D".to_lowercase(), halves(text));
    let error = format!("{before}\n{begin}\n{body}\n{body}\n{end}\n{after}");
    let signal = signal_of(&json!({"tool_name": "Bash", "error": error}).to_string()).unwrap();
    assert!(signal.text.starts_with("Bash failed"));
    // An escape sequence can swallow the key's first line.
    assert!(text.contains(&body) || before.contains(['\u{1b}', '\u{9b}']) || !signal.text.contains(&body));
}
