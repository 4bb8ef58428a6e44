use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// A procedure's name, which is also its folder's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct ProcedureName(String);

#[derive(Debug, thiserror::Error)]
#[error(
    "`{0}` cannot name a procedure; use up to 64 letters, digits, `-`, `_` and `.`, starting with a letter or digit"
)]
pub struct InvalidName(String);

impl ProcedureName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for ProcedureName {
    type Err = InvalidName;

    fn from_str(name: &str) -> Result<Self, InvalidName> {
        let is_valid = name.chars().count() <= 64
            && name.starts_with(char::is_alphanumeric)
            && name.chars().all(|character| character.is_alphanumeric() || "-_.".contains(character));
        if is_valid { Ok(Self(name.to_owned())) } else { Err(InvalidName(name.to_owned())) }
    }
}

impl fmt::Display for ProcedureName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

serde_as_text!(ProcedureName);
