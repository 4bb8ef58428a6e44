use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Child, Command, ExitStatus, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};

use super::World;

impl World {
    pub fn start(&self) -> Daemon {
        self.start_by(&mut self.command(&["start"]))
    }

    pub fn start_by(&self, command: &mut Command) -> Daemon {
        let log = fs::File::options().create(true).append(true).open(self.home.with_file_name("daemon.log")).unwrap();
        let mut child = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
        let ready = output.next().unwrap_or_else(|| panic!("the daemon did not start: {}", self.log())).unwrap();
        assert!(ready.starts_with("ready"), "{ready}");
        Daemon { child, url: ready.rsplit(' ').next().unwrap().to_owned(), output }
    }
}

pub struct Daemon {
    child: Child,
    pub url: String,
    /// What it prints after `ready`.
    pub output: std::io::Lines<BufReader<std::process::ChildStdout>>,
}

impl Daemon {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn stop(mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.child.wait().unwrap()
    }
}

/// As by `kill -9`.
impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
