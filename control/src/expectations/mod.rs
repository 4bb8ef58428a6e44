//! What a procedure's good runs have in common, and whether a new run is like them.
//!
//! Each subject that the history has measured often enough gives at most one `rule`, which all of that history meets.
//! So a result that the user has approved is never asked about again. A departure is gross or slight. A gross one holds
//! the result by itself. A slight one in the result counts only beside one in the input, and a slight one in the input
//! alone is no alarm: the input has changed, and the script has coped.

mod bounds;
mod learning;
mod rule;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use daylily_core::{
    expectation::{
        Adjustments, Expectation, Finding, Judgement, Kind, Measure, Place, Profile, Sort, Standing, Subject, Value,
    },
    words::sentence,
};

use self::rule::{Rule, Test, Weight};

/// The chance that an ordinary run passes the wide bounds of any of a procedure's amounts. The amounts share it.
pub const FALSE_ALARM_BUDGET: f64 = 1.0 / 200.0;
/// How many good runs it takes before anything is expected.
pub const LEAST_HISTORY: usize = 2;

const MARKS_TO_RECOGNISE: usize = 4;

/// The least and the most, where there is one.
pub type Ends = (Option<f64>, Option<f64>);

pub struct Expectations<'a> {
    history: &'a [Profile],
    rules: BTreeMap<Subject, Rule>,
    adjustments: &'a Adjustments,
}

impl<'a> Expectations<'a> {
    /// `history` holds the good runs, oldest first.
    pub fn learn(history: &'a [Profile], adjustments: &'a Adjustments) -> Self {
        let mut rules = learning::rules(history);
        if !adjustments.dropped.is_empty() {
            rules.retain(|subject, _| !adjustments.dropped.contains(&subject.id()));
        }
        for (subject, demand) in &adjustments.added {
            rules
                .insert(subject.clone(), Rule { test: Test::Demanded(demand.clone()), weight: Weight::Gross, runs: 0 });
        }
        Self { history, rules, adjustments }
    }

    pub fn list(&self) -> Vec<Expectation> {
        let describe = |(subject, rule): (&Subject, &Rule)| Expectation {
            id: subject.id(),
            subject: subject.clone(),
            text: sentence(format!("{subject} is {}", rule.expected(&subject.measure))),
            holds: rule.weight == Weight::Gross,
            is_added: matches!(rule.test, Test::Demanded(_)),
        };
        self.rules.iter().map(describe).collect()
    }

    /// The expectations about how much a run produces, with what is usual. The most telling come first.
    pub fn amounts(&self) -> Vec<(Expectation, Ends)> {
        let amounts = self.list().into_iter().filter_map(|expectation| {
            let (Subject { place, measure }, rule) = self.rules.get_key_value(&expectation.subject)?;
            let is_produced = learning::is_amount(measure) || *measure == Measure::Deleted;
            let usual = rule.usual_range().filter(|_| is_produced && !place.is_input() && *place != Place::Errors)?;
            Some((expectation, usual))
        });
        let mut amounts: Vec<_> = amounts.collect();
        amounts.sort_by_key(|(it, _)| (!it.is_added, !is_result(&it.subject.place), it.subject.measure.clone()));
        amounts
    }

    /// For a run that has not started. `inputs` has only what it is about to get.
    pub fn judge_inputs(&self, inputs: &Profile) -> Judgement {
        weigh(self.departures(inputs).collect())
    }

    pub fn judge(&self, run: &Profile) -> Judgement {
        let mut findings: Vec<_> = self.departures(run).collect();
        let is_repeat = |finding: &Finding| matches!(finding.subject.measure, Measure::Content | Measure::LatestDate);
        match has_results(run) {
            // A script that does nothing with input that it has had before has coped with it.
            false if self.has_had_input_of(run) => findings.retain(|finding| !is_repeat(finding)),
            _ => findings.extend(self.absences(run)),
        }
        weigh(findings)
    }

