//! Decides how much of a model's offers is believed.

use daylily_core::preferences::{Note, NoteKind, Offer};
use daylily_language::{
    foreign::{End, Language, end_in, language},
    notes::{Preference, Reading, by_wording, is_plain_noise, may_end, own_words, preferences_in},
    quotation::sentences_quoted,
    rules::{Force, force_of},
};
use jiff::{ToSpan, civil::Date};

/// How sure the rules are of a note, which is how little a model may say about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Settled,
    /// Nothing but questions, delegated tasks and thanks.
    Noise,
    /// The rules see no preference, but may have missed one. A model may have the user asked.
    Overlooked,
    /// The rules would ask. A model may spare the user that.
    Doubted,
    /// The rules cannot read it.
    Foreign,
}

pub struct Vetted {
    pub preference: Preference,
    /// The offer that it rests on, if the rules alone read it otherwise.
    pub offer: Option<Offer>,
}

impl Standing {
    pub fn of(note: &Note) -> Self {
        let own = own_words(&note.text);
        if note.settled_lasting || own.trim().is_empty() || matches!(force_of(&own), Force::Enforced(_)) {
            return Self::Settled;
        }
        match (language(&own), by_wording(&own, note.said_on).kind) {
            (Language::Other, _) => Self::Foreign,
            (_, NoteKind::Lasting | NoteKind::Temporary) => Self::Settled,
            (_, NoteKind::None) if is_plain_noise(&own) => Self::Noise,
            (Language::Unclear, _) => Self::Foreign,
            (_, NoteKind::None) => Self::Overlooked,
            (_, NoteKind::Unsure) => Self::Doubted,
        }
    }

    pub fn is_open(self) -> bool {
        !matches!(self, Self::Settled | Self::Noise)
    }
}

/// The preferences in a note, by the rules and by as much of its offers as holds up.
pub fn vetted(note: &Note) -> Vec<Vetted> {
    let standing = if note.offers.is_empty() { Standing::Settled } else { Standing::of(note) };
    let own = own_words(&note.text);
    let is_quoted = |offer: &&Offer| sentences_quoted(&own, &offer.quote).is_some_and(|found| found == offer.quote);
    let offers: Vec<_> = note.offers.iter().filter(is_quoted).collect();
    let offered = |offer: &Offer, reading| Vetted {
        preference: Preference { text: offer.quote.clone(), reading },
        offer: Some(offer.clone()),
    };
    let preferences = offers.iter().filter(|offer| offer.kind != NoteKind::None);
    match standing {
        _ if note.is_request => {
            let lasting = offers.iter().filter(|offer| offer.kind == NoteKind::Lasting);
            lasting.map(|offer| offered(offer, Reading::undated(NoteKind::Unsure))).collect()
        }
        Standing::Foreign if !offers.is_empty() => {
            preferences.map(|offer| offered(offer, reading(note, offer))).collect()
        }
        Standing::Overlooked => preferences.map(|offer| offered(offer, Reading::undated(NoteKind::Unsure))).collect(),
        _ => {
            let confirms = |offer: &Offer, doubted: &Preference| {
                standing == Standing::Doubted
                    && offer.quote == doubted.text
                    && reading(note, offer).kind == NoteKind::Lasting
            };
            let vet = |preference| match offers.iter().find(|offer| confirms(offer, &preference)) {
                Some(offer) => offered(offer, Reading::undated(NoteKind::Lasting)),
                None => Vetted { preference, offer: None },
            };
            preferences_in(&note.text, note.said_on).into_iter().map(vet).collect()
        }
    }
}

fn reading(note: &Note, offer: &Offer) -> Reading {
    let end = |text: &str| end_in(text).max(if may_end(text, note.said_on) { End::Possible } else { End::NoSign });
    let is_near = |day: &Date| (note.said_on..=note.said_on.saturating_add(1.year())).contains(day);
    let temporary = Reading { kind: NoteKind::Temporary, until: offer.until.filter(is_near) };
    let is_question = offer.quote.ends_with(['?', '？']);
    match offer.kind {
        NoteKind::Temporary if !is_question => temporary,
        NoteKind::Lasting if end(&offer.quote) == End::Stated && !is_question => temporary,
        // An end anywhere in the note may be meant for all of it.
        NoteKind::Lasting if end(&note.text) == End::NoSign && offer.until.is_none() && !is_question => {
            Reading::undated(NoteKind::Lasting)
        }
        _ => Reading::undated(NoteKind::Unsure),
    }
}
