//! Other agents as clients. They read a task and offer patches; replay judges, and only the user decides.

mod new_procedures;
pub mod patch;
pub mod privacy;
mod replays;
mod tasks;
