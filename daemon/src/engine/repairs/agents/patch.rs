//! Applying a patch to a copy of a bundle, among the blobs. Nothing here touches the user's folder.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    path::Path,
};

use daylily_control::repairs::objection_to_draft;
use daylily_core::{
    files::Blobs,
    procedure::{Bundle, BundleFile, MANIFEST_FILE},
    units::Size,
    words::{excerpt, visible},
};
use daylily_executors::{Context, bundle};
use daylily_signal_schema::{REDACTED, redact};

use crate::{
    Result,
    api::{NewFile, Patch},
    error::refuse,
};

const MAX_FILES: usize = 50;
const MAX_SIZE: Size = Size::mebibytes(1);
const MAX_PATH_BYTES: usize = 255;

pub fn apply(patch: &Patch, live: &Bundle, blobs: &dyn Blobs) -> Result<Bundle> {
    apply_to(patch, Some(live), blobs)
}

/// Without a live version, the patch holds a whole new procedure.
pub(super) fn apply_to(patch: &Patch, live: Option<&Bundle>, blobs: &dyn Blobs) -> Result<Bundle> {
    check_form(patch)?;
    let mut files = live.map(|live| live.files().clone()).unwrap_or_default();
    for path in &patch.delete {
        if files.remove(Path::new(path)).is_none() {
            refuse!("{path} cannot be deleted: the live version has no such file");
        }
    }
    for NewFile { path: name, content } in &patch.write {
        let path = Path::new(name);
        if let Some(other) =
            files.keys().find(|other| ***other != *path && (other.starts_with(path) || path.starts_with(other)))
        {
            refuse!("{name} and {other} cannot both be files");
        }
        let old = files.get(path);
        let was = old.map(|old| blobs.get(old.blob)).transpose().trying_on("read", path)?.unwrap_or_default();
        let content = unredacted(name, content, &String::from_utf8_lossy(&was))?;
        let executable = old.map_or_else(|| content.starts_with("#!"), |old| old.executable);
        let blob = blobs.put(content.as_bytes()).trying_on("store", path)?;
        files.insert(path.into(), BundleFile { blob, executable });
    }
    let patched = bundle::assemble(files, MANIFEST_FILE.as_ref(), blobs)?;
    check_effect(&patched, live).map(|()| patched)
}

fn check_form(patch: &Patch) -> Result<()> {
    let size: usize = patch.write.iter().map(|file| file.content.len()).sum();
    if patch.write.len() + patch.delete.len() > MAX_FILES || size as u64 > MAX_SIZE.0 {
        refuse!("a patch holds at most {MAX_FILES} files and {MAX_SIZE}");
    }
    let mut seen = HashSet::new();
    for path in patch.write.iter().map(|file| &file.path).chain(&patch.delete) {
        let problem = if path.len() > MAX_PATH_BYTES {
            format!("it is longer than {MAX_PATH_BYTES} bytes")
        } else if path.split('/').any(|part| ["", ".", "..", "~"].contains(&part)) {
            "a path is relative to the procedure's folder, without `.` or `..`, like lib/main.py".to_owned()
        } else if path.contains('\t') || visible(path) != *path {
            "it holds a control character".to_owned()
        } else if bundle::is_clutter(path.as_ref()) {
            "what editors and tools leave in a folder is no part of a procedure".to_owned()
        } else if !seen.insert(path) {
            "it is named twice".to_owned()
        } else {
            continue;
        };
        refuse!("{:?} cannot be patched: {problem}", excerpt(path, 80));
    }
    Ok(())
}

fn check_effect(patched: &Bundle, live: Option<&Bundle>) -> Result<()> {
    if Some(patched) == live {
        refuse!("the patch changes nothing");
    }
    if live.is_none_or(|live| live.manifest().sandbox) && !patched.manifest().sandbox {
        refuse!("a patch cannot set sandbox = false; only the user can, by editing the folder");
    }
    if let Some(why) = objection_to_draft(patched, live) {
        refuse!("{why}");
    }
    Ok(())
}

/// The agent was shown `was` redacted. Each line that it left as it was shown gets its secret back.
fn unredacted(path: &str, content: &str, was: &str) -> Result<String> {
    if !content.contains(REDACTED) {
        return Ok(content.to_owned());
    }
    let (shown, mut originals) = (redact(was), HashMap::<_, VecDeque<_>>::new());
    for (line, original) in shown.split('\n').zip(shown_as_lines(was)) {
        originals.entry(line).or_default().push_back(original);
    }
    let mut lines = Vec::new();
    for (line, number) in content.split('\n').zip(1..) {
        match line.contains(REDACTED).then(|| originals.get_mut(line)?.pop_front()) {
            None => lines.push(line.to_owned()),
            Some(Some(original)) => lines.push(original),
            Some(None) => refuse!(
                "line {number} of {path} holds {REDACTED} and is no line of the live file; \
                 keep such a line exactly as it was shown, or write it without that"
            ),
        }
    }
    // Lines that look alike are told apart by their order, which says nothing once one of them is gone.
    let is_partly_kept =
        |line: &&str| line.contains(REDACTED) && originals.get(*line).is_some_and(|left| !left.is_empty());
    if let Some(shown) = content.split('\n').find(is_partly_kept) {
        refuse!("several lines of {path} were shown as {:?}; keep all of them or none", excerpt(shown, 80));
    }
    Ok(lines.join("\n"))
}

/// Returns the part of `text` that each line of its redacted form stands for. A private key's lines are shown as one.
fn shown_as_lines(text: &str) -> Vec<String> {
    let (mut lines, mut parts) = (text.split('\n'), Vec::new());
    while let Some(first) = lines.next() {
        let mut part = vec![first];
        // A secret that is still open takes the line break with it.
        let is_open = |last: &str| !redact(&format!("{first}\n{last}\n")).ends_with('\n');
        let mut last = "";
        while is_open(last)
            && let Some(next) = lines.next()
        {
            part.push(next);
            last = next;
        }
        parts.push(part.join("\n"));
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_that_spans_lines_comes_back_whole() {
        let key = "-----BEGIN PRIVATE KEY-----\nS3CR3T\n-----END PRIVATE KEY-----";
        let was = format!("cat <<END\n{key}\nEND\nkey = `{key}`\nAuthorization:\n Basic S3CR3T\n");
        assert_eq!(unredacted("a", &format!("{}new", redact(&was)), &was).unwrap(), format!("{was}new"));
    }
}
