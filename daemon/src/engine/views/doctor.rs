//! `doctor`: gathering what only the engine can tell, for a worker to examine.

use std::rc::Rc;

use super::Views;
use crate::{Result, api::Check, doctor, reply::Reply};

impl Views {
    pub fn doctor(&self, reply: &Reply<Vec<Check>>) -> Result<()> {
        let undelivered = self.notices.delivery_problems()?;
        // A damaged store may fail any question, and then that is the finding.
        let problems = self.status().map_or_else(|error| vec![error.to_string()], |status| status.problems);
        let installation = doctor::Installation {
            home: self.cx.home.clone(),
            is_daemon: self.cx.is_daemon(),
            procedures: self.catalog.all().into_iter().map(Rc::unwrap_or_clone).collect(),
            problems: problems.into_iter().filter(|problem| !undelivered.contains(problem)).collect(),
            undelivered,
            given_up: self.notices.lately_given_up()?,
            damage: self.cx.store.damage().unwrap_or_else(|error| Some(error.to_string())),
            audit: self.cx.store.audit().map_err(|error| error.to_string()),
        };
        self.workers.answer_later(reply, move |host, cancel| Ok(doctor::examine(&installation, host, cancel)));
        Ok(())
    }
}
