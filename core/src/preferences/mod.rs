//! `preferences.md`, and the notes and questions that lead to changes in it.
//!
//! The file is the user's. A [`Document`] is its exact text plus an index of its bullets, and every edit is a splice
//! into that text, so whatever an edit does not name survives byte for byte.

mod binding;
mod blocks;
mod document;
mod entry;
mod markup;
pub mod merge;
mod note;
mod outline;
mod question;
mod subject;
mod terms;
#[cfg(test)]
mod tests;

pub use binding::{ActionKind, Amount, Binding, Per};
pub use document::{Document, LEARNED_HEADING};
pub use entry::Entry;
pub use markup::fold_whitespace;
pub use note::{InForce, Note, NoteKind, Offer, Summary, Version};
pub use outline::{Passage, Role, passages};
pub use question::{Doubt, Question};
pub use terms::Terms;

/// The file that a new home gets. It holds no preference.
pub const STARTER: &str = include_str!("../../../preferences.md");
