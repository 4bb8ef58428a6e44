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
use daylily_store::{Fact, FactKind};
use jiff::{ToSpan, civil::Date};
use serde::{Deserialize, Serialize};

use super::{Preferences, lines::Source};
use crate::{Error, Result, api::Done, error::refuse};

const MAX_SUGGESTION_BYTES: usize = 500;
/// Another agent must not be able to bury the inbox.
const MAX_OPEN_SUGGESTIONS: usize = 200;

#[derive(Default, Serialize, Deserialize)]
struct Acts(Vec<(Date, Act)>);

impl Fact for Acts {
    const KIND: FactKind = FactKind::Acts;
}

impl Preferences {
    /// Returns how many were new.
    pub(super) fn ask_questions(&self, mut questions: Vec<Question>) -> Result<usize> {
        for open in self.cx.store.open_records::<PreferenceQuestion>()? {
            let is_settled = open.question.doubt == Doubt::IsLasting && self.holds_for_good(&open.question.text);
            if is_settled || open.question.lapses_after() < self.cx.today() {
                let why = if is_settled { "settled" } else { "lapsed" };
                self.cx.record(&PreferenceQuestion { decision: Decision::Withdrawn, ..open }, why)?;
            } else {
                questions.retain(|new| new.to_string() != open.question.to_string());
            }
        }
        for question in &questions {
            let id = self.cx.store.next_id::<PreferenceQuestion>()?;
            self.cx.record(
                &PreferenceQuestion {
                    id,
                    asked_at: self.cx.now(),
                    question: question.clone(),
                    decision: Decision::Pending,
                },
                "asked",
            )?;
        }
        Ok(questions.len())
    }

    /// Repeats of one act become a suggestion.
    pub fn learn_from(&self, act: Act) -> Result<()> {
        let (Acts(mut acts), today) = (self.cx.store.fact("")?.unwrap_or_default(), self.cx.today());
        acts.retain(|(day, _)| day.saturating_add(30.days()) >= today);
        acts.push((today, act));
        let question = suggestion(&acts.iter().map(|(_, act)| act.clone()).collect::<Vec<_>>(), today);
        self.cx.store.set_fact("", &Acts(acts))?;
        self.ask_questions(
            question
                .into_iter()
                .filter(|it| self.policy.in_force().iter().all(|known| known.text != it.text))
                .collect(),
        )
        .map(drop)
    }

    pub fn import_memory(&self, source: &str, markdown: &str) -> Result<Done> {
        let asked = self.suggest_all(source, suggestions(markdown, &*self.document()?))?;
        Ok(match asked {
            0 => format!("{source} holds nothing new that reads as a preference."),
            _ => format!(
                "{} from {source} wait in `daylily review`. None is in force until you approve it.",
                count(asked, "suggestion")
            ),
        }
        .into())
    }

    /// Takes words that are not the user's.
    pub fn suggest(&self, source: &str, text: &str) -> Result<Done> {
        let text = fold_whitespace(text);
        if text.is_empty() || text.len() > MAX_SUGGESTION_BYTES {
            return Err(Error::Usage(format!("a suggestion holds 1 to {MAX_SUGGESTION_BYTES} bytes of text")));
        }
        if self.cx.store.open_records::<PreferenceQuestion>()?.len() >= MAX_OPEN_SUGGESTIONS {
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
    fn suggest_all(&self, source: &str, mut texts: Vec<String>) -> Result<usize> {
        let earlier = self.cx.store.latest::<PreferenceQuestion>(Some(5_000))?;
        texts.retain(|text| {
            !earlier
                .iter()
                .any(|it| it.question.text == *text && matches!(it.decision, Decision::Rejected | Decision::Pending))
        });
        let (doubt, asked_on) = (Doubt::Suggested { source: source.to_owned() }, self.cx.today());
        self.cx.atomically(|| {
            self.ask_questions(
                texts.into_iter().map(|text| Question { text, doubt: doubt.clone(), asked_on }).collect(),
            )
        })
    }

    /// Writes the user's yes into preferences.md.
    pub fn accept_question(&self, id: QuestionId, question: &Question) -> Result<()> {
        self.edit(&format!("you approved {id}"), |document| Ok((accept(document, question, self.cx.today()), ())))?;
        self.refresh()?;
        let how = match &question.doubt {
            Doubt::Suggested { source } => format!("you approved a suggestion by {source}"),
            _ => "you said, and later confirmed".to_owned(),
        };
        self.note_source(&question.text, Source { on: question.asked_on, how, words: question.text.clone() })
    }

    /// The note that raised a question would raise it again tonight.
    pub fn drop_note_behind(&self, Question { text, doubt, .. }: &Question) -> Result<()> {
        if *doubt == Doubt::IsLasting && self.policy.in_force().iter().all(|it| it.written || it.text != *text) {
            self.drop_notes_saying(std::slice::from_ref(text))?;
        }
        Ok(())
    }
}
