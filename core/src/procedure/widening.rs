use std::path::Path;

use super::{Manifest, Socket, Writes};
use crate::{config::SecretSource, files::UserPath};

/// All that `new` may do and `old` may not, in words for the review. A first version is compared with the defaults.
pub fn widenings(old: Option<&Manifest>, new: &Manifest, home: &Path) -> Vec<String> {
    let defaults = Manifest::default();
    let old = old.unwrap_or(&defaults);
    let covers = |grants: &[UserPath], path: &UserPath| {
        grants.iter().any(|granted| path.resolve(home).starts_with(granted.resolve(home)))
    };
    let mut wider = Vec::new();
    if !new.sandbox {
        wider.push(
            "runs outside the sandbox (sandbox = false): it can do all that you can, with no undo or replay".into(),
        );
    }
    if new.writes == Writes::Direct && old.writes == Writes::Staged {
        wider.push("writes directly: a failed run's changes stay, and there is no undo".into());
    }
    let (had, has) = (&old.grants, &new.grants);
    let new_reads = has.read.iter().filter(|path| !covers(&had.read, path) && !covers(&had.write, path));
    wider.extend(new_reads.map(|path| format!("reads {path}")));
    wider.extend(has.write.iter().filter(|path| !covers(&had.write, path)).map(|path| format!("writes {path}")));
    let new_trigger = new.on.file.as_ref().filter(|pattern| old.on.file.as_ref() != Some(pattern));
    wider.extend(new_trigger.map(|pattern| format!("reads each file that matches {}", pattern.as_str())));
    wider.extend(added(&old.keep, &new.keep).map(|path| format!("writes {path} even when it fails")));
    wider.extend(added(&old.path, &new.path).map(|path| format!("runs programs from {path}")));
    // The folders on a run's PATH can be read.
    let new_path = new.env.get("PATH").filter(|path| old.env.get("PATH") != Some(path));
    wider.extend(new_path.map(|path| format!("reads the folders on a PATH of its own: {path}")));
    wider.extend(added(&had.services, &has.services).map(|name| format!("uses the service {name}")));
    wider.extend(added(&had.hosts, &has.hosts).map(|host| format!("connects to {host}")));
    wider.extend(added(&had.sockets, &has.sockets).map(|socket| match socket {
        Socket::SshAgent => "uses your SSH agent, and so all keys in it: no replay".to_owned(),
        Socket::SessionBus => "uses the session bus, through which it can start any program: no replay".to_owned(),
        _ => format!("talks to {socket}, unrecorded: no replay"),
    }));
    wider.extend(added(&had.secret_files, &has.secret_files).map(|path| format!("reads the secrets in {path}")));
    wider.extend((has.move_trigger && !had.move_trigger).then(|| "moves or deletes its trigger file".to_owned()));
    let new_secrets = new.secrets.iter().filter(|(name, source)| old.secrets.get(*name) != Some(source));
    wider.extend(new_secrets.map(|(name, source)| match source {
        SecretSource::Env(variable) => format!("holds the secret {name}, from Daylily's variable {variable}"),
        SecretSource::File(path) => format!("holds the secret {name}, from {path}"),
        SecretSource::Command(command) => format!("holds the secret {name}, from `{command}`, which runs unconfined"),
    }));
    let new_moves = new.moved.iter().filter(|(from, to)| old.moved.get(from) != Some(to));
    wider.extend(new_moves.map(|(from, to)| format!("sends requests for {from}, with their credential, to {to}")));

    let (had, has) = (old.limits(), new.limits());
    wider.extend(raised("timeout", had.timeout, has.timeout));
    wider.extend(raised("memory", had.memory, has.memory));
    wider.extend(raised("processes", had.processes, has.processes));
    wider.extend(raised("staged", had.staged, has.staged));
    wider.extend(raised("steps", had.steps, has.steps));
    wider
}

fn added<'a, T: PartialEq>(old: &'a [T], new: &'a [T]) -> impl Iterator<Item = &'a T> {
    new.iter().filter(|item| !old.contains(item))
}

fn raised<T: PartialOrd + std::fmt::Display>(limit: &str, old: T, new: T) -> Option<String> {
    (new > old).then(|| format!("{limit} is {new}, up from {old}"))
}
