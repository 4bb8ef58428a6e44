//! The colour of each state on a terminal.

use std::fmt::Display;

use anstyle::Style;
use daylily_core::{
    files::Op,
    review::{Outcome, Verdict},
};
use daylily_daemon::api::TaskStatus;

use super::screen::{BAD, Cell, GOOD, PLAIN, WARNING};

pub trait Coloured: Copy + Display {
    fn style(self) -> Style;

    fn cell(self) -> Cell {
        (self.style(), self.to_string())
    }
}

impl Coloured for TaskStatus {
    fn style(self) -> Style {
        match self {
            Self::Done => GOOD,
            Self::Failed => BAD,
            Self::Waiting => WARNING,
            Self::Queued | Self::Running | Self::Paused | Self::Cancelled => PLAIN,
        }
    }
}

impl Coloured for Verdict {
    fn style(self) -> Style {
        match self {
            Self::Passed => GOOD,
            Self::Regressed => BAD,
            Self::Unproven | Self::Untested => WARNING,
        }
    }
}

impl Coloured for Outcome {
    fn style(self) -> Style {
        match self {
            Self::Same | Self::Fixed => GOOD,
            Self::Changed | Self::Broken => BAD,
            Self::StillFailing | Self::Unreplayable => WARNING,
        }
    }
}

impl Coloured for Op {
    fn style(self) -> Style {
        match self {
            Self::Create => GOOD,
            Self::Modify => WARNING,
            Self::Delete => BAD,
        }
    }
}
