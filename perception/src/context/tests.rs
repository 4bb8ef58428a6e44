use std::{
    fs::{self, OpenOptions},
    io::Write,
    sync::{Arc, Mutex},
    time::Duration,
};

use jiff::tz::TimeZone;
use tempfile::TempDir;

use super::*;

const DPKG: &str = "var/log/dpkg.log";

struct Rig {
    root: TempDir,
    uptime: Arc<Mutex<Uptime>>,
    context: Context,
    memory: Memory,
    now: Timestamp,
}

impl Rig {
    /// After a first look, at a machine that has a past.
    fn new() -> Self {
        let (root, uptime) = (TempDir::new().unwrap(), Arc::new(Mutex::new(Uptime::default())));
        let shared = Arc::clone(&uptime);
        let context = Context::with_uptime(root.path(), move || *shared.lock().unwrap());
        let now = "2027-03-10T09:01:00Z".parse().unwrap();
        let mut rig = Self { root, uptime, context, memory: Memory::default(), now };
        rig.append(DPKG, &install("ancient"));
        rig.boot("first", "6.1.0");
        assert_eq!(rig.look(), []);
        rig
    }

    fn path(&self, name: &str) -> PathBuf {
        let path = self.root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn append(&self, name: &str, text: &str) {
        OpenOptions::new().create(true).append(true).open(self.path(name)).unwrap().write_all(text.as_bytes()).unwrap();
    }

    fn boot(&self, id: &str, kernel: &str) {
        fs::write(self.path("proc/sys/kernel/random/boot_id"), id).unwrap();
        fs::write(self.path("proc/sys/kernel/osrelease"), format!("{kernel}\n")).unwrap();
    }

    fn pass(&mut self, awake: u64, asleep: u64) {
        let mut uptime = self.uptime.lock().unwrap();
        uptime.awake += Duration::from_secs(awake);
        uptime.total += Duration::from_secs(awake + asleep);
        self.now += Duration::from_secs(awake + asleep);
    }

    fn look(&mut self) -> Vec<Signal> {
        self.memory = serde_json::from_str(&serde_json::to_string(&self.memory).unwrap()).unwrap();
        self.context.look(&mut self.memory, self.now)
    }

    fn told(&mut self) -> Vec<String> {
        self.look().iter().map(|signal| format!("{} {}", signal.subject, signal.text)).collect()
    }
}

fn install(package: &str) -> String {
    format!("2027-03-10 09:00:00 install {package}:all <none> 1.2\n")
}

#[test]
fn memory_stays_the_same_while_nothing_happens() {
    let mut rig = Rig::new();
    let before = rig.memory.clone();
    rig.append(DPKG, "2027-03-10 09:00:00 install half:all <none> 1");
    rig.pass(3600, 0);
    assert_eq!((rig.look(), &rig.memory), (vec![], &before));
    rig.append(DPKG, ".2\n");
    let signals = rig.look();
    assert_eq!((signals[0].kind.as_str(), signals[0].text.as_str()), ("package.changed", "installed 1.2"));
    assert_eq!(TimeZone::system().to_datetime(signals[0].time).to_string(), "2027-03-10T09:00:00");
}

#[test]
fn dpkg_and_pacman_tell_each_change_in_one_line() {
    let mut rig = Rig::new();
    for line in [
        "upgrade python3:amd64 3.11.2 3.12.1",
        "status installed python3:amd64 3.12.1",
        "upgrade curl:amd64 8.10 8.9",
        "remove nano:amd64 7.2 <none>",
        "purge nano:amd64 7.2 <none>",
    ] {
        rig.append(DPKG, &format!("2027-03-10 09:00:00 {line}\n"));
    }
    let expected = ["python3 upgraded from 3.11.2 to 3.12.1", "curl downgraded from 8.10 to 8.9", "nano removed"];
    assert_eq!(rig.told(), expected);
    for line in
        ["[ALPM] upgraded git (2.1-1 -> 2.2-1)", "[ALPM-SCRIPTLET] installed x (1)", "[ALPM] reinstalled jq (1.7-1)"]
    {
        rig.append("var/log/pacman.log", &format!("[2027-03-10T10:00:00+0100] {line}\n"));
    }
    assert_eq!(rig.told(), ["git upgraded from 2.1-1 to 2.2-1", "jq reinstalled 1.7-1"]);
}

#[test]
fn the_halves_of_an_rpm_upgrade_are_joined_across_looks() {
    let mut rig = Rig::new();
    let dnf =
        |rig: &Rig, step| rig.append("var/log/dnf.rpm.log", &format!("2027-03-10T09:00:00+0000 SUBDEBUG {step}\n"));
    dnf(&rig, "Upgrade: git-core-2.2-1.fc40.x86_64");
    dnf(&rig, "Installed: jq-1.7-1.fc40.x86_64");
    assert_eq!(rig.told(), ["jq installed 1.7-1.fc40"]);
    dnf(&rig, "Upgraded: git-core-2.1-1.fc40.x86_64");
    assert_eq!(rig.told(), ["git-core upgraded from 2.1-1.fc40 to 2.2-1.fc40"]);

    for (action, name) in
        [("install", "git-0:2.2"), ("install", "jq-0:1.7"), ("uninstall", "git-0:2.1"), ("uninstall", "ed-0:1")]
    {
        let line =
            format!("2027-03-10T09:00:00+0000 [7] INFO RPM callback {action} start \"{name}-1.noarch\" total 9\n");
        rig.append("var/log/dnf5.log", &line);
    }
    assert_eq!(rig.told(), ["git upgraded from 2.1-1 to 2.2-1", "ed removed"]);
    assert_eq!(rig.look(), []);
    rig.pass(300, 0);
    assert_eq!(rig.told(), ["jq installed 1.7-1"]);
}

#[test]
fn rotation_loses_and_repeats_nothing_and_a_look_is_bounded() {
    for copies in [false, true] {
        let mut rig = Rig::new();
        rig.append(DPKG, &(0..2001).map(|number| install(&format!("p{number}"))).collect::<String>());
        if copies {
            fs::copy(rig.path(DPKG), rig.path("var/log/dpkg.log.1")).unwrap();
        } else {
            fs::rename(rig.path(DPKG), rig.path("var/log/dpkg.log.1")).unwrap();
        }
        fs::write(rig.path(DPKG), install("successor")).unwrap();
        assert_eq!(rig.look().len(), 2000);
        assert_eq!(rig.told(), ["p2000 installed 1.2", "successor installed 1.2"]);
        assert_eq!(rig.look(), []);
    }
}

#[test]
fn a_place_from_a_store_of_format_4_is_read_on_from() {
    for name in [DPKG, "var/log/dpkg.log.1"] {
        let (mut rig, past) = (Rig::new(), install("old").repeat(10));
        fs::write(rig.path(DPKG), "").unwrap();
        fs::write(rig.path(name), past.clone() + &install("new")).unwrap();
        let digest = &blake3::hash(&past.as_bytes()[past.len() - 256..]).to_hex()[..16];
        let place = serde_json::json!({"inode": 7, "offset": past.len(), "digest": digest});
        let log = serde_json::json!({"place": place, "arrivals": [], "last_step": rig.now});
        rig.memory = serde_json::from_value(serde_json::json!({"logs": {DPKG: log}})).unwrap();
        assert_eq!(rig.told(), ["new installed 1.2"]);
        assert_eq!(rig.look(), []);
    }
}

#[test]
fn a_reboot_is_dated_and_names_a_new_kernel() {
    let mut rig = Rig::new();
    let booted = rig.now;
    rig.pass(90, 0);
    rig.boot("second", "6.1.0");
    let signals = rig.look();
    assert_eq!(
        (signals[0].kind.as_str(), signals[0].text.as_str(), signals[0].time),
        ("system.rebooted", "rebooted", booted)
    );
    rig.boot("third", "6.2.0");
    assert_eq!(rig.told(), ["system rebooted, and the kernel changed from 6.1.0 to 6.2.0"]);
    assert_eq!(rig.look(), []);
}

#[test]
fn sleep_is_told_with_its_length() {
    let mut rig = Rig::new();
    let dozed = rig.now + Duration::from_secs(30);
    rig.pass(30, 5400);
    let [slept, woke] = &rig.look()[..] else { panic!("not two signals") };
    assert_eq!((slept.kind.as_str(), slept.time), ("system.slept", dozed));
    assert_eq!((woke.kind.as_str(), woke.time, woke.value), ("system.woke", rig.now, Some(5400.0)));
    assert_eq!(woke.text, "woke after 1h 30m asleep");
    rig.pass(30, 0);
    assert_eq!(rig.look(), []);
}

#[test]
fn a_clock_that_is_set_is_told_and_one_that_is_kept_right_is_not() {
    let mut rig = Rig::new();
    rig.now += Duration::from_secs(5400);
    assert_eq!(rig.told(), ["system the clock was put forward by 1h 30m"]);
    rig.now -= Duration::from_secs(120);
    assert_eq!(rig.told(), ["system the clock was put back by 2m"]);
    rig.now += Duration::from_secs(2);
    assert_eq!(rig.look(), []);
}

#[test]
fn the_real_machine_has_a_boot_and_no_news_at_first() {
    let mut memory = Memory::default();
    assert_eq!(Context::new(Path::new("/")).look(&mut memory, Timestamp::now()), []);
    assert!(memory.boot.is_some() && Uptime::now().awake > Duration::ZERO);
}
