//! What the page's forms ask for.

use std::{
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use daylily_core::{
    chat::UserMessage,
    files::{BlobId, FilePath, UserPath, abbreviate},
    fleet::FleetId,
    id::{ApprovalId, ReviewId, TaskId},
    preferences::NoteKind,
    preferences::merge::{Side, merge},
    procedure::ProcedureName,
    review::Ruling,
    words::list,
};
use daylily_daemon::{
    Client, Error,
    api::{Classified, Done, Steer, request},
};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    Site,
    receipts::{Draft, Exchange, Receipt, RunByHand},
};

/// A run that ends within this time has its result on the page that the form leads to.
const QUICK_RUN: Duration = Duration::from_secs(2);

/// A form's button gives the `action`, and its fields the rest.
#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Action {
    Approve {
        id: ReviewId,
    },
    AcceptChanges {
        id: ReviewId,
    },
    ApproveSteps {
        id: ApprovalId,
        steps: Vec<String>,
    },
    Reject {
        id: ReviewId,
        reason: Option<String>,
    },
    ApproveInFleet(Shown),
    AcceptChangesInFleet(Shown),
    RejectInFleet(Shown),
    Tell {
        text: String,
        lasting: Option<String>,
    },
    Ask {
        text: String,
    },
    Halt,
    Resume,
    PauseTask {
        id: TaskId,
    },
    ResumeTask {
        id: TaskId,
    },
    CancelTask {
        id: TaskId,
    },
    Undo {
        id: TaskId,
    },
    /// `from` is the version that the user saw as live.
    RollBack {
        name: ProcedureName,
        from: String,
    },
    Disable {
        name: ProcedureName,
    },
    Enable {
        name: ProcedureName,
    },
    SavePreferences {
        was: String,
        is: String,
    },
    /// The same, but where `is` clashes with what became of `began` on the disk, the disk's lines stay.
    SaveWithDiskLines {
        began: String,
        was: String,
        is: String,
    },
    RestorePreferences {
        version: String,
    },
    EndPreference {
        text: String,
    },
    Run {
        name: ProcedureName,
        file: Option<String>,
    },
    DryRun {
        name: ProcedureName,
        file: Option<String>,
    },
}

/// An item of the fleet, as the page showed it.
#[derive(Deserialize)]
pub struct Shown {
    id: FleetId,
    content: BlobId,
}

impl Shown {
    fn ruled(self, ruling: Ruling) -> request::FleetDecide {
        request::FleetDecide { id: self.id, ruling, content: Some(self.content) }
    }
}

impl Action {
    /// Each ticked box of a plan is a field named `steps`.
    pub fn read(fields: Vec<(String, String)>) -> serde_json::Result<Self> {
        let (steps, single): (Vec<_>, Vec<_>) = fields.into_iter().partition(|(name, _)| name == "steps");
        let mut object: Map<_, _> = single.into_iter().map(|(name, value)| (name, value.into())).collect();
        object.insert("steps".into(), steps.into_iter().map(|(_, step)| step).collect());
        serde_json::from_value(Value::Object(object))
    }

    /// Returns the number of its receipt.
    pub(super) fn carry_out(self, site: &Arc<Site>) -> u64 {
        let draft = match &self {
            Self::Run { name, file } => return run(site, name.clone(), file.as_deref(), false),
            Self::DryRun { name, file } => return run(site, name.clone(), file.as_deref(), true),
            Self::Tell { text, .. } => Some(Draft::Words(text.clone())),
            Self::Reject { reason, .. } => reason.clone().filter(|it| !it.trim().is_empty()).map(Draft::Reason),
            Self::SavePreferences { was, is } | Self::SaveWithDiskLines { was, is, .. } => {
                Some(Draft::Preferences { was: was.clone(), is: is.clone() })
            }
            _ => None,
        };
        match self.send(site) {
            Ok(Receipt::Done(Done { follow_up: Some(question), .. })) => ask(site, question),
            Ok(receipt) => site.receipts.add(receipt),
            Err(error) => site.receipts.add(Receipt::Refused { why: error.to_string(), draft }),
        }
    }

