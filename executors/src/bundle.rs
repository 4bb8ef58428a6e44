//! Between a procedure's folder and its [`Bundle`].

use std::{
    collections::BTreeMap,
    fs::{self, File, Metadata},
    io,
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::Path,
};

use daylily_core::{
    files::{Blobs, FilePath},
    procedure::{Bundle, BundleFile, MANIFEST_FILE, SKILL_FILE},
    toml::{TomlError, TomlFile},
    units::Size,
};
use walkdir::WalkDir;

use crate::{Context, ExecError};

const MAX_FILES: usize = 2_000;
const MAX_SIZE: Size = Size::mebibytes(32);
/// Larger files are taken for data, and not searched or edited.
const MAX_SCRIPT_SIZE: Size = Size::mebibytes(1);

#[derive(Debug, thiserror::Error)]
pub enum BundleError {
    #[error(transparent)]
    Manifest(#[from] TomlError),
    #[error(transparent)]
    Folder(#[from] ExecError),
}

/// What editors and tools leave in a folder, which is no part of a procedure.
pub fn is_clutter(path: &Path) -> bool {
    path.iter().map(|name| name.to_string_lossy()).any(|name| {
        ["__pycache__", ".git", ".DS_Store", ".mypy_cache", ".ruff_cache"].contains(&&*name)
            || ["~", ".swp", ".swx", ".swo"].iter().any(|ending| name.ends_with(ending))
            || [".#", "#", ".daylily-"].iter().any(|start| name.starts_with(start))
    })
}

/// Links are followed, so that what they lead to is versioned too.
pub fn read(folder: &Path, blobs: &dyn Blobs) -> Result<Bundle, BundleError> {
    assemble(files_in(folder, blobs, |_, _| ())?, &folder.join(MANIFEST_FILE), blobs)
}

/// `note` hears of each file and folder.
pub fn files_in(
    folder: &Path,
    blobs: &dyn Blobs,
    mut note: impl FnMut(&Path, &Metadata),
) -> Result<BTreeMap<FilePath, BundleFile>, BundleError> {
    let (mut files, mut size) = (BTreeMap::new(), 0);
    note(folder, &folder.metadata().trying_on("read", folder)?);
    let entries = WalkDir::new(folder).min_depth(1).follow_links(true).into_iter();
    for entry in entries.filter_entry(|entry| !is_clutter(entry.file_name().as_ref())) {
        let entry = match entry {
            // An editor's lock is a link that leads nowhere.
            Err(error) if error.path().and_then(Path::file_name).is_some_and(|name| is_clutter(name.as_ref())) => {
                continue;
            }
            other => other.trying_on("read", folder)?,
        };
        let metadata = entry.metadata().trying_on("read", entry.path())?;
        note(entry.path(), &metadata);
        let (true, Ok(name)) = (metadata.is_file(), entry.path().strip_prefix(folder)) else { continue };
        size += metadata.len();
        if files.len() == MAX_FILES || size > MAX_SIZE.0 {
            return Err(ExecError::Refused(format!(
                "{} holds over {MAX_FILES} files or {MAX_SIZE}; keep data and environments elsewhere, and grant them",
                folder.display()
            ))
            .into());
        }
        let stored = File::open(entry.path()).and_then(|mut file| blobs.put_file(&mut file));
        let (blob, _) = stored.trying_on("read", entry.path())?;
        files.insert(name.into(), BundleFile { blob, executable: metadata.mode() & 0o100 != 0 });
    }
    Ok(files)
}

/// `manifest` is what errors call that file. A skill's folder need not have one.
pub fn assemble(
    files: BTreeMap<FilePath, BundleFile>,
    manifest: &Path,
    blobs: &dyn Blobs,
) -> Result<Bundle, BundleError> {
    let bytes = match files.get(Path::new(MANIFEST_FILE)) {
        None if files.contains_key(Path::new(SKILL_FILE)) => Vec::new(),
        file => file
            .ok_or(io::ErrorKind::NotFound.into())
            .and_then(|file| blobs.get(file.blob))
            .trying_on("read", manifest)?,
    };
    Ok(Bundle::new(files, &TomlFile::new(&manifest.display().to_string(), &bytes)?)?)
}

/// The bundle with each text file put through `edit`.
pub fn edited(bundle: &Bundle, blobs: &dyn Blobs, edit: impl Fn(&Path, &str) -> String) -> Result<Bundle, BundleError> {
    let mut files = bundle.files().clone();
    for (path, text) in texts(bundle, blobs) {
        let blob = blobs.put(edit(path, &text).as_bytes()).trying_on("store", path)?;
        files.entry(path.clone()).and_modify(|file| file.blob = blob);
    }
    assemble(files, MANIFEST_FILE.as_ref(), blobs)
}

pub fn texts<'a>(bundle: &'a Bundle, blobs: &'a dyn Blobs) -> impl Iterator<Item = (&'a FilePath, String)> {
    bundle.files().iter().filter_map(|(path, file)| {
        let bytes = blobs.get(file.blob).ok().filter(|bytes| bytes.len() as u64 <= MAX_SCRIPT_SIZE.0)?;
        Some((path, String::from_utf8(bytes).ok()?))
    })
}

pub fn write_out(bundle: &Bundle, folder: &Path, blobs: &dyn Blobs) -> io::Result<()> {
    let _no_spawning = crate::sandbox::SPAWNING.read();
    for (name, file) in bundle.files() {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        let mode = if file.executable { 0o755 } else { 0o644 };
        io::copy(
            &mut blobs.open(file.blob)?,
            &mut File::options().write(true).create_new(true).mode(mode).open(path)?,
        )?;
    }
    Ok(())
}
