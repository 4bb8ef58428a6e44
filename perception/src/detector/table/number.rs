//! Numbers with a decimal point or comma, and perhaps thousands separators, a currency, a percent sign or a unit.

use super::{TableError, unit::Unit};

#[derive(Clone, Copy, PartialEq)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    /// The mark that more of the numbered `cells` need. If none needs either, `1.234` and `1,234` are read as
    /// decimals where that is the custom for the delimiter.
    pub fn of<'a>(cells: impl Iterator<Item = (usize, &'a str)>, delimiter: u8) -> Result<Self, TableError> {
        let (custom, custom_sign) = if delimiter == b';' { (Self::Comma, ',') } else { (Self::Point, '.') };
        let (mut points, mut commas, mut doubt) = (0, 0, None);
        for (line, cell) in cells {
            match (parse(cell, Self::Point), parse(cell, Self::Comma)) {
                (Some(_), None) => points += 1,
                (None, Some(_)) => commas += 1,
                (Some(a), Some(b)) if a != b && !cell.contains(custom_sign) => doubt = doubt.or(Some((line, cell))),
                _ => {}
            }
        }
        match doubt {
            _ if points > commas => Ok(Self::Point),
            _ if commas > points => Ok(Self::Comma),
            Some((line, cell)) => Err(TableError::AmbiguousNumber { line, value: cell.to_owned() }),
            None => Ok(custom),
        }
    }
}

pub fn is_number(cell: &str) -> bool {
    parse(cell, DecimalMark::Point).or_else(|| parse(cell, DecimalMark::Comma)).is_some()
}

pub fn parse(cell: &str, mark: DecimalMark) -> Option<f64> {
    let (decimal, thousands) = match mark {
        DecimalMark::Point => ('.', ','),
        DecimalMark::Comma => (',', '.'),
    };
    let is_ornament = |c: char| c.is_whitespace() || "%$€£¥".contains(c);
    let cell = Unit::split_off(cell).0.trim_matches(is_ornament);
    // Accountants write a negative number as (5) or 5-.
    let negated =
        cell.strip_prefix(['-', '−']).or(cell.strip_suffix('-')).or_else(|| cell.strip_prefix('(')?.strip_suffix(')'));
    let (sign, digits) = negated.map_or(("", cell), |rest| ("-", rest.trim_matches(is_ornament)));
    let (whole, fraction) = digits.split_once(decimal).map_or((digits, None), |(whole, rest)| (whole, Some(rest)));

    let mut groups = whole.split([thousands, ' ', '\u{a0}', '\u{202f}', '\'', '’']);
    let first = groups.next()?;
    let mut plain = [sign, first].concat();
    for group in groups {
        if group.len() != 3 || !(1..=3).contains(&first.len()) || first.starts_with('0') {
            return None;
        }
        plain.push_str(group);
    }
    if let Some(fraction) = fraction {
        plain.extend([".", fraction]);
    }
    plain.parse().ok().filter(|value: &f64| value.is_finite())
}
