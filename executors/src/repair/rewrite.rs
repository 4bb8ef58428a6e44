//! Making a script follow a move. No way is right for every script, so each is tried, and replay decides.

use std::path::{Path, PathBuf};

use daylily_core::{files::Move, procedure::Bundle};

use crate::{Host, bundle};

const HOMES: [&str; 4] = ["~", "$HOME", "${HOME}", "\"$HOME\""];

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
pub fn follow_move(host: &Host, text: &str, moved: &Move) -> String {
    let is_whole = |before: &str, after: &str| !ends_in_a_path(before) && !after.starts_with(is_part_of_name);
    let mut text = replace_where(text, &moved.from.to_string(), &moved.to.to_string(), is_whole);
    let Ok(from) = moved.from.strip_prefix(&host.home) else { return text };
    for home in HOMES {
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
    // NUL marks what is set aside below. A file that holds one is data, such as UTF-16.
    if original.contains('\0') {
        return follow_move(host, original, moved);
    }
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

/// Replaces `from` where no more of a name follows it.
fn replace_whole(text: &str, from: &str, to: &str) -> String {
    replace_where(text, from, to, |_, after| !after.starts_with(is_part_of_name))
}

/// `fits` is given all that comes before an occurrence, and all that comes after it.
pub fn replace_where(text: &str, from: &str, to: &str, fits: impl Fn(&str, &str) -> bool) -> String {
    let (mut replaced, mut done) = (String::new(), 0);
    for (start, _) in text.match_indices(from) {
        let end = start + from.len();
        if fits(&text[..start], &text[end..]) {
            replaced.extend([&text[done..start], to]);
            done = end;
        }
    }
    replaced + &text[done..]
}

/// Whether a `/` after this goes on with a path. After `-I`, `\n`, a colour's code or words in Chinese, it starts one.
fn ends_in_a_path(text: &str) -> bool {
    let (rest, word) = text.split_at(text.trim_end_matches(is_part_of_name).len());
    let is_folder = word.is_ascii()
        && word.starts_with(|first: char| first.is_alphabetic() || first == '.')
        && !rest.ends_with(['\\', '[']);
    is_folder || (!word.is_empty() && rest.ends_with('/')) || HOMES.iter().any(|home| text.ends_with(home))
}

fn is_part_of_name(character: char) -> bool {
    character.is_alphanumeric() || "_-.".contains(character)
}

/// Whether a name can be put into any script, in any quoting, and stay a name.
pub fn is_inert(name: &str) -> bool {
    name.chars().all(|character| is_part_of_name(character) || " /+@,~".contains(character))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(rewrite: fn(&Host, &str, &Move) -> String, text: &str) -> String {
        let moved = Move { from: Path::new("/data").into(), to: Path::new("/new").into() };
        rewrite(&crate::mock::host("/home/me".as_ref()), text, &moved)
    }

    #[test]
    fn a_path_that_only_ends_like_the_moved_one_stays() {
        let others = r#"/srv/data /2027/data out/data ./data ~/data $base/data "$HOME"/data https://a.example/data"#;
        assert_eq!(rewritten(follow_move, others), others);
        let own = "/data/a '/data' -I/data ${A:-/data} file:///data a\\n/data \u{1b}[1m/data 读取/data";
        assert_eq!(rewritten(follow_move, own), own.replace("/data", "/new"));
    }

    #[test]
    fn utf16_is_left_as_it_is() {
        assert_eq!(rewritten(follow_move_in_pieces, "\0W\0S\0P"), "\0W\0S\0P");
    }
}
