//! Templates: what is left of a message when its ids, paths, numbers and times are taken out.
//!
//! A line is split into words and values by the shape of each token, which needs no history and is all that
//! [`mask`] does. A name such as `alice` has the shape of a word, so the [`Learner`] also compares each new
//! wording with those it has seen, and joins two that differ only where a value would stand.

mod alignment;
mod group;
mod header;
mod learner;
mod level;
mod mask;
mod plain;
mod record;
mod shape;
mod skeleton;
#[cfg(test)]
mod tests;
mod tokens;
mod wording;

pub use learner::{Learned, Learner};
pub(crate) use level::Level;
pub(crate) use mask::codes;
pub use mask::mask;
pub use plain::plain_text;
pub(crate) use record::Record;
