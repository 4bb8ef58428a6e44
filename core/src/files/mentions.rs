//! Paths in the middle of a sentence.

use super::UserPath;

/// How many words a path with spaces in it may have.
const MOST_WORDS: usize = 4;
/// How far a path is looked for from its start. Each of its characters may end a reading, so the cost is the square.
const MOST_BYTES: usize = 1024;

/// For each path that a text names, the ways to read it, the likeliest first. Nothing marks where a path ends:
/// `~/My Documents` has a space in it, and Chinese puts none after one.
pub fn paths_named_in(text: &str) -> Vec<Vec<UserPath>> {
    let is_boundary = |c: char| c.is_whitespace() || "\"'`(“‘:=".contains(c) || ('\u{3000}'..).contains(&c);
    let starts = text
        .match_indices(['~', '/'])
        .map(|(at, _)| at)
        .filter(|at| text[..*at].chars().next_back().is_none_or(is_boundary));
    let (mut paths, mut taken) = (Vec::new(), 0);
    for start in starts {
        let near = &text[start..text.floor_char_boundary(start + MOST_BYTES)];
        let rest = near.split(|c: char| "\"`“”’\n，。；、".contains(c)).next().unwrap_or_default();
        let word = rest.split(' ').next().unwrap_or_default();
        let is_path = word.starts_with("~/")
            || (word.starts_with('/')
                && !word.starts_with("//")
                && word.trim_end_matches('/').matches('/').count() > 1);
        if start < taken || !is_path || word.contains(['*', '?', '<', '{', '$']) {
            continue;
        }
        taken = start + word.len();
        let word_ends = rest.match_indices(' ').map(|(at, _)| at).chain([rest.len()]).take(MOST_WORDS);
        let script_changes =
            word.char_indices().filter(|(at, c)| !c.is_ascii() && !word[..*at].ends_with('/')).map(|(at, _)| at);
        let readings =
            word_ends.chain(script_changes).map(|end| rest[..end].trim_end_matches(|c| ".,;:!?)'".contains(c)));
        paths.push(readings.filter_map(|reading| reading.parse().ok()).collect());
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_told_from_a_slash() {
        let read = |text| {
            paths_named_in(text)
                .iter()
                .map(|readings| readings.iter().map(ToString::to_string).collect::<Vec<_>>().join("|"))
                .collect::<Vec<_>>()
        };
        assert_eq!(read("Use 24/7 and/or /help at https://a.b/c/d"), [""; 0]);
        assert_eq!(read("Save to `~/My Files` or /mnt/a."), ["~/My|~/My Files", "/mnt/a"]);
        assert_eq!(read("放在~/tax里"), ["~/tax里|~/tax"]);
    }
}
