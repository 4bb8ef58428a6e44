//! One round of the user's coding agent on a copy of a procedure.
//!
//! The agent gets a made-up home, which holds that copy, the task, and copies of its own settings. Only two things come
//! back out: its edits, and a log-in that it has renewed. Settings do not, since a hook in them would later run unconfined.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use daylily_core::{
    cancel::CancelToken,
    config::CodingAgent,
    files::{Blobs, Effect},
    network::{Connection, Endpoint},
    procedure::{Bundle, BundleFile, MANIFEST_FILE},
    run::{Failure, Observation, Obstacle},
    secret::Secret,
    task::Trigger,
    toml::TomlFile,
    units::Period,
};
use serde_json::Value;
use toml_edit::{Array, DocumentMut, value};

use super::draft::{Files, made_up, take_edits};
use crate::{
    Context, ExecError, Host,
    broker::Network,
    error::{Result, refuse},
    requires::find_command,
    run::Job,
};

/// The agent's home, as a place in the user's. Whatever is really there is not seen.
const HOME: &str = "daylily-agent";
const TASK_FILE: &str = "input/TASK.md";
const PRELUDE: &str = r#"export HOME="$HOME/daylily-agent" CLAUDE_CODE_TMPDIR="$TMPDIR"
export DAYLILY_TASK="$HOME/input/TASK.md"
mkdir -p ~/procedure && cd ~/procedure && exec < "$DAYLILY_TASK" || exit
"#;
/// A shorter text in a log-in is a name or a date.
const SHORTEST_TOKEN: usize = 24;

pub struct AgentRound<'a> {
    pub host: &'a Host,
    pub agent: &'a CodingAgent,
    /// A store that is thrown away. All that the agent is given and sends goes there, and not to the lasting one.
    pub scratch: Arc<dyn Blobs>,
    pub timeout: Period,
    pub cancel: &'a CancelToken,
}

/// The file in which an agent keeps its tokens.
struct Login {
    real: PathBuf,
    /// Its place in the agent's home.
    name: PathBuf,
    content: Vec<u8>,
}

