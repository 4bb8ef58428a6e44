//! The real binary, driven as a user drives it. Only remote services are scripted, on loopback.

#![expect(clippy::unwrap_used, reason = "in a test, a panic is the report")]

mod adapters;
mod adding;
mod agents;
mod alert_proposals;
mod broker;
mod clock;
mod confinement;
mod coordinator;
mod daemon;
mod day;
mod delegation;
mod doctor;
mod drafts;
mod examples;
mod expectations;
mod export;
mod fidelity;
mod floods;
mod hooks;
mod incidents;
mod inputs;
mod jobs;
mod limits;
mod machine;
mod models;
mod moved_service;
mod notices;
mod page;
mod preferences;
mod protection;
mod repairs;
mod replay;
mod review;
mod schedules;
mod service;
mod signals;
mod staging;
mod story;
mod support;
mod terminal;
mod tools;
mod triggers;
mod upkeep;
mod waiting;
