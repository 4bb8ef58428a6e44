use daylily_core::incident::Incident;

use super::Engine;
use crate::Result;

#[derive(Default)]
pub struct Trails {}

impl Engine {
    /// After each report of the machine's gauges, which are in `self.senses.gauges`.
    pub(super) fn note_gauges(&mut self) {
        let _ = &self.trails;
    }

    /// When an incident opens.
    pub(super) fn keep_trail(&mut self, _incident: &Incident) -> Result<()> {
        Ok(())
    }
}
