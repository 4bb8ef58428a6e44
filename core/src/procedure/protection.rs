//! What Daylily can do for a procedure beyond running it.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Protection {
    pub safeguard: Safeguard,
    pub holds: Degree,
    /// A clause. Like the next step, it is there unless the safeguard holds.
    pub reason: Option<String>,
    pub next_step: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Safeguard {
    Confined,
    Undo,
    Replay,
    Expectations,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Degree {
    No,
    Partly,
    /// It comes by itself, with more runs.
    NotYet,
    Yes,
}

impl Safeguard {
    pub const ALL: [Self; 4] = [Self::Confined, Self::Undo, Self::Replay, Self::Expectations];

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Confined => "It reaches only what it is granted.",
            Self::Undo => "Its changes to files land together, and can be taken back.",
            Self::Replay => "An edit is tried on its past runs before it goes live.",
            Self::Expectations => "A run that is unlike its good runs is caught.",
        }
    }
}

impl fmt::Display for Safeguard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Confined => "confined",
            Self::Undo => "undo",
            Self::Replay => "replay",
            Self::Expectations => "expectations",
        })
    }
}

impl fmt::Display for Degree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::No => "no",
            Self::Partly => "partly",
            Self::NotYet => "not yet",
            Self::Yes => "yes",
        })
    }
}

impl fmt::Display for Protection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.holds, self.safeguard) {
            (Degree::Yes, safeguard) => write!(f, "{safeguard}"),
            (Degree::No, Safeguard::Confined) => f.write_str("not confined"),
            (Degree::No, safeguard) => write!(f, "no {safeguard}"),
            (Degree::Partly, safeguard) => write!(f, "partial {safeguard}"),
            (Degree::NotYet, safeguard) => write!(f, "no {safeguard} yet"),
        }
    }
}
