//! `daylily new` and `daylily repair`.

use anyhow::{Result, bail};
use daylily_daemon::api::{Drafting, Request, ReviewKind, request};

use super::{Session, show};

/// Waits for the task, and shows the proposal that it ends in.
pub fn run(session: &mut Session, start: impl Request<Answer = Drafting>) -> Result<bool> {
    let Drafting { task, procedure } = session.client.call(start)?;
    let report = session.client.call(request::Await { task })?;
    let inbox = session.client.call(request::Inbox)?;
    let proposal = inbox.iter().rfind(|item| item.kind == ReviewKind::Procedure && item.subject == procedure.as_str());
    match proposal.filter(|_| report.is_done()) {
        Some(proposal) => session.ask(request::Review { id: proposal.id }, show::item),
        None => bail!("{task} {}. `daylily trace {task}` shows each round.", report.remarks.join("; ")),
    }
}
