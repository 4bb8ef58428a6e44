//! Keeping what is in force in step with the file and the day.

use daylily_control::consolidation::in_force;
use daylily_core::preferences::{Binding, InForce};
use daylily_language::rules::{Force, force_today};

use super::Preferences;
use crate::{Result, api::Preference};

impl Preferences {
    /// It costs one look at the file's metadata, unless something has changed.
    pub fn refresh(&self) -> Result<()> {
        let now = Some((self.file_state(), self.cx.today()));
        if self.seen.get() == now {
            return Ok(());
        }
        let document = self.take_in_hand_edits()?;
        self.policy.set_in_force(in_force(&document, &self.day()?.notes, self.cx.today()));
        self.seen.set(now);
        self.notices.wake();
        self.register_new_lines()
    }

    pub(super) fn force_of(&self, preference: &InForce) -> Force {
        force_today(preference, self.cx.today())
    }

    pub fn list_in_force(&self) -> Result<Vec<Preference>> {
        self.document()?;
        let in_force = self.policy.in_force();
        let described = in_force.iter().map(|it| {
            let (bindings, problem) = match self.force_of(it) {
                Force::Enforced(bindings) => (bindings, None),
                Force::Unreadable(why) => (Vec::new(), Some(why)),
                Force::Advice => (Vec::new(), None),
            };
            let is_unpriced = self.cx.host().config.model.as_ref().is_some_and(|model| model.price.is_none())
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
                not_yet_applied: line.as_ref().and_then(|line| line.change.as_ref()).map(|change| change.task),
                told_on: line.and_then(|line| line.source).map(|source| source.on),
                written: it.written,
            })
        });
        described.collect()
    }

    /// The next refresh reads the file and the notes again, whatever their stamps say.
    pub fn invalidate(&self) {
        self.seen.take();
    }
}
