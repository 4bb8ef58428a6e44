//! The ordinary settings of common tools, which every run gets without the credentials in them.
//!
//! A file that has no place for a credential is shown where it is. One that may hold some is copied to the stage
//! without them, and a variable leads its tool there.

use std::{
    fs::{self, DirBuilder},
    io,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use daylily_core::procedure::Manifest;
use daylily_signal_schema::redact;
use regex::Regex;

use crate::{
    Host,
    host::within,
    staging::{Stage, real_path, walk},
};

const FOLDER: &str = "/daylily/settings";
pub const GNUPG_HOME: &str = "/daylily/gnupg";

/// From the home. A folder is shown whole.
const SHOWN: &[&str] = &[
    ".config/git/ignore",
    ".config/git/attributes",
    ".config/ImageMagick",
    ".config/fontconfig",
    ".config/user-dirs.dirs",
    ".local/share/fonts",
    ".fonts",
    ".jq",
    ".sqliterc",
    ".psqlrc",
    ".python-version",
    ".tool-versions",
];
/// They name the user's servers, so only a run that may talk to one sees them.
const SSH: [&str; 2] = [".ssh/config", ".ssh/known_hosts"];

/// A variable, the copy's name, and the files from the home that it is made of.
const COPIED: &[(&str, &str, &[&str])] = &[
    ("GIT_CONFIG_GLOBAL", "gitconfig", &[".config/git/config", ".gitconfig"]),
    ("CURL_HOME", ".curlrc", &[".config/curlrc", ".curlrc"]),
    ("WGETRC", "wgetrc", &[".wgetrc"]),
    ("PIP_CONFIG_FILE", "pip.conf", &[".pip/pip.conf", ".config/pip/pip.conf"]),
];
/// Of `~/.gnupg`. The private keys are for a run that has that folder among its `secret_files`.
const PUBLIC_KEYS: [&str; 5] = ["pubring.kbx", "pubring.gpg", "trustdb.gpg", "common.conf", "public-keys.d"];
const MAX_INCLUDE_DEPTH: u8 = 4;

/// What a run reads where it is.
pub fn shown(host: &Host) -> Vec<PathBuf> {
    let (_, _, git_files) = COPIED[0];
    let git: String = git_files.iter().filter_map(|file| expanded(host, &host.home.join(file), 0)).collect();
    let named = git.lines().filter_map(|line| {
        let (key, value) = setting(line);
        ["excludesfile", "attributesfile", "hookspath", "template"].contains(&&*key).then_some(value)
    });
    let named = named.map(|value| path_in(value, &host.home, &host.home)).filter(|path| !host.home.starts_with(path));
    SHOWN.iter().map(|path| host.home.join(path)).chain(named).filter(|path| path.exists()).collect()
}

/// The same, of protected places.
pub fn shown_for_ssh(host: &Host, manifest: &Manifest) -> Vec<PathBuf> {
    let [config, known_hosts] = SSH.map(|file| host.home.join(file));
    let is_clean = |path: &PathBuf| fs::read_to_string(path).is_ok_and(|text| redact(&text) == text);
    match manifest.grants.sockets.is_empty() {
        true => Vec::new(),
        false => Some(config).filter(is_clean).into_iter().chain([known_hosts]).collect(),
    }
}

/// Whether a copy stands for it, so that a tool which only looks whether it is there needs no grant.
pub fn is_copied(path: &Path, home: &Path) -> bool {
    COPIED.iter().flat_map(|(.., files)| *files).any(|file| real_path(&home.join(file)) == path)
}

/// Makes the copies, and returns each variable with the path that it must hold.
pub fn copy(host: &Host, manifest: &Manifest, stage: &Stage) -> io::Result<Vec<(&'static str, PathBuf)>> {
    let grants = &manifest.grants;
    let granted = grants.read.iter().chain(&grants.write).chain(&grants.secret_files);
    let granted: Vec<_> = granted.map(|path| path.resolve(&host.home)).collect();
    let mut variables = vec![("GNUPGHOME", GNUPG_HOME.into())];
    for (variable, name, files) in COPIED {
        let files = || files.iter().map(|file| host.home.join(file));
        let text: String = files().filter_map(|file| expanded(host, &file, 0)).collect();
        if text.is_empty() || files().filter(|file| file.exists()).all(|file| within(&file, &granted)) {
            continue;
        }
        let copy = Path::new(FOLDER).join(name);
        fs::create_dir_all(stage.at(FOLDER))?;
        fs::write(stage.at(&copy), text)?;
        variables.push((variable, if variable.ends_with("_HOME") { FOLDER.into() } else { copy }));
    }
    let keyring = host.home.join(".gnupg");
    let has_keys = grants.secret_files.iter().any(|path| keyring.starts_with(path.resolve(&host.home)));
    copy_keyring(host, &keyring, has_keys && !host.withholds_secrets, &stage.at(GNUPG_HOME))?;
    variables.retain(|(variable, _)| !manifest.env.contains_key(*variable));
    Ok(variables)
}

/// GnuPG writes to its folder even to encrypt with a passphrase, so each run has one of its own.
fn copy_keyring(host: &Host, keyring: &Path, has_keys: bool, copy: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(copy)?;
    let parts = PUBLIC_KEYS.into_iter().chain(has_keys.then_some("private-keys-v1.d")).map(|part| keyring.join(part));
    for (path, found) in parts.flat_map(|part| walk(&part, &host.forbidden).collect::<Vec<_>>()) {
        let target = copy.join(path.strip_prefix(keyring).unwrap_or(&path));
        if found.is_dir() {
            DirBuilder::new().mode(0o700).create(target)?;
        } else if found.is_file() && !host.is_forbidden(&path) && path.extension().is_none_or(|it| it != "lock") {
            fs::copy(&path, target)?;
        }
    }
    let settings = fs::read_to_string(keyring.join("gpg.conf")).ok().filter(|_| !host.is_forbidden(keyring));
    settings.map_or(Ok(()), |text| fs::write(copy.join("gpg.conf"), without_credentials(&text)))
}

/// The file without its credentials, and with those that git's `[include]` names in their places.
fn expanded(host: &Host, file: &Path, depth: u8) -> Option<String> {
    let bytes = fs::read(file).ok().filter(|_| !within(&real_path(file), &host.protected()))?;
    let (mut text, mut section) = (String::new(), String::new());
    for line in without_credentials(&String::from_utf8_lossy(&bytes)).lines() {
        if line.trim_start().starts_with('[') {
            section = line.trim().to_owned();
        }
        match setting(line) {
            (key, value) if key == "path" && section.eq_ignore_ascii_case("[include]") => {
                let included = path_in(value, file.parent()?, &host.home);
                text.extend((depth < MAX_INCLUDE_DEPTH).then(|| expanded(host, &included, depth + 1)).flatten());
                text += "[include]\n";
            }
            // Whether this one applies is for git to say. A trial finds it, as any other file that the run reads.
            (key, value) if key == "path" && section.to_lowercase().starts_with("[includeif") => {
                text += &format!("path = {:?}\n", host.short(path_in(value, file.parent()?, &host.home)));
            }
            _ => text += &format!("{line}\n"),
        }
    }
    Some(text)
}

fn path_in(value: &str, folder: &Path, home: &Path) -> PathBuf {
    value.strip_prefix("~/").map_or_else(|| folder.join(value), |rest| home.join(rest))
}

/// A line's key, in lower case, and its value.
fn setting(line: &str) -> (String, &str) {
    let is_gap = |character: char| character.is_whitespace() || "=:".contains(character);
    let (key, value) = line.trim().split_once(is_gap).unwrap_or((line.trim(), ""));
    (key.to_lowercase(), value.trim_start_matches(is_gap).trim_matches('"'))
}

fn without_credentials(text: &str) -> String {
    static SECRET_KEY: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = "pass|token|secret|oauth|bearer|cookie|header|api.?key|^-[ubhe]|(^|-|_)(user|cert|pat|auth|key)$";
        Regex::new(pattern).expect("the pattern is a constant")
    });
    static USER_IN_URL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"((?:https?|socks\w*)://)[^/\s]*@").expect("the pattern is a constant"));
    // A comment may hold an old credential, and a continued line belongs to its first.
    let joined = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace("\\\n", "");
    let lines = joined.lines().filter(|line| !line.trim_start().starts_with(['#', ';']));
    let lines = lines.map(|line| USER_IN_URL.replace_all(line, "$1"));
    let is_clean = |line: &str| {
        let (key, value) = setting(line);
        let is_script = key == "helper" && value.starts_with('!');
        let has_password = key.ends_with("proxy") && value.contains('@');
        key.starts_with('[') || !(SECRET_KEY.is_match(&key) || is_script || has_password || redact(line) != line)
    };
    lines.filter(|line| is_clean(line)).map(|line| format!("{line}\n")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_stay_and_credentials_go() {
        let kept = "[user]\n\tname = Pat Passmore\n\temail = token@example.com\n\tsigningkey = 0A46\n\
            [url \"ssh://git@example.com/\"]\nuser-agent = \"mine\"\n--silent\n";
        assert_eq!(without_credentials(kept), kept);
        for line in [
            "\ttoken = S3CR3T",
            "extraHeader = \"AUTHORIZATION: x S3CR3T\"",
            "[url \"https://S3CR3T@example.com/\"]",
            "index-url = https://me:S3CR3T@example.com/simple",
            "helper = \"!f() { echo S3CR3T; }; f\"",
            "smtpPass = one \\\n S3CR3T",
            "# old: S3CR3T",
            "-u me:S3CR3T",
            "user = \"me:S3CR3T\"",
            "-H \"X-Own: S3CR3T\"",
            "proxy = me:S3CR3T@proxy:3128",
            "http_password=S3CR3T",
        ] {
            assert!(!without_credentials(line).contains("S3CR3T"), "{line}");
        }
    }
}
