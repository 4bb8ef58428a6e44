//! A file or folder that the procedure uses has moved.
//!
//! Replay cannot tell a move from a look-alike, because it shows the old cases the old files at the new place. So a
//! matching name counts for nothing: it must be the same inode, or the same content arrived since the last good run.

use std::{
    collections::VecDeque,
    fs::{self, Metadata},
    path::{Path, PathBuf},
};

use daylily_core::{
    cancel::CancelToken,
    case::Case,
    files::{BlobId, Capture, Entry, Identity, Move},
    procedure::Bundle,
    review::{Author, CaseResult, Change, Verdict},
    run::Obstacle,
};

use super::{Candidate, Evidence, ProofNeeded, Suggestions, rewrite};
use crate::{Host, host::within, replay::Replay, sandbox::mount_points, staging::entries};

const MAX_SEARCHED: usize = 300_000;

pub(super) fn suggest(evidence: &Evidence<'_>, _: &CancelToken) -> Suggestions {
    let host = evidence.host;
    let mut found = Suggestions::default();
    let (mut moves, mut reasons) = (Vec::<Move>::new(), Vec::new());
    for path in missing(evidence) {
        let Some(case) = evidence.successes().find(|case| case.snapshot.entries.contains_key(path.as_path())) else {
            continue;
        };
        if moves.iter().any(|moved| path.starts_with(&moved.from)) {
            continue;
        }
        match locate(host, case, &path) {
            Ok((moved, [title, proof])) => {
                reasons.insert(moves.len(), title);
                reasons.push(proof);
                moves.push(moved);
            }
            Err(finding) => found.findings.push(finding),
        }
    }
    if moves.is_empty() {
        return found;
    }
    found.findings.extend(reasons[..moves.len()].iter().cloned());
    let Some(bundles) = rewrite::candidates(host, evidence.live(), &moves) else {
        found.findings.push("The new name holds characters that are not safe to put into a script unseen.".to_owned());
        return found;
    };
    let candidate = |bundle| Candidate {
        moves: moves.clone(),
        ..Candidate::new(bundle, ProofNeeded::FixesAndKeeps, reasons.clone())
    };
    found.candidates.extend(bundles.into_iter().map(candidate));
    found
}

/// Follows the folder that a procedure's files arrive in. When that moves no run fails, because none starts.
pub fn follow_trigger(
    host: &Host,
    live: &Bundle,
    cases: &[Case],
    cancel: &CancelToken,
) -> Option<(Change, Vec<CaseResult>)> {
    let folder = live.manifest().on.file.as_ref()?.folder(&host.home);
    let is_from_there = |case: &&Case| case.trigger.file().is_some_and(|file| file.starts_with(&folder));
    let case = cases.iter().rev().filter(is_from_there).find(|case| case.result.succeeded())?;
    // The folder itself is on record only if it is granted. Otherwise the last file must have gone along with it.
    let known =
        [folder.as_path(), case.trigger.file()?].into_iter().find(|path| case.snapshot.entries.contains_key(*path))?;
    let (moved, reasons) = locate(host, case, known).ok().filter(|(moved, _)| folder.starts_with(&moved.from))?;
    let moves = vec![moved];
    rewrite::candidates(host, live, &moves)?.into_iter().filter(|bundle| bundle != live).find_map(|bundle| {
        let change = Change { bundle, author: Author::TriggerRepair, reasons: reasons.to_vec(), moves: moves.clone() };
        let results = Replay { host, live: Some(live), change: &change, cancel }.all(cases);
        (Verdict::of(&results, &[]) == Verdict::Passed).then_some((change, results))
    })
}

/// Outermost first.
fn missing(evidence: &Evidence<'_>) -> Vec<PathBuf> {
    let failure = evidence.failure;
    let roots = failure.snapshot.roots.iter().filter(|root| root.capture == Capture::Missing);
    let roots = roots.filter(|root| failure.trigger.file() != Some(&root.named)).map(|root| &root.real);
    let reached_for = evidence.obstacles.iter().filter_map(|obstacle| match obstacle {
        Obstacle::Missing { path } => Some(path),
        _ => None,
    });
    let mut paths: Vec<_> =
        roots.chain(reached_for).map(|path| path.to_path_buf()).filter(|path| !path.exists()).collect();
    paths.sort();
    paths.dedup();
    paths
}

