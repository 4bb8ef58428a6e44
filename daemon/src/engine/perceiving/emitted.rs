//! Taking in what other programs send with `emit`.

use daylily_control::intake::Allowance;
use daylily_perception::fingerprint::mask;
use daylily_signal_schema::{Emitted, Signal, SignalKind, Source};
use daylily_store::Fact;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Result, api::Taken, engine::Engine};

#[derive(Default, Serialize, Deserialize)]
struct Emitting(Allowance);

impl Fact for Emitting {
    const KIND: &str = "emitting";
}

impl Engine {
    pub(in crate::engine) fn take_emitted(&mut self, lines: Vec<Emitted>) -> Result<Taken> {
        let (now, per_hour) = (self.now(), self.host.config.emit.per_hour);
        let Emitting(mut allowance) = self.store.fact("")?.unwrap_or_default();
        let stored = allowance.take(lines.len(), per_hour, now);
        let refusal = (stored < lines.len()).then(|| {
            let renewal = allowance.renewed_at().to_zoned_datetime(self.zone());
            format!(
                "it passes the limit of {per_hour} signals an hour; send it after {}, or raise `per_hour` under [emit]",
                renewal.strftime("%H:%M:%S")
            )
        });
        self.atomically(|engine| {
            engine.store.set_fact("", &Emitting(allowance))?;
            engine.ingest(lines.into_iter().take(stored).map(|line| signal_of(line, now)))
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
