//! What users say, and what models hand in.

use daylily_control::{
    consolidation::consolidate,
    delegation::{grants, plan::Plan},
    preferences::{self, offers},
};
use daylily_core::{
    chat::{Completion, ToolCall},
    config::Config,
    preferences::{Document, InForce, Note, NoteKind},
};
use daylily_language::{notes::preferences_in, rules::force_today, topics::about_procedure};
use daylily_signal_schema::redact;
use jiff::civil::Date;
use serde_json::json;

use crate::halves;

const TODAY: Date = Date::constant(2027, 3, 12);

pub fn notes(text: &str) {
    for found in preferences_in(text, TODAY) {
        assert!(found.reading.kind != NoteKind::None && !found.text.is_empty());
        assert!(found.reading.until.is_none() || found.reading.kind == NoteKind::Temporary);
    }
    grants::granting_sentences(text).flat_map(grants::urls_in).count();
}

pub fn rules(text: &str) {
    force_today(&InForce { text: text.to_owned(), until: None, written: true, in_context: None }, TODAY);
    about_procedure(text, &[(&"weekly-report".parse().unwrap(), halves(text).1)]);
}

pub fn night(text: &str) {
    let (file, said) = halves(text);
    let notes: Vec<_> = said.lines().take(3).map(|line| Note::new(line, TODAY, line.ends_with('!'))).collect();
    let before = Document::parse(file);
    let night = consolidate(&before, &notes, TODAY);
    let by_hand = |document: &Document| {
        let entries = document.entries().iter().filter(|entry| entry.learned_on.is_none());
        entries.map(|entry| entry.text.clone()).collect::<Vec<_>>()
    };
    assert_eq!(by_hand(&night.document), by_hand(&before));
    let again = consolidate(&night.document, &notes, TODAY);
    assert_eq!((again.document, again.keep, again.questions), (night.document, night.keep, night.questions));
}

pub fn import(text: &str) {
    for suggestion in preferences::import::suggestions(text, &Document::parse("")) {
        assert_eq!(redact(&suggestion), suggestion);
    }
}

pub fn offers(text: &str) {
    let (said, quote) = halves(text);
    let mut notes = [Note::new(said, TODAY, false)];
    let arguments = json!({"preferences": [{"quote": quote, "kind": "lasting"}]});
    let call = ToolCall { id: String::new(), name: "hand_in".to_owned(), arguments };
    offers::apply(&mut notes, &Completion { calls: vec![call], ..Completion::default() });
    consolidate(&Document::parse(""), &notes, TODAY);
    // Pasted material leaves a gap, so it is each word that must be the user's.
    assert!(notes[0].offers.iter().flat_map(|offer| offer.quote.split(' ')).all(|word| said.contains(word)));
}

pub fn plan(text: &str) {
    let Some(plan) = serde_json::from_str(text).ok().and_then(|json| Plan::read(&json).ok()) else { return };
    let steps = plan.steps(&[], &Config::default(), &[&"tidy".parse().unwrap()]).unwrap_or_default();
    for (place, step) in steps.iter().enumerate() {
        assert!(step.after.iter().all(|id| steps[..place].iter().any(|earlier| earlier.id == *id)));
        assert!(step.specialist == "web" || step.grants.hosts.is_empty());
    }
}
