//! Thinking that a model wrote into its text.

pub const OPEN: &str = "<think>";
pub const CLOSE: &str = "</think>";

pub fn without_thinking(text: &str) -> String {
    let mut rest = text;
    // Some chat templates write the opening tag themselves, so that only the closing one comes back.
    if let Some(close) = find_unquoted(text, CLOSE)
        && find_unquoted(&text[..close], OPEN).is_none()
    {
        rest = &text[close + CLOSE.len()..];
    }
    let mut kept = String::new();
    while let Some(open) = find_unquoted(rest, OPEN) {
        let before = &rest[..open];
        rest = match rest[open..].split_once(CLOSE) {
            Some((_, after)) => after,
            None if kept.trim().is_empty() && before.trim().is_empty() => "",
            // An answer that only mentions the tag.
            None => break,
        };
        kept.push_str(before);
    }
    (kept + rest).trim().to_owned()
}

/// Whether a model of this name is known to start thinking with no opening tag.
pub fn may_start_untagged(model: &str) -> bool {
    let name = model.to_lowercase();
    name.split(|it: char| !it.is_ascii_alphanumeric()).any(|word| ["r1", "qwq", "think", "thinking"].contains(&word))
}

/// Where a tag first stands outside quotes and inline code. In those it is spoken of, or part of an argument.
pub fn find_unquoted(text: &str, tag: &str) -> Option<usize> {
    let (mut quote, mut is_escaped, mut read) = (None, false, 0);
    text.match_indices(tag).map(|(at, _)| at).find(|&at| {
        for byte in text[read..at].bytes() {
            quote = match (byte, quote) {
                (b'\n', _) => None,
                (b'"' | b'`', None) if !is_escaped => Some(byte),
                (_, Some(open)) if byte == open && !is_escaped => None,
                _ => quote,
            };
            is_escaped = byte == b'\\' && !is_escaped;
        }
        read = at;
        quote.is_none()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinking_is_dropped() {
        for (text, expected) in [
            (r#"<think>{"x":1}</think>{"x":2}"#, r#"{"x":2}"#),
            (r#"{"x":1}</think>{"x":2}"#, r#"{"x":2}"#),
            ("\n<think>a \" b</think>\n\nYes<think>c</think>, it is.", "Yes, it is."),
            ("<think>never ends", ""),
        ] {
            assert_eq!(without_thinking(text), expected);
        }
    }

    #[test]
    fn a_tag_that_is_spoken_of_stays() {
        for text in ["Close it with `</think>`.", "The <think> tag.", r#"{"text":"\"<think>a</think>"}"#] {
            assert_eq!(without_thinking(text), text);
        }
    }
}
