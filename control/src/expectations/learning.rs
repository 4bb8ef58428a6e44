//! Which expectation the history of each subject supports.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use daylily_core::expectation::{Measure, Place, Profile, Sort, Subject, Value};

use super::{
    FALSE_ALARM_BUDGET, LEAST_HISTORY,
    bounds::Spread,
    is_result,
    rule::{Amount, Rule, Test, Weight},
};

/// From so many runs on, the finer expectations count, and from the second number those that a week could disprove.
const SETTLED: usize = 5;
const WEEK: usize = 7;
/// The chance with which an ordinary result leaves an amount's narrow bounds.
const SLIGHT_CHANCE: f64 = 0.02;

// However steady an amount has been, it may always move by these factors. Prices are halved, and days are slow.
const SLIGHT_FACTOR: f64 = 1.5;
const INPUT_FACTOR: f64 = 2.2;
const GROSS_FACTOR: f64 = 4.0;
const GROSS_FACTOR_AT_FIRST: f64 = 20.0;

const ANY: RangeInclusive<f64> = f64::MIN..=f64::MAX;

struct History<'a> {
    subject: &'a Subject,
    values: Vec<&'a Value>,
    /// This subject's part of the budget of false alarms.
    chance: f64,
    /// Whether its place has always held just one number.
    is_single_number: bool,
}

pub fn rules(history: &[Profile]) -> BTreeMap<Subject, Rule> {
    let mut values = BTreeMap::<_, Vec<_>>::new();
    for run in history {
        for (subject, value) in run.subjects() {
            // That the user has run it on the same input again does not mean that the same input comes again.
            let may_repeat = run.is_by_hand && matches!(subject.measure, Measure::Content | Measure::LatestDate);
            let earlier = values.entry(subject).or_default();
            earlier.extend((!(may_repeat && earlier.contains(&value))).then_some(value));
        }
    }
    values.retain(|_, values| values.len() >= LEAST_HISTORY);
    let amounts = values.keys().filter(|subject| is_amount(&subject.measure)).count();
    let chance = FALSE_ALARM_BUDGET / amounts.max(1) as f64;
    // Beside other results, what a script prints is only its chatter.
    let prints_its_result = history.len() >= SETTLED && !history.iter().any(super::has_results);
    let learned = values.iter().filter_map(|(subject, values)| {
        let mut parts = history.iter().filter_map(|run| run.parts.get(&subject.place));
        let is_single_number = parts.all(|part| part.number(&Measure::Numbers) == Some(1.0));
        let (test, weight) = History { subject, values: values.clone(), chance, is_single_number }.learn()?;
        let weight = if subject.place == Place::Printed && !prints_its_result { Weight::Slight } else { weight };
        Some((subject.clone(), Rule { test, weight, runs: values.len() }))
    });
    learned.collect()
}

pub fn is_amount(measure: &Measure) -> bool {
    matches!(measure, Measure::Rows | Measure::Bytes | Measure::Files | Measure::Largest | Measure::Typical(_))
}

