//! The kinds of stored things that can grow old.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum History {
    Cases,
    Tasks,
    StepEnds,
    Signals,
    Samples,
    Incidents,
    Proposals,
    Approvals,
    Notices,
    Turns,
    Journal,
}
