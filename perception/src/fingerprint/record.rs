//! A line of a JSON Lines log.

use serde::Deserialize;
use serde_json::Value;

use super::{Level, plain_text};

const LEVELS: [&str; 7] = ["/level", "/severity", "/levelname", "/lvl", "/log.level", "/log/level", "/@l"];
const MESSAGES: [&str; 8] = ["/message", "/msg", "/MESSAGE", "/fields/message", "/event", "/@m", "/@mt", "/log"];
const CAUSES: [&str; 8] =
    ["/error", "/err", "/err/stack", "/err/message", "/error/message", "/exception", "/exc_info", "/stack"];
/// Where `error` starts on the numeric scale of pino and Bunyan.
const NUMERIC_ERROR: u64 = 50;

pub(crate) struct Record {
    pub level: Option<Level>,
    /// The message and its error, if the record has either.
    pub text: Option<String>,
}

impl Record {
    pub fn parse(line: &str) -> Option<Self> {
        if !line.starts_with('{') {
            return None;
        }
        let record: Value = serde_json::from_str(line).ok()?;
        let level = LEVELS.iter().find_map(|field| match record.pointer(field)? {
            Value::String(name) => Level::named(name),
            number => Some(if number.as_u64()? >= NUMERIC_ERROR { Level::Error } else { Level::Routine }),
        });
        let priority = || {
            let priority = record.get("PRIORITY")?;
            Level::of_priority(priority.as_u64().or_else(|| priority.as_str()?.parse().ok())?)
        };
        let level = priority().or(level);
        let first_of = |fields: &[&str]| fields.iter().find_map(|field| text_of(record.pointer(field)?));
        let text = match (first_of(&MESSAGES), first_of(&CAUSES)) {
            (Some(message), Some(cause)) => Some(format!("{message}: {cause}")),
            (message, cause) => message.or(cause),
        };
        Some(Self { level, text: text.map(|text| plain_text(&text).into_owned()) })
    }
}

/// The journal writes a message with control characters, such as colours, as a list of bytes.
fn text_of(value: &Value) -> Option<String> {
    let text = match value {
        Value::String(text) => text.trim().to_owned(),
        other => String::from_utf8_lossy(&Vec::<u8>::deserialize(other).ok()?).trim().to_owned(),
    };
    (!text.is_empty()).then_some(text)
}
