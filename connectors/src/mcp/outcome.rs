//! A tool's result as text.

use daylily_core::words::shorten;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};

const MOST_CHARACTERS: usize = 1_000_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub text: String,
    pub is_error: bool,
}

impl Outcome {
    pub(super) fn of(result: CallToolResult) -> Self {
        let has_text = result.content.iter().any(|block| matches!(block, ContentBlock::Text(_)));
        // Where there is text, it repeats the structured content.
        let structured = result.structured_content.filter(|_| !has_text).map(|json| json.to_string());
        let parts: Vec<_> = result.content.into_iter().map(in_words).chain(structured).collect();
        Self { text: parts.join("\n"), is_error: result.is_error == Some(true) }
    }

    pub(super) fn bounded(self) -> Self {
        Self { text: shorten(&self.text, MOST_CHARACTERS), ..self }
    }
}

fn in_words(block: ContentBlock) -> String {
    match block {
        ContentBlock::Text(content) => content.text,
        ContentBlock::Image(image) => format!("[an image, {}]", image.mime_type),
        ContentBlock::Audio(audio) => format!("[a sound, {}]", audio.mime_type),
        ContentBlock::ResourceLink(link) => format!("[a link to {}]", link.uri),
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { text, .. } => text,
            ResourceContents::BlobResourceContents { uri, .. } => format!("[a binary file, {uri}]"),
            _ => "[a resource that is not text]".to_owned(),
        },
        _ => "[content that is not text]".to_owned(),
    }
}
