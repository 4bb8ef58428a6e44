//! HTML as text.
//!
//! A parser that follows the standard takes quadratic time and memory on deeply nested or misnested tags. So it is given
//! only the tags that shape text, balanced and no deeper than a limit.

use std::sync::LazyLock;

use regex::Regex;
use url::Url;

use crate::{ConnectorError, error::Result};

const DEEPEST: usize = 12;
const MOST_TAGS: usize = 20_000;
const MOST_LINKS: usize = 1_000;
const LONGEST_LINK: usize = 500;
/// Wide enough that paragraphs stay on one line.
const WIDTH: usize = 10_000;

/// Every branch may end at the end of the page, so that none is searched for in vain.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?isx) <!--.*?(?:-->|$) | <[!?][^>]*>?
        | <script[\s/>].*?(?:</script[^>]*>?|$) | <style[\s/>].*?(?:</style[^>]*>?|$)
        | <(/?)([a-z][a-z0-9-]*) ((?: =\s*"[^"]*"? | =\s*'[^']*'? | [^>] )*) >?"#;
    Regex::new(pattern).expect("the pattern is a constant")
});
static HREF: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?i)\shref\s*=\s*["']?([^"'\s#][^"'\s]*)"#).expect("the pattern is a constant"));

pub fn to_text(html: &str, base: &Url) -> Result<String> {
    let config = html2text::config::plain().allow_width_overflow().no_link_wrapping();
    let text = config.string_from_read(flatten(html, base).as_bytes(), WIDTH);
    text.map_err(|error| ConnectorError(format!("could not read the page as HTML: {error}")))
}

fn flatten(html: &str, base: &Url) -> String {
    let (mut flat, mut read) = (Flat::default(), 0);
    for markup in MARKUP.captures_iter(html) {
        let whole = markup.get_match();
        flat.text(&html[read..whole.start()]);
        read = whole.end();
        if flat.tags > MOST_TAGS {
            flat.put("<p>[The page is cut here, since it has too many parts.]");
            return flat.html;
        }
        if let Some(name) = markup.get(2) {
            flat.tag(&name.as_str().to_ascii_lowercase(), &markup[1] == "/", &markup[3], base);
        }
    }
    flat.text(&html[read..]);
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
    fn tag(&mut self, name: &str, is_end: bool, attributes: &str, base: &Url) {
        match name {
            "a" => {
                self.put("");
                self.next_link = if self.links < MOST_LINKS { target(attributes, base) } else { None };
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
            self.put(&format!("<a href=\"{}\">", target.as_str().replace('"', "%22")));
            (self.links, self.is_in_link) = (self.links + 1, true);
        }
        self.is_in_empty_paragraph &= text.trim().is_empty();
        self.html.push_str(&text.replace('<', "&lt;"));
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

fn target(attributes: &str, base: &Url) -> Option<Url> {
    let target = base.join(&HREF.captures(attributes)?[1]).ok()?;
    (target.scheme().starts_with("http") && target.as_str().len() <= LONGEST_LINK).then_some(target)
}
