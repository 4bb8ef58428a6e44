//! Sorts notes by kind, and settles repeats and contradictions among them before the file is looked at.

use daylily_core::preferences::{Note, NoteKind, fold_whitespace};
use jiff::{ToSpan, civil::Date};

use super::{
    compare::{Relation, relation},
    gist::Gist,
};
use crate::notes::{Reading, classify, preference_in};

/// How long a temporary note holds after the day it was said, if it names no date.
const DAYS_UNDATED: i64 = 7;

#[derive(Default)]
pub struct Held<'a> {
    pub lasting: Vec<Told>,
    pub temporary: Vec<Temporary<'a>>,
    pub unsure: Vec<Told>,
    pub noise: usize,
}

/// The preference in a note.
pub struct Told {
    pub text: String,
    pub gist: Gist,
    pub said_on: Date,
}

pub struct Temporary<'a> {
    pub note: &'a Note,
    pub told: Told,
    pub last_day: Date,
    pub is_dated: bool,
}

impl<'a> Held<'a> {
    pub fn sort(notes: &'a [Note]) -> Self {
        let mut notes: Vec<_> = notes.iter().collect();
        notes.sort_by_key(|note| note.said_on);
        let mut held = Self::default();
        for note in notes {
            let Reading { kind, until } = reading(note);
            match kind {
                NoteKind::None => held.noise += 1,
                NoteKind::Unsure => held.unsure.push(Told::from(note)),
                NoteKind::Lasting => held.add_lasting(Told::from(note)),
                NoteKind::Temporary => held.add_temporary(note, until),
            }
        }
        held
    }

    fn add_lasting(&mut self, told: Told) {
        self.lasting.retain(|earlier| relation(&earlier.gist, &told.gist) != Relation::Contradicts);
        match self.lasting.iter_mut().find(|earlier| earlier.gist.same(&told.gist)) {
            Some(earlier) => earlier.said_on = told.said_on,
            None => self.lasting.push(told),
        }
    }

    fn add_temporary(&mut self, note: &'a Note, until: Option<Date>) {
        let last_day = until.unwrap_or(note.said_on.saturating_add(DAYS_UNDATED.days()));
        let new = Temporary { note, told: Told::from(note), last_day, is_dated: until.is_some() };
        self.temporary.retain(|earlier| !earlier.told.gist.same(&new.told.gist));
        self.temporary.push(new);
    }
}

fn reading(note: &Note) -> Reading {
    if note.settled_lasting && !fold_whitespace(&note.text).is_empty() {
        Reading { kind: NoteKind::Lasting, until: None }
    } else {
        classify(&note.text, note.said_on)
    }
}

impl From<&Note> for Told {
    fn from(note: &Note) -> Self {
        let text =
            if note.settled_lasting { fold_whitespace(&note.text) } else { preference_in(&note.text, note.said_on) };
        Self { gist: Gist::of(&text), text, said_on: note.said_on }
    }
}
