//! Nothing can keep a procedure with `sandbox = false` from a banned path. If it seems to have no business there, the
//! user is asked once whether it may run all the same.

use std::path::PathBuf;

use daylily_control::preferences::bans::{self, Unguarded};
use daylily_core::{
    files::UserPath,
    preferences::Binding,
    procedure::Procedure,
    review::{Action, Approval},
    task::{Run, Task, TaskState},
    words::list,
};
use daylily_executors::{bundle, staging::real_path};

use super::Runs;
use crate::Result;

impl Runs {
    fn bans_that_are(&self, wanted: Unguarded, run: &Run, procedure: &Procedure) -> Vec<UserPath> {
        let bindings = self.policy.bindings();
        let banned: Vec<_> = bindings.iter().filter_map(Binding::banned_path).collect();
        if procedure.manifest().sandbox || banned.is_empty() {
            return Vec::new();
        }
        let texts: Vec<_> = bundle::texts(&procedure.live.bundle, &*self.cx.blobs).map(|(_, text)| text).collect();
        let state = |ban: &UserPath| {
            let has_its_file = run.trigger.file().is_some_and(|it| real_path(it).starts_with(self.policy.real(ban)));
            let is_related =
                has_its_file || bans::is_named_in(&texts, &ban.resolve(&self.cx.home.user), &self.cx.home.user);
            bans::unguarded(is_related, procedure.live.may_run_despite.get(ban).copied(), run.trigger.is_manual())
        };
        banned.into_iter().filter(|ban| state(ban) == wanted).cloned().collect()
    }

    /// Returns why the run must wait for a yes, if it must, and notes which bans the answer is about.
    pub(super) fn reason_to_ask_about_bans(&self, run: &mut Run, procedure: &Procedure) -> Option<String> {
        run.asks_about_bans = match self.bans_that_are(Unguarded::Refused, run, procedure).is_empty() {
            true => self.bans_that_are(Unguarded::Ask, run, procedure),
            false => Vec::new(),
        };
        (!run.asks_about_bans.is_empty()).then(|| {
            run.version = Some(procedure.live.number);
            format!(
                "Your preferences say never to touch {}. {} does not name that, but it has sandbox = false, so nothing \
                 can keep it out. Your answer holds for every run of this version.",
                list(&run.asks_about_bans),
                procedure.name
            )
        })
    }

    /// Returns what is forbidden to the task, without the bans that the user has let its procedure run beside.
    pub(super) fn forbidden_to_run(&self, task: &Task, procedure: &Procedure) -> Vec<PathBuf> {
        let mut forbidden = self.policy.forbidden_to(task);
        // A ban in the request itself is not one that the user was asked about.
        if let Some(run) = task.run().filter(|run| run.terms.conditions.iter().all(|it| it.banned_path().is_none())) {
            let allowed = self.bans_that_are(Unguarded::Allowed, run, procedure);
            forbidden.retain(|path| allowed.iter().all(|ban| *path != ban.resolve(&self.cx.home.user)));
        }
        forbidden
    }

    /// Keeps the user's answer, and lets the other runs that wait for the same one go on.
    pub fn settle_bans(&self, run: &Run, is_yes: bool) -> Result<()> {
        let asked = self.catalog.get(&run.procedure).filter(|it| Some(it.live.number) == run.version);
        let Some(mut procedure) = asked.filter(|_| !run.asks_about_bans.is_empty()).as_deref().cloned() else {
            return Ok(());
        };
        procedure.live.may_run_despite.extend(run.asks_about_bans.iter().map(|ban| (ban.clone(), is_yes)));
        self.catalog.save(procedure)?;
        for approval in self.cx.store.open_about::<Approval>(run.procedure.as_str())? {
            let Action::Start(id) = approval.action else { continue };
            let mut other: Task = self.cx.find(id)?;
            if other.run().is_some_and(|other| other.asks_about_bans == run.asks_about_bans) {
                self.tasks.withdraw_approvals(id)?;
                self.tasks.adopt(id);
                self.tasks.advance(&mut other, TaskState::Queued, "you have answered its question")?;
            }
        }
        Ok(())
    }
}
