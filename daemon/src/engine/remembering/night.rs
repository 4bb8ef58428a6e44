//! The day: it starts from preferences.md, and ends with the nightly pass.

use std::sync::Arc;

use daylily_control::{consolidation::consolidate, day::Day, preferences::offers};
use daylily_core::{
    chat::Completion,
    preferences::{Document, Note, NoteKind, Summary},
    units::Period,
};
use daylily_language::notes::classify;
use daylily_store::Fact;
use jiff::ToSpan;
use serde::{Deserialize, Serialize};

use super::lines::Source;
use crate::{
    Result,
    engine::{Engine, models::Account},
    error::{refuse, trouble_in},
    reply::Reply,
};

/// After a pass fails, its notes are kept and it is tried again.
const NEXT_ATTEMPT: Period = Period::seconds(600);
/// How long words that only a model could read wait for one.
const DAYS_UNREAD: i32 = 2;

#[derive(Serialize, Deserialize)]
struct Today(Day);

impl Fact for Today {
    const KIND: &str = "day";
}

impl Engine {
    pub(in crate::engine) fn day(&self) -> Result<Day> {
        let begin =
            || Day::begin(self.today(), &self.preferences().unwrap_or_else(|_| Document::parse("")), Vec::new(), None);
        Ok(self.store.fact("")?.map_or_else(begin, |Today(day)| day))
    }

    pub(super) fn keep_day(&mut self, day: Day) -> Result<()> {
        self.mind.doubt();
        Ok(self.store.set_fact("", &Today(day))?)
    }

    pub(in crate::engine) fn end_day_if_over(&mut self) -> Result<()> {
        let now = self.now();
        // The second condition notices a clock that was set back.
        if now < self.day_ends_at && Period::hours(26).after(now) > self.day_ends_at {
            return Ok(());
        }
        self.day_ends_at = NEXT_ATTEMPT.after(now);
        let day = self.day()?;
        if day.is_over(self.today()) {
            return if self.is_night() { Ok(()) } else { self.begin_night(None) };
        }
        if self.store.fact::<Today>("")?.is_none() {
            self.keep_day(day.clone())?;
        }
        self.day_ends_at = day.ends_at(&self.zone());
        Ok(())
    }

    fn is_night(&self) -> bool {
        Arc::strong_count(&self.mind.night) > 1
    }

    /// Has the model read the notes first, if there is one and the rules left any to it.
    pub(in crate::engine) fn begin_night(&mut self, reply: Option<Reply<Summary>>) -> Result<()> {
        if self.is_night() {
            refuse!("the nightly pass is under way, and is waiting for the model");
        }
        let prompts = if self.host.config.model.is_some() { offers::prompts(&self.day()?.notes) } else { Vec::new() };
        if prompts.is_empty() {
            return self.end_night(Vec::new(), None, reply);
        }
        let (line, night) = (self.fresh_line(Account::Night)?, self.mind.night.clone());
        let work = move |_: &_, cancel: &_| {
            let mut answers = Vec::new();
            let problem = prompts
                .iter()
                .find_map(|prompt| line.complete(prompt, &mut |_| (), cancel).map(|answer| answers.push(answer)).err());
            (answers, problem.map(|denied| denied.why()), night)
        };
        self.spawn(work, |engine, (answers, problem, _)| engine.end_night(answers, problem, reply));
        Ok(())
    }

    fn end_night(
        &mut self,
        answers: Vec<Completion>,
        problem: Option<String>,
        reply: Option<Reply<Summary>>,
    ) -> Result<()> {
        let problem = problem.map(|why| format!("the model could not read the day's words, so what the rules could not settle is kept for the next night: {why}"));
        let result = self.consolidate(&answers, problem);
        self.mind.night_problem =
            result.as_ref().err().map(|error| format!("the nightly pass failed, and its notes are kept: {error}"));
        self.mind.night_problem.iter().for_each(|problem| tracing::warn!("{problem}"));
        if result.is_ok() {
            self.day_ends_at = self.day()?.ends_at(&self.zone());
        }
        reply.into_iter().for_each(|reply| reply.send(result.clone()));
        trouble_in(&result)
    }

    /// The file is written first and the notes are dropped second. The pass can be repeated, so a crash loses nothing.
    fn consolidate(&mut self, answers: &[Completion], problem: Option<String>) -> Result<Summary> {
        self.is_sweep_due = true;
        let (today, was_over) = (self.today(), self.day()?.is_over(self.today()));
        let is_unread = |note: &mut Note| {
            let is_unsettled = !note.settled_lasting
                && matches!(classify(&note.text, note.said_on).kind, NoteKind::None | NoteKind::Unsure);
            problem.is_some() && is_unsettled && note.said_on.saturating_add(DAYS_UNREAD.days()) >= today
        };
        let (night, unread) = self.edit_preferences("the nightly pass", |engine, document| {
            let mut notes = engine.day()?.notes;
            answers.iter().for_each(|answer| offers::apply(&mut notes, answer));
            let unread: Vec<_> = notes.extract_if(.., is_unread).collect();
            let night = consolidate(document, &notes, today);
            Ok((night.document.clone(), (night, unread)))
        })?;
        let keep = [night.keep, unread].concat();
        self.refresh_preferences()?;
        self.atomically(|engine| {
            for (line, note) in night.sources {
                engine.note_source(&line, Source { on: note.said_on, how: "you said".into(), words: note.text })?;
            }
            let questions = [night.questions, engine.tend_lines()?].concat();
            let summary = Summary { asked: engine.ask_questions(questions)?, problem, ..night.summary };
            engine.keep_day(Day::begin(today, &night.document, keep, Some(summary.clone())))?;
            engine.let_go_of_conversation(was_over)?;
            let counts = [&summary.learned, &summary.replaced, &summary.expired].map(Vec::len);
            engine.store.journal(
                engine.now(),
                today,
                &format!("consolidated: learned, replaced and expired {counts:?}"),
            )?;
            engine.look_at_self().map(|()| summary)
        })
    }
}
