//! What is known about each line besides its words: where it came from, when it was last of use, and whether the
//! procedure that it is about follows it yet.

use daylily_core::{
    delegated::Purpose,
    id::{ProposalId, TaskId},
    preferences::{Doubt, Question},
    procedure::ProcedureName,
    review::{Author, Proposal},
    task::{Task, TaskState},
};
use daylily_language::{
    rules::Force,
    topics::{about_procedure, bears_on},
};
use daylily_store::{Fact, FactKind};
use jiff::{ToSpan, civil::Date};
use serde::{Deserialize, Serialize};

use super::Preferences;
use crate::{Result, api::Why, error::refuse};

const UNUSED_DAYS: i32 = 180;
const MAX_PRUNED_A_NIGHT: usize = 2;

#[derive(Serialize, Deserialize)]
pub struct Line {
    text: String,
    used_on: Date,
    pub source: Option<Source>,
    #[serde(rename = "wish")]
    pub change: Option<PendingChange>,
}

impl Fact for Line {
    const KIND: FactKind = FactKind::Line;
}

#[derive(Serialize, Deserialize)]
pub struct Source {
    pub on: Date,
    /// It holds words such as "you said".
    pub how: String,
    pub words: String,
}

#[derive(Serialize, Deserialize)]
pub struct PendingChange {
    pub task: TaskId,
    procedure: ProcedureName,
    proposal: Option<ProposalId>,
}

impl Preferences {
    pub(super) fn line_about(&self, text: &str) -> Result<Option<Line>> {
        Ok(self.cx.store.fact(text)?)
    }

    fn line_or_new(&self, text: &str) -> Result<Line> {
        Ok(self.line_about(text)?.unwrap_or_else(|| Line {
            text: text.to_owned(),
            used_on: self.cx.today(),
            source: None,
            change: None,
        }))
    }

    /// A lasting line about a procedure opens a lifecycle task, once.
    pub(super) fn register_new_lines(&self) -> Result<()> {
        let known: std::collections::HashSet<_> = self.cx.store.fact_keys::<Line>()?.into_iter().collect();
        let new: Vec<_> = self
            .policy
            .in_force()
            .iter()
            .filter(|it| it.until.is_none() && it.in_context.is_none() && !known.contains(&it.text))
            .map(|it| it.text.clone())
            .collect();
        if new.is_empty() {
            return Ok(());
        }
        self.cx.atomically(|| {
            for text in new {
                let mut line = self.line_or_new(&text)?;
                let live = self.catalog.all();
                let procedures: Vec<_> = live.iter().map(|it| (&it.name, &*it.manifest().description)).collect();
                if let Some(procedure) = about_procedure(&text, &procedures).cloned() {
                    line.change = Some(PendingChange {
                        task: self.tasks.queue_draft(procedure.clone(), Purpose::Preference(text.clone()))?,
                        procedure,
                        proposal: None,
                    });
                }
                self.cx.store.set_fact(&text, &line)?;
            }
            Ok(())
        })
    }

    pub fn note_change_proposed(&self, task: TaskId, proposal: ProposalId) -> Result<()> {
        for mut line in self.cx.store.facts::<Line>()? {
            if let Some(change) = line.change.as_mut().filter(|change| change.task == task) {
                change.proposal = Some(proposal);
                self.cx.store.set_fact(&line.text, &line)?;
            }
        }
        Ok(())
    }

    /// A preference is applied by the change that was written for it, or by the user's own next edit.
    pub fn note_changes_applied(&self, approved: &Proposal) -> Result<()> {
        for mut line in self.cx.store.facts::<Line>()? {
            let is_applied = |change: &mut PendingChange| {
                change.procedure == approved.procedure
                    && (change.proposal == Some(approved.id) || approved.change.author == Author::User)
            };
            let Some(change) = line.change.take_if(is_applied) else { continue };
            self.cx.store.set_fact(&line.text, &line)?;
            let mut task: Task = self.cx.find(change.task)?;
            if task.state == TaskState::WaitingForUser {
                self.tasks.advance(&mut task, TaskState::Running, "you edited the procedure")?;
                self.tasks.advance(&mut task, TaskState::Done, &format!("{} was approved", approved.id))?;
            }
        }
        Ok(())
    }

