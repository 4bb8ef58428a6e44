//! Whether two sensors are seeing one trouble. Being close in time is not enough: much goes wrong by coincidence.

use daylily_core::{incident::Incident, units::Period};
use daylily_signal_schema::{Signal, SignalKind, Source};

pub const CLOSE_IN_TIME: Period = Period::seconds(900);
const ONE_BURST: Period = Period::seconds(120);
const OUT_OF_SPACE: [&str; 4] = ["no space left", "disk full", "disk is full", "enospc"];
const OUT_OF_MEMORY: [&str; 5] =
    ["out of memory", "lack of memory", "memoryerror", "cannot allocate memory", "oom-kill"];
/// Names of logs that say nothing of whose they are.
const GENERIC: [&str; 8] = ["log", "out", "err", "error", "errors", "output", "stdout", "stderr"];

pub fn belongs_to(signal: &Signal, incident: &Incident) -> bool {
    incident.latest_signals().any(|other| are_related(signal, other))
}

/// Whether the user, told of `incident`, has been told of this too. One outage fills a log with several errors at once.
pub fn goes_with(signal: &Signal, incident: &Incident) -> bool {
    let is_same_burst = signal.source == Source::Log
        && signal.subject == incident.subject()
        && Period::between(incident.opened_at, signal.time) <= ONE_BURST;
    is_same_burst || belongs_to(signal, incident)
}

pub fn are_related(one: &Signal, other: &Signal) -> bool {
    let is_close = Period::between(one.time.min(other.time), one.time.max(other.time)) <= CLOSE_IN_TIME;
    let is_same_sensor = (one.source, &one.kind) == (other.source, &other.kind);
    let is_housekeeping = [one, other].iter().any(|signal| signal.source == Source::Daylily);
    let is_named = |one: &Signal, other: &Signal| {
        one.source != Source::Metrics && other.source != Source::Metrics && names(&one.subject, &other.subject)
    };
    let is_echo = |one: &Signal, other: &Signal| causes(one, other) || is_named(one, other) || cites(one, other);
    !is_same_sensor
        && !is_housekeeping
        && (causes(one, other) || causes(other, one) || is_close)
        && (is_echo(one, other) || is_echo(other, one))
}

/// A disk stays low for as long as its incident is open, so how long ago it was reported does not matter.
fn causes(cause: &Signal, effect: &Signal) -> bool {
    let symptoms: &[&str] = match cause.source {
        Source::Metrics | Source::Emit if cause.kind == SignalKind::DISK_LOW => &OUT_OF_SPACE,
        Source::Metrics if cause.subject == "memory" => &OUT_OF_MEMORY,
        _ => return false,
    };
    let text = effect.text.to_lowercase();
    symptoms.iter().any(|symptom| text.contains(symptom))
}

/// One's text gives the other's path.
fn cites(one: &Signal, other: &Signal) -> bool {
    other.subject.starts_with('/') && one.text.contains(&other.subject)
}

/// Whether `subject` is named after `name`, as `/var/log/backup.log` and `backup.duration` are after `backup`.
pub fn names(name: &str, subject: &str) -> bool {
    let words = |text: &str| -> Vec<String> {
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
    };
    let mut parts = subject.rsplit('/').map(words);
    let own = parts.next().filter(|own| !own.iter().all(|word| GENERIC.contains(&&**word))).or_else(|| parts.next());
    let name = words(name);
    name.concat().len() >= 3 && own.unwrap_or_default().windows(name.len()).any(|words| words == name)
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    fn failure(source: Source, subject: &str, text: &str, minute: u64) -> Signal {
        Signal::new(SignalKind::TOOL_FAILED, source, subject, Period::seconds(minute * 60).after(Timestamp::UNIX_EPOCH))
            .with_text(text)
    }

    #[test]
    fn a_name_or_a_cause_joins_and_a_coincidence_does_not() {
        let job = failure(Source::Job, "backup", "write: No space left on device", 100);
        let disk = Signal::new(SignalKind::DISK_LOW, Source::Metrics, "disk /", Timestamp::UNIX_EPOCH);
        let related = [
            failure(Source::Log, "/logs/backup.log", "", 99),
            failure(Source::Log, "/backup/error.log", "", 101),
            disk,
        ];
        assert!(related.iter().all(|other| are_related(&job, other) && are_related(other, &job)));
        let apart = [
            failure(Source::Log, "/backup/mail.log", "", 100),
            failure(Source::Log, "/logs/backup.log", "", 200),
            failure(Source::Job, "backup-photos", "write: No space left on device", 100),
        ];
        assert!(!apart.iter().any(|other| are_related(&job, other)));
    }
}
