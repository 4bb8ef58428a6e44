use std::{
    fs,
    io::Write,
    os::unix::{
        fs::{PermissionsExt, lchown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
    sync::OnceLock,
};

use rustix::process::geteuid;
use serde_json::Value;
use tempfile::TempDir;

use super::{Server, lacks};

pub const PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const NOBODY: u32 = 65534;

/// A sort of system to be on.
#[derive(Clone, Copy, Debug)]
pub struct Mode {
    pub namespaces: bool,
    /// Landlock's first version, as on Linux 5.13.
    pub old_kernel: bool,
    /// Where the tests run as root, Daylily does not.
    pub unprivileged: bool,
}

impl Mode {
    pub const NAMESPACES: Self = Self { namespaces: true, old_kernel: false, unprivileged: false };
    pub const PLAIN: Self = Self { namespaces: false, ..Self::NAMESPACES };
    pub const OLD_KERNEL: Self = Self { old_kernel: true, unprivileged: true, ..Self::PLAIN };
    const ALL: [Self; 5] = [
        Self::NAMESPACES,
        Self { unprivileged: true, ..Self::NAMESPACES },
        Self::PLAIN,
        Self { unprivileged: true, ..Self::PLAIN },
        Self::OLD_KERNEL,
    ];
}

pub fn in_every_mode(test: impl Fn(World)) {
    Mode::ALL.into_iter().filter_map(World::in_mode).for_each(test);
}

/// In every mode, with a `~/out` that is copied, one that lies under an overlay, and one too large for a snapshot.
pub fn with_grants_of_each_size(test: impl Fn(World)) {
    let modes = Mode::ALL.into_iter();
    // Without namespaces there is no overlay, and a large grant is slow to make, so only two modes get one.
    for (mode, files) in modes
        .flat_map(|mode| [1, 20, 1100].map(|files| (mode, files)))
        .filter(|(mode, files)| (mode.namespaces || *files != 20) && (!mode.unprivileged || *files != 1100))
    {
        let Some(world) = World::in_mode(mode) else { continue };
        eprintln!("with {files} files");
        world.sh(&format!("mkdir -p out/many; cd out/many; seq {files} | xargs touch"));
        test(world);
    }
}

/// A user's home with a Daylily home inside it.
pub struct World {
    pub mode: Mode,
    pub home: PathBuf,
    pub env: Vec<(&'static str, String)>,
    binary: PathBuf,
    _folder: TempDir,
}

impl World {
    /// With whatever this system allows.
    pub fn new() -> Self {
        Self::create(Mode::NAMESPACES)
    }

    /// `None` if this system denies namespaces and the mode needs them.
    pub fn in_mode(mode: Mode) -> Option<Self> {
        eprintln!("in {mode:?}");
        static HAS_NAMESPACES: [OnceLock<bool>; 2] = [const { OnceLock::new() }; 2];
        let for_this_user = &HAS_NAMESPACES[usize::from(mode.unprivileged)];
        let is_possible = !mode.namespaces || *for_this_user.get_or_init(|| Self::create(mode).has_namespaces());
        assert!(is_possible || std::env::var_os("CI").is_none(), "CI must allow user namespaces");
        is_possible.then(|| Self::create(mode))
    }

    /// `None` where a test cannot make namespaces of its own.
    pub fn with_unshare() -> Option<Self> {
        Self::in_mode(Mode::NAMESPACES).filter(|_| !lacks(&["unshare", "mount"]))
    }

    fn create(mode: Mode) -> Self {
        // A run has a /tmp of its own, so a home inside /tmp and one outside it take different paths.
        let folder = TempDir::new_in(if mode.unprivileged { "/var/tmp" } else { "/tmp" }).unwrap();
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
        let mut binary = PathBuf::from(env!("CARGO_BIN_EXE_daylily"));
        if mode.unprivileged && geteuid().is_root() {
            let reachable = folder.path().join("daylily");
            assert!(
                fs::hard_link(&binary, &reachable).is_ok()
                    || Command::new("cp").args([&binary, &reachable]).status().unwrap().success()
            );
            binary = reachable;
        }
        let home = folder.path().canonicalize().unwrap().join("home");
        let world = Self { mode, home, env: Vec::new(), binary, _folder: folder };
        let abi = if mode.old_kernel { "landlock_abi = 1\n" } else { "" };
        world.write(
            "daylily/config.toml",
            &format!("timezone = \"UTC\"\n[sandbox]\nnamespaces = {}\n{abi}", mode.namespaces),
        );
        // The machine's own state is no business of a test's.
        world.configure("[work]\nbusy_load = 1000");
        world.configure("[[rule]]\nkind = \"disk.low\"\ncount = 0\n[[rule]]\nkind = \"metric.anomaly\"\nsource = \"metrics\"\ncount = 0");
        world
    }

    fn has_namespaces(&self) -> bool {
        self.json(&["doctor"])
            .as_array()
            .unwrap()
            .iter()
            .any(|check| check["topic"] == "namespaces" && check["severity"] == "ok")
    }

    fn user(&self) -> Option<u32> {
        (self.mode.unprivileged && geteuid().is_root()).then_some(NOBODY)
    }

    pub fn set_env(&mut self, name: &'static str, value: impl Into<String>) {
        self.env.push((name, value.into()));
    }

    /// Puts `~/bin` ahead of the system's programs.
    pub fn put_bin_on_path(&mut self) {
        self.set_env("PATH", format!("{}:{PATH}", self.shown("bin")));
    }

    pub fn set_now(&mut self, time: &str) {
        self.set_env("DAYLILY_NOW", time);
    }

    pub fn path(&self, from_home: impl AsRef<Path>) -> PathBuf {
        self.home.join(from_home)
    }

    pub fn shown(&self, from_home: &str) -> String {
        self.path(from_home).display().to_string()
    }

    pub fn write(&self, from_home: impl AsRef<Path>, content: &str) {
        let path = self.path(from_home);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        if content.starts_with("#!") {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        for owned in path.ancestors().take_while(|path| path.starts_with(&self.home) && self.user().is_some()) {
            lchown(owned, self.user(), self.user()).unwrap();
        }
    }

    pub fn append(&self, from_home: &str, content: &str) {
        fs::File::options()
            .create(true)
            .append(true)
            .open(self.path(from_home))
            .unwrap()
            .write_all(content.as_bytes())
            .unwrap();
    }

    pub fn edit(&self, from_home: &str, from: &str, to: &str) {
        let content = self.read(from_home);
        assert!(content.contains(from), "{from:?} is not in {content}");
        self.write(from_home, &content.replace(from, to));
    }

    /// Empty if it does not exist.
    pub fn read(&self, from_home: &str) -> String {
        fs::read_to_string(self.path(from_home)).unwrap_or_default()
    }

    pub fn has(&self, from_home: &str) -> bool {
        self.path(from_home).symlink_metadata().is_ok()
    }

    pub fn permissions(&self, from_home: &str) -> u32 {
        self.path(from_home).metadata().unwrap().permissions().mode() & 0o777
    }

    pub fn configure(&self, toml: &str) {
        self.append("daylily/config.toml", &format!("{toml}\n"));
    }

    pub fn add_service(&self, name: &str, server: &Server) {
        self.configure(&format!("[services.{name}]\nurl = {:?}", server.url()));
    }

    /// Any program, as the user.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", PATH)
            .env("HOME", &self.home)
            .env("DAYLILY_HOME", self.path("daylily"))
            .env("TZ", "UTC");
        command
            .envs(self.env.iter().cloned())
            .env("DAYLILY", &self.binary)
            .current_dir(&self.home)
            .stdin(Stdio::null());
        if let Some(user) = self.user() {
            command.uid(user).gid(user);
        }
        command
    }

    /// A shell command, as the user, in the home. `$DAYLILY` is the binary.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let output = self.program("/bin/sh").args(["-ec", script]).output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(&self.binary);
        command.args(arguments);
        command
    }

    #[track_caller]
    fn finish(&self, arguments: &[&str], status: i32) -> Output {
        let output = self.command(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{arguments:?}: {output:?}");
        output
    }

    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        String::from_utf8(self.finish(arguments, 0).stdout).unwrap()
    }

    /// Returns the error output.
    #[track_caller]
    pub fn fails(&self, status: i32, arguments: &[&str]) -> String {
        String::from_utf8(self.finish(arguments, status).stderr).unwrap()
    }

    /// Whatever its exit status.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        let output = self.command(arguments).arg("--json").output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{arguments:?}: {output:?}"))
    }

    pub fn log(&self) -> String {
        self.read("../daemon.log")
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the daemon's log:\n{}", self.log());
        }
    }
}
