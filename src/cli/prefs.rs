//! `daylily prefs`, and `daylily import memory`.

use std::path::Path;

use anyhow::Result;
use daylily_core::words::excerpt;
use daylily_daemon::api::{Preference, PreferenceVersion, Request, Why};

use super::{
    Session,
    args::Prefs,
    scan::read_text,
    screen::{BAD, GOOD, PLAIN, Screen},
    show, usage,
};

const MAX_IMPORTED_BYTES: usize = 1 << 20;

pub fn run(session: &mut Session, action: Option<Prefs>) -> Result<bool> {
    match action {
        None => session.list(Request::Preferences, show::preferences),
        Some(Prefs::Print) => session.list(Request::Preferences, |screen, preferences: &[Preference]| {
            for Preference { text, until, .. } in preferences {
                screen.line(format!("- {text}{}", until.map(|day| format!(" (until {day})")).unwrap_or_default()));
            }
        }),
        Some(Prefs::Why { words }) => session.list(Request::Why(words.join(" ")), |screen, found: &[Why]| {
            for Why { text, on, how, words } in found {
                screen.heading(text);
                screen.styled(PLAIN, 2, format!("On {on}, {how}:"));
                screen.styled(PLAIN, 4, words);
            }
        }),
        Some(Prefs::History { version: None }) => session.list(Request::PreferenceHistory, history),
        Some(Prefs::History { version: Some(number) }) => {
            let versions: Vec<PreferenceVersion> = session.client.call(Request::PreferenceHistory)?;
            let Some(found) = versions.iter().find(|it| it.version.number == number) else {
                anyhow::bail!("there is no version {number}; `daylily prefs history` lists them");
            };
            session.present(found, |screen, found| screen.line(&found.version.text)).map(|()| true)
        }
        Some(Prefs::Forget { words }) => session.ask(Request::ForgetPreference(words.join(" ")), show::done),
        Some(Prefs::Restore { version }) => session.ask(Request::RestorePreferences(version), show::done),
    }
}

fn history(screen: &mut Screen, versions: &[PreferenceVersion]) {
    for PreferenceVersion { version, added, removed, .. } in versions {
        screen.line(format!("{}  {}  {}", version.number, screen.time(version.time), version.cause));
        removed.iter().for_each(|line| screen.styled(BAD, 4, format!("- {}", excerpt(line, 150))));
        added.iter().for_each(|line| screen.styled(GOOD, 4, format!("+ {}", excerpt(line, 150))));
    }
}

pub fn import(session: &mut Session, file: &Path) -> Result<bool> {
    let is_too_large = file.metadata().is_ok_and(|found| found.len() > MAX_IMPORTED_BYTES as u64);
    let text = if is_too_large { None } else { Some(read_text(file)?) };
    let Some(text) = text.filter(|text| text.len() <= MAX_IMPORTED_BYTES) else {
        return Err(usage(format!("{} is larger than the limit of 1 MiB", file.display())));
    };
    if text.contains(['\u{fffd}', '\0']) {
        return Err(usage(format!("{} is not UTF-8 text; save it as UTF-8", file.display())));
    }
    let source = file.file_name().unwrap_or(file.as_os_str()).display().to_string();
    session.ask(Request::ImportMemory { source, text }, show::done)
}
