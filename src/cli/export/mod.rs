//! `daylily export crontab`: the way out.

#[doc(hidden)]
pub mod cron;
mod entry;

use std::collections::BTreeMap;

use anyhow::Result;
use daylily_core::words::visible;
use daylily_daemon::api::request;
use jiff::tz::TimeZone;

use self::entry::{Entry, Exporter};
use super::{Session, screen};

const PREFACE: &str = "\
# Daylily's scheduled procedures, as jobs that do not need it. Stop Daylily first, or they run twice.
# They run with no sandbox, limits, undo, notices, checkpoints or catching up.
";

pub fn crontab(session: &mut Session) -> Result<bool> {
    let procedures = session.client.call(request::LiveProcedures)?;
    let has_adopted = procedures.iter().any(|procedure| procedure.manifest().crontab.is_some());
    let exporter = Exporter {
        home: session.home(),
        config: &session.config,
        search_path: std::env::var("PATH").unwrap_or_else(|_| "/usr/local/bin:/usr/bin:/bin".to_owned()),
        crontab: has_adopted.then(daylily_daemon::read_crontab).and_then(Result::ok).unwrap_or_default(),
    };
    let mut entries: Vec<_> = procedures.iter().filter_map(|procedure| exporter.entry(procedure)).collect();
    // cron cannot unset a variable, so the lines that want none come first.
    entries.sort_by_key(|entry| (entry.line.is_none(), entry.timezone.is_some(), entry.variables.len()));
    match session.json {
        true => screen::print_json(&entries),
        false => screen::print(render(&entries).as_bytes()),
    }
    .map(|()| true)
}

fn render(entries: &[Entry]) -> String {
    if entries.is_empty() {
        return "# No live procedure has a schedule.\n".to_owned();
    }
    let (mut lines, mut set) = (Vec::new(), BTreeMap::new());
    for entry in entries {
        lines.push(format!("\n# {}", entry.name));
        lines.extend(entry.notes.iter().map(|note| format!("#   {}", visible(note))));
        let Some(line) = &entry.line else { continue };
        let zone = entry.timezone.as_deref();
        if let Some(zone) = zone.filter(|zone| TimeZone::system().iana_name() != Some(zone)) {
            lines.push(format!("#   Debian's and Ubuntu's cron ignore CRON_TZ; there, convert the time from {zone}."));
        }
        let variables = entry.variables.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        for (name, value) in variables.chain(zone.map(|zone| ("CRON_TZ", zone))) {
            if set.insert(name, value) != Some(value) {
                lines.push(cron::assignment(name, value));
            }
        }
        lines.push(if entry.active { line.clone() } else { format!("# {}", visible(line)) });
    }
    format!("{PREFACE}{}\n", lines.join("\n"))
}
