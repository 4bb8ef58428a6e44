use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Subject;

/// What was measured of one run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    #[serde(with = "pairs")]
    pub parts: BTreeMap<Place, Part>,
    /// Someone who starts a run by hand may well mean to give it the same input again.
    pub is_by_hand: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// Its first lines, redacted, for showing beside those of another run.
    pub sample: Vec<String>,
    #[serde(with = "pairs")]
    pub values: BTreeMap<Measure, Value>,
}

impl Profile {
    pub fn get(&self, subject: &Subject) -> Option<&Value> {
        self.parts.get(&subject.place)?.values.get(&subject.measure)
    }

    pub fn subjects(&self) -> impl Iterator<Item = (Subject, &Value)> {
        self.parts.iter().flat_map(|(place, part)| {
            part.values
                .iter()
                .map(|(measure, value)| (Subject { place: place.clone(), measure: measure.clone() }, value))
        })
    }
}

impl Part {
    pub fn set(&mut self, measure: Measure, value: impl Into<Value>) {
        self.values.insert(measure, value.into());
    }

    pub fn number(&self, measure: &Measure) -> Option<f64> {
        self.values.get(measure)?.number()
    }
}

/// Something that goes into a run or comes out of it. In a name, `#` stands for digits and `*` for the trigger file's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// The trigger file, by its extension, since one procedure may take files of several kinds.
    File(String),
    Granted(String),
    Answer(String),
    /// What it added to a file, or all of a file that it made or replaced.
    Written(String),
    Sent(String),
    Printed,
    Errors,
    /// All of its changes to files together.
    Changes,
}

impl Place {
    pub fn is_input(&self) -> bool {
        matches!(self, Self::File(_) | Self::Granted(_) | Self::Answer(_))
    }
}

/// Those with a name are about one field: a column, a JSON key, or a place in a line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    Kind,
    /// Its hash.
    Content,
    LatestDate,
    /// The number that is furthest from zero.
    Largest,
    Rows,
    Separator,
    Encoding,
    Quoting,
    Header,
    Keys,
    /// What stands above and below a table's rows.
    Frame,
    LineEnds,
    /// The share of rows that repeat an earlier one.
    Repeats,
    /// How many numbers a short text holds.
    Numbers,
    /// The share of values that are empty or null.
    Blanks,
    Files,
    EmptyFiles,
    TextFiles,
    Bytes,
    /// How large a replaced file is, as a share of its size before.
    Kept,
    /// Whether a file that was there was added to or replaced.
    Manner,
    Deleted,
    Rewritten,
    ErrorLines,
    Sort(String),
    Missing(String),
    Spelling(String),
    Categories(String),
    /// The median of its numbers other than zero.
    Typical(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    Kind(Kind),
    Sort(Sort),
    Label(String),
    Number(f64),
    Set(BTreeSet<String>),
}

impl Value {
    pub fn number(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    pub fn set(&self) -> Option<&BTreeSet<String>> {
        if let Self::Set(set) = self { Some(set) } else { None }
    }
}

macro_rules! values_from {
    ($($source:ty => $convert:expr),*) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                $convert(source)
            }
        }
    )*};
}

values_from!(
    Kind => Self::Kind,
    Sort => Self::Sort,
    String => Self::Label,
    &str => |label: &str| Self::Label(label.to_owned()),
    f64 => Self::Number,
    usize => |count| Self::Number(count as f64),
    BTreeSet<String> => Self::Set
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// It may have white space, a header, or empty brackets.
    Empty,
    Zeros,
    /// It starts as a table or as JSON, and ends in the middle.
    CutOff,
    Page,
    Xml,
    Json,
    /// Tables too, since a few lines can read as either.
    Text,
    Pdf,
    Image,
    Archive,
    Binary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sort {
    Numbers,
    Dates,
    Text,
}

/// JSON has no maps whose keys are not text.
mod pairs {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<K: Serialize, V: Serialize, S: Serializer>(
        map: &BTreeMap<K, V>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.collect_seq(map)
    }

    pub fn deserialize<'de, K, V, D>(from: D) -> Result<BTreeMap<K, V>, D::Error>
    where
        K: Deserialize<'de> + Ord,
        V: Deserialize<'de>,
        D: Deserializer<'de>,
    {
        Ok(Vec::deserialize(from)?.into_iter().collect())
    }
}
