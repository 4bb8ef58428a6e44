//! The tools that work inside the sandbox. They check no grant, because the kernel does.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use daylily_core::{
    chat::{RERUN_CASE, ToolCall},
    files::{Content, FilePath},
    run::Failure,
};

use super::{STAGED_FILE, Staged, TOOL_PROXY_VARIABLE};
use crate::{
    bundle::is_clutter,
    sandbox::ProcessStat,
    staging::{entries, inside},
};

/// The most that one result puts in the conversation.
const MAX_RESULT_BYTES: u64 = 16 << 10;
const MAX_DRAFT_FILE_BYTES: u64 = 1 << 20;
const MAX_LISTED: usize = 300;
const PULSE: Duration = Duration::from_millis(400);

pub struct LocalTools<'a> {
    environment: &'a BTreeMap<String, FilePath>,
    home: &'a Path,
    /// Where the user's files are mirrored. With namespaces that is `/`.
    root: PathBuf,
}

impl<'a> LocalTools<'a> {
    pub fn new(environment: &'a BTreeMap<String, FilePath>, home: &'a Path) -> Self {
        let seen = environment.get("HOME").map_or(home, |seen| seen);
        let root = seen.ancestors().nth(home.components().count() - 1).unwrap_or(seen).to_owned();
        Self { environment, home, root }
    }

    fn place(&self, path: impl AsRef<Path>) -> PathBuf {
        match path.as_ref() {
            path if path.starts_with("~") => {
                inside(&self.root, &self.home.join(path.iter().skip(1).collect::<PathBuf>()))
            }
            path if path.is_absolute() && !path.starts_with(&self.root) => inside(&self.root, path),
            path => path.to_owned(),
        }
    }

    /// What set the run off, for the model.
    pub fn occasion(&self) -> String {
        let known = [("DAYLILY_FILE", "The file to work on"), ("DAYLILY_SIGNAL", "The signal that started this")];
        let lines =
            known.into_iter().filter_map(|(name, label)| Some(format!("\n\n{label}: {}", self.environment.get(name)?)));
        self.with_real_paths(lines.collect())
    }

    fn with_real_paths(&self, text: String) -> String {
        if self.root.parent().is_some() { text.replace(&*self.root.to_string_lossy(), "") } else { text }
    }

    /// Adds to a call for the tool proxy what only this side knows.
    pub fn completed(&self, mut call: ToolCall) -> ToolCall {
        if let (RERUN_CASE, Some(arguments)) = (call.name.as_str(), call.arguments.as_object_mut()) {
            let folder = self.place("~/procedure");
            let entries = walkdir::WalkDir::new(&folder).into_iter().flatten().filter(|it| it.file_type().is_file());
            let files = entries.filter_map(|entry| {
                let name = entry.path().strip_prefix(&folder).ok().filter(|name| !is_clutter(name))?;
                let is_small = entry.metadata().is_ok_and(|found| found.len() <= MAX_DRAFT_FILE_BYTES);
                let content = is_small.then(|| fs::read_to_string(entry.path()).ok()).flatten();
                Some(serde_json::json!([name.to_str()?, content]))
            });
            arguments.insert("files".to_owned(), files.collect());
        }
        call
    }

