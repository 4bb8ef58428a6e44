//! Whether what a procedure requires is there. Being offline is not breakage.

use std::{
    net::TcpStream,
    path::{Path, PathBuf},
    time::Duration,
};

use daylily_core::procedure::Bundle;
use rustix::fs::{Access, access};

use crate::{
    Host,
    sandbox::mount_points,
    staging::{paths::real_path, toolchains::search_path},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// The first requirement that is not met, in words.
pub fn unmet(host: &Host, bundle: &Bundle) -> Option<String> {
    let manifest = bundle.manifest();
    let requires = &manifest.requires;
    if let Some(path) =
        requires.mounts.iter().find(|path| !mount_points().contains(&real_path(&path.resolve(&host.home))))
    {
        return Some(format!("nothing is mounted at {path}"));
    }
    let search_path = search_path(host, bundle);
    if let Some(command) = requires.commands.iter().find(|command| find_command(command, &search_path).is_none()) {
        return Some(format!("{command} is not on the PATH ({search_path})"));
    }
    requires.services.iter().find_map(|name| {
        let Some(service) = host.config.services.get(name) else {
            return Some(format!("config.toml has no [services.{name}]"));
        };
        let addresses = manifest.address_of(&service.url).url().socket_addrs(|| None).unwrap_or_default();
        let answers = addresses.iter().any(|address| TcpStream::connect_timeout(address, CONNECT_TIMEOUT).is_ok());
        (!answers).then(|| format!("the service {name} cannot be reached"))
    })
}

pub fn find_command(command: &str, search_path: &str) -> Option<PathBuf> {
    std::env::split_paths(search_path).map(|folder| folder.join(command)).find(|path| is_program(path))
}

pub(crate) fn is_program(path: &Path) -> bool {
    path.is_file() && access(path, Access::EXEC_OK).is_ok()
}
