//! HTML as text.
//!
//! A parser that follows the standard takes quadratic time and memory on deeply nested or misnested tags. So the page
//! is only tokenized first, and the parser is given the tags that shape text, balanced and no deeper than a limit.

use html5gum::{State, Token, Tokenizer};
use url::Url;

use crate::{ConnectorError, error::Result};

const DEEPEST: usize = 12;
const MOST_TAGS: usize = 20_000;
const MOST_LINKS: usize = 1_000;
const LONGEST_LINK: usize = 500;
/// Wide enough that paragraphs stay on one line.
const WIDTH: usize = 10_000;

pub fn to_text(html: &str, base: &Url) -> Result<String> {
    let config = html2text::config::plain().allow_width_overflow().no_link_wrapping();
    let text = config.string_from_read(flatten(html, base).as_bytes(), WIDTH);
    text.map_err(|error| ConnectorError(format!("could not read the page as HTML: {error}")))
}

fn flatten(html: &str, base: &Url) -> String {
    let (mut flat, mut is_code) = (Flat::default(), false);
    let mut tokens = Tokenizer::new(html);
    while let Some(Ok(token)) = tokens.next() {
        if flat.tags > MOST_TAGS {
            flat.put("<p>[The page is cut here, since it has too many parts.]");
            break;
        }
        match token {
            Token::StartTag(tag) if matches!(&tag.name[..], b"script" | b"style") => {
                // Raw text ends only at the element's own end tag.
                tokens.set_state(State::RawText);
                is_code = true;
            }
            Token::StartTag(tag) => {
                let href = tag.attributes.get(&b"href"[..]).map(|href| String::from_utf8_lossy(href));
                flat.tag(&String::from_utf8_lossy(&tag.name), false, href.and_then(|href| target(&href, base)));
            }
            Token::EndTag(tag) => {
                flat.tag(&String::from_utf8_lossy(&tag.name), true, None);
                is_code = false;
            }
            Token::String(text) if !is_code => flat.text(&String::from_utf8_lossy(&text)),
            _ => {}
        }
    }
    flat.html
}

#[derive(Default)]
struct Flat {
    html: String,
    open: Vec<String>,
    tags: usize,
    links: usize,
    /// A link begins at its first words, which may be some blocks further in.
    next_link: Option<Url>,
    is_in_link: bool,
    is_in_row: bool,
    is_in_empty_paragraph: bool,
}

impl Flat {
    fn tag(&mut self, name: &str, is_end: bool, link: Option<Url>) {
        match name {
            "a" => {
                self.put("");
                self.next_link = link.filter(|_| self.links < MOST_LINKS);
            }
            "br" => self.put("<br>"),
            "li" if !is_end => self.put("<li>"),
            "td" | "th" if !is_end && std::mem::replace(&mut self.is_in_row, true) => self.put(" | "),
            "tr" if !is_end => {
                self.is_in_row = false;
                self.put("<br>");
            }
            "ul" | "ol" | "blockquote" | "pre" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => self.nest(name, is_end),
            "p" | "div" | "title" | "table" | "hr" | "dt" | "dd" | "section" | "article" | "header" | "footer"
            | "nav" | "main" | "aside" | "figcaption" | "summary" | "option" => self.put("<p>"),
            _ => {}
        }
    }

    fn nest(&mut self, name: &str, is_end: bool) {
        if !is_end && self.open.len() < DEEPEST {
            self.open.push(name.to_owned());
            self.put(&format!("<{name}>"));
        } else if is_end && let Some(at) = self.open.iter().rposition(|open| open == name) {
            self.open.split_off(at).iter().rev().for_each(|open| self.put(&format!("</{open}>")));
        } else {
            self.put("<p>");
        }
    }

    fn text(&mut self, text: &str) {
        if let Some(target) = self.next_link.take_if(|_| !text.trim().is_empty()) {
            self.put(&format!("<a href=\"{}\">", target.as_str().replace('"', "%22").replace('&', "&amp;")));
            (self.links, self.is_in_link) = (self.links + 1, true);
        }
        self.is_in_empty_paragraph &= text.trim().is_empty();
        self.html.push_str(&text.replace('&', "&amp;").replace('<', "&lt;"));
    }

    /// An open link ends first, or the parser would repeat it in every block that follows.
    fn put(&mut self, markup: &str) {
        if std::mem::take(&mut self.is_in_link) {
            self.html.push_str("</a>");
        }
        if markup == "<p>" && self.is_in_empty_paragraph {
            return;
        }
        self.html.push_str(markup);
        self.tags += usize::from(markup.starts_with('<'));
        self.is_in_empty_paragraph = markup == "<p>";
    }
}

fn target(href: &str, base: &Url) -> Option<Url> {
    let is_this_page = href.is_empty() || href.starts_with('#');
    let target = base.join(href).ok().filter(|_| !is_this_page)?;
    (target.scheme().starts_with("http") && target.as_str().len() <= LONGEST_LINK).then_some(target)
}
