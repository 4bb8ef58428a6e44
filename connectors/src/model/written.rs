//! Tool calls that a model wrote into its text.

use std::sync::LazyLock;

use daylily_core::{chat::Tool, words::shorten};
use regex::Regex;
use serde_json::{Deserializer, Value};

use super::{
    draft::{DraftCall, arguments_text},
    names::offered,
    thinking::find_unquoted,
};

pub const TAG: &str = "<tool_call>";
const NAME_KEYS: [&str; 4] = ["name", "tool", "action", "function"];
const ARGUMENT_KEYS: [&str; 5] = ["arguments", "parameters", "args", "input", "action_input"];

/// At the end of a text: what introduces a call, and the start of any such marker or of a tag.
static LEAD_IN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?:<tool_call>|\[TOOL_CALLS\]|```[a-z_]*|[\[ \t\r\n])*(?:<[/a-z_]*|`{1,2}|\[[A-Z_]*)?$";
    Regex::new(pattern).expect("the pattern is a constant")
});
static CALL_START: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^\{\s*["'](?:name|tool|action)["']\s*:\s*["']([^"']+)["']"#).expect("the pattern is a constant")
});

pub fn without_lead_in(text: &str) -> &str {
    LEAD_IN.find(text).map_or(text, |found| &text[..found.start()])
}

/// The words before the first call, and the calls. What follows them is dropped: it can only be a guess at their results.
pub fn split<'a>(text: &'a str, tools: &[Tool]) -> Result<(&'a str, Vec<DraftCall>), String> {
    let tag = find_unquoted(text, TAG);
    let (mut words, mut calls, mut read) = (text, Vec::new(), 0);
    while let Some(start) = text[read..].find('{').map(|at| read + at) {
        let mut values = Deserializer::from_str(&text[start..]).into_iter::<Value>();
        let value = values.next().and_then(Result::ok);
        read = start + if value.is_some() { values.byte_offset() } else { 1 };
        let before = &text[..start];
        if before.ends_with('`') && !before.ends_with("```") {
            continue;
        }
        let Some(value) = value else {
            match CALL_START.captures(&text[start..]).and_then(|found| offered(&found[1], tools)) {
                Some(tool) => return Err(format!("wrote a call to {} that is not valid JSON", tool.name)),
                None => continue,
            }
        };
        let is_plainly_meant = || {
            let is_alone =
                without_lead_in(before).is_empty() && text[read..].trim_matches([']', '`', ' ', '\n']).is_empty();
            is_alone || !calls.is_empty() || tag.is_some_and(|tag| tag < start)
        };
        match as_call(&value) {
            Some(call)
                if offered(&call.name, tools).is_some() && (!call.arguments.is_empty() || is_plainly_meant()) =>
            {
                if calls.is_empty() {
                    words = without_lead_in(before);
                }
                calls.push(call);
            }
            Some(call) if !call.arguments.is_empty() && is_plainly_meant() => {
                return Err(format!("tried to call `{}`, which is not one of its tools", shorten(&call.name, 80)));
            }
            _ => {}
        }
    }
    match tag {
        Some(_) if calls.is_empty() => Err(format!("wrote a {TAG} that cannot be read as a call")),
        _ => Ok((words, calls)),
    }
}

/// An object with a name, perhaps arguments, and nothing else of substance.
fn as_call(value: &Value) -> Option<DraftCall> {
    let inner = ["reply", "function", "tool_call"].iter().map(|key| &value[key]).find(|inner| inner.is_object());
    let fields = inner.unwrap_or(value).as_object()?;
    let is_known =
        |key: &str| NAME_KEYS.contains(&key) || ARGUMENT_KEYS.contains(&key) || ["id", "type"].contains(&key);
    let name = NAME_KEYS.iter().find_map(|key| fields.get(*key)?.as_str())?;
    let arguments = ARGUMENT_KEYS.iter().find_map(|key| fields.get(*key)).map(arguments_text).unwrap_or_default();
    fields.keys().all(|key| is_known(key)).then(|| DraftCall { name: name.to_owned(), arguments, ..Default::default() })
}

#[cfg(test)]
mod tests {
    use super::*;

    const CALL: &str = r#"{"name": "read", "arguments": {"path": "a"}}"#;

    fn split_up(text: &str) -> Result<(&str, Vec<String>), String> {
        let tools = [Tool { name: "read".into(), description: String::new(), parameters: Value::Null }];
        let (words, calls) = split(text, &tools)?;
        Ok((words, calls.into_iter().map(|call| call.name + &call.arguments).collect()))
    }

    #[test]
    fn a_call_is_found_in_each_wrapping() {
        for (text, words, count) in [
            (CALL.to_owned(), "", 1),
            (format!("Looking.\n```json\n{CALL}\n```\nIt says 4."), "Looking.", 1),
            (format!("<tool_call>\n{CALL}\n</tool_call><tool_call>{CALL}</tool_call>"), "", 2),
            (format!("[TOOL_CALLS] [{CALL}, {CALL}]"), "", 2),
            (format!(r#"{{"type": "function", "function": {CALL}}}"#), "", 1),
            (r#"{"name": "read", "parameters": "{\"path\":\"a\"}"}"#.to_owned(), "", 1),
        ] {
            assert_eq!(split_up(&text), Ok((words, vec![r#"read{"path":"a"}"#.to_owned(); count])), "{text}");
        }
    }

    #[test]
    fn a_failed_attempt_is_an_error() {
        for (text, why) in [
            (r#"{"name": "erase", "arguments": {}}"#, "`erase`, which is not one of its tools"),
            (r#"Now. <tool_call>{"name": "erase", "arguments": {}}</tool_call>"#, "`erase`, which is not"),
            (r#"{"name": "read", "arguments": {"path": "a"#, "call to read that is not valid JSON"),
            ("<tool_call>read(a)</tool_call>", "cannot be read as a call"),
        ] {
            assert!(split_up(text).unwrap_err().contains(why), "{text}");
        }
    }

    #[test]
    fn other_json_stays_text() {
        for text in [
            r#"{"name": "Ada"}"#,
            r#"{"name": "read", "pages": 3}"#,
            r#"The entry is {"name": "read"}."#,
            r#"Its job is {"name": "build", "args": ["-v"]}."#,
            "In `<tool_call>` tags, with { braces",
            &format!("A call looks like `{CALL}`."),
        ] {
            assert_eq!(split_up(text), Ok((text, Vec::new())));
        }
    }
}
