//! Changes made while the sensor was not running.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

use super::*;

#[test]
fn what_changed_meanwhile_is_told_once() {
    let disk = Disk::with(&["w/same", "w/edited", "w/d/gone", "w/old", "w/live"]);
    fs::write(disk.path("w").join(OsStr::from_bytes(b"\xff")), "").unwrap();
    let roots = [disk.root("w"), disk.root("w/d")];
    let mut watched = disk.resume(&roots);
    disk.rename("w/live", "w/d/live");
    watched.expect(&["moved w/live w/d/live"]);
    drop(watched);
    disk.write("w/edited", "second");
    disk.write("w/e/new", "");
    fs::remove_file(disk.path("w/d/gone")).unwrap();
    disk.rename("w/old", "w/d/renamed");
    disk.resume(&roots).expect(&[
        "modified w/edited",
        "created w/e/new",
        "removed w/d/gone",
        "moved w/old w/d/renamed",
    ]);
    disk.resume(&roots).expect(&[]);
}

#[test]
fn a_kill_between_two_reports_loses_and_repeats_nothing() {
    let disk = Disk::with(&[]);
    let roots = [disk.root("w")];
    disk.resume(&roots).expect(&[]);
    let mut expected: Vec<_> = (0..2100).map(|number| format!("created w/{number}")).collect();
    (0..2100).for_each(|number| fs::write(disk.path(format!("w/{number}")), "").unwrap());
    let mut seen: Vec<_> = (0..4).flat_map(|_| disk.resume(&roots).next()).collect();
    seen.sort();
    expected.sort();
    assert_eq!(seen, expected);
    let stored = &disk.1.borrow()[&disk.path("w")];
    assert!(stored.len() == 1 && stored[0].len() < 2100 * 24, "the deltas have outgrown the empty index");
}

#[test]
fn a_change_costs_a_small_record_and_a_damaged_one_means_a_first_time() {
    let disk = Disk::with(&["w/a"]);
    let roots = [disk.root("w")];
    disk.resume(&roots).expect(&[]);
    disk.write("w/b", "");
    disk.resume(&roots).expect(&["created w/b"]);
    disk.1.borrow_mut().entry(disk.path("w")).and_modify(|records| {
        assert_eq!(records[1].len(), 24);
        records[1][3] ^= 1;
    });
    disk.write("w/c", "");
    disk.resume(&roots).expect(&[]);
    disk.write("w/d", "");
    disk.resume(&roots).expect(&["created w/d"]);
}

#[test]
fn a_root_that_is_late_is_compared_when_it_comes() {
    for leaves_mount_point in [false, true] {
        let disk = Disk::with(&["w/a", "w/d/b"]);
        let roots = [disk.root("w")];
        disk.resume(&roots).expect(&[]);
        disk.rename("w", "away");
        disk.write("away/c", "");
        let (mut missing, mut back) = (vec![], vec!["created w/c"]);
        if leaves_mount_point {
            fs::create_dir(disk.path("w")).unwrap();
        } else {
            missing.push("w: the folder is missing");
            back.push("w: recovered");
        }
        disk.resume(&roots).expect(&missing);
        let mut watched = disk.resume(&roots);
        watched.expect(&missing);
        disk.rename("away", "w");
        watched.expect(&back);
    }
}

#[test]
fn a_late_root_with_no_records_tells_only_what_is_newer_than_the_start() {
    let disk = Disk::with(&["away/old"]);
    let written = fs::metadata(disk.path("away/old")).unwrap().modified().unwrap();
    while written.elapsed().unwrap_or_default() < Duration::from_millis(40) {
        thread::yield_now();
    }
    let mut watched = disk.resume(&[disk.root("late")]);
    disk.write("away/new", "");
    watched.expect(&["late: the folder is missing"]);
    disk.rename("away", "late");
    watched.expect(&["late: recovered", "created late/new"]);
}

#[test]
fn what_a_gitignore_stops_hiding_is_not_new_then_or_later() {
    let disk = Disk::with(&["w/a.log", "w/d/b.log", "w/target/debug/c"]);
    disk.write("w/.gitignore", "target\n*.log\n");
    let roots = [Root { ignore: Some(Vec::new()), ..disk.root("w") }];
    let mut watched = disk.resume(&roots);
    disk.put("w/.gitignore", "");
    watched.expect(&["modified w/.gitignore"]);
    drop(watched);
    disk.write("w/target/debug/c", "second");
    disk.resume(&roots).expect(&["modified w/target/debug/c"]);
}

#[test]
fn changed_rules_are_not_changed_files() {
    let disk = Disk::with(&["w/a.tmp", "w/b.txt", "w/target/c", "w/d/e/f", "w/env/g"]);
    disk.write("w/.gitignore", "target\n");
    disk.write("w/env/.gitignore", "*\n");
    let root = |depth, pattern: &str| [Root { depth, ignore: Some(vec![pattern.into()]), ..disk.root("w") }];
    disk.resume(&root(Some(2), "*.tmp")).expect(&[]);
    disk.write("w/.gitignore", "");
    fs::remove_file(disk.path("w/env/.gitignore")).unwrap();
    disk.write("w/new", "");
    disk.resume(&root(None, "*.txt")).expect(&["modified w/.gitignore", "created w/new"]);
    disk.write("w/target/h", "");
    disk.resume(&root(None, "*.txt")).expect(&["created w/target/h"]);
}
