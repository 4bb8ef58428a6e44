//! From what the sensors report to incidents, and to proposals for sensing better.

mod absence;
mod closing;
mod emitted;
mod gathering;
pub(super) mod jobs;
mod jumps;
mod patrol;
mod sensors;
mod series;
mod signals;
mod spool;
mod tunings;
mod upkeep;

pub(super) use self::{
    gathering::headline,
    patrol::Patrol,
    sensors::{Report, Senses},
    series::Series,
};
