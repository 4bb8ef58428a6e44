//! `preferences.md` on the disk, and every version that it has had.

use std::{fs, os::unix::fs::MetadataExt, rc::Rc};

use daylily_control::consolidation::without_forgotten;
use daylily_core::{
    files::{BlobId, Stamp},
    preferences::{
        Document, Doubt, Question, Version,
        merge::{Merged, Side, merge},
    },
    units::Size,
    words::{count, list},
};
use daylily_executors::{Context, sandbox::is_open_for_writing, staging::real_path};
use daylily_store::{Fact, FactKind, Replaced, replace_if_unchanged};
use serde::{Deserialize, Serialize};

use super::Preferences;
use crate::{
    Error, Result,
    api::{Done, PreferenceVersion},
    engine::shared::diff,
    error::refuse,
};

/// This is how often a file that is being saved is looked at again, at 10 ms.
const SAVE_POLLS: usize = 50;
const MAX_PREFERENCES: Size = Size::mebibytes(1);
const MAX_ENTRIES: usize = 2_000;

/// This is the file's stamp, and the nanoseconds of its last change.
pub(super) type FileState = (Stamp, i64);

/// A write that may or may not have reached the file.
#[derive(Serialize, Deserialize)]
struct Writing {
    was: BlobId,
    added: Vec<String>,
}

impl Fact for Writing {
    const KIND: FactKind = FactKind::WritingPreferences;
}

/// Returns the lines of `one` that `other` lacks.
fn only_in(one: &Document, other: &Document) -> Vec<String> {
    let others: std::collections::HashSet<_> = other.entries().iter().map(|entry| &entry.text).collect();
    one.entries().iter().filter(|entry| !others.contains(&entry.text)).map(|entry| entry.text.clone()).collect()
}

