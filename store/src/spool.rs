use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use daylily_core::job::JobEvent;
use daylily_signal_schema::{Signal, redact};
use jiff::Timestamp;
use serde::Serialize;
use tempfile::NamedTempFile;

use crate::create_if_missing;

const MAX_ENTRY_BYTES: u64 = 1 << 20;
const MAX_COMMAND_CHARACTERS: usize = 4096;

/// Where a command that must never wait for the engine leaves its news, one file each.
pub struct Spool {
    folder: PathBuf,
}

pub enum Spooled {
    Signal(Signal),
    Job(JobEvent),
    /// From a shell hook.
    Typed {
        status: String,
        folder: PathBuf,
        command: String,
        age: Duration,
    },
}

impl Spool {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn put(&self, signal: &Signal) -> io::Result<()> {
        self.write("json", signal)
    }

    pub fn put_job(&self, event: &JobEvent) -> io::Result<()> {
        self.write("job", event)
    }

    /// A prompt waits for this, so it is not synced.
    pub fn put_typed(&self, status: u8, folder: &str, command: &str) -> io::Result<()> {
        // It is cut second, since half a secret may not look like one.
        let command: String = redact(command).chars().take(MAX_COMMAND_CHARACTERS).collect();
        let mut draft = NamedTempFile::new_in(&self.folder)?;
        draft.write_all(format!("{status}\0{}\0{command}\0", redact(folder)).as_bytes())?;
        Ok(draft.persist(self.new_path("shell")).map(drop)?)
    }

    fn write(&self, extension: &str, entry: &impl Serialize) -> io::Result<()> {
        create_if_missing(&self.new_path(extension), &serde_json::to_vec(entry)?)
    }

    fn new_path(&self, extension: &str) -> PathBuf {
        self.folder.join(format!("{:020}-{}.{extension}", Timestamp::now().as_nanosecond(), std::process::id()))
    }

    /// The names of the entries that are ready, in order.
    pub fn waiting(&self) -> io::Result<Vec<String>> {
        let files = fs::read_dir(&self.folder)?.flatten().filter(|it| it.file_type().is_ok_and(|kind| kind.is_file()));
        let names = files.filter_map(|file| file.file_name().into_string().ok());
        let is_entry = |name: &String| matches!(name.rsplit('.').next(), Some("json" | "job" | "shell"));
        let mut names: Vec<_> = names.filter(is_entry).collect();
        names.sort();
        Ok(names)
    }

    pub fn read(&self, name: &str) -> io::Result<Spooled> {
        let mut bytes = Vec::new();
        File::open(self.folder.join(name))?.take(MAX_ENTRY_BYTES).read_to_end(&mut bytes)?;
        match (name.rsplit('.').next(), &String::from_utf8_lossy(&bytes).split('\0').collect::<Vec<_>>()[..]) {
            (Some("json"), _) => Ok(Spooled::Signal(serde_json::from_slice(&bytes)?)),
            (Some("job"), _) => Ok(Spooled::Job(serde_json::from_slice(&bytes)?)),
            (_, &[status, folder, command, ""]) => Ok(Spooled::Typed {
                status: status.into(),
                folder: folder.into(),
                command: command.into(),
                age: self.age_of(name)?,
            }),
            _ => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }

    fn age_of(&self, name: &str) -> io::Result<Duration> {
        Ok(self.folder.join(name).metadata()?.modified()?.elapsed().unwrap_or_default())
    }

    pub fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.folder.join(name))
    }

    /// For as long as the file is held, the run counts as watched. The kernel lets go of it however its holder ends.
    pub fn hold(&self, run: &str) -> io::Result<File> {
        let file = File::create(self.lock_of(run))?;
        file.lock().map(|()| file)
    }

    pub fn is_held(&self, run: &str) -> bool {
        File::open(self.lock_of(run)).is_ok_and(|file| file.try_lock().is_err())
    }

    pub fn forget(&self, run: &str) {
        let _ = fs::remove_file(self.lock_of(run));
    }

    fn lock_of(&self, run: &str) -> PathBuf {
        self.folder.join(format!("{run}.lock"))
    }
}
