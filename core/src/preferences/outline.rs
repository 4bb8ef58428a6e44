//! The visible text of any Markdown, for reading the files of other tools.

use super::{
    blocks::{Kind, blocks},
    entry::{split_comments, without_box},
};

/// A heading, a bullet or a line of prose, on one line. Comments, code blocks and front matter are none of these.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Passage {
    pub role: Role,
    pub text: String,
    /// Where it starts, in bytes.
    pub start: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// `level` is the number of `#`.
    Heading { level: usize },
    /// `indent` is in columns.
    Bullet { indent: usize },
    /// One line of prose. `continues` says that the line right above is prose too.
    Prose { continues: bool },
}

pub fn passages(markdown: &str) -> impl Iterator<Item = Passage> {
    let mut follows_prose = false;
    blocks(markdown).filter_map(move |block| {
        let (start, source) = (block.span.start, &markdown[block.span]);
        let continues = std::mem::replace(&mut follows_prose, block.kind == Kind::Prose);
        let margin = source.chars().take_while(|c| c.is_whitespace());
        let indent = margin.map(|c| if c == '\t' { 4 } else { 1 }).sum();
        let (role, text) = match block.kind {
            Kind::Heading(text) => {
                (Role::Heading { level: source.trim_start().bytes().take_while(|b| *b == b'#').count() }, text)
            }
            Kind::Bullet(body) => (Role::Bullet { indent }, body),
            // Prose that is indented this far is a code block.
            Kind::Prose if indent < 4 => (Role::Prose { continues }, source),
            _ => return None,
        };
        Some(Passage { role, text: without_box(&split_comments(text).0).to_owned(), start })
    })
}
