//! All that a run did, as labelled texts that can be compared one by one.

use std::{fmt::Write, sync::LazyLock, time::Duration};

use daylily_core::{
    files::{BlobId, Content, Effect, Entry, Move, Op},
    review::{CaseResult, Outcome},
    run::{Answer, Observation},
    units::Size,
    words::shorten,
};
use regex::Regex;
use similar::{ChangeTag, TextDiff};

use super::mask::{Pattern, all_equal, bytes_fit};
use crate::Host;

/// Larger content is compared by its hash.
const MAX_TEXT: Size = Size::mebibytes(8);
const MAX_LINES_SHOWN: usize = 8;
const MAX_FACETS_SHOWN: usize = 6;
/// Places in [`Facets::groups`].
const FILES: usize = 0;
const REQUESTS: usize = 1;
const FILE_LIST: &str = "files";

/// Where in a script a warning came from, which any added line changes.
static LINE_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(\.(?:py|sh|js|rb|pl)"?)(?:[:,]? line |: ?)[0-9]+"#).expect("the pattern is a constant")
});

/// Lists of changed files and of requests, each followed by their contents in the same order.
pub struct Facets {
    groups: [Vec<Facet>; 3],
}

#[derive(Clone)]
struct Facet {
    label: String,
    value: Value,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Value {
    Text(String),
    Binary(Vec<u8>),
    /// The hash of what is too large to look into.
    Opaque(String),
}

#[derive(PartialEq)]
pub enum Comparison {
    Same,
    Different(Vec<String>),
    /// What the live version makes of this varies so much that nothing can be told.
    Unsteady(String),
}

impl Comparison {
    pub fn record_in(self, result: &mut CaseResult) {
        (result.outcome, result.details) = match self {
            Self::Same => (Outcome::Same, Vec::new()),
            Self::Different(details) => (Outcome::Changed, details),
            Self::Unsteady(label) => (
                Outcome::Unreplayable,
                vec![format!("{label}: the live version differs from itself in a way that cannot be masked")],
            ),
        };
    }
}

impl Facets {
    /// `moves` are applied to the paths of effects, and to paths that the text mentions.
    pub fn of(host: &Host, seen: &Observation, moves: &[Move]) -> Self {
        let text = |label: &str, text: String| Facet { label: label.to_owned(), value: Value::Text(text) };
        let stored = |label: String, blob: BlobId| {
            let is_small =
                host.blobs.open(blob).and_then(|file| file.metadata()).is_ok_and(|found| found.len() <= MAX_TEXT.0);
            let value = match is_small.then(|| host.blobs.get(blob).ok()).flatten() {
                Some(bytes) => {
                    String::from_utf8(bytes).map_or_else(|binary| Value::Binary(binary.into_bytes()), Value::Text)
                }
                None => Value::Opaque(blob.to_string()),
            };
            Facet { label, value }
        };

        let mut effects = seen.effects.clone();
        for effect in &mut effects {
            effect.path = moves.iter().fold(effect.path.clone(), |path, moved| moved.apply(&path));
        }
        effects.sort_by(|a, b| a.path.cmp(&b.path));
        // Writing what was already there is no result.
        effects.retain(Effect::changes_essence);
        let mut files = vec![text(FILE_LIST, effects.iter().map(|effect| listed(host, effect)).collect())];
        // Git's index is mostly inodes and times, and what it means shows in the objects and commits.
        effects.retain(|effect| !effect.path.ends_with(".git/index"));
        files.extend(
            effects.iter().filter_map(|effect| Some(stored(host.short(&effect.path), effect.after.as_ref()?.blob()?))),
        );

        // Reads that are made side by side arrive in any order, and their order changes nothing.
        let mut exchanges: Vec<_> = seen.exchanges.iter().collect();
        for reads in exchanges.chunk_by_mut(|a, b| a.method == "GET" && b.method == "GET") {
            reads.sort_by_key(|exchange| exchange.request_line());
        }
        let mut listing = String::new();
        for exchange in &exchanges {
            let note = if exchange.answer == Answer::Unrecorded { " (no recording; not sent)" } else { "" };
            let _ = writeln!(listing, "{}{note}", exchange.request_line());
            for (name, value) in exchange.headers.iter().filter(|(name, _)| name != "user-agent") {
                let _ = writeln!(listing, "  {name}: {value}");
            }
        }
        let mut requests = vec![text("requests", listing)];
        requests.extend(
            exchanges.iter().map(|exchange| stored(format!("body of {}", exchange.request_line()), exchange.body)),
        );

        let said = [
            ("output", seen.stdout.clone()),
            ("error output", LINE_NUMBER.replace_all(&seen.stderr, "$1").into_owned()),
            ("notices", seen.notices.join("\n")),
        ];
        let facets = Self { groups: [files, requests, said.map(|(label, said)| text(label, said)).into()] };
        if moves.is_empty() {
            return facets;
        }
        facets.map_text(|text| {
            moves.iter().fold(text.to_owned(), |text, moved| crate::repair::follow_move(host, &text, moved))
        })
    }

