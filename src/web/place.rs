//! The page's addresses.

use std::fmt;

use daylily_core::{
    fleet::FleetId,
    id::{IncidentId, ReviewId, TaskId},
    procedure::ProcedureName,
};
use jiff::Timestamp;

/// A whole view.
#[derive(Clone, PartialEq)]
pub enum Place {
    Overview,
    Inbox,
    Item(ReviewId),
    Today,
    Incidents,
    Incident(IncidentId),
    Procedures,
    Procedure(ProcedureName),
    Tasks,
    Task(TaskId),
    Preferences,
    Fleet,
    FleetItem(FleetId),
}

/// A piece of a view that is fetched again while it is in sight.
pub enum Part {
    /// How many items wait.
    Count,
    /// Whether any has come since a time.
    News(Timestamp),
    /// Open tasks, spending and the kill switch.
    Work,
    Overview,
    /// A question or a run that an action began, by its receipt.
    Receipt(u64),
    /// A procedure's latest runs.
    Runs(ProcedureName),
    Task(TaskId),
}

fn halves(path: &str) -> (&str, Option<&str>) {
    path.split_once('/').map_or((path, None), |(section, rest)| (section, Some(rest)))
}

impl Place {
    /// `path` is decoded, and has no leading slash.
    pub fn parse(path: &str) -> Option<Self> {
        Some(match halves(path) {
            ("inbox", None) => Self::Inbox,
            ("review", Some(id)) => Self::of(id.parse().ok()?),
            ("today", None) => Self::Today,
            ("incidents", None) => Self::Incidents,
            ("incidents", Some(id)) => Self::Incident(id.parse().ok()?),
            ("procedures", None) => Self::Procedures,
            ("procedures", Some(name)) => Self::Procedure(name.parse().ok()?),
            ("tasks", None) => Self::Tasks,
            ("tasks", Some(id)) => Self::Task(id.parse().ok()?),
            ("preferences", None) => Self::Preferences,
            ("fleet", None) => Self::Fleet,
            ("fleet", Some(id)) => Self::FleetItem(id.parse().ok()?),
            _ => return None,
        })
    }

    /// Where something that can wait for the user is shown in full.
    pub fn of(id: ReviewId) -> Self {
        if let ReviewId::Incident(id) = id { Self::Incident(id) } else { Self::Item(id) }
    }

    /// The entry in the navigation that it comes under.
    pub fn section(&self) -> Self {
        match self {
            Self::Item(_) => Self::Inbox,
            Self::Incident(_) => Self::Incidents,
            Self::Procedures | Self::Procedure(_) => Self::Overview,
            Self::Task(_) => Self::Tasks,
            Self::FleetItem(_) => Self::Fleet,
            section => section.clone(),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Overview => write!(f, "/"),
            Self::Inbox => write!(f, "/inbox"),
            Self::Item(id) => write!(f, "/review/{id}"),
            Self::Today => write!(f, "/today"),
            Self::Incidents => write!(f, "/incidents"),
            Self::Incident(id) => write!(f, "/incidents/{id}"),
            Self::Procedures => write!(f, "/procedures"),
            Self::Procedure(name) => write_named(f, "/procedures/", name.as_str()),
            Self::Tasks => write!(f, "/tasks"),
            Self::Task(id) => write!(f, "/tasks/{id}"),
            Self::Preferences => write!(f, "/preferences"),
            Self::Fleet => write!(f, "/fleet"),
            Self::FleetItem(id) => write_named(f, "/fleet/", &id.to_string()),
        }
    }
}

/// The ASCII that a name may hold is all safe in a path.
fn write_named(f: &mut fmt::Formatter<'_>, section: &str, name: &str) -> fmt::Result {
    f.write_str(section)?;
    name.bytes().try_for_each(|byte| match byte.is_ascii() {
        true => write!(f, "{}", char::from(byte)),
        false => write!(f, "%{byte:02X}"),
    })
}

impl Part {
    /// `path` is what follows `/live/`.
    pub fn parse(path: &str) -> Option<Self> {
        Some(match halves(path) {
            ("count", None) => Self::Count,
            ("news", Some(since)) => Self::News(since.parse().ok()?),
            ("work", None) => Self::Work,
            ("overview", None) => Self::Overview,
            ("receipt", Some(number)) => Self::Receipt(number.parse().ok()?),
            ("procedures", Some(name)) => Self::Runs(name.parse().ok()?),
            ("task", Some(id)) => Self::Task(id.parse().ok()?),
            _ => return None,
        })
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count => write!(f, "/live/count"),
            Self::News(since) => write!(f, "/live/news/{since}"),
            Self::Work => write!(f, "/live/work"),
            Self::Overview => write!(f, "/live/overview"),
            Self::Receipt(number) => write!(f, "/live/receipt/{number}"),
            Self::Runs(name) => write!(f, "/live{}", Place::Procedure(name.clone())),
            Self::Task(id) => write!(f, "/live/task/{id}"),
        }
    }
}
