use daylily_core::preferences::Note;
use daylily_language::compare::Gist;

use super::held::Told;

/// The notes without the evidence for lines that the user has deleted, so that no pass writes those again.
///
/// A note that holds other preferences too is cut down to those. Notes that a deleted line had overruled go with it.
pub fn without_forgotten(notes: Vec<Note>, deleted: &[String]) -> Vec<Note> {
    if deleted.is_empty() {
        return notes;
    }
    let deleted: Vec<_> = deleted.iter().map(|line| Gist::of(line)).collect();
    let found: Vec<_> = notes.iter().map(Told::all_in).collect();
    let is_deleted = |told: &Told| deleted.iter().any(|line| line.same(&told.gist));
    let mut left = Vec::new();
    for (index, (note, parts)) in notes.iter().zip(&found).enumerate() {
        let is_forgotten = |told: &Told| {
            is_deleted(told) || found[index..].iter().flatten().any(|later| is_deleted(later) && later.overrules(told))
        };
        if parts.iter().any(is_forgotten) {
            left.extend(parts.iter().filter(|told| !is_forgotten(told)).map(|told| told.alone.clone()));
        } else {
            left.push(note.clone());
        }
    }
    left
}
