//! Setting up a connection to the outside. Nothing is written to `config.toml` until it has been seen to work.

mod fleet;
mod phone;

use std::sync::Arc;

use daylily_core::{cancel::CancelToken, config::SecretSource, files::abbreviate, secret::Secret};
use daylily_executors::{Context, Host, NoBlobs};
use daylily_store::write_private;

pub use self::{
    fleet::{Membership, join_fleet, start_fleet},
    phone::{add_ntfy, add_telegram},
};
use crate::{Error, Home, Result};

/// A secret that the user keeps somewhere, or one that Daylily is to keep for them.
pub enum GivenSecret {
    Kept(SecretSource),
    Typed(Secret),
}

impl GivenSecret {
    fn read(&self, home: &Home) -> Result<Secret> {
        match self {
            Self::Kept(source) => Ok(host_of(home)?.secret(source, &CancelToken::default())?),
            Self::Typed(secret) => Ok(secret.clone()),
        }
    }

    /// A typed one goes into a file among the state, where no run reaches it and no repository of dotfiles has it.
    fn keep(self, home: &Home, name: &str) -> Result<SecretSource> {
        let secret = match self {
            Self::Kept(source) => return Ok(source),
            Self::Typed(secret) => secret,
        };
        let path = home.state.join("secrets").join(name);
        write_private(&path, format!("{}\n", secret.expose()).as_bytes()).trying_on("write", &path)?;
        Ok(SecretSource::File(abbreviate(&path, &home.user).parse().map_err(usage)?))
    }
}

/// It can fetch the user's secrets. It leaves the store alone, which only an engine may open or create.
fn host_of(home: &Home) -> Result<Host> {
    Ok(Host::new(home.user.clone(), home.own_paths(), home.state.join("stages"), home.config()?, Arc::new(NoBlobs)))
}

fn usage(error: impl ToString) -> Error {
    Error::Usage(error.to_string())
}

fn refused(error: impl ToString) -> Error {
    Error::Refused(error.to_string())
}
