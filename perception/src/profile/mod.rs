//! Measuring a run: what it was given, and what it did. Nothing here knows what is usual.
//!
//! Each input and each result is some `content`, which is read as a `table`, as `json` or as other `text`. All three
//! come down to `fields` of `values`. Only the start of long content is read, so time and memory are bounded.

mod content;
mod fields;
mod json;
mod table;
mod text;
mod values;

#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, HashSet},
    fs::File,
    io::{Read, Seek, SeekFrom},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use daylily_core::{
    expectation::{Measure, Part, Place, Profile},
    files::{BlobId, Blobs, Capture, Effect, Entry, Root, Snapshot, abbreviate},
    run::{Answer, Exchange, Observation},
    task::Trigger,
};

use self::content::MOST_READ;
use crate::output::is_error;

/// Of more outputs or requests than this, only the totals are measured.
const MAX_PLACES: usize = 8;
/// How many of a folder's files are looked into, and how large they may be.
const FILES_SAMPLED: usize = 24;
const LARGEST_SAMPLED: u64 = 1 << 18;

#[derive(Clone, Copy)]
pub struct Profiler<'a> {
    pub blobs: &'a dyn Blobs,
    pub home: &'a Path,
    pub trigger: &'a Trigger,
    pub snapshot: &'a Snapshot,
    /// Inputs that the script got in another form, each with that form. It is what the script got that is measured.
    pub adapted: &'a [(BlobId, BlobId)],
}

