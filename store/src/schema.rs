//! The store's tables, and the migrations that make them.

/// Append only. A migration's place in this list is the `user_version` that it leaves.
pub(crate) const MIGRATIONS: &[&str] = &[
    include_str!("migrations/001_initial.sql"),
    include_str!("migrations/002_perception.sql"),
    include_str!("migrations/003_coordinator.sql"),
    include_str!("migrations/004_keeping.sql"),
    include_str!("migrations/005_profiles.sql"),
];

macro_rules! tables {
    (records { $($record:ident = $record_name:literal,)* } others { $($other:ident = $other_name:literal,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Table {
            $($record,)*
            $($other,)*
        }

        impl Table {
            /// Each holds one type of [`Record`](crate::Record), in the columns `id`, `open`, `subject` and `body`.
            pub const RECORDS: &[Self] = &[$(Self::$record),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$record => $record_name,)*
                    $(Self::$other => $other_name,)*
                }
            }
        }
    };
}

tables! {
    records {
        Tasks = "tasks",
        Incidents = "incidents",
        Proposals = "proposals",
        Approvals = "approvals",
        Questions = "questions",
        AlertProposals = "tunings",
        Notices = "notices",
    }
    others {
        Cases = "cases",
        StepEnds = "step_ends",
        Signals = "signals",
        Habits = "habits",
        Turns = "turns",
        Journal = "journal",
        Procedures = "procedures",
        PreferenceVersions = "preference_versions",
        Facts = "facts",
    }
}
