//! One line of a package manager's log.

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};

use super::version;

pub struct Entry<'a> {
    pub time: Timestamp,
    pub package: &'a str,
    pub step: Step<'a>,
}

pub enum Step<'a> {
    /// A whole change, in words.
    Done(String),
    /// RPM puts the new version in first, and takes the old one out later.
    Arrived { arch: &'a str, version: &'a str },
    /// `alone` is whether this is a removal, should nothing have arrived.
    Left { arch: &'a str, version: &'a str, alone: bool },
}

pub(super) fn installed(version: &str) -> String {
    format!("installed {version}")
}

pub(super) fn replaced(verb: &str, from: &str, to: &str) -> String {
    if from == to { format!("reinstalled {to}") } else { format!("{verb} from {from} to {to}") }
}

pub(super) fn removed() -> String {
    "removed".to_owned()
}

/// `2027-03-10 09:00:00 upgrade python3:amd64 3.11.2 3.12.1`, in local time. A downgrade is an `upgrade` too.
pub fn dpkg(line: &str) -> Option<Entry<'_>> {
    let [date, time, action, package, from, to] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
    let text = match action {
        "install" => installed(to),
        "upgrade" => replaced(version::verb(from, to), from, to),
        "remove" => removed(),
        _ => return None,
    };
    let time = TimeZone::system().to_timestamp(format!("{date}T{time}").parse::<DateTime>().ok()?).ok()?;
    Some(Entry { time, package: package.split(':').next()?, step: Step::Done(text) })
}

/// `[2027-03-10T09:00:00+0100] [ALPM] upgraded python (3.11.2-1 -> 3.12.1-1)`
pub fn pacman(line: &str) -> Option<Entry<'_>> {
    let (time, rest) = line.strip_prefix('[')?.split_once("] [ALPM] ")?;
    let (action, rest) = rest.split_once(' ')?;
    let (package, versions) = rest.strip_suffix(')')?.split_once(" (")?;
    let (from, to) = versions.split_once(" -> ").unwrap_or((versions, versions));
    let text = match action {
        "installed" => installed(to),
        "upgraded" | "downgraded" | "reinstalled" => replaced(action, from, to),
        "removed" => removed(),
        _ => return None,
    };
    Some(Entry { time: time.parse().ok()?, package, step: Step::Done(text) })
}

/// `2027-03-10T09:00:00+0100 SUBDEBUG Upgrade: python3-3.12.1-1.fc40.x86_64`. `Upgraded:` names the old version.
pub fn dnf(line: &str) -> Option<Entry<'_>> {
    let [time, _, action, name] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
    let (package, version, arch) = rpm_name(name)?;
    let step = match action {
        "Installed:" | "Obsolete:" => Step::Done(installed(version)),
        "Erase:" | "Obsoleted:" => Step::Done(removed()),
        "Upgrade:" | "Downgrade:" | "Reinstall:" => Step::Arrived { arch, version },
        "Upgraded:" | "Downgraded:" | "Reinstalled:" => Step::Left { arch, version, alone: false },
        _ => return None,
    };
    Some(Entry { time: time.parse().ok()?, package, step })
}

/// `2027-03-10T09:00:00+0000 [71] INFO RPM callback install start "python3-0:3.12.1-1.fc41.x86_64" total 31`
pub fn dnf5(line: &str) -> Option<Entry<'_>> {
    let (head, rest) = line.split_once("] INFO RPM callback ")?;
    let (action, rest) = rest.split_once(" start \"")?;
    let (package, version, arch) = rpm_name(rest.split('"').next()?)?;
    let step = match action {
        "install" => Step::Arrived { arch, version },
        "uninstall" => Step::Left { arch, version, alone: true },
        _ => return None,
    };
    Some(Entry { time: head.split(' ').next()?.parse().ok()?, package, step })
}

/// Splits `name-epoch:version-release.arch` into the name, the whole version and the architecture.
fn rpm_name(full: &str) -> Option<(&str, &str, &str)> {
    let (rest, arch) = full.rsplit_once('.')?;
    let (dash, _) = rest.rmatch_indices('-').nth(1)?;
    Some((&rest[..dash], rest[dash + 1..].trim_start_matches("0:"), arch))
}