impl Profiler<'_> {
    /// The files that a run is about to get.
    pub fn inputs(self) -> Profile {
        let mut parts = BTreeMap::new();
        for root in self.snapshot.roots.iter().filter(|root| !root.writable) {
            let (place, part) = match self.trigger.file().filter(|path| **path == *root.named) {
                Some(path) => (place_of_file(path), self.trigger_file(root)),
                None => (Place::Granted(abbreviate(&root.named, self.home)), self.grant(root)),
            };
            parts.extend(part.map(|part| (place, part)));
        }
        Profile { parts, is_by_hand: self.trigger.is_manual() }
    }

    /// With the services' answers, and all that the run did.
    pub fn run(self, seen: &Observation) -> Profile {
        let mut profile = self.inputs();
        profile.parts.extend(self.exchanges(&seen.exchanges));
        profile.parts.extend(self.written(&seen.effects));
        profile.parts.insert(Place::Changes, changes(&seen.effects));
        profile.parts.insert(Place::Printed, content::of_result(seen.stdout.as_bytes(), seen.stdout.len() as u64));
        let mut errors = Part { sample: content::sample(&seen.stderr), ..Part::default() };
        errors.set(Measure::ErrorLines, seen.stderr.lines().take(1000).filter(|line| is_error(line)).count());
        errors.set(Measure::Rows, seen.stderr.lines().count());
        profile.parts.insert(Place::Errors, errors);
        profile
    }

    fn trigger_file(self, root: &Root) -> Option<Part> {
        match root.capture {
            // The case does not hold it, so it is read from the disk if it is still there.
            Capture::TooLarge => of_file(&root.real),
            _ => self.input(self.snapshot.entries.get(&root.real)?.blob()?),
        }
    }

    fn grant(self, root: &Root) -> Option<Part> {
        let entry = self.snapshot.entries.get(&root.real).filter(|_| root.capture == Capture::Whole)?;
        if let Some(blob) = entry.blob() {
            return self.input(blob);
        }
        let files: Vec<_> =
            self.snapshot.under(&root.real).map(|(_, entry)| entry).filter(|it| it.blob().is_some()).collect();
        let small: Vec<_> = files.iter().filter(|file| (1..LARGEST_SAMPLED).contains(&file.size())).collect();
        let heads = small.iter().step_by(small.len().div_ceil(FILES_SAMPLED).max(1));
        let are_text: Vec<_> =
            heads.filter_map(|file| Some(content::is_text(&self.read(file.blob()?, 0, 512)?.0))).collect();
        let mut part = Part::default();
        part.set(Measure::Files, files.len());
        part.set(Measure::Bytes, files.iter().map(|file| file.size() as f64).sum::<f64>());
        part.values.extend(share(files.iter().map(|file| file.size() == 0)).map(|it| (Measure::EmptyFiles, it.into())));
        part.values.extend(share(are_text).map(|it| (Measure::TextFiles, it.into())));
        Some(part)
    }

    fn input(self, blob: BlobId) -> Option<Part> {
        let given = self.adapted.iter().find(|(original, _)| *original == blob).map_or(blob, |(_, adapted)| *adapted);
        let (head, size) = self.read(given, 0, MOST_READ)?;
        let mut part = content::of_input(&head, size);
        part.set(Measure::Content, given.to_string().chars().take(16).collect::<String>());
        Some(part)
    }

    /// Returns at most so many bytes from `start`, and how many there are from there.
    fn read(self, blob: BlobId, start: u64, most: u64) -> Option<(Vec<u8>, u64)> {
        read_from(self.blobs.open(blob).ok()?, start, most)
    }

    /// Of requests that are alike, such as the pages of a list, the first stands for all.
    fn exchanges(self, exchanges: &[Exchange]) -> BTreeMap<Place, Part> {
        let (mut parts, mut seen) = (BTreeMap::new(), HashSet::new());
        for (index, exchange) in exchanges.iter().enumerate() {
            let path = exchange.target.split('?').next().unwrap_or_default();
            let request = format!("{} {}{}", exchange.method, exchange.service, without_digits(path));
            let Some(body) = final_answer(&exchanges[index..]) else { continue };
            if seen.len() == MAX_PLACES || !seen.insert(request.clone()) {
                continue;
            }
            let sent = self.read(exchange.body, 0, MOST_READ).filter(|_| exchange.method != "GET");
            parts.extend(sent.map(|(head, size)| (Place::Sent(request.clone()), content::of_result(&head, size))));
            parts.extend(self.input(body).map(|part| (Place::Answer(request), part)));
        }
        parts
    }

    /// A file that is only moved or copied says nothing about the script.
    fn written(self, effects: &[Effect]) -> BTreeMap<Place, Part> {
        let before = effects.iter().filter_map(|effect| effect.before.as_ref().filter(|_| effect.after.is_none()));
        let given =
            self.snapshot.roots.iter().filter(|root| !root.writable).flat_map(|root| self.snapshot.under(&root.real));
        let known: HashSet<_> =
            before.chain(given.map(|(_, entry)| entry)).filter(|it| it.size() > 0).filter_map(Entry::blob).collect();
        let mut largest = BTreeMap::<_, (&Effect, &Entry)>::new();
        for (effect, after) in effects.iter().filter_map(|effect| Some((effect, effect.after.as_ref()?))) {
            if after.blob().is_some_and(|blob| !known.contains(&blob)) && !effect.is_incidental() {
                let known = largest.entry(self.name_of_output(&effect.path)).or_insert((effect, after));
                *known = if after.size() > known.1.size() { (effect, after) } else { *known };
            }
        }
        let few = Some(largest).filter(|outputs| outputs.len() <= MAX_PLACES).into_iter().flatten();
        few.filter_map(|(name, (effect, after))| {
            Some((Place::Written(name), self.output(effect.before.as_ref(), after)?))
        })
        .collect()
    }

    fn output(self, before: Option<&Entry>, after: &Entry) -> Option<Part> {
        let (blob, before) = (after.blob()?, before.filter(|before| before.size() > 0));
        let starts_with = |before: &&Entry| {
            let start = || BlobId::of_stream(self.blobs.open(blob).ok()?.take(before.size())).ok();
            before.size() < after.size() && start() == before.blob()
        };
        let start = before.filter(starts_with).map_or(0, Entry::size);
        let (head, size) = self.read(blob, start, MOST_READ)?;
        let mut part = content::of_result(&head, size);
        part.values.extend(before.map(|_| (Measure::Manner, if start > 0 { "adding" } else { "replacing" }.into())));
        part.values
            .extend(before.map(|before| (Measure::Kept, (after.size() as f64 / before.size() as f64).min(1.0).into())));
        Some(part)
    }

    fn name_of_output(self, path: &Path) -> String {
        let name = abbreviate(path, self.home);
        let (folder, file) = name.rsplit_once('/').unwrap_or(("", &name));
        let stem = self.trigger.file().and_then(Path::file_stem).map(|stem| stem.to_string_lossy());
        let rest =
            stem.and_then(|stem| file.strip_prefix(&*stem)).filter(|rest| !rest.starts_with(char::is_alphanumeric));
        without_digits(&rest.map_or(name.clone(), |rest| format!("{folder}/*{rest}")))
    }
}

