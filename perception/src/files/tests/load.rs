use std::{collections::BTreeSet, env, process::Command};

use super::*;

#[test]
fn twenty_thousand_files_that_appear_while_the_caller_is_stuck_are_each_found_once() {
    let disk = Disk::with(&[]);
    // The sensor is stuck from the start, on its report of the missing root.
    let mut watched = disk.watch(&[disk.root("w"), disk.root("missing")]);
    let mut expected = vec!["missing: the folder is missing".to_owned()];
    for n in 0..20_000 {
        fs::write(disk.path(format!("w/{n}")), "").unwrap();
        expected.push(format!("created w/{n}"));
    }
    watched.expect(&expected.iter().map(String::as_str).collect::<Vec<_>>());
}

#[test]
fn the_reports_of_random_work_add_up_to_what_is_on_disk() {
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        let disk = Disk::with(&[]);
        let mut watched = disk.watch(&[disk.root("w")]);
        let mut believed = BTreeSet::new();
        for _ in 0..8 {
            (0..400).for_each(|_| do_something(&disk, &mut random));
            let on_disk: BTreeSet<_> = walkdir::WalkDir::new(disk.path("w"))
                .into_iter()
                .map(Result::unwrap)
                .filter(|entry| entry.file_type().is_file())
                .map(|entry| entry.path().strip_prefix(disk.0.path()).unwrap().display().to_string())
                .collect();
            watched.drain().iter().for_each(|line| apply(line, &mut believed));
            while believed != on_disk {
                watched.next().iter().for_each(|line| apply(line, &mut believed));
            }
        }
    }
}

/// Many of these fail, as a rename of nothing does, and that is fine.
fn do_something(disk: &Disk, random: &mut fastrand::Rng) {
    let mut path = || (0..random.usize(1..4)).fold(disk.path("w"), |path, _| path.join(random.u8(..3).to_string()));
    let (one, other) = (path(), path());
    let outcome = match random.u8(..9) {
        0..3 => fs::write(one, "text"),
        3..5 => fs::create_dir_all(one),
        5..7 => fs::rename(one, other),
        7 => fs::remove_file(one),
        _ => fs::remove_dir_all(one),
    };
    outcome.ok();
}

fn apply(line: &str, files: &mut BTreeSet<String>) {
    let is_possible = match line.split(' ').collect::<Vec<_>>()[..] {
        ["created", path] => files.insert(path.into()),
        ["modified", path] => files.contains(path),
        ["removed", path] => files.remove(path),
        ["moved", from, to] => files.remove(from) && files.insert(to.into()),
        _ => false,
    };
    assert!(is_possible, "{line} cannot follow {files:?}");
}

/// Runs itself again in a user namespace, which has a limit of its own that harms no other program.
#[test]
fn past_the_watch_limit_the_sensor_says_so_and_polls() {
    const INSIDE: &str = "DAYLILY_TEST_IN_NAMESPACE";
    if env::var_os(INSIDE).is_none() {
        let unshare = || {
            let mut command = Command::new("unshare");
            command.arg("--map-root-user").env(INSIDE, "1");
            command
        };
        let probe = unshare().args(["test", "-w", "/proc/sys/user/max_inotify_watches"]).output();
        if !probe.is_ok_and(|probe| probe.status.success()) {
            assert!(env::var_os("CI").is_none(), "CI must allow user namespaces");
            return eprintln!("skipped: user namespaces are not available");
        }
        let this_test = thread::current().name().unwrap().to_owned();
        let run = unshare().arg(env::current_exe().unwrap()).args(["--exact", &this_test]).output().unwrap();
        let output = String::from_utf8_lossy(&run.stdout);
        return assert!(output.contains("1 passed"), "{output}");
    }
    let set_limit = |watches: &str| fs::write("/proc/sys/user/max_inotify_watches", watches).unwrap();
    let disk = Disk::with(&["w/1/a", "w/2/a", "w/3/a", "w/4/a"]);
    set_limit("4");
    let mut watched = disk.watch(&[disk.root("w")]);
    let Ok((FileReport::Health(health), _)) = watched.reports.recv_timeout(GIVE_UP) else { panic!("no health report") };
    assert!(health.problem.unwrap().contains("sysctl fs.inotify.max_user_watches"));
    disk.put("w/4/a", "second");
    watched.expect(&["modified w/4/a"]);
    set_limit("100");
    watched.expect(&["w: recovered"]);
    disk.put("w/4/a", "third");
    watched.expect(&["modified w/4/a"]);
}
