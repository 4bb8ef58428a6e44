//! `daylily hook`. The shell scripts here write to the spool themselves, so a prompt never waits for a process.

mod payload;

use std::io::Read;

use anyhow::{Context, Result};
use daylily_core::crontab::quote;
use daylily_daemon::{Clock, Home, report};

use self::payload::Payload;
use super::{args::Hook, screen};

const MAX_PAYLOAD_BYTES: u64 = 32 << 20;

pub fn run(host: Hook) -> Result<bool> {
    let home = Home::open()?;
    let spool = home.spool().folder().to_str().map(str::to_owned).context("the path of Daylily's home is not UTF-8")?;
    let script = match host {
        Hook::Bash => format!("__daylily_spool={}\n{}", quote(&spool), include_str!("hook.bash")),
        Hook::Zsh => format!("typeset -g __daylily_spool={}\n{}", quote(&spool), include_str!("hook.zsh")),
        Hook::Fish => {
            let spool = spool.replace('\\', "\\\\").replace('\'', "\\'");
            format!("set -g __daylily_spool '{spool}'\n{}", include_str!("hook.fish"))
        }
        // Status 2 would tell Claude Code to block, so no error here is a usage error.
        Hook::ClaudeCode => return take_payload(&home).map(|()| true).map_err(|error| anyhow::anyhow!("{error:#}")),
    };
    screen::print(script.as_bytes()).map(|()| true)
}

fn take_payload(home: &Home) -> Result<()> {
    let payload: Payload = serde_json::from_reader(std::io::stdin().lock().take(MAX_PAYLOAD_BYTES))
        .context("standard input is not the JSON payload of a PostToolUseFailure hook, of at most 32 MiB")?;
    let Some(signal) = payload.signal(Clock::from_environment()?.now()) else { return Ok(()) };
    Ok(report(home, |spool| spool.put(&signal))?)
}
