//! Numbers that named captures pick out of lines.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use regex::Regex;

use super::{Finding, spelled_for};

/// A progress bar gives a series one sample in this time, and its last state.
const REDRAW_PACE: Duration = Duration::from_secs(10);
const MAX_QUOTED_BYTES: usize = 512;

pub struct Sample {
    pub name: String,
    /// Not finite only at the start of a spell of such values.
    pub value: f64,
    /// The start of the line that it stood in.
    pub line: String,
}

#[derive(Default)]
pub(super) struct Meter {
    /// The series whose latest value was not finite.
    pub diverged: BTreeSet<String>,
    /// The series on the line being drawn.
    drawn: BTreeMap<String, Drawn>,
}

struct Drawn {
    told: f64,
    quiet_until: Instant,
    held_back: Option<Sample>,
}

impl Meter {
    /// Reads one state of a line. Most lines have no other.
    pub fn measure(&mut self, state: &str, patterns: &[Regex], found: &mut Vec<Finding>) {
        let now = Instant::now();
        for (name, value) in numbers(state, patterns) {
            let line = state[..state.floor_char_boundary(MAX_QUOTED_BYTES)].trim().to_owned();
            let sample = Sample { name: name.to_owned(), value, line };
            if !value.is_finite() {
                self.drawn.entry(name.to_owned()).and_modify(|drawn| drawn.held_back = None);
                found.extend(self.diverged.insert(name.to_owned()).then_some(Finding::Sample(sample)));
                continue;
            }
            self.diverged.remove(name);
            match self.drawn.get_mut(name).filter(|drawn| now < drawn.quiet_until) {
                Some(drawn) => drawn.held_back = (value != drawn.told).then_some(sample),
                None => {
                    let drawn = Drawn { told: value, quiet_until: now + REDRAW_PACE, held_back: None };
                    self.drawn.insert(name.to_owned(), drawn);
                    found.push(Finding::Sample(sample));
                }
            }
        }
    }

    pub fn end_line(&mut self, found: &mut Vec<Finding>) {
        let drawn = std::mem::take(&mut self.drawn);
        found.extend(drawn.into_values().filter_map(|drawn| drawn.held_back).map(Finding::Sample));
    }
}

/// The first number that each name captures.
fn numbers<'a>(line: &str, patterns: &'a [Regex]) -> BTreeMap<&'a str, f64> {
    let mut numbers = BTreeMap::new();
    for pattern in patterns {
        for captures in pattern.captures_iter(&spelled_for(pattern, line)) {
            for name in pattern.capture_names().flatten() {
                if let Some(value) = captures.name(name).and_then(|capture| number(capture.as_str())) {
                    numbers.entry(name).or_insert(value);
                }
            }
        }
    }
    numbers
}

/// A capture such as `\S+` also takes the punctuation after a number, and in JSON the rest of the record.
fn number(capture: &str) -> Option<f64> {
    let text = capture.trim_start_matches([' ', '"', '\'']);
    let text = text.split([' ', '"', '\'', ';', '%', ')', ']', '}', '|', '\\']).next()?;
    text.trim_end_matches([',', '.']).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_told_from_its_punctuation() {
        for capture in ["0.5", "5e-1,", "0.5]", "0.5.", r#"0.5,"step":3}"#, r#""0.5"}"#, r#"0.5\n"}"#, "0.5%"] {
            assert_eq!(number(capture), Some(0.5), "{capture}");
        }
        for capture in ["", "n/a", "1,234", "info", "1.2.3", "5ms"] {
            assert_eq!(number(capture), None, "{capture}");
        }
    }
}