impl History<'_> {
    fn learn(&self) -> Option<(Test, Weight)> {
        use Measure::*;
        let (place, runs) = (&self.subject.place, self.values.len());
        let is_input = place.is_input();
        let gross_if = |is_gross| if is_gross { Weight::Gross } else { Weight::Slight };
        let of_result = gross_if(!is_input);
        Some(match &self.subject.measure {
            Kind => (self.one_of(!is_input)?, Weight::Gross),
            Content => (self.always_new(if matches!(place, Place::File(_)) { 3 } else { WEEK })?, Weight::Gross),
            LatestDate if is_input => (self.always_new(2 * WEEK)?, Weight::Gross),
            Separator | Encoding | Quoting | Header | Frame | LineEnds if is_input => {
                (self.one_of(false)?, Weight::Slight)
            }
            Header => (self.one_of(false)?, Weight::Slight),
            Sort(_) => (self.one_of(true)?, gross_if(!is_input && runs >= SETTLED && self.is_always_numbers())),
            Keys => (self.steady_members()?, gross_if(!is_input && runs >= SETTLED)),
            Spelling(_) => (self.known_members(1.0)?, Weight::Slight),
            Categories(_) if is_input => (self.known_members(0.5)?, Weight::Slight),
            Repeats => (self.share_rising_by(0.3, 0.3)?, gross_if(is_input && runs > LEAST_HISTORY)),
            Blanks if !is_input => (self.share_rising_by(0.02, 0.2)?, Weight::Gross),
            Missing(_) => (self.share_rising_by(0.3, 0.7)?, of_result),
            EmptyFiles => (self.share_rising_by(0.3, 0.6)?, Weight::Gross),
            TextFiles => (self.share_falling_to(0.3).filter(|_| *self.seen().start() >= 0.8)?, Weight::Gross),
            Kept => (self.share_falling_to(0.1).filter(|_| *self.seen().start() >= 0.5)?, gross_if(runs >= SETTLED)),
            Numbers => (self.never_fewer()?, Weight::Gross),
            ErrorLines => (self.count_rising(0.0).filter(|_| *self.seen().end() == 0.0)?, Weight::Gross),
            Rows if *place == Place::Errors => (self.count_rising(0.0)?, Weight::Slight),
            Deleted | Rewritten => (self.count_rising(10.0)?, gross_if(runs > LEAST_HISTORY)),
            Rows | Bytes | Files => self.volume()?,
            Largest if !is_input => self.magnitude(is_result(place) || *place == Place::Printed)?,
            Typical(_) => self.magnitude(false)?,
            _ => return None,
        })
    }

    fn distinct(&self) -> Vec<Value> {
        let mut distinct = Vec::new();
        self.values.iter().for_each(|value| distinct.extend((!distinct.contains(*value)).then(|| (*value).clone())));
        distinct
    }

    /// The more values it has had in so many runs, the likelier another is.
    fn one_of(&self, is_strict: bool) -> Option<Test> {
        let values = self.distinct();
        (values.len() <= 1 + self.values.len() / SETTLED && values.len() <= 4)
            .then_some(Test::OneOf { values, is_strict })
    }

    fn always_new(&self, least_runs: usize) -> Option<Test> {
        Some(self.distinct()).filter(|past| past.len() == self.values.len() && past.len() >= least_runs).map(Test::New)
    }

    fn is_always_numbers(&self) -> bool {
        self.values.iter().all(|value| **value == Sort::Numbers.into())
    }

    fn sets(&self) -> impl Iterator<Item = &BTreeSet<String>> {
        self.values.iter().filter_map(|value| value.set())
    }

    fn steady_members(&self) -> Option<Test> {
        self.sets()
            .cloned()
            .reduce(|steady, set| &steady & &set)
            .filter(|steady| !steady.is_empty())
            .map(Test::Includes)
    }

    /// It is kept only if nearly every run would have passed it, by the runs before that one.
    fn known_members(&self, share: f64) -> Option<Test> {
        let (mut known, mut surprises) = (BTreeSet::new(), 0);
        for set in self.sets() {
            surprises +=
                usize::from(!known.is_empty() && (set.intersection(&known).count() as f64) < share * set.len() as f64);
            known.extend(set.iter().cloned());
        }
        (surprises <= self.values.len() / WEEK).then_some(Test::Among { known, share })
    }

    fn numbers(&self) -> impl Iterator<Item = f64> {
        self.values.iter().filter_map(|value| value.number())
    }

    fn seen(&self) -> RangeInclusive<f64> {
        self.numbers().fold(f64::MAX, f64::min)..=self.numbers().fold(f64::MIN, f64::max)
    }

    fn amount(&self, narrow: RangeInclusive<f64>, wide: RangeInclusive<f64>) -> Amount {
        Amount { seen: self.seen(), narrow, wide, must_not_vanish: false, must_keep_sign: false }
    }

    /// A share that has itself moved must rise by that much more.
    fn share_rising_by(&self, slight: f64, gross: f64) -> Option<Test> {
        let most = 2.0 * self.seen().end() - self.seen().start();
        (most + gross < 1.0).then(|| Test::Amount(self.amount(0.0..=most + slight, 0.0..=most + gross)))
    }

    fn share_falling_to(&self, factor: f64) -> Option<Test> {
        let least = *self.seen().start();
        Some(Test::Amount(Amount { must_not_vanish: true, ..self.amount(least / 2.0..=1.0, least * factor..=1.0) }))
    }

    fn never_fewer(&self) -> Option<Test> {
        let (least, most) = self.seen().into_inner();
        let wide = if least == most && self.values.len() > LEAST_HISTORY { least..=f64::MAX } else { ANY };
        (least > 0.0).then(|| Test::Amount(Amount { must_not_vanish: true, ..self.amount(least..=f64::MAX, wide) }))
    }

    fn count_rising(&self, allowance: f64) -> Option<Test> {
        let most = self.seen().end() * GROSS_FACTOR + allowance;
        Some(Test::Amount(self.amount(0.0..=most, 0.0..=most)))
    }

    /// `None` unless it has always had the same sign, and has never been zero.
    fn spread(&self) -> Option<Spread> {
        (!self.seen().contains(&0.0)).then(|| Spread::of(&self.numbers().map(f64::abs).collect::<Vec<_>>()))
    }

    fn wide_bounds(&self, spread: &Spread) -> RangeInclusive<f64> {
        spread.bounds(self.chance, if self.values.len() < SETTLED { GROSS_FACTOR_AT_FIRST } else { GROSS_FACTOR })
    }

    /// How much there is. More than ever is a busy day, and only far less is gross.
    fn volume(&self) -> Option<(Test, Weight)> {
        let (spread, is_input) = (self.spread()?, self.subject.place.is_input());
        let wide = *self.wide_bounds(&spread).start()..=f64::MAX;
        let narrow = if is_input { wide.clone() } else { spread.bounds(SLIGHT_CHANCE, SLIGHT_FACTOR) };
        // A handful can be none on a quiet day, and the number of changed files follows from all else.
        let must_not_vanish = *self.seen().start() >= 5.0;
        let weight = if self.subject.place == Place::Changes { Weight::Slight } else { Weight::Gross };
        Some((Test::Amount(Amount { must_not_vanish, ..self.amount(narrow, wide) }), weight))
    }

    /// How large the numbers are. `is_all` is for the largest, which is zero only if they all are.
    fn magnitude(&self, is_all: bool) -> Option<(Test, Weight)> {
        let (spread, (least, most)) = (self.spread()?, self.seen().into_inner());
        let signed = |sizes: RangeInclusive<f64>| if most < 0.0 { -sizes.end()..=-sizes.start() } else { sizes };
        if self.subject.place.is_input() {
            let bounds = signed(spread.bounds(self.chance, INPUT_FACTOR));
            return Some((Test::Amount(self.amount(bounds, ANY)), Weight::Slight));
        }
        let (smallest, largest) = (least.abs().min(most.abs()), least.abs().max(most.abs()));
        // A small count is zero now and then, and a value that has come near zero may come nearer.
        let is_small_count = smallest < 10.0 && self.numbers().all(|number| number.fract() == 0.0);
        let is_steady = largest < smallest * GROSS_FACTOR && self.values.len() >= SETTLED;
        let wide = self.wide_bounds(&spread);
        let wide = if is_steady && !is_small_count { wide } else { 0.0..=wide.end().max(10.0 * GROSS_FACTOR) };
        // Among many numbers, one may always stand out.
        let is_among_many = self.subject.measure == Measure::Largest && !self.is_single_number;
        let wide = if is_among_many { 0.0..=f64::MAX } else { wide };
        let narrow =
            if self.values.len() < SETTLED { ANY } else { signed(spread.bounds(SLIGHT_CHANCE, SLIGHT_FACTOR)) };
        let amount = Amount {
            must_not_vanish: is_all && !is_small_count,
            must_keep_sign: is_steady && !is_among_many,
            ..self.amount(narrow, signed(wide))
        };
        Some((Test::Amount(amount), Weight::Gross))
    }
}
