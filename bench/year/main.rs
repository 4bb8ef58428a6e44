//! A simulated year: a made-up machine and its user, lived through by the real engine. See docs/year.md.
//!
//! The `world` keeps the time. The `machine`, `routines`, `series`, `noise`, `procedures`, `exports`, `preferences` and
//! `user` each put their doings on its agenda, and `drifts` disturbs them. Only the `ledger` knows what was planted.

mod drifts;
mod exports;
mod ledger;
mod machine;
mod noise;
mod preferences;
mod procedures;
mod report;
mod routines;
mod series;
mod user;
mod world;

use std::{
    env, fs,
    path::PathBuf,
    process::{Child, Command, ExitCode, Stdio},
    thread,
};

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use daylily_daemon::sandbox;
use tempfile::TempDir;

use crate::report::{Report, Targets, Year};

/// Lives through seeded years with planted drifts. Exits with 1 if a target is missed, and 2 if it cannot run.
#[derive(Parser)]
#[command(name = "year")]
struct Arguments {
    /// How many seeds to run, one on each core
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=1000))]
    seeds: u64,
    /// The first of them
    #[arg(long, default_value_t = 1)]
    first_seed: u32,
    /// How long each lasts
    #[arg(long, default_value_t = 365, value_parser = clap::value_parser!(u32).range(21..=3650))]
    days: u32,
    #[command(flatten)]
    targets: Targets,
    /// List each missed drift, false notice and needless item
    #[arg(long)]
    list: bool,
    /// Print everything as JSON
    #[arg(long)]
    json: bool,
    /// Leave each seed's Daylily home in this folder, under the seed's number
    #[arg(long)]
    keep: Option<PathBuf>,
    /// Be the process that lives through the first seed, in this folder
    #[arg(long, hide = true)]
    inside: Option<PathBuf>,
}

fn main() -> ExitCode {
    // The supervisor forks, which is only sound while this is the one thread.
    if env::args_os().nth(1).is_some_and(|argument| argument == sandbox::SUPERVISOR_ARGUMENT) {
        return sandbox::supervise();
    }
    run(Arguments::parse()).unwrap_or_else(|error| {
        eprintln!("year: {error:#}");
        ExitCode::from(2)
    })
}

fn run(arguments: Arguments) -> Result<ExitCode> {
    let first = u64::from(arguments.first_seed);
    if let Some(root) = &arguments.inside {
        println!("{}", serde_json::to_string(&world::live(root, first, arguments.days)?)?);
        return Ok(ExitCode::SUCCESS);
    }
    let mut years = Vec::new();
    let seeds: Vec<_> = (first..first + arguments.seeds).collect();
    for together in seeds.chunks(thread::available_parallelism()?.get()) {
        let lives = together.iter().map(|seed| Life::begin(*seed, &arguments)).collect::<Result<Vec<_>>>()?;
        for (seed, life) in together.iter().zip(lives) {
            let year = life.finish().with_context(|| format!("seed {seed}"))?;
            if !arguments.json {
                println!("{}", year.describe(arguments.list));
            }
            years.push(year);
        }
    }
    let report = Report::of(years, &arguments.targets);
    println!("{}", if arguments.json { serde_json::to_string_pretty(&report)? } else { report.describe() });
    Ok(if report.is_met() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A process of its own gives each seed its own environment, and its own count of CPU time.
struct Life {
    process: Child,
    _folders: [TempDir; 2],
}

impl Life {
    fn begin(seed: u64, arguments: &Arguments) -> Result<Self> {
        // On a disk, the store's syncs would be nearly all of the time. The user's files cannot be in memory too, as
        // nothing below /dev can be granted.
        let (own, folder) = (tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir())?, tempfile::tempdir()?);
        let root = folder.path().canonicalize()?;
        let home = root.join("home/ada");
        fs::create_dir_all(&home)?;
        let kept = arguments.keep.as_ref().map(|keep| keep.join(seed.to_string()));
        if let Some(kept) = kept.as_ref().filter(|kept| kept.exists()) {
            bail!("{} exists already", kept.display());
        }
        let process = Command::new(env::current_exe()?)
            .args(["--first-seed", &seed.to_string(), "--days", &arguments.days.to_string(), "--inside"])
            .arg(&root)
            .env_clear()
            .env("HOME", home)
            .env("DAYLILY_HOME", kept.as_deref().unwrap_or(own.path()))
            .env("PATH", "/usr/bin:/bin")
            .stdout(Stdio::piped())
            .spawn()?;
        Ok(Self { process, _folders: [own, folder] })
    }

    fn finish(self) -> Result<Year> {
        let output = self.process.wait_with_output()?;
        ensure!(output.status.success(), "it ended with {}", output.status);
        Ok(serde_json::from_slice(&output.stdout)?)
    }
}
