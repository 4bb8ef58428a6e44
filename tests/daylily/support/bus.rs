//! A real session bus on a socket of its own, and a notification service on it.

use std::{
    collections::HashMap,
    fs,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    sync::mpsc::{Receiver, channel},
    thread,
};

use futures_util::StreamExt;
use tempfile::TempDir;
use zbus::{Connection, OwnedVariant, connection::Builder};

use super::PATH;

/// The arguments of `Notify`: application, earlier id, icon, title, body, actions, hints and expiry.
pub type Notification = (String, u32, String, String, String, Vec<String>, HashMap<String, OwnedVariant>, i32);

pub struct SessionBus {
    pub address: String,
    process: Child,
    _folder: TempDir,
}

impl SessionBus {
    /// Its configuration names no folder of services, so it starts nothing that is installed on this machine.
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (config, socket) = (folder.path().join("bus.conf"), folder.path().join("bus"));
        let policy = "<allow own='*'/><allow send_destination='*'/><allow receive_sender='*'/>";
        let listen = format!("<listen>unix:path={}</listen>", socket.display());
        fs::write(&config, format!("<busconfig>{listen}<policy context='default'>{policy}</policy></busconfig>"))
            .unwrap();
        let mut command = Command::new("dbus-daemon");
        command.env("PATH", PATH).args(["--nofork", "--print-address", "--config-file"]).arg(config);
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let address = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { address, process, _folder: folder }
    }

    /// Returns once the service has its name. Each notification is in the channel before it is answered.
    pub fn serve_notifications(&self) -> Receiver<Notification> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let service = Builder::address(self.address.as_str()).name("org.freedesktop.Notifications");
        let mut messages = runtime.block_on(service.build_message_stream()).unwrap();
        let (sender, notifications) = channel();
        let serve = async move {
            while let Some(Ok(message)) = messages.next().await {
                if message.header().member().is_some_and(|member| member == "Notify") {
                    sender.send(message.body().deserialize().unwrap()).unwrap();
                    Connection::from(&messages).reply(&message.header(), &1u32).await.unwrap();
                }
            }
        };
        thread::spawn(move || runtime.block_on(serve));
        notifications
    }
}

impl Drop for SessionBus {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
