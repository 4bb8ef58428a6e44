//! Daylily's domain: procedures, tasks, cases, proposals, incidents, preferences and configuration.
//!
//! Nothing here does I/O or reads a clock. The types that derive `Serialize` are what the store keeps, so a field
//! added to one needs a default, and a field renamed needs a migration.

/// The conversions that `#[serde(into = "String", try_from = "String")]` needs, from `Display` and `FromStr`.
macro_rules! serde_as_text {
    ($name:ty) => {
        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.to_string()
            }
        }

        impl TryFrom<String> for $name {
            type Error = <$name as std::str::FromStr>::Err;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                text.parse()
            }
        }
    };
}

pub mod alert_proposal;
pub mod cancel;
pub mod case;
pub mod chat;
pub mod config;
pub mod crontab;
pub mod delegated;
pub mod expectation;
pub mod files;
pub mod fleet;
pub mod history;
pub mod id;
pub mod incident;
pub mod job;
pub mod machine;
pub mod network;
pub mod preferences;
pub mod procedure;
pub mod review;
pub mod run;
pub mod secret;
pub mod shell;
pub mod snapshot;
pub mod suspicion;
pub mod systemd;
pub mod table;
pub mod task;
pub mod toml;
pub mod units;
pub mod words;
