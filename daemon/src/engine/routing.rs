//! Who hears each event.

use super::{
    Parts,
    shared::{Event, Listener},
};
use crate::Result;

impl Listener for Parts {
    fn hear(&self, event: Event<'_>) -> Result<()> {
        match event {
            Event::CopiesStale => {
                self.preferences.invalidate();
                self.views.forget_summaries();
                self.catalog.reload()?;
                self.tasks.reload()?;
            }
            Event::Faulted => self.tasks.fail_stuck_waiters(|task| self.delegation.has_running_step(task)),
            Event::SettingsChanged { sensors_differ } => {
                self.policy.forbid_paths();
                self.notices.wake();
                self.preferences.recheck_day();
                self.sensing.follow_settings(sensors_differ)?;
            }
            Event::WorkStopped(task) => self.delegation.stop_steps(task),
            Event::ProposalReady { proposal, waiting } => self.review.show_proposal(proposal, waiting)?,
            Event::RepairProposed { proposal, incident } => self.phone.offer_repair(proposal, incident)?,
            Event::OwnFilesChanged(paths) => {
                self.proposals.note_edited_files(paths);
                self.triggers.note_files(paths)?;
            }
            Event::ChangesMissed => {
                self.proposals.note_all_edited();
                self.triggers.look_for_all_files()?;
            }
            Event::NightlyPassBegan => self.maintenance.request_sweep(),
            Event::NightlyPassEnded { is_new_day } => {
                self.coordinator.reset_conversation(is_new_day)?;
                self.maintenance.check_self()?;
            }
        }
        Ok(())
    }
}
