//! Daylily's decisions.
//!
//! Everything here is a function from state, an event and the time to a decision, which the daemon carries out.
//! Nothing reads a clock or does I/O, so any stretch of time can be played in a test.

pub mod absence;
pub mod adoption;
pub mod aggregation;
pub mod alert_proposal;
pub mod arbiter;
pub mod briefing;
pub mod cases;
pub mod consolidation;
pub mod conversation;
pub mod correlation;
pub mod day;
pub mod delegation;
pub mod dispatch;
pub mod expectations;
pub mod failures;
pub mod fleet;
pub mod holding;
pub mod intake;
pub mod jobs;
pub mod jumps;
pub mod loops;
pub mod models;
pub mod notices;
pub mod packages;
pub mod phone;
pub mod preferences;
pub mod protection;
pub mod recall;
pub mod repairs;
pub mod response;
pub mod retention;
pub mod review;
pub mod schedule;
pub mod suspicion;

#[cfg(test)]
mod samples;
