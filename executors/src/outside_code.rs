//! What a procedure's files refer to outside its folder.

use std::{
    collections::BTreeSet,
    env::split_paths,
    fs,
    path::{Path, PathBuf},
};

use daylily_core::{
    files::{UserPath, is_packaged},
    procedure::Bundle,
};
use walkdir::WalkDir;

use crate::{
    Host, bundle,
    requires::is_program,
    staging::{paths::outermost, toolchains::installation},
};

const SCRIPT_ENDINGS: [&str; 10] = ["sh", "bash", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "jar"];

fn words(host: &Host, bundle: &Bundle) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    for (_, text) in bundle::texts(bundle, &*host.blobs) {
        // An adopted job's old line is a record, and is not run.
        let text: String = text.split_inclusive('\n').filter(|line| !line.starts_with("crontab =")).collect();
        let text = text.replace("${HOME}", "~").replace("$HOME", "~");
        words.extend(
            text.split(|character: char| character.is_whitespace() || "\"'`!=;|(),[]".contains(character))
                .map(str::to_owned),
        );
    }
    words
}

/// The paths that the bundle's files spell out: absolute, or from the home.
pub(crate) fn named_paths(host: &Host, bundle: &Bundle) -> Vec<PathBuf> {
    words(host, bundle)
        .iter()
        .filter_map(|word| word.parse::<UserPath>().ok())
        .map(|path| path.resolve(&host.home))
        .collect()
}

/// Code that the procedure is granted, names or calls, and that can change without a review. The system's is left out.
pub fn outside_code(host: &Host, bundle: &Bundle) -> Vec<String> {
    let manifest = bundle.manifest();
    let granted = manifest.grants.read.iter().chain(&manifest.path).map(|path| path.resolve(&host.home));
    let holds_code = |root: &PathBuf| {
        WalkDir::new(root).max_depth(2).into_iter().flatten().take(500).any(|entry| is_code(entry.path()))
    };
    let named = named_paths(host, bundle).into_iter().filter(|path| is_code(path));

    let own_folders = split_paths(host.search_path())
        .filter(|folder| folder.starts_with(&host.home) && installation(folder, &host.home).is_empty());
    let (own_programs, words) =
        (own_folders.flat_map(|folder| fs::read_dir(folder).into_iter().flatten().flatten()), words(host, bundle));
    let called = own_programs
        .filter(|entry| entry.file_name().to_str().is_some_and(|name| words.contains(name)))
        .map(|entry| entry.path());

    let code = granted.filter(holds_code).chain(named).chain(called).filter(|path| !is_packaged(path));
    outermost(code).iter().map(|path| host.short(path)).collect()
}

pub(crate) fn is_code(path: &Path) -> bool {
    path.extension().map_or_else(
        || is_program(path),
        |ending| SCRIPT_ENDINGS.iter().any(|script| ending == *script) && path.is_file(),
    )
}
