//! Merging two edits of `preferences.md` line by line.
//!
//! Each line is a preference of its own, so edits to neighbouring lines do not clash as they would in a merge of code.
//! A line is followed when it moves, and its ending is no part of it.

use std::collections::{BTreeMap, HashMap, VecDeque};

use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::blocks::line_ending;

/// With more pairs of lines than this to compare, a reworded line counts as deleted and added.
const MAX_COMPARISONS: usize = 250_000;

/// A line that both sides changed in different ways. `None` stands for deleting it.
#[derive(Debug, PartialEq)]
pub struct Clash {
    pub edited: Option<String>,
    pub on_disk: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Edited,
    OnDisk,
}

pub struct Merged {
    pub text: String,
    pub clashes: Vec<Clash>,
}

/// Applies to `on_disk` what was done to `was` to make `edited`. Where they clash, the text follows `winner`.
pub fn merge(was: &str, edited: &str, on_disk: &str, winner: Side) -> Merged {
    let (disk, endings) = split(on_disk);
    let (was, edited) = (split(was).0, split(edited).0);
    let (in_edited, in_disk) = (LineMap::of(&was, &edited), LineMap::of(&was, &disk));
    let mut added_on_disk = in_disk.additions(&disk);
    // The disk's lines stay where they are, and each other line comes after so many of them.
    let mut kept: Vec<_> = disk.iter().copied().map(Some).collect();
    let (mut inserted, mut settled, mut clashes) = (BTreeMap::<_, Vec<_>>::new(), Vec::new(), Vec::new());

    for (line, old) in was.iter().enumerate() {
        let (own, other) = (in_edited.places[line].map(|at| edited[at]), in_disk.places[line].map(|at| disk[at]));
        let is_clash = own != other && own != Some(old) && other != Some(old);
        if is_clash {
            clashes.push(Clash { edited: own.map(str::to_owned), on_disk: other.map(str::to_owned) });
        }
        let text = if own == Some(old) || (is_clash && winner == Side::OnDisk) { other } else { own };
        if let Some(at) = in_disk.places[line] {
            kept[at] = text;
        }
        settled.push(text);
    }
    let (mut after, mut above) = (0, None);
    for (text, origin) in edited.iter().zip(&in_edited.origins) {
        match origin.map(|line| (line, in_disk.places[line])) {
            Some((line, Some(at))) if !in_edited.has_moved[line] => after = at + 1,
            Some((line, at)) => {
                at.into_iter().for_each(|at| kept[at] = None);
                inserted.entry(after).or_default().extend(settled[line]);
            }
            None => match added_on_disk.get_mut(&addition(text, above)).and_then(VecDeque::pop_front) {
                Some(at) => after = at + 1,
                None => inserted.entry(after).or_default().push(*text),
            },
        }
        above = origin.or(above);
    }

    let (newline, mut text) = (line_ending(on_disk), String::new());
    let own = kept.into_iter().zip(endings).map(|(line, ending)| Some((line?, ending)));
    for (place, own) in own.chain([None]).enumerate() {
        let new = inserted.remove(&place).into_iter().flatten().map(|line| (line, newline));
        for (line, ending) in new.chain(own) {
            let is_open = !text.is_empty() && !text.ends_with(['\n', '\r']);
            text.extend([if is_open { newline } else { "" }, line, ending]);
        }
    }
    Merged { text, clashes }
}

/// Returns the lines, and their endings.
fn split(text: &str) -> (Vec<&str>, Vec<&str>) {
    let lines = similar::DiffableStr::tokenize_lines(text).into_iter();
    lines.map(|line| line.split_at(line.trim_end_matches(['\n', '\r']).len())).unzip()
}

/// Both sides have added the same line if its words are the same. A blank one must also follow the same old line.
fn addition(text: &str, above: Option<usize>) -> (&str, Option<usize>) {
    (text, above.filter(|_| text.trim().is_empty()))
}

/// What became of each old line in a new text.
struct LineMap {
    /// For each old line, where it is now.
    places: Vec<Option<usize>>,
    has_moved: Vec<bool>,
    /// For each new line, which old one it is.
    origins: Vec<Option<usize>>,
}

impl LineMap {
    fn of(old: &[&str], new: &[&str]) -> Self {
        let (places, has_moved) = (vec![None; old.len()], vec![false; old.len()]);
        let mut fates = Self { places, has_moved, origins: vec![None; new.len()] };
        let changes = capture_diff_slices(Algorithm::Patience, old, new);
        for same in changes.iter().filter(|it| matches!(it, DiffOp::Equal { .. })) {
            same.old_range().zip(same.new_range()).for_each(|(from, to)| fates.pair(from, to, false));
        }
        let mut arrived = HashMap::<_, VecDeque<_>>::new();
        unpaired(&fates.origins, new, 0..new.len())
            .into_iter()
            .for_each(|to| arrived.entry(new[to]).or_default().push_back(to));
        for from in unpaired(&fates.places, old, 0..old.len()) {
            if let Some(to) = arrived.get_mut(old[from]).and_then(VecDeque::pop_front) {
                fates.pair(from, to, true);
            }
        }
        // A reworded line is looked for where it was, and then elsewhere.
        for change in changes.iter().filter(|it| matches!(it, DiffOp::Replace { .. })) {
            let left = |fates: &Self| {
                (unpaired(&fates.places, old, change.old_range()), unpaired(&fates.origins, new, change.new_range()))
            };
            fates.pair_alike(left(&fates), old, new, false);
            if let (&[from], &[to]) = (&*left(&fates).0, &*left(&fates).1) {
                fates.pair(from, to, false);
            }
        }
        let left = (unpaired(&fates.places, old, 0..old.len()), unpaired(&fates.origins, new, 0..new.len()));
        fates.pair_alike(left, old, new, true);
        // Reworded lines may have changed places with each other too.
        let mut last = None;
        for from in fates.origins.iter().flatten() {
            fates.has_moved[*from] |= Some(from) < last;
            last = if fates.has_moved[*from] { last } else { Some(from) };
        }
        fates
    }

