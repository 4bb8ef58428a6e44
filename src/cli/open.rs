use anyhow::Result;

use super::Session;

pub fn run(_: &mut Session) -> Result<bool> {
    Ok(false)
}
