//! Spellings of numbers. Digits are moved as text, so nothing is ever rounded.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

const SIGNS: [char; 4] = ['-', '\u{2212}', '(', ')'];
const GROUP_MARKS: [char; 7] = [',', '.', ' ', '\'', '\u{2019}', '\u{a0}', '\u{202f}'];
const MAX_UNIT: usize = 5;

/// It is written as the way to spell minus 1234: `-1.234,00 €`. Zeros are the least number of decimals, and a 5 in
/// their place leaves the decimals as they come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct NumberStyle {
    /// What comes before and after the digits of a negative number.
    around: [String; 2],
    thousands: Option<char>,
    point: char,
    decimals: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number {
    is_negative: bool,
    whole: String,
    fraction: String,
}

impl Number {
    pub fn value(&self) -> f64 {
        let size = format!("{}.{}", self.whole, self.fraction).parse().unwrap_or(0.0);
        if self.is_negative { -size } else { size }
    }
}

/// What is before the digits, the digits with their marks, and what is after them.
fn parts(cell: &str) -> Option<[&str; 3]> {
    let (start, end) = (cell.find(|c: char| c.is_ascii_digit())?, cell.rfind(|c: char| c.is_ascii_digit())? + 1);
    Some([&cell[..start], &cell[start..end], &cell[end..]])
}

fn unsigned(marks: &str) -> impl Iterator<Item = char> {
    marks.chars().filter(|mark| !SIGNS.contains(mark) && *mark != '+')
}

impl NumberStyle {
    /// The style of these cells, if all of them are numbers with this decimal mark.
    pub fn of(cells: &[&str], point: char) -> Option<Self> {
        let split: Vec<_> = cells.iter().map(|cell| parts(cell)).collect::<Option<_>>()?;
        let negative = split.iter().find(|[before, _, after]| before.contains(SIGNS) || after.contains(SIGNS));
        let [before, _, after] = *negative.or(split.first())?;
        let before = if negative.is_some() { before.to_owned() } else { format!("-{}", before.replace('+', "")) };
        let thousands =
            split.iter().find_map(|[_, digits, _]| digits.chars().find(|c| !c.is_ascii_digit() && *c != point));
        let free = Self { around: [before, after.to_owned()], thousands, point, decimals: None };
        let numbers: Vec<_> = cells.iter().map(|cell| free.read(cell)).collect::<Option<_>>()?;
        let least = numbers.iter().map(|number| number.fraction.len()).min()?;
        let is_regular = numbers.iter().all(|number| number.fraction.len() == least || !number.fraction.ends_with('0'));
        let is_plausible = free.unit().chars().count() <= MAX_UNIT && !free.around[0].ends_with(['.', ',']);
        is_plausible.then_some(Self { decimals: is_regular.then_some(least), ..free })
    }

    /// The currency sign or other unit, which may be empty.
    pub fn unit(&self) -> String {
        self.around.iter().flat_map(|marks| unsigned(marks)).filter(|mark| !mark.is_whitespace()).collect()
    }

    /// Any spelling of the sign and of thousands is read, since a day's numbers need not show them.
    pub fn read(&self, cell: &str) -> Option<Number> {
        let [before, digits, after] = parts(cell)?;
        let signs: String = before.chars().chain(after.chars()).filter(|mark| SIGNS.contains(mark)).collect();
        let has_unit = unsigned(before).eq(unsigned(&self.around[0])) && unsigned(after).eq(unsigned(&self.around[1]));
        let (whole, fraction) = digits.split_once(self.point).unwrap_or((digits, ""));
        let groups: Vec<_> = whole.split(GROUP_MARKS).collect();
        let is_grouped = groups.len() == 1
            || (groups[0].len() <= 3 && !groups[0].starts_with('0') && groups[1..].iter().all(|it| it.len() == 3));
        let is_digits = groups.iter().chain([&fraction]).all(|part| part.bytes().all(|byte| byte.is_ascii_digit()));
        (has_unit && is_grouped && is_digits && ["", "-", "\u{2212}", "()"].contains(&&*signs)).then(|| Number {
            is_negative: !signs.is_empty(),
            whole: groups.concat(),
            fraction: fraction.to_owned(),
        })
    }

