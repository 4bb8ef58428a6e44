//! From what is stored to what the faces show.

mod details;
pub(super) mod diff;
mod review;
mod status;
mod tasks;

pub(super) use tasks::report_of_trial;
