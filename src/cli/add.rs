//! `daylily add`.

use std::{
    fs::{self, File},
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use daylily_core::{
    crontab::quote,
    procedure::{MANIFEST_FILE, Manifest, ProcedureName},
    toml::TomlFile,
};
use daylily_daemon::Home;
use serde::Serialize;
use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::{
    Session,
    args::{Add, Settings},
    paths::{from_home, input_file},
    trial::{Tried, propose, show_tried, try_and_propose},
    usage,
};

#[derive(Serialize)]
struct Added {
    #[serde(flatten)]
    tried: Tried,
    folder: PathBuf,
}

pub type NewFile = (String, Vec<u8>);

pub fn run(session: &mut Session, add: Add) -> Result<bool> {
    let (name, files) = match add.example.map(|example| example.contents()) {
        Some((name, files)) => (
            add.name.unwrap_or(name.parse()?),
            files.iter().map(|(name, text)| ((*name).into(), (*text).into())).collect(),
        ),
        None => {
            let mut files = add.scripts.iter().map(|path| read_script(path)).collect::<Result<Vec<_>>>()?;
            let manifest = manifest(&add.settings, files.first(), &session.home().user)?;
            files.push((MANIFEST_FILE.into(), manifest.to_string().into()));
            (add.name.context("a procedure needs a name")?, files)
        }
    };
    let file = add.trial.sample.as_deref().map(input_file).transpose()?;
    let folder = create_folder(session.home(), &name, &files)?;

    let wants_trial = add.example.is_none() && !add.no_trial && !add.settings.no_sandbox;
    let tried =
        if wants_trial { try_and_propose(session, &name, file, add.trial.for_real) } else { propose(session, &name) }?;
    session.present(&Added { tried, folder }, |screen, added| {
        screen.line(format!("Wrote {}. Edit it there from now on.", screen.path(&added.folder)));
        show_tried(screen, &added.tried);
    })?;
    Ok(true)
}

/// The folder appears whole or not at all, and never in place of another.
pub fn create_folder(home: &Home, name: &ProcedureName, files: &[NewFile]) -> Result<PathBuf> {
    let folder = home.procedure(name);
    if folder.symlink_metadata().is_ok() {
        bail!("{} exists already; edit it, or choose another name", folder.display());
    }
    let draft = tempfile::Builder::new().prefix(".daylily-").tempdir_in(home.procedures())?;
    for (file, content) in files {
        if file == MANIFEST_FILE {
            TomlFile::new(MANIFEST_FILE, content)
                .and_then(|toml| Manifest::parse(&toml, false))
                .map_err(|error| usage(error.to_string()))?;
        }
        let mode = if is_program(content) { 0o755 } else { 0o644 };
        let created = File::options().write(true).create_new(true).mode(mode).open(draft.path().join(file));
        created
            .and_then(|mut created| created.write_all(content).and_then(|()| created.sync_all()))
            .with_context(|| format!("could not write {file}"))?;
    }
    let sync = |folder: &Path| File::open(folder)?.sync_all();
    sync(draft.path())
        .and_then(|()| fs::rename(draft.path(), &folder))
        .and_then(|()| sync(&home.procedures()))
        .with_context(|| format!("could not create {}", folder.display()))?;
    Ok(folder)
}

fn read_script(path: &Path) -> Result<NewFile> {
    let content = fs::read(path).map_err(|error| usage(format!("could not read {}: {error}", path.display())))?;
    let name = path.file_name().and_then(|name| name.to_str()).ok_or_else(|| usage("a script's name must be UTF-8"))?;
    // A shell takes the carriage returns that Windows editors save for part of each line.
    let is_for_shell = content.starts_with(b"#!") || name.ends_with(".sh");
    let mended =
        str::from_utf8(&content).ok().filter(|_| is_for_shell).map(|text| text.replace("\r\n", "\n").into_bytes());
    Ok((name.to_owned(), mended.unwrap_or(content)))
}

fn is_program(content: &[u8]) -> bool {
    content.starts_with(b"#!") || content.starts_with(b"\x7fELF")
}

fn command_for((name, content): &NewFile) -> String {
    let interpreter = match Path::new(name).extension().and_then(|ending| ending.to_str()) {
        _ if is_program(content) => "",
        Some("py") => "python3 ",
        Some("js" | "mjs" | "cjs") => "node ",
        Some("rb") => "ruby ",
        Some("pl") => "perl ",
        Some("bash") => "bash ",
        _ => "sh ",
    };
    format!("{interpreter}{}", quote(&format!("./{name}")))
}

fn manifest(settings: &Settings, script: Option<&NewFile>, home: &Path) -> Result<DocumentMut> {
    let written = |path: &PathBuf| from_home(path, home);
    let paths = |paths: &[PathBuf]| paths.iter().map(written).collect::<Result<Vec<_>>>();
    let list = |items: Vec<String>| (!items.is_empty()).then(|| value(Array::from_iter(items)));
    let text = |text: Option<String>| text.map(value);
    let run = settings.run.clone().or_else(|| {
        let argument = if settings.on_file.is_some() { " \"$DAYLILY_FILE\"" } else { "" };
        script.map(|script| command_for(script) + argument)
    });
    let on = table([
        ("file", text(settings.on_file.as_ref().map(written).transpose()?)),
        ("cron", text(settings.cron.clone())),
        ("signal", text(settings.on_signal.as_ref().map(ToString::to_string))),
        ("after", text(settings.after.as_ref().map(ToString::to_string))),
    ]);
    let grants = table([
        ("read", list(paths(&settings.read)?)),
        ("write", list(paths(&settings.write)?)),
        ("services", list(settings.service.clone())),
        ("hosts", list(settings.host.clone())),
    ]);
    let top = table([
        ("description", text(settings.description.clone())),
        ("run", text(run)),
        ("check", text(settings.check.clone())),
        ("timeout", text(settings.timeout.map(String::from))),
        ("memory", text(settings.memory.map(String::from))),
        ("sandbox", settings.no_sandbox.then(|| value(false))),
        ("on", Some(Item::Table(on))),
        ("grants", Some(Item::Table(grants))),
    ]);
    Ok(top.into())
}

/// Of the keys that have a value. An empty one is not written.
pub fn table<'a>(entries: impl IntoIterator<Item = (&'a str, Option<Item>)>) -> Table {
    let mut table: Table = entries.into_iter().filter_map(|(key, item)| Some((key, item?))).collect();
    table.set_implicit(true);
    table
}