    pub fn write(&self, number: &Number) -> String {
        let [mut text, after] = self
            .around
            .each_ref()
            .map(|marks| if number.is_negative { marks.clone() } else { unsigned(marks).collect() });
        for (place, digit) in number.whole.chars().enumerate() {
            text.extend(self.thousands.filter(|_| place > 0 && (number.whole.len() - place).is_multiple_of(3)));
            text.push(digit);
        }
        let fraction = match self.decimals {
            Some(least) => format!("{:0<least$}", number.fraction.trim_end_matches('0')),
            None => number.fraction.clone(),
        };
        text.extend((!fraction.is_empty()).then_some(self.point));
        text + &fraction + &after
    }

    /// Whether the cell is spelled exactly so.
    pub fn spells(&self, cell: &str) -> bool {
        self.read(cell).is_some_and(|number| self.write(&number) == cell)
    }
}

impl fmt::Display for NumberStyle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fraction = match self.decimals {
            None => format!("{}5", self.point),
            // With no decimals to show it, the mark is a point.
            Some(0) if self.point == '.' => String::new(),
            Some(least) => format!("{}{}", self.point, "0".repeat(least)),
        };
        let ([before, after], thousands) = (&self.around, String::from_iter(self.thousands));
        write!(f, "{before}1{thousands}234{fraction}{after}")
    }
}

impl FromStr for NumberStyle {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let style = || {
            let (before, rest) = text.split_once('1')?;
            let (thousands, rest) = rest.split_once("234")?;
            let point = rest.chars().next().filter(|mark| ['.', ','].contains(mark));
            let rest = &rest[usize::from(point.is_some())..];
            let (fraction, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
            let style = Self {
                around: [before, after].map(str::to_owned),
                thousands: thousands.chars().next(),
                point: point.unwrap_or('.'),
                decimals: (fraction != "5").then_some(fraction.len()),
            };
            let is_negative =
                style.read(&style.write(&Number { is_negative: true, whole: "1234".into(), fraction: String::new() }));
            (style.to_string() == text && is_negative?.value() == -1234.0).then_some(style)
        };
        style().ok_or_else(|| format!("`{text}` is no spelling of a number; write minus 1234, like \"-1.234,00\""))
    }
}

serde_as_text!(NumberStyle);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_change_their_spelling_and_never_their_value() {
        for (from, cell, to, expected) in [
            ("-1.234,00 €", "-12.345,60 €", "-1234.00", Some("-12345.60")),
            ("($1,234.00)", "($7.50)", "-1234.5", Some("-7.50")),
            ("1234,5-", "3,125-", "-1234.00", Some("-3.125")),
            ("-1234.0", "1000000.0", "-1,234", Some("1,000,000")),
            ("-1234,00", "12.50", "-1234.00", None),
            ("-$1234.00", "€12.50", "-1234.00", None),
            ("-1234.00", "0,123", "-1234.00", None),
            ("-1234.00", "2027-03-06", "-1234.00", None),
        ] {
            let [from, to] = [from, to].map(|style| style.parse::<NumberStyle>().unwrap());
            assert_eq!(from.read(cell).map(|number| to.write(&number)).as_deref(), expected, "{cell}");
        }
    }

    #[test]
    fn a_style_is_learned_from_cells() {
        let style = |cells: &[&str], point| NumberStyle::of(cells, point).map(|style| style.to_string());
        assert_eq!(style(&["3,50 €", "-1.200,00 €"], ',').unwrap(), "-1.234,00 €");
        assert_eq!(style(&["3.50", "2.5"], '.').unwrap(), "-1234.5");
        assert_eq!(style(&["3,50"], '.'), None);
    }
}
