//! Keeping track of the sensors that fail, and saying when one has been down for long.

use std::path::Path;

use daylily_core::{units::Period, words::visible};
use daylily_perception::Health;
use daylily_signal_schema::{Signal, SignalKind, Source};
use daylily_store::{Fact, FactKind};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Sensing;
use crate::Result;

/// A folder or a log may be away for a while.
const DEAD_AFTER: Period = Period::hours(1);

#[derive(Serialize, Deserialize)]
struct SensorOutage {
    subject: String,
    since: Timestamp,
    is_reported: bool,
}

impl Fact for SensorOutage {
    const KIND: FactKind = FactKind::SensorOutage;
}

#[derive(Clone)]
pub(super) struct Problem {
    words: String,
    still_senses: bool,
}

impl Sensing {
    pub(super) fn health_changed(&self, Health { subject, problem, still_senses }: Health) -> Result<()> {
        let Some(problem) = problem else {
            if self.sensors.borrow_mut().problems.remove(&subject).is_some() {
                tracing::info!("sensing {subject:?} again");
            }
            return self.note_sensor_up(&subject);
        };
        tracing::warn!("trouble sensing {subject:?}: {}", visible(&problem));
        let signal =
            Signal::new(SignalKind::SENSOR_FAILED, Source::Daylily, &subject, self.cx.now()).with_text(&problem);
        if still_senses { self.note_sensor_up(&subject) } else { self.note_sensor_down(&subject) }?;
        self.sensors.borrow_mut().problems.insert(subject, Problem { words: problem, still_senses });
        self.ingest([signal])
    }

    /// Returns whether a sensor has reported that it cannot see this folder at all.
    pub fn cannot_see(&self, folder: &Path) -> bool {
        self.sensors.borrow().problems.get(&*folder.to_string_lossy()).is_some_and(|problem| !problem.still_senses)
    }

    pub fn sensor_problems(&self) -> Vec<String> {
        let describe = |(subject, problem): (&String, &Problem)| {
            let lead = if problem.still_senses { "still sensing" } else { "cannot sense" };
            format!("{lead} {}: {}", self.cx.host().short(subject), problem.words)
        };
        self.sensors.borrow().problems.iter().map(describe).collect()
    }

    fn note_sensor_down(&self, subject: &str) -> Result<()> {
        if self.cx.store.fact::<SensorOutage>(subject)?.is_none() {
            self.cx.store.set_fact(
                subject,
                &SensorOutage { subject: subject.to_owned(), since: self.cx.now(), is_reported: false },
            )?;
        }
        Ok(())
    }

    fn note_sensor_up(&self, subject: &str) -> Result<()> {
        self.cx.atomically(|| {
            self.cx.store.clear_fact::<SensorOutage>(subject)?;
            self.resolve(
                &Signal::new(SignalKind::SENSOR_DEAD, Source::Daylily, subject, self.cx.now()),
                "it works again",
            )
        })
    }

    pub(super) fn report_dead_sensors(&self) -> Result<()> {
        for outage in self.cx.store.facts::<SensorOutage>()? {
            let lasted = Period::between(outage.since, self.cx.now());
            let problem = self.sensors.borrow().problems.get(&outage.subject).cloned();
            match problem {
                None => self.note_sensor_up(&outage.subject)?,
                Some(problem) if !outage.is_reported && lasted >= DEAD_AFTER => {
                    let text = format!("it has not been sensed for {}: {}", lasted.roughly(), problem.words);
                    let signal = Signal::new(SignalKind::SENSOR_DEAD, Source::Daylily, &outage.subject, self.cx.now());
                    self.cx.atomically(|| {
                        self.cx
                            .store
                            .set_fact(&outage.subject.clone(), &SensorOutage { is_reported: true, ..outage })?;
                        self.ingest([signal.with_text(&text)])
                    })?;
                }
                Some(_) => {}
            }
        }
        Ok(())
    }
}
