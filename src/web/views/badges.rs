//! States as coloured words.

use std::fmt::Display;

use daylily_core::{
    files::Op,
    procedure::protection::Degree,
    review::{Decision, Outcome, Verdict},
};
use daylily_daemon::api::{TaskStatus, TrialOutcome};
use maud::{Markup, html};

pub trait Toned: Copy + Display {
    /// Returns the class that colours it.
    fn tone(self) -> &'static str;
}

pub fn badge(state: impl Toned) -> Markup {
    html! { span.badge.(state.tone()) { (state) } }
}

pub fn open_or_closed(is_open: bool) -> Markup {
    html! { @if is_open { span.badge.bad { "open" } } @else { span.badge.plain { "closed" } } }
}

impl Toned for TaskStatus {
    fn tone(self) -> &'static str {
        match self {
            Self::Done => "good",
            Self::Failed => "bad",
            Self::Waiting | Self::Paused => "warning",
            Self::Queued | Self::Running => "busy",
            Self::Cancelled => "plain",
        }
    }
}

impl Toned for Degree {
    fn tone(self) -> &'static str {
        match self {
            Self::Yes => "good",
            Self::No | Self::Partly => "warning",
            Self::NotYet => "plain",
        }
    }
}

impl Toned for Decision {
    fn tone(self) -> &'static str {
        match self {
            Self::Approved => "good",
            Self::Pending | Self::Rejected | Self::Withdrawn => "plain",
        }
    }
}

impl Toned for Verdict {
    fn tone(self) -> &'static str {
        match self {
            Self::Passed => "good",
            Self::Regressed => "bad",
            Self::Unproven | Self::Untested => "warning",
        }
    }
}

impl Toned for TrialOutcome {
    fn tone(self) -> &'static str {
        match self {
            Self::Worked => "good",
            Self::Failed => "bad",
            Self::Unfinished => "warning",
        }
    }
}

impl Toned for Outcome {
    fn tone(self) -> &'static str {
        match self {
            Self::Fixed => "good",
            Self::Changed | Self::Broken => "bad",
            Self::StillFailing | Self::Unreplayable => "warning",
            Self::Same => "plain",
        }
    }
}

impl Toned for Op {
    fn tone(self) -> &'static str {
        match self {
            Self::Create => "good",
            Self::Modify => "warning",
            Self::Delete => "bad",
        }
    }
}
