//! Showing an answer while it arrives, but not what may turn out to be thinking or a tool call.

use daylily_core::{
    chat::Prompt,
    config::{Model, ToolStyle},
};

use super::{draft::Draft, thinking, written};

/// The whole text is searched each time, so a long one must have grown by this share first, or the cost is quadratic.
const LEAST_GROWTH: usize = 256;

pub struct Progress<'a> {
    report: &'a mut dyn FnMut(&str),
    shown: String,
    searched_bytes: usize,
    /// From the first of these on, text is held until the answer is whole.
    markers: &'static [&'static str],
    is_json: bool,
    may_start_untagged: bool,
}

impl<'a> Progress<'a> {
    pub fn new(model: &Model, prompt: &Prompt, report: &'a mut dyn FnMut(&str)) -> Self {
        let has_tools = !prompt.tools.is_empty();
        Self {
            report,
            shown: String::new(),
            searched_bytes: 0,
            markers: if has_tools { &[thinking::OPEN, written::TAG, "{"] } else { &[thinking::OPEN] },
            is_json: has_tools && model.tools == ToolStyle::Json,
            may_start_untagged: thinking::may_start_untagged(&model.name),
        }
    }

    pub fn arrived(&mut self, draft: &Draft) {
        if draft.text.len() < self.searched_bytes + self.searched_bytes / LEAST_GROWTH {
            return (self.report)("");
        }
        self.searched_bytes = draft.text.len();
        let may_be_thinking =
            self.may_start_untagged && draft.thought_bytes == 0 && !draft.text.contains(thinking::CLOSE);
        let text =
            if self.is_json || may_be_thinking { String::new() } else { thinking::without_thinking(&draft.text) };
        let end = self.markers.iter().filter_map(|marker| text.find(marker)).min().unwrap_or(text.len());
        self.show(written::without_lead_in(&text[..end]));
    }

    pub fn finish(mut self, text: &str) {
        self.show(text);
    }

    fn show(&mut self, text: &str) {
        match text.strip_prefix(&self.shown) {
            Some(new) => (self.report)(new),
            None if self.shown.starts_with(text) => return (self.report)(""),
            // A closing tag has shown that the text so far was thinking.
            None => (self.report)(&format!("\n\n{text}")),
        }
        text.clone_into(&mut self.shown);
    }
}
