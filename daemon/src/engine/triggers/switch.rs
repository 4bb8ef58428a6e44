//! Switching a procedure off and on.

use std::rc::Rc;

use daylily_core::procedure::{Procedure, ProcedureName, Switch};
use jiff::{Timestamp, civil::Date};

use super::Triggers;
use crate::{Error, Result, api::Done};

impl Triggers {
    pub fn disable(&self, name: &ProcedureName, until: Option<Date>) -> Result<Done> {
        let procedure = Rc::unwrap_or_clone(self.catalog.procedure(name)?);
        let time =
            until.map(|day| day.to_zoned_datetime(self.cx.zone()).map_or(Timestamp::MAX, |start| start.timestamp()));
        if time.is_some_and(|time| time <= self.cx.now()) {
            return Err(Error::Usage(format!(
                "--until is the day on which it is on again, so it must be after {}",
                self.cx.today()
            )));
        }
        let until = until.map_or_else(|| format!("`daylily enable {name}`"), |day| day.to_string());
        self.cx.atomically(|| {
            self.cx.journal(name, "disabled")?;
            self.catalog.save(Procedure { switch: time.map_or(Switch::Off, Switch::OffUntil), ..procedure })
        })?;
        Ok(format!("{name} is off until {until}. Its scheduled times are skipped, and files that arrive wait for it.")
            .into())
    }

    pub fn enable(&self, name: &ProcedureName) -> Result<Done> {
        let procedure = Rc::unwrap_or_clone(self.catalog.procedure(name)?);
        if procedure.switch != Switch::On {
            self.cx.atomically(|| self.switch_on(procedure, self.cx.now()))?;
        }
        Ok(format!("{name} is on.").into())
    }

    pub(super) fn switch_on(&self, procedure: Procedure, since: Timestamp) -> Result<()> {
        let name = procedure.name.clone();
        self.cx.journal(&name, "enabled")?;
        // A scheduled time at that very moment counts.
        let scheduled_until = daylily_core::units::Period::seconds(1).before(since).max(procedure.scheduled_until);
        self.catalog.save(Procedure { switch: Switch::On, scheduled_until, ..procedure })?;
        self.look_for_files(&name)
    }
}
