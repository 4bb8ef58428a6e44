use std::{os::unix::fs::symlink, sync::mpsc::RecvTimeoutError};

use super::*;

#[test]
fn an_added_root_reports_all_its_files_and_one_that_stays_reports_none() {
    let disk = Disk::with(&["w/a", "w/d/b", "other/c"]);
    let mut watched = disk.watch(&[disk.root("w")]);
    watched.set_roots(&[disk.root("w"), disk.root("w/d"), disk.root("other")]);
    watched.expect(&["created w/d/b", "created other/c"]);
    watched.set_roots(&[disk.root("w/d")]);
    watched.expect(&[]);
    ["w/a", "w/d/b", "other/c"].iter().for_each(|name| disk.write(name, "second"));
    watched.expect(&["modified w/d/b"]);
}

#[test]
fn a_root_that_is_not_waited_for_is_said_to_be_armed_and_then_watched() {
    let disk = Disk::with(&["w/a", "w/d/b"]);
    let (sender, reports) = mpsc::sync_channel(0);
    let report = move |report| drop(sender.send((report, Vec::new())));
    let sensor =
        FileSensor::start(disk.fenced(&[disk.root("away")]), vec![disk.root("w")], Vec::new(), report).unwrap();
    let mut watched = Watched { disk: &disk, sensor, reports, fences: 0 };
    assert_eq!([watched.next(), watched.next()].concat(), ["away: the folder is missing", "armed"]);
    disk.write("w/d/b", "second");
    watched.expect(&["modified w/d/b"]);
}

#[test]
fn a_missing_root_is_watched_once_it_appears() {
    let disk = Disk::with(&["outside/y/z/a"]);
    let mut watched = disk.watch(&[disk.root("x/y/z")]);
    watched.expect(&["x/y/z: the folder is missing"]);
    fs::create_dir(disk.path("x")).unwrap();
    disk.rename("outside/y", "x/y");
    watched.expect(&["x/y/z: recovered", "created x/y/z/a"]);
}

#[test]
fn a_root_that_is_removed_comes_back() {
    let disk = Disk::with(&["w/d/a"]);
    let mut watched = disk.watch(&[disk.root("w")]);
    fs::remove_dir_all(disk.path("w")).unwrap();
    watched.expect(&["w: the folder is missing", "removed w/d/a"]);
    disk.put("w/d/a", "new");
    watched.expect(&["w: recovered", "created w/d/a"]);
}

#[test]
fn renaming_a_root_or_a_folder_above_it_is_noticed() {
    let disk = Disk::with(&["w/x/y/a"]);
    let mut watched = disk.watch(&[disk.root("w/x/y")]);
    for folder in ["w/x/y", "w/x", "w", "w"] {
        disk.rename(folder, "away");
        watched.expect(&["w/x/y: the folder is missing", "removed w/x/y/a"]);
        disk.rename("away", folder);
        watched.expect(&["w/x/y: recovered", "created w/x/y/a"]);
    }
}

#[test]
fn a_root_that_is_a_link_keeps_its_name_and_follows_the_link() {
    let disk = Disk::with(&["other/b"]);
    symlink(disk.path("w"), disk.path("link")).unwrap();
    let mut watched = disk.watch(&[disk.root("link")]);
    disk.write("w/a", "new");
    watched.expect(&["created link/a"]);
    symlink(disk.path("other"), disk.path("next")).unwrap();
    disk.rename("next", "link");
    watched.expect(&["removed link/a", "created link/b"]);
    disk.write("other/b", "second");
    watched.expect(&["modified link/b"]);
}

#[test]
fn two_paths_to_one_folder_each_hear_of_it_and_one_outlasts_the_other() {
    let disk = Disk::with(&["w/d/a"]);
    symlink(disk.path("w"), disk.path("link")).unwrap();
    let mut watched = disk.watch(&[disk.root("w"), disk.root("link")]);
    disk.write("w/d/a", "second");
    watched.expect(&["modified link/d/a", "modified w/d/a"]);
    watched.set_roots(&[disk.root("link")]);
    watched.expect(&[]);
    disk.rename("w/d/a", "w/b");
    watched.expect(&["moved link/d/a link/b"]);
}

#[test]
fn a_root_that_is_a_file_is_a_fault_until_it_is_dropped() {
    let disk = Disk::with(&["w/a"]);
    let mut watched = disk.watch(&[disk.root("w/a")]);
    watched.expect(&["w/a: this is not a folder"]);
    watched.set_roots(&[]);
    watched.expect(&["w/a: recovered"]);
}

#[test]
fn dropping_the_sensor_ends_its_thread() {
    let disk = Disk::with(&[]);
    let Watched { sensor, reports, .. } = disk.watch(&[disk.root("w")]);
    drop(sensor);
    assert_eq!(reports.recv_timeout(GIVE_UP), Err(RecvTimeoutError::Disconnected));
}