    /// Makes the stage look as earlier steps left it.
    pub fn restore_staged(&self) -> io::Result<()> {
        let Ok(json) = fs::read(STAGED_FILE) else { return Ok(()) };
        let staged: Staged = serde_json::from_slice(&json)?;
        for effect in staged.iter().rev().filter(|effect| {
            !effect.after.as_ref().is_some_and(|after| after.is_folder() && self.place(&effect.path).is_dir())
        }) {
            let path = self.place(&effect.path);
            // A file that was changed in place keeps its other hard links.
            if !(effect.is_in_place() && path.is_file() && !path.is_symlink()) {
                let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir(&path));
            }
        }
        for (path, after) in staged.iter().filter_map(|effect| Some((self.place(&effect.path), effect.after.as_ref()?)))
        {
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            match &after.content {
                Content::Folder => fs::create_dir_all(&path)?,
                Content::Link { target } => symlink(target, &path)?,
                Content::File { blob, .. } => {
                    io::copy(&mut File::open(blob.to_string())?, &mut File::create(&path)?)?;
                    entries::finish(&path, after)?;
                }
                Content::Pipe | Content::Socket => {}
            }
        }
        Ok(())
    }

    pub fn work(&self, call: &ToolCall, pulse: impl Fn()) -> Result<String, String> {
        let text = |field: &str| {
            call.arguments[field].as_str().ok_or_else(|| io::Error::other(format!("`{field}` must be a string")))
        };
        let path = || text("path").map(|path| self.place(path));
        let done = |()| "done".to_owned();
        let result = (|| match call.name.as_str() {
            "list_files" => list(&path()?),
            "read_file" => read(
                &path()?,
                call.arguments["offset"].as_u64().or_else(|| text("offset").ok()?.parse().ok()).unwrap_or(0),
            ),
            "write_file" => with_folder_for(&path()?, |path| fs::write(path, text("content")?)).map(done),
            "edit_file" => edit(&path()?, text("old")?, text("new")?).map(done),
            "move_file" => with_folder_for(&self.place(text("to")?), |to| rename(&path()?, to)).map(done),
            "delete_file" => path()
                .and_then(|path| {
                    if path.is_dir() && !path.is_symlink() { fs::remove_dir(path) } else { fs::remove_file(path) }
                })
                .map(done),
            _ => self.shell(text("command")?, &pulse),
        })();
        result.map(|text| self.with_real_paths(text)).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => "it does not exist, or this step is not granted it".to_owned(),
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                "this step is not granted that".to_owned()
            }
            _ => self.with_real_paths(error.to_string()),
        })
    }

    fn shell(&self, command: &str, pulse: &impl Fn()) -> io::Result<String> {
        let folder = self.environment.get("TMPDIR").map_or(Path::new("/tmp"), |folder| folder);
        let mut output = tempfile::NamedTempFile::new_in(folder)?;
        let variables = self.environment.iter().filter(|(name, _)| *name != TOOL_PROXY_VARIABLE);
        let mut child = Command::new("/bin/sh")
            .args(["-c", command])
            .envs(variables.map(|(name, value)| (name, value.as_os_str())))
            .stdin(Stdio::null())
            .stdout(output.as_file().try_clone()?)
            .stderr(output.as_file().try_clone()?)
            .spawn()?;
        let (mut done, mut looked_at) = ((0, 0), Instant::now());
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            std::thread::sleep(Duration::from_millis(5));
            if looked_at.elapsed() >= PULSE {
                let now = (output.as_file().metadata()?.len(), cpu_of_commands());
                (std::mem::replace(&mut done, now) != now).then(pulse);
                looked_at = Instant::now();
            }
        };
        let skipped = output.as_file().metadata()?.len().saturating_sub(MAX_RESULT_BYTES);
        output.seek(SeekFrom::Start(skipped))?;
        let said = text_of(output)?;
        let said = if skipped > 0 { format!("[{skipped} earlier bytes are left out]\n{said}") } else { said };
        Failure::of(status).map_or(Ok(said.clone()), |failure| Err(io::Error::other(format!("it {failure}: {said}"))))
    }
}

/// The ticks used by the other processes of this session, which are those of the command.
fn cpu_of_commands() -> u64 {
    let own = u64::from(std::process::id());
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    let others = processes
        .filter(|entry| entry.file_name().to_str().and_then(|name| name.parse().ok()).is_some_and(|id: u64| id != own));
    let stats = others.filter_map(|entry| ProcessStat::parse(&fs::read(entry.path().join("stat")).ok()?));
    stats.filter(|stat| stat.session == own).map(|stat| stat.cpu).sum()
}

fn text_of(source: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    source.take(MAX_RESULT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn list(folder: &Path) -> io::Result<String> {
    let mut lines = Vec::new();
    for entry in fs::read_dir(folder)? {
        let (entry, metadata) = entry.and_then(|entry| entry.metadata().map(|metadata| (entry, metadata)))?;
        let modified = jiff::Timestamp::try_from(metadata.modified()?).unwrap_or_default();
        let name = entry.file_name();
        lines.push(if metadata.is_dir() {
            format!("{}/", name.display())
        } else {
            format!("{}  {} bytes  {modified:.0}", name.display(), metadata.len())
        });
    }
    lines.sort();
    let more = lines.len().saturating_sub(MAX_LISTED);
    lines.truncate(MAX_LISTED);
    lines.extend((more > 0).then(|| format!("[and {more} more]")));
    Ok(if lines.is_empty() { "[it is empty]".to_owned() } else { lines.join("\n") })
}

fn read(path: &Path, offset: u64) -> io::Result<String> {
    let mut file = File::open(path)?;
    let (length, end) = (file.metadata()?.len(), offset.saturating_add(MAX_RESULT_BYTES));
    file.seek(SeekFrom::Start(offset))?;
    let text = text_of(file)?;
    Ok(if end < length { format!("{text}\n[it has {length} bytes; go on at offset {end}]") } else { text })
}

fn edit(path: &Path, old: &str, new: &str) -> io::Result<()> {
    let text = fs::read_to_string(path)?;
    match text.matches(old).count() {
        1 => fs::write(path, text.replacen(old, new, 1)),
        places => Err(io::Error::other(format!("`old` is in {places} places, and must be in exactly one"))),
    }
}

fn with_folder_for(path: &Path, action: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty() && !folder.is_dir())
        .map_or(Ok(()), fs::create_dir_all)?;
    action(path)
}

/// By `mv`, which also gets from one mount to another.
fn rename(from: &Path, to: &Path) -> io::Result<()> {
    if to.symlink_metadata().is_ok() {
        return Err(io::Error::other("something is there already; give the whole new path"));
    }
    let moved = Command::new("/bin/mv").arg("--").args([from, to]).output()?;
    if moved.status.success() { Ok(()) } else { Err(io::Error::other(String::from_utf8_lossy(&moved.stderr))) }
}