impl Preferences {
    pub fn document(&self) -> Result<Rc<Document>> {
        let path = self.cx.home.preferences_file();
        let problem = |problem: &str| Error::Usage(format!("{}{problem}", path.display()));
        if path.metadata().trying_on("read", &path)?.len() > MAX_PREFERENCES.0 {
            return Err(problem(&format!(": the file is larger than the limit of {MAX_PREFERENCES}")));
        }
        let text = String::from_utf8(fs::read(&path).trying_on("read", &path)?).map_err(|error| {
            let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|byte| *byte == b'\n').count();
            problem(&format!(":{line}: this is not UTF-8 text; save the file as UTF-8"))
        })?;
        if let Some((before, _)) = text.split_once('\0') {
            let line = before.split('\n').count();
            return Err(problem(&format!(":{line}: this is not UTF-8 text; save the file as UTF-8")));
        }
        let document = self.parsed(&text);
        if document.entries().len() > MAX_ENTRIES {
            return Err(problem(&format!(": the file holds more than the limit of {MAX_ENTRIES} preferences")));
        }
        Ok(document)
    }

    /// It is nearly always the same text as last time.
    fn parsed(&self, text: &str) -> Rc<Document> {
        let known = self.last_parsed.take().filter(|known| known.text() == text);
        self.last_parsed.borrow_mut().insert(known.unwrap_or_else(|| Document::parse(text).into())).clone()
    }

    pub(super) fn file_state(&self) -> Option<FileState> {
        self.cx.home.preferences_file().metadata().ok().map(|found| (Stamp::from(&found), found.ctime_nsec()))
    }

    /// Many editors empty the file and then fill it. What is seen in between must not count as deleted lines.
    fn whole_document(&self) -> Result<Rc<Document>> {
        for _ in 0..SAVE_POLLS {
            let (before, document) = (self.file_state(), self.document());
            if !is_open_for_writing(&real_path(&self.cx.home.preferences_file())) && self.file_state() == before {
                return document;
            }
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        self.document()
    }

    /// Returns what holds: the file, or its last readable version, so that a bad save lifts no rule.
    pub(super) fn take_in_hand_edits(&self) -> Result<Rc<Document>> {
        let known = self.cx.store.preference_versions(Some(1))?.pop().map(|version| self.parsed(&version.text));
        let Ok(document) = self.whole_document() else { return Ok(known.unwrap_or_else(|| self.parsed(""))) };
        let writing = self.cx.store.fact::<Writing>("")?;
        if known.as_ref() == Some(&document) && writing.is_none() {
            return Ok(document);
        }
        let mut deleted = known.as_ref().map(|known| only_in(known, &document)).unwrap_or_default();
        // After a crash, a line that is missing was either never written or has been deleted since. The user can tell.
        let writing = writing.filter(|writing| writing.was != BlobId::of(document.to_string().as_bytes()));
        let in_doubt = writing
            .into_iter()
            .flat_map(|writing| writing.added)
            .filter(|line| document.entries().iter().all(|entry| entry.text != *line));
        let in_doubt: Vec<_> =
            in_doubt.map(|text| Question { text, doubt: Doubt::IsLasting, asked_on: self.cx.today() }).collect();
        deleted.extend(in_doubt.iter().map(|question| question.text.clone()));
        self.cx.atomically(|| {
            self.cx.store.clear_fact::<Writing>("")?;
            if !deleted.is_empty() {
                self.drop_notes_saying(&deleted)?;
                self.ask_questions(in_doubt)?;
            }
            match known {
                Some(known) if known == document => Ok(()),
                known => {
                    self.keep_version(&document, if known.is_some() { "edited by hand" } else { "as it was found" })
                }
            }
        })?;
        Ok(document)
    }

    fn keep_version(&self, document: &Document, cause: &str) -> Result<()> {
        Ok(self.cx.store.add_preference_version(&Version {
            number: 0,
            time: self.cx.now(),
            cause: cause.to_owned(),
            text: document.to_string(),
        })?)
    }

    /// If the user saves in between, the edit is made again on what they saved.
    pub(super) fn edit<T>(&self, cause: &str, edit: impl Fn(&Document) -> Result<(Document, T)>) -> Result<T> {
        let path = self.cx.home.preferences_file();
        for _ in 0..5 {
            self.document()?;
            let document = self.take_in_hand_edits()?;
            let (edited, result) = edit(&document)?;
            let (was, is) = (document.to_string(), edited.to_string());
            self.invalidate();
            if was == is {
                return Ok(result);
            }
            if is.len() as u64 > MAX_PREFERENCES.0 || edited.entries().len() > MAX_ENTRIES {
                let limit = format!("the limit of {MAX_PREFERENCES} and {MAX_ENTRIES} preferences");
                refuse!("{} would be larger than {limit}; shorten it", path.display());
            }
            self.cx
                .store
                .set_fact("", &Writing { was: BlobId::of(was.as_bytes()), added: only_in(&edited, &document) })?;
            let replaced = replace_if_unchanged(&path, was.as_bytes(), is.as_bytes()).trying_on("write", &path)?;
            self.cx.atomically(|| {
                self.cx.store.clear_fact::<Writing>("")?;
                if replaced == Replaced::Yes { self.keep_version(&edited, cause) } else { Ok(()) }
            })?;
            if replaced == Replaced::Yes {
                return Ok(result);
            }
        }
        refuse!("{} keeps changing; try again when you have finished editing it", path.display())
    }

    pub fn history(&self) -> Result<Vec<PreferenceVersion>> {
        let mut previous = String::new();
        let versions = self.cx.store.preference_versions(None)?.into_iter().map(|version| {
            let (was, is) = (Document::parse(&previous), Document::parse(&version.text));
            let diff = diff::of_texts(&std::mem::replace(&mut previous, version.text.clone()), &version.text);
            PreferenceVersion { added: only_in(&is, &was), removed: only_in(&was, &is), diff, version }
        });
        Ok(versions.collect())
    }

    pub fn restore(&self, number: u32) -> Result<Done> {
        let Some(version) =
            self.cx.store.preference_versions(None)?.into_iter().find(|version| version.number == number)
        else {
            refuse!("there is no version {number}; `daylily prefs history` lists them");
        };
        let (restored, path) = (Document::parse(&version.text), self.cx.home.preferences_file());
        let mut done = Done::from(format!(
            "preferences.md is as it was in version {number}. What it held just now is in the history too."
        ));
        if !path.exists() {
            fs::write(&path, &version.text).trying_on("write", &path)?;
            done = format!("preferences.md is back, as it was in version {number}.").into();
        } else if self.document().is_err() {
            // A file that cannot be read has no place in the history, so it is kept beside the new one.
            let aside = path.with_added_extension(format!("unreadable-{}", self.cx.now().as_second()));
            fs::copy(&path, &aside).and_then(|_| fs::write(&path, &version.text)).trying_on("replace", &path)?;
            done = format!(
                "preferences.md is as it was in version {number}. What it held just now is in {}.",
                self.cx.host().short(aside)
            )
            .into();
        }
        let removed =
            self.edit(&format!("restored version {number}"), |now| Ok((restored.clone(), only_in(now, &restored))))?;
        self.drop_notes_saying(&removed).map(|()| done)
    }

    /// Ends the one preference in force that has these words.
    pub fn forget(&self, words: &str) -> Result<Done> {
        let meant: Vec<_> = self.why(words)?.into_iter().map(|found| found.text).collect();
        let exact = meant.iter().find(|text| text.eq_ignore_ascii_case(words));
        let Some(text) = exact.or(meant.first().filter(|_| meant.len() == 1)) else {
            refuse!(
                "several preferences have these words; give more of one: {}",
                list(meant.iter().map(|text| format!("\"{text}\"")))
            );
        };
        self.edit("you asked to forget a line", |document| {
            let mut document = document.clone();
            document.remove(|entry| entry.text == *text);
            Ok((document, ()))
        })?;
        self.drop_notes_saying(std::slice::from_ref(text)).map(|()| format!("\"{text}\" no longer holds.").into())
    }

    /// A line that is gone must not be learned again from the same words.
    pub(super) fn drop_notes_saying(&self, lines: &[String]) -> Result<()> {
        let mut day = self.day()?;
        day.notes = without_forgotten(day.notes, lines);
        self.keep_day(day)
    }

    /// The editor began from `was`. What has changed on the disk since is kept.
    pub fn save(&self, was: &str, is: &str) -> Result<Done> {
        let removed = self.edit("edited on the page", |document| {
            let Merged { text, clashes } = merge(was, is, &document.to_string(), Side::Edited);
            if !clashes.is_empty() {
                refuse!(
                    "{} that you edited also changed on the disk, so nothing was saved",
                    count(clashes.len(), "line")
                );
            }
            let merged = Document::parse(&text);
            Ok((merged.clone(), only_in(document, &merged)))
        })?;
        self.drop_notes_saying(&removed).map(|()| "Saved.".to_owned().into())
    }
}
