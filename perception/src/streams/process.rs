//! A command that cannot outlive this process.
//!
//! A guard shell leads the command's process group and waits on a pipe. The kernel closes that pipe however this
//! process ends, and the guard then kills the command, all below it, and the group.

use std::{
    io::{self, Write},
    os::unix::process::CommandExt,
    process::{Child, Command, ExitStatus, Stdio},
    thread,
};

use super::{StreamSource, pipes::Pipes};

const SHELL: &str = "/bin/sh";
/// The last line read names the command, if it still runs. Going down its tree finds the children that have left the
/// group, as `timeout` does.
const GUARD: &str = r#"trap '' HUP INT TERM
end() {
    kill -s STOP "$1"
    for list in /proc/"$1"/task/*/children; do
        children=
        read -r children < "$list"
        for child in $children; do end "$child"; done
    done
    kill -s KILL "$1"
}
while read -r line; do command=$line; done
[ -n "$command" ] && end "$command"
kill -s KILL 0"#;

pub(super) struct Process {
    guard: Guard,
    /// Until it has been waited for.
    command: Option<Child>,
}

struct Guard(Child);

impl Process {
    pub fn spawn(source: &StreamSource) -> io::Result<(Self, Pipes)> {
        let mut guard = Guard::spawn()?;
        let ((stdout, out), (stderr, err)) = (io::pipe()?, io::pipe()?);
        let mut shell = Command::new(SHELL);
        shell.args(["-c", &source.command]).stdin(Stdio::null()).stdout(out).stderr(err);
        for name in &source.hidden_variables {
            shell.env_remove(name);
        }
        let command = shell.process_group(guard.0.id().cast_signed()).spawn()?;
        guard.tell(&command.id().to_string());
        Ok((Self { guard, command: Some(command) }, Pipes::new(stdout, stderr)))
    }

    /// How the command ended, if it has. Told once.
    pub fn outcome(&mut self) -> Option<io::Result<ExitStatus>> {
        let outcome = self.command.as_mut()?.try_wait().transpose()?;
        // Its id may now go to another process.
        self.guard.tell("");
        self.command = None;
        Some(outcome)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.guard.release();
        if let Some(mut command) = self.command.take() {
            let _ = command.kill();
            // Not waited for here: a command that has become another user cannot be killed.
            let _ = thread::Builder::new().spawn(move || command.wait());
        }
    }
}

impl Guard {
    fn spawn() -> io::Result<Self> {
        let mut shell = Command::new(SHELL);
        shell.args(["-c", GUARD]).env_clear().stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        shell.process_group(0).spawn().map(Self)
    }

    fn tell(&mut self, line: &str) {
        if let Some(pipe) = &mut self.0.stdin {
            // This fails only if the command has killed its own group. One write, so that no id is ever half told.
            let _ = pipe.write_all(format!("{line}\n").as_bytes());
        }
    }

    /// Closes the pipe, which waiting does first, and returns when the killing is done.
    fn release(&mut self) {
        let _ = self.0.wait();
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.release();
    }
}
