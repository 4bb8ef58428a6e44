use daylily_core::{
    expectation::{Demand, Expectation, ExpectationId},
    procedure::ProcedureName,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Adjustment {
    Drop(ExpectationId),
    /// Goes back to what is learned about the subject.
    Restore(ExpectationId),
    Add(ExpectationId, Demand),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expected {
    pub procedure: ProcedureName,
    /// How many good runs they are learned from.
    pub runs: usize,
    /// Those that hold a result by themselves come first.
    pub expectations: Vec<Expectation>,
    pub dropped: Vec<Expectation>,
    /// All that was measured of the last good run. An expectation can be added about any of it.
    pub measured: Vec<Measurement>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measurement {
    pub id: ExpectationId,
    pub subject: String,
    pub value: String,
}
