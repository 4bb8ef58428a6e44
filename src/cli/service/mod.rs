use anyhow::Result;

use super::Session;

#[derive(clap::Subcommand)]
pub enum Service {
    Status,
}

pub fn run(_: &mut Session, _: Service) -> Result<bool> {
    Ok(false)
}
