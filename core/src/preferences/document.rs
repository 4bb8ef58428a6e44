use std::{fmt, ops::Range};

use jiff::civil::Date;

use super::{
    blocks::{Block, Kind, blocks, line_ending},
    entry::{Entry, learned_line},
    markup::fold_whitespace,
};

pub const LEARNED_HEADING: &str = "Learned";

/// The text of `preferences.md` and the preferences in it. `Display` gives the text back unchanged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Document {
    text: String,
    entries: Vec<Entry>,
    /// The line and name of a comment or code fence that is never closed.
    unclosed: Option<(usize, &'static str)>,
}

impl Document {
    /// Any text is a document. What is probably a slip shows in [`Self::problems`].
    pub fn parse(text: &str) -> Self {
        let (mut entries, mut unclosed, mut line) = (Vec::new(), None, 1);
        for Block { kind, span } in blocks(text) {
            let source = &text[span.clone()];
            match kind {
                Kind::Bullet(body) => entries.extend(Entry::read(body, line, span)),
                Kind::Unclosed(what) => unclosed = Some((line, what)),
                _ => {}
            }
            line += source.matches(['\n', '\r']).count() - source.matches("\r\n").count();
        }
        Self { text: text.to_owned(), entries, unclosed }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Every preference in the file's order, expired ones included.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// What does not work as the user probably meant it to, each with its line and the fix.
    pub fn problems(&self) -> Vec<String> {
        let ends = self.entries.iter().filter_map(|entry| {
            let (line, end) = (entry.line, entry.unreadable_end.as_ref()?);
            Some(format!("line {line}: \"(until {end})\" is no date, so the line never ends; write (until YYYY-MM-DD)"))
        });
        let unclosed = self
            .unclosed
            .map(|(line, what)| format!("line {line}: this {what} hides the rest of the file; close it or remove it"));
        ends.chain(unclosed).collect()
    }

    /// Adds a learned line at the end of the "Learned" section, which is made if need be. Blank text adds nothing.
    pub fn learn(&mut self, text: &str, told_on: Date) {
        let text = fold_whitespace(text);
        if text.is_empty() {
            return;
        }
        let newline = line_ending(&self.text);
        let visible: Vec<_> = blocks(&self.text).filter(|block| !matches!(block.kind, Kind::Unclosed(_))).collect();
        let section_end = end_of_learned_section(&visible);
        let previous = section_end.or(visible.last());
        let at = match previous {
            Some(block) => block.span.end,
            None => blocks(&self.text).next().map_or(self.text.len(), |hidden| hidden.span.start),
        };

        let mut addition = String::new();
        if previous.is_some() && !self.text[..at].ends_with(['\n', '\r']) {
            addition += newline;
        }
        let continues_list = section_end.is_some_and(|block| matches!(block.kind, Kind::Bullet(_)));
        if !continues_list && previous.is_some_and(|block| block.kind != Kind::Blank) {
            addition += newline;
        }
        if section_end.is_none() {
            addition += &format!("## {LEARNED_HEADING}{newline}{newline}");
        }
        addition += &learned_line(&text, told_on);
        addition += newline;
        self.splice(at..at, &addition);
    }

    /// Takes out the lines of each entry that `is_unwanted`, and returns those entries.
    pub fn remove(&mut self, mut is_unwanted: impl FnMut(&Entry) -> bool) -> Vec<Entry> {
        let removed: Vec<_> = self.entries.iter().filter(|entry| is_unwanted(entry)).cloned().collect();
        let (mut kept, mut from) = (String::new(), 0);
        for entry in &removed {
            // Prose right below would otherwise become part of the bullet above.
            let prose_follows = blocks(&self.text[entry.span.end..]).next().is_some_and(|b| b.kind == Kind::Prose);
            kept.extend([&self.text[from..entry.span.start], if prose_follows { line_ending(&self.text) } else { "" }]);
            from = entry.span.end;
        }
        if !removed.is_empty() {
            self.splice(0..from, &kept);
        }
        removed
    }

    fn splice(&mut self, span: Range<usize>, replacement: &str) {
        self.text.replace_range(span, replacement);
        *self = Self::parse(&self.text);
    }
}

/// The last block that is not blank, from the "Learned" heading up to the next heading.
fn end_of_learned_section<'a, 'b>(blocks: &'a [Block<'b>]) -> Option<&'a Block<'b>> {
    let start = blocks.iter().position(|block| block.kind == Kind::Heading(LEARNED_HEADING))?;
    let section = blocks[start + 1..].iter().take_while(|block| !matches!(block.kind, Kind::Heading(_)));
    section.filter(|block| block.kind != Kind::Blank).last().or(blocks.get(start))
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
