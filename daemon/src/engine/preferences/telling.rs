//! Takes in what the user says, and asks at once about what is in doubt.

use daylily_control::preferences::offers::is_foreign;
use daylily_core::{
    preferences::{Doubt, Note, NoteKind, Question},
    review::PreferenceQuestion,
};
use daylily_language::notes::{MAX_NOTE_BYTES, classify, preferences_in, request::StatedPreferences};

use super::Preferences;
use crate::{
    Error, Result,
    api::{Classified, OpenQuestion},
};

impl Preferences {
    pub fn tell(&self, text: &str, lasting: bool) -> Result<Classified> {
        if text.trim().is_empty() || text.len() > MAX_NOTE_BYTES {
            return Err(Error::Usage(format!("a note holds 1 to {MAX_NOTE_BYTES} bytes of text")));
        }
        let (today, before) = (self.cx.today(), self.policy.in_force().clone());
        self.keep_notes(vec![Note::new(text, today, lasting)])?;
        let parts = preferences_in(text, today);
        let unsure = parts.iter().filter(|it| !lasting && it.reading.kind == NoteKind::Unsure);
        let questions = self.ask_if_lasting(unsure.map(|it| it.text.clone()).collect())?;
        // Each of several has an end of its own to be confirmed, even if it was told before.
        let is_among_several = |text: &str| parts.len() > 1 && parts.iter().any(|part| part.text == text);
        let new = self
            .list_in_force()
            .unwrap_or_default()
            .into_iter()
            .filter(|it| is_among_several(&it.text) || before.iter().all(|known| known.text != it.text));
        let reading = classify(text, today);
        let (kind, until) = if lasting { (NoteKind::Lasting, None) } else { (reading.kind, reading.until) };
        Ok(Classified { kind, until, preferences: new.collect(), questions })
    }

    /// Notes what a message to the coordinator says outright should hold. Returns the rest, for the end of its turn.
    pub fn take_from_request(&self, words: &str) -> Result<StatedPreferences> {
        let today = self.cx.today();
        let (whole, mut beyond) =
            (Note { is_request: true, ..Note::new(words, today, false) }, StatedPreferences::of(words, today));
        // The rules would doubt each sentence of a language that they cannot read, so the model picks out the
        // questions.
        if beyond.kept.is_empty() && is_foreign(&whole) {
            return self.keep_notes(vec![whole]).map(|()| StatedPreferences::default());
        }
        self.keep_notes(beyond.kept.drain(..).map(|text| Note::new(&text, today, false)).collect()).map(|()| beyond)
    }

    fn keep_notes(&self, notes: Vec<Note>) -> Result<()> {
        if notes.is_empty() {
            return Ok(());
        }
        let mut day = self.day()?;
        day.notes.extend(notes);
        self.cx.atomically(|| {
            self.keep_day(day)?;
            self.cx.journal(self.cx.today(), "a note was told")
        })?;
        self.refresh()
    }

    /// Returns the question for each text that does not hold already, be it new or waiting from before.
    pub fn ask_if_lasting(&self, texts: Vec<String>) -> Result<Vec<OpenQuestion>> {
        let new = texts.iter().filter(|text| !self.holds_for_good(text));
        let questions: Vec<_> = new
            .map(|text| Question { text: text.clone(), doubt: Doubt::IsLasting, asked_on: self.cx.today() })
            .collect();
        self.cx.atomically(|| self.ask_questions(questions))?;
        let open = self.cx.store.open_records::<PreferenceQuestion>()?.into_iter();
        let own = open.filter(|it| it.question.doubt == Doubt::IsLasting && texts.contains(&it.question.text));
        Ok(own.map(|it| OpenQuestion { id: it.id, question: it.question.to_string() }).collect())
    }

    pub(super) fn holds_for_good(&self, text: &str) -> bool {
        self.policy.in_force().iter().any(|it| it.until.is_none() && it.in_full() == text)
    }
}