    /// Whether a file is so like the past trigger files that it must be another of them, whatever it is called.
    pub fn recognises(&self, arrival: &Profile) -> bool {
        let Some(part) = arrival.parts.values().next() else { return false };
        let mut marks_by_extension = BTreeMap::<_, Option<usize>>::new();
        for (Subject { place, measure }, rule) in self.rules.iter().filter(|(it, _)| matches!(it.place, Place::File(_)))
        {
            let value = part.values.get(measure).filter(|value| rule.check(value, 1.0..=1.0).is_none());
            // Names tell most. Where there are none, it takes known categories beside numbers or dates.
            let mark = match measure {
                Measure::Kind => value.map(|_| 0),
                Measure::Header => value.map(|_| MARKS_TO_RECOGNISE),
                Measure::Keys if part.values.get(&Measure::Kind) == Some(&Kind::Json.into()) => {
                    value.map(|_| MARKS_TO_RECOGNISE)
                }
                Measure::Sort(_) => value.map(|sort| usize::from(*sort != Sort::Text.into())),
                Measure::Categories(_) => Some(value.map_or(0, |_| 2)),
                _ => continue,
            };
            let marks = marks_by_extension.entry(place).or_insert(Some(0));
            *marks = marks.zip(mark).map(|(marks, mark)| marks + mark);
        }
        marks_by_extension.into_values().any(|marks| marks >= Some(MARKS_TO_RECOGNISE))
    }

    fn departures<'r>(&'r self, run: &'r Profile) -> impl Iterator<Item = Finding> + 'r {
        let volume = self.volume(run);
        run.subjects().filter_map(move |(subject, value)| {
            let rule =
                self.rules.get(&subject).filter(|rule| !(run.is_by_hand && matches!(rule.test, Test::New(_))))?;
            if subject.measure != Measure::Kept && self.is_written_otherwise(&subject.place, run) {
                return None;
            }
            let scale = if subject.place.is_input() { 1.0..=1.0 } else { volume.clone() };
            let weight = self.temper(&subject, rule, rule.check(value, scale)?, run);
            let text = sentence(rule.departure(&subject, value, run));
            Some(Finding { subject, text, is_gross: weight == Weight::Gross })
        })
    }

    /// A list that is written anew can by chance start with the old one. Its new end is no match for the whole lists.
    fn is_written_otherwise(&self, place: &Place, run: &Profile) -> bool {
        let manner = Subject { place: place.clone(), measure: Measure::Manner };
        let mut past = self.history.iter().filter_map(|past| past.get(&manner)).peekable();
        run.get(&manner).is_some_and(|own| past.peek().is_some() && past.all(|past| past != own))
    }

    /// Fewer numbers are gross only in as many lines as ever, since a line with nothing to report may be left out.
    fn temper(&self, subject: &Subject, rule: &Rule, weight: Weight, run: &Profile) -> Weight {
        let rows = Subject { place: subject.place.clone(), measure: Measure::Rows };
        let has_usual_rows =
            || self.history.iter().filter_map(|past| past.get(&rows)).all(|past| Some(past) == run.get(&rows));
        match subject.measure {
            Measure::Numbers if rule.runs > 0 && !has_usual_rows() => Weight::Slight,
            _ => weight,
        }
    }

    /// How far the input's size lies outside what it has been. A result may be smaller or larger by as much.
    fn volume(&self, run: &Profile) -> std::ops::RangeInclusive<f64> {
        let (mut least, mut most) = (1.0_f64, 1.0_f64);
        for (place, part) in run.parts.iter().filter(|(place, _)| place.is_input()) {
            let sizes = || self.history.iter().filter_map(|past| past.parts.get(place)?.number(&Measure::Rows));
            let range = sizes().reduce(f64::min).zip(sizes().reduce(f64::max)).filter(|(smallest, _)| *smallest > 0.0);
            if let Some((size, (smallest, largest))) = part.number(&Measure::Rows).filter(|size| *size > 0.0).zip(range)
            {
                (least, most) = (least.min(size / smallest), most.max(size / largest));
            }
        }
        least..=most
    }

