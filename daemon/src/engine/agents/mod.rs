//! Other agents as clients. They read a task and offer patches; replay judges, and only the user decides.

mod discretion;
mod patch;
mod replays;
mod tasks;
