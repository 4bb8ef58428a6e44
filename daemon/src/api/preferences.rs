use daylily_core::{
    id::{QuestionId, TaskId},
    preferences::{NoteKind, Version},
};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Preference {
    pub text: String,
    /// The words with the heading above them or the exception below them, where that changes their sense.
    pub in_context: Option<String>,
    pub until: Option<Date>,
    /// Whether code enforces it. Otherwise it is advice.
    pub enforced: bool,
    pub enforced_as: Vec<String>,
    /// Why it is not enforced although it looks like a rule.
    pub problem: Option<String>,
    /// The task that is to change the procedure that it is about.
    pub not_yet_applied: Option<TaskId>,
    /// For a line that was learned.
    pub told_on: Option<Date>,
    /// Whether it is in preferences.md.
    pub written: bool,
}

impl Preference {
    pub fn in_full(&self) -> &str {
        self.in_context.as_deref().unwrap_or(&self.text)
    }

    /// Says what it does in a few words, and gives the details if there are any.
    pub fn standing_in_parts(&self) -> (String, Option<String>) {
        match (&self.problem, self.not_yet_applied) {
            _ if self.enforced => ("enforced".to_owned(), Some(self.enforced_as.join("; "))),
            (Some(problem), _) => ("cannot be enforced".to_owned(), Some(problem.clone())),
            (_, Some(task)) => (format!("not yet applied ({task})"), None),
            _ => ("advice".to_owned(), None),
        }
    }

    pub fn standing(&self) -> String {
        match self.standing_in_parts() {
            (words, Some(details)) => format!("{words}: {details}"),
            (words, None) => words,
        }
    }
}

/// How a note will be read tonight.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Classified {
    pub kind: NoteKind,
    pub until: Option<Date>,
    /// What is in force because of it.
    pub preferences: Vec<Preference>,
    /// About the parts of it that may or may not be meant to last.
    pub questions: Vec<OpenQuestion>,
}

impl Classified {
    /// Says how long it holds. `how_to_keep` is what makes a note a lasting one, as in "add --lasting".
    pub fn confirmation(&self, how_to_keep: &str) -> Vec<String> {
        let through = |day: Date| format!("through {}", day.strftime("%A %Y-%m-%d"));
        if let [_, _, ..] = &self.preferences[..] {
            let each = self
                .preferences
                .iter()
                .map(|it| format!("\"{}\" holds {}.", it.text, it.until.map_or("from now on".to_owned(), through)));
            return [format!("Noted {} preferences.", self.preferences.len())].into_iter().chain(each).collect();
        }
        vec![match (self.kind, self.until) {
            (NoteKind::Lasting, _) => "Noted. It holds from now, and goes into preferences.md tonight.".to_owned(),
            (NoteKind::Temporary, Some(day)) => format!("Noted. It holds {}.", through(day)),
            (NoteKind::Temporary, None) => "Noted. It holds for a week, and then you will be asked.".to_owned(),
            (NoteKind::Unsure, _) if self.questions.is_empty() => "Noted. It holds already.".to_owned(),
            (NoteKind::Unsure, _) => {
                "It may or may not be a preference, and does not hold until you say so.".to_owned()
            }
            (NoteKind::None, _) => format!("Not kept: it does not read as a preference. If it is one, {how_to_keep}."),
        }]
    }
}

/// A question that waits in review.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OpenQuestion {
    pub id: QuestionId,
    pub question: String,
}

/// Where a preference came from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Why {
    pub text: String,
    pub on: Date,
    pub how: String,
    pub words: String,
}

/// A version of preferences.md, and how it differs from the one before.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PreferenceVersion {
    #[serde(flatten)]
    pub version: Version,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub diff: String,
}
