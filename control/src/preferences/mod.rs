//! What preferences do, and the ways in other than the user's plain English or Chinese.

pub mod acts;
pub mod import;
pub mod offers;
pub(crate) mod rules;
#[cfg(test)]
mod tests;
mod topics;

pub use rules::{Force, force_of, force_today};
pub use topics::{about_procedure, bears_on};
