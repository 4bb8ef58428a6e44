//! Finds the paths in a sentence, whose spelling must survive the normalising of the words around them.

use crate::notes::words::is_han;

/// The word that stands for a path, or for a list of them.
pub const PATH: &str = "somepath";

const QUOTES: [(char, char); 7] =
    [('`', '`'), ('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’'), ('「', '」'), ('《', '》')];
const LIST_WORDS: [&str; 10] = ["", "and", "or", "nor", "&", "和", "或", "或者", "以及", "跟"];
/// Chinese puts no space after a path. These begin the rest of the sentence.
const AFTER_PATH: [&str; 19] = [
    "里的",
    "里面",
    "下的",
    "下面",
    "中的",
    "不要",
    "不许",
    "不准",
    "不能",
    "别碰",
    "别动",
    "这个",
    "是禁区",
    "除非",
    "除了",
    "之前",
    "直到",
    "和~",
    "和/",
];

/// The text with [`PATH`] for each list of paths, and those lists.
pub fn take_paths(text: &str) -> (String, Vec<Vec<String>>) {
    let (mut words, mut lists, mut since_path) = (String::new(), Vec::<Vec<String>>::new(), 0);
    let (mut rest, mut previous) = (text, ' ');
    while let Some(c) = rest.chars().next() {
        let may_start = !previous.is_ascii_alphanumeric() && !"/:.~".contains(previous);
        let Some((path, after)) = may_start.then(|| quoted(rest).or_else(|| bare(rest))).flatten() else {
            words.push(c);
            (rest, previous) = (&rest[c.len_utf8()..], c);
            continue;
        };
        let between = words[since_path..].trim_matches(|c: char| c.is_whitespace() || ",，、*-•".contains(c));
        match lists.last_mut().filter(|_| LIST_WORDS.contains(&between)) {
            Some(list) => {
                words.truncate(since_path);
                list.push(path);
            }
            None => {
                words.extend([" ", PATH, " "]);
                lists.push(vec![path]);
            }
        }
        (rest, previous, since_path) = (after, ' ', words.len());
    }
    (words.replace('*', ""), lists)
}

fn starts_path(text: &str) -> bool {
    let is_name = |name: &str| name.starts_with(|c: char| c.is_alphanumeric() || "._".contains(c));
    ["~/", "～/", "$HOME/"].iter().any(|home| text.starts_with(home)) || text.strip_prefix('/').is_some_and(is_name)
}

fn quoted(text: &str) -> Option<(String, &str)> {
    let (inside, close) = QUOTES.iter().find_map(|&(open, close)| Some((text.strip_prefix(open)?, close)))?;
    let (path, after) = starts_path(inside).then(|| inside.split_once(close))??;
    Some((spelled_plainly(path), after))
}

fn bare(text: &str) -> Option<(String, &str)> {
    if !starts_path(text) {
        return None;
    }
    let ends_at = |at: usize, c: char| {
        let (before, rest) = text.split_at(at);
        let follows_latin = before.ends_with(|c: char| c.is_ascii_alphabetic());
        (c.is_whitespace() && !before.ends_with('\\'))
            || "，。；：！？、（）—,;".contains(c)
            || (is_han(c) && !before.ends_with('/') && AFTER_PATH.iter().any(|word| rest.starts_with(word)))
            || (follows_latin && ["目录", "文件夹", "里", "下", "和"].iter().any(|word| rest.starts_with(word)))
    };
    let end = text.char_indices().find(|&(at, c)| ends_at(at, c)).map_or(text.len(), |(at, _)| at);
    let path = text[..end].trim_end_matches(['.', ':', '!', '?', ')', '"', '\'', '”', '’', '`']);
    // "每天 5 元/天" holds no path.
    let is_rate = ["/天", "/周", "/月", "/day", "/week", "/month", "/task"].contains(&path);
    let is_bold = path.ends_with("**") && !path.ends_with("/**");
    let name = if is_bold { path.trim_end_matches('*') } else { path };
    (!is_rate).then(|| (spelled_plainly(&name.replace("\\ ", " ")), &text[path.len()..]))
}

/// `$HOME/taxes/*` is `~/taxes`.
fn spelled_plainly(path: &str) -> String {
    let path = path.strip_suffix("/**").or_else(|| path.strip_suffix("/*")).unwrap_or(path).trim_end_matches('/');
    let in_home = path.strip_prefix("$HOME").or_else(|| path.strip_prefix('～'));
    in_home.map_or_else(|| path.to_owned(), |rest| format!("~{rest}"))
}
