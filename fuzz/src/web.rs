//! The text that the page marks up.

#[path = "../../src/web/views/diff.rs"]
mod diff;
#[path = "../../daemon/src/engine/shared/diff.rs"]
mod diffing;
#[path = "../../src/web/views/pieces.rs"]
mod pieces;

pub mod visit {
    pub struct Visit;

    impl Visit {
        pub fn link(&self, path: impl std::fmt::Display) -> String {
            path.to_string()
        }
    }
}

use maud::{Markup, html};

pub use crate::domain::place;
use crate::halves;

/// The text, if the page's own tags are all the markup that there is.
fn text_in(markup: &Markup) -> String {
    let mut text = String::new();
    for piece in markup.0.split('<').skip(usize::from(markup.0.starts_with('<'))) {
        let (tag, rest) = piece.split_once('>').unwrap_or(("div", piece));
        assert!(["div", "a", "code"].contains(&tag.trim_start_matches('/').split(' ').next().unwrap()));
        assert!(!rest.contains(['>', '"']) && !rest.contains(|c: char| c.is_control() && !"\t\n".contains(c)));
        text += rest;
    }
    text
}

pub fn page(text: &str) {
    text_in(&diff::unified(text));
    text_in(&diff::loose([&text.to_owned()]));
    let plain = html! { (pieces::lines(text)) }.0;
    assert_eq!(text_in(&pieces::prose(&visit::Visit, text)).replace('`', ""), plain.replace('`', ""));

    let (was, is) = halves(text);
    let file = format!("--- a/one\n+++ b/one\n{}", diffing::of_texts(was, is));
    let shown = diff::unified(&file.repeat(2)).0;
    let count = |class: &str| shown.matches(&format!("class=\"{class}\"")).count();
    assert_eq!(count("file"), 2);
    assert_eq!(count("added") + count("removed") > 0, was != is);
}
