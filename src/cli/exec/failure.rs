//! What a failed command's errors come to.

use daylily_core::words::excerpt;
use daylily_daemon::senses::fingerprint::{mask, plain_text};
use daylily_signal_schema::{Signal, error_line, redact};

const LINES_OF_CONTEXT: usize = 12;

/// The signal with how it failed, the line of its errors that best says why, and the lines around that.
pub fn failure_signal(signal: Signal, how: &str, errors: &str) -> Signal {
    let errors = plain_text(errors);
    let said = error_line(&errors);
    let cause = if said.is_empty() { how.to_owned() } else { format!("{how}: {}", excerpt(&redact(said), 300)) };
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
