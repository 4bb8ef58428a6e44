//! The real binary, driven as a user drives it. Only remote services are scripted, on loopback.

#![expect(clippy::unwrap_used, reason = "in a test, a panic is the report")]

mod adding;
mod broker;
mod confinement;
mod daemon;
mod day;
mod examples;
mod hooks;
mod incidents;
mod jobs;
mod limits;
mod moved_service;
mod repairs;
mod replay;
mod review;
mod schedules;
mod signals;
mod staging;
mod story;
mod support;
mod triggers;
