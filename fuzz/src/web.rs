//! The text that the page marks up.

use daylily::web::views::{diff, pieces};
use daylily_daemon::diff_of_texts;
use maud::{Markup, html};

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
    assert_eq!(
        text_in(&pieces::prose_with_links(text, |place| place.to_string())).replace('`', ""),
        plain.replace('`', "")
    );

    let (was, is) = halves(text);
    let file = format!("--- a/one\n+++ b/one\n{}", diff_of_texts(was, is));
    let shown = diff::unified(&file.repeat(2)).0;
    let count = |class: &str| shown.matches(&format!("class=\"{class}\"")).count();
    assert_eq!(count("file"), 2);
    assert_eq!(count("added") + count("removed") > 0, was != is);
}
