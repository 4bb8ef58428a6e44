//! `doctor`: gathering what only the engine can tell, for a worker to examine.

use super::Engine;
use crate::{Result, api::Check, doctor, reply::Reply};

impl Engine {
    pub(super) fn doctor(&mut self, reply: &Reply<Vec<Check>>) -> Result<()> {
        let undelivered = self.delivery_problems()?;
        // A damaged store may fail any question, and then that is the finding.
        let problems = self.status().map_or_else(|error| vec![error.to_string()], |status| status.problems);
        let patient = doctor::Patient {
            home: self.home.clone(),
            is_daemon: self.is_daemon(),
            procedures: self.procedures.values().cloned().collect(),
            problems: problems.into_iter().filter(|problem| !undelivered.contains(problem)).collect(),
            undelivered,
            given_up: self.lately_given_up()?,
            damage: self.store.damage().unwrap_or_else(|error| Some(error.to_string())),
            audit: self.store.audit().map_err(|error| error.to_string()),
        };
        self.answer_later(reply, move |host, cancel| Ok(doctor::examine(&patient, host, cancel)));
        Ok(())
    }
}
