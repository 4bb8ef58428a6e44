//! What a failed command's errors come to.

use daylily_core::words::excerpt;
use daylily_daemon::senses::fingerprint::{mask, plain_text};
use daylily_signal_schema::{Signal, error_line, redact};

const LINES_OF_CONTEXT: usize = 12;

/// The signal with how it failed, the line of its errors that best says why, and the lines around that.
pub fn failure_signal(signal: Signal, how: &str, errors: &str) -> Signal {
    // Before lines are picked, since a private key is known by its first.
    let errors = redact(&plain_text(errors)).into_owned();
    let said = error_line(&errors);
    let cause = if said.is_empty() { how.to_owned() } else { format!("{how}: {}", excerpt(said, 300)) };
    let lines: Vec<_> = errors.lines().filter(|line| !line.trim().is_empty()).collect();
    let at = lines
        .iter()
        .position(|line| line.contains(said))
        .unwrap_or(0)
        .min(lines.len().saturating_sub(LINES_OF_CONTEXT));
    let context =
        lines[at..].iter().take(LINES_OF_CONTEXT).filter(|line| line.trim() != said).map(|line| format!("\n| {line}"));
    signal.with_text(&(cause.clone() + &context.collect::<String>())).alike_by(&mask(&cause))
}

#[cfg(test)]
mod tests {
    use daylily_signal_schema::{SignalKind, Source};

    use super::*;

    #[test]
    fn no_line_of_a_private_key_is_kept() {
        let key = format!("-----BEGIN PRIVATE KEY-----\n{}-----END PRIVATE KEY-----", "S3CR3T\n".repeat(20));
        let signal = Signal::new(SignalKind::TOOL_FAILED, Source::Command, "a", jiff::Timestamp::UNIX_EPOCH);
        assert_eq!(failure_signal(signal, "failed", &format!("{key}\nbad key")).text, "failed: bad key\n| [redacted]");
    }
}
