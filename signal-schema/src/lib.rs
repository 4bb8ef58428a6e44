//! The signal language: what sensors say, and all that the rest of Daylily hears of the world.
//!
//! A [`Signal`] is a typed record of a change. Its [`Fingerprint`] is the same when the same thing happens weeks
//! later, which is what lets repeats be counted. Text is redacted and bounded when a signal is made, so no later
//! layer can store a secret by forgetting to.

mod cause;
mod emitted;
mod fingerprint;
mod kind;
mod redact;
mod signal;

pub use cause::{error_line, is_rust_panic, names_exception};
pub use emitted::{Emitted, EmittedError, json_schema};
pub use fingerprint::Fingerprint;
pub use kind::{InvalidKind, SignalKind};
pub use redact::{REDACTED, redact};
pub use signal::{MAX_SUBJECT_BYTES, MAX_TEXT_BYTES, Signal, Source};
