//! Recognising, in the JSON of any record, something that is to be forgotten.
//!
//! A task is known by the fields that link to it. In a log, a script's notice or the user's words, `t2` may be anything.

use std::{
    collections::{BTreeSet, HashSet},
    fs,
    path::Path,
};

use daylily_core::{
    files::{BlobId, FilePath, abbreviate},
    id::TaskId,
    task::Task,
};
use daylily_signal_schema::{Signal, Source, redact};
use daylily_store::blobs_named_in;
use serde::Serialize;
use serde_json::Value;

/// Anything shorter could be anyone's.
pub const LEAST_TELLING_BYTES: usize = 8;
/// Records quote the start of a line, and no excerpt is shorter than this.
const QUOTED_CHARACTERS: usize = 40;
/// This many are taken from each end of an output.
const QUOTED_LINES: usize = 50;

#[derive(Default)]
pub struct Traces {
    /// These are all the ways to write the path.
    spellings: BTreeSet<String>,
    /// This is what follows the path's name in those of its neighbours, such as ` Documents` for `~/My`.
    neighbours: Vec<String>,
    pub contents: HashSet<BlobId>,
    pub tasks: BTreeSet<TaskId>,
    /// These are the delegated tasks that stay, and that started one of the tasks.
    pub parents: BTreeSet<TaskId>,
    /// This is what the tasks said, after the procedure that it counts for. A delegated task's instructions have none.
    pub quotes: BTreeSet<(Option<String>, String)>,
}

impl Traces {
    pub fn add_path(&mut self, path: &Path, home: &Path) {
        let short = abbreviate(path, home);
        let from_home = short.strip_prefix("~/").filter(|rest| rest.contains('/')).map(str::to_owned);
        let written = [path.display().to_string(), short].into_iter().chain(from_home);
        self.spellings.extend(written.flat_map(|text| [in_json(&*redact(&text)), in_json(&text)]));
        self.spellings.insert(in_json(&FilePath::from(path)));
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let entries = path.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
        let endings = entries.filter_map(|entry| entry.file_name().to_string_lossy().strip_prefix(&*name).map(in_json));
        self.neighbours.extend(endings.filter(|ending| !ending.is_empty()));
    }

    pub fn has_path(&self, json: &str) -> bool {
        self.spellings.iter().any(|spelling| {
            surroundings(json, spelling).any(|(before, after)| {
                !ends_in_a_name(before)
                    && !after.trim_start_matches('.').starts_with(is_of_a_name)
                    && !self.neighbours.iter().any(|ending| after.starts_with(ending))
            })
        })
    }

    pub fn has_path_or_content(&self, json: &str) -> bool {
        self.has_path(json) || (!self.contents.is_empty() && blobs_named_in(json).any(|id| self.contents.contains(&id)))
    }

    /// A record is judged by what it says, whichever tasks it links to.
    pub fn shows_in(&self, json: &str) -> bool {
        self.has_path_or_content(json)
            || self
                .quotes
                .iter()
                .any(|(of, quote)| of.as_ref().is_some_and(|it| json.contains(it)) && json.contains(quote))
    }

    /// This is for a part of a record, which may not say its subject itself.
    pub fn shows_in_part(&self, subject: &str, part: &impl Serialize) -> bool {
        self.shows_in(&serde_json::to_string(&(subject, part)).unwrap_or_default())
    }

    /// Only a run's own signal quotes it, whatever others say.
    pub fn shows_in_signal(&self, signal: &Signal) -> bool {
        let json = serde_json::to_string(signal).unwrap_or_default();
        match signal.source {
            Source::ManualRun | Source::TriggeredRun => self.shows_in(&json),
            _ => self.has_path_or_content(&json),
        }
    }

    /// This is for records of what the user said, which are the only ones that copy a delegated task's instructions.
    pub fn is_said_in(&self, json: &str) -> bool {
        self.shows_in(json) || self.quotes.iter().any(|(of, quote)| of.is_none() && json.contains(quote))
    }

    pub fn has_task_among(&self, tasks: impl IntoIterator<Item = TaskId>) -> bool {
        tasks.into_iter().any(|task| self.tasks.contains(&task))
    }

