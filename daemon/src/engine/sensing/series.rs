//! The user's own series: judging their points, and noticing when one has changed for good.

use std::collections::{BTreeMap, btree_map::Entry};

use daylily_control::{
    aggregation::{Pace, RECENT_POINTS},
    correlation,
};
use daylily_core::{alert_proposal::AlertGoal, expectation::number};
use daylily_perception::detector::{
    Judgement,
    typical::{TYPICAL_POINTS, typical_at},
    workloads::{Baselines, Point, SETTLING_POINTS, has_shifted},
};
use daylily_signal_schema::{Signal, SignalKind, Source};
use daylily_store::{Fact, FactKind};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Sensing;
use crate::Result;

/// This is how many of a series' latest points a baseline is learned from, and replayed over.
const REPLAYED_POINTS: u32 = 20_000;
/// A surprise that has not settled into a new workload after this many points was only a surprise.
const LONGEST_SETTLING: usize = SETTLING_POINTS * 16;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Series {
    #[serde(flatten)]
    pub baselines: Baselines,
    #[serde(default)]
    pub(super) change: Option<Change>,
    #[serde(default)]
    pub(super) excursion: Option<Excursion>,
    /// This is how far out a spike went that the user did not dismiss. The detector is not surprised by it twice.
    #[serde(default)]
    pub(super) spike: Option<f64>,
}

/// The detector alerts once for one surprise, and an incident takes three anomalies. So the points that directly follow
/// an alert are anomalies too, while they stay at least half as far out.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Excursion {
    usual: f64,
    alerted: f64,
    points: u8,
}

impl Excursion {
    const POINTS: u8 = 3;

    fn continued_by(self, value: f64) -> Option<Self> {
        let is_far_out = (value - self.usual) / (self.alerted - self.usual) >= 0.5;
        (is_far_out && self.points < Self::POINTS).then_some(Self { points: self.points + 1, ..self })
    }
}

impl Series {
    /// Returns whether a point begins or continues an excursion.
    fn follow(&mut self, value: f64, judgement: Judgement) -> bool {
        let is_back = |usual: &f64| self.spike.is_some_and(|height| (value - usual) / height >= 0.75);
        let begun = judgement.usual.filter(|usual| judgement.alert || is_back(usual));
        let continued = self.excursion.and_then(|excursion| excursion.continued_by(value));
        self.excursion = continued.or(begun.map(|usual| Excursion { usual, alerted: value, points: 1 }));
        if let Some(Excursion { usual, alerted, points: Excursion::POINTS }) = self.excursion {
            self.spike = self.spike.or(Some(alerted - usual).filter(|height| height.abs() > usual.abs()));
        }
        judgement.alert || self.excursion.is_some()
    }
}

impl Fact for Series {
    const KIND: FactKind = FactKind::Series;
}

/// The series may have another workload since a time.
#[derive(Serialize, Deserialize)]
pub(super) struct Change {
    pub since: Timestamp,
    pub points: usize,
    /// The user has said that it does, so it only remains to learn it.
    pub is_approved: bool,
}

/// These are the series that one batch of signals touches.
#[derive(Default)]
pub struct Judged(BTreeMap<String, Touched>);

struct Touched {
    series: Series,
    /// How many points had followed its change before this batch.
    points_before: usize,
    /// Its latest points. They are read at the batch's first anomaly.
    past: Option<Vec<Point>>,
}

