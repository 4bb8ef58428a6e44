//! Brings the many ways of typing the same words down to one.

/// Words that decide a reading, and that no other word is one slip away from.
const OFTEN_MISTYPED: [&str; 9] =
    ["allergic", "everything", "always", "until", "tomorrow", "prefer", "remember", "temporarily", "permanently"];

pub fn is_han(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{9fff}')
}

/// Whether a normalised word has the three numbers of a date, in any order.
pub fn looks_like_date(word: &str) -> bool {
    word.starts_with(char::is_numeric) && word.matches(['-', '.', '/']).count() == 2
}

/// Lower-case words with one space between them, and contractions spelled out. A run of Han characters stays
/// together, as do paths, addresses, dates and clock times. Symbols are words; punctuation is dropped.
pub fn normalise(text: &str) -> String {
    let text = text.to_lowercase().replace('’', "'");
    let (mut rest, mut words) = (text.as_str(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let (word, after) = rest.split_at(word_length(rest, first));
        if first.is_alphanumeric() || !is_punctuation(first) {
            spell_out(word, &mut words);
        }
        rest = after;
    }
    words.join(" ")
}

fn is_punctuation(c: char) -> bool {
    c.is_whitespace() || c.is_control() || ".,;:!?'\"`()[]-_–—…‘“”，。；：！？、（）「」".contains(c)
}

fn word_length(text: &str, first: char) -> usize {
    if is_han(first) {
        return text.find(|c| !is_han(c)).unwrap_or(text.len());
    }
    if !first.is_alphanumeric() {
        return first.len_utf8();
    }
    let is_letter = |c: char| if first.is_numeric() { c.is_numeric() } else { c.is_alphanumeric() && !is_han(c) };
    let joints = if first.is_numeric() { ".:/-" } else { "'./_@" };
    let joins = |at: usize, c: char| joints.contains(c) && text[at + 1..].starts_with(is_letter);
    text.char_indices().find(|&(at, c)| !is_letter(c) && !joins(at, c)).map_or(text.len(), |(at, _)| at)
}

fn spell_out<'a>(word: &'a str, words: &mut Vec<&'a str>) {
    match word {
        "can't" | "cant" | "cannot" => words.extend(["can", "not"]),
        "won't" | "wont" => words.extend(["will", "not"]),
        "dont" | "doesnt" | "didnt" | "isnt" | "arent" | "shouldnt" | "wouldnt" | "mustnt" | "havent" | "wasnt" => {
            words.extend([&word[..word.len() - 2], "not"]);
        }
        "im" => words.extend(["i", "am"]),
        "ive" => words.extend(["i", "have"]),
        "youre" => words.extend(["you", "are"]),
        "lets" | "let's" => words.extend(["let", "us"]),
        "its" | "thats" | "whats" | "wheres" | "hows" | "theres" | "heres" | "whos" => {
            words.extend([&word[..word.len() - 1], "is"]);
        }
        _ => match word.split_once('\'') {
            Some((stem, "t")) => words.extend([stem.strip_suffix('n').unwrap_or(stem), "not"]),
            Some((stem, "m")) => words.extend([stem, "am"]),
            Some((stem, "re")) => words.extend([stem, "are"]),
            Some((stem, "ve")) => words.extend([stem, "have"]),
            Some((stem, "ll")) => words.extend([stem, "will"]),
            Some((stem, "d")) => words.extend([stem, "would"]),
            Some((
                stem @ ("it" | "that" | "what" | "where" | "how" | "there" | "here" | "who" | "he" | "she"),
                "s",
            )) => {
                words.extend([stem, "is"]);
            }
            Some((stem, "s")) => words.extend([stem, "s"]),
            _ => words.push(usual_spelling(word)),
        },
    }
}

fn usual_spelling(word: &str) -> &str {
    match word {
        "till" | "til" => "until",
        "thru" => "through",
        "nevr" | "nver" | "nvr" => "never",
        "pls" | "plz" => "please",
        "u" => "you",
        "ur" => "your",
        "tmrw" | "tmr" | "tmw" | "tommorow" => "tomorrow",
        "tonite" => "tonight",
        "wk" => "week",
        "wks" => "weeks",
        "prefers" => word,
        _ => OFTEN_MISTYPED.into_iter().find(|right| is_one_slip_from(word, right)).unwrap_or(word),
    }
}

/// One letter added, dropped or swapped with its neighbour, after a right start.
fn is_one_slip_from(typed: &str, right: &str) -> bool {
    let shared = typed.bytes().zip(right.bytes()).take_while(|(a, b)| a == b).count();
    shared >= 2
        && match (&typed.as_bytes()[shared..], &right.as_bytes()[shared..]) {
            ([_, longer @ ..], shorter) | (shorter, [_, longer @ ..]) if longer == shorter => true,
            ([a, b, typed @ ..], [c, d, right @ ..]) => (a, b, typed) == (d, c, right),
            _ => false,
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_come_down_to_one() {
        assert_eq!(normalise("Pls DON’T call — I'm out till 9:30am"), "please do not call i am out until 9:30 am");
        assert_eq!(normalise("awlays alawys, unitl units"), "awlays always until units");
        assert_eq!(normalise("用PDF，到4月2号"), "用 pdf 到 4 月 2 号");
        assert_eq!(normalise("well-kept a/b.txt > 2027-04-02."), "well kept a/b.txt > 2027-04-02");
    }
}
