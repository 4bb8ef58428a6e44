//! Which banned paths a task may be let into, and what stays hidden when it is.

use std::path::{Path, PathBuf};

use daylily_core::{chat::UserMessage, files::UserPath, preferences::Binding};
use daylily_language::rules::conditions_in;

use crate::delegation::grants::granting_sentences;

/// What a task with these real paths needs of the ban's exception. A grant around the banned path shows no need.
pub fn exceptions_needed(ban: &Binding, granted: &[PathBuf], real: impl Fn(&UserPath) -> PathBuf) -> Vec<PathBuf> {
    let Binding::NeverTouchUnasked { path, exceptions } = ban else { return Vec::new() };
    let (banned, exceptions): (_, Vec<_>) = (real(path), exceptions.iter().map(&real).collect());
    let needed = |grant: &PathBuf| match exceptions.is_empty() || exceptions.iter().any(|it| grant.starts_with(it)) {
        true => vec![grant.clone()],
        false => exceptions.iter().filter(|exception| exception.starts_with(grant)).cloned().collect(),
    };
    granted.iter().filter(|grant| grant.starts_with(&banned)).flat_map(needed).collect()
}

/// Whether all of a grant lies under the ban, with no exception that the user could be asked for.
pub fn shuts_out(ban: &Binding, grant: &Path, real: impl Fn(&UserPath) -> PathBuf) -> bool {
    ban.banned_path().is_some_and(|banned| grant.starts_with(real(banned)))
        && exceptions_needed(ban, &[grant.to_owned()], real).is_empty()
}

/// What to hide so that of `banned` only the `open` paths are left. `entries` lists a folder.
pub fn hidden_around(
    banned: PathBuf,
    open: &[PathBuf],
    entries: &impl Fn(&Path) -> Option<Vec<PathBuf>>,
) -> Vec<PathBuf> {
    if open.contains(&banned) {
        return Vec::new();
    }
    match open.iter().any(|path| path.starts_with(&banned)).then(|| entries(&banned)).flatten() {
        Some(inside) => inside.into_iter().flat_map(|entry| hidden_around(entry, open, entries)).collect(),
        None => vec![banned],
    }
}

/// Adds the conditions in a message to those of earlier ones. To ask for a banned path by name lifts that ban.
pub fn add_conditions(conditions: &mut Vec<Binding>, message: &UserMessage) {
    let named: Vec<_> =
        granting_sentences(message.granting_text()).flat_map(daylily_core::files::paths_named_in).flatten().collect();
    conditions.retain(|earlier| earlier.banned_path().is_none_or(|path| !named.contains(path)));
    for condition in conditions_in(&message.text) {
        if !conditions.contains(&condition) {
            conditions.push(condition);
        }
    }
}

/// What a ban means for a run outside the sandbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unguarded {
    Allowed,
    Ask,
    Refused,
}

/// `answer` is what the user has said for this version. By starting it themselves, they can take a no back.
pub fn unguarded(is_related: bool, answer: Option<bool>, is_by_hand: bool) -> Unguarded {
    match answer {
        _ if is_related => Unguarded::Refused,
        Some(true) => Unguarded::Allowed,
        Some(false) if !is_by_hand => Unguarded::Refused,
        _ => Unguarded::Ask,
    }
}

/// Whether one of a procedure's texts has the path, after whatever stands for the home.
pub fn is_named_in(texts: &[String], banned: &Path, home: &Path) -> bool {
    let path = Path::new("/").join(banned.strip_prefix(home).unwrap_or(banned));
    let path = path.to_string_lossy();
    let goes_on = |rest: &str| rest.starts_with(|c: char| c.is_alphanumeric() || "-_".contains(c));
    texts.iter().any(|text| text.split(&*path).skip(1).any(|rest| !goes_on(rest)))
}
