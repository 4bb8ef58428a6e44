//! `daylily tell`, `daylily prefs` and `daylily import memory`.

use std::{
    io::{self, IsTerminal},
    path::Path,
};

use anyhow::Result;
use daylily_core::{
    id::ReviewId,
    words::{excerpt, visible},
};
use daylily_daemon::api::{Preference, PreferenceVersion, Why, request};

use super::{
    Session,
    args::Prefs,
    decide,
    scan::read_text,
    screen::{BAD, GOOD, PLAIN, Screen},
    show, usage,
};

const MAX_IMPORTED_BYTES: usize = 1 << 20;

/// What is in doubt is asked at once on a terminal. Elsewhere, or with no answer, the question waits in review.
pub fn tell(session: &mut Session, text: String, lasting: bool) -> Result<bool> {
    let heard = session.fetch(request::Tell { text, lasting }, show::heard)?;
    if session.json {
        return Ok(true);
    }
    let can_ask = io::stdin().is_terminal() && io::stdout().is_terminal();
    for open in &heard.questions {
        // Nothing else could use the store while this waits for an answer.
        session.client.let_go();
        let id = ReviewId::Question(open.id);
        match can_ask.then(|| yes_or_no(&open.question)).transpose()?.flatten() {
            Some(true) => _ = session.ask(request::Approve { id, accept_changes: false }, show::done)?,
            Some(false) => _ = session.ask(request::Reject { id, reason: None }, show::done)?,
            None => session.present(open, show::open_question)?,
        }
    }
    Ok(true)
}

/// `None` for any other answer, and at the end of the input.
fn yes_or_no(question: &str) -> Result<Option<bool>> {
    let typed = decide::prompt(&format!("{} [y/n, or Enter for later] ", visible(question)))?;
    Ok(match typed.unwrap_or_default().to_lowercase().as_str() {
        "y" | "yes" => Some(true),
        "n" | "no" => Some(false),
        _ => None,
    })
}

pub fn run(session: &mut Session, action: Option<Prefs>) -> Result<bool> {
    match action {
        None => session.list(request::Preferences, show::preferences),
        Some(Prefs::Print) => session.list(request::Preferences, |screen, preferences: &[Preference]| {
            for preference in preferences {
                let end = preference.until.map(|day| format!(" (until {day})")).unwrap_or_default();
                screen.line(format!("- {}{end}", preference.in_full()));
            }
        }),
        Some(Prefs::Why { words }) => session.list(request::Why { words: words.join(" ") }, |screen, found: &[Why]| {
            for Why { text, on, how, words } in found {
                screen.heading(text);
                screen.styled(PLAIN, 2, format!("On {on}, {how}:"));
                screen.styled(PLAIN, 4, words);
            }
        }),
        Some(Prefs::History { version: None }) => session.list(request::PreferenceHistory, history),
        Some(Prefs::History { version: Some(number) }) => {
            let versions = session.client.call(request::PreferenceHistory)?;
            let Some(found) = versions.iter().find(|it| it.version.number == number) else {
                anyhow::bail!("there is no version {number}; `daylily prefs history` lists them");
            };
            session.present(found, |screen, found| screen.line(&found.version.text)).map(|()| true)
        }
        Some(Prefs::Forget { words }) => session.ask(request::ForgetPreference { words: words.join(" ") }, show::done),
        Some(Prefs::Restore { version }) => session.ask(request::RestorePreferences { version }, show::done),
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
    session.ask(request::ImportMemory { source, text }, show::done)
}