/// A file on the disk, as if it were a run's trigger file.
pub fn of_arrival(path: &Path) -> Option<Profile> {
    Some(Profile { parts: [(place_of_file(path), of_file(path)?)].into(), is_by_hand: false })
}

fn of_file(path: &Path) -> Option<Part> {
    let file = File::options().read(true).custom_flags(rustix::fs::OFlags::NONBLOCK.bits() as i32).open(path).ok()?;
    let (head, size) = read_from(file, 0, MOST_READ)?;
    Some(content::of_input(&head, size))
}

fn read_from(mut file: File, start: u64, most: u64) -> Option<(Vec<u8>, u64)> {
    let (size, mut head) = (file.metadata().ok().filter(|found| found.is_file())?.len(), Vec::new());
    file.seek(SeekFrom::Start(start)).and_then(|_| file.take(most).read_to_end(&mut head)).ok()?;
    Some((head, size.saturating_sub(start)))
}

fn place_of_file(path: &Path) -> Place {
    Place::File(without_digits(&path.extension().unwrap_or_default().to_string_lossy().to_lowercase()))
}

/// The body that answers the first request, after any redirects that were followed.
fn final_answer(exchanges: &[Exchange]) -> Option<BlobId> {
    let (first, later) = exchanges.split_first()?;
    let Answer::Response { status, headers, body } = &first.answer else { return None };
    let location =
        headers.iter().find(|(name, _)| (300..400).contains(status) && name.eq_ignore_ascii_case("location"));
    let is_followed = location.zip(later.first()).is_some_and(|((_, location), next)| {
        location.ends_with(&next.target) || next.target.ends_with(location.as_str())
    });
    is_followed.then(|| final_answer(later)).flatten().or(Some(*body))
}

fn changes(effects: &[Effect]) -> Part {
    let content = |entry: &Option<Entry>| entry.as_ref().and_then(Entry::blob);
    let kept: HashSet<_> = effects.iter().filter_map(|effect| content(&effect.after)).collect();
    let lost = || effects.iter().filter(|effect| content(&effect.before).is_some_and(|blob| !kept.contains(&blob)));
    let mut part = Part::default();
    part.set(
        Measure::Files,
        effects.iter().filter(|it| !it.is_incidental() && it.entries().any(|it| !it.is_folder())).count(),
    );
    part.set(Measure::Deleted, lost().filter(|effect| effect.after.is_none()).count());
    part.set(Measure::Rewritten, lost().filter(|effect| effect.after.is_some()).count());
    part
}

/// The share that are true, of any.
fn share(answers: impl IntoIterator<Item = bool>) -> Option<f64> {
    let (yes, all) = answers.into_iter().fold((0, 0), |(yes, all), answer| (yes + u32::from(answer), all + 1));
    (all > 0).then(|| f64::from(yes) / f64::from(all))
}

/// Dates and counters in a name change from run to run.
fn without_digits(name: &str) -> String {
    let mut masked: Vec<_> = name.chars().map(|c| if c.is_ascii_digit() { '#' } else { c }).collect();
    masked.dedup_by(|one, other| *one == '#' && *other == '#');
    masked.into_iter().collect()
}
