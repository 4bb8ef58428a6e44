//! Why a run's result may not be the one that it would have had outside Daylily, or may not be safe to land.

use daylily_core::{files::FilePath, procedure::ProcedureName};
use serde::{Deserialize, Serialize};

use crate::Host;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Doubt {
    pub path: FilePath,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    ChangedMeanwhile,
    ChangedBeforeLock,
    /// Its grant had been copied, so the run did not find it where it looked.
    CameUnseen,
    Replaced,
    MadeByAnother,
    InUse,
    OwnerLost,
    HoldsStagePath,
    /// The run read a text that lands with real paths in place of the stage's.
    ReadBeforeRewriting,
    /// An overlay cannot change it, or what is in it.
    OtherOwner,
    /// The stage had two copies of one file, and a change to one did not reach the other.
    SplitNames,
    ChangedThenDeleted,
    LinkRefused,
    MovedWhileOpen,
    MoveCutShort,
    SetId,
    Redirects(ProcedureName),
}

impl Cause {
    /// Whether it comes from how the job works on a stage, and so would hold every run of it.
    pub fn is_lasting(&self) -> bool {
        use Cause::*;
        matches!(self, InUse | HoldsStagePath | ReadBeforeRewriting | SplitNames | ChangedThenDeleted)
            || self.can_fail_a_run()
    }

    /// Whether the script was refused something that it would have been allowed outside.
    pub fn can_fail_a_run(&self) -> bool {
        matches!(
            self,
            Self::OtherOwner | Self::LinkRefused | Self::MoveCutShort | Self::MovedWhileOpen | Self::OwnerLost
        )
    }
}

impl Doubt {
    pub fn new(path: impl Into<FilePath>, cause: Cause) -> Self {
        Self { path: path.into(), cause }
    }

    pub fn describe(&self, host: &Host) -> String {
        let what = match &self.cause {
            Cause::ChangedMeanwhile => "has changed since",
            Cause::ChangedBeforeLock => "was changed before the run got its lock, and the run read it as it was before",
            Cause::CameUnseen => "came or changed just after the run began, and the run did not see that",
            Cause::ReadBeforeRewriting => {
                "names files by the stage's own path, as `~` does without user namespaces, and the run read it in another form than would land; use relative paths, or try `daylily doctor --fix`"
            }
            Cause::Replaced => "was replaced or removed by another program after the run had changed it",
            Cause::MadeByAnother => {
                "was made by another program while the run had its own, so neither kept the other out"
            }
            Cause::OwnerLost => "would belong to root, since a run cannot give files to other users",
            Cause::HoldsStagePath => {
                "names files by the stage's own path, as `~` does without user namespaces; use relative paths, as with `tar -C ~`, or set writes = \"direct\""
            }
            Cause::InUse => {
                "is open in another program, which has locked it; a live database needs writes = \"direct\""
            }
            Cause::OtherOwner => {
                "has another owner or group, and the run could not change it in so large a grant; grant less, or set writes = \"direct\""
            }
            Cause::SplitNames => {
                "is a hard link between two grants, and the run saw a change under only one of its names; grant one folder that holds both"
            }
            Cause::ChangedThenDeleted => {
                "was changed and then deleted, and the change would not reach its other hard links"
            }
            Cause::LinkRefused => {
                "could not be hard-linked, since the run may only read it; to allow that, grant it for writing"
            }
            Cause::MovedWhileOpen => "was moved while the run was working in it, and its later writes there are lost",
            Cause::MoveCutShort => "could only be moved in part",
            Cause::SetId => "would be a set-id program, and lands only without that bit",
            Cause::Redirects(other) => &format!("would be a link, and lead a grant of {other} elsewhere"),
        };
        format!("{} {what}", host.short(&self.path))
    }
}
