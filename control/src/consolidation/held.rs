//! Sorts notes by kind, and settles repeats and contradictions among them before the file is looked at.

use daylily_core::preferences::{Note, NoteKind, fold_whitespace};
use daylily_language::{
    compare::{Gist, Relation, relation},
    notes::{Reading, by_wording},
};
use jiff::{ToSpan, civil::Date};

use crate::preferences::offers::{Vetted, vetted};

/// How long a temporary note holds after the day it was said, if it names no date.
const DAYS_UNDATED: i64 = 7;
/// How many questions a night may rest on a model's word alone.
const MAX_SECOND_GUESSES: usize = 3;

#[derive(Default)]
pub struct Held<'a> {
    pub lasting: Vec<Told<'a>>,
    pub temporary: Vec<Temporary<'a>>,
    pub unsure: Vec<Told<'a>>,
    pub noise: usize,
}

/// One preference in a note.
pub struct Told<'a> {
    pub text: String,
    pub gist: Gist,
    pub reading: Reading,
    pub said_on: Date,
    pub source: &'a Note,
    /// A note that says this and nothing else, so that keeping it keeps no evidence for another line.
    pub alone: Note,
}

pub struct Temporary<'a> {
    pub told: Told<'a>,
    pub last_day: Date,
    pub is_dated: bool,
}

impl<'a> Held<'a> {
    pub fn sort(notes: &'a [Note]) -> Self {
        let mut notes: Vec<_> = notes.iter().collect();
        notes.sort_by_key(|note| note.said_on);
        let (mut held, mut second_guesses) = (Self::default(), 0);
        for note in notes {
            let found = Told::all_in(note);
            held.noise += usize::from(found.is_empty());
            for told in found {
                match told.reading.kind {
                    NoteKind::Lasting => held.add_lasting(told),
                    NoteKind::Temporary => held.add_temporary(told),
                    _ if !told.is_second_guess() => held.unsure.push(told),
                    _ => {
                        second_guesses += 1;
                        held.unsure.extend((second_guesses <= MAX_SECOND_GUESSES).then_some(told));
                    }
                }
            }
        }
        held
    }

    fn add_lasting(&mut self, told: Told<'a>) {
        self.lasting.retain(|earlier| !told.overrules(earlier));
        match self.lasting.iter_mut().find(|earlier| earlier.gist.same(&told.gist)) {
            Some(earlier) => earlier.said_on = told.said_on,
            None => self.lasting.push(told),
        }
    }

    fn add_temporary(&mut self, told: Told<'a>) {
        let until = told.reading.until.map(|until| until.max(told.said_on));
        let last_day = until.unwrap_or(told.said_on.saturating_add(DAYS_UNDATED.days()));
        self.temporary.retain(|earlier| !earlier.told.gist.same(&told.gist) && !told.overrules(&earlier.told));
        self.temporary.push(Temporary { told, last_day, is_dated: until.is_some() });
    }
}

impl<'a> Told<'a> {
    pub fn all_in(note: &'a Note) -> Vec<Self> {
        let whole = fold_whitespace(&note.text);
        let told = |text: String, reading, offers| {
            let alone =
                Note { offers, is_request: note.is_request, ..Note::new(&text, note.said_on, note.settled_lasting) };
            Self { gist: Gist::of(&text), text, reading, said_on: note.said_on, source: note, alone }
        };
        if note.settled_lasting && !whole.is_empty() {
            return vec![told(whole, Reading::undated(NoteKind::Lasting), Vec::new())];
        }
        let from_vetted =
            |Vetted { preference, offer }| told(preference.text, preference.reading, Vec::from_iter(offer));
        vetted(note).into_iter().map(from_vetted).collect()
    }

    /// What rests on a model's word never takes the place of anything without a question.
    pub fn rests_on_model(&self) -> bool {
        !self.alone.offers.is_empty()
    }

    pub fn overrules(&self, earlier: &Self) -> bool {
        !self.rests_on_model() && relation(&earlier.gist, &self.gist) == Relation::Contradicts
    }

    fn is_second_guess(&self) -> bool {
        self.rests_on_model()
            && (self.source.is_request || by_wording(&self.source.text, self.said_on).kind == NoteKind::None)
    }
}
