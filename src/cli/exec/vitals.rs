//! What the kernel says about a running command. Nothing here touches the command itself.

use std::{
    collections::HashMap,
    fs, io,
    process::{Child, ExitStatus},
};

use daylily_daemon::senses::ProcessStat;

/// Totals for a process and all below it, which only matter in that they change.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Activity {
    pub written: u64,
    /// In hundredths of a second.
    pub cpu: u64,
}

pub fn activity_of(root: u32) -> Activity {
    let mut children: HashMap<u64, Vec<u64>> = HashMap::new();
    let mut cpu = HashMap::new();
    for process in fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
    {
        let stat = fs::read(format!("/proc/{process}/stat")).unwrap_or_default();
        if let Some(ProcessStat { parent, cpu: time, .. }) = ProcessStat::parse(&stat) {
            children.entry(parent).or_default().push(process);
            cpu.insert(process, time);
        }
    }
    let (mut activity, mut unvisited) = (Activity::default(), vec![u64::from(root)]);
    while let Some(process) = unvisited.pop() {
        activity.cpu += cpu.get(&process).unwrap_or(&0);
        activity.written += counter(&format!("/proc/{process}/io"), "wchar:").unwrap_or(0);
        unvisited.extend(children.remove(&process).into_iter().flatten());
    }
    activity
}

/// With how many bytes it and its children wrote, to any file: the kernel adds those to its parent's when it is reaped.
/// So its standard output need not pass through here to be measured.
pub fn reap(child: &mut Child) -> io::Result<(ExitStatus, Option<u64>)> {
    let written = || counter("/proc/self/io", "wchar:");
    let (before, status) = (written(), child.wait()?);
    Ok((status, written().zip(before).map(|(after, before)| after.saturating_sub(before))))
}

/// How many processes the kernel has killed for lack of memory since it started.
pub fn memory_kills() -> Option<u64> {
    counter("/proc/vmstat", "oom_kill ")
}

pub fn is_ignored(signal: i32) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = labelled(&status, "SigIgn:").and_then(|mask| u64::from_str_radix(mask, 16).ok());
    ignored.is_some_and(|ignored| ignored >> (signal - 1) & 1 == 1)
}

fn counter(file: &str, label: &str) -> Option<u64> {
    labelled(&fs::read_to_string(file).ok()?, label)?.parse().ok()
}

pub fn labelled<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(label)).map(str::trim)
}

#[cfg(test)]
mod tests {
    use std::{
        io::Read,
        process::{Command, Stdio},
    };

    use super::*;

    #[test]
    fn a_process_whose_name_is_not_utf8_is_counted() {
        let script = r"(printf '\303' > /proc/self/comm; printf %999s > /dev/null; echo; read -r line); true";
        let mut command = Command::new("/bin/sh");
        let mut shell = command.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        shell.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        let written = activity_of(shell.id()).written;
        shell.wait().unwrap();
        assert!(written >= 999, "{written}");
    }
}
