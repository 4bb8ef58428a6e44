//! A throw-away home with a real daemon in it, driven through the same commands that a user has.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use daylily_core::{id::ReviewId, review::Decision};
use daylily_daemon::api::ReviewItem;
use jiff::Timestamp;
use rustix::process::{Pid, Signal, kill_process};
use serde::de::DeserializeOwned;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tempfile::TempDir;

/// A small board takes many times as long as a laptop.
const PATIENCE: Duration = Duration::from_secs(120);
/// How often a person's decision is looked for.
const GLANCE: Duration = Duration::from_millis(300);

pub struct Playground {
    daemon: Option<Child>,
    /// Where the clock starts, if not now.
    now: Option<Timestamp>,
    folder: TempDir,
    /// Ctrl-C only sets this, so that the daemon is stopped and the folder removed.
    is_interrupted: Arc<AtomicBool>,
}

impl Playground {
    pub fn new() -> Result<Self> {
        let is_interrupted = Arc::<AtomicBool>::default();
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register(signal, is_interrupted.clone()).context("could not listen for signals")?;
        }
        Ok(Self {
            is_interrupted,
            daemon: None,
            now: None,
            folder: TempDir::with_prefix("daylily-demo-").context("could not make a folder for the demo")?,
        })
    }

    pub fn is_interrupted(&self) -> bool {
        self.is_interrupted.load(Ordering::Relaxed)
    }

    pub fn path(&self, from_home: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap_or_default().join(from_home).components().collect()
    }

    pub fn write(&self, from_home: &str, text: &str) -> Result<()> {
        let path = self.path(from_home);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        Ok(fs::write(path, text)?)
    }

    pub fn read(&self, from_home: &str) -> Result<String> {
        fs::read_to_string(self.path(from_home)).with_context(|| format!("could not read ~/{from_home}"))
    }

    fn command(&self) -> Result<Command> {
        ensure!(!self.is_interrupted(), "interrupted");
        let mut command = Command::new(std::env::current_exe()?);
        command.env("HOME", self.path("")).env("DAYLILY_HOME", self.path("daylily")).stdin(Stdio::null());
        command.envs(self.now.map(|now| ("DAYLILY_NOW", now.to_string())));
        Ok(command)
    }

    /// Stops the one before, if there is one.
    pub fn start_daemon(&mut self, now: Option<Timestamp>) -> Result<()> {
        self.stop_daemon();
        self.now = now;
        let daemon =
            self.daemon.insert(self.command()?.arg("start").stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?);
        let first_line = daemon.stdout.as_mut().and_then(|output| BufReader::new(output).lines().next()).transpose()?;
        ensure!(
            first_line.is_some_and(|line| line.starts_with("ready")),
            "the daemon did not start; `daylily doctor` may say why"
        );
        Ok(())
    }

    fn stop_daemon(&mut self) {
        if let Some(mut daemon) = self.daemon.take() {
            let _ = kill_process(Pid::from_child(&daemon), Signal::TERM);
            let _ = daemon.wait();
        }
    }

    /// An error holds what the command said.
    pub fn ask<T: DeserializeOwned>(&self, arguments: &[&str]) -> Result<T> {
        let output = self.command()?.arg("--json").args(arguments).output()?;
        ensure!(output.status.success(), complaint(&output));
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    /// The same, but work that failed is an answer too.
    pub fn attempt<T: DeserializeOwned>(&self, arguments: &[&str]) -> Result<T> {
        let output = self.command()?.current_dir(self.path("")).arg("--json").args(arguments).output()?;
        serde_json::from_slice(&output.stdout).map_err(|_| complaint(&output))
    }

    pub fn wait_for<A: DeserializeOwned, T>(
        &self,
        what: &str,
        arguments: &[&str],
        found: impl Fn(A) -> Option<T>,
    ) -> Result<T> {
        let started = Instant::now();
        while started.elapsed() < PATIENCE {
            if let Some(found) = found(self.ask(arguments)?) {
                return Ok(found);
            }
            thread::sleep(Duration::from_millis(40));
        }
        bail!("the demo waited in vain for {what}; `daylily doctor` may say why")
    }

    /// Waits as long as it takes, and returns the item as it was decided.
    pub fn wait_for_decision(&self, id: ReviewId) -> Result<ReviewItem> {
        loop {
            let item: ReviewItem = self.ask(&["review", &id.to_string()])?;
            if item.state != Decision::Pending {
                return Ok(item);
            }
            thread::sleep(GLANCE);
        }
    }
}

impl Drop for Playground {
    fn drop(&mut self) {
        self.stop_daemon();
    }
}

/// What a command wrote to its error output, without the program's name.
fn complaint(output: &std::process::Output) -> anyhow::Error {
    anyhow::anyhow!("{}", String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("daylily: "))
}
