//! A desktop notification, by whichever program for it is installed.

use std::{io, path::Path, process::Stdio};

use daylily_core::{cancel::CancelToken, machine::Machine};
use serde_json::Value;
use tokio::{io::AsyncReadExt, process::Command};

use super::{Letter, Undelivered, complaint, fitted, in_time};
use crate::error::Context;

const SERVICE: &str = "org.freedesktop.Notifications";
const OBJECT: &str = "/org/freedesktop/Notifications";
const MOST_ERROR_BYTES: u64 = 16 * 1024;

pub fn show(letter: &Letter, machine: &dyn Machine, cancel: &CancelToken) -> Result<(), Undelivered> {
    let title = fitted(&letter.title, 250);
    // The body is markup, and the title is not.
    let body = fitted(&letter.text, 4_000).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    // notify-send reads backslashes in the body as escapes, and gdbus reads each argument as a literal.
    let doubled = body.replace('\\', "\\\\");
    let [quoted_title, quoted_body] = [&title, &body].map(|text| Value::from(text.as_str()).to_string());
    let method = format!("{SERVICE}.Notify");
    let gdbus = ["call", "--session", "--dest", SERVICE, "--object-path", OBJECT, "--method", &method, "--"];
    // With their types, which gdbus otherwise asks the service for, and not every service tells.
    let literals = ["'Daylily'", "@u 0", "''", &quoted_title, &quoted_body, "@as []", "@a{sv} {}", "-1"];
    let busctl = ["--user", "--", "call", SERVICE, OBJECT, SERVICE, "Notify", "susssasa{sv}i"];
    let ways = [
        ("notify-send", vec!["--app-name=Daylily", "--", &title, &doubled]),
        ("gdbus", [&gdbus[..], &literals].concat()),
        ("busctl", [&busctl[..], &["Daylily", "0", "", &title, &body, "0", "0", "-1"]].concat()),
    ];
    let folders: Vec<_> =
        std::env::split_paths(machine.environment().get("PATH").map_or("/usr/local/bin:/usr/bin:/bin", String::as_str))
            .collect();
    let find = |name| folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file());
    let installed = ways.iter().find_map(|(name, arguments)| Some((name, find(name)?, arguments)));
    let Some((name, program, arguments)) = installed else {
        return Err(Undelivered::because("notify-send is not on the PATH; install libnotify-bin or libnotify"));
    };
    match in_time(name, cancel, run(&program, arguments, machine))?.trying(format_args!("run {name}"))? {
        Ok(()) => Ok(()),
        Err(stderr) => Err(Undelivered::because(format!(
            "{name} failed{}; it needs a desktop session, and DBUS_SESSION_BUS_ADDRESS where Daylily is started",
            complaint(&stderr)
        ))),
    }
}

/// The inner error is what a program that failed wrote.
async fn run(program: &Path, arguments: &[&str], machine: &dyn Machine) -> io::Result<Result<(), String>> {
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(machine.environment_without_secrets()).kill_on_drop(true);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut child = {
        let _spawning = machine.spawn_lock().write();
        command.spawn()?
    };
    let mut said = Vec::new();
    if let Some(stderr) = child.stderr.take() {
        stderr.take(MOST_ERROR_BYTES).read_to_end(&mut said).await?;
    }
    Ok(if child.wait().await?.success() { Ok(()) } else { Err(String::from_utf8_lossy(&said).into_owned()) })
}