impl Sensing {
    /// Returns the anomaly, if the signal is a sample and is one.
    pub(super) fn judge_sample(&self, judged: &mut Judged, sample: &Signal) -> Result<Option<Signal>> {
        let Some(value) = sample.value.filter(|_| sample.kind == SignalKind::METRIC_SAMPLE) else { return Ok(None) };
        let zone = self.cx.zone();
        let Touched { series, past, .. } = match judged.0.entry(sample.subject.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let stored = self.series.borrow_mut().take(&self.cx.store, &sample.subject)?;
                let series = stored.map(|series| self.relearned(series, sample)).transpose()?.unwrap_or_default();
                let points_before = series.change.as_ref().map_or(0, |change| change.points);
                new.insert(Touched { series, points_before, past: None })
            }
        };
        past.iter_mut().for_each(|past| past.push((sample.time, value)));
        if let Some(change) = &mut series.change {
            change.points += 1;
            if change.is_approved {
                return Ok(None);
            }
        }
        let judgement = series.baselines.observe(sample.time, value, &zone);
        if !series.follow(value, judgement) {
            return Ok(None);
        }
        series.change.get_or_insert(Change { since: sample.time, points: 1, is_approved: false });
        let past = match past {
            Some(past) => past,
            None => past.insert(self.latest_points(&sample.subject, TYPICAL_POINTS as u32)?),
        };
        let usual = typical_at(sample.time, past).map(|usual| format!(", and usually about {}", number(usual)));
        let usual = usual.unwrap_or_default();
        let anomaly = Signal::new(SignalKind::METRIC_ANOMALY, sample.source, &sample.subject, sample.time);
        Ok(Some(anomaly.with_value(value).with_text(&format!("it is {value}{usual}"))))
    }

    /// A series from store format 4 comes without what its detector had learned, which its stored points teach again.
    fn relearned(&self, mut series: Series, sample: &Signal) -> Result<Series> {
        if series.baselines.is_new() {
            let (zone, (before, _)) = (self.cx.zone(), self.points_around(&sample.subject, sample.time)?);
            before.into_iter().for_each(|(time, value)| _ = series.baselines.observe(time, value, &zone));
        }
        Ok(series)
    }

    /// Its samples are in the store by now.
    pub(super) fn store_judged(&self, judged: Judged) -> Result<()> {
        for (name, Touched { mut series, points_before, .. }) in judged.0 {
            // A change is looked at again each time that the points have doubled.
            let round = |points: usize| (points / SETTLING_POINTS).checked_ilog2();
            if let Some(change) = series.change.take_if(|change| round(change.points) > round(points_before)) {
                let (before, after) = self.points_around(&name, change.since)?;
                if change.is_approved {
                    series.baselines = series.baselines.with_workload(&before, &after, &self.cx.zone());
                } else if !has_shifted(&before, &after) {
                    series.change = Some(change).filter(|change| change.points < LONGEST_SETTLING);
                } else if !self.awaits_baseline(&name)? {
                    self.tune(AlertGoal::Rebase { series: name.clone(), since: change.since })?;
                }
            }
            self.series.borrow_mut().put(&self.cx.store, name, series)?;
        }
        Ok(())
    }

    pub(super) fn accept_spike(&self, name: &str) -> Result<()> {
        let Some(series) = self.cx.store.fact::<Series>(name)? else { return Ok(()) };
        Ok(self.cx.store.set_fact(name, &Series { spike: None, ..series })?)
    }

    /// Returns the pace of the series which the signal is an anomaly of.
    pub(super) fn pace_of(&self, signal: &Signal) -> Result<Pace> {
        if signal.kind != SignalKind::METRIC_ANOMALY {
            return Ok(Pace::default());
        }
        let like = Signal::new(SignalKind::METRIC_SAMPLE, signal.source, &signal.subject, signal.time);
        let rows = self.cx.store.alike_signals(like.fingerprint, RECENT_POINTS)?;
        Ok(Pace::of(&Vec::from_iter(rows.iter().map(|row| row.signal.time))))
    }

    /// Returns the stored points before a time, and those from it on.
    pub fn points_around(&self, series: &str, time: Timestamp) -> Result<(Vec<Point>, Vec<Point>)> {
        Ok(self.latest_points(series, REPLAYED_POINTS)?.into_iter().partition(|(at, _)| *at < time))
    }

    fn latest_points(&self, series: &str, limit: u32) -> Result<Vec<Point>> {
        let like = Signal::new(SignalKind::METRIC_SAMPLE, Source::Emit, series, self.cx.now());
        let rows = self.cx.store.alike_signals(like.fingerprint, limit)?.into_iter();
        Ok(rows.filter_map(|row| Some((row.signal.time, row.signal.value?))).collect())
    }

    pub(super) fn describes(&self, series: &str, job: &str) -> bool {
        let config = &self.cx.host().config;
        let listed = config.jobs.get(job).into_iter().flat_map(|job| &job.series);
        correlation::names(job, series) || listed.into_iter().any(|listed| listed == series)
    }

    pub(super) fn series_of(&self, job: &str) -> Result<Vec<String>> {
        Ok(self.cx.store.fact_keys::<Series>()?.into_iter().filter(|series| self.describes(series, job)).collect())
    }
}
