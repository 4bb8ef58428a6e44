mod bus;
mod daemon;
mod model;
mod real_server;
mod server;
mod shortcuts;
mod world;

use std::{
    process::Command,
    time::{Duration, Instant},
};

pub use bus::SessionBus;
pub use daemon::Daemon;
pub use model::*;
pub use real_server::RealServer;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
pub use server::{Server, http, read_request};
pub use world::{Mode, PATH, World, in_every_mode, with_grants_of_each_size};

#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(started.elapsed() < Duration::from_secs(90), "waited in vain for {what}");
        // Most probes start the binary, which takes the CPU from what is waited for.
        std::thread::sleep((started.elapsed() / 4).clamp(Duration::from_millis(20), Duration::from_millis(250)));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

/// One field of each row of a JSON list.
pub fn column(rows: &Value, field: &str) -> Vec<String> {
    rows.as_array().unwrap_or_else(|| panic!("not a list: {rows}")).iter().map(|row| text(&row[field])).collect()
}

pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[track_caller]
pub fn assert_mentions(haystack: impl ToString, needle: &str) {
    let haystack = haystack.to_string();
    assert!(haystack.contains(needle), "{needle:?} is not in: {haystack}");
}

/// A test that needs one of these programs is skipped without it, except in CI, which installs them all.
pub fn lacks(programs: &[&str]) -> bool {
    let has = |program: &&&str| {
        Command::new("sh")
            .args(["-c", "command -v \"$0\"", program])
            .env("PATH", PATH)
            .output()
            .unwrap()
            .status
            .success()
    };
    let missing = programs.iter().find(|program| !has(program));
    assert!(missing.is_none() || std::env::var_os("CI").is_none(), "{missing:?} is not installed");
    missing.inspect(|program| eprintln!("skipped: {program} is not installed")).is_some()
}

/// Whether a process with this text in its command line is alive.
pub fn is_alive(marker: &str) -> bool {
    let command_lines = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| std::fs::read(entry.path().join("cmdline")).ok());
    command_lines.into_iter().any(|line| String::from_utf8_lossy(&line).contains(marker))
}

/// A number of seconds to sleep that no other test or test run uses.
pub fn unique_sleep() -> String {
    static NEXT: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(100);
    format!("300.{}{}", std::process::id(), NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed))
}

/// The `sleep` that has been given this unique time.
pub fn sleeper(seconds: &str) -> Option<Pid> {
    let is_it = |entry: &std::fs::DirEntry| {
        std::fs::read(entry.path().join("cmdline")).is_ok_and(|line| line == format!("sleep\0{seconds}\0").as_bytes())
    };
    let entry = std::fs::read_dir("/proc").unwrap().flatten().find(is_it)?;
    Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)
}

/// Ends a sleep by a signal that a shell does not remark on.
pub fn wake(sleeper: Pid) {
    kill_process(sleeper, Signal::PIPE).unwrap();
}
