//! Finding the folders that were renamed. Effects only tell that one folder goes and another comes.

use std::{
    collections::{BTreeMap, HashMap},
    iter::repeat,
    path::Path,
};

use daylily_core::files::{Effect, Entry};

use crate::staging::metadata;

/// For each old name, the new one's place among the effects.
///
/// A new folder is an old one if it holds one of its files, has its name in a renamed parent, or has its very time.
pub fn renamed(effects: &[Effect]) -> HashMap<&Path, usize> {
    fn folder(entry: &Option<Entry>) -> Option<&Entry> {
        entry.as_ref().filter(|entry| entry.is_folder())
    }
    let mut gone: BTreeMap<&Path, &Entry> = effects
        .iter()
        .filter(|effect| folder(&effect.after).is_none())
        .filter_map(|effect| Some((&*effect.path, folder(&effect.before)?)))
        .collect();
    let identity = |entry: &Option<Entry>| entry.as_ref().filter(|entry| !entry.is_folder())?.identity;
    let old_names: HashMap<_, _> =
        effects.iter().filter_map(|effect| Some((identity(&effect.before)?, &*effect.path))).collect();
    let mut by_time = HashMap::<_, Vec<_>>::new();
    gone.iter().for_each(|(path, entry)| by_time.entry(entry.modified).or_default().push(*path));

    let (mut renamed, mut old_name_of) = (HashMap::new(), HashMap::<&Path, &Path>::new());
    let new = || effects.iter().enumerate().filter(|(_, effect)| folder(&effect.before).is_none());
    // Folders that were made together have the same time, so that is only asked of those that are left over.
    for (asks_time, (index, effect)) in [false, true].into_iter().flat_map(|pass| repeat(pass).zip(new())) {
        let path = &*effect.path;
        let Some(after) = folder(&effect.after).filter(|_| !old_name_of.contains_key(path)) else { continue };
        let inside = effects[index + 1..].iter().take_while(|other| other.path.starts_with(path));
        let by_file = inside.filter_map(|file| {
            let (old, rest) = (old_names.get(&identity(&file.after)?)?, file.path.strip_prefix(path).ok()?);
            old.ancestors().nth(rest.components().count()).filter(|_| old.ends_with(rest))
        });
        let by_parent = path.parent().and_then(|parent| Some(old_name_of.get(parent)?.join(path.file_name()?)));
        let same_time = by_time.get(&after.modified).filter(|_| asks_time).into_iter().flatten().copied();
        let owner = |entry: &Entry| entry.owner().unwrap_or_else(metadata::own);
        let found = by_parent.as_deref().into_iter().chain(by_file).chain(same_time).find_map(|old| {
            gone.get_key_value(old).filter(|(_, before)| owner(before) == owner(after)).map(|(old, _)| *old)
        });
        if let Some(old) = found {
            gone.remove(old);
            old_name_of.insert(path, old);
            renamed.insert(old, index);
        }
    }
    renamed
}
