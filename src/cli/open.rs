//! `daylily open`.

use std::{
    env,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, bail};
use daylily_daemon::{Home, api::request};
use maud::{DOCTYPE, html};
use serde_json::json;
use tempfile::NamedTempFile;

use super::Session;

pub fn run(session: &mut Session) -> Result<bool> {
    let Some(page) = session.client.call(request::Glance)?.page else {
        bail!("the page is served by the daemon, which is not running; `daylily start` starts it");
    };
    session.present(&json!({ "page": page }), |screen, _| screen.line(&page))?;
    let chosen = env::var("BROWSER").unwrap_or_default();
    for browser in chosen.split(':').chain(["xdg-open"]) {
        let mut words = browser.split_whitespace();
        let Some(program) = words.next() else { continue };
        let file = write_redirect(&readable_folder(session.home(), program), &page)?;
        let mut command = Command::new(program);
        command.args(words.map(|word| word.replace("%s", &file.to_string_lossy())));
        command.args((!browser.contains("%s")).then_some(&file));
        if session.json {
            command.stdout(Stdio::null());
        }
        if command.status().is_ok_and(|status| status.success()) {
            return Ok(true);
        }
    }
    bail!("no browser could be started; open that address yourself, or name a browser in $BROWSER")
}

/// Every user of the machine can read a command line, so the browser gets the token from a file that only its owner
/// can read.
fn write_redirect(folder: &Path, page: &str) -> Result<PathBuf> {
    let redirect = html! {
        (DOCTYPE)
        meta charset="utf-8";
        meta http-equiv="refresh" content={ "0; url=" (page) };
        title { "Daylily" }
        a href=(page) { "Open Daylily" }
    };
    let path = folder.join("daylily-open.html");
    let write = || -> Result<()> {
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(redirect.into_string().as_bytes())?;
        Ok(file.persist(&path).map(drop)?)
    };
    write().with_context(|| format!("could not write {}", path.display())).map(|()| path)
}

/// A browser that is a snap cannot read hidden folders, such as the usual state folder, but it can read its own.
fn readable_folder(home: &Home, program: &str) -> PathBuf {
    let name = match program {
        "xdg-open" => default_snap(),
        _ => program.rsplit('/').next().map(str::to_owned),
    };
    let own = name.map(|name| home.user.join("snap").join(name).join("common"));
    own.filter(|folder| folder.is_dir()).unwrap_or_else(|| home.state.clone())
}

/// A snap's desktop file has a name like `firefox_firefox.desktop`.
fn default_snap() -> Option<String> {
    let output = Command::new("xdg-settings").args(["get", "default-web-browser"]).output().ok()?;
    Some(String::from_utf8_lossy(&output.stdout).split_once('_')?.0.to_owned())
}
