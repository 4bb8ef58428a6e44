//! Puts lasting notes in the file.
//!
//! All removals come before all additions, and doubts are raised against the finished file. Done note by note
//! instead, a second run would see lines that the first had not seen at that point, and could decide otherwise.

use daylily_core::preferences::{Document, Doubt, Entry};
use jiff::civil::Date;

use super::{
    Night,
    compare::{Relation, relation},
    gist::Gist,
    held::Told,
};

/// A line with no end date. Those with one pass by themselves, so they neither cover a note nor stand in its way.
struct Line {
    entry: Entry,
    gist: Gist,
}

/// `notes` neither repeat nor contradict each other.
pub fn learn(night: &mut Night, notes: &[Told], today: Date) {
    if notes.is_empty() {
        return;
    }
    let mut lines = lasting_lines(&night.document);
    let outdated = |line: &mut Line| notes.iter().any(|told| line.gives_way_to(told) && line.contradicts(told));
    let outdated: Vec<_> = lines.extract_if(.., outdated).map(|line| line.entry).collect();
    let removed = night.document.remove(|entry| outdated.contains(entry));
    night.summary.replaced.extend(removed.into_iter().map(|entry| entry.text));

    for told in notes {
        if lines.iter().any(|line| line.gist.same(&told.gist)) {
            continue;
        }
        // What still contradicts the note is the user's own line, or a newer one.
        let obstacles: Vec<_> = lines.iter().filter(|line| line.contradicts(told)).collect();
        for line in obstacles.iter().filter(|line| line.entry.learned_on.is_none()) {
            night.ask(&told.text, Doubt::Replaces { old: line.entry.text.clone() }, today);
        }
        if obstacles.is_empty() {
            night.document.learn(&told.text, told.said_on);
            night.summary.learned.push(told.text.clone());
        }
    }

    let lines = lasting_lines(&night.document);
    for told in notes {
        if let Some(rival) = closest_rival(&lines, told) {
            night.ask(&told.text, Doubt::Replaces { old: rival.entry.text.clone() }, today);
        }
    }
}

/// The line that the note's own line most likely was meant to replace. One question a note is enough.
fn closest_rival<'a>(lines: &'a [Line], told: &Told) -> Option<&'a Line> {
    let own =
        lines.iter().position(|line| line.entry.text == told.text && line.entry.learned_on == Some(told.said_on))?;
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
    lasting.map(|entry| Line { entry: entry.clone(), gist: Gist::of(&entry.text) }).collect()
}

impl Line {
    fn contradicts(&self, told: &Told) -> bool {
        relation(&self.gist, &told.gist) == Relation::Contradicts
    }

    fn gives_way_to(&self, told: &Told) -> bool {
        self.entry.learned_on.is_some_and(|day| day <= told.said_on)
    }
}