/// The move, said in a sentence and then proved in one; or else what to tell the user.
fn locate(host: &Host, case: &Case, path: &Path) -> Result<(Move, [String; 2]), String> {
    let name = host.short(path);
    let root = case.snapshot.roots.iter().find(|root| path.starts_with(&root.real));
    if let Some(mount) =
        root.and_then(|root| root.mount.as_ref()).filter(|mount| !mount_points().contains(&mount.to_path_buf()))
    {
        return Err(format!(
            "{name} has not moved: nothing is mounted at {mount}. To wait for it, add it to `mounts` under [requires]."
        ));
    }
    let entry = &case.snapshot.entries[path];
    let found_at = |found: PathBuf, how: &str| {
        let moved = whole_move(path, &found);
        let title = format!("{} has moved to {}.", host.short(&moved.from), host.short(&moved.to));
        Ok((moved, [title, format!("{} is {how} the {name} that {} used.", host.short(&found), case.task)]))
    };
    let mut copies = Vec::new();
    for (found, metadata) in search(host, path).filter(|(_, metadata)| metadata.is_dir() == entry.is_folder()) {
        let identity = Identity::of(&found, &metadata);
        // Without a time of birth, an equal inode may have been reused.
        if entry.identity == Some(identity)
            && (identity.born.is_some() || has_content_of(case, path, &found, &metadata))
        {
            return found_at(found, "the same inode as");
        }
        let is_new = identity.born.is_some_and(|born| born > case.snapshot.taken_at);
        if is_new && has_content_of(case, path, &found, &metadata) {
            copies.push(found);
        }
    }
    match <[_; 1]>::try_from(copies) {
        Ok([copy]) => found_at(copy, "new, and equal byte for byte to"),
        Err(copies) if copies.is_empty() => Err(format!("{name} is gone, and was not found anywhere else.")),
        Err(copies) => {
            let copies = daylily_core::words::list(copies.iter().map(|copy| host.short(copy)));
            Err(format!("{name} is gone. Any of these could be it: {copies}."))
        }
    }
}

/// Outwards from where the path was. What is in a bin has been deleted, not moved.
fn search(host: &Host, missing: &Path) -> impl Iterator<Item = (PathBuf, Metadata)> + use<> {
    let protected = host.protected();
    let above = missing.ancestors().filter(|folder| folder.is_dir());
    let mut starts: Vec<_> = above
        .enumerate()
        .filter(|(rank, folder)| folder.starts_with(&host.home) || (*rank == 0 && !host.home.starts_with(folder)))
        .map(|(_, folder)| folder.to_owned())
        .collect();
    if !starts.contains(&host.home) {
        starts.push(host.home.clone());
    }
    let (mut unstarted, mut found) = (starts.clone().into_iter(), VecDeque::new());
    let mut folders = VecDeque::new();
    let next = move || {
        while found.is_empty() {
            let folder: PathBuf = folders.pop_front().or_else(|| unstarted.next())?;
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
                let is_skipped =
                    name.starts_with(".Trash") || ["Trash", ".cache", ".git", "node_modules"].contains(&&*name);
                let Some(metadata) = entry.metadata().ok().filter(|_| !is_skipped && !within(&path, &protected)) else {
                    continue;
                };
                folders.extend((metadata.is_dir() && !starts.contains(&path)).then(|| path.clone()));
                found.push_back((path, metadata));
            }
        }
        found.pop_front()
    };
    std::iter::from_fn(next).take(MAX_SEARCHED)
}

/// Whether every file that was at or below `was` is at the same place below `now`, and there was something in them.
fn has_content_of(case: &Case, was: &Path, now: &Path, metadata: &Metadata) -> bool {
    let moved = Move { from: was.into(), to: now.into() };
    let after_run = |path: &Path, entry: &Entry| match case.result.effects.iter().find(|effect| *effect.path == *path) {
        Some(effect) => effect.after.clone(),
        None => Some(entry.clone()),
    };
    let files = case.snapshot.under(was).filter_map(|(path, entry)| Some((moved.apply(path), after_run(path, entry)?)));
    let mut files = files.filter(|(_, entry)| entry.size() > 0).peekable();
    let is_same = |(path, entry): (daylily_core::files::FilePath, Entry)| {
        path.metadata().is_ok_and(|found| found.len() == entry.size())
            && entries::open(&path).and_then(BlobId::of_stream).ok() == entry.blob()
    };
    !metadata.is_symlink() && files.peek().is_some() && files.all(is_same)
}

/// If a file went along with its folder, the move is the folder's.
fn whole_move(mut from: &Path, mut to: &Path) -> Move {
    while let (Some(from_folder), Some(to_folder)) = (from.parent(), to.parent())
        && from.file_name() == to.file_name()
        && !from_folder.exists()
    {
        (from, to) = (from_folder, to_folder);
    }
    Move { from: from.into(), to: to.into() }
}
