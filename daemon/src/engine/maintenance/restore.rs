//! Going back to a backup. What is there is set aside, and nothing is touched before the backup has been checked.

use std::{fs, path::Path};

use daylily_executors::Context;
use daylily_store::Store;

use super::{
    backup::{self, LIST, OWN_FILES, STATE},
    damage::StoreFiles,
    tree::{self, Scratch},
};
use crate::{
    Clock, Error, Home, Result,
    api::{Backup, Restored},
    engine::shared::{BLOBS, DATABASE, Halt},
    error::refuse,
};

/// With no backup, the store starts empty. The caller holds the home's lock.
pub fn restore(home: &Home, from: Option<&Path>) -> Result<Restored> {
    let (files, copy) = (StoreFiles::of(home), home.state.join("restoring"));
    let _ = fs::remove_dir_all(&copy);
    let _scratch = Scratch(&copy);
    let backup = from.map(|from| fetch(from, &copy)).transpose()?;
    backup.iter().try_for_each(|backup| halt(&copy, backup))?;

    // A crash from here on leaves a home that asks for the restore again, and never a mix that seems whole.
    files.mark_damaged("a restore was cut short, so the store is not whole")?;
    let aside = (backup.is_some() || files.has_parts()).then(|| files.new_folder_aside()).transpose()?;
    if let Some(aside) = &aside {
        files.move_into(aside)?;
        if backup.is_some() {
            put_in_place(home, &copy, aside)?;
        }
    }
    files.clear_damage_mark()?;
    Ok(Restored { backup, set_aside: aside.map(Into::into), would_run: None })
}

/// It is the copy that is checked, so that what is put in place is what was checked.
fn fetch(from: &Path, copy: &Path) -> Result<Backup> {
    if !from.join(LIST).is_file() {
        refuse!("{} is not a folder that `daylily backup` made: it has no {LIST}", from.display());
    }
    tree::copy(from, copy).and_then(|()| backup::check(copy, from)).map_err(|error| {
        Error::Refused(format!("nothing was changed, because {} cannot be used: {error}", from.display()))
    })
}

/// The store does not know of the runs since the backup, and must not repeat them unasked.
fn halt(copy: &Path, backup: &Backup) -> Result<()> {
    let halt = Halt::new(Clock::from_environment()?.now(), Some(backup.made_at));
    Ok(Store::open(&copy.join(STATE).join(DATABASE))?.set_fact("", &halt)?)
}

fn put_in_place(home: &Home, copy: &Path, aside: &Path) -> Result<()> {
    // A file that is the same stays, and so does a link to it.
    let is_same =
        |name: &&str| fs::read(home.folder.join(name)).is_ok_and(|is| fs::read(copy.join(name)).ok() == Some(is));
    let names: Vec<_> = OWN_FILES.into_iter().filter(|name| !is_same(name)).collect();
    // They may be on another file system than the state, so they are copied.
    for name in names.iter().filter(|name| home.folder.join(name).exists()) {
        tree::copy(&home.folder.join(name), &aside.join(name))?;
    }
    tree::sync(aside)?;
    for name in names {
        let path = home.folder.join(name);
        if let Ok(found) = path.symlink_metadata() {
            let removed = if found.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) };
            removed.trying_on("replace", &path)?;
        }
        tree::copy(&copy.join(name), &path)?;
    }
    for part in [DATABASE, BLOBS] {
        fs::rename(copy.join(STATE).join(part), home.state.join(part)).trying_on("restore", home.state.join(part))?;
    }
    tree::sync(&home.folder).and_then(|()| tree::sync(&home.state))
}
