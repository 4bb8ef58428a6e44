//! HTML as text.
//!
//! A parser that follows the standard takes quadratic time and memory on deeply nested or misnested tags. So the page
//! is only tokenized, and the few tags that shape text are followed no deeper than a limit.

use html5gum::{State, Token, Tokenizer};
use url::Url;

const DEEPEST: usize = 12;
const MOST_LINKS: usize = 1_000;
const LONGEST_LINK: usize = 500;

pub fn to_text(html: &str, base: &Url) -> String {
    let (mut page, mut is_code) = (Page::default(), false);
    let mut tokens = Tokenizer::new(html);
    while let Some(Ok(token)) = tokens.next() {
        match token {
            Token::StartTag(tag) if matches!(&tag.name[..], b"script" | b"style") => {
                // Raw text ends only at the element's own end tag.
                tokens.set_state(State::RawText);
                is_code = true;
            }
            Token::StartTag(tag) => {
                let href = tag.attributes.get(&b"href"[..]).map(|href| String::from_utf8_lossy(href));
                page.tag(&String::from_utf8_lossy(&tag.name), false, href.and_then(|href| target(&href, base)));
            }
            Token::EndTag(tag) => {
                page.tag(&String::from_utf8_lossy(&tag.name), true, None);
                is_code = false;
            }
            Token::String(text) if !is_code => page.characters(&String::from_utf8_lossy(&text)),
            _ => {}
        }
    }
    page.end_link();
    let links: String = (1..).zip(&page.links).map(|(number, link)| format!("\n[{number}]: {link}")).collect();
    format!("{}\n{links}", page.text)
}

/// What comes before the next character. Where several meet, the widest stands for all.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    #[default]
    None,
    Space,
    Breaks(usize),
}

impl Gap {
    const LINE: Self = Self::Breaks(1);
    const PARAGRAPH: Self = Self::Breaks(2);

    fn with_another_break(self) -> Self {
        if let Self::Breaks(count) = self { Self::Breaks(count + 1) } else { Self::LINE }
    }
}

#[derive(Default)]
struct Page {
    text: String,
    gap: Gap,
    /// The bullet or number of an item that has no text yet.
    bullet: Option<String>,
    /// The open lists, quotations, headings and `pre`s, each with how many items it has had.
    open: Vec<(String, usize)>,
    links: Vec<Url>,
    /// A link begins at its first words, which may be some blocks further in.
    next_link: Option<Url>,
    is_in_link: bool,
    is_in_row: bool,
}

impl Page {
    fn tag(&mut self, name: &str, is_end: bool, link: Option<Url>) {
        match name {
            "a" => {
                self.end_link();
                self.next_link = link.filter(|_| self.links.len() < MOST_LINKS);
            }
            "br" => self.leave(self.gap.with_another_break().min(Gap::PARAGRAPH)),
            "li" if !is_end => {
                self.leave(Gap::LINE);
                self.bullet = Some(match self.open.last_mut() {
                    Some((list, items)) if list == "ol" => {
                        *items += 1;
                        format!("{items}. ")
                    }
                    _ => "* ".to_owned(),
                });
            }
            "td" | "th" if !is_end && std::mem::replace(&mut self.is_in_row, true) => {
                self.leave(Gap::Space);
                self.put('|');
                self.leave(Gap::Space);
            }
            "tr" if !is_end => {
                self.is_in_row = false;
                self.leave(Gap::LINE);
            }
            "ul" | "ol" | "blockquote" | "pre" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => self.nest(name, is_end),
            "p" | "div" | "title" | "table" | "hr" | "dt" | "dd" | "section" | "article" | "header" | "footer"
            | "nav" | "main" | "aside" | "figcaption" | "summary" | "option" => self.leave(Gap::PARAGRAPH),
            _ => {}
        }
    }

    fn nest(&mut self, name: &str, is_end: bool) {
        self.leave(Gap::PARAGRAPH);
        if !is_end && self.open.len() < DEEPEST {
            self.open.push((name.to_owned(), 0));
        } else if is_end && let Some(at) = self.open.iter().rposition(|(open, _)| open == name) {
            self.open.truncate(at);
            self.bullet.take_if(|_| matches!(name, "ul" | "ol"));
        }
    }

    fn characters(&mut self, text: &str) {
        let keeps_spaces = self.open.iter().any(|(name, _)| name == "pre");
        for character in text.chars() {
            if !character.is_whitespace()
                && let Some(link) = self.next_link.take()
            {
                self.links.push(link);
                self.is_in_link = true;
                self.put('[');
            }
            match character {
                '\n' if keeps_spaces => self.gap = self.gap.with_another_break(),
                '\u{a0}' => self.put(' '),
                _ if character.is_ascii_whitespace() && !keeps_spaces => self.gap = self.gap.max(Gap::Space),
                _ if character.is_control() && character != '\t' => {}
                _ => self.put(character),
            }
        }
    }

    fn put(&mut self, character: char) {
        match std::mem::take(&mut self.gap) {
            _ if self.text.is_empty() => self.start_line(0),
            Gap::None => {}
            Gap::Space => self.text.push(' '),
            Gap::Breaks(count) => self.start_line(count),
        }
        self.text.push(character);
    }

    fn start_line(&mut self, breaks: usize) {
        let mut margin = String::new();
        for (name, _) in &self.open {
            match name.as_bytes() {
                b"ul" | b"ol" => margin += "  ",
                b"blockquote" => margin += "> ",
                [b'h', level] => margin += &("#".repeat(usize::from(level - b'0')) + " "),
                _ => {}
            }
        }
        if let Some(bullet) = self.bullet.take() {
            // It takes the place of the innermost list's indentation.
            margin.replace_range(margin.rfind("  ").map_or(0..0, |at| at..at + 2), &bullet);
        }
        self.text.extend(["\n".repeat(breaks), margin]);
    }

    /// An open link ends here, or one that is never closed would take in the rest of the page.
    fn leave(&mut self, gap: Gap) {
        self.end_link();
        self.gap = self.gap.max(gap);
    }

    fn end_link(&mut self) {
        if std::mem::take(&mut self.is_in_link) {
            self.text += &format!("][{}]", self.links.len());
        }
    }
}

fn target(href: &str, base: &Url) -> Option<Url> {
    let is_this_page = href.is_empty() || href.starts_with('#');
    let target = base.join(href).ok().filter(|_| !is_this_page)?;
    (target.scheme().starts_with("http") && target.as_str().len() <= LONGEST_LINK).then_some(target)
}
