//! Making a script follow a move. No way is right for every script, so each is tried, and replay decides.

use std::path::{Path, PathBuf};

use daylily_core::{files::Move, procedure::Bundle};

use crate::{Host, bundle};

/// The bundle rewritten in each way that gives another result. `None` if a new name is not safe in a script.
pub fn candidates(host: &Host, live: &Bundle, moves: &[Move]) -> Option<Vec<Bundle>> {
    if !moves.iter().all(|moved| moved.to.to_str().is_some() && is_inert(&host.short(&moved.to))) {
        return None;
    }
    let mut bundles = Vec::new();
    for rewrite in [follow_move, follow_move_escaping_spaces, follow_move_in_pieces] {
        let edit = |_: &Path, text: &str| moves.iter().fold(text.to_owned(), |text, moved| rewrite(host, &text, moved));
        bundles.extend(bundle::edited(live, &*host.blobs, edit).ok().filter(|bundle| !bundles.contains(bundle)));
    }
    Some(bundles)
}

/// Rewrites the path wherever a text spells it whole: absolute, or from the home in the usual ways.
pub(crate) fn follow_move(host: &Host, text: &str, moved: &Move) -> String {
    let mut text = replace_whole(text, &moved.from.to_string(), &moved.to.to_string());
    let Ok(from) = moved.from.strip_prefix(&host.home) else { return text };
    for home in ["~", "$HOME", "${HOME}", "\"$HOME\""] {
        let to = moved
            .to
            .strip_prefix(&host.home)
            .map_or_else(|_| moved.to.to_string(), |to| format!("{home}/{}", to.display()));
        text = replace_whole(&text, &format!("{home}/{}", from.display()), &to);
    }
    text
}

/// Also where a script builds the path from parts, as in `home / "finance" / "rules"` or `$base/rules`.
fn follow_move_in_pieces(host: &Host, original: &str, moved: &Move) -> String {
    let shared = moved.from.iter().zip(moved.to.iter()).take_while(|(from, to)| from == to).count();
    let [from, to] =
        [&moved.from, &moved.to].map(|path| path.iter().skip(shared).collect::<PathBuf>().display().to_string());
    // The paths that are already rewritten are set aside, in case the new name contains the old one.
    let [whole, short] =
        [moved.to.to_string(), moved.to.strip_prefix(&host.home).unwrap_or(&moved.to).display().to_string()];
    let mut text = follow_move(host, original, moved).replace(&whole, "\0W").replace(&format!("/{short}"), "\0S");
    let [old_parts, new_parts] = [&moved.from, &moved.to].map(|path| {
        path.strip_prefix(&host.home)
            .unwrap_or(path)
            .iter()
            .map(|part| part.to_string_lossy().into_owned())
            .collect::<Vec<_>>()
    });
    for (quote, joint) in [('"', " / "), ('"', "/"), ('"', ", "), ('\'', " / "), ('\'', "/"), ('\'', ", ")] {
        let joined =
            |parts: &[String]| parts.iter().map(|part| format!("{quote}{part}{quote}")).collect::<Vec<_>>().join(joint);
        if old_parts.len() > 1 && text.contains(&joined(&old_parts)) {
            return follow_move(host, &original.replace(&joined(&old_parts), &joined(&new_parts)), moved);
        }
    }
    for before in ["\"", "'", "/"] {
        text = replace_whole(&text, &format!("{before}{from}"), &format!("{before}\0P"));
    }
    text.replace("\0P", &to).replace("\0S", &format!("/{short}")).replace("\0W", &whole)
}

/// For a shell script that does not quote the path.
fn follow_move_escaping_spaces(host: &Host, text: &str, moved: &Move) -> String {
    let escaped = Move { from: moved.from.clone(), to: PathBuf::from(moved.to.to_string().replace(' ', "\\ ")).into() };
    let name = moved.from.file_name().unwrap_or_default().to_string_lossy();
    let is_quoted = |line: &str| {
        line.rfind(&*name)
            .is_some_and(|end| ['"', '\''].iter().any(|quote| line[..end].matches(*quote).count() % 2 == 1))
    };
    text.split_inclusive('\n')
        .map(|line| follow_move(host, line, if is_quoted(line) { moved } else { &escaped }))
        .collect()
}

/// Replaces `from` where it is a whole word.
fn replace_whole(text: &str, from: &str, to: &str) -> String {
    let (mut replaced, mut done) = (String::new(), 0);
    for (start, _) in text.match_indices(from) {
        let end = start + from.len();
        let continues_before = from.starts_with(is_part_of_name) && text[..start].ends_with(is_part_of_name);
        if !continues_before && !text[end..].starts_with(is_part_of_name) {
            replaced.extend([&text[done..start], to]);
            done = end;
        }
    }
    replaced + &text[done..]
}

fn is_part_of_name(character: char) -> bool {
    character.is_alphanumeric() || "_-.".contains(character)
}

/// Whether a name can be put into any script, in any quoting, and stay a name.
pub fn is_inert(name: &str) -> bool {
    name.chars().all(|character| is_part_of_name(character) || " /+@,~".contains(character))
}
