//! What a client of an outside system needs from the machine that it runs on.

use std::{collections::BTreeMap, io, path::Path, sync::RwLock};

use crate::{
    cancel::CancelToken,
    config::{Config, SecretSource},
    run::Failure,
    secret::Secret,
    units::Period,
};

pub type Variables = BTreeMap<String, String>;

/// The executors implement this, so that the connectors can have a command supervised without knowing of the sandbox.
pub trait Machine {
    fn config(&self) -> &Config;

    /// The user's home folder.
    fn home(&self) -> &Path;

    /// Daylily's own variables, which may hold secrets.
    fn environment(&self) -> &Variables;

    fn fetch_secret(&self, source: &SecretSource, cancel: &CancelToken) -> io::Result<Secret>;

    /// Runs a shell command from config.toml in the home folder. It is supervised but not confined.
    fn run_command(
        &self,
        command: &str,
        variables: &Variables,
        timeout: Period,
        cancel: &CancelToken,
    ) -> io::Result<CommandOutput>;

    /// Whoever starts a process holds this for writing, so that the child inherits no script that is being written.
    fn spawn_lock(&self) -> &RwLock<()>;

    /// What a program outside the sandbox may inherit.
    fn environment_without_secrets(&self) -> Variables {
        let mut environment = self.environment().clone();
        for name in self.config().secrets().into_iter().filter_map(SecretSource::variable) {
            environment.remove(&name);
        }
        environment
    }
}

pub struct CommandOutput {
    pub failure: Option<Failure>,
    pub stderr: String,
}
