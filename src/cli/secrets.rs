//! Naming where a secret is kept, or typing it. It is never an argument, which others could read.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
};

use anyhow::Result;
use clap::Args;
use daylily_core::{config::SecretSource, secret::Secret};
use daylily_daemon::setup::GivenSecret;

use super::{Session, decide::prompt, paths::from_home, usage};

#[derive(Args, Default)]
#[group(multiple = false)]
pub struct SecretFlags {
    /// The variable that holds the secret, also where the daemon is started
    #[arg(long, value_name = "NAME")]
    secret_env: Option<String>,
    /// The file that holds the secret
    #[arg(long, value_name = "PATH")]
    secret_file: Option<PathBuf>,
    /// A command that prints the secret
    #[arg(long, value_name = "COMMAND")]
    secret_command: Option<String>,
}

impl SecretFlags {
    pub fn source(self, session: &Session) -> Result<Option<SecretSource>> {
        let file = self.secret_file.map(|path| anyhow::Ok(from_home(&path, &session.home().user)?.parse()?));
        let others = self.secret_env.map(SecretSource::Env).or(self.secret_command.map(SecretSource::Command));
        Ok(file.transpose()?.map(SecretSource::File).or(others))
    }

    /// Without a flag, `what` is asked for on a terminal, and otherwise read from standard input.
    pub fn or_typed(self, session: &Session, what: &str) -> Result<GivenSecret> {
        if let Some(source) = self.source(session)? {
            return Ok(GivenSecret::Kept(source));
        }
        let mut line = String::new();
        if io::stdin().is_terminal() {
            line = prompt(&format!("Paste {what}: "))?.unwrap_or_default();
        } else {
            io::stdin().read_line(&mut line)?;
        }
        let typed = Secret::on_first_line(&line).map(GivenSecret::Typed);
        typed.ok_or_else(|| usage(format!("give {what} on standard input, or name it with --secret-file")))
    }
}
