//! Puts lasting notes in the file.
//!
//! All removals come before all additions, and doubts are raised against the finished file. Done note by note
//! instead, a second run would see lines that the first had not seen at that point, and could decide otherwise.

use daylily_core::preferences::{Document, Doubt, Entry};
use daylily_language::compare::{Gist, Relation, relation};
use jiff::civil::Date;

use super::{Night, held::Told};

/// A line with no end date. Those with one pass by themselves, so they neither cover a note nor stand in its way.
struct Line {
    entry: Entry,
    gist: Gist,
}

/// `notes` do not repeat each other, and only one that rests on a model may contradict an earlier one.
pub fn learn(night: &mut Night, notes: &[Told], today: Date) {
    if notes.is_empty() {
        return;
    }
    let removed = night.document.remove(|entry| is_outdated(entry, notes));
    let mut lines = lasting_lines(&night.document);
    night.summary.replaced.extend(removed.into_iter().map(|entry| entry.text));

    for told in notes {
        if lines.iter().any(|line| line.gist.same(&told.gist)) {
            continue;
        }
        // What still contradicts the note is the user's own line, a newer one, or one that only a model speaks against.
        let obstacles: Vec<_> = lines.iter().filter(|line| line.contradicts(told)).collect();
        for line in obstacles.iter().filter(|line| line.entry.learned_on.is_none_or(|day| day <= told.said_on)) {
            night.ask(&told.text, Doubt::Replaces { old: line.entry.text.clone() }, today);
        }
        if obstacles.is_empty() {
            night.document.learn(&told.text, told.said_on);
            night.summary.learned.push(told.text.clone());
            let added = night.document.entries().iter().find(|entry| entry.text == told.text && entry.until.is_none());
            lines.extend(added.map(Line::from));
        }
    }

    let lines = lasting_lines(&night.document);
    for told in notes {
        let is_own = |line: &Line| line.entry.text == told.text && line.entry.learned_on == Some(told.said_on);
        let Some(own) = lines.iter().position(is_own) else { continue };
        night.sources.push((told.text.clone(), told.source.clone()));
        if let Some(rival) = closest_rival(&lines, own, told) {
            night.ask(&told.text, Doubt::Replaces { old: rival.entry.text.clone() }, today);
        }
    }
}

/// Whether this is a learned line that one of the notes, being no older, contradicts.
pub fn is_outdated(entry: &Entry, notes: &[Told]) -> bool {
    let Some(learned_on) = entry.learned_on.filter(|_| !notes.is_empty()) else { return false };
    let gist = Gist::of(&entry.text);
    let mut newer = notes.iter().filter(|told| learned_on <= told.said_on && !told.rests_on_model());
    newer.any(|told| relation(&gist, &told.gist) == Relation::Contradicts)
}

/// The line that the note's own line most likely was meant to replace. One question a note is enough.
fn closest_rival<'a>(lines: &'a [Line], own: usize, told: &Told) -> Option<&'a Line> {
    let earlier = lines
        .iter()
        .enumerate()
        .filter(|&(at, line)| line.entry.learned_on.is_none_or(|day| (day, at) < (told.said_on, own)));
    let rivals = earlier.filter_map(|(_, line)| match relation(&line.gist, &told.gist) {
        Relation::Doubtful { closeness } => Some((closeness, line)),
        _ => None,
    });
    rivals.max_by_key(|&(closeness, _)| closeness).map(|(_, line)| line)
}

fn lasting_lines(document: &Document) -> Vec<Line> {
    let lasting = document.entries().iter().filter(|entry| entry.until.is_none());
    lasting.map(Line::from).collect()
}

impl From<&Entry> for Line {
    fn from(entry: &Entry) -> Self {
        Self { entry: entry.clone(), gist: Gist::of(&entry.text) }
    }
}

impl Line {
    fn contradicts(&self, told: &Told) -> bool {
        relation(&self.gist, &told.gist) == Relation::Contradicts
    }
}