impl AgentRound<'_> {
    /// Has the agent edit `files`, which it finds in `~/procedure`, with `inputs` in `~/input`. The edits are kept even if
    /// it fails, since replay is what judges them.
    pub fn redraft(&self, task: &str, files: &mut Files, inputs: &Files) -> Result<Observation> {
        // What it says to its provider is nobody else's business.
        let mut host = self.host.tunnelling(self.agent.hosts().flat_map(Endpoint::granted_by));
        host.blobs = self.scratch.clone();
        let (home, mut given) = (host.home.join(HOME), Files::new());
        for (folder, files) in [("procedure", &*files), ("input", inputs)] {
            for (name, file) in files {
                let content = self.host.blobs.get(file.blob).trying_on("read", name)?;
                self.give(&mut given, &Path::new(folder).join(name), &content, file.executable)?;
            }
        }
        self.give(&mut given, TASK_FILE.as_ref(), task.as_bytes(), false)?;
        let login = self.give_settings(&mut given)?;
        let (bundle, mut secrets) = self.bundle()?;

        let job = Job { host: &host, bundle: &bundle, trigger: &Trigger::Manual { file: None }, cancel: self.cancel };
        let ran = job.rerun(&made_up(&host, [(home.clone(), &given, true)])?, Network::Live(Arc::new(|| true))).0;
        let seen = ran.observation;
        if let Some(login) = login {
            let renewed = self.written(&seen.effects, &home.join(&login.name)).unwrap_or_default();
            secrets.extend([&login.content, &renewed].into_iter().flat_map(|content| tokens_in(content)));
            login.renew(&renewed).trying_on("keep the renewed log-in in", &login.real)?;
        }
        let scrubbed = |bytes: &[u8]| secrets.iter().fold(bytes.to_vec(), |bytes, secret| secret.scrub(&bytes));
        let before = files.clone();
        let mut edited = before.clone();
        take_edits(&seen.effects, &home.join("procedure"), &mut edited);
        for (name, file) in edited.iter_mut().filter(|(name, file)| before.get(*name) != Some(file)) {
            let content = self.scratch.get(file.blob).trying_on("read", name)?;
            file.blob = self.host.blobs.put(&scrubbed(&content)).trying_on("store", name)?;
        }
        *files = edited;

        let [stdout, stderr] =
            [seen.stdout, seen.stderr].map(|text| String::from_utf8_lossy(&scrubbed(text.as_bytes())).into_owned());
        let refused = ran.obstacles.iter().filter_map(|obstacle| match obstacle {
            Obstacle::Connection(Connection { address, .. }) => {
                Some(format!("it was refused {address}, which `hosts` under [repair] can allow"))
            }
            _ => None,
        });
        // Agents leave links to their helpers in their home, and nothing there lands.
        let failure = seen.failure.filter(|failure| !matches!(failure, Failure::Overreach(_)));
        Ok(Observation {
            failure,
            stdout,
            stderr,
            took: seen.took,
            remarks: refused.collect(),
            ..Observation::default()
        })
    }

    fn give(&self, given: &mut Files, name: &Path, content: &[u8], executable: bool) -> Result<()> {
        given.insert(name.into(), BundleFile { blob: self.scratch.put(content).trying_on("copy", name)?, executable });
        Ok(())
    }

    fn give_settings(&self, given: &mut Files) -> Result<Option<Login>> {
        let home = &self.host.home;
        let mut copy = |real: PathBuf, name: PathBuf| {
            if self.host.is_forbidden(&real) {
                refuse!("your preferences say never to touch {}, which the agent needs", self.host.short(real));
            }
            let content = match fs::read(&real) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
                read => read.trying_on("read", &real)?,
            };
            self.give(given, &name, &content, false).map(|()| Some(Login { real, name, content }))
        };
        for real in self.agent.settings.iter().map(|path| path.resolve(home)) {
            copy(real.clone(), real.strip_prefix(home).unwrap_or(&real).to_owned())?;
        }
        let Some(profile) = self.agent.profile() else { return Ok(None) };
        let folder =
            home.join(self.host.environment.get(profile.folder_variable).map_or(profile.folder, String::as_str));
        let mut copy_own = |file| copy(folder.join(file), Path::new(profile.folder).join(file));
        copy_own(profile.settings_file)?;
        copy_own(profile.login_file)
    }

    /// A procedure that exists only in memory, and the secrets that it holds.
    fn bundle(&self) -> Result<(Bundle, Vec<Secret>)> {
        let (agent, mut manifest, mut secrets) = (self.agent, DocumentMut::new(), Vec::new());
        let mut files = Files::new();
        self.give(&mut files, "start.sh".as_ref(), format!("{PRELUDE}{}\n", agent.command()).as_bytes(), false)?;
        manifest["run"] = value(". ./start.sh");
        manifest["timeout"] = value(self.timeout.to_string());
        manifest["memory"] = value(agent.limits().memory.to_string());
        manifest["processes"] = value(i64::from(agent.limits().processes));
        manifest["path"] = value(Array::from_iter(self.installation()?.iter().map(|path| path.display().to_string())));
        manifest["grants"]["write"] = value(Array::from_iter([format!("~/{HOME}")]));
        manifest["grants"]["hosts"] = value(Array::from_iter(agent.hosts()));
        for (name, text) in agent.env() {
            manifest["env"][&name] = value(text);
        }
        for (name, source) in &agent.secrets {
            let secret = self.host.secret(source, self.cancel)?;
            manifest["env"][name] = value(secret.expose());
            secrets.push(secret);
        }
        let text = manifest.to_string();
        let bundle = TomlFile::new(MANIFEST_FILE, text.as_bytes()).and_then(|file| Bundle::new(files, &file));
        Ok((bundle.map_err(|error| ExecError::Refused(format!("[repair] cannot be used: {error}")))?, secrets))
    }

    /// The folder that the agent's program really is in. On the PATH there is often only a link to it.
    fn installation(&self) -> Result<Option<PathBuf>> {
        let program = self.agent.program();
        let Some(real) = find_command(program, self.host.search_path()).and_then(|path| path.canonicalize().ok())
        else {
            if self.agent.profile().is_some() {
                refuse!("{program} is not on Daylily's PATH");
            }
            return Ok(None);
        };
        let packages = real.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
        Ok(packages.or(real.parent()).map(Path::to_owned))
    }

    fn written(&self, effects: &[Effect], path: &Path) -> Option<Vec<u8>> {
        let effect = effects.iter().find(|effect| *effect.path == *path)?;
        self.scratch.get(effect.after.as_ref()?.blob()?).ok()
    }
}

impl Login {
    /// Renewing a token voids the old one, so the user would be logged out if the new one were dropped.
    fn renew(&self, renewed: &[u8]) -> io::Result<()> {
        let fields = |content: &[u8]| serde_json::from_slice::<serde_json::Map<_, _>>(content).ok();
        let is_alike = fields(&self.content)
            .zip(fields(renewed))
            .is_some_and(|(old, new)| old.keys().all(|key| new.contains_key(key)));
        if !is_alike || fs::read(&self.real)? != self.content {
            return Ok(());
        }
        let real = self.real.canonicalize()?;
        let mut file = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(&real))?;
        file.write_all(renewed).and_then(|()| file.as_file().sync_all())?;
        Ok(file.persist(real).map(drop)?)
    }
}

fn tokens_in(login: &[u8]) -> Vec<Secret> {
    let (mut open, mut tokens) = (Vec::from_iter(serde_json::from_slice::<Value>(login)), Vec::new());
    while let Some(value) = open.pop() {
        match value {
            Value::Object(fields) => open.extend(fields.into_values()),
            Value::String(text) if text.len() >= SHORTEST_TOKEN => tokens.extend(Secret::on_first_line(&text)),
            _ => {}
        }
    }
    tokens
}
