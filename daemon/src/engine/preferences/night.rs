//! The day: it starts from preferences.md, and ends with the nightly pass.

use daylily_control::{consolidation::consolidate, day::Day, preferences::offers};
use daylily_core::{
    chat::Completion,
    preferences::{Document, Note, NoteKind, Summary},
    units::Period,
};
use daylily_language::notes::classify;
use daylily_store::{Fact, FactKind};
use jiff::{Timestamp, ToSpan};
use serde::{Deserialize, Serialize};

use super::{Preferences, lines::Source};
use crate::{
    Result,
    engine::{models::Account, shared::Event},
    error::{fault_in, refuse},
    reply::Reply,
};

/// After a pass fails, its notes are kept and it is tried again.
const NEXT_ATTEMPT: Period = Period::seconds(600);
/// This is how long words that only a model could read wait for one.
const DAYS_UNREAD: i32 = 2;

#[derive(Serialize, Deserialize)]
struct Today(Day);

impl Fact for Today {
    const KIND: FactKind = FactKind::Day;
}

impl Preferences {
    pub fn day(&self) -> Result<Day> {
        let begin = || {
            Day::begin(
                self.cx.today(),
                &self.document().unwrap_or_else(|_| Document::parse("").into()),
                Vec::new(),
                None,
            )
        };
        Ok(self.cx.store.fact("")?.map_or_else(begin, |Today(day)| day))
    }

    pub(super) fn keep_day(&self, day: Day) -> Result<()> {
        self.invalidate();
        Ok(self.cx.store.set_fact("", &Today(day))?)
    }

    pub fn end_day_if_over(&self) -> Result<()> {
        let now = self.cx.now();
        // The second condition notices a clock that was set back.
        if now < self.day_ends_at() && Period::hours(26).after(now) > self.day_ends_at() {
            return Ok(());
        }
        self.day_ends_at.set(NEXT_ATTEMPT.after(now));
        let day = self.day()?;
        if day.is_over(self.cx.today()) {
            return if self.is_night() { Ok(()) } else { self.begin_night(None) };
        }
        if self.cx.store.fact::<Today>("")?.is_none() {
            self.keep_day(day.clone())?;
        }
        self.day_ends_at.set(day.ends_at(&self.cx.zone()));
        Ok(())
    }

    pub fn day_ends_at(&self) -> Timestamp {
        self.day_ends_at.get()
    }

    /// The time zone may have changed, so the day's end is worked out anew.
    pub fn recheck_day(&self) {
        self.day_ends_at.set(Timestamp::MIN);
    }

    pub fn night_problem(&self) -> Option<String> {
        self.night_problem.borrow().clone()
    }

    fn is_night(&self) -> bool {
        self.night.get().is_some_and(|worker| self.workers.pool().is_running(worker))
    }

    /// Has the model read the notes first, if there is one and the rules left any to it.
    pub fn begin_night(&self, reply: Option<Reply<Summary>>) -> Result<()> {
        if self.is_night() {
            refuse!("the nightly pass is under way, and is waiting for the model");
        }
        let prompts =
            if self.cx.host().config.model.is_some() { offers::prompts(&self.day()?.notes) } else { Vec::new() };
        if prompts.is_empty() {
            return self.end_night(Vec::new(), None, reply);
        }
        let client = self.models.fresh_client(Account::Night)?;
        let work = move |_: &_, cancel: &_| {
            let mut answers = Vec::new();
            let problem = prompts.iter().find_map(|prompt| {
                client.complete(prompt, &mut |_| (), cancel).map(|answer| answers.push(answer)).err()
            });
            (answers, problem.map(|denied| denied.why()))
        };
        let worker = self.workers.spawn(work, |this, (answers, problem)| this.end_night(answers, problem, reply));
        self.night.set(Some(worker.id));
        Ok(())
    }

    fn end_night(
        &self,
        answers: Vec<Completion>,
        problem: Option<String>,
        reply: Option<Reply<Summary>>,
    ) -> Result<()> {
        let problem = problem.map(|why| format!("the model could not read the day's words, so what the rules could not settle is kept for the next night: {why}"));
        let result = self.consolidate(&answers, problem);
        let failure =
            result.as_ref().err().map(|error| format!("the nightly pass failed, and its notes are kept: {error}"));
        failure.iter().for_each(|failure| tracing::warn!("{failure}"));
        self.night_problem.replace(failure);
        if result.is_ok() {
            self.day_ends_at.set(self.day()?.ends_at(&self.cx.zone()));
        }
        reply.into_iter().for_each(|reply| reply.send(result.clone()));
        fault_in(&result)
    }

    /// The file is written first and the notes are dropped second. The pass can be repeated, so a crash loses nothing.
    fn consolidate(&self, answers: &[Completion], problem: Option<String>) -> Result<Summary> {
        self.cx.announce(Event::NightlyPassBegan)?;
        let (today, was_over) = (self.cx.today(), self.day()?.is_over(self.cx.today()));
        let is_unread = |note: &mut Note| {
            let is_unsettled = !note.settled_lasting
                && matches!(classify(&note.text, note.said_on).kind, NoteKind::None | NoteKind::Unsure);
            problem.is_some() && is_unsettled && note.said_on.saturating_add(DAYS_UNREAD.days()) >= today
        };
        let (night, unread) = self.edit("the nightly pass", |document| {
            let mut notes = self.day()?.notes;
            answers.iter().for_each(|answer| offers::apply(&mut notes, answer));
            let unread: Vec<_> = notes.extract_if(.., is_unread).collect();
            let night = consolidate(document, &notes, today);
            Ok((night.document.clone(), (night, unread)))
        })?;
        let keep = [night.keep, unread].concat();
        self.refresh()?;
        self.cx.atomically(|| {
            for (line, note) in night.sources {
                self.note_source(&line, Source { on: note.said_on, how: "you said".into(), words: note.text })?;
            }
            let questions = [night.questions, self.prune_lines()?].concat();
            let summary = Summary { asked: self.ask_questions(questions)?, problem, ..night.summary };
            self.keep_day(Day::begin(today, &night.document, keep, Some(summary.clone())))?;

            let counts = [&summary.learned, &summary.replaced, &summary.expired].map(Vec::len);
            self.cx.journal(today, &format!("consolidated: learned, replaced and expired {counts:?}"))?;
            self.cx.announce(Event::NightlyPassEnded { is_new_day: was_over }).map(|()| summary)
        })
    }
}
