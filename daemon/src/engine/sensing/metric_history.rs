//! The recent past of the machine's gauges. It reaches the store only when an incident needs it for its plot.

use std::collections::{BTreeMap, VecDeque};

use daylily_core::{incident::Incident, units::Period};
use daylily_perception::{detector::workloads::Point, metrics::Gauge};
use daylily_signal_schema::Source;
use daylily_store::{Fact, FactKind};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Sensing;
use crate::Result;

/// This is two hours at the sensor's calm pace.
const LENGTH: usize = 240;
/// The sensor looks more often while a gauge is high, which must not push the calm before it out of the history.
const SHORTEST_STEP: Period = Period::seconds(25);

#[derive(Default)]
pub(super) struct MetricHistory(BTreeMap<String, VecDeque<Point>>);

/// What led up to an incident, by the incident's id.
#[derive(Serialize, Deserialize)]
struct IncidentHistory(Vec<Point>);

impl Fact for IncidentHistory {
    const KIND: FactKind = FactKind::IncidentHistory;
}

impl MetricHistory {
    pub fn note(&mut self, gauges: &[Gauge], now: Timestamp) {
        self.0.retain(|name, _| gauges.iter().any(|gauge| gauge.name == *name));
        for gauge in gauges {
            let points = self.0.entry(gauge.name.clone()).or_default();
            if points.back().is_some_and(|(then, _)| (*then..SHORTEST_STEP.after(*then)).contains(&now)) {
                continue;
            }
            if points.len() == LENGTH {
                points.pop_front();
            }
            points.push_back((now, gauge.percent));
        }
    }
}

impl Sensing {
    /// It is called when an incident opens.
    pub(super) fn keep_history(&self, incident: &Incident) -> Result<()> {
        let history = self.history.borrow();
        let first = incident.evidence.first().filter(|first| first.source == Source::Metrics);
        let Some(points) = first.and_then(|first| history.0.get(&first.subject)) else { return Ok(()) };
        Ok(self.cx.store.set_fact(&incident.id.to_string(), &IncidentHistory(points.iter().copied().collect()))?)
    }

    /// Returns what led up to an incident, and what followed if that is still in memory.
    pub fn history_of(&self, incident: &Incident) -> Result<Option<Vec<Point>>> {
        let Some(IncidentHistory(mut points)) = self.cx.store.fact(&incident.id.to_string())? else { return Ok(None) };
        let history = self.history.borrow();
        let (end, recent) = (points.last().map(|(time, _)| *time), history.0.get(incident.subject()));
        points.extend(recent.into_iter().flatten().skip_while(|(time, _)| Some(*time) != end).skip(1));
        Ok(Some(points))
    }
}
