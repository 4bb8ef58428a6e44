//! The day's coordinator: it starts from preferences.md, takes what the user tells it, and ends with the nightly pass.

use std::fs;

use daylily_control::{
    consolidation::{accept, consolidate, in_force},
    day::Day,
    notes::{MAX_NOTE_BYTES, classify},
};
use daylily_core::{
    id::QuestionId,
    preferences::{Document, Note, NoteKind, Question, Summary},
    review::{Decision, PreferenceQuestion},
    units::{Period, Size},
};
use daylily_executors::Context;
use daylily_store::{Fact, Replaced, replace_if_unchanged};
use serde::{Deserialize, Serialize};

use super::Engine;
use crate::{
    Error, Result,
    api::{Done, Heard, Preference},
    error::refuse,
};

const MAX_PREFERENCES: Size = Size::mebibytes(1);
/// After a pass fails, its notes are kept and it is tried again.
const NEXT_ATTEMPT: Period = Period::seconds(600);

#[derive(Serialize, Deserialize)]
struct Today(Day);

impl Fact for Today {
    const KIND: &str = "day";
}

impl Engine {
    pub(super) fn day(&self) -> Result<Day> {
        let begin =
            || Day::begin(self.today(), &self.preferences().unwrap_or_else(|_| Document::parse("")), Vec::new(), None);
        Ok(self.store.fact("")?.map_or_else(begin, |Today(day)| day))
    }

    pub(super) fn preferences(&self) -> Result<Document> {
        let path = self.home.preferences_file();
        let problem = |problem: &str| Error::Usage(format!("{}{problem}", path.display()));
        if path.metadata().trying_on("read", &path)?.len() > MAX_PREFERENCES.0 {
            return Err(problem(&format!(": the file is larger than the limit of {MAX_PREFERENCES}")));
        }
        let text = String::from_utf8(fs::read(&path).trying_on("read", &path)?).map_err(|error| {
            let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|byte| *byte == b'\n').count();
            problem(&format!(":{line}: this is not UTF-8 text; save the file as UTF-8"))
        })?;
        Ok(Document::parse(&text))
    }

    pub(super) fn end_day_if_over(&mut self) -> Result<()> {
        let now = self.now();
        // The second condition notices a clock that was set back.
        if now < self.day_ends_at && Period::hours(26).after(now) > self.day_ends_at {
            return Ok(());
        }
        self.day_ends_at = NEXT_ATTEMPT.after(now);
        let day = self.day()?;
        if day.is_over(self.today()) {
            match self.consolidate() {
                Err(error @ Error::Failed(_)) => return Err(error),
                Err(error) => {
                    tracing::warn!("the nightly pass failed, and its notes are kept: {error}");
                    return Ok(());
                }
                Ok(_) => tracing::info!("{} has ended, and a new day begins", day.date),
            }
        } else if self.store.fact::<Today>("")?.is_none() {
            self.store.set_fact("", &Today(day))?;
        }
        self.day_ends_at = self.day()?.ends_at(&self.zone());
        Ok(())
    }

    pub(super) fn tell(&mut self, text: &str, lasting: bool) -> Result<Heard> {
        if text.trim().is_empty() || text.len() > MAX_NOTE_BYTES {
            return Err(Error::Usage(format!("a note holds 1 to {MAX_NOTE_BYTES} bytes of text")));
        }
        let (mut day, today) = (self.day()?, self.today());
        day.notes.push(Note { text: text.to_owned(), said_on: today, settled_lasting: lasting });
        self.atomically(|engine| {
            engine.store.set_fact("", &Today(day))?;
            Ok(engine.store.journal(engine.now(), today, "a note was told")?)
        })?;
        let reading = classify(text, today);
        Ok(if lasting {
            Heard { kind: NoteKind::Lasting, until: None }
        } else {
            Heard { kind: reading.kind, until: reading.until }
        })
    }

    /// The file is written first and the notes are dropped second. The pass can be repeated, so a crash loses nothing.
    pub(super) fn consolidate(&mut self) -> Result<Summary> {
        self.is_sweep_due = true;
        let (notes, today) = (self.day()?.notes, self.today());
        let night = self.edit_preferences(|document| {
            let night = consolidate(document, &notes, today);
            (night.document.clone(), night)
        })?;
        self.atomically(|engine| {
            engine.ask_questions(night.questions)?;
            let summary = night.summary;
            engine.store.set_fact("", &Today(Day::begin(today, &night.document, night.keep, Some(summary.clone()))))?;
            let counts = [&summary.learned, &summary.replaced, &summary.expired].map(Vec::len);
            engine.store.journal(
                engine.now(),
                today,
                &format!("consolidated: learned, replaced and expired {counts:?}"),
            )?;
            engine.look_at_self().map(|()| summary)
        })
    }

    /// If the user saves in between, the edit is made again on what they saved.
    fn edit_preferences<T>(&self, edit: impl Fn(&Document) -> (Document, T)) -> Result<T> {
        let path = self.home.preferences_file();
        for _ in 0..5 {
            let document = self.preferences()?;
            let (edited, result) = edit(&document);
            let (was, is) = (document.to_string(), edited.to_string());
            if was == is
                || replace_if_unchanged(&path, was.as_bytes(), is.as_bytes()).trying_on("write", &path)?
                    == Replaced::Yes
            {
                return Ok(result);
            }
        }
        refuse!("{} keeps changing; try again when you have finished editing it", path.display())
    }

    fn ask_questions(&mut self, mut questions: Vec<Question>) -> Result<()> {
        for open in self.store.open_records::<PreferenceQuestion>()? {
            questions.retain(|new| new.to_string() != open.question.to_string());
            if open.question.lapses_after() < self.today() {
                self.record(&PreferenceQuestion { decision: Decision::Withdrawn, ..open }, "lapsed")?;
            }
        }
        for question in questions {
            let id = self.store.next_id::<PreferenceQuestion>()?;
            self.record(
                &PreferenceQuestion { id, asked_at: self.now(), question, decision: Decision::Pending },
                "asked",
            )?;
        }
        Ok(())
    }

    pub(super) fn answer_question(&mut self, id: QuestionId, decision: Decision) -> Result<Done> {
        let asked: PreferenceQuestion = self.find(id)?;
        if asked.decision != Decision::Pending {
            refuse!("{id} is already {}", asked.decision);
        }
        let is_yes = decision == Decision::Approved;
        if is_yes {
            self.edit_preferences(|document| (accept(document, &asked.question, self.today()), ()))?;
        }
        self.record(&PreferenceQuestion { decision, ..asked }, &decision.to_string())?;
        Ok(if is_yes { "It is in preferences.md." } else { "preferences.md stays as it is." }.to_owned().into())
    }

    /// The file is read each time, so a hand edit holds at once.
    pub(super) fn preferences_in_force(&self) -> Result<Vec<Preference>> {
        let in_force = in_force(&self.preferences()?, &self.day()?.notes, self.today()).into_iter();
        Ok(in_force
            .map(|it| Preference { text: it.text, until: it.until, enforced: false, written: it.written })
            .collect())
    }
}
