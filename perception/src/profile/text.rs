//! Text that is no table. A short result is known by its numbers, and anything else by the first words of its lines.

use std::sync::LazyLock;

use daylily_core::expectation::{Kind, Measure, Part};
use regex::Regex;

use super::{
    content::Text,
    fields::{Fields, ROWS_SAMPLED, repeats},
    share,
    values::{Cell, DATE},
};

pub const MAX_SHORT_LINES: usize = 20;
const WORDS_IN_A_LINE: usize = 6;
const LONGEST_LINE: usize = 2000;

/// A date or a time, a number with its unit, a word, or a mark that should have a value after it and has none.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let stamp = format!("(?:{DATE})(?:T[0-9:.+Z-]+)?|[0-9]+:[0-9]{{2}}(?::[0-9.]+)?");
    let number = r"-?[0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]+)?";
    let word = r"[^\x00-\x40\x5b-\x60\x7b-\x7f][^\x00-\x2d\x3a-\x40\x5b-\x5e\x7b-\x7f]*";
    let blank = r#"""|[,;:=\t] *$|[,;\t] *[,;\t]|= +[a-z]+="#;
    Regex::new(&format!("(?<stamp>{stamp})|(?<number>{number})(?<unit>[a-zA-Z][a-zA-Z0-9]*)?|(?<blank>{blank})|{word}"))
        .expect("the pattern is a constant")
});
/// Between words, a comma before three digits groups them.
static GROUPED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^|[ $:=])-?[0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]+)?(?:$| )").expect("the pattern is a constant")
});

pub fn read(content: Text<'_>, part: &mut Part) -> Kind {
    let lines: Vec<_> = content.text.lines().filter(|line| !line.trim().is_empty()).collect();
    part.set(Measure::Rows, lines.len() as f64 * content.scale);
    part.values.extend(repeats(lines.iter().copied()).map(|share| (Measure::Repeats, share.into())));
    if content.is_result && lines.len() <= MAX_SHORT_LINES {
        by_numbers(&lines, part);
    } else {
        by_words(&lines, part);
    }
    Kind::Text
}

fn by_words(lines: &[&str], part: &mut Part) {
    let (mut fields, names) =
        (Fields::default(), std::array::from_fn::<_, WORDS_IN_A_LINE, _>(|place| format!("word {}", place + 1)));
    for line in lines.iter().step_by(lines.len().div_ceil(ROWS_SAMPLED).max(1)) {
        names.iter().zip(line.split_whitespace()).for_each(|(name, word)| fields.add(name, Cell::read(word)));
    }
    fields.describe(part);
}

fn by_numbers(lines: &[&str], part: &mut Part) {
    let (mut fields, mut are_blank, mut count) = (Fields::default(), Vec::new(), 0_usize);
    for line in lines {
        let line = &line[..line.floor_char_boundary(LONGEST_LINE)];
        let line = GROUPED.replace_all(line, |found: &regex::Captures<'_>| found[0].replace(',', ""));
        let (mut numbers, mut words) = (Vec::new(), Vec::new());
        for token in TOKEN.captures_iter(&line) {
            let is_word = ["stamp", "number", "blank"].iter().all(|name| token.name(name).is_none());
            // A long unit makes it an id or a hash.
            let number = token.name("number").filter(|_| token.name("unit").is_none_or(|unit| unit.len() <= 3));
            numbers.extend(number.and_then(|number| number.as_str().parse::<f64>().ok()).filter(|it| it.is_finite()));
            words.extend(is_word.then(|| token[0].to_owned()));
            are_blank.push(token.name("blank").is_some() || (is_word && Cell::read(&token[0]) == Cell::Blank));
        }
        count += numbers.len();
        // A line among others is known by its first words, since lines may come and go.
        let of_line = if lines.len() == 1 {
            String::new()
        } else {
            format!(" after \"{}\"", words[..words.len().min(3)].join(" "))
        };
        for (place, number) in numbers.into_iter().enumerate() {
            fields.add(&format!("number {}{of_line}", place + 1), Cell::Number(number, String::new()));
        }
    }
    fields.describe(part);
    part.values.retain(|measure, _| !matches!(measure, Measure::Sort(_) | Measure::Missing(_) | Measure::Spelling(_)));
    // The only number is also the largest.
    part.values.retain(|measure, _| count > 1 || !matches!(measure, Measure::Mean(_)));
    part.set(Measure::Numbers, count);
    part.set(Measure::Blanks, share(are_blank).unwrap_or(1.0));
}
