//! Web pages, and what runs read and print.

use daylily_connectors::web::html;
use daylily_core::{files::Snapshot, procedure::adapter::Input, run::Observation, task::Trigger};
use daylily_executors::{
    adapter::{adapt, infer::infer},
    diagnosis::shape::Shape,
    replay::mask::Pattern,
    run::{Job, obstacles::Evidence},
    staging::Stage,
};

use crate::{
    halves,
    host::{host, with_script},
};

pub fn html(text: &str) {
    html::to_text(text, &"https://example.com/a/".parse().unwrap());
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

pub fn adapter(bytes: &[u8]) {
    let parting = bytes.windows(4).position(|window| window == b"\n==\n");
    let (good, new) = parting.map_or((bytes, bytes), |at| (&bytes[..=at], &bytes[at + 4..]));
    if let Ok(Some(found)) = infer(&Input::Trigger, &[good.to_vec()], new, &[]) {
        assert!(found.output().is_none() || adapt(&[found.adapter], &Input::Trigger, good) == Ok(None));
    }
}

pub fn denials(text: &str) {
    let host = host();
    let bundle = &with_script(&host, "");
    let job = Job { host: &host, bundle, trigger: &Trigger::Manual { file: None }, cancel: &Default::default() };
    let stage = Stage::bare(&host, bundle).unwrap();
    let seen = Observation { stderr: text.to_owned(), ..Observation::default() };
    assert!(Evidence { job, stage: &stage, snapshot: &Snapshot::default(), seen: &seen }.guessed().len() <= 3);
}
