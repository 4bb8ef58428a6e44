//! The user's own series, with their rhythms and noise.

use std::{f64::consts::TAU, time::Duration};

use anyhow::Result;
use daylily_daemon::api::request;
use daylily_signal_schema::{Emitted, SignalKind};
use jiff::civil::Weekday;

use crate::{
    drifts::Kind,
    world::{HOUR, World},
};

const PACE: Duration = Duration::from_mins(30);
const SPIKE: f64 = 4.0;
const SHIFT: f64 = 1.8;

#[derive(Clone, Copy)]
pub struct Series {
    pub name: &'static str,
    level: f64,
    /// How far it rises by day and falls by night, as a part of its level.
    swing: f64,
    /// Its level at weekends, as a part of the usual.
    weekend: f64,
    noise: f64,
    /// In time awake.
    spikes_until: Duration,
}

impl World {
    pub fn plan_series(&mut self) {
        let series = |name, level, swing, weekend, noise| Series {
            name,
            level,
            swing,
            weekend,
            noise,
            spikes_until: Duration::ZERO,
        };
        self.series = vec![
            series("api latency", 120.0, 0.25, 1.0, 0.10),
            series("orders", 300.0, 0.5, 0.6, 0.08),
            series("queue depth", 40.0, 0.0, 1.0, 0.12),
        ];
        self.after(PACE, Self::sample);
    }

    fn sample(&mut self) -> Result<()> {
        let local = self.zone.to_datetime(self.now);
        let hour = f64::from(local.hour()) + f64::from(local.minute()) / 60.0;
        let is_weekend = matches!(local.weekday(), Weekday::Saturday | Weekday::Sunday);
        let mut samples = Vec::new();
        for place in 0..self.series.len() {
            match self.show_drift(self.series[place].name) {
                Some((Kind::MetricShifts, true)) => self.series[place].level *= SHIFT,
                Some((Kind::MetricSpikes, true)) => {
                    self.series[place].spikes_until = self.awake + HOUR.mul_f64(self.between(2.0..3.0));
                }
                _ => {}
            }
            let Series { name, level, swing, weekend, noise, spikes_until } = self.series[place];
            let rhythm = (1.0 + swing * (TAU * (hour - 14.0) / 24.0).cos()) * if is_weekend { weekend } else { 1.0 };
            let spike = if self.awake < spikes_until { level * (SPIKE - 1.0) } else { 0.0 };
            let value = Some(((level * rhythm + spike) * self.scatter(noise) * 10.0).round() / 10.0);
            samples.push(Emitted {
                kind: SignalKind::METRIC_SAMPLE,
                subject: name.into(),
                text: None,
                value,
                time: None,
            });
        }
        self.after(PACE, Self::sample);
        Ok(self.daylily.ask(request::Emit { signals: samples }).map(drop)?)
    }
}
