//! What preferences do, and the ways in other than the user's plain English or Chinese.

pub mod acts;
pub mod bans;
pub mod import;
pub(crate) mod lists;
pub mod offers;
pub(crate) mod rules;
#[cfg(test)]
mod tests;
mod topics;

pub use rules::{Force, conditions_in, force_of, force_today};
pub use topics::{about_procedure, bears_on};
