//! What is in force now, kept in step with the file, and what of it code enforces.

use std::sync::Arc;

use daylily_control::{consolidation::in_force, errands::reach::deletions};
use daylily_core::{
    files::{Effect, Stamp},
    preferences::{ActionKind, Binding, InForce},
    procedure::{Manifest, ProcedureName},
    task::Task,
};
use daylily_language::rules::{Force, force_today};
use jiff::civil::Date;

use crate::{Result, api::Preference, engine::Engine};

#[derive(Default)]
pub struct Mind {
    pub in_force: Vec<InForce>,
    pub bindings: Vec<Binding>,
    /// The state of the file, and the day, that these are for.
    seen: Option<(Option<(Stamp, i64)>, Date)>,
    /// The nightly pass is waiting for the model, and its worker holds a copy.
    pub(super) night: Arc<()>,
    pub night_problem: Option<String>,
}

impl Mind {
    pub fn doubt(&mut self) {
        self.seen = None;
    }
}

impl Engine {
    /// It costs one look at the file's metadata, unless something has changed.
    pub(in crate::engine) fn refresh_preferences(&mut self) -> Result<()> {
        let now = Some((self.stamp_of_preferences(), self.today()));
        if self.mind.seen == now {
            return Ok(());
        }
        let document = self.take_in_hand_edits()?;
        self.mind.in_force = in_force(&document, &self.day()?.notes, self.today());
        let forces = self.mind.in_force.iter().map(|it| self.force_of(it));
        self.mind.bindings = forces
            .flat_map(|force| if let Force::Enforced(bindings) = force { bindings } else { Vec::new() })
            .collect();
        self.mind.seen = now;
        self.outbox.due = Some(self.now());
        self.forbid_paths();
        self.meet_new_lines()
    }

    pub(super) fn force_of(&self, preference: &InForce) -> Force {
        force_today(preference, self.today())
    }

    /// What is running keeps the host that it began with, but its changes to a forbidden path do not land.
    pub(in crate::engine) fn forbid_paths(&mut self) {
        let banned = self.mind.bindings.iter().filter_map(Binding::banned_path);
        let forbidden: Vec<_> = banned.map(|path| path.resolve(&self.home.user)).collect();
        if forbidden != self.host.forbidden {
            self.host = Arc::new(self.host.forbidding(forbidden));
        }
    }

    /// Why the user wants to be asked before these changes land, if they do.
    pub(in crate::engine) fn preference_to_ask(&self, task: &Task, effects: &[Effect]) -> Option<String> {
        let changes_files = !effects.iter().all(Effect::is_incidental);
        let applies = |binding: &&Binding| match binding {
            Binding::AskBefore(ActionKind::Deleting) => deletions(effects).next().is_some(),
            Binding::AskBefore(ActionKind::ChangingFiles) => changes_files,
            Binding::AskBeforeLanding { procedure: named } => {
                changes_files && task.procedure().is_some_and(|name| name.as_str().eq_ignore_ascii_case(named))
            }
            _ => false,
        };
        self.bindings_with(task.terms()).find(applies).map(|binding| {
            let source =
                if self.mind.bindings.contains(binding) { "Your preferences say" } else { "Your request says" };
            format!("{source} to {binding}.")
        })
    }

    /// The same for a run whose effects cannot be held back once it has started.
    pub(super) fn preference_to_ask_first(&self, name: &ProcedureName, manifest: &Manifest) -> Option<String> {
        let is_direct = manifest.writes_in_place();
        let applies = |binding: &&Binding| match binding {
            Binding::AskBefore(ActionKind::Sending) => {
                !manifest.sandbox || !manifest.grants.services.is_empty() || !manifest.grants.hosts.is_empty()
            }
            Binding::AskBefore(ActionKind::Deleting | ActionKind::ChangingFiles) => is_direct,
            Binding::AskBeforeLanding { procedure } => is_direct && name.as_str().eq_ignore_ascii_case(procedure),
            _ => false,
        };
        self.mind.bindings.iter().find(applies).map(|binding| {
            format!("Your preferences say to {binding}, and what it does cannot be held back afterwards.")
        })
    }

    pub(in crate::engine) fn preferences_in_force(&self) -> Result<Vec<Preference>> {
        self.preferences()?;
        let described = self.mind.in_force.iter().map(|it| {
            let (bindings, problem) = match self.force_of(it) {
                Force::Enforced(bindings) => (bindings, None),
                Force::Unreadable(why) => (Vec::new(), Some(why)),
                Force::Advice => (Vec::new(), None),
            };
            let is_unpriced = self.host.config.model.as_ref().is_some_and(|model| model.price.is_none())
                && bindings.iter().any(|it| {
                    matches!(it, Binding::SpendingCap { amount: daylily_core::preferences::Amount::Money(_), .. })
                });
            let problem = problem.or(is_unpriced
                .then(|| "the model has no price; add one under [model], or give the cap in tokens".to_owned()));
            let line = self.line_about(&it.text)?;
            Ok(Preference {
                text: it.text.clone(),
                in_context: it.in_context.clone(),
                until: it.until,
                enforced: !bindings.is_empty() && problem.is_none(),
                enforced_as: bindings.iter().map(ToString::to_string).collect(),
                problem,
                not_yet_applied: line.as_ref().and_then(|line| line.wish.as_ref()).map(|wish| wish.task),
                told_on: line.and_then(|line| line.source).map(|source| source.on),
                written: it.written,
            })
        });
        described.collect()
    }
}