    pub fn map_text(&self, change: impl Fn(&str) -> String) -> Self {
        let mut groups = self.groups.clone();
        for facet in groups.iter_mut().flatten() {
            if let Value::Text(text) = &mut facet.value {
                *text = change(text);
            }
        }
        Self { groups }
    }

    pub fn compare(&self, references: &[Self]) -> Comparison {
        // Where the live version's own list varies, as with random names or parallel requests, a place in it says
        // nothing about which content is which. The contents are then put in an order of their own.
        let is_unsteady = |group: usize| {
            let contents =
                |facets: &Self| facets.groups[group][1..].iter().map(|facet| facet.value.clone()).collect::<Vec<_>>();
            !all_equal(references.iter().map(|reference| &reference.groups[group][0].value))
                || (group == REQUESTS && !all_equal(references.iter().map(contents)))
        };
        let unsteady: Vec<_> = [FILES, REQUESTS].into_iter().filter(|group| is_unsteady(*group)).collect();
        let by_content = |facets: &Self| {
            let mut groups = facets.groups.clone();
            unsteady.iter().for_each(|group| groups[*group][1..].sort_by(|a, b| a.value.cmp(&b.value)));
            Self { groups }
        };
        let references: Vec<_> = references.iter().map(by_content).collect();
        by_content(self).compare_in_order(&references, unsteady.contains(&FILES))
    }

    fn compare_in_order(&self, references: &[Self], has_random_names: bool) -> Comparison {
        let (mut differences, mut unsteady) = (Vec::new(), None);
        // Where names and contents are both random, as in an encrypted backup, a few samples agree on much by chance.
        let mut may_be_chance = has_random_names;
        for (group, facets) in self.groups.iter().enumerate() {
            let mut lists_agree = true;
            for (place, facet) in facets.iter().enumerate() {
                // While the lists agree, contents pair up by place, even if their names hold a timestamp.
                let counterparts = references.iter().map(|reference| match lists_agree {
                    true => reference.groups[group].get(place),
                    false => reference.groups[group].iter().find(|other| other.label == facet.label),
                });
                let Some(counterparts) = counterparts.collect::<Option<Vec<_>>>() else {
                    unsteady = unsteady.or(lists_agree.then(|| facet.label.clone()));
                    continue;
                };
                match facet.compare(&counterparts) {
                    Comparison::Same => continue,
                    Comparison::Different(lines) => {
                        may_be_chance &= !all_equal(counterparts.iter().map(|other| &other.value));
                        differences.push(lines);
                    }
                    Comparison::Unsteady(label) => unsteady = Some(label),
                }
                lists_agree &= place > 0;
            }
        }
        match unsteady {
            Some(label) if may_be_chance => Comparison::Unsteady(label),
            _ if !differences.is_empty() => {
                Comparison::Different(differences.into_iter().take(MAX_FACETS_SHOWN).flatten().collect())
            }
            Some(label) => Comparison::Unsteady(label),
            None => Comparison::Same,
        }
    }
}

impl Facet {
    fn compare(&self, references: &[&Self]) -> Comparison {
        let texts = references.iter().map(|reference| match &reference.value {
            Value::Text(text) => Some(text.as_str()),
            _ => None,
        });
        let other_content = || Comparison::Different(vec![format!("{}: other content", self.label)]);
        match (&self.value, texts.collect::<Option<Vec<_>>>()) {
            _ if references.iter().any(|reference| reference.value == self.value) => Comparison::Same,
            (Value::Text(text), Some(samples)) => match Pattern::of(&samples).map(|pattern| pattern.align(text)) {
                Some((expected, found)) if expected == found => Comparison::Same,
                Some((expected, found)) if self.label == FILE_LIST => {
                    Comparison::Different(show_files(&expected, &found))
                }
                Some((expected, found)) => Comparison::Different(show(&self.label, &expected, &found)),
                None => Comparison::Unsteady(self.label.clone()),
            },
            _ if all_equal(references.iter().map(|reference| &reference.value)) => other_content(),
            _ => {
                let samples = references.iter().map(|reference| reference.bytes()).collect::<Option<Vec<_>>>();
                match samples.zip(self.bytes()).and_then(|(samples, bytes)| bytes_fit(&samples, bytes)) {
                    Some(true) => Comparison::Same,
                    Some(false) => other_content(),
                    None => Comparison::Unsteady(self.label.clone()),
                }
            }
        }
    }

