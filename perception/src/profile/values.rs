//! Reading one value.

use std::sync::LazyLock;

use daylily_core::expectation::Sort;
use regex::Regex;

pub const DATE: &str =
    r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4}|[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}";
/// What programs write where they have no value.
pub const NOTHING: [&str; 9] = ["null", "none", "nan", "-nan", "undefined", "n/a", "nil", "inf", "-inf"];

static STARTS_WITH_DATE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("^(?:{DATE})")).expect("the pattern is a constant"));

#[derive(Clone, Debug, PartialEq)]
pub enum Cell<'a> {
    Blank,
    /// With the signs around and in it, other than a minus and a decimal point.
    Number(f64, String),
    Date(&'a str),
    Text(&'a str),
}

impl<'a> Cell<'a> {
    pub fn sort(&self) -> Option<Sort> {
        match self {
            Self::Blank => None,
            Self::Number(..) => Some(Sort::Numbers),
            Self::Date(_) => Some(Sort::Dates),
            Self::Text(_) => Some(Sort::Text),
        }
    }

    pub fn read(text: &'a str) -> Self {
        let text = text.trim();
        if text.is_empty() || NOTHING.iter().any(|word| text.eq_ignore_ascii_case(word)) {
            Self::Blank
        } else if let Some(number) = text.parse().ok().filter(|number: &f64| number.is_finite()) {
            Self::Number(number, String::new())
        } else if let Some(date) = STARTS_WITH_DATE.find(text) {
            Self::Date(date.as_str())
        } else {
            decorated_number(text).unwrap_or(Self::Text(text))
        }
    }
}

/// Such as `$1,200.50`, `12,5 %` or `(40)`. A comma before three last digits is taken to group them.
fn decorated_number(text: &str) -> Option<Cell<'static>> {
    let (start, end) = (text.find(|c: char| c.is_ascii_digit())?, text.rfind(|c: char| c.is_ascii_digit())? + 1);
    let (before, digits, after) = (&text[..start], &text[start..end], &text[end..]);
    let is_sign = |signs: &str| signs.chars().count() <= 4 && !signs.contains(char::is_lowercase);
    let is_number =
        digits.chars().all(|c| c.is_ascii_digit() || ",.' \u{a0}".contains(c)) && digits.matches('.').count() <= 2;
    if !is_number || !is_sign(before) || !is_sign(after) || before.ends_with(char::is_alphabetic) {
        return None;
    }
    let has_decimal_comma = digits.rsplit_once(',').is_some_and(|(whole, last)| {
        last.bytes().all(|byte| byte.is_ascii_digit()) && (last.len() != 3 || whole.contains('.') || whole == "0")
    });
    let mark = if has_decimal_comma { ',' } else { '.' };
    let plain: String =
        digits.chars().filter(|c| c.is_ascii_digit() || *c == mark).map(|c| if c == mark { '.' } else { c }).collect();
    let is_negative = before.contains(['-', '−', '(']) || after.contains('-');
    let size: f64 = plain.parse().ok().filter(|size: &f64| size.is_finite())?;
    let example = if has_decimal_comma {
        "1,5"
    } else if digits.contains([',', '\'', ' ']) {
        "1,000.5"
    } else {
        "1.5"
    };
    Some(Cell::Number(if is_negative { -size } else { size }, format!("{}{example}{after}", before.replace('-', ""))))
}
