//! A real server on loopback, which a test can kill and start again with its data.

use std::{
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use tempfile::TempDir;

use super::{PATH, lacks, wait_until};

pub struct RealServer {
    pub port: u16,
    pub folder: TempDir,
    program: PathBuf,
    arguments: Vec<String>,
    child: Option<Child>,
}

impl RealServer {
    /// It runs in its own folder, and `{port}` in an argument stands for its port. `None` if it is not installed.
    pub fn new(name: &str, arguments: &str) -> Option<Self> {
        let places = format!("{}/target/servers/bin:{PATH}:/usr/sbin", env!("CARGO_MANIFEST_DIR"));
        let Some(program) = places.split(':').map(|place| Path::new(place).join(name)).find(|it| it.exists()) else {
            // CI names what it has found no way to install.
            match std::env::var("DAYLILY_TEST_WITHOUT") {
                Ok(without) if without == name => eprintln!("skipped: {name} is not installed"),
                _ => _ = lacks(&[name]),
            }
            return None;
        };
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let arguments = arguments.split(' ').map(|it| it.replace("{port}", &port.to_string())).collect();
        Some(Self { port, folder: TempDir::new().unwrap(), program, arguments, child: None })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.env_clear().current_dir(&self.folder).stdout(Stdio::null()).stderr(Stdio::null());
        command
    }

    pub fn start(&mut self) {
        self.child = Some(self.command().args(&self.arguments).spawn().unwrap());
        wait_until("the server to listen", || TcpStream::connect(("127.0.0.1", self.port)).is_ok());
    }

    pub fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

impl Drop for RealServer {
    fn drop(&mut self) {
        self.kill();
    }
}