    /// This is for a record of what happened in `task`. A delegated task tells of its runs by their ids.
    pub fn covers(&self, task: TaskId, json: &str) -> bool {
        self.tasks.contains(&task)
            || (self.parents.contains(&task) && serde_json::from_str(json).is_ok_and(|it| self.is_named_within(&it)))
    }

    /// Returns whether a task's id stands as a word, for text in which an id is known to mean a task.
    pub fn is_named_in(&self, text: &str) -> bool {
        let words = text.split(|c: char| !is_of_a_name(c) && !"/\\.".contains(c)).map(|it| it.trim_end_matches('.'));
        self.has_task_among(words.filter_map(|word| word.parse().ok().filter(|id: &TaskId| id.to_string() == word)))
    }

    pub fn is_named_within(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => self.is_named_in(text),
            Value::Array(items) => items.iter().any(|item| self.is_named_within(item)),
            Value::Object(fields) => fields.values().any(|field| self.is_named_within(field)),
            _ => false,
        }
    }

    pub fn add_quotes_of(&mut self, task: &Task) {
        let starts =
            lines_of(task).into_iter().map(|line| in_json(&line.chars().take(QUOTED_CHARACTERS).collect::<String>()));
        self.quotes.extend(starts.map(|start| (procedure_of(task), start)));
    }

    /// What a task that stays has said too is no trace of those that go.
    pub fn drop_quotes_of(&mut self, task: &Task) {
        let (procedure, said) = (procedure_of(task), in_json(&lines_of(task).join("\n")));
        self.quotes.retain(|(of, quote)| *of != procedure || !said.contains(quote));
    }
}

/// The name has its quotes, as a field of a record has it.
fn procedure_of(task: &Task) -> Option<String> {
    task.run().map(|run| format!("\"{}\"", run.procedure))
}

/// Returns the lines of a task that other records may have copied.
fn lines_of(task: &Task) -> Vec<String> {
    let seen = task.run().and_then(|run| run.observation.as_ref());
    let outputs = seen.into_iter().flat_map(|seen| [&seen.stdout, &seen.stderr].into_iter().chain(&seen.notices));
    let texts = outputs.chain(task.delegated().into_iter().flat_map(|delegated| &delegated.instructions));
    let lines = texts.flat_map(|text| text.lines().take(QUOTED_LINES).chain(text.lines().rev().take(QUOTED_LINES)));
    lines
        .map(|line| daylily_perception::fingerprint::plain_text(line).trim().to_owned())
        .filter(|line| line.len() >= LEAST_TELLING_BYTES)
        .flat_map(|line| [redact(&line).to_string(), line])
        .collect()
}

/// Returns the text as it stands between the quotes of a JSON string.
fn in_json(text: &(impl Serialize + ?Sized)) -> String {
    let quoted = serde_json::to_string(text).unwrap_or_default();
    quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or_default().to_owned()
}

fn surroundings<'a>(text: &'a str, part: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    text.match_indices(part).map(move |(start, _)| (&text[..start], &text[start + part.len()..]))
}

fn ends_in_a_name(json: &str) -> bool {
    let is_escape = ["\\n", "\\t", "\\r", "://"].iter().any(|escape| json.ends_with(escape));
    !is_escape && json.ends_with(|c| is_of_a_name(c) || c == '/')
}

fn is_of_a_name(character: char) -> bool {
    character.is_alphanumeric() || "_-".contains(character)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_told_from_those_that_only_begin_or_end_like_it() {
        let mut traces = Traces::default();
        traces.add_path("/no/home/in/a \"b\"/c".as_ref(), "/no/home".as_ref());
        for (text, is_it) in [
            ("/no/home/in/a \"b\"/c", true),
            ("see\n~/in/a \"b\"/c.", true),
            ("cat in/a \"b\"/c/below", true),
            ("/no/home/in/a \"b\"/c.txt", false),
            ("/no/home/in/a \"b\"/c2", false),
            ("/other/no/home/in/a \"b\"/c", false),
        ] {
            assert_eq!(traces.shows_in_part("", &text), is_it, "{text}");
        }
    }
}
