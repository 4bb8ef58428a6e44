use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, OnceLock, RwLock},
};

use daylily_core::{
    cancel::CancelToken,
    config::{Config, SecretSource},
    files::{Blobs, abbreviate},
    machine::{CommandOutput, Machine, Variables},
    network::Endpoint,
    procedure::Limits,
    secret::Secret,
    units::Period,
};
use jiff::Timestamp;

use crate::{
    error::Result,
    replay::Judge,
    sandbox::{Enforcement, SPAWNING, Spec, Supervisor, can_set_clocks, launch},
    specialist::ToolProxy,
    staging::{
        OtherGrant,
        paths::{real_path, real_path_from},
    },
};

/// Under the home folder: keys, tokens, and what would let a script run outside the sandbox at the next log-in.
const KEY_PLACES: &[&str] = &[
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".pki",
    ".password-store",
    ".netrc",
    ".pgpass",
    ".npmrc",
    ".pypirc",
    ".git-credentials",
    ".vault-token",
    ".mozilla",
    ".thunderbird",
    ".cargo/credentials.toml",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/autostart",
    ".config/chromium",
    ".config/gcloud",
    ".config/gh",
    ".config/google-chrome",
    ".config/rclone",
    ".config/sops",
    ".config/systemd",
    ".local/share/keyrings",
    ".local/share/kwalletd",
];

/// The machine and the user that runs are for.
#[derive(Clone)]
pub struct Host {
    /// The user's home folder, with links resolved.
    pub home: PathBuf,
    /// Daylily's own files and folders.
    pub own_paths: Vec<PathBuf>,
    /// Where stages are built. It is among the own paths.
    pub stages: PathBuf,
    pub environment: BTreeMap<String, String>,
    pub config: Config,
    pub blobs: Arc<dyn Blobs>,
    /// What the user's preferences say never to touch.
    pub forbidden: Vec<PathBuf>,
    /// The grants of the procedures besides the one that runs.
    pub(crate) other_grants: Vec<OtherGrant>,
    /// The code that runs is a model's and not approved, so it gets stand-ins for its secrets.
    pub(crate) withholds_secrets: bool,
    /// Where clients are known to pin certificates.
    pub(crate) pinned: BTreeSet<Endpoint>,
    /// Where the run's clock starts, if it is not the system's.
    pub(crate) clock: Option<Timestamp>,
    /// For runs that a model leads.
    pub(crate) tool_proxy: Option<Arc<dyn ToolProxy>>,
    /// For replays. Without one, a result is not held against any expectation.
    pub(crate) judge: Option<Arc<dyn Judge>>,
    enforcement: Arc<OnceLock<Enforcement>>,
    /// It has been started ahead, for the first sandboxed specialist.
    supervisor: Arc<Mutex<Option<Supervisor>>>,
}

impl Host {
    pub fn new(home: PathBuf, own_paths: Vec<PathBuf>, stages: PathBuf, config: Config, blobs: Arc<dyn Blobs>) -> Self {
        let variables =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Self {
            home,
            own_paths,
            stages,
            environment: variables.collect(),
            config,
            blobs,
            forbidden: Vec::new(),
            other_grants: Vec::new(),
            withholds_secrets: false,
            pinned: BTreeSet::new(),
            clock: None,
            tool_proxy: None,
            judge: None,
            enforcement: Arc::default(),
            supervisor: Arc::default(),
        }
    }

    pub fn forbidding(&self, forbidden: Vec<PathBuf>) -> Self {
        Self { forbidden, ..self.clone() }
    }

    pub fn beside(&self, other_grants: Vec<OtherGrant>) -> Self {
        Self { other_grants, ..self.clone() }
    }

    pub fn without_secrets(&self) -> Self {
        Self { withholds_secrets: true, ..self.clone() }
    }

    pub fn tunnelling(&self, pinned: impl IntoIterator<Item = Endpoint>) -> Self {
        Self { pinned: self.pinned.iter().cloned().chain(pinned).collect(), ..self.clone() }
    }

    pub(crate) fn at_present(&self) -> Self {
        Self { clock: None, ..self.clone() }
    }

    /// For runs that send nothing and leave nothing. Where no clock can be set, they keep the system's.
    pub fn at_time(&self, time: Timestamp) -> Self {
        Self { clock: can_set_clocks().then_some(time), ..self.clone() }
    }

    pub fn with_tool_proxy(&self, tool_proxy: Arc<dyn ToolProxy>) -> Self {
        Self { tool_proxy: Some(tool_proxy), ..self.clone() }
    }

    pub fn with_judge(&self, judge: Arc<dyn Judge>) -> Self {
        Self { judge: Some(judge), ..self.clone() }
    }

