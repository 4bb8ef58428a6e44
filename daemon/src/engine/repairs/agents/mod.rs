//! Other agents as clients. They read a task and offer patches; replay judges, and only the user decides.

pub mod patch;
mod privacy;
mod replays;
mod tasks;
