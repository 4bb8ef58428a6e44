//! `daylily hook`. The shell scripts here write to the spool themselves, so a prompt never waits for a process.

use std::io::Read;

use anyhow::{Context, Result};
use daylily_core::crontab::quote;
use daylily_daemon::{Clock, Home, report};
use daylily_signal_schema::{Signal, SignalKind, Source};
use serde::Deserialize;
use serde_json::Value;

use super::{args::Hook, exec::failure_signal, screen};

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

#[derive(Deserialize)]
struct Payload {
    #[serde(default)]
    hook_event_name: String,
    tool_name: String,
    #[serde(default)]
    tool_input: Value,
    error: Option<String>,
    is_interrupt: Option<bool>,
}

fn take_payload(home: &Home) -> Result<()> {
    let payload: Payload = serde_json::from_reader(std::io::stdin().lock().take(MAX_PAYLOAD_BYTES))
        .context("standard input is not the JSON payload of a PostToolUseFailure hook, of at most 32 MiB")?;
    let input = |field: &str| payload.tool_input.get(field).and_then(Value::as_str);
    let target = ["file_path", "notebook_path", "path", "url"].into_iter().find_map(input).unwrap_or_default();
    let subject = input("command").map_or_else(|| format!("{} {target}", payload.tool_name), str::to_owned);
    let now = Clock::from_environment()?.now();
    let signal = |kind| Signal::new(kind, Source::Agent, subject.trim(), now);
    let signal = match &payload.error {
        _ if payload.is_interrupt == Some(true) => return Ok(()),
        Some(error) => failure_signal(signal(SignalKind::TOOL_FAILED), &format!("{} failed", payload.tool_name), error),
        None if payload.hook_event_name == "PostToolUse" => signal(SignalKind::TOOL_SUCCEEDED),
        None => return Ok(()),
    };
    Ok(report(home, |spool| spool.put(&signal))?)
}
