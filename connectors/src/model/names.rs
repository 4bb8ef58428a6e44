//! Names of tools and ids of calls, as servers accept them. MCP allows more in a name, and an id may be another server's.

use daylily_core::chat::{Message, Prompt, Tool};

const LONGEST_NAME: usize = 64;
const LONGEST_ID: usize = 40;

pub fn made_plain(mut prompt: Prompt) -> Prompt {
    prompt.tools.iter_mut().for_each(|tool| tool.name = plain(&tool.name, LONGEST_NAME));
    for message in &mut prompt.messages {
        match message {
            Message::User(_) => {}
            Message::Assistant { calls, .. } => calls.iter_mut().for_each(|call| {
                (call.id, call.name) = (plain(&call.id, LONGEST_ID), plain(&call.name, LONGEST_NAME));
            }),
            Message::Result { call, .. } => *call = plain(call, LONGEST_ID),
        }
    }
    prompt
}

/// The tool that a model means by this name.
pub fn offered<'a>(name: &str, tools: &'a [Tool]) -> Option<&'a Tool> {
    tools.iter().find(|tool| tool.name == name || plain(&tool.name, LONGEST_NAME) == name)
}

/// What has to change gets a hash, so that different texts stay different.
fn plain(text: &str, longest: usize) -> String {
    const HASH: usize = 6;
    let mut plain = text.replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "_");
    if plain != text || !(1..=longest).contains(&plain.len()) {
        plain.truncate(longest - HASH - 1);
        plain = format!("{plain}_{}", &blake3::hash(text.as_bytes()).to_hex()[..HASH]);
    }
    plain
}
