//! `config.toml`, as it changes while the engine runs.

use std::{path::PathBuf, sync::Arc};

use daylily_core::{
    config::{Config, edit::Uneditable},
    words::visible,
};
use daylily_executors::Host;
use daylily_store::BlobFolder;

use super::{Context, Event};
use crate::{Home, Result};

impl Context {
    /// Returns the settings, with all else that a worker needs. A worker keeps the host that it began with.
    pub fn host(&self) -> Arc<Host> {
        self.host.borrow().clone()
    }

    pub fn set_forbidden(&self, forbidden: Vec<PathBuf>) {
        let host = self.host();
        if forbidden != host.forbidden {
            self.host.replace(Arc::new(host.forbidding(forbidden)));
        }
    }

    pub fn config_problem(&self) -> Option<String> {
        self.config_problem.borrow().clone()
    }

    /// A file with a mistake is reported, and the last good settings stay.
    pub fn reload_config(&self) -> Result<()> {
        let config = match self.home.config() {
            Ok(config) => config,
            Err(error) => {
                if self.config_problem.replace(Some(error.to_string())) != Some(error.to_string()) {
                    tracing::warn!("the earlier settings stay: {}", visible(&error.to_string()));
                }
                return Ok(());
            }
        };
        self.config_problem.take();
        let was = &self.host().config;
        if config == *was {
            return Ok(());
        }
        tracing::info!("config.toml has changed");
        let sensors_differ = config.watch != was.watch || config.log != was.log || config.stream != was.stream;
        self.host.replace(host_with(config, &self.home, &self.blobs));
        self.announce(Event::SettingsChanged { sensors_differ })
    }

    pub fn edit_config(&self, edit: impl Fn(&str) -> std::result::Result<String, Uneditable>) -> Result<()> {
        self.home.edit_config(edit)?;
        self.reload_config()
    }
}

pub(super) fn host_with(config: Config, home: &Home, blobs: &Arc<BlobFolder>) -> Arc<Host> {
    Arc::new(Host::new(home.user.clone(), home.own_paths(), home.state.join("stages"), config, blobs.clone()))
}
