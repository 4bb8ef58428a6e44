//! Whether a whole answer can be used, and what the user should know about it.

use std::collections::HashSet;

use daylily_core::{
    chat::{Completion, Message, Prompt, ToolCall, Usage},
    config::{Model, ToolStyle},
    words::shorten,
};
use serde_json::{Value, json};

use super::{
    draft::{Draft, DraftCall, Stop},
    json_style, names, reasoning,
    thinking::without_thinking,
    written,
};

const BYTES_IN_A_TOKEN: u64 = 4;

/// The error completes a sentence that starts with the model's name.
pub fn judge(mut draft: Draft, model: &Model, prompt: &Prompt) -> Result<Completion, (String, Usage)> {
    let read = draft.cache_tokens.into_iter().fold(draft.input_tokens, u64::saturating_add);
    let or_estimate = |count, bytes: u64| if count > 0 { count } else { bytes.div_ceil(BYTES_IN_A_TOKEN) };
    let usage = Usage {
        input: or_estimate(read, prompt.bytes()),
        output: or_estimate(draft.output_tokens, draft.bytes() as u64),
    };
    let objection = match &draft.stop {
        Some(Stop::Refused) => Some("declined to answer, or its server's filter stopped it".to_owned()),
        Some(Stop::Other(reason)) => Some(format!("ended with `{reason}`, so its answer is not used")),
        _ => cut_prompt(read, model, prompt),
    };
    if let Some(why) = objection {
        return Err((why, usage));
    }
    let (limit, reasoning) = (limit_reached(&draft, model), reasoning::attached(draft.reasoning.take(), model, prompt));
    let content = content(draft, model, prompt);
    let why = match (content, limit) {
        (Ok((text, calls)), None) if !text.is_empty() || !calls.is_empty() => {
            return Ok(Completion { text, calls, usage, reasoning, warnings: Vec::new() });
        }
        (Ok(_), None) => "gave an empty answer".to_owned(),
        (Err(why), None) => why,
        (Ok((text, calls)), Some((limit, fix))) if calls.is_empty() => {
            if !text.is_empty() {
                let warnings = vec![format!("the answer is cut short: {} reached {limit}; {fix}", model.name)];
                return Ok(Completion { text, calls, usage, reasoning, warnings });
            }
            format!("reached {limit} before it wrote any answer; {fix}")
        }
        (_, Some((limit, fix))) => {
            format!("reached {limit} while it wrote a tool call or reply, so none is used; {fix}")
        }
    };
    Err((why, usage))
}

/// The limit that ended the answer, and the fix.
fn limit_reached(draft: &Draft, model: &Model) -> Option<(String, &'static str)> {
    let (written, allowed) = (draft.output_tokens, model.max_output());
    match draft.stop.as_ref()? {
        // OpenAI's format has one word for both limits.
        Stop::OutputLimit if (1..allowed / 2).contains(&written) => Some((
            format!("a length limit after {written} tokens (max_output is {allowed})"),
            "raise the server's context length or its own output limit",
        )),
        Stop::OutputLimit if model.is_output_reduced => {
            Some((format!("the {allowed} tokens that its budget had room for"), "raise the budget"))
        }
        Stop::OutputLimit => Some((format!("max_output ({allowed} tokens)"), "raise max_output")),
        Stop::ContextLimit => Some(("the end of its context".to_owned(), "set context to what the model really has")),
        Stop::Finished | Stop::Refused | Stop::Other(_) => None,
    }
}

fn content(draft: Draft, model: &Model, prompt: &Prompt) -> Result<(String, Vec<ToolCall>), String> {
    let (mut text, mut calls) = (without_thinking(&draft.text), draft.calls);
    let is_json = model.tools == ToolStyle::Json;
    if calls.is_empty() && !prompt.tools.is_empty() {
        if is_json && let Some(answer) = json_style::answer(&text) {
            return Ok((answer, Vec::new()));
        }
        let words;
        (words, calls) = written::split(&text, &prompt.tools)?;
        if is_json && calls.is_empty() && words.trim_start_matches("```json").trim_start().starts_with('{') {
            return Err("replied with JSON that is neither a tool call nor an answer".to_owned());
        }
        text = words.to_owned();
    }
    let earlier = prompt.messages.iter().flat_map(|message| match message {
        Message::Assistant { calls, .. } => calls.as_slice(),
        _ => &[],
    });
    let mut taken = earlier.map(|call| call.id.clone()).collect();
    let calls = calls.into_iter().map(|call| checked(call, prompt, &mut taken));
    Ok((text, calls.collect::<Result<_, _>>()?))
}

fn checked(call: DraftCall, prompt: &Prompt, taken: &mut HashSet<String>) -> Result<ToolCall, String> {
    if call.name.is_empty() {
        return Err("made a tool call that names no tool".to_owned());
    }
    let name = names::offered(&call.name, &prompt.tools).map_or(call.name, |tool| tool.name.clone());
    let not_an_object = || format!("called {} with arguments that are not a JSON object", shorten(&name, 80));
    let arguments = object_in(&call.arguments).ok_or_else(not_an_object)?;
    let (mut id, mut number) = (call.id, taken.len());
    while id.is_empty() || !taken.insert(id.clone()) {
        number += 1;
        id = format!("call{number:05}");
    }
    Ok(ToolCall { id, name, arguments })
}

fn object_in(arguments: &str) -> Option<Value> {
    if matches!(arguments.trim(), "" | "null") {
        return Some(json!({}));
    }
    match serde_json::from_str(arguments).ok()? {
        Value::String(encoded_twice) => object_in(&encoded_twice),
        value => value.is_object().then_some(value),
    }
}

/// Only letters and digits are weighed, since runs of anything else can take very few tokens. Reasoning is not, since
/// a server may drop it.
fn cut_prompt(read: u64, model: &Model, prompt: &Prompt) -> Option<String> {
    /// A shorter prompt fits any context.
    const FEWEST_LETTERS: u64 = 7_000;
    let count = |text: &str| text.chars().filter(|it| it.is_alphanumeric()).count() as u64;
    let messages = prompt.messages.iter().map(|message| match message {
        Message::User(text) | Message::Result { text, .. } => count(text),
        Message::Assistant { text, calls, .. } => {
            count(text) + calls.iter().map(|call| count(&call.arguments.to_string())).sum::<u64>()
        }
    });
    let letters = count(&prompt.system) + messages.sum::<u64>();
    // A count that is just the size of a context is suspect sooner.
    let most_letters_in_a_token = if read >= 2_048 && read.is_power_of_two() { 4 } else { 6 };
    (letters > FEWEST_LETTERS && (1..letters / most_letters_in_a_token).contains(&read)).then(|| {
        format!(
            "read only {read} of about {} tokens, so its server cut the prompt and the answer is not used; raise the \
             server's context length to {} (for Ollama, set api = \"ollama\"), or lower context",
            letters / BYTES_IN_A_TOKEN,
            model.context
        )
    })
}
