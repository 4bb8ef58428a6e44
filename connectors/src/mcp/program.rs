//! A server's process, in a group that ends with Daylily.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Read},
    os::unix::process::CommandExt,
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio},
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

use daylily_core::machine::Machine;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::error::{Context, Result, refuse};

/// Leads the group, and ends it when its input closes. The kernel sees to that however Daylily ends.
const GUARD: &str = "trap '' HUP INT TERM; read -r line; kill -s TERM 0; sleep 2; kill -s KILL 0";
/// How long a server has to end once its input is closed, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(2);
const LONGEST_LINE: u64 = 16 * 1024;

pub type Pipes = (ChildStdin, ChildStdout);

pub struct Program {
    pub name: String,
    errors: Arc<Errors>,
    _group: Group,
}

impl Program {
    pub fn start(
        command: &[String],
        environment: &BTreeMap<String, String>,
        machine: &dyn Machine,
    ) -> Result<(Self, Pipes)> {
        let [name, arguments @ ..] = command else { refuse!("the MCP server has no command") };
        let spawning = machine.spawn_lock().write();
        let guard = Command::new("/bin/sh")
            .args(["-c", GUARD])
            .env_clear()
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        let mut group = Group { guard: guard.trying("start /bin/sh")?, server: None };
        let server = Command::new(name)
            .args(arguments)
            .env_clear()
            .envs(environment)
            .current_dir(machine.home())
            .process_group(Pid::from_child(&group.guard).as_raw_pid())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn();
        drop(spawning);
        let server = group.server.insert(server.trying(format_args!("start the MCP server {name}"))?);
        let (Some(input), Some(output), Some(stderr)) =
            (server.stdin.take(), server.stdout.take(), server.stderr.take())
        else {
            refuse!("the MCP server {name} has no pipes");
        };
        let errors = Arc::<Errors>::default();
        let listener = errors.clone();
        thread::Builder::new().spawn(move || listener.follow(stderr)).trying("start a thread")?;
        Ok((Self { name: name.clone(), errors, _group: group }, (input, output)))
    }

    /// Its last line on standard error.
    pub fn last_stderr_line(&self) -> String {
        self.errors.state().last_line.clone()
    }

    /// Its output can close before what it said has been read.
    pub fn wait_for_stderr(&self) {
        drop(self.errors.closed.wait_timeout_while(self.errors.state(), Duration::from_secs(1), |it| !it.is_closed));
    }
}

struct Group {
    guard: Child,
    server: Option<Child>,
}

impl Group {
    fn has_ended_in_time(&mut self) -> bool {
        let started = Instant::now();
        while self.server.as_mut().is_some_and(|server| matches!(server.try_wait(), Ok(None))) {
            if started.elapsed() >= GRACE {
                return false;
            }
            thread::sleep(Duration::from_millis(10));
        }
        true
    }
}

/// In the order of the specification: the server's input is closed, then comes SIGTERM, and SIGKILL last.
impl Drop for Group {
    fn drop(&mut self) {
        if !self.has_ended_in_time() {
            let _ = kill_process_group(Pid::from_child(&self.guard), Signal::TERM);
            self.has_ended_in_time();
        }
        // These fail only for what has ended already. The server is killed by itself too, in case it left the group.
        let _ = kill_process_group(Pid::from_child(&self.guard), Signal::KILL);
        for child in self.server.iter_mut().chain([&mut self.guard]) {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

#[derive(Default)]
struct Errors {
    state: Mutex<StderrState>,
    closed: Condvar,
}

#[derive(Default)]
struct StderrState {
    last_line: String,
    is_closed: bool,
}

impl Errors {
    fn follow(&self, stderr: ChildStderr) {
        let (mut reader, mut line) = (BufReader::new(stderr), Vec::new());
        while let Ok(1..) = reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line) {
            if !line.trim_ascii().is_empty() {
                self.state().last_line = String::from_utf8_lossy(line.trim_ascii()).into_owned();
            }
            if !line.ends_with(b"\n") && reader.skip_until(b'\n').is_err() {
                break;
            }
            line.clear();
        }
        self.state().is_closed = true;
        self.closed.notify_all();
    }

    fn state(&self) -> MutexGuard<'_, StderrState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_guard_ends_the_group_when_its_pipe_closes() {
        let command = ["/bin/sh", "-c", "/bin/sleep 600 & echo; wait"].map(String::from);
        let machine = crate::mock::machine("/".as_ref(), "", &[]);
        let (mut program, (_input, mut output)) = Program::start(&command, &BTreeMap::new(), &machine).unwrap();
        output.read_exact(&mut [0]).unwrap();
        drop(program._group.guard.stdin.take());
        assert_eq!(output.read(&mut [0]).unwrap(), 0, "both processes held this pipe");
    }
}
