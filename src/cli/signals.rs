use anyhow::Result;

use super::Session;

pub fn follow(_: &mut Session) -> Result<bool> {
    Ok(false)
}
