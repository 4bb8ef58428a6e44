use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Socket, Triggers, adapter::Adapter};
use crate::{
    config::{SecretSource, ServiceUrl},
    files::UserPath,
    network::Endpoint,
    toml::{TomlError, TomlFile},
    units::{Period, Size},
};

/// `procedure.toml`.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Manifest {
    pub description: String,
    pub run: String,
    pub check: Option<String>,
    timeout: Period,
    memory: Size,
    processes: u32,
    staged: Size,
    steps: u32,
    pub sandbox: bool,
    pub writes: Writes,
    /// Paths that land even when the run fails.
    pub keep: Vec<UserPath>,
    /// Folders put before the inherited PATH.
    pub path: Vec<UserPath>,
    /// Its triggered runs wait a while if the machine is busy.
    pub heavy: bool,
    pub retries: u8,
    pub retry_after: Period,
    /// The crontab line that this procedure was adopted from. It stays off while that line is there.
    pub crontab: Option<String>,
    /// The file that held that line, if it was not read with `crontab -l`.
    pub crontab_file: Option<UserPath>,
    /// The systemd timer that this procedure was adopted from. It stays off while that timer is enabled.
    pub timer: Option<String>,
    pub on: Triggers,
    pub grants: Grants,
    pub requires: Requires,
    pub env: BTreeMap<String, String>,
    pub secrets: BTreeMap<String, SecretSource>,
    /// Services that have moved for good: from the configured address to the new one.
    pub moved: BTreeMap<ServiceUrl, ServiceUrl>,
    /// Oldest first.
    #[serde(rename = "adapter")]
    pub adapters: Vec<Adapter>,
}