    fn bytes(&self) -> Option<&[u8]> {
        match &self.value {
            Value::Text(text) => Some(text.as_bytes()),
            Value::Binary(bytes) => Some(bytes),
            Value::Opaque(_) => None,
        }
    }
}

/// The list of files is compared as text, in which each line begins with its change's letter, as in `git status -s`.
const LETTERS: [(Op, &str); 3] = [(Op::Create, "A "), (Op::Modify, "M "), (Op::Delete, "D ")];

fn listed(host: &Host, effect: &Effect) -> String {
    let slash = if effect.entries().last().is_some_and(Entry::is_folder) { "/" } else { "" };
    let usual_mode = effect.before.as_ref().map_or(if slash.is_empty() { 0o644 } else { 0o755 }, |before| before.mode);
    let detail = match &effect.after {
        Some(Entry { content: Content::Link { target }, .. }) => format!(" -> {target}"),
        Some(after) if after.mode != usual_mode => format!(" (mode {:o})", after.mode),
        _ => String::new(),
    };
    let letter = LETTERS.iter().find(|(op, _)| *op == effect.op()).map_or("", |(_, letter)| letter);
    format!("{letter}{}{slash}{detail}\n", host.short(&effect.path))
}

/// A name with a line break in it goes on in a line without a letter.
fn unlisted(line: &str) -> (Op, &str) {
    LETTERS.iter().find_map(|(op, letter)| Some((*op, line.strip_prefix(letter)?))).unwrap_or((Op::Modify, line))
}

/// The start of what a run printed, and of what it added to files.
pub fn preview(host: &Host, seen: &Observation) -> Vec<String> {
    const LINES: usize = 4;
    let text = |entry: &Option<Entry>| match entry {
        Some(entry) => {
            String::from_utf8(host.blobs.get(entry.blob().filter(|_| entry.size() <= MAX_TEXT.0)?).ok()?).ok()
        }
        None => Some(String::new()),
    };
    let printed = Some(("output".to_owned(), String::new(), seen.stdout.clone()));
    let written = seen
        .effects
        .iter()
        .filter_map(|effect| Some((host.short(&effect.path), text(&effect.before)?, text(&effect.after)?)));
    let changed = printed.into_iter().chain(written).filter(|(_, was, is)| was != is).take(3);
    changed
        .flat_map(|(label, was, is)| {
            show(&label, &was.lines().collect::<Vec<_>>(), &is.lines().collect::<Vec<_>>()).into_iter().take(LINES)
        })
        .collect()
}

fn show(label: &str, expected: &[&str], found: &[&str]) -> Vec<String> {
    let changed = changes(expected, found).into_iter().map(|(sign, line)| {
        let ending = if line.ends_with("\r\n") { " (CRLF)" } else { "" };
        format!("{sign} {}{ending}", shorten(line.trim_end_matches(['\r', '\n']), 200))
    });
    under(label, changed)
}

/// In words, and with the sign of what happens to the file: a deletion that is added is a loss. Those come first.
fn show_files(expected: &[&str], found: &[&str]) -> Vec<String> {
    let mut changed: Vec<_> = changes(expected, found).into_iter().map(|(sign, line)| (sign, unlisted(line))).collect();
    changed.sort_by_key(|(sign, (op, _))| (*sign, *op) != (ChangeTag::Insert, Op::Delete));
    let changed = changed.into_iter().map(|(sign, (op, path))| {
        let is_new = sign == ChangeTag::Insert;
        let (sign, when) =
            (if is_new == (op == Op::Delete) { '-' } else { '+' }, if is_new { "now" } else { "no longer" });
        format!("{sign} it would {when} {op} {}", shorten(path.trim_end(), 200))
    });
    under(FILE_LIST, changed)
}

fn changes<'a>(expected: &[&'a str], found: &[&'a str]) -> Vec<(ChangeTag, &'a str)> {
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_slices(expected, found);
    let changes = diff.ops().iter().flat_map(|op| op.iter_changes(expected, found));
    changes.filter(|change| change.tag() != ChangeTag::Equal).map(|change| (change.tag(), change.value())).collect()
}

fn under(label: &str, mut changed: impl Iterator<Item = String>) -> Vec<String> {
    let mut lines = vec![format!("{label}:")];
    lines.extend(changed.by_ref().take(MAX_LINES_SHOWN));
    lines.extend(Some(changed.count()).filter(|more| *more > 0).map(|more| format!("and {more} more lines")));
    lines
}
