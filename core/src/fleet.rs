//! The names of a person's machines, and of what waits on them.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::id::{InvalidId, ReviewId};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct MachineName(String);

#[derive(Debug, thiserror::Error)]
pub enum FleetNameError {
    #[error(
        "`{0}` cannot name a machine; use up to 40 letters, digits, `-`, `_` and `.`, starting with a letter or digit"
    )]
    Machine(String),
    #[error("`{0}` is not an id like nas:p3")]
    NoMachine(String),
    #[error(transparent)]
    Id(#[from] InvalidId),
}

impl MachineName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Writes this machine's name before each of `ids` in its text, where it would be taken for an item of the reader's.
    pub fn qualify(&self, text: &str, ids: &[ReviewId]) -> String {
        let is_in_word = |character: char| character.is_alphanumeric() || "_-/".contains(character);
        let words = text.split_inclusive(|character| !is_in_word(character)).map(|piece| {
            let word = piece.trim_end_matches(|character| !is_in_word(character));
            if word.parse().is_ok_and(|id| ids.contains(&id)) { format!("{self}:{piece}") } else { piece.to_owned() }
        });
        words.collect()
    }
}

/// As with a host's name, case does not count.
impl FromStr for MachineName {
    type Err = FleetNameError;

    fn from_str(given: &str) -> Result<Self, FleetNameError> {
        let name = given.to_lowercase();
        let is_valid = name.chars().count() <= 40
            && name.starts_with(char::is_alphanumeric)
            && name.chars().all(|character| character.is_alphanumeric() || "-_.".contains(character));
        if is_valid { Ok(Self(name)) } else { Err(FleetNameError::Machine(given.to_owned())) }
    }
}

impl fmt::Display for MachineName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

serde_as_text!(MachineName);

/// An item on one of the machines, as in `nas:p3`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct FleetId {
    pub machine: MachineName,
    pub item: ReviewId,
}

impl FromStr for FleetId {
    type Err = FleetNameError;

    fn from_str(text: &str) -> Result<Self, FleetNameError> {
        let (machine, item) = text.split_once(':').ok_or_else(|| FleetNameError::NoMachine(text.to_owned()))?;
        Ok(Self { machine: machine.parse()?, item: item.parse()? })
    }
}

impl fmt::Display for FleetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.machine, self.item)
    }
}

serde_as_text!(FleetId);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_ids_that_wait_are_qualified() {
        let FleetId { machine, item } = "NAS:p2".parse().unwrap();
        let text = "A repair waits as p2. See `daylily review p2`, not p21, t2 or ~/p2";
        let expected = "A repair waits as nas:p2. See `daylily review nas:p2`, not p21, t2 or ~/p2";
        assert_eq!(machine.qualify(text, &[item]), expected);
    }
}
