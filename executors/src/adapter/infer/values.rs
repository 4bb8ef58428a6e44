//! What good runs had in a column or key, and whether new values are more of the same.

use std::cell::OnceCell;

use daylily_core::procedure::adapter::{Field, NumberStyle};

use super::{days, numbers, share, words};
use crate::adapter::spelling::has_digit;

/// Of each good input, so many values are compared.
const SAMPLE: usize = 300;

pub struct Known {
    pub name: String,
    /// The values that are not blank, for each input that has any, latest first.
    pub inputs: Vec<Vec<String>>,
    /// The largest part of one input's values that was blank.
    blank: f64,
    sort: OnceCell<Sort>,
}

enum Sort {
    Dates(&'static str),
    Numbers(NumberStyle),
    Words,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    No,
    /// Nothing speaks against it.
    Loose,
    /// The values alone suggest it.
    Close,
}

#[derive(Clone)]
pub struct Reading {
    pub fit: Fit,
    /// Only its respelling is set.
    pub field: Field,
    /// Why the values cannot be used. With a fit, there are two ways to read them.
    pub doubt: Option<String>,
}

impl Reading {
    pub fn sure(fit: Fit, field: Field) -> Self {
        Self { fit, field, doubt: None }
    }

    pub fn misfit(why: impl Into<String>) -> Self {
        Self { fit: Fit::No, field: Field::default(), doubt: Some(why.into()) }
    }

    pub fn twofold(why: String) -> Self {
        Self { fit: Fit::Close, ..Self::misfit(why) }
    }
}

/// Some of the items, from all over them.
pub fn sample<T: Copy>(items: &[T]) -> Vec<T> {
    items.iter().step_by(items.len().div_ceil(SAMPLE).max(1)).copied().collect()
}

pub fn with_digits(cells: &[impl AsRef<str>]) -> Vec<&str> {
    cells.iter().map(AsRef::as_ref).filter(|cell| has_digit(cell)).collect()
}

impl Known {
    pub fn new<'a>(name: String, inputs: impl Iterator<Item = Vec<&'a str>>) -> Self {
        let mut known = Self { name, inputs: Vec::new(), blank: 0.0, sort: OnceCell::new() };
        for mut cells in inputs {
            known.blank = known.blank.max(share(&cells, |cell| cell.is_empty()));
            cells.retain(|cell| !cell.is_empty());
            known.inputs.extend((!cells.is_empty()).then(|| sample(&cells).into_iter().map(str::to_owned).collect()));
        }
        known
    }

    pub fn all(&self) -> impl Iterator<Item = &str> {
        self.inputs.iter().flatten().map(String::as_str)
    }

    pub fn is_words(&self) -> bool {
        matches!(self.sort(), Sort::Words)
    }

    fn sort(&self) -> &Sort {
        self.sort.get_or_init(|| match self.inputs.first() {
            Some(latest) if share(latest, |cell| has_digit(cell)) >= 0.5 => (days::format_of(self).map(Sort::Dates))
                .or_else(|| numbers::style_of(self).map(Sort::Numbers))
                .unwrap_or(Sort::Words),
            _ => Sort::Words,
        })
    }

    pub fn read(&self, cells: &[&str]) -> Reading {
        let filled: Vec<_> = cells.iter().copied().filter(|cell| !cell.is_empty()).collect();
        let blank = share(cells, |cell| cell.is_empty());
        if (filled.is_empty() && self.blank < 1.0) || (self.blank == 0.0 && blank > 0.2) {
            return Reading::misfit("is left blank");
        }
        if self.inputs.is_empty() || filled.is_empty() {
            return Reading::sure(Fit::Loose, Field::default());
        }
        if let Some(reading) = words::as_yes_or_no(self, &filled) {
            return reading;
        }
        let values = with_digits(&filled);
        let is_unusually_bare = share(&filled, |cell| has_digit(cell)) + 0.3 < share(self.all(), has_digit);
        match self.sort() {
            Sort::Words => words::read(self, &filled),
            _ if values.is_empty() || is_unusually_bare => Reading::misfit("holds words in place of its values"),
            Sort::Dates(format) => days::read(self, format, &values),
            Sort::Numbers(style) => numbers::read(self, style, &values),
        }
    }
}
