//! The text that the page marks up.

use daylily::web::views::{diff, pieces};
use maud::{Markup, html};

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
    text_in(&html! { (pieces::lines(text)) });
}
