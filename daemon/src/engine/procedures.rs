//! Putting a version live, switching a procedure off and on, and removing it.

use std::fs;

use daylily_core::{
    files::Move,
    procedure::{Procedure, ProcedureName, Switch},
    review::{Approval, Author, Decision},
    task::TaskState,
};
use daylily_executors::{Context, staging::OtherGrant};
use daylily_store::{create_folders, sync_folder_of};
use jiff::{Timestamp, civil::Date};

use super::Engine;
use crate::{Error, Result, api::Done, error::refuse, working_copy::write_back};

impl Engine {
    pub(super) fn save_procedure(&mut self, procedure: Procedure) -> Result<()> {
        self.store.save_procedure(&procedure)?;
        self.procedures.insert(procedure.name.clone(), procedure);
        Ok(())
    }

    /// The grants that a run of this procedure, or a step of none, must not redirect.
    pub(super) fn grants_besides(&self, name: Option<&ProcedureName>) -> Vec<OtherGrant> {
        let others = self.procedures.values().filter(|other| Some(&other.name) != name);
        others.flat_map(|other| OtherGrant::all_of(&other.name, other.manifest(), &self.home.user)).collect()
    }

    pub(super) fn is_on(&self, procedure: &Procedure) -> bool {
        match procedure.switch {
            Switch::On => true,
            Switch::Off => false,
            Switch::OffUntil(time) => time <= self.now(),
        }
    }

    /// Whatever was replayed against the version before is outdated by this.
    pub(super) fn go_live(&mut self, procedure: Procedure, moves: &[Move], how: &str) -> Result<()> {
        let name = procedure.name.clone();
        let has_new_pattern =
            self.procedures.get(&name).is_none_or(|old| old.manifest().on.file != procedure.manifest().on.file);
        let old_folder =
            self.procedures.get(&name).and_then(|old| Some(old.manifest().on.file.as_ref()?.folder(&self.home.user)));
        self.store.journal(self.now(), &name, &format!("version {} is live: {how}", procedure.live.number))?;
        self.save_procedure(procedure)?;
        self.forget_proposals(&name)?;
        if has_new_pattern {
            match moves.iter().find(|moved| old_folder.as_ref().is_some_and(|folder| folder.starts_with(&moved.from))) {
                Some(moved) => self.follow_handled_files(&name, moved)?,
                None => self.pass_over_existing_files(&name)?,
            }
            self.watch_triggers();
        }
        self.replays.note_edit(name);
        Ok(())
    }

    fn forget_proposals(&mut self, name: &ProcedureName) -> Result<()> {
        for reply in self.replays.abandon(name) {
            reply.send(Err(Error::Refused(format!(
                "the live version of {name} changed during the replay; propose it again"
            ))));
        }
        self.pending_proposals(name)?.into_iter().try_for_each(|proposal| self.withdraw(proposal))
    }

    pub(super) fn disable(&mut self, name: &ProcedureName, until: Option<Date>) -> Result<Done> {
        let procedure = self.procedure(name)?.clone();
        let time =
            until.map(|day| day.to_zoned_datetime(self.zone()).map_or(Timestamp::MAX, |start| start.timestamp()));
        if time.is_some_and(|time| time <= self.now()) {
            return Err(Error::Usage(format!(
                "--until is the day on which it is on again, so it must be after {}",
                self.today()
            )));
        }
        let until = until.map_or_else(|| format!("`daylily enable {name}`"), |day| day.to_string());
        self.atomically(|engine| {
            engine.store.journal(engine.now(), name, "disabled")?;
            engine.save_procedure(Procedure { switch: time.map_or(Switch::Off, Switch::OffUntil), ..procedure })
        })?;
        Ok(format!("{name} is off until {until}. Its scheduled times are skipped, and files that arrive wait for it.")
            .into())
    }

    pub(super) fn enable(&mut self, name: &ProcedureName) -> Result<Done> {
        let procedure = self.procedure(name)?.clone();
        if procedure.switch != Switch::On {
            self.atomically(|engine| engine.switch_on(procedure, engine.now()))?;
        }
        Ok(format!("{name} is on.").into())
    }

    pub(super) fn switch_on(&mut self, procedure: Procedure, since: Timestamp) -> Result<()> {
        let name = procedure.name.clone();
        self.store.journal(self.now(), &name, "enabled")?;
        // A scheduled time at that very moment counts.
        let scheduled_until = daylily_core::units::Period::seconds(1).before(since).max(procedure.scheduled_until);
        self.save_procedure(Procedure { switch: Switch::On, scheduled_until, ..procedure })?;
        self.look_for_files(&name)
    }

    pub(super) fn remove(&mut self, name: &ProcedureName) -> Result<Done> {
        let folder = self.home.procedure(name);
        if !folder.is_dir() {
            self.procedure(name)?;
        }
        let own = || self.tickets.values().filter(|ticket| ticket.procedure.as_ref() == Some(name));
        if let Some(running) = own().find(|ticket| ticket.state == TaskState::Running) {
            refuse!("{} is running; `daylily disable {name}`, and remove it when that has ended", running.task);
        }
        let open: Vec<_> = own().map(|ticket| ticket.task).collect();
        self.atomically(|engine| {
            for id in open {
                engine.advance(&mut engine.find(id)?, TaskState::Cancelled, "its procedure was removed")?;
            }
            engine.forget_proposals(name)?;
            for approval in engine
                .store
                .open_records::<Approval>()?
                .into_iter()
                .filter(|approval| approval.subject == name.as_str())
            {
                engine.record(&Approval { decision: Decision::Withdrawn, ..approval }, "withdrawn")?;
            }
            if let Some(incident) = engine.incident_of(name)? {
                engine.close_incident(incident, "its procedure was removed".into())?;
            }
            engine.procedures.remove(name);
            engine.store.remove_procedure(name)?;
            Ok(engine.store.journal(engine.now(), name, "removed")?)
        })?;
        self.watch_triggers();
        let mut done = Done::from(format!("Removed {name}. Its past runs can still be traced and undone."));
        if folder.is_dir() {
            done.messages.push(format!("Its folder is now {}.", self.set_aside(name)?));
        }
        Ok(done)
    }

    /// The folder is the user's work, so it is moved and never deleted.
    fn set_aside(&self, name: &ProcedureName) -> Result<String> {
        let place = self.home.procedures().join(".removed");
        let mut names = (1..).map(|number| place.join(format!("{name}-{number}")));
        let (folder, aside) = (self.home.procedure(name), names.find(|path| !path.exists()).unwrap_or_default());
        create_folders(&place)
            .and_then(|()| fs::rename(&folder, &aside))
            .and_then(|()| [&aside, &folder].into_iter().try_for_each(|path| sync_folder_of(path)))
            .trying_on("set aside", &folder)?;
        Ok(self.host.short(aside))
    }

    pub(super) fn checkout(&mut self, name: &ProcedureName) -> Result<Done> {
        let live = self.procedure(name)?.live.clone();
        let mut done = Done::from(format!("The folder of {name} holds version {}.", live.number));
        if self.working_copy(name).is_ok_and(|bundle| bundle == live.bundle) {
            return Ok(done);
        }
        if self.home.procedure(name).is_dir() {
            done.messages.push(format!("What was in it is now {}.", self.set_aside(name)?));
        }
        write_back(&self.home.procedure(name), None, &live.bundle, &*self.blobs)?;
        let edits = self.pending_proposals(name)?.into_iter().filter(|proposal| proposal.change.author == Author::User);
        edits.into_iter().try_for_each(|proposal| self.withdraw(proposal)).map(|()| done)
    }
}
