//! `config.toml`, as it changes while the engine runs.

use daylily_core::{
    config::{Config, edit::Uneditable},
    words::visible,
};

use super::Engine;
use crate::Result;

impl Engine {
    /// A file with a mistake is reported, and the last good settings stay.
    pub(super) fn reload_config(&mut self) -> Result<()> {
        let config = match self.home.config() {
            Ok(config) => config,
            Err(error) => {
                if self.senses.config_problem.replace(error.to_string()) != Some(error.to_string()) {
                    tracing::warn!("the earlier settings stay: {}", visible(&error.to_string()));
                }
                return Ok(());
            }
        };
        self.senses.config_problem = None;
        if config == self.host.config {
            return Ok(());
        }
        tracing::info!("config.toml has changed");
        let sensed = |config: &Config| (config.watch.clone(), config.log.clone(), config.stream.clone());
        let senses_differ = sensed(&config) != sensed(&self.host.config);
        self.host = super::host(&self.home, config, &self.blobs);
        self.forbid_paths();
        self.outbox.due = Some(self.now());
        self.day_ends_at = jiff::Timestamp::MIN;
        if senses_differ && self.is_daemon() {
            self.arm_sensors()?;
        }
        self.hide_new_secrets()?;
        self.reconsider_job_deadlines()
    }

    pub(super) fn edit_config(&mut self, edit: impl Fn(&str) -> std::result::Result<String, Uneditable>) -> Result<()> {
        self.home.edit_config(edit)?;
        self.reload_config()
    }
}
