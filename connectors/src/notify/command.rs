//! The user's own command. The notice reaches it only in variables, so that no text is ever read as shell code.

use daylily_core::{cancel::CancelToken, machine::Machine};

use super::{Notification, TIMEOUT, Undelivered, error_detail, fitted};

/// Linux starts no program with a variable of 128 KiB.
const LONGEST_VALUE: usize = 64 * 1024;

pub fn run(
    command: &str,
    notification: &Notification,
    machine: &dyn Machine,
    cancel: &CancelToken,
) -> Result<(), Undelivered> {
    let mut environment = machine.environment_without_secrets();
    let notice = [
        ("DAYLILY_TITLE", &notification.title),
        ("DAYLILY_TEXT", &notification.text),
        ("DAYLILY_NOTICE_ID", &notification.id),
    ];
    environment.extend(notice.map(|(name, value)| (name.to_owned(), fitted(value, LONGEST_VALUE))));
    let output = machine.run_command(command, &environment, TIMEOUT, cancel)?;
    match output.failure {
        Some(failure) => Err(Undelivered::because(format!("the command {failure}{}", error_detail(&output.stderr)))),
        None => Ok(()),
    }
}
