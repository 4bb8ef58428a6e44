//! Other agents as clients. They read a task and offer patches; replay judges, and only the user decides.

pub mod cases;
mod new_procedures;
pub mod patch;
pub mod privacy;
mod replays;
pub mod reruns;
mod tasks;
