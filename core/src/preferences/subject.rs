//! Whether a notice is about a muted subject. A notice that is wrongly swallowed is the costly mistake.

const ARTICLES: [&str; 6] = ["the", "a", "an", "my", "our", "的"];
/// What kind of thing it is, which its name often leaves out: "the staging server" writes `staging.log`.
const KINDS: [&str; 9] = ["server", "host", "machine", "box", "service", "job", "procedure", "log", "environment"];

pub fn is_about(muted: &str, subject: &str, text: &str) -> bool {
    let wanted = words(muted);
    let holds_all = |text: &str| !wanted.is_empty() && words(text).windows(wanted.len()).any(|run| run == wanted);
    // Below its first line, a notice quotes output that may mention anything.
    let headline = text.trim_start().lines().next().unwrap_or_default();
    if muted.contains('/') {
        return holds_all(subject) || holds_all(headline);
    }
    // The folders on the way to a file say little about it, and nor does its extension.
    let file = subject.trim_end_matches('/').rsplit('/').next().unwrap_or(subject);
    let name = file.strip_suffix(".log").unwrap_or(file);
    let own_name = |text: &str| words(text).into_iter().filter(|word| !KINDS.contains(&word.as_str())).collect();
    let (muted_name, subject_name): (Vec<_>, Vec<_>) = (own_name(muted), own_name(name));
    let prose: Vec<_> = headline.split(' ').map(|word| if word.contains('/') { "path" } else { word }).collect();
    holds_all(name) || holds_all(&prose.join(" ")) || (!muted_name.is_empty() && muted_name == subject_name)
}

/// In lower case and the singular. A number is a word, and so is each Han character.
fn words(text: &str) -> Vec<String> {
    let letters: Vec<char> = text.to_lowercase().replace("服务器", " server ").chars().collect();
    let is_spelled = |c: &char| c.is_alphabetic() && !matches!(c, '\u{3400}'..='\u{9fff}');
    let runs = letters.chunk_by(|a, b| (is_spelled(a) && is_spelled(b)) || (a.is_numeric() && b.is_numeric()));
    let words = runs.filter(|run| run[0].is_alphanumeric()).map(String::from_iter);
    let singular = |word: String| word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(&word).to_owned();
    words.filter(|word| !ARTICLES.contains(&word.as_str())).map(singular).collect()
}
