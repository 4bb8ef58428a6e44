//! The user's own command. The notice reaches it only in variables, so that no text is ever read as shell code.

use daylily_core::procedure::Limits;

use super::{Letter, PATIENCE, Undelivered, complaint, fitted};
use crate::{
    Host,
    sandbox::{Leash, Spec, launch},
};

/// Linux starts no program with a variable of 128 KiB.
const LONGEST_VALUE: usize = 64 * 1024;

pub fn run(command: &str, letter: &Letter, host: &Host, leash: &Leash) -> Result<(), Undelivered> {
    let report = launch(&spec(command, letter, host), leash)?;
    match report.failure {
        Some(failure) => Err(Undelivered::because(format!("the command {failure}{}", complaint(&report.stderr)))),
        None => Ok(()),
    }
}

pub(super) fn spec(command: &str, letter: &Letter, host: &Host) -> Spec {
    let mut environment = host.environment_without_secrets();
    let notice = [("DAYLILY_TITLE", &letter.title), ("DAYLILY_TEXT", &letter.text), ("DAYLILY_NOTICE_ID", &letter.id)];
    environment.extend(notice.map(|(name, value)| (name.to_owned(), fitted(value, LONGEST_VALUE))));
    Spec::trusted(command, &environment, &host.home, Limits { timeout: PATIENCE, ..Limits::DEFAULT })
}
