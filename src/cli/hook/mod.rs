//! `daylily hook`. A shell calls it only for a failure, which it redacts and spools without waiting for the engine.

#[doc(hidden)]
pub mod payload;

use std::{io::Read, path::Path};

use anyhow::{Context, Result};
use daylily_core::crontab::quote;
use daylily_daemon::{Clock, Home, Spool, report};

use self::payload::Payload;
use super::{args::Hook, screen, service::this_program};

const MAX_PAYLOAD_BYTES: u64 = 32 << 20;

pub fn run(host: Hook) -> Result<bool> {
    match host {
        Hook::Bash => print_script(include_str!("hook.bash"), |name, path| format!("{name}={}", quote(path))),
        Hook::Zsh => print_script(include_str!("hook.zsh"), |name, path| format!("typeset -g {name}={}", quote(path))),
        Hook::Fish => print_script(include_str!("hook.fish"), |name, path| {
            format!("set -g {name} '{}'", path.replace('\\', "\\\\").replace('\'', "\\'"))
        }),
        // Status 2 would tell Claude Code to block, so no error here is a usage error.
        Hook::ClaudeCode => take_payload(Home::open()?).map_err(|error| anyhow::anyhow!("{error:#}")),
        Hook::Failure => take_failure(),
    }
    .map(|()| true)
}

/// `assign` gives the line that sets one of the script's variables.
fn print_script(script: &str, assign: fn(&str, &str) -> String) -> Result<()> {
    let line = |name, path: &Path| {
        path.to_str().map(|path| assign(name, path)).with_context(|| format!("{} is not UTF-8", path.display()))
    };
    let spool = line("__daylily_spool", Home::open()?.spool().folder())?;
    screen::print(format!("{spool}\n{}\n{script}", line("__daylily_program", &this_program()?)?).as_bytes())
}

/// It comes in variables, because other users can read a process's arguments.
fn take_failure() -> Result<()> {
    let given =
        |name| std::env::var_os(name).with_context(|| format!("{name} is not set; only a shell's hook calls this"));
    let text = |name| given(name).map(|value| value.to_string_lossy().into_owned());
    let spool = Spool::new(given("DAYLILY_SPOOL")?.as_ref());
    Ok(spool.put_typed(text("DAYLILY_STATUS")?.parse()?, &text("DAYLILY_FOLDER")?, &text("DAYLILY_COMMAND")?)?)
}

fn take_payload(home: Home) -> Result<()> {
    let payload: Payload = serde_json::from_reader(std::io::stdin().lock().take(MAX_PAYLOAD_BYTES))
        .context("standard input is not the JSON payload of a PostToolUseFailure hook, of at most 32 MiB")?;
    let Some(signal) = payload.signal(Clock::from_environment()?.now()) else { return Ok(()) };
    Ok(report(&home, |spool| spool.put(&signal))?)
}
