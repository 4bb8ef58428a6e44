//! Every request, with the type of its answer.

use std::collections::BTreeMap;

use daylily_core::{
    chat::UserMessage,
    config::TaskGrants,
    crontab::KnownJob,
    files::{BlobId, FilePath},
    fleet::{FleetId, MachineName},
    id::{ApprovalId, IncidentId, ReviewId, TaskId},
    procedure::ProcedureName,
    review::Ruling,
};
use daylily_signal_schema::Emitted;
use jiff::civil::Date;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    api,
    reply::{AnyReply, Reply},
};

/// Something that can be asked of the engine.
pub trait Request: Into<AnyRequest> {
    type Answer: Serialize + DeserializeOwned;
}

/// Makes of each line a type for clients, a variant of `AnyRequest` for the socket, and one of `Call` for the engine.
macro_rules! requests {
    ($($(#[$doc:meta])* $name:ident $({ $($field:ident: $type:ty),* })? -> $answer:ty;)*) => {
        $(
            requests!(@type $(#[$doc])* $name $({ $($field: $type),* })?);

            impl Request for $name {
                type Answer = $answer;
            }

            impl From<$name> for AnyRequest {
                fn from($name { $($($field),*)? }: $name) -> Self {
                    Self::$name $({ $($field),* })?
                }
            }
        )*

        /// A request on its way to the engine.
        #[derive(Debug, Serialize, Deserialize)]
        pub enum AnyRequest {
            $($name $({ $($field: $type),* })?,)*
        }

        /// A request as the engine sees it, with a reply that takes only its own type of answer.
        pub(crate) enum Call {
            $($name { $($($field: $type,)*)? reply: Reply<$answer> },)*
        }

        impl AnyRequest {
            pub(crate) fn with_reply(self, reply: AnyReply) -> Call {
                match self {
                    $(Self::$name $({ $($field),* })? => Call::$name { $($($field,)*)? reply: reply.typed() },)*
                }
            }
        }
    };
    (@type $(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name;
    };
    (@type $(#[$doc:meta])* $name:ident { $($field:ident: $type:ty),* }) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name {
            $(pub $field: $type),*
        }
    };
}

requests! {
    Status -> api::Status;
    /// As much of the status as one screen can show.
    Glance -> api::Status;
    Doctor -> Vec<api::Check>;
    Audit -> api::Audit;
    Signals { latest: Option<u32> } -> Vec<api::StoredSignal>;
    /// It is answered once the signals are stored.
    Emit { signals: Vec<Emitted> } -> api::Taken;
    Notices -> Vec<api::Notice>;

    Tasks { latest: Option<u32> } -> Vec<api::TaskRow>;
    Trace { task: TaskId } -> api::Trace;
    Steer { task: TaskId, how: api::Steer } -> api::Done;
    /// It reports progress, and is answered when the task is over or has to wait.
    Await { task: TaskId } -> api::RunReport;
    Failures -> Vec<api::StepEnd>;
    /// It is answered once every specialist has ended.
    Halt -> api::Done;
    Resume -> api::Done;

    /// It reports progress.
    Ask { message: UserMessage, grants: TaskGrants } -> api::Answer;
    Today -> api::Today;
    SearchDays { words: String } -> Vec<api::Turn>;
    TestModels -> Vec<api::Check>;
    Reminders -> Vec<api::Reminder>;
    CancelReminder { number: u32 } -> api::Reminder;
    Repair { name: ProcedureName } -> api::Drafting;
    /// Without a name, one is made from the words.
    New { words: String, name: Option<ProcedureName> } -> api::Drafting;

    /// It is answered when the run is over or has to wait.
    Run { name: ProcedureName, file: Option<FilePath> } -> api::RunReport;
    DryRun { name: ProcedureName, file: Option<FilePath> } -> api::RunReport;
    /// Lists the files that match the trigger now, oldest first, without those that the procedure has run on.
    Existing { name: ProcedureName } -> Vec<FilePath>;
    Undo { task: TaskId } -> Vec<api::EffectRow>;
    /// The times are in RFC 3339, with the offset of the schedule's zone.
    Schedule { name: ProcedureName, next: usize } -> Vec<String>;

    /// What the trial suggests is written to the procedure's folder. With `for_real`, it ends in one real run.
    Trial { name: ProcedureName, file: Option<FilePath>, for_real: bool } -> api::TrialReport;
    /// `again` proposes content that was rejected.
    Propose { name: ProcedureName, again: bool } -> api::ReviewItem;
    Try { name: ProcedureName, case: Option<TaskId> } -> api::TryReport;
    /// Lists the cases as they are after the change, if there is one.
    Cases { name: ProcedureName, change: Option<(api::CaseChange, TaskId)> } -> Vec<api::CaseSummary>;
    Expect { name: ProcedureName, change: Option<api::Adjustment> } -> api::Expected;
    /// The items have no diffs.
    Inbox -> Vec<api::ReviewItem>;
    Review { id: ReviewId } -> api::ReviewItem;
    Approve { id: ReviewId, accept_changes: bool } -> api::Done;
    /// Approves only these steps of a plan, and those that they need.
    Narrow { id: ApprovalId, steps: Vec<String> } -> api::Done;
    Reject { id: ReviewId, reason: Option<String> } -> api::Done;
    Rollback { name: ProcedureName } -> api::Done;
    Checkout { name: ProcedureName } -> api::Done;
    /// `until` is the day on which the procedure is on again.
    Disable { name: ProcedureName, until: Option<Date> } -> api::Done;
    Enable { name: ProcedureName } -> api::Done;
    Remove { name: ProcedureName } -> api::Done;
    LearnJobs { jobs: Vec<KnownJob> } -> ();

    /// Lists all that are open, and the latest that are closed.
    Incidents -> Vec<api::IncidentRow>;
    Incident { id: IncidentId } -> api::IncidentDetail;
    Procedure { name: ProcedureName } -> api::ProcedureDetail;
    RecentRuns { names: Vec<ProcedureName> } -> BTreeMap<ProcedureName, Vec<api::RunMark>>;
    LiveProcedures -> Vec<api::Procedure>;

    /// What the terminal shows is remembered, and binds a later decision that names no `content`.
    FleetStatus { with_procedures: bool, for_terminal: bool } -> api::FleetStatus;
    FleetItem { id: FleetId, for_terminal: bool } -> api::FleetItem;
    /// It is answered with the outcome, or else says that the decision waits.
    FleetDecide { id: FleetId, ruling: Ruling, content: Option<BlobId> } -> api::Done;
    RemoveMachine { machine: MachineName } -> api::Done;

    IncidentsForAgent -> Vec<api::OpenIncident>;
    TaskForAgent { incident: IncidentId } -> api::AgentTask;
    TryPatch { patch: api::Patch } -> api::PatchReport;
    RerunCase { patch: api::Patch, case: Option<TaskId> } -> api::Rerun;
    /// The report names the proposal that the patch has become.
    SubmitPatch { patch: api::Patch, claim: api::Claim } -> api::PatchReport;
    ProposeProcedure { new: api::NewProcedure, claim: api::Claim } -> api::NewProposal;

    /// It is answered once no work is running.
    Forget { what: api::Forgettable } -> api::Forgotten;
    /// Says what would be forgotten, and changes nothing.
    PreviewForgetting { what: api::Forgettable } -> api::Forgotten;
    /// `folder` must be new.
    Backup { folder: FilePath } -> api::Backup;
    /// It succeeds if the store is sound. If the store is not, the engine ends.
    ExamineStore -> ();

    Tell { text: String, lasting: bool } -> api::Classified;
    Consolidate -> api::Summary;
    Preferences -> Vec<api::Preference>;
    /// Gives the source of each preference that has these words.
    Why { words: String } -> Vec<api::Why>;
    PreferenceHistory -> Vec<api::PreferenceVersion>;
    RestorePreferences { version: u32 } -> api::Done;
    ForgetPreference { words: String } -> api::Done;
    /// Gives the file as it is.
    PreferencesText -> String;
    /// `was` is the text that the editor began from. An edit made on the disk since then is kept.
    SavePreferences { was: String, is: String } -> api::Done;
    ImportMemory { source: String, text: String } -> api::Done;
    /// The words are not the user's, so they become a question.
    Suggest { source: String, text: String } -> api::Done;
}

impl AnyRequest {
    /// Whether it starts a specialist or calls a model.
    pub(crate) fn starts_work(&self) -> bool {
        matches!(
            self,
            Self::Run { .. }
                | Self::DryRun { .. }
                | Self::Trial { .. }
                | Self::Propose { .. }
                | Self::Try { .. }
                | Self::Ask { .. }
                | Self::TestModels
                | Self::Repair { .. }
                | Self::New { .. }
                | Self::ProposeProcedure { .. }
                | Self::TryPatch { .. }
                | Self::RerunCase { .. }
                | Self::SubmitPatch { .. }
        )
    }
}
