//! Where one column or key comes from, and how its values are respelled.

use std::collections::BTreeMap;

use jiff::{Timestamp, fmt::strtime, tz::TimeZone};
use serde::{Deserialize, Serialize};

use super::{NumberStyle, form::is_default};

/// Each pair holds the new spelling, and then the one that the script knows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Field {
    /// What the script calls it.
    pub name: String,
    /// What the new form calls it, if that is something else.
    #[serde(default, skip_serializing_if = "is_default")]
    pub from: Option<String>,
    /// The new form lacks this column, and the script does not use it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub empty: bool,
    /// This key need not be there.
    #[serde(default, skip_serializing_if = "is_default")]
    pub optional: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub number: Option<[NumberStyle; 2]>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub date: Option<[String; 2]>,
    /// The marks around a word, for which `*` stands.
    #[serde(default, skip_serializing_if = "is_default")]
    pub marks: Option<[String; 2]>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub case: Option<LetterCase>,
    /// Every word that may come, with the one that the script gets.
    #[serde(default, skip_serializing_if = "is_default")]
    pub words: BTreeMap<String, String>,
    #[serde(default, rename = "type", skip_serializing_if = "is_default")]
    pub json_type: Option<JsonType>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LetterCase {
    Upper,
    Lower,
    Title,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JsonType {
    Text,
    Number,
    Boolean,
}

impl Field {
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn source(&self) -> &str {
        self.from.as_deref().unwrap_or(&self.name)
    }

    pub fn respells(&self) -> bool {
        self.number.is_some() || self.date.is_some() || self.respells_words()
    }

    fn respells_words(&self) -> bool {
        self.marks.is_some() || self.case.is_some() || !self.words.is_empty()
    }

    pub(super) fn problem(&self) -> Option<String> {
        let names_a_day = |format: &&String| {
            let written = strtime::format(format.as_str(), &Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC));
            let read = written.and_then(|written| strtime::parse(format.as_str(), written));
            read.is_ok_and(|read| read.to_date().is_ok() || read.timestamp().is_some())
        };
        if let Some(format) = self.date.iter().flatten().find(|format| !names_a_day(format)) {
            return Some(format!("`{format}` is no spelling of a date; write it like \"%d.%m.%Y\""));
        }
        if let Some(marks) = self.marks.iter().flatten().find(|marks| !marks.contains('*')) {
            return Some(format!("`{marks}` has no place for the word; write it like \"[*]\""));
        }
        let sorts = [self.number.is_some(), self.date.is_some(), self.respells_words()];
        (sorts.into_iter().filter(|is_set| *is_set).count() > 1)
            .then(|| format!("`{}` holds numbers, dates or words; respell only one of them", self.name))
    }
}

impl LetterCase {
    pub fn apply(self, text: &str) -> String {
        match self {
            Self::Upper => text.to_uppercase(),
            Self::Lower => text.to_lowercase(),
            Self::Title => (text.to_lowercase().split_inclusive([' ', '-']))
                .flat_map(|word| word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)))
                .collect(),
        }
    }
}
