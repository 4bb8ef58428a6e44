use jiff::civil::Date;
use serde::{Deserialize, Serialize};

/// One thing that the user told Daylily.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    pub text: String,
    /// The user's local date, from which words such as "this week" are counted.
    pub said_on: Date,
    /// The user said that this is a preference, so its wording is not judged.
    pub settled_lasting: bool,
    /// It was said to the coordinator, so nothing in it is kept without a yes.
    #[serde(default)]
    pub is_request: bool,
    /// What a model made of it. These are claims, which the pass checks against the words.
    #[serde(default)]
    pub offers: Vec<Offer>,
}

impl Note {
    pub fn new(text: &str, said_on: Date, settled_lasting: bool) -> Self {
        Self { text: text.to_owned(), said_on, settled_lasting, is_request: false, offers: Vec::new() }
    }
}

/// A model's reading of a part of a note.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    /// The user's own words.
    pub quote: String,
    pub kind: NoteKind,
    /// The last day on which a temporary preference holds.
    pub until: Option<Date>,
}

/// How long a note is meant to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoteKind {
    Lasting,
    Temporary,
    /// No preference: a request, a question or a remark.
    None,
    /// The user is asked.
    Unsure,
}

/// A preference that applies today.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InForce {
    pub text: String,
    /// The last day on which it holds.
    pub until: Option<Date>,
    /// Whether it is in the file already.
    pub written: bool,
    /// The words with the lines around them, where those change the sense: "Never touch: ~/taxes" for "~/taxes".
    #[serde(default)]
    pub in_context: Option<String>,
}

impl InForce {
    /// The words that say all of it.
    pub fn in_full(&self) -> &str {
        self.in_context.as_deref().unwrap_or(&self.text)
    }
}

/// What a nightly pass did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    /// Lines added to the file.
    pub learned: Vec<String>,
    /// Learned lines that gave way to a newer note.
    pub replaced: Vec<String>,
    /// Temporary preferences that ended.
    pub expired: Vec<String>,
    /// How many notes held no preference.
    pub noise: usize,
    /// How many questions it left in review.
    #[serde(default)]
    pub asked: usize,
    /// What it could not do.
    #[serde(default)]
    pub problem: Option<String>,
}

/// What `preferences.md` held at one time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Version {
    pub number: u32,
    pub time: jiff::Timestamp,
    pub cause: String,
    pub text: String,
}
