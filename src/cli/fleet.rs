//! `daylily fleet`, and the commands that take `--fleet` or an id like `nas:p3`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use daylily_core::fleet::{FleetId, MachineName};
use daylily_daemon::{
    api::request,
    setup::{self, Membership},
};
use serde_json::json;

use super::{
    Session,
    paths::from_home,
    screen::{BOLD, DIM, WARNING},
    secrets::SecretFlags,
    show, usage,
};

#[derive(Subcommand)]
pub enum Fleet {
    /// Start a fleet on a NATS server, and print its key
    #[command(after_help = "Examples:
  daylily fleet init nats://nas.lan:4222 --machine nas
  daylily fleet init tls://nats.example.com --credentials ~/me.creds")]
    Init(Joining),
    /// Join a fleet, with the key that `init` printed
    #[command(after_help = "Examples:
  daylily fleet join nats://nas.lan:4222 --machine laptop      asks for the key
  daylily fleet join nats://nas.lan:4222 --secret-env FLEET_KEY")]
    Join(Joining),
    /// Stop listing a machine that is gone for good
    Remove { machine: MachineName },
}

#[derive(Args)]
pub struct Joining {
    /// The server. A password or a token in it is moved to a private file
    url: String,
    /// What this machine is called; by default its host name
    #[arg(long, value_name = "NAME")]
    machine: Option<MachineName>,
    /// Its silence is an incident on the others; the default without a battery
    #[arg(long, conflicts_with = "sleeps")]
    always_on: bool,
    /// It may be off or asleep; the default with a battery
    #[arg(long)]
    sleeps: bool,
    /// A NATS .creds file
    #[arg(long, value_name = "FILE")]
    credentials: Option<PathBuf>,
    /// The authority that signed the server's certificate
    #[arg(long, value_name = "FILE")]
    tls_ca: Option<PathBuf>,
    /// This machine's certificate, if the server asks for one
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// That certificate's key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    #[command(flatten)]
    key: SecretFlags,
}

impl Joining {
    fn split(self, session: &Session) -> Result<(Membership, SecretFlags)> {
        let url = if self.url.contains("://") { self.url } else { format!("nats://{}", self.url) };
        let url = url.parse().map_err(|_| usage("write the server's address like nats://nas.lan:4222"))?;
        let machine = self.machine.map_or_else(host_name, Ok)?;
        let given = [
            ("credentials", self.credentials),
            ("tls_ca", self.tls_ca),
            ("tls_cert", self.tls_cert),
            ("tls_key", self.tls_key),
        ];
        let mut files = Vec::new();
        for (key, path) in given.into_iter().filter_map(|(key, path)| Some((key, path?))) {
            files.push((key, from_home(&path, &session.home().user)?.parse()?));
        }
        let always_on = (self.always_on || self.sleeps).then_some(self.always_on);
        Ok((Membership { url, machine, always_on, files }, self.key))
    }
}

fn host_name() -> Result<MachineName> {
    let name =
        std::fs::read_to_string("/proc/sys/kernel/hostname").context("could not read the host name; give --machine")?;
    let first = name.trim().split('.').next().unwrap_or_default();
    first.parse().map_err(|error| usage(format!("{error}. Give --machine")))
}

pub fn run(session: &mut Session, action: Fleet) -> Result<bool> {
    let (joining, is_new) = match action {
        Fleet::Remove { machine } => return session.ask(request::RemoveMachine { machine }, show::done),
        Fleet::Init(joining) => (joining, true),
        Fleet::Join(joining) => (joining, false),
    };
    let (membership, key) = joining.split(session)?;
    let machine = membership.machine.clone();
    let (is_always_on, made) = match is_new {
        true => setup::start_fleet(session.home(), membership, key.source(session)?)?,
        false => (setup::join_fleet(session.home(), membership, key.or_typed(session, "the fleet's key")?)?, None),
    };
    let key = made.as_ref().map(|key| key.expose());
    session.present(&json!({"machine": machine, "always_on": is_always_on, "key": key}), |screen, _| {
        screen.line(format!("This machine is in the fleet as {machine}. The others see it while its daemon runs."));
        if let Some(key) = key {
            screen.line("On each of them, run `daylily fleet join` with the same address, and paste this key:");
            screen.styled(BOLD, 2, key);
            screen.line("Keep it to yourself: whoever has it can approve anything on all of them.");
        }
        let silence =
            if is_always_on { "is an incident on the others" } else { "is no incident, because it may sleep" };
        screen.styled(DIM, 0, format!("Its silence {silence}; always_on in config.toml changes that."));
    })?;
    Ok(true)
}

pub fn status(session: &mut Session, all: bool) -> Result<bool> {
    session.ask(request::FleetStatus { with_procedures: all, for_terminal: true }, show::fleet::status)
}

pub fn inbox(session: &mut Session) -> Result<bool> {
    let status = session.client.call(request::FleetStatus { with_procedures: false, for_terminal: true })?;
    let mut warning = session.screen();
    status.problem.iter().for_each(|problem| warning.styled(WARNING, 0, show::fleet::outage(problem)));
    warning.print_to_stderr()?;
    session.present(&status.waiting[..], show::fleet::inbox).map(|()| true)
}

pub fn item(session: &mut Session, id: FleetId) -> Result<bool> {
    session.ask(request::FleetItem { id, for_terminal: true }, show::fleet::item)
}
