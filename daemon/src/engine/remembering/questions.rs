//! One-key questions about preferences, and the suggestions that lead to some of them.

use daylily_control::{
    consolidation::accept,
    preferences::{
        acts::{Act, suggestion},
        import::suggestions,
    },
};
use daylily_core::{
    id::QuestionId,
    preferences::{Doubt, Question, fold_whitespace},
    review::{Decision, PreferenceQuestion},
    words::count,
};
use daylily_store::Fact;
use jiff::{ToSpan, civil::Date};
use serde::{Deserialize, Serialize};

use super::lines::Source;
use crate::{Error, Result, api::Done, engine::Engine, error::refuse};

const MAX_SUGGESTION_BYTES: usize = 500;
/// So that another agent cannot bury the inbox.
const MAX_OPEN_SUGGESTIONS: usize = 200;

#[derive(Default, Serialize, Deserialize)]
struct Acts(Vec<(Date, Act)>);

impl Fact for Acts {
    const KIND: &str = "acts";
}

impl Engine {
    /// Returns how many were new.
    pub(super) fn ask_questions(&mut self, mut questions: Vec<Question>) -> Result<usize> {
        for open in self.store.open_records::<PreferenceQuestion>()? {
            let is_settled = open.question.doubt == Doubt::IsLasting && self.holds_for_good(&open.question.text);
            if is_settled || open.question.lapses_after() < self.today() {
                let why = if is_settled { "settled" } else { "lapsed" };
                self.record(&PreferenceQuestion { decision: Decision::Withdrawn, ..open }, why)?;
            } else {
                questions.retain(|new| new.to_string() != open.question.to_string());
            }
        }
        for question in &questions {
            let id = self.store.next_id::<PreferenceQuestion>()?;
            self.record(
                &PreferenceQuestion {
                    id,
                    asked_at: self.now(),
                    question: question.clone(),
                    decision: Decision::Pending,
                },
                "asked",
            )?;
        }
        Ok(questions.len())
    }

    pub(in crate::engine) fn answer_question(&mut self, id: QuestionId, decision: Decision) -> Result<Done> {
        let asked: PreferenceQuestion = self.find(id)?;
        if asked.decision != Decision::Pending {
            refuse!("{id} is already {}", asked.decision);
        }
        let Question { text, doubt, asked_on } = asked.question.clone();
        let is_yes = decision == Decision::Approved;
        if is_yes {
            self.edit_preferences(&format!("you approved {id}"), |engine, document| {
                Ok((accept(document, &asked.question, engine.today()), ()))
            })?;
            self.refresh_preferences()?;
            let how = if let Doubt::Suggested { source } = &doubt {
                format!("you approved a suggestion by {source}")
            } else {
                "you said, and later confirmed".to_owned()
            };
            self.note_source(&text, Source { on: asked_on, how, words: text.clone() })?;
        }
        // The note that raised the question would raise it again tonight.
        if doubt == Doubt::IsLasting && self.mind.in_force.iter().all(|it| it.written || it.text != text) {
            self.drop_notes_saying(std::slice::from_ref(&text))?;
        }
        self.record(&PreferenceQuestion { decision, ..asked }, &decision.to_string())?;
        let outcome = match (is_yes, doubt) {
            (false, Doubt::IsLasting) => "It is not kept.",
            (false, _) => "preferences.md stays as it is.",
            (true, Doubt::Unused) => "It is removed; `daylily prefs history` still has it.",
            (true, _) => "It is in preferences.md.",
        };
        Ok(outcome.to_owned().into())
    }

    /// Repeats of one act become a suggestion.
    pub(in crate::engine) fn learn_from(&mut self, act: Act) -> Result<()> {
        let (Acts(mut acts), today) = (self.store.fact("")?.unwrap_or_default(), self.today());
        acts.retain(|(day, _)| day.saturating_add(30.days()) >= today);
        acts.push((today, act));
        let question = suggestion(&acts.iter().map(|(_, act)| act.clone()).collect::<Vec<_>>(), today);
        self.store.set_fact("", &Acts(acts))?;
        self.ask_questions(
            question.into_iter().filter(|it| self.mind.in_force.iter().all(|known| known.text != it.text)).collect(),
        )
        .map(drop)
    }

    pub(in crate::engine) fn import_memory(&mut self, source: &str, markdown: &str) -> Result<Done> {
        let asked = self.suggest_all(source, suggestions(markdown, &self.preferences()?))?;
        Ok(match asked {
            0 => format!("{source} holds nothing new that reads as a preference."),
            _ => format!(
                "{} from {source} wait in `daylily review`. None is in force until you approve it.",
                count(asked, "suggestion")
            ),
        }
        .into())
    }

    /// For words that are not the user's.
    pub(in crate::engine) fn suggest(&mut self, source: &str, text: &str) -> Result<Done> {
        let text = fold_whitespace(text);
        if text.is_empty() || text.len() > MAX_SUGGESTION_BYTES {
            return Err(Error::Usage(format!("a suggestion holds 1 to {MAX_SUGGESTION_BYTES} bytes of text")));
        }
        if self.store.open_records::<PreferenceQuestion>()?.len() >= MAX_OPEN_SUGGESTIONS {
            refuse!("{MAX_OPEN_SUGGESTIONS} questions are waiting for the user already");
        }
        Ok(match self.suggest_all(source, vec![text])? {
            0 => "The user has been asked about that before.",
            _ => "The user will be asked. It is not in force unless they approve it.",
        }
        .to_owned()
        .into())
    }

    /// What the user has turned down is not suggested again.
    fn suggest_all(&mut self, source: &str, mut texts: Vec<String>) -> Result<usize> {
        let earlier = self.store.latest::<PreferenceQuestion>(Some(5_000))?;
        texts.retain(|text| {
            !earlier
                .iter()
                .any(|it| it.question.text == *text && matches!(it.decision, Decision::Rejected | Decision::Pending))
        });
        let (doubt, asked_on) = (Doubt::Suggested { source: source.to_owned() }, self.today());
        self.atomically(|engine| {
            engine.ask_questions(
                texts.into_iter().map(|text| Question { text, doubt: doubt.clone(), asked_on }).collect(),
            )
        })
    }
}
