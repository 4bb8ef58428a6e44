//! One expectation: what it lets pass, and how it reads.

use std::{collections::BTreeSet, ops::RangeInclusive};

use daylily_core::{
    expectation::{Demand, Measure, Place, Profile, Subject, Value},
    words::{list, shorten},
};

use super::{Ends, is_void};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    Slight,
    Gross,
}

pub struct Rule {
    pub test: Test,
    /// The most that a departure weighs.
    pub weight: Weight,
    /// How many runs it was learned from.
    pub runs: usize,
}

pub enum Test {
    /// Any other value is a slight departure, or a gross one if `is_strict` or if it holds no facts.
    OneOf {
        values: Vec<Value>,
        is_strict: bool,
    },
    /// It has never been the same twice.
    New(Vec<Value>),
    /// The loss of any of these is slight, and of half of them gross.
    Includes(BTreeSet<String>),
    /// At least this share of its members are among these.
    Among {
        known: BTreeSet<String>,
        share: f64,
    },
    Amount(Amount),
    Demanded(Demand),
}

pub struct Amount {
    /// The least and the most that it has been.
    pub seen: RangeInclusive<f64>,
    /// Beyond the first a departure is slight, and beyond the second gross.
    pub narrow: RangeInclusive<f64>,
    pub wide: RangeInclusive<f64>,
    /// Whether zero is a gross departure.
    pub must_not_vanish: bool,
    /// Whether the same size with the other sign is.
    pub must_keep_sign: bool,
}

impl Amount {
    /// `scale` moves the bounds out, for a result whose input was smaller or larger than ever.
    fn check(&self, value: f64, scale: RangeInclusive<f64>) -> Option<Weight> {
        let is_within = |bounds: &RangeInclusive<f64>, value: f64| {
            let ends = [*bounds.start(), *bounds.end()].map(|end| [end * scale.start(), end * scale.end()]);
            (ends[0][0].min(ends[0][1])..=ends[1][0].max(ends[1][1])).contains(&value)
        };
        let is_gross = match value * self.seen.start() {
            _ if value == 0.0 && !self.seen.contains(&0.0) => self.must_not_vanish,
            product if product < 0.0 && !self.seen.contains(&0.0) => {
                (self.must_keep_sign && is_within(&self.narrow, -value))
                    || value.abs() > self.wide.start().abs().max(self.wide.end().abs()) * scale.end()
            }
            _ => !is_within(&self.wide, value),
        };
        if is_gross { Some(Weight::Gross) } else { (!is_within(&self.narrow, value)).then_some(Weight::Slight) }
    }
}

impl Rule {
    /// `None` if the value passes.
    pub fn check(&self, value: &Value, scale: RangeInclusive<f64>) -> Option<Weight> {
        let gross_if = |is_gross| if is_gross { Weight::Gross } else { Weight::Slight };
        let weight = match &self.test {
            Test::OneOf { values, is_strict } => {
                (!values.contains(value)).then(|| gross_if(*is_strict || is_void(value)))
            }
            Test::New(past) => past.contains(value).then_some(Weight::Gross),
            Test::Includes(steady) => {
                let lost = steady.difference(value.set()?).count();
                (lost > 0).then(|| gross_if(lost * 2 > steady.len()))
            }
            Test::Among { known, share } => {
                let set = value.set()?;
                ((set.intersection(known).count() as f64) < share * set.len() as f64).then_some(Weight::Slight)
            }
            Test::Amount(amount) => amount.check(value.number()?, scale),
            Test::Demanded(Demand::Between { least, most }) => {
                let is_met = value
                    .number()
                    .is_some_and(|it| least.is_none_or(|least| it >= least) && most.is_none_or(|most| it <= most));
                (!is_met).then_some(Weight::Gross)
            }
            Test::Demanded(Demand::Is(text)) => (Measure::Kind.show(value) != *text).then_some(Weight::Gross),
        };
        weight.map(|weight| weight.min(self.weight))
    }

    /// The least and the most that is no departure at all. Where anything passes so far, it is what has been seen.
    pub fn usual_range(&self) -> Option<Ends> {
        match &self.test {
            Test::Amount(Amount { narrow, seen, .. }) => {
                let range = if *narrow.start() == f64::MIN { seen } else { narrow };
                Some((Some(*range.start()), Some(*range.end()).filter(|most| *most < f64::MAX)))
            }
            Test::Demanded(Demand::Between { least, most }) => Some((*least, *most)),
            _ => None,
        }
    }

    /// What follows "is", in a list of expectations.
    pub fn expected(&self, measure: &Measure) -> String {
        match &self.test {
            Test::New(_) => "new each time".to_owned(),
            Test::Includes(_) => format!("at least {}", self.usual(measure)),
            Test::Among { .. } => format!("among {}", self.usual(measure)),
            Test::Amount(Amount { seen, narrow, .. }) if seen != narrow => format!("near {}", self.usual(measure)),
            _ => self.usual(measure),
        }
    }

    fn usual(&self, measure: &Measure) -> String {
        let show = |number: f64| measure.show(&number.into());
        match &self.test {
            Test::OneOf { values, .. } | Test::New(values) => {
                values.iter().map(|it| measure.show(it)).collect::<Vec<_>>().join(" or ")
            }
            Test::Includes(set) | Test::Among { known: set, .. } => list(set),
            Test::Amount(Amount { seen, .. }) => {
                let mut ends = [*seen.start(), *seen.end()];
                if *seen.end() < 0.0 {
                    ends.reverse();
                }
                let [from, to] = ends.map(show);
                if from == to { from } else { format!("{from} to {to}") }
            }
            Test::Demanded(Demand::Is(text)) => text.clone(),
            Test::Demanded(Demand::Between { least, most }) => {
                let ends =
                    [least.map(|it| format!("at least {}", show(it))), most.map(|it| format!("at most {}", show(it)))];
                ends.into_iter().flatten().collect::<Vec<_>>().join(" and ")
            }
        }
    }

    /// What came, and what was usual.
    pub fn departure(&self, subject: &Subject, value: &Value, run: &Profile) -> String {
        let (found, usual, runs) = (subject.measure.show(value), self.usual(&subject.measure), self.runs);
        let part = run.parts.get(&subject.place);
        let only_number =
            part.filter(|part| part.number(&Measure::Numbers) == Some(1.0)).and_then(|part| part.sample.first());
        match (&self.test, &subject.place, only_number) {
            (Test::Demanded(_), ..) => format!("{subject} is {found}; you expect {usual}"),
            (Test::New(_), ..) => {
                format!("{subject} is the same as in an earlier run; in the last {runs} runs it was new each time")
            }
            (Test::Includes(steady), place, _) => {
                let lost = steady.iter().filter(|name| value.set().is_none_or(|set| !set.contains(*name)));
                format!("{place} lacks {}, which the last {runs} runs had", list(lost))
            }
            (_, Place::Written(path), Some(line)) if subject.measure == Measure::Largest => {
                format!("wrote {} to {path}; the last {runs} runs wrote {usual}", shorten(line, 60))
            }
            _ => format!("{subject} is {found}; in the last {runs} runs it was {usual}"),
        }
    }
}
