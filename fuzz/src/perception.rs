//! What programs print.

use std::sync::LazyLock;

use daylily_perception::{
    context::{entry, version},
    detector,
    fingerprint::{Learner, mask, plain_text},
    output::{Parser, Rules},
};
use daylily_signal_schema::Signal;
use jiff::{Timestamp, tz::TimeZone};
use regex::Regex;

static RULES: LazyLock<Rules> =
    LazyLock::new(|| Rules { errors: None, metrics: vec![Regex::new(r"loss=(?<loss>\S+)").unwrap()] });

pub fn log(bytes: &[u8]) {
    let signals = |piece: usize| -> Vec<Signal> {
        let (mut parser, mut found, mut learner) = (Parser::default(), Vec::new(), Learner::default());
        for piece in bytes.chunks(piece) {
            parser.push(piece, &RULES, &mut found);
        }
        parser.finish(&RULES, &mut found);
        found.iter().map(|finding| finding.signal("log", &mut learner, Timestamp::UNIX_EPOCH)).collect()
    };
    assert_eq!(signals(usize::MAX), signals(3));
}

pub fn fingerprint(text: &str) {
    let plain = plain_text(text);
    assert_eq!(plain_text(&plain), plain);
    assert!(!plain.contains('\u{1b}'));
    mask(daylily_signal_schema::error_line(&plain));
    let mut learner = Learner::default();
    let first: Vec<_> = text.lines().map(|line| learner.learn(line).fingerprint).collect();
    assert!(text.lines().map(|line| learner.learn(line).fingerprint).eq(first));
}

pub fn table(text: &str) {
    let mut detector = detector::Detector::default();
    let rows = detector::table::read(text, &TimeZone::UTC).unwrap_or_default();
    assert!(rows.is_sorted_by_key(|row| row.line));
    for (time, value) in rows.iter().filter_map(|row| row.point) {
        assert!(value.is_finite() && (0.0..=1.0).contains(&detector.observe(time, value, &TimeZone::UTC).score));
    }
}

pub fn packages(text: &str) {
    for parse in [entry::dpkg, entry::pacman, entry::dnf, entry::dnf5] {
        parse(text);
    }
    let (one, other) = text.split_once(' ').unwrap_or_default();
    assert!([version::verb(one, other), version::verb(other, one)] != ["downgraded"; 2]);
}