    fn send(self, site: &Site) -> Result<Receipt, Error> {
        let done = match self {
            Self::Approve { id } => site.call(request::Approve { id, accept_changes: false }),
            Self::AcceptChanges { id } => site.call(request::Approve { id, accept_changes: true }),
            Self::ApproveSteps { steps, .. } if steps.is_empty() => {
                return Err(Error::Usage("tick at least one step, or reject the plan".into()));
            }
            Self::ApproveSteps { id, steps } => site.call(request::Narrow { id, steps }),
            Self::Reject { id, reason } => {
                site.call(request::Reject { id, reason: reason.filter(|it| !it.trim().is_empty()) })
            }
            Self::ApproveInFleet(shown) => site.call(shown.ruled(Ruling::Approve { accept_changes: false })),
            Self::AcceptChangesInFleet(shown) => site.call(shown.ruled(Ruling::Approve { accept_changes: true })),
            Self::RejectInFleet(shown) => site.call(shown.ruled(Ruling::Reject { reason: None })),
            Self::Tell { text, lasting } => {
                let heard = site.call(request::Tell { text: unix_lines(&text), lasting: lasting.is_some() })?;
                return Ok(noted(heard, text));
            }
            Self::Ask { text } => {
                return Ok(Receipt::Done(Done { follow_up: Some(unix_lines(&text).into()), ..Done::default() }));
            }
            Self::Halt => site.call(request::Halt),
            Self::Resume => site.call(request::Resume),
            Self::PauseTask { id } => site.call(request::Steer { task: id, how: Steer::Pause }),
            Self::ResumeTask { id } => site.call(request::Steer { task: id, how: Steer::Resume }),
            Self::CancelTask { id } => site.call(request::Steer { task: id, how: Steer::Cancel }),
            Self::Undo { id } => {
                let effects = site.call(request::Undo { task: id })?;
                let paths = effects.iter().map(|effect| abbreviate(effect.path.as_ref(), &site.home.user));
                return Ok(Receipt::Done(format!("Undid what {id} did to {}.", list(paths)).into()));
            }
            Self::RollBack { name, from } => {
                let live = site.call(request::Procedure { name: name.clone() })?.status.version;
                if live != from.parse().ok() {
                    return Err(Error::Refused(format!(
                        "version {from} is no longer live, so nothing was rolled back"
                    )));
                }
                site.call(request::Rollback { name })
            }
            Self::Disable { name } => site.call(request::Disable { name, until: None }),
            Self::Enable { name } => site.call(request::Enable { name }),
            Self::SavePreferences { was, is } => site.call(request::SavePreferences { was, is }),
            Self::SaveWithDiskLines { began, was, is } => {
                site.call(request::SavePreferences { is: merge(&began, &is, &was, Side::OnDisk).text, was })
            }
            Self::RestorePreferences { version } => {
                let version = version.parse().map_err(|_| Error::Usage(format!("there is no version {version}")))?;
                site.call(request::RestorePreferences { version })
            }
            Self::EndPreference { text } => site.call(request::ForgetPreference { words: text }),
            Self::Run { .. } | Self::DryRun { .. } => unreachable!("these have threads of their own"),
        };
        done.map(Receipt::Done)
    }
}

fn unix_lines(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// Returns at once, with the number of the receipt that the answer will fill.
fn ask(site: &Arc<Site>, message: UserMessage) -> u64 {
    let number = site.receipts.add(Receipt::Asked(Exchange { question: message.text.clone(), ..Exchange::default() }));
    let follow = move |site: &Site| {
        let request = request::Ask { message, grants: Default::default() };
        Client::new(site.home.clone())
            .follow(request, |progress| site.receipts.update_exchange(number, |exchange| exchange.note(progress)))
    };
    in_background(site, follow, move |site, end| site.receipts.update_exchange(number, |it| it.end = Some(end)));
    number
}

/// Returns the number of the receipt that the result will fill.
fn run(site: &Arc<Site>, name: ProcedureName, typed: Option<&str>, is_dry: bool) -> u64 {
    let typed = typed.map(str::trim).filter(|typed| !typed.is_empty());
    let number = site.receipts.add(Receipt::Ran(RunByHand { is_dry, file: typed.map(str::to_owned), end: None }));
    let file = typed.map(|typed| file_at(site, typed)).transpose();
    let call = move |site: &Site| match is_dry {
        true => site.call(request::DryRun { name, file: file? }),
        false => site.call(request::Run { name, file: file? }),
    };
    let _ = in_background(site, call, move |site, end| site.receipts.end_run(number, end)).recv_timeout(QUICK_RUN);
    number
}

/// `finish` gets the result, or the reason why the work could not start. The receiver hears when that has happened.
fn in_background<T>(
    site: &Arc<Site>,
    work: impl FnOnce(&Site) -> Result<T, Error> + Send + 'static,
    finish: impl Fn(&Site, Result<T, Error>) + Copy + Send + 'static,
) -> mpsc::Receiver<()> {
    let (shared, (ended, end)) = (site.clone(), mpsc::channel());
    let job = move || {
        finish(&shared, work(&shared));
        ended.send(())
    };
    if let Err(cause) = thread::Builder::new().spawn(job) {
        finish(site, Err(Error::no_thread(cause)));
    }
    end
}

fn file_at(site: &Site, typed: &str) -> Result<FilePath, Error> {
    let path = typed.parse::<UserPath>().map_err(|error| Error::Usage(error.to_string()))?.resolve(&site.home.user);
    if path.is_file() { Ok(path.into()) } else { Err(Error::Usage(format!("{typed} is not a file"))) }
}

fn noted(heard: Classified, words: String) -> Receipt {
    let mut messages = heard.confirmation("tell it again with “Keep it” ticked");
    messages.extend(heard.preferences.iter().map(|it| format!("{} ({})", it.text, it.standing())));
    Receipt::Noted(
        Done { messages, ..Done::default() },
        heard.questions,
        (heard.kind == NoteKind::None).then_some(words),
    )
}
