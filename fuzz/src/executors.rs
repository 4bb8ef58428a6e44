//! Web pages, and what runs read and print.

use daylily_connectors::web::html;
use daylily_core::{files::Snapshot, run::Observation};
use daylily_executors::{diagnosis::shape::Shape, replay::mask::Pattern, run::obstacles::Evidence, staging::Stage};

use crate::{
    halves,
    host::{host, with_script},
};

pub fn html(text: &str) {
    html::to_text(text, &"https://example.com/a/".parse().unwrap()).unwrap();
}

pub fn evidence(bytes: &[u8]) {
    assert!(Shape::of(bytes).differences(&[Shape::of(bytes)]).is_empty());
    let text = String::from_utf8_lossy(bytes);
    let (first, rest) = halves(&text);
    let (second, found) = halves(rest);
    Shape::of(first.as_bytes()).differences(&[Shape::of(second.as_bytes())]);
    if let Some(pattern) = Pattern::of(&[first, second]) {
        let (expected, sample) = pattern.align(second);
        assert_eq!(expected, sample);
        pattern.align(found);
    }
}

pub fn denials(text: &str) {
    let host = host();
    let stage = Stage::bare(&host, &with_script(&host, "")).unwrap();
    let seen = Observation { stderr: text.to_owned(), ..Observation::default() };
    assert!(Evidence { host: &host, stage: &stage, snapshot: &Snapshot::default(), seen: &seen }.guessed().len() <= 3);
}
