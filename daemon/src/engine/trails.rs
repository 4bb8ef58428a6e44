//! The recent past of the machine's gauges. It reaches the store only when an incident needs it for its plot.

use std::collections::{BTreeMap, VecDeque};

use daylily_core::{incident::Incident, units::Period};
use daylily_perception::detector::workloads::Point;
use daylily_signal_schema::Source;
use daylily_store::Fact;
use serde::{Deserialize, Serialize};

use super::Engine;
use crate::Result;

/// Two hours at the sensor's calm pace.
const LENGTH: usize = 240;
/// The sensor looks more often while trouble is brewing, which must not push the calm before it out of the trail.
const SHORTEST_STEP: Period = Period::seconds(25);

#[derive(Default)]
pub struct Trails(BTreeMap<String, VecDeque<Point>>);

/// What led up to an incident, by the incident's id.
#[derive(Serialize, Deserialize)]
struct Kept(Vec<Point>);

impl Fact for Kept {
    const KIND: &str = "trail";
}

impl Engine {
    /// After each report of the machine's gauges, which are in `self.senses.gauges`.
    pub(super) fn note_gauges(&mut self) {
        let (now, gauges, Trails(trails)) = (self.now(), &self.senses.gauges, &mut self.trails);
        trails.retain(|name, _| gauges.iter().any(|gauge| gauge.name == *name));
        for gauge in gauges {
            let trail = trails.entry(gauge.name.clone()).or_default();
            if trail.back().is_some_and(|(then, _)| (*then..SHORTEST_STEP.after(*then)).contains(&now)) {
                continue;
            }
            if trail.len() == LENGTH {
                trail.pop_front();
            }
            trail.push_back((now, gauge.percent));
        }
    }

    /// When an incident opens.
    pub(super) fn keep_trail(&mut self, incident: &Incident) -> Result<()> {
        let first = incident.evidence.first().filter(|first| first.source == Source::Metrics);
        let Some(trail) = first.and_then(|first| self.trails.0.get(&first.subject)) else { return Ok(()) };
        Ok(self.store.set_fact(&incident.id.to_string(), &Kept(trail.iter().copied().collect()))?)
    }

    /// What led up to an incident, and what followed if that is still in memory.
    pub(super) fn trail_of(&self, incident: &Incident) -> Result<Option<Vec<Point>>> {
        let Some(Kept(mut points)) = self.store.fact(&incident.id.to_string())? else { return Ok(None) };
        let (end, recent) = (points.last().map(|(time, _)| *time), self.trails.0.get(incident.subject()));
        points.extend(recent.into_iter().flatten().skip_while(|(time, _)| Some(*time) != end).skip(1));
        Ok(Some(points))
    }
}
