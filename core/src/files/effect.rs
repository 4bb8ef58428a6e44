use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Entry, FilePath};

/// One path that a run changed. It holds both sides, so it can be applied, checked and taken back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effect {
    pub path: FilePath,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Op {
    Create,
    Modify,
    Delete,
}

impl Effect {
    pub fn op(&self) -> Op {
        match (&self.before, &self.after) {
            (None, _) => Op::Create,
            (_, None) => Op::Delete,
            _ => Op::Modify,
        }
    }

    pub fn reversed(&self) -> Self {
        Self { path: self.path.clone(), before: self.after.clone(), after: self.before.clone() }
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.before.iter().chain(&self.after)
    }

    pub fn changes_essence(&self) -> bool {
        self.before.as_ref().map(Entry::essence) != self.after.as_ref().map(Entry::essence)
    }

    /// Whether the same file is at the path before and after, so that it was changed and not replaced.
    pub fn is_in_place(&self) -> bool {
        self.before.as_ref().zip(self.after.as_ref()).is_some_and(|(before, after)| match after.is_folder() {
            true => before.is_folder(),
            false => before.identity.is_some() && before.identity == after.identity,
        })
    }

    /// Whether it only moves a time that the system moves by itself: a folder's, or a file's time of access.
    pub fn is_incidental(&self) -> bool {
        let is_same = |(before, after): (&Entry, &Entry)| {
            before.owner() == after.owner() && (after.is_folder() || before.modified == after.modified)
        };
        self.is_in_place()
            && !self.changes_essence()
            && self.before.as_ref().zip(self.after.as_ref()).is_some_and(is_same)
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Create => "create",
            Self::Modify => "modify",
            Self::Delete => "delete",
        })
    }
}

/// The effects worth showing, of a list sorted by path: a folder goes without saying when what is in it is listed.
pub fn telling(effects: &[Effect]) -> impl Iterator<Item = &Effect> {
    effects.iter().enumerate().filter_map(|(index, effect)| {
        let has_children = effects.get(index + 1).is_some_and(|next| next.path.starts_with(&effect.path));
        (!(effect.is_incidental() || has_children && effect.entries().all(Entry::is_folder))).then_some(effect)
    })
}

/// The one change that these amount to, made in order. It is sorted by path.
pub fn merged<'a>(effects: impl IntoIterator<Item = &'a Effect>) -> Vec<Effect> {
    let mut by_path = std::collections::BTreeMap::<_, Effect>::new();
    for effect in effects {
        by_path
            .entry(&effect.path)
            .and_modify(|known| known.after.clone_from(&effect.after))
            .or_insert_with(|| effect.clone());
    }
    let time = |entry: &Option<Entry>| entry.as_ref().filter(|entry| entry.blob().is_some()).map(|file| file.modified);
    by_path.into_values().filter(|it| it.changes_essence() || time(&it.before) != time(&it.after)).collect()
}