impl Default for Manifest {
    fn default() -> Self {
        Self {
            description: String::new(),
            run: String::new(),
            check: None,
            timeout: Limits::DEFAULT.timeout,
            memory: Limits::DEFAULT.memory,
            processes: Limits::DEFAULT.processes,
            staged: Limits::DEFAULT.staged,
            steps: Limits::DEFAULT.steps,
            sandbox: true,
            writes: Writes::Staged,
            keep: Vec::new(),
            path: Vec::new(),
            heavy: false,
            retries: 0,
            retry_after: Period::seconds(60),
            crontab: None,
            crontab_file: None,
            timer: None,
            on: Triggers::default(),
            grants: Grants::default(),
            requires: Requires::default(),
            env: BTreeMap::new(),
            secrets: BTreeMap::new(),
            moved: BTreeMap::new(),
            adapters: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Writes {
    Staged,
    Direct,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grants {
    pub read: Vec<UserPath>,
    pub write: Vec<UserPath>,
    pub services: Vec<String>,
    /// `host` or `host:port`, where HTTP and HTTPS are recorded.
    pub hosts: Vec<String>,
    pub sockets: Vec<Socket>,
    /// Files and folders with keys or passwords. They can be read even in a protected place, and are never recorded.
    pub secret_files: Vec<UserPath>,
    /// It may move or delete its trigger file, and nothing else in that folder.
    pub move_trigger: bool,
}

impl Grants {
    /// Whether `name` is that of a granted service or host, as an exchange has it.
    pub fn has_service_or_host(&self, name: &String) -> bool {
        let mut hosts = self.hosts.iter().flat_map(|entry| Endpoint::granted_by(entry));
        self.services.contains(name) || hosts.any(|host| Endpoint::granted_by(name).contains(&host))
    }

    /// Whether a run can send anything out of the sandbox.
    pub fn can_send(&self) -> bool {
        !(self.services.is_empty() && self.hosts.is_empty() && self.sockets.is_empty())
    }
}

/// What must be there for a run to make sense. While it is not, the run waits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Requires {
    pub mounts: Vec<UserPath>,
    pub services: Vec<String>,
    pub commands: Vec<String>,
    pub deadline: Period,
    pub check_every: Period,
}

impl Default for Requires {
    fn default() -> Self {
        let (deadline, check_every) = (Period::hours(12), Period::seconds(30));
        Self { mounts: Vec::new(), services: Vec::new(), commands: Vec::new(), deadline, check_every }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// For each specialist.
    pub timeout: Period,
    pub memory: Size,
    pub processes: u32,
    pub staged: Size,
    /// How many specialists a chain of checkpoints may use.
    pub steps: u32,
}

impl Limits {
    pub const DEFAULT: Self = Self {
        timeout: Period::seconds(30),
        memory: Size::mebibytes(512),
        processes: 128,
        staged: Size::mebibytes(1024),
        steps: 10,
    };
}

/// The environment variable in which a script finds a service.
pub fn service_variable(service: &str) -> String {
    let name = service.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
    format!("{}_URL", name.to_uppercase())
}

impl Manifest {
    pub fn parse(file: &TomlFile<'_>, has_skill: bool) -> Result<Self, TomlError> {
        let manifest: Self = file.parse()?;
        for (place, adapter) in manifest.adapters.iter().enumerate() {
            if let Some((key, problem)) = adapter.problem(&manifest) {
                return Err(file.error_at(&["adapter", &place.to_string(), key], problem));
            }
        }
        match manifest.problem(has_skill) {
            Some((keys, problem)) => Err(file.error_at(keys, problem)),
            None => Ok(manifest),
        }
    }

    /// Whether its writes reach the real files at once, with no stage between.
    pub fn writes_in_place(&self) -> bool {
        !self.sandbox || self.writes == Writes::Direct
    }

    /// Whether it has had all of the user's rights until now, under cron, systemd or Daylily.
    pub fn has_run_unconfined(&self) -> bool {
        self.crontab.is_some() || self.timer.is_some() || !self.sandbox
    }

    /// Whether a model follows its `SKILL.md`, in place of a script.
    pub fn is_skill(&self) -> bool {
        self.run.trim().is_empty()
    }

    pub fn limits(&self) -> Limits {
        let Self { timeout, memory, processes, staged, steps, .. } = *self;
        Limits { timeout, memory, processes, staged, steps }
    }

    /// Where the service that is configured at `configured` is now.
    pub fn address_of<'a>(&'a self, configured: &'a ServiceUrl) -> &'a ServiceUrl {
        self.moved.get(configured).unwrap_or(configured)
    }

    /// Why past runs cannot be replayed against this content, if they cannot.
    pub fn unreplayable(&self) -> Option<&'static str> {
        (!self.sandbox).then_some("it runs outside the sandbox")
    }

    fn problem(&self, has_skill: bool) -> Option<(&'static [&'static str], &'static str)> {
        let has_glob = |paths: &[UserPath]| paths.iter().any(|path| path.as_str().contains('*'));
        let is_variable = |name: &String| !name.is_empty() && !name.contains(['=', '\0']);
        let is_host = |host: &String| host.chars().all(|c| c.is_ascii_alphanumeric() || "._-:[]".contains(c));
        const NAME_THE_FOLDER: &str = "this takes files and folders, not patterns; name the folder";
        let checks: [(bool, &'static [&'static str], &'static str); _] = [
            (self.is_skill() && !has_skill, &["run"], "say what to run, like run = \"sh script.sh\""),
            (
                self.is_skill() && !self.sandbox,
                &["sandbox"],
                "a model follows this procedure, so it must stay in the sandbox",
            ),
            (self.timeout.0.is_zero(), &["timeout"], "no run fits in no time; write a timeout like \"30s\""),
            (self.steps == 0, &["steps"], "a run takes at least one step"),
            (has_glob(&self.grants.read), &["grants", "read"], NAME_THE_FOLDER),
            (has_glob(&self.grants.write), &["grants", "write"], NAME_THE_FOLDER),
            (has_glob(&self.grants.secret_files), &["grants", "secret_files"], NAME_THE_FOLDER),
            (has_glob(&self.keep), &["keep"], NAME_THE_FOLDER),
            (!self.grants.hosts.iter().all(is_host), &["grants", "hosts"], "write each host like \"example.com\""),
            (
                !self.env.keys().chain(self.secrets.keys()).all(is_variable),
                &["env"],
                "a name cannot be empty or hold `=`",
            ),
            (
                self.is_skill() && !(self.secrets.is_empty() && self.grants.secret_files.is_empty()),
                &["secrets"],
                "a model follows this procedure, and is given no secret; grant it a service",
            ),
            (
                self.grants.move_trigger && self.writes == Writes::Direct,
                &["grants", "move_trigger"],
                "this needs staged writes; with writes = \"direct\", grant the file's folder",
            ),
            (
                self.on.subject.is_some() && self.on.signal.is_none(),
                &["on", "subject"],
                "`subject` narrows a signal; add one, like signal = \"tool.failed\"",
            ),
            (self.requires.check_every.0.is_zero(), &["requires", "check_every"], "write a pause like \"30s\""),
        ];
        checks.into_iter().find(|(is_wrong, ..)| *is_wrong).map(|(_, keys, problem)| (keys, problem))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_names_the_line_and_the_fix() {
        for (text, expected) in [
            ("description = \"x\"", ":1: say what to run"),
            ("run = \"x\"\ntimeout = 30", ":2: `30` is not a length of time; write it like \"30s\""),
            ("run = \"x\"\n[on]\ncron = \"61 * * * *\"", ":3: `61 * * * *` is not a schedule"),
            ("run = \"x\"\n[grants]\n\nread = [\"~/*.csv\"]", ":4: this takes files and folders"),
            ("run = \"x\"\n[grants]\nsockets = [\"db\"]", ":3: `db` is not a socket"),
        ] {
            let error = Manifest::parse(&TomlFile::new("", text.as_bytes()).unwrap(), false).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{error}");
        }
    }
}
