use super::phrases::first_word;

const ENGLISH: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen";
const ENGLISH_TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
const CHINESE: &str = "零一二三四五六七八九";

/// The whole number that `text` starts with, in digits, English or Chinese, and the rest of the text.
pub fn number(text: &str) -> Option<(i16, &str)> {
    let (word, rest) = first_word(text)?;
    if word.starts_with(|c: char| c.is_ascii_digit()) {
        Some((word.parse().ok()?, rest))
    } else if word.is_ascii() {
        Some((place(ENGLISH, word).or_else(|| Some(20 + 10 * place(ENGLISH_TENS, word)?))?, rest))
    } else {
        chinese(text)
    }
}

/// Where `word` stands in a list of words separated by spaces.
fn place(list: &str, word: &str) -> Option<i16> {
    list.split(' ').zip(0..).find_map(|(listed, index)| (listed == word).then_some(index))
}

fn chinese(text: &str) -> Option<(i16, &str)> {
    let (tens, rest) = match chinese_digit(text) {
        Some((digit, rest)) if !rest.starts_with('十') => return Some((digit, rest.trim_start())),
        Some(tens) => tens,
        None => (1, text),
    };
    let rest = rest.strip_prefix('十')?;
    let (ones, rest) = chinese_digit(rest).unwrap_or((0, rest));
    Some((10 * tens + ones, rest.trim_start()))
}

fn chinese_digit(text: &str) -> Option<(i16, &str)> {
    CHINESE.chars().zip(0..).chain([('两', 2)]).find_map(|(digit, value)| Some((value, text.strip_prefix(digit)?)))
}
