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
        (!(has_children && effect.entries().all(Entry::is_folder))).then_some(effect)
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
    let essence = |entry: &Option<Entry>| entry.as_ref().map(|entry| (entry.content.clone(), entry.mode));
    by_path.into_values().filter(|effect| essence(&effect.before) != essence(&effect.after)).collect()
}
