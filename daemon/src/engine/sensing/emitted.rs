//! Taking in what other programs send with `emit`.

use daylily_control::intake::Allowance;
use daylily_perception::fingerprint::mask;
use daylily_signal_schema::{Emitted, Signal, SignalKind, Source};
use daylily_store::{Fact, FactKind};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Sensing;
use crate::{Result, api::Taken};

#[derive(Default, Serialize, Deserialize)]
struct Emitting(Allowance);

impl Fact for Emitting {
    const KIND: FactKind = FactKind::Emitting;
}

impl Sensing {
    pub fn take_emitted(&self, lines: Vec<Emitted>) -> Result<Taken> {
        let (now, per_hour) = (self.cx.now(), self.cx.host().config.emit.per_hour);
        let Emitting(mut allowance) = self.cx.store.fact("")?.unwrap_or_default();
        let stored = allowance.take(lines.len(), per_hour, now);
        let refusal = (stored < lines.len()).then(|| {
            let renewal = allowance.renewed_at().to_zoned_datetime(self.cx.zone());
            format!(
                "it passes the limit of {per_hour} signals an hour; send it after {}, or raise `per_hour` under [emit]",
                renewal.strftime("%H:%M:%S")
            )
        });
        self.cx.atomically(|| {
            self.cx.store.set_fact("", &Emitting(allowance))?;
            self.ingest(lines.into_iter().take(stored).map(|line| signal_of(line, now)))
        })?;
        Ok(Taken { stored, refusal })
    }
}

fn signal_of(Emitted { kind, subject, text, value, time }: Emitted, now: Timestamp) -> Signal {
    let signal = Signal::new(kind, Source::Emit, &subject, time.unwrap_or(now));
    let signal = Signal { value, ..signal.with_text(&text.unwrap_or_default()) };
    let pattern = (signal.kind != SignalKind::METRIC_SAMPLE).then(|| mask(&signal.text));
    match pattern {
        Some(pattern) => signal.alike_by(&pattern),
        None => signal,
    }
}
