//! Where git and ssh will go, read from their settings. A trial stops before they get there, or never starts them.

use std::{
    fs,
    path::{Path, PathBuf},
};

use daylily_core::{
    files::UserPath,
    network::{Connection, Endpoint, Protocol},
};
use url::Url;

const SSH_PORT: u16 = 22;
const USUAL_IDENTITIES: [&str; 3] = [".ssh/id_ed25519", ".ssh/id_ecdsa", ".ssh/id_rsa"];
pub const GIT_CREDENTIALS: [&str; 2] = [".git-credentials", ".netrc"];

pub enum Remote {
    Folder(PathBuf),
    Web(Connection),
    Ssh(Connection),
}

/// Those of the repository that holds `folder`.
pub fn of_repository(folder: &Path) -> Vec<Remote> {
    let Some(root) = folder.ancestors().find(|it| it.join(".git/config").is_file()) else { return Vec::new() };
    let remote = |text: String| {
        let url = match text.split_once(':').filter(|(host, _)| !host.contains('/')) {
            None => return Some(Remote::Folder(root.join(text))),
            Some((_, rest)) if rest.starts_with("//") => Url::parse(&text).ok()?,
            Some((host, _)) => Url::parse(&format!("ssh://{host}")).ok()?,
        };
        match url.scheme() {
            "file" => url.to_file_path().ok().map(Remote::Folder),
            "ssh" => Some(Remote::Ssh(socket(url.host_str()?, url.port().unwrap_or(SSH_PORT)))),
            _ => web(&url).map(Remote::Web),
        }
    };
    settings(&root.join(".git/config"), &["url", "pushurl"]).into_iter().filter_map(remote).collect()
}

pub fn web(url: &Url) -> Option<Connection> {
    let address = Endpoint::new(url.host_str()?, url.port_or_known_default()?);
    ["http", "https"].contains(&url.scheme()).then_some(Connection { address, protocol: Some(Protocol::Http) })
}

pub fn socket(host: &str, port: u16) -> Connection {
    Connection { address: Endpoint::new(host, port), protocol: Some(Protocol::Other) }
}

pub fn ssh_identities(home: &Path) -> Vec<PathBuf> {
    let named = settings(&home.join(".ssh/config"), &["identityfile"]).into_iter();
    let named = named.filter_map(|file| Some(file.parse::<UserPath>().ok()?.resolve(home)));
    named.chain(USUAL_IDENTITIES.map(|file| home.join(file))).collect()
}

/// Both programs write `key value` or `key = value`.
fn settings(file: &Path, keys: &[&str]) -> Vec<String> {
    let text = fs::read_to_string(file).unwrap_or_default();
    let pairs = text.lines().filter_map(|line| line.trim().split_once([' ', '\t', '=']));
    let wanted = pairs.filter(|(key, _)| keys.contains(&&*key.to_lowercase()));
    wanted.map(|(_, value)| value.trim_matches([' ', '\t', '"', '=']).to_owned()).collect()
}
