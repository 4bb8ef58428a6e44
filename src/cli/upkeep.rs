use anyhow::Result;

use super::Session;

#[derive(clap::Subcommand)]
pub enum Upkeep {
    Backup,
}

pub fn run(_: &mut Session, _: Upkeep) -> Result<bool> {
    Ok(false)
}
