//! Reading a command's error output on its way.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    os::fd::OwnedFd,
    process::{Command, Stdio},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt},
    termios::{OptionalActions, OutputModes, tcgetattr, tcgetwinsize, tcsetattr, tcsetwinsize},
};

/// How much is kept of each end of the error output.
const KEPT_BYTES: usize = 32 << 10;

/// So that the command keeps its colours and progress bars. It fails if standard error is no terminal.
fn terminal_like_ours() -> io::Result<(OwnedFd, OwnedFd)> {
    let (size, mut modes) = (tcgetwinsize(io::stderr())?, tcgetattr(io::stderr())?);
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let ours = openpt(flags)?;
    unlockpt(&ours)?;
    let theirs = ioctl_tiocgptpeer(&ours, flags)?;
    modes.output_modes.remove(OutputModes::OPOST);
    tcsetattr(&theirs, OptionalActions::Now, &modes)?;
    tcsetwinsize(&theirs, size)?;
    Ok((ours, theirs))
}

/// Copies the command's error output to ours, and keeps both ends of it.
pub struct Tee {
    source: Option<File>,
    head: Vec<u8>,
    tail: Vec<u8>,
}

impl Tee {
    /// With the end that the command writes to.
    pub fn open() -> io::Result<(Self, OwnedFd)> {
        let (reader, writer) =
            terminal_like_ours().or_else(|_| io::pipe().map(|(reader, writer)| (reader.into(), writer.into())))?;
        Ok((Self { source: Some(reader.into()), head: Vec::new(), tail: Vec::new() }, writer))
    }

    /// Waits for output, for `also` or for the timeout. Returns whether there was output.
    pub fn pass_on(&mut self, also: Option<&OwnedFd>, timeout: &Timespec) -> bool {
        let mut polled: Vec<_> = self.source.iter().map(|source| PollFd::new(source, PollFlags::IN)).collect();
        polled.extend(also.map(|other| PollFd::new(other, PollFlags::IN)));
        let is_ready =
            poll(&mut polled, Some(timeout)).is_ok() && polled.first().is_some_and(|first| !first.revents().is_empty());
        let mut buffer = [0; 1 << 16];
        let Some(read) = self.source.as_mut().filter(|_| is_ready).map(|source| source.read(&mut buffer)) else {
            return false;
        };
        let Ok(length @ 1..) = read else {
            self.source = None;
            return false;
        };
        let _ = io::stderr().write_all(&buffer[..length]);
        let (head, tail) = buffer[..length].split_at(length.min(KEPT_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        self.tail.drain(..self.tail.len().saturating_sub(KEPT_BYTES));
        true
    }

    pub fn finish(mut self) -> String {
        // A bounded number of reads, since something that the command left running may go on writing.
        (0..64).find(|_| !self.pass_on(None, &Timespec::default()));
        if let Some(source) = self.source {
            // Whatever that is must not lose its error output, or die of a closed pipe, when this process ends.
            let _ = Command::new("cat").stdin(source).stdout(io::stderr()).stderr(Stdio::null()).spawn();
        }
        String::from_utf8_lossy(&[self.head, self.tail].concat()).into_owned()
    }
}

const STANDARD_OUTPUT: &str = "/proc/self/fd/1";

/// `None` unless standard output is a file.
pub fn length_of_log() -> Option<u64> {
    std::fs::metadata(STANDARD_OUTPUT).ok().filter(std::fs::Metadata::is_file).map(|found| found.len())
}

/// What the command last added to that file. Many scripts print their errors there.
pub fn end_of_log(length_before: u64) -> Option<String> {
    let (mut file, mut bytes) = (File::open(STANDARD_OUTPUT).ok()?, Vec::new());
    file.seek(SeekFrom::Start(length_before.max(length_of_log()?.saturating_sub(KEPT_BYTES as u64)))).ok()?;
    file.take(KEPT_BYTES as u64).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
