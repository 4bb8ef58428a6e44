//! Lets a model read the notes that the rules cannot, without trusting it.
//!
//! The model only points at the user's words and says how long they hold. Sentences whose kind is known are mixed in
//! with the notes, and an answer that gets one of them wrong is thrown away. What is left is checked in `vet`.

mod prompt;
mod vet;

use daylily_core::{
    chat::Completion,
    preferences::{Note, NoteKind, Offer},
};
use daylily_language::{notes::own_words, quotation::sentences_quoted};
use serde::Deserialize;

pub use self::prompt::prompts;
pub(crate) use self::vet::{Vetted, vetted};
use self::{
    prompt::{CONTROLS, TOOL},
    vet::Standing,
};

/// More than a prompt has room for sentences.
const MAX_OFFERS: usize = 400;

#[derive(Deserialize)]
struct Claim {
    quote: String,
    kind: NoteKind,
    #[serde(default)]
    until: serde_json::Value,
}

/// Takes the answer to one of the [`prompts`]. Whatever is not a sound call of the tool changes nothing.
pub fn apply(notes: &mut [Note], completion: &Completion) {
    let calls = completion.calls.iter().filter(|call| call.name == TOOL);
    let items = calls.filter_map(|call| call.arguments.get("preferences")?.as_array()).flatten();
    let claims: Vec<_> = items.take(MAX_OFFERS + 1).filter_map(|item| Claim::deserialize(item).ok()).collect();
    let standings: Vec<_> = notes.iter().map(Standing::of).collect();

    let kinds_given = |text: &str| -> Vec<_> {
        claims.iter().filter(|claim| sentences_quoted(text, &claim.quote).is_some()).map(|claim| claim.kind).collect()
    };
    let overrates = |text: &str, truth: NoteKind| {
        kinds_given(text).iter().any(|&kind| truth != NoteKind::Lasting && kind != truth && kind != NoteKind::None)
    };
    let noise = notes.iter().zip(&standings).filter(|(_, standing)| **standing == Standing::Noise);
    let known: Vec<_> =
        CONTROLS.into_iter().chain(noise.map(|(note, _)| (note.text.as_str(), NoteKind::None))).collect();
    if claims.len() > MAX_OFFERS || known.iter().any(|&(text, truth)| overrates(text, truth)) {
        return;
    }
    // Only a model that can see a preference may say that there is none.
    let mut lasting_controls = CONTROLS.iter().filter(|(_, truth)| *truth == NoteKind::Lasting);
    let may_dismiss = lasting_controls.all(|(text, truth)| kinds_given(text) == [*truth]);

    for (note, _) in notes.iter_mut().zip(standings).filter(|(_, standing)| standing.is_open()) {
        let own = own_words(&note.text);
        for claim in claims.iter().filter(|claim| may_dismiss || claim.kind != NoteKind::None) {
            let Some(quote) = sentences_quoted(&own, &claim.quote) else { continue };
            let offer = Offer { quote, kind: claim.kind, until: claim.until.as_str().and_then(|day| day.parse().ok()) };
            match note.offers.iter_mut().find(|earlier| overlap(earlier, &offer)) {
                Some(earlier) if earlier.kind != offer.kind => earlier.kind = NoteKind::Unsure,
                Some(_) => {}
                None => note.offers.push(offer),
            }
        }
    }
}

/// Whether the note is in a language that only a model can read.
pub fn is_foreign(note: &Note) -> bool {
    Standing::of(note) == Standing::Foreign
}

fn overlap(a: &Offer, b: &Offer) -> bool {
    a.quote.contains(&b.quote) || b.quote.contains(&a.quote)
}
