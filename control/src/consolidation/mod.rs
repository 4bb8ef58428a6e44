//! The nightly pass: from the day's notes to changes in `preferences.md`, and questions where there is doubt.
//!
//! The caller writes the file first and stores the kept notes second, and may crash in between. So the pass is
//! idempotent: given its own document and the same notes again, it changes nothing and asks the same questions.

mod forget;
mod held;
mod learn;
#[cfg(test)]
mod tests;

use std::{cell::OnceCell, collections::HashMap};

use daylily_core::preferences::{Document, Doubt, InForce, Note, Question, Summary};
use daylily_language::{
    compare::{Gist, Relation, relation},
    lists::lines_of,
};
use jiff::civil::Date;

pub use self::forget::without_forgotten;
use self::held::{Held, Told};

/// The outcome of one pass.
#[derive(Clone, Debug, PartialEq)]
pub struct Night {
    pub document: Document,
    /// The temporary notes still in force. The caller stores these in place of the notes that it passed.
    pub keep: Vec<Note>,
    pub questions: Vec<Question>,
    pub summary: Summary,
    /// The text of each line that the notes put in the file, or that an interrupted pass did, and its note.
    pub sources: Vec<(String, Note)>,
}

/// The file's unexpired entries, then the notes that hold and are not in the file yet, with no repeats.
/// A learned line that tonight's pass will replace is left out already.
pub fn in_force(document: &Document, notes: &[Note], today: Date) -> Vec<InForce> {
    let held = Held::sort(notes);
    let current = lines_of(document).into_iter().filter(|(entry, _)| !learn::is_outdated(entry, &held.lasting));
    let noted = |told: &Told, until| InForce { text: told.text.clone(), until, written: false, in_context: None };
    let lasting = held.lasting.iter().map(|told| noted(told, None));
    let temporary = held.temporary.iter().map(|note| noted(&note.told, Some(note.last_day)));

    // Gists take long to make, and only notes are compared by them.
    let mut listed: Vec<(OnceCell<Gist>, InForce)> = Vec::new();
    let mut places = HashMap::new();
    for new in current.map(|(_, line)| line).chain(lasting).chain(temporary) {
        let (until, written) = (new.until, new.written);
        if until.is_some_and(|last_day| last_day < today) {
            continue;
        }
        let gist = OnceCell::new();
        let is_same = |(known, old): &(OnceCell<Gist>, InForce)| {
            known.get_or_init(|| Gist::of(old.in_full())).same(gist.get_or_init(|| Gist::of(new.in_full())))
        };
        // Every line of the file is shown unless it is an exact copy: the user would miss it.
        let place = match written {
            true => Some(*places.entry(new.in_full().to_owned()).or_insert(listed.len())),
            false => listed.iter().position(is_same),
        };
        match place.and_then(|place| listed.get_mut(place)) {
            Some((_, old)) if old.until.is_some_and(|old_end| until.is_none_or(|end| end > old_end)) => *old = new,
            Some(_) => {}
            None => listed.push((gist, new)),
        }
    }
    listed.into_iter().map(|(_, preference)| preference).collect()
}

/// Runs the pass over all notes not yet consolidated, oldest first, however many days they span.
pub fn consolidate(document: &Document, notes: &[Note], today: Date) -> Night {
    let held = Held::sort(notes);
    let summary = Summary { noise: held.noise, ..Summary::default() };
    let mut night =
        Night { document: document.clone(), keep: Vec::new(), questions: Vec::new(), summary, sources: Vec::new() };
    learn::learn(&mut night, &held.lasting, today);

    for told in &held.unsure {
        night.ask_unless_written(&told.text, Doubt::IsLasting, today);
    }
    for temporary in &held.temporary {
        if today <= temporary.last_day {
            night.keep.push(temporary.told.alone.clone());
            continue;
        }
        night.summary.expired.push(temporary.told.text.clone());
        if !temporary.is_dated {
            night.ask_unless_written(&temporary.told.text, Doubt::StillHolds, today);
        }
    }
    // A dated line is the user's, so it stays in the file when it ends.
    let just_ended =
        document.entries().iter().filter(|entry| entry.until.is_some_and(|end| Some(end) == today.yesterday().ok()));
    night.summary.expired.extend(just_ended.map(|entry| entry.text.clone()));
    night
}

/// The document after the user said yes. A line that was reworded since the question was asked stays.
pub fn accept(document: &Document, question: &Question, today: Date) -> Document {
    let mut document = document.clone();
    let gist = Gist::of(&question.text);
    document.remove(|entry| match &question.doubt {
        Doubt::Replaces { old } => entry.text == *old && entry.until.is_none(),
        Doubt::Unused => entry.text == question.text && entry.until.is_none(),
        Doubt::IsLasting | Doubt::StillHolds | Doubt::Suggested { .. } => {
            entry.learned_on.is_some_and(|day| day <= question.asked_on)
                && relation(&Gist::of(&entry.text), &gist) == Relation::Contradicts
        }
    });
    if question.doubt != Doubt::Unused && !is_written(&document, &gist) {
        document.learn(&question.text, today);
    }
    document
}

impl Night {
    fn ask_unless_written(&mut self, text: &str, doubt: Doubt, today: Date) {
        if !is_written(&self.document, &Gist::of(text)) {
            self.ask(text, doubt, today);
        }
    }

    fn ask(&mut self, text: &str, doubt: Doubt, today: Date) {
        let question = Question { text: text.to_owned(), doubt, asked_on: today };
        if !self.questions.contains(&question) {
            self.questions.push(question);
        }
    }
}

fn is_written(document: &Document, gist: &Gist) -> bool {
    document.entries().iter().any(|entry| entry.until.is_none() && Gist::of(&entry.text).same(gist))
}
