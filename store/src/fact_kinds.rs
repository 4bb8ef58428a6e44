//! Every kind of [`Fact`](crate::Fact) that the store can hold. The type of each is private to whoever keeps it.

/// What `forget` does with a fact that names what is to be forgotten.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnForget {
    /// It quotes nothing, or it is the user's to change. If it names the path, `forget` says so.
    Kept,
    /// It is learned again when it is missing.
    Dropped,
    /// Only a part of it goes, by a rule of its own.
    Edited,
}

macro_rules! fact_kinds {
    ($($(#[$doc:meta])* $kind:ident = $name:literal, $on_forget:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum FactKind {
            $($(#[$doc])* $kind,)*
        }

        impl FactKind {
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            /// It is stored with each value, so changing it takes a migration.
            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name,)*
                }
            }

            pub fn on_forget(self) -> OnForget {
                match self {
                    $(Self::$kind => OnForget::$on_forget,)*
                }
            }
        }
    };
}

fact_kinds! {
    /// What the user lately rejected or undid, from which preferences are suggested.
    Acts = "acts", Dropped;
    /// The expectations that the user has dropped or added, by the name of their procedure.
    Adjustments = "adjustments", Edited;
    /// How often the coding agent has been started unasked today.
    AgentStarts = "agent-starts", Kept;
    /// The rules that were read from the preferences in force. They go when their lines do.
    Bindings = "bindings", Kept;
    /// The pace and the health of one model.
    Breaker = "breaker", Kept;
    /// The buttons that were sent to a phone for one item.
    Buttons = "buttons", Kept;
    /// The channels that were configured when the outbox was last looked at.
    Channels = "channels", Kept;
    /// The times at which the clock was set, or may have been.
    ClockJumps = "clock-jumps", Kept;
    /// The coordinator's conversation of today.
    Conversation = "conversation", Edited;
    /// A job that was imported from a crontab, and that cron still runs.
    CronJob = "job", Kept;
    /// Today, with the notes that wait for the nightly pass.
    Day = "day", Edited;
    /// When the weekly digest was last sent.
    Digest = "digest", Kept;
    /// How much of its hourly limit `emit` has used.
    Emitting = "emitting", Kept;
    /// A decision that another machine has yet to take.
    FleetOrderSent = "fleet-order-sent", Kept;
    /// A decision that came from another machine, with its outcome.
    FleetOrderTaken = "fleet-order-taken", Kept;
    /// The last summary of another machine.
    FleetPeer = "fleet-peer", Dropped;
    /// What the terminal last showed of the fleet's items.
    FleetShown = "fleet-shown", Kept;
    /// A machine's silence has had its incident.
    FleetSilence = "fleet-silence", Kept;
    /// The kill switch is on.
    Halt = "halt", Kept;
    /// The readings of a gauge that led up to an incident, by the incident's id.
    IncidentHistory = "trail", Dropped;
    /// The last entry of the journal's chain.
    JournalHead = "journal-head", Kept;
    /// A landing or an undo that is not through yet.
    Landing = "landing", Kept;
    /// What is known about one line of preferences.md.
    Line = "line", Edited;
    /// How far one log has been read.
    LogPosition = "log-position", Dropped;
    /// What was last seen of the machine's boots, sleep and packages.
    MachineContext = "context", Kept;
    /// What is usual for the machine's gauges.
    MachineHabits = "machine", Kept;
    /// A test against a live service whose result is not on record.
    Proving = "proving", Kept;
    /// What the user is to be reminded of, by its number.
    Reminder = "reminder", Dropped;
    /// The last reply that was taken from one channel.
    ReplyPosition = "reply-position", Kept;
    /// The findings about Daylily's own setup that have been reported.
    Reported = "reported", Kept;
    /// What the last sweep of the store measured.
    Retention = "retention", Kept;
    /// Rows were forgotten, and their bytes may still be on the disk.
    ScrubDue = "scrub-due", Kept;
    /// Since when one sensor has been down.
    SensorOutage = "blind", Dropped;
    /// The batches of notices that may have left by one channel.
    SentBatches = "sealed-letters", Kept;
    /// The baselines of one series.
    Series = "series", Dropped;
    /// What models have cost on each day.
    Spending = "spending", Kept;
    /// What models have cost for one account, which for a task is its id.
    Spent = "spent", Kept;
    /// The trial of a new procedure, by its content.
    Trial = "trial", Dropped;
    /// These spool files are in the store, and may not be deleted yet.
    Unspooled = "unspooled", Kept;
    /// How long a procedure usually takes, and how much it writes.
    UsualRun = "usual-run", Kept;
    /// A job that runs under `exec`.
    WatchedJob = "watched-job", Dropped;
    /// A write that may or may not have reached preferences.md.
    WritingPreferences = "writing-preferences", Kept;
}

impl FactKind {
    /// The key of each is the id of a task or of an incident, and the fact goes when that does.
    pub(crate) const OF_RECORDS: [Self; 2] = [Self::Spent, Self::IncidentHistory];
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_two_kinds_share_a_name() {
        let names: HashSet<_> = FactKind::ALL.iter().map(|kind| kind.name()).collect();
        assert_eq!(names.len(), FactKind::ALL.len());
    }
}