    /// The results that every past run had, and that this one lacks.
    fn absences(&self, run: &Profile) -> Vec<Finding> {
        let is_known = |place: &Place| self.history.iter().any(|past| past.parts.contains_key(place));
        let has_other_results = run.parts.keys().any(|place| is_result(place) && !is_known(place));
        // A job that polls may often have nothing to do, but one that is given a file seldom has.
        let least_runs = if run.parts.keys().any(|place| matches!(place, Place::File(_))) { 5 } else { 10 };
        let is_gross = !has_other_results && self.history.len() >= least_runs && !run.is_by_hand;
        let steady = self.rules.iter().filter(|(subject, rule)| {
            subject.measure == Measure::Kind && is_result(&subject.place) && rule.runs == self.history.len()
        });
        let mut findings: Vec<_> = (steady.filter(|(subject, _)| !run.parts.contains_key(&subject.place)))
            .map(|(subject, rule)| Finding {
                text: sentence(format!("{} is missing; each of the last {} runs had it", subject.place, rule.runs)),
                subject: subject.clone(),
                is_gross,
            })
            .collect();
        findings.extend(self.adjustments.added.iter().filter(|(subject, _)| run.get(subject).is_none()).map(
            |(subject, _)| Finding {
                text: sentence(format!("{subject} is missing, and you expect it")),
                subject: subject.clone(),
                is_gross: true,
            },
        ));
        findings
    }

    fn has_had_input_of(&self, run: &Profile) -> bool {
        let mut contents = run.subjects().filter(|(subject, _)| subject.measure == Measure::Content);
        contents.any(|(subject, value)| {
            matches!(self.rules.get(&subject), Some(Rule { test: Test::New(past), .. }) if past.contains(value))
        })
    }
}

fn is_result(place: &Place) -> bool {
    matches!(place, Place::Written(_) | Place::Sent(_))
}

fn has_results(run: &Profile) -> bool {
    run.parts.keys().any(is_result)
        || run.parts.get(&Place::Changes).and_then(|it| it.number(&Measure::Files)) > Some(0.0)
}

/// Other values are not the same facts in another form, so no test with an adapter can clear them.
fn is_about_facts(finding: &Finding) -> bool {
    finding.subject.place.is_input() && matches!(finding.subject.measure, Measure::Typical(_) | Measure::Missing(_))
}

fn weigh(mut findings: Vec<Finding>) -> Judgement {
    let has = |is_input| findings.iter().any(|finding| finding.subject.place.is_input() == is_input);
    let standing = match (findings.iter().any(|finding| finding.is_gross), has(true), has(false)) {
        (true, ..) => Standing::Broken,
        (_, true, true) if findings.iter().any(is_about_facts) => Standing::Broken,
        (_, true, true) => Standing::Doubtful,
        (_, true, false) => Standing::Changed,
        (_, false, _) => return Judgement::default(),
    };
    // Measures are declared with the most telling first.
    findings
        .sort_by(|one, other| (!one.is_gross, &one.subject.measure).cmp(&(!other.is_gross, &other.subject.measure)));
    // A size in bytes says nothing new beside another finding about the same thing.
    let told: Vec<_> =
        findings.iter().filter(|it| it.subject.measure != Measure::Bytes).map(|it| it.subject.place.clone()).collect();
    findings.retain(|it| it.subject.measure != Measure::Bytes || it.is_gross || !told.contains(&it.subject.place));
    Judgement { standing, findings }
}

/// Kinds of content in which no script finds its facts.
fn is_void(value: &Value) -> bool {
    matches!(value, Value::Kind(Kind::Empty | Kind::Zeros | Kind::CutOff | Kind::Page))
}