    pub(super) fn note_source(&self, text: &str, source: Source) -> Result<()> {
        Ok(self
            .cx
            .store
            .set_fact(text, &Line { source: Some(source), used_on: self.cx.today(), ..self.line_or_new(text)? })?)
    }

    /// Advice is of use when a request touches its topic.
    pub fn note_uses(&self, words: &str) -> Result<()> {
        let used: Vec<_> =
            self.policy.in_force().iter().filter(|it| bears_on(&it.text, words)).map(|it| it.text.clone()).collect();
        self.cx.atomically(|| {
            used.iter().try_for_each(|text| {
                Ok(self.cx.store.set_fact(text, &Line { used_on: self.cx.today(), ..self.line_or_new(text)? })?)
            })
        })
    }

    /// Asks about old advice, and lets go of what was known about lines that are gone.
    pub(super) fn prune_lines(&self) -> Result<Vec<Question>> {
        let (today, mut questions) = (self.cx.today(), Vec::new());
        for line in self.cx.store.facts::<Line>()? {
            let is_old = line.used_on.saturating_add(UNUSED_DAYS.days()) <= today;
            match self.policy.in_force().iter().find(|it| it.text == line.text) {
                Some(it)
                    if is_old
                        && it.written
                        && questions.len() < MAX_PRUNED_A_NIGHT
                        && !matches!(self.force_of(it), Force::Enforced(_)) =>
                {
                    questions.push(Question { text: line.text.clone(), doubt: Doubt::Unused, asked_on: today });
                    self.cx.store.set_fact(&line.text.clone(), &Line { used_on: today, ..line })?;
                }
                Some(_) => {}
                None => {
                    if let Some(change) = line.change.as_ref().filter(|change| self.tasks.is_open(change.task)) {
                        self.tasks.cancel(&mut self.cx.find(change.task)?, "its preference is gone")?;
                    }
                    if is_old {
                        self.cx.store.clear_fact::<Line>(&line.text)?;
                    }
                }
            }
        }
        Ok(questions)
    }

    pub fn why(&self, words: &str) -> Result<Vec<Why>> {
        let words = words.to_lowercase();
        let (notes, versions, mut found) = (self.day()?.notes, self.cx.store.preference_versions(None)?, Vec::new());
        let is_meant = |text: &str| words.split_whitespace().all(|word| text.to_lowercase().contains(word));
        for preference in self.policy.in_force().iter().filter(|it| is_meant(it.in_full())) {
            let text = &preference.text;
            let said = || {
                notes.iter().rfind(|note| {
                    !preference.written
                        && daylily_core::preferences::fold_whitespace(&note.text).contains(text.trim_end_matches('.'))
                })
            };
            let said =
                || said().map(|note| Source { on: note.said_on, how: "you said".into(), words: note.text.clone() });
            let written = || {
                let has_line = |version: &&daylily_core::preferences::Version| {
                    daylily_core::preferences::Document::parse(&version.text)
                        .entries()
                        .iter()
                        .any(|entry| entry.text == *text)
                };
                let on = versions
                    .iter()
                    .find(has_line)
                    .map_or(self.cx.today(), |version| self.cx.zone().to_datetime(version.time).date());
                Source { on, how: "you wrote in preferences.md".into(), words: text.clone() }
            };
            let Source { on, how, words } =
                self.line_about(text)?.and_then(|line| line.source).or_else(said).unwrap_or_else(written);
            found.push(Why { text: text.clone(), on, how, words });
        }
        if found.is_empty() {
            refuse!(
                "no preference in force has these words; `daylily prefs` lists them, and `daylily prefs history` those that are gone"
            );
        }
        Ok(found)
    }
}
