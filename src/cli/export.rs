use anyhow::Result;

use super::Session;

pub fn crontab(_: &mut Session) -> Result<bool> {
    Ok(false)
}