    fn pair(&mut self, from: usize, to: usize, has_moved: bool) {
        (self.places[from], self.origins[to], self.has_moved[from]) = (Some(to), Some(from), has_moved);
    }

    fn pair_alike(&mut self, (gone, come): (Vec<usize>, Vec<usize>), old: &[&str], new: &[&str], has_moved: bool) {
        if gone.len() * come.len() > MAX_COMPARISONS {
            return;
        }
        for from in gone {
            let free = come.iter().filter(|to| self.origins[**to].is_none());
            let best = free.map(|to| (likeness(old[from], new[*to]), *to)).max_by(|a, b| a.0.total_cmp(&b.0));
            // Lines far apart often begin alike, as in "Never touch", so they must share more.
            if let Some((_, to)) = best.filter(|(likeness, _)| *likeness >= if has_moved { 0.8 } else { 0.5 }) {
                self.pair(from, to, has_moved);
            }
        }
    }

    fn additions<'a>(&self, new: &[&'a str]) -> HashMap<(&'a str, Option<usize>), VecDeque<usize>> {
        let (mut added, mut above) = (HashMap::<_, VecDeque<_>>::new(), None);
        for (place, origin) in self.origins.iter().enumerate() {
            match origin {
                Some(_) => above = *origin,
                None => added.entry(addition(new[place], above)).or_default().push_back(place),
            }
        }
        added
    }
}

/// Blank lines are left out, since one is like another.
fn unpaired(partners: &[Option<usize>], lines: &[&str], among: std::ops::Range<usize>) -> Vec<usize> {
    among.filter(|line| partners[*line].is_none() && !lines[*line].trim().is_empty()).collect()
}

/// The share of two lines that is their common start and end.
fn likeness(one: &str, other: &str) -> f64 {
    let is_same = |(a, b): &(u8, u8)| a == b;
    let start = one.bytes().zip(other.bytes()).take_while(is_same).count();
    let end = one.bytes().skip(start).rev().zip(other.bytes().skip(start).rev()).take_while(is_same).count();
    2.0 * (start + end) as f64 / (one.len() + other.len()) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    const WAS: &str = "- I like tea.\n- I walk at noon.\n- I read at night.\n";

    #[test]
    fn edits_of_different_lines_never_clash() {
        let edited = "- I like tea.\r\n- I walk at one.\r\n- I read at night.\r\n";
        for on_disk in [
            "- I like tea.\n\n- I walk at noon.\n\n- I read at night.\n",
            "- I walk at noon.\n- I like tea.\n- I read at night.\n",
            "- I like tea.\n- I read at night.\n- I walk at noon.",
            "- I like tea.\r\n- I walk at noon.\n- I read at night.\r",
            "- I like mate.\n- I walk at noon.\n- Never touch ~/Photos\n",
        ] {
            let merged = merge(WAS, edited, on_disk, Side::Edited);
            assert_eq!((merged.text, merged.clashes), (on_disk.replace("noon", "one"), vec![]));
        }
    }

    #[test]
    fn a_clash_is_about_its_own_line_alone() {
        let on_disk = "- I like tea.\n- Never touch ~/Photos\n- I walk at dawn.\n- I read in bed.\n";
        let edited = "- I like tea.\n- I walk at one.\n";
        let merged = merge(WAS, edited, on_disk, Side::Edited);
        assert_eq!(merged.text, "- I like tea.\n- Never touch ~/Photos\n- I walk at one.\n");
        let clash = |edited: Option<&str>, on_disk: &str| Clash {
            edited: edited.map(Into::into),
            on_disk: Some(on_disk.into()),
        };
        assert_eq!(
            merged.clashes,
            [clash(Some("- I walk at one."), "- I walk at dawn."), clash(None, "- I read in bed.")]
        );
        assert_eq!(merge(WAS, edited, on_disk, Side::OnDisk).text, on_disk);
    }

    #[test]
    fn a_moved_line_takes_its_edit_from_the_disk_along() {
        let edited = "- I walk at noon.\n- I read at night.\n- I like tea.\n";
        assert_eq!(merge(WAS, edited, &WAS.replace("tea", "mate"), Side::Edited).text, edited.replace("tea", "mate"));
    }

    #[test]
    fn an_edit_on_one_side_or_the_same_on_both_comes_out_as_it_is() {
        let mut random = fastrand::Rng::with_seed(1);
        let lines =
            ["", "# Food", "- I like tea.", "- I like mate.", "- I walk.", "- Never touch ~/a", "- Never touch ~/b"];
        let mut text = || (0..random.usize(..8)).map(|_| format!("{}\n", lines[random.usize(..7)])).collect::<String>();
        for _ in 0..2000 {
            let (was, is) = (text(), text());
            for (edited, on_disk) in [(&is, &was), (&was, &is), (&is, &is)] {
                let merged = merge(&was, edited, on_disk, Side::Edited);
                assert_eq!((&merged.text, merged.clashes), (&is, vec![]), "{was:?} {edited:?} {on_disk:?}");
            }
        }
    }
}
