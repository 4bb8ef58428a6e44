//! The unit file.

use std::{
    collections::BTreeMap,
    env, fs,
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use daylily_daemon::Home;
use serde::{Deserialize, Serialize};

use crate::cli::usage;

pub const NAME: &str = "daylily.service";
/// Starts the line from which Daylily reads back what it installed. systemd ignores keys that begin with `X-`.
const RECORD: &str = "X-Daylily=";

/// What decides where things are found. Nothing that changes with each log-in is here, nor a proxy, whose address may
/// hold a password.
const KEPT: &[&str] = &[
    "PATH",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
    "LANG",
    "TZ",
    "PYENV_ROOT",
    "NVM_DIR",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
];

#[derive(Serialize, Deserialize)]
pub struct Unit {
    pub program: String,
    /// The home that it serves.
    pub state: String,
    pub environment: BTreeMap<String, String>,
}

pub enum Found {
    Nothing,
    Own(Unit),
    /// With what it is instead.
    Other(String),
}

pub fn path(home: &Home) -> PathBuf {
    let configured = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    configured.unwrap_or_else(|| home.user.join(".config")).join("systemd/user").join(NAME)
}

/// It is with the state, which no run can read and which no one keeps among their dotfiles.
pub fn environment_file(home: &Home) -> PathBuf {
    home.state.join("service.env")
}

impl Unit {
    pub fn from_this_shell(home: &Home) -> Result<Self> {
        let mut environment = BTreeMap::new();
        for name in KEPT {
            if let Some(value) = env::var_os(name).filter(|value| !value.is_empty()) {
                environment.insert((*name).to_owned(), text(value.as_ref())?);
            }
        }
        if env::var_os("DAYLILY_HOME").is_some_and(|folder| !folder.is_empty()) {
            environment.insert("DAYLILY_HOME".to_owned(), text(&home.folder)?);
        }
        Ok(Self { program: text(&this_program()?)?, state: text(&home.state)?, environment })
    }

    pub fn find(home: &Home) -> Result<Found> {
        let path = path(home);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Found::Nothing),
            other => other.with_context(|| format!("could not read {}", path.display()))?,
        };
        let content = String::from_utf8_lossy(&bytes);
        Ok(match content.lines().find_map(|line| serde_json::from_str::<Self>(line.strip_prefix(RECORD)?).ok()) {
            Some(unit) if home.state == Path::new(&unit.state) => Found::Own(unit),
            Some(unit) => Found::Other(format!("{} is for the home whose state is in {}", path.display(), unit.state)),
            None => Found::Other(format!("{} was not written by Daylily", path.display())),
        })
    }

    pub fn write(&self, home: &Home) -> Result<()> {
        let (path, content) = (path(home), self.render(&text(&environment_file(home))?)?);
        let folder = path.parent().unwrap_or(&path);
        let written = fs::create_dir_all(folder).and_then(|()| {
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(content.as_bytes())?;
            // systemd warns of a unit that is hidden from others, and this one holds no secret.
            draft.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
            draft.as_file().sync_all()?;
            Ok(draft.persist(&path).map(drop)?)
        });
        written.with_context(|| format!("could not write {}", path.display()))
    }

    /// It has no hardening: the sandbox needs namespaces, and the user's unconfined jobs need whatever they had.
    fn render(&self, environment_file: &str) -> Result<String> {
        let variables = self.environment.iter().map(|(name, value)| quoted(&format!("{name}={value}")));
        let variables: String = variables.map(|variable| format!("Environment={variable}\n")).collect();
        Ok(format!(
            "# `daylily service install` writes this file anew. Keep your changes in `systemctl --user edit daylily`.
[Unit]
Description=Daylily, a personal background agent
StartLimitIntervalSec=0
{RECORD}{record}

[Service]
Type=exec
ExecStart={command}
{variables}EnvironmentFile=-{environment_file}
Restart=on-failure
RestartSec=10
# Daylily ends its own runs, and outlives one that exhausts the memory.
KillMode=mixed
OOMPolicy=continue

[Install]
WantedBy=default.target
",
            record = serde_json::to_string(self)?,
            command = self.command(),
            environment_file = as_pattern(environment_file),
        ))
    }

    /// systemd refuses a program with quotes or backslashes in its path, however they are escaped, but takes any argument.
    fn command(&self) -> String {
        match self.program.contains(['"', '\'', '\\', '$', '*', '?', '[']) {
            true => format!("/bin/sh -c 'exec \"$$0\" start' {}", quoted(&self.program.replace('$', "$$"))),
            false => format!("{} start", quoted(&self.program)),
        }
    }
}

/// By its name on the PATH if it has one, since a package manager's link outlasts the version that it points to.
pub fn this_program() -> Result<PathBuf> {
    let real = env::current_exe().context("could not find this program's own file")?;
    let search_path = env::var_os("PATH").unwrap_or_default();
    let mut named = env::split_paths(&search_path).filter(|it| it.is_absolute()).map(|folder| folder.join("daylily"));
    Ok(named.find(|path| path.canonicalize().is_ok_and(|target| target == real)).unwrap_or(real))
}

fn text(path: &Path) -> Result<String> {
    let text = path.to_str().filter(|text| !text.contains(char::is_control)).map(str::to_owned);
    text.ok_or_else(|| usage(format!("a unit holds only UTF-8 without control characters, and {path:?} is not that")))
}

/// One word. A `$` is left alone, because only command lines expand it.
fn quoted(word: &str) -> String {
    format!("\"{}\"", word.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%"))
}

/// `EnvironmentFile` takes no quotes, and reads its value as a glob.
fn as_pattern(path: &str) -> String {
    ['\\', '*', '?', '['].iter().fold(path.replace('%', "%%"), |path, mark| path.replace(*mark, &format!("\\{mark}")))
}
