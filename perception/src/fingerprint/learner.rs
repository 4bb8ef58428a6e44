//! Grouping the lines of one log, in one pass and in bounded memory.

use std::{collections::HashMap, sync::Arc};

use daylily_signal_schema::Fingerprint;
use serde::{Deserialize, Serialize};

use super::{
    Record,
    alignment::{Likeness, compare},
    group::Group,
    header, plain_text,
    skeleton::skeleton,
    tokens,
    wording::Wording,
};

const MAX_LINE_BYTES: usize = 2048;
const MAX_TEMPLATE_BYTES: usize = 512;
pub(super) const MAX_GROUPS: usize = 512;
const MAX_SHORTCUTS: usize = 8192;
/// When this many groups differ in the same one word, that word is a name, and further ones get no group of their own.
pub(super) const MAX_SIBLINGS: usize = 12;

/// What a line was recognised as.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Learned {
    /// Never changes for a group, and depends only on the words of the group's first line.
    pub fingerprint: Fingerprint,
    /// Gains wildcards as the group's lines are seen to vary.
    pub template: Arc<str>,
}

/// Learns the templates of a log as its lines come.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Group>", into = "Vec<Group>")]
pub struct Learner {
    /// Oldest first.
    groups: Vec<Group>,
    /// From a line's skeleton to its group, so that few lines need to be taken apart.
    shortcuts: HashMap<u64, usize>,
    lines: u64,
}

impl Learner {
    pub fn learn(&mut self, line: &str) -> Learned {
        let line = plain_text(line);
        let key = skeleton(&line);
        let index = match self.shortcuts.get(&key) {
            Some(&index) => index,
            None => {
                let index = self.place(wording_of(&line));
                if self.shortcuts.len() == MAX_SHORTCUTS {
                    self.shortcuts.clear();
                }
                self.shortcuts.insert(key, index);
                index
            }
        };
        self.lines += 1;
        let group = &mut self.groups[index];
        group.last_line = self.lines;
        group.learned.clone()
    }

    fn place(&mut self, new: Wording) -> usize {
        let key = new.key();
        if let Some(index) = self.groups.iter().position(|group| group.key == key) {
            return index;
        }
        if let Some((index, varying)) = self.find_alike(&new) {
            self.groups[index].widen(varying);
            return index;
        }
        if self.groups.len() >= MAX_GROUPS {
            self.forget_stalest();
        }
        self.groups.push(Group::new(new));
        self.groups.len() - 1
    }

    /// The oldest group that fits, so that newer groups never take a wording away from it.
    fn find_alike(&self, new: &Wording) -> Option<(usize, Vec<usize>)> {
        let mut siblings = Vec::new();
        for (index, group) in self.groups.iter().enumerate() {
            match compare(&group.first, new) {
                Likeness::Same(varying) => return Some((index, varying)),
                Likeness::OneWordApart(at) => siblings.push((index, at)),
                Likeness::Different => continue,
            }
            let (_, word) = siblings[siblings.len() - 1];
            if siblings.iter().filter(|(_, at)| *at == word).count() == MAX_SIBLINGS {
                return Some((index, vec![word]));
            }
        }
        None
    }

    /// Drops a quarter of the groups at once, since every drop costs the shortcuts.
    fn forget_stalest(&mut self) {
        let mut stalest: Vec<usize> = (0..self.groups.len()).collect();
        stalest.sort_by_key(|&index| self.groups[index].last_line);
        stalest.truncate(self.groups.len() / 4);
        stalest.sort_unstable();
        for index in stalest.into_iter().rev() {
            self.groups.remove(index);
        }
        self.shortcuts.clear();
    }
}

fn wording_of(line: &str) -> Wording {
    let message = Record::parse(line).and_then(|record| record.text);
    let text = Fingerprint::spelling(message.as_deref().unwrap_or(line));
    let text = &text[..text.floor_char_boundary(MAX_LINE_BYTES)];
    let mut tokens = tokens::split(text);
    header::mask_context(text, &mut tokens);
    let mut template = tokens::render(text, &tokens);
    template.truncate(template.floor_char_boundary(MAX_TEMPLATE_BYTES));
    Wording::of(template)
}

impl From<Vec<Group>> for Learner {
    fn from(groups: Vec<Group>) -> Self {
        let lines = groups.iter().map(|group| group.last_line).max().unwrap_or_default();
        Self { groups, lines, ..Self::default() }
    }
}

impl From<Learner> for Vec<Group> {
    fn from(learner: Learner) -> Self {
        learner.groups
    }
}
