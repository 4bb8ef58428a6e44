//! Fetches a credential at the moment when it is needed.

use daylily_core::{cancel::CancelToken, config::SecretSource, procedure::Limits, secret::Secret};

use crate::{
    Context, Host,
    error::{Result, refuse},
    sandbox::{Spec, launch},
};

impl Host {
    pub fn secret(&self, source: &SecretSource, cancel: &CancelToken) -> Result<Secret> {
        let text = match source {
            SecretSource::Env(name) => match self.environment.get(name) {
                Some(value) => value.clone(),
                None => refuse!("the secret {name} is not in Daylily's environment; set it where Daylily is started"),
            },
            SecretSource::File(path) => {
                std::fs::read_to_string(path.resolve(&self.home)).trying(format!("read {path}"))?
            }
            SecretSource::Command(command) => output_of(command, self, cancel)?,
        };
        match Secret::on_first_line(&text) {
            Some(secret) => Ok(secret),
            None => refuse!("a secret is empty; check secret_env, secret_file or secret_command"),
        }
    }
}

fn output_of(command: &str, host: &Host, cancel: &CancelToken) -> Result<String> {
    let report = launch(&Spec::trusted(command, &host.environment, &host.home, Limits::DEFAULT), cancel)?;
    match report.failure {
        Some(failure) => {
            refuse!("the command for a secret {failure}: {}", daylily_signal_schema::redact(report.stderr.trim()))
        }
        None => Ok(report.stdout),
    }
}
