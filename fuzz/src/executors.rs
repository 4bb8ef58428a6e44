//! Web pages, and what runs read and print.

#[path = "../../executors/src/web/html.rs"]
mod html;
#[path = "../../executors/src/replay/mask.rs"]
pub mod mask;
#[path = "../../executors/src/run/obstacles.rs"]
mod obstacles;
#[path = "../../executors/src/diagnosis/shape.rs"]
mod shape;

use daylily_core::{files::Snapshot, run::Observation};

use self::{mask::Pattern, obstacles::Evidence, shape::Shape};
use crate::{Host, halves, staging::Stage};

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
    let (host, stage) = (Host::default(), Stage { root: "/stage".into() });
    let seen = Observation { stderr: text.to_owned(), ..Observation::default() };
    assert!(Evidence { host: &host, stage: &stage, snapshot: &Snapshot::default(), seen: &seen }.guessed().len() <= 3);
}
