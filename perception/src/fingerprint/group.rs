//! The lines that share a fingerprint.

use daylily_signal_schema::Fingerprint;
use serde::{Deserialize, Serialize};

use super::{Learned, tokens, wording::Wording};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Saved", into = "Saved")]
pub(super) struct Group {
    /// Lines are compared with the first and not with the template, so a group cannot widen until it takes anything.
    pub first: Wording,
    pub key: u64,
    pub learned: Learned,
    /// The number of the group's latest line.
    pub last_line: u64,
    /// The parts of `first` where later lines had something else.
    varying: Vec<usize>,
}

impl Group {
    pub fn new(first: Wording) -> Self {
        let learned = Learned { fingerprint: Fingerprint::of(first.words()), template: first.text.as_str().into() };
        Self { key: first.key(), first, learned, last_line: 0, varying: Vec::new() }
    }

    /// Shows these parts of the first line as wildcards from now on.
    pub fn widen(&mut self, mut parts: Vec<usize>) {
        parts.retain(|part| !self.varying.contains(part));
        if parts.is_empty() {
            return;
        }
        self.varying.extend(parts);
        let mut tokens: Vec<_> = self.first.parts.iter().map(|part| part.token).collect();
        for (index, token) in tokens.iter_mut().enumerate() {
            token.is_value |= self.varying.contains(&index);
        }
        self.learned.template = tokens::render(&self.first.text, &tokens).into();
    }
}

/// What cannot be worked out again.
#[derive(Serialize, Deserialize)]
struct Saved {
    first: String,
    varying: Vec<usize>,
    last_line: u64,
}

impl From<Saved> for Group {
    fn from(saved: Saved) -> Self {
        let mut group = Self { last_line: saved.last_line, ..Self::new(Wording::of(saved.first)) };
        group.widen(saved.varying);
        group
    }
}

impl From<Group> for Saved {
    fn from(group: Group) -> Self {
        Self { first: group.first.text, varying: group.varying, last_line: group.last_line }
    }
}
