//! Files that a program keeps only while it works on another.

use std::path::Path;

/// The endings that browsers and download tools give a file until it is whole, and those of their notes on it.
pub const UNFINISHED_ENDINGS: [&str; 23] = [
    ".part",
    ".partial",
    ".filepart",
    ".dlpart",
    ".dtapart",
    ".part.met",
    ".download",
    ".crdownload",
    ".opdownload",
    ".fdmdownload",
    ".downloading",
    ".incomplete",
    ".crswap",
    ".aria2",
    ".bt.td",
    ".xltd",
    ".dctmp",
    ".ytdl",
    ".!qB",
    ".!ut",
    ".!bt",
    ".!sync",
    ".bc!",
];
/// Of the lock files of Microsoft Office, LibreOffice and Emacs.
const LOCK_BEGINNINGS: [&str; 3] = ["~$", ".~lock.", ".#"];
/// Of other lock files, of temporary files and of editors' backups.
const SCRATCH_ENDINGS: [&str; 11] =
    [".lock", ".lck", ".laccdb", ".idlk", ".dwl", ".dwl2", ".tmp", ".temp", ".swp", "~", "#"];

/// Whether the file is a download that is not whole yet.
pub fn is_unfinished(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // yt-dlp numbers the pieces of a stream.
    name.contains(".part-Frag") || UNFINISHED_ENDINGS.iter().any(|ending| strip_ending(&name, ending).is_some())
}

/// For the name of a lock or temporary file, the same name with a plain character in place of what marks it as one.
pub fn without_scratch_mark(name: &str) -> Option<String> {
    let begun = LOCK_BEGINNINGS.iter().find_map(|beginning| name.strip_prefix(beginning));
    let ended = SCRATCH_ENDINGS.iter().find_map(|ending| Some((strip_ending(name, ending)?, ending)));
    let ended = ended.map(|(stem, ending)| format!("{stem}{}", if ending.starts_with('.') { "._" } else { "_" }));
    begun.map(|rest| format!("{}{rest}", if name.starts_with('.') { "._" } else { "_" })).or(ended)
}

fn strip_ending<'a>(name: &'a str, ending: &str) -> Option<&'a str> {
    let (stem, rest) = name.split_at_checked(name.len().checked_sub(ending.len())?)?;
    rest.eq_ignore_ascii_case(ending).then_some(stem)
}
