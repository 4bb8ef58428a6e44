use std::{
    fs::{self, Permissions},
    io::Read,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use daylily_core::{
    config::{self, Config, edit::Uneditable},
    preferences,
    procedure::ProcedureName,
};
use daylily_executors::Context;
use daylily_store::{Replaced, create_folders, create_if_missing, replace_if_unchanged};
use etcetera::{BaseStrategy, base_strategy::Xdg};

use crate::{Error, Result, error::refuse};

/// Where one Daylily keeps its files. All paths are absolute, with links resolved.
#[derive(Clone, Debug)]
pub struct Home {
    /// The user's own home folder: `~`.
    pub user: PathBuf,
    /// What the user edits.
    pub folder: PathBuf,
    /// What only the engine touches.
    pub state: PathBuf,
    /// The usual places, which hold another Daylily's files if this one is elsewhere.
    usual: [PathBuf; 2],
}

impl Home {
    /// Finds the home from the environment, and creates what is missing.
    pub fn open() -> Result<Self> {
        let xdg = Xdg::new().map_err(|_| Error::Usage("HOME is not set; set it to your home folder".into()))?;
        let usual =
            [xdg.config_dir(), xdg.state_dir().unwrap_or_else(|| xdg.data_dir())].map(|base| base.join("daylily"));
        let [folder, state] = match std::env::var_os("DAYLILY_HOME").filter(|folder| !folder.is_empty()) {
            Some(folder) => [PathBuf::from(&folder), Path::new(&folder).join("state")],
            None => usual.clone(),
        };
        for private in [folder.join("procedures"), state.join("spool"), state.join("stages")] {
            create_folders(&private).trying_on("create", &private)?;
        }
        // The folder may be older than Daylily, or come from a backup. If it stays open to others, `doctor` says so.
        if state.metadata().is_ok_and(|found| found.permissions().mode() & 0o077 != 0) {
            let _ = fs::set_permissions(&state, Permissions::from_mode(0o700));
        }
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let home = Self { user: real(xdg.home_dir()), folder: real(&folder), state: real(&state), usual };
        for (path, starter) in [(home.config_file(), config::STARTER), (home.preferences_file(), preferences::STARTER)]
        {
            create_if_missing(&path, starter.as_bytes()).trying_on("create", &path)?;
        }
        Ok(home)
    }

    pub fn config_file(&self) -> PathBuf {
        self.folder.join("config.toml")
    }

    pub fn preferences_file(&self) -> PathBuf {
        self.folder.join("preferences.md")
    }

    pub fn procedures(&self) -> PathBuf {
        self.folder.join("procedures")
    }

    pub fn procedure(&self, name: &ProcedureName) -> PathBuf {
        self.procedures().join(name.as_str())
    }

    /// It holds the passwords that adopted jobs had in their crontab or unit.
    pub fn secrets(&self) -> PathBuf {
        self.folder.join("secrets")
    }

    /// The procedures that have a folder, whether or not they are live.
    pub fn procedure_names(&self) -> Vec<ProcedureName> {
        let is_folder = |entry: &fs::DirEntry| entry.file_type().is_ok_and(|it| it.is_dir()) || entry.path().is_dir();
        let folders = fs::read_dir(self.procedures()).into_iter().flatten().flatten().filter(is_folder);
        let mut names: Vec<_> = folders.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        names.sort();
        names
    }

    pub fn spool(&self) -> daylily_store::Spool {
        daylily_store::Spool::new(&self.state.join("spool"))
    }

    /// What no run may reach.
    pub(crate) fn own_paths(&self) -> Vec<PathBuf> {
        let others = self.usual.iter().filter(|folder| folder.exists()).cloned();
        [self.config_file(), self.preferences_file(), self.procedures(), self.secrets(), self.state.clone()]
            .into_iter()
            .chain(others)
            .collect()
    }

    /// The edit is refused if its result would not load, or if the user saves in between.
    pub fn edit_config(&self, edit: impl Fn(&str) -> std::result::Result<String, Uneditable>) -> Result<()> {
        let path = self.config_file();
        let was = fs::read_to_string(&path).trying_on("read", &path)?;
        let is = edit(&was).map_err(|error| Error::Usage(error.to_string()))?;
        Config::parse(&path.display().to_string(), is.as_bytes())?;
        match replace_if_unchanged(&path, was.as_bytes(), is.as_bytes()).trying_on("write", &path)? {
            Replaced::Yes => Ok(()),
            Replaced::EditedMeanwhile => refuse!("{} changed just now; try again", path.display()),
        }
    }

    pub fn config(&self) -> Result<Config> {
        let (path, mut bytes) = (self.config_file(), Vec::new());
        let limit = daylily_core::toml::MAX_BYTES as u64 + 1;
        fs::File::open(&path).and_then(|file| file.take(limit).read_to_end(&mut bytes)).trying_on("read", &path)?;
        Ok(Config::parse(&path.display().to_string(), &bytes)?)
    }
}
