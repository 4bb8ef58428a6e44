//! Changing which version of a procedure is live: approving one, rolling back, and removing the procedure.

use std::{fs, rc::Rc};

use daylily_control::review;
use daylily_core::{
    files::Move,
    procedure::{Procedure, ProcedureName},
    review::{Approval, Author, Change, Decision, Proposal, Verdict},
    task::TaskState,
};
use daylily_executors::Context as _;
use daylily_store::{create_folders, sync_folder_of};

use crate::{
    Result,
    api::Done,
    engine::{
        catalog::Catalog,
        proposals::Proposals,
        sensing::Sensing,
        shared::{Context, part},
        tasks::Tasks,
        triggers::Triggers,
    },
    error::refuse,
    working_copy::write_back,
};

part! {
    pub struct Versions {
        uses {
            cx: Rc<Context>,
            catalog: Rc<Catalog>,
            tasks: Rc<Tasks>,
            proposals: Rc<Proposals>,
            sensing: Rc<Sensing>,
            triggers: Rc<Triggers>,
        }
    }
}

impl Versions {
    /// Whatever was replayed against the version before is outdated by this.
    pub fn go_live(&self, procedure: Procedure, change: Option<&Change>, how: &str) -> Result<()> {
        let name = procedure.name.clone();
        let old = self.catalog.get(&name).map(|old| old.manifest().on.file.clone());
        let has_new_pattern = old.as_ref() != Some(&procedure.manifest().on.file);
        let old = old.flatten();
        self.cx.journal(&name, &format!("version {} is live: {how}", procedure.live.number))?;
        self.catalog.save(procedure)?;
        self.proposals.withdraw_all(&name)?;
        if has_new_pattern {
            let is_of_folder =
                |moved: &&Move| old.as_ref().is_some_and(|it| it.folder(&self.cx.home.user).starts_with(&moved.from));
            match change.map(|change| (change.author, change.moves.iter().find(is_of_folder))) {
                Some((Author::PatternRepair { since }, _)) => {
                    self.triggers.take_files_since(&name, old.as_ref(), since)?
                }
                Some((_, Some(moved))) => self.triggers.follow_handled_files(&name, moved)?,
                _ => self.triggers.pass_over_existing_files(&name)?,
            }
        }
        self.sensing.watch_triggers();
        self.proposals.note_edit(name);
        Ok(())
    }

    pub fn remove(&self, name: &ProcedureName) -> Result<Done> {
        let folder = self.cx.home.procedure(name);
        if !folder.is_dir() {
            self.catalog.procedure(name)?;
        }
        let open = self.tasks.tickets_where(|ticket| ticket.procedure.as_ref() == Some(name));
        if let Some(running) = open.iter().find(|ticket| ticket.state == TaskState::Running) {
            refuse!("{} is running; `daylily disable {name}`, and remove it when that has ended", running.task);
        }
        self.cx.atomically(|| {
            // The latest go first, so that none is started by the end of one that it waited for.
            for ticket in open.into_iter().rev() {
                self.tasks.advance(
                    &mut self.cx.find(ticket.task)?,
                    TaskState::Cancelled,
                    "its procedure was removed",
                )?;
            }
            self.proposals.withdraw_all(name)?;
            for approval in self
                .cx
                .store
                .open_records::<Approval>()?
                .into_iter()
                .filter(|approval| approval.subject == name.as_str())
            {
                self.cx.record(&Approval { decision: Decision::Withdrawn, ..approval }, "withdrawn")?;
            }
            if let Some(incident) = self.catalog.incident_of(name)? {
                self.sensing.close_incident(incident, "its procedure was removed".into())?;
            }
            self.catalog.remove(name)?;
            self.cx.journal(name, "removed")
        })?;
        self.sensing.watch_triggers();
        let mut done = Done::from(format!("Removed {name}. Its past runs can still be traced and undone."));
        if folder.is_dir() {
            done.messages.push(format!("Its folder is now {}.", self.set_aside(name)?));
        }
        Ok(done)
    }

    /// The folder is the user's work, so it is moved and never deleted.
    fn set_aside(&self, name: &ProcedureName) -> Result<String> {
        let place = self.cx.home.procedures().join(".removed");
        let mut names = (1..).map(|number| place.join(format!("{name}-{number}")));
        let (folder, aside) = (self.cx.home.procedure(name), names.find(|path| !path.exists()).unwrap_or_default());
        create_folders(&place)
            .and_then(|()| fs::rename(&folder, &aside))
            .and_then(|()| [&aside, &folder].into_iter().try_for_each(|path| sync_folder_of(path)))
            .trying_on("set aside", &folder)?;
        Ok(self.cx.host().short(aside))
    }

    pub fn checkout(&self, name: &ProcedureName) -> Result<Done> {
        let live = self.catalog.procedure(name)?.live.clone();
        let mut done = Done::from(format!("The folder of {name} holds version {}.", live.number));
        if self.catalog.working_copy(name).is_ok_and(|bundle| bundle == live.bundle) {
            return Ok(done);
        }
        if self.cx.home.procedure(name).is_dir() {
            done.messages.push(format!("What was in it is now {}.", self.set_aside(name)?));
        }
        write_back(&self.cx.home.procedure(name), None, &live.bundle, &*self.cx.blobs)?;
        let edits =
            self.proposals.pending_for(name)?.into_iter().filter(|proposal| proposal.change.author == Author::User);
        edits.into_iter().try_for_each(|proposal| self.proposals.withdraw(proposal)).map(|()| done)
    }

    pub fn roll_back(&self, name: &ProcedureName, why: &str) -> Result<Done> {
        let procedure = self.catalog.procedure(name)?;
        let Some(earlier) = review::roll_back(&procedure, self.cx.now()) else {
            refuse!("{name} has no earlier version; `daylily disable {name}` switches it off");
        };
        let message = format!(
            "Version {} of {name} is live again, in place of version {}: {why}.",
            earlier.live.number, procedure.live.number
        );
        let hint = format!("Its folder is as you left it; `daylily checkout {name}` puts the live version there.");
        let approved = self.cx.store.get::<Proposal>(procedure.live.proposal)?;
        self.cx.atomically(|| {
            // Unless replay found the two versions alike, the cases hold results that the earlier one does not give.
            if approved.is_none_or(|proposal| proposal.verdict != Verdict::Passed) {
                self.catalog.outdate_cases(name)?;
            }
            self.go_live(earlier, None, &format!("rolled back: {why}"))
        })?;
        Ok(Done { messages: vec![message, hint], ..Done::default() })
    }
}
