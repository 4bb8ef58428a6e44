//! simulator

pub struct Simulator;
