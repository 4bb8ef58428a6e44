//! A map from names that packs them together. With an allocation for each, a large tree takes twice the memory.

use std::{collections::BTreeMap, ffi::OsStr, iter, mem, ops::Range, os::unix::ffi::OsStrExt};

/// A run is split at twice this many names, so that a change in a huge folder moves few of them.
const RUN_LENGTH: usize = if cfg!(test) { 4 } else { 1024 };

/// In order of name. No run is empty.
pub(super) struct Listing<T>(Box<[Run<T>]>);

struct Run<T> {
    /// End to end.
    names: Box<[u8]>,
    /// Where each name starts, and its value.
    entries: Box<[(u32, T)]>,
}

impl<T: Copy> Listing<T> {
    pub fn len(&self) -> usize {
        Run::total(&self.0)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, &T)> {
        self.0.iter().flat_map(Run::iter)
    }

    pub fn get(&self, name: &OsStr) -> Option<&T> {
        let (run, place) = self.search(name)?;
        Some(&self.0[run].entries[place.ok()?].1)
    }

    /// How many names come before this one, and its value.
    pub fn find(&self, name: &OsStr) -> Option<(usize, &T)> {
        let (run, place) = self.search(name)?;
        place.ok().map(|place| (Run::total(&self.0[..run]) + place, &self.0[run].entries[place].1))
    }

    /// Returns the value that it replaces.
    pub fn insert(&mut self, name: &OsStr, value: T) -> Option<T> {
        match self.search(name) {
            None => self.0 = Run::pack(iter::once((name, &value))),
            Some((run, Ok(place))) => return Some(mem::replace(&mut self.0[run].entries[place].1, value)),
            Some((run, Err(place))) => {
                self.0[run].insert(place, name, value);
                if self.0[run].entries.len() == 2 * RUN_LENGTH {
                    let halves = Run::pack(self.0[run].iter());
                    splice(&mut self.0, run..run + 1, halves.into_iter());
                }
            }
        }
        None
    }

    pub fn remove(&mut self, name: &OsStr) -> Option<T> {
        let (run, place) = self.search(name)?;
        let value = self.0[run].remove(place.ok()?);
        if self.0[run].entries.is_empty() {
            splice(&mut self.0, run..run + 1, iter::empty());
        }
        Some(value)
    }

    /// The run for the name, if there is any, and the place where it is or else belongs.
    fn search(&self, name: &OsStr) -> Option<(usize, Result<usize, usize>)> {
        let run = self.0.partition_point(|run| run.name(0) <= name).saturating_sub(1);
        Some((run, self.0.get(run)?.search(name)))
    }
}

impl<T: Copy> From<BTreeMap<Box<OsStr>, T>> for Listing<T> {
    fn from(map: BTreeMap<Box<OsStr>, T>) -> Self {
        Self(Run::pack(map.iter().map(|(name, value)| (&**name, value))))
    }
}

impl<T: Copy> Run<T> {
    fn pack<'a>(sorted: impl Iterator<Item = (&'a OsStr, &'a T)>) -> Box<[Self]>
    where
        T: 'a,
    {
        let run = |items: &[(&OsStr, &T)]| {
            let mut names = Vec::with_capacity(items.iter().map(|(name, _)| name.len()).sum());
            let mut entries = Vec::with_capacity(items.len());
            for (name, value) in items {
                entries.push((names.len() as u32, **value));
                names.extend(name.as_bytes());
            }
            Self { names: names.into(), entries: entries.into() }
        };
        Vec::from_iter(sorted).chunks(RUN_LENGTH).map(run).collect()
    }

    fn total(runs: &[Self]) -> usize {
        runs.iter().map(|run| run.entries.len()).sum()
    }

    fn iter(&self) -> impl Iterator<Item = (&OsStr, &T)> {
        self.entries.iter().enumerate().map(|(place, (_, value))| (self.name(place), value))
    }

    fn insert(&mut self, place: usize, name: &OsStr, value: T) {
        let start = self.start(place);
        self.entries[place..].iter_mut().for_each(|(later, _)| *later += name.len() as u32);
        splice(&mut self.names, start..start, name.as_bytes().iter().copied());
        splice(&mut self.entries, place..place, iter::once((start as u32, value)));
    }

    fn remove(&mut self, place: usize) -> T {
        let (name, (_, value)) = (self.start(place)..self.start(place + 1), self.entries[place]);
        self.entries[place + 1..].iter_mut().for_each(|(later, _)| *later -= name.len() as u32);
        splice(&mut self.names, name, iter::empty());
        splice(&mut self.entries, place..place + 1, iter::empty());
        value
    }

    fn search(&self, name: &OsStr) -> Result<usize, usize> {
        let (mut low, mut high) = (0, self.entries.len());
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if self.name(middle) < name { (middle + 1, high) } else { (low, middle) };
        }
        if low < self.entries.len() && self.name(low) == name { Ok(low) } else { Err(low) }
    }

    fn name(&self, place: usize) -> &OsStr {
        OsStr::from_bytes(&self.names[self.start(place)..self.start(place + 1)])
    }

    fn start(&self, place: usize) -> usize {
        self.entries.get(place).map_or(self.names.len(), |(start, _)| *start as usize)
    }
}

/// Leaves no spare room.
fn splice<T>(items: &mut Box<[T]>, range: Range<usize>, new: impl ExactSizeIterator<Item = T>) {
    let mut list = mem::take(items).into_vec();
    list.reserve_exact(new.len());
    list.splice(range, new);
    *items = list.into();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_an_ordinary_map() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut map = BTreeMap::<Box<OsStr>, u32>::new();
        let mut listing = Listing::from(map.clone());
        for step in 0..4000 {
            let name: Vec<u8> = (0..random.usize(1..4)).map(|_| [b'a', b'b', 0xff][random.usize(..3)]).collect();
            let name = OsStr::from_bytes(&name);
            // It fills and empties by turns.
            match (step % 700, step / 250 % 2) {
                (0, _) => listing = map.clone().into(),
                (_, 0) => assert_eq!(listing.insert(name, step), map.insert(name.into(), step)),
                _ => assert_eq!(listing.remove(name), map.remove(name)),
            }
            assert_eq!(listing.get(name), map.get(name));
            assert_eq!(listing.find(name), map.keys().position(|known| **known == *name).zip(map.get(name)));
            assert!(listing.iter().eq(map.iter().map(|(name, value)| (&**name, value))));
        }
    }
}
