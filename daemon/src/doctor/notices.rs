//! Whether the user will hear of anything. Nothing is sent.

use std::path::Path;

use daylily_core::{
    cancel::CancelToken,
    config::{Channel, Medium},
    words::count,
};
use daylily_executors::Host;

use super::{Installation, connections::lacking};
use crate::api::Check;

const TOPIC: &str = "notices";

pub fn examine(installation: &Installation, host: &Host, cancel: &CancelToken) -> Vec<Check> {
    let mut checks: Vec<_> = host.config.notify.iter().map(|channel| readiness(channel, host, cancel)).collect();
    if checks.is_empty() {
        checks.push(
            Check::gap(TOPIC, "they go nowhere, so you see them only in `daylily status`").fixed_by(
                "`daylily notify add ntfy` sends them to your phone. For the desktop, add this to config.toml:\n[[notify]]\nby = \"desktop\"",
            ),
        );
    }
    checks.extend(
        installation.undelivered.iter().map(|problem| {
            Check::problem(TOPIC, problem).fixed_by("Mend the receiver, or its settings in config.toml.")
        }),
    );
    if installation.given_up > 0 {
        let finding = format!("{} could not be delivered within a week", count(installation.given_up, "notice"));
        checks.push(Check::gap(TOPIC, finding).fixed_by("Read them with `daylily notices`."));
    }
    checks
}

fn readiness(channel: &Channel, host: &Host, cancel: &CancelToken) -> Check {
    let lack = match channel.by {
        Medium::Desktop => desktop_lack(host),
        _ => channel.secret().and_then(|secret| lacking(TOPIC, &channel.label(), &secret, host, cancel)),
    };
    lack.unwrap_or_else(|| Check::ok(TOPIC, format!("they go to {}", channel.label())))
}

fn desktop_lack(host: &Host) -> Option<Check> {
    let variable = |name| host.environment.get(name).filter(|value| !value.is_empty());
    let has_bus = variable("DBUS_SESSION_BUS_ADDRESS").is_some()
        || variable("XDG_RUNTIME_DIR").is_some_and(|folder| Path::new(folder).join("bus").exists());
    (!has_bus).then(|| {
        Check::gap(TOPIC, "Daylily has no session bus, which the desktop's notices need")
            .fixed_by("Start it from your desktop session, or with `daylily service install`.")
    })
}