    /// A sandboxed run is likely to start at once. Its supervisor loads on another core meanwhile.
    pub fn expect_run(&self) {
        // A probe or a failure is left to the run, which can wait for the one and report the other.
        let start = || Supervisor::start(self.enforcement.get()?.has_namespaces()).ok();
        if let Ok(mut slot) = self.supervisor.lock() {
            *slot = slot.take().or_else(start);
        }
    }

    /// A supervisor must not wait for a later run, which would miss whatever has been mounted meanwhile.
    pub fn expect_no_run(&self) {
        self.take_supervisor();
    }

    /// For a sandboxed run that is about to start, and that no other must take the supervisor from.
    pub fn starting_supervisor(self) -> Self {
        self.expect_run();
        Self { supervisor: Arc::new(Mutex::new(self.take_supervisor())), ..self }
    }

    fn take_supervisor(&self) -> Option<Supervisor> {
        self.supervisor.lock().ok()?.take()
    }

    /// For a sandboxed specialist.
    pub(crate) fn supervisor(&self) -> Result<Supervisor> {
        self.take_supervisor().map_or_else(|| Supervisor::start(self.enforcement().has_namespaces()), Ok)
    }

    /// Both as it is named and where it really is.
    pub fn is_forbidden(&self, path: &Path) -> bool {
        self.forbidden.iter().any(|place| path.starts_with(place) || path.starts_with(real_path(place)))
    }

    /// What this system lets the sandbox enforce, found by trying it once.
    pub fn enforcement(&self) -> &Enforcement {
        self.enforcement.get_or_init(|| Enforcement::probe(self.config.sandbox, &self.stages))
    }

    /// What no read or write grant reaches.
    pub fn protected(&self) -> Vec<PathBuf> {
        [self.named_and_real(KEY_PLACES.iter().map(|place| self.home.join(place))), self.off_limits()].concat()
    }

    /// The part of that which `secret_files` and `sockets` do not reach either.
    pub fn off_limits(&self) -> Vec<PathBuf> {
        let secret_files = self.config.secrets().into_iter().filter_map(|source| match source {
            SecretSource::File(path) => Some(path.resolve(&self.home)),
            _ => None,
        });
        self.named_and_real(self.own_paths.iter().cloned().chain(secret_files).chain(self.forbidden.clone()))
    }

    /// Both as each is named and where it really is, or would be if a run made it.
    fn named_and_real(&self, named: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
        let real = |path: &Path| real_path_from(self.home.clone(), path.strip_prefix(&self.home).unwrap_or(path));
        named.flat_map(|path| [Some(real(&path)).filter(|real| *real != path), Some(path)]).flatten().collect()
    }

    pub fn search_path(&self) -> &str {
        self.environment.get("PATH").map_or("/usr/local/bin:/usr/bin:/bin", String::as_str)
    }

    pub fn short(&self, path: impl AsRef<Path>) -> String {
        abbreviate(path.as_ref(), &self.home)
    }
}

impl Machine for Host {
    fn config(&self) -> &Config {
        &self.config
    }

    fn home(&self) -> &Path {
        &self.home
    }

    fn environment(&self) -> &Variables {
        &self.environment
    }

    fn fetch_secret(&self, source: &SecretSource, cancel: &CancelToken) -> io::Result<Secret> {
        self.secret(source, cancel).map_err(io::Error::other)
    }

    fn run_command(
        &self,
        command: &str,
        variables: &Variables,
        timeout: Period,
        cancel: &CancelToken,
    ) -> io::Result<CommandOutput> {
        let spec = Spec::trusted(command, variables, &self.home, Limits { timeout, ..Limits::DEFAULT });
        let report = launch(&spec, cancel).map_err(io::Error::other)?;
        Ok(CommandOutput { failure: report.failure, stderr: report.stderr })
    }

    fn spawn_lock(&self) -> &RwLock<()> {
        &SPAWNING
    }
}

pub(crate) fn within(path: &Path, places: &[impl AsRef<Path>]) -> bool {
    places.iter().any(|place| path.starts_with(place))
}

#[cfg(test)]
mod tests {
    use crate::mock;

    #[test]
    fn a_place_that_does_not_exist_yet_is_protected_behind_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        std::fs::create_dir(home.join("dotfiles")).unwrap();
        std::os::unix::fs::symlink("dotfiles", home.join(".config")).unwrap();
        std::os::unix::fs::symlink("dotfiles/../keys/netrc", home.join(".netrc")).unwrap();
        std::os::unix::fs::symlink(".pgpass", home.join(".pgpass")).unwrap();
        let protected = mock::host(&home).protected();
        for place in [".config/autostart", "dotfiles/autostart", "keys/netrc", ".pgpass"] {
            assert!(protected.contains(&home.join(place)), "{place}");
        }
    }
}
