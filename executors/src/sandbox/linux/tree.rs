//! The supervisor's descendants. It is a subreaper, so no process gets away by `setsid` or by orphaning itself.

use std::{fs, io, path::PathBuf, thread, time::Duration};

use rustix::{
    io::Errno,
    process::{Pid, Signal, WaitOptions, getpid, kill_process, wait},
};

pub fn adopt_orphans() -> io::Result<()> {
    // Without this list the tree could not be found, so it is better to fail now.
    fs::metadata("/proc/thread-self/children")?;
    Ok(rustix::process::set_child_subreaper(Some(getpid()))?)
}

/// Visits each descendant before its children are listed.
fn visit(mut visitor: impl FnMut(Pid)) {
    let mut unvisited = children(getpid());
    while let Some(process) = unvisited.pop() {
        visitor(process);
        unvisited.extend(children(process));
    }
}

fn children(process: Pid) -> Vec<Pid> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let lists: String = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    lists.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?)).collect()
}

#[derive(Default)]
pub struct Usage {
    pub processes: u32,
    /// Resident memory that is the processes' own. Mapped files do not count, since the kernel can drop them.
    pub memory: u64,
}

pub fn usage() -> Usage {
    let mut usage = Usage::default();
    visit(|process| {
        let status = status(process);
        let kibibytes = |name| field(&status, name).and_then(|value| value.parse::<u64>().ok()).unwrap_or(0);
        usage.processes += 1;
        usage.memory += (kibibytes("RssAnon:") + kibibytes("RssShmem:") + kibibytes("VmSwap:")) << 10;
    });
    usage
}

/// As the processes themselves would name them.
pub fn working_folders() -> Vec<PathBuf> {
    let mut folders = Vec::new();
    visit(|process| folders.extend(fs::read_link(format!("/proc/{process}/cwd"))));
    folders
}

/// Whether all that is left are the helpers that GnuPG starts and never ends. They have no work of the script's to do.
pub fn has_only_idle_helpers(own: usize) -> bool {
    let mut names = Vec::new();
    visit(|process| names.push(field(&status(process), "Name:").unwrap_or_default().to_owned()));
    let is_helper = |name: &String| ["gpg-agent", "keyboxd", "dirmngr", "scdaemon"].contains(&name.as_str());
    names.len() > own && names.iter().skip(own).all(is_helper)
}

pub fn is_descendant(process: Pid) -> bool {
    let parent = |process: &Pid| Pid::from_raw(field(&status(*process), "PPid:")?.parse().ok()?);
    std::iter::successors(parent(&process), parent).any(|ancestor| ancestor == getpid())
}

/// Whether the thread would run a handler or stop, if it were not waiting.
pub fn has_pending_signal(thread: u32) -> bool {
    let status = Pid::from_raw(thread as i32).map(status).unwrap_or_default();
    let set = |name| field(&status, name).and_then(|hex| u64::from_str_radix(hex, 16).ok()).unwrap_or(0);
    (set("SigPnd:") | set("ShdPnd:")) & !set("SigBlk:") != 0
}

/// Returns when no descendant is left.
pub fn kill_all() {
    loop {
        visit(|process| _ = kill_process(process, Signal::KILL));
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => break,
                Err(_) => return,
            }
        }
        thread::sleep(Duration::from_millis(1));
    }
}

/// A process chooses its own name, which need not be UTF-8.
fn status(process: Pid) -> String {
    String::from_utf8_lossy(&fs::read(format!("/proc/{process}/status")).unwrap_or_default()).into_owned()
}

/// The first word after `name`, in a file from /proc.
pub fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()
}
