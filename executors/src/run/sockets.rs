//! The Unix sockets that a run is granted, and what it did with them.

use std::path::{Path, PathBuf};

use daylily_core::{
    files::FilePath,
    procedure::{Manifest, Socket},
    run::{Answer, Exchange, Obstacle},
};

use crate::{Context, Host, error::Result, host::within, staging::real_path};

/// The C library asks these about accounts and names, and does without them.
const LOOK_UPS: [&str; 4] = ["/run/nscd", "/run/systemd/userdb", "/run/systemd/resolve", "/var/lib/sss"];

/// Where it really is. `None` for a TCP address, or if no variable names it.
fn place(host: &Host, socket: &Socket) -> Option<PathBuf> {
    let variable = |name: &str| host.environment.get(name).map(String::as_str);
    let path = match socket {
        Socket::Unix(path) => path.resolve(&host.home),
        Socket::Tcp { .. } => return None,
        Socket::SshAgent => variable("SSH_AUTH_SOCK").filter(|path| path.starts_with('/'))?.into(),
        Socket::SessionBus => match variable("DBUS_SESSION_BUS_ADDRESS") {
            Some(address) => match address.strip_prefix("unix:")?.split([',', ';']).next()?.split_once('=')? {
                ("abstract", name) => return Some(format!("@{name}").into()),
                (_, path) => path.into(),
            },
            None => Path::new(variable("XDG_RUNTIME_DIR")?).join("bus"),
        },
    };
    Some(real_path(&path))
}

pub fn granted(host: &Host, manifest: &Manifest) -> Vec<PathBuf> {
    manifest.grants.sockets.iter().filter_map(|socket| place(host, socket)).collect()
}

/// As a grant would name it.
pub fn grant_for(host: &Host, path: &Path) -> Option<Socket> {
    let mut named = [Socket::SshAgent, Socket::SessionBus].into_iter();
    named.find(|socket| place(host, socket).as_deref() == Some(path)).or_else(|| host.short(path).parse().ok())
}

pub fn exchange(host: &Host, path: &Path, sent: bool) -> Result<Exchange> {
    let name = grant_for(host, path).map_or_else(|| host.short(path), |socket| socket.to_string());
    let unsent = Exchange::new(Exchange::CONNECT, &name, host.blobs.put(&[]).trying("record a connection")?);
    Ok(if sent { Exchange { answer: Answer::Tunnel, sent, ..unsent } } else { unsent })
}

/// The grant for a socket that a run has used, unless it does as well without.
pub fn needed(host: &Host, path: &Path) -> Option<Socket> {
    grant_for(host, path).filter(|_| !within(path, &LOOK_UPS))
}

pub fn obstacle(host: &Host, path: FilePath) -> Option<Obstacle> {
    match grant_for(host, &path) {
        _ if within(&path, &LOOK_UPS) => None,
        Some(socket) if !within(&path, &host.off_limits()) => Some(Obstacle::Socket { socket }),
        _ => Some(Obstacle::Protected { path }),
    }
}
