use std::{
    ffi::OsStr,
    fs::{File, Permissions},
    io::Write,
    os::unix::{
        ffi::OsStrExt,
        fs::{PermissionsExt, symlink},
    },
};

use daylily_signal_schema::Source;
use jiff::Timestamp;

use super::{scope::kernel_watches, *};

#[test]
fn each_step_of_a_files_life_is_one_change() {
    let disk = Disk::with(&["w/old"]);
    let mut watched = disk.watch(&[disk.root("w")]);
    let mut file = File::create(disk.path("w/a")).unwrap();
    (0..100).for_each(|_| file.write_all(b"piece").unwrap());
    drop(file);
    watched.expect(&["created w/a"]);
    disk.write("w/a", "second");
    watched.expect(&["modified w/a"]);
    disk.rename("w/a", "w/b");
    watched.expect(&["moved w/a w/b"]);
    fs::remove_file(disk.path("w/b")).unwrap();
    watched.expect(&["removed w/b"]);
}

#[test]
fn reading_and_chmod_report_nothing() {
    let disk = Disk::with(&["w/d/a"]);
    let mut watched = disk.watch(&[disk.root("w")]);
    fs::read(disk.path("w/d/a")).unwrap();
    File::options().write(true).open(disk.path("w/d/a")).unwrap();
    for name in ["w", "w/d", "w/d/a"] {
        fs::set_permissions(disk.path(name), Permissions::from_mode(0o700)).unwrap();
    }
    watched.expect(&[]);
}

#[test]
fn three_saves_by_rename_are_three_modifications() {
    let disk = Disk::with(&["w/a"]);
    let mut watched = disk.watch(&[disk.root("w")]);
    for text in ["one", "two", "six"] {
        let mut draft = File::create(disk.path("w/a.tmp")).unwrap();
        draft.write_all(text.as_bytes()).unwrap();
        disk.rename("w/a.tmp", "w/a");
        drop(draft);
        watched.expect(&["modified w/a"]);
    }
}

#[test]
fn a_download_that_replaces_its_placeholder_modifies_it_once() {
    let disk = Disk::with(&[]);
    let mut watched = disk.watch(&[disk.root("w")]);
    disk.write("w/a.zip", "");
    disk.write("w/a.zip.part", "half");
    watched.expect(&["created w/a.zip", "created w/a.zip.part"]);
    disk.write("w/a.zip.part", "half and half");
    watched.expect(&["modified w/a.zip.part"]);
    disk.rename("w/a.zip.part", "w/a.zip");
    watched.expect(&["modified w/a.zip", "removed w/a.zip.part"]);
}

#[test]
fn a_file_that_is_held_open_is_reported() {
    let disk = Disk::with(&[]);
    let mut watched = disk.watch(&[disk.root("w")]);
    let mut log = File::create(disk.path("w/log")).unwrap();
    watched.expect(&["created w/log"]);
    (0..100).for_each(|_| log.write_all(b"line\n").unwrap());
    watched.expect(&["modified w/log"]);
    drop(log);
    watched.expect(&[]);
}

#[test]
fn a_moved_folder_moves_its_files_and_stays_watched() {
    let disk = Disk::with(&["w/d/a", "w/d/e/b"]);
    let mut watched = disk.watch(&[disk.root("w")]);
    disk.rename("w/d", "w/n");
    watched.expect(&["moved w/d/a w/n/a", "moved w/d/e/b w/n/e/b"]);
    disk.write("w/n/e/b", "second");
    watched.expect(&["modified w/n/e/b"]);
    disk.rename("w/n", "outside/n");
    watched.expect(&["removed w/n/a", "removed w/n/e/b"]);
    disk.write("outside/n/e/b", "unseen");
    watched.expect(&[]);
    disk.rename("outside/n", "w/back");
    watched.expect(&["created w/back/a", "created w/back/e/b"]);
}

#[test]
fn a_folder_that_takes_the_name_of_a_moved_one_has_its_own_watch() {
    let disk = Disk::with(&["w/d/e/a", "outside/d/e/b"]);
    let mut watched = disk.watch(&[disk.root("w")]);
    disk.rename("w/d", "outside/old");
    disk.rename("outside/d", "w/d");
    watched.expect(&["removed w/d/e/a", "created w/d/e/b"]);
    disk.write("w/d/e/b", "second");
    watched.expect(&["modified w/d/e/b"]);
    assert!(!kernel_watches(&disk.path("outside/old/e")));
}

#[test]
fn a_file_that_lands_before_its_folders_watch_is_found() {
    let disk = Disk::with(&[]);
    let mut watched = disk.watch(&[disk.root("w")]);
    disk.put("w/x/y/z/a", "new");
    watched.expect(&["created w/x/y/z/a"]);
}

#[test]
fn a_reused_inode_is_not_a_move() {
    let disk = Disk::with(&["w/a"]);
    let mut watched = disk.watch(&[disk.root("w")]);
    watched.expect(&[]);
    fs::remove_file(disk.path("w/a")).unwrap();
    disk.write("w/b", "first");
    watched.expect(&["removed w/a", "created w/b"]);
}

#[test]
fn a_link_is_reported_and_not_followed() {
    let disk = Disk::with(&["outside/d/a"]);
    let mut watched = disk.watch(&[disk.root("w")]);
    symlink(disk.path("outside/d"), disk.path("w/link")).unwrap();
    watched.expect(&["created w/link"]);
    disk.write("outside/d/a", "second");
    watched.expect(&[]);
}

#[test]
fn a_name_that_is_not_utf8_keeps_its_bytes() {
    let disk = Disk::with(&[]);
    let watched = disk.watch(&[Root { ignore: Some(Vec::new()), ..disk.root("w") }]);
    let path = disk.path(OsStr::from_bytes(b"w/caf\xe9"));
    fs::write(&path, "").unwrap();
    let created = FileChange { path, change: Change::Created };
    assert!(created.signal(Timestamp::UNIX_EPOCH).subject.ends_with("w/caf\u{fffd}"));
    assert_eq!(watched.reports.recv_timeout(GIVE_UP), Ok((FileReport::Changed(vec![created]), Vec::new())));
}

#[test]
fn a_moves_signal_names_both_ends() {
    let moved = FileChange { path: "/w/b".into(), change: Change::Moved { from: "/w/a".into() } };
    let signal = moved.signal(Timestamp::UNIX_EPOCH);
    assert_eq!((signal.kind.as_str(), signal.source), ("file.moved", Source::Files));
    assert_eq!((signal.subject.as_str(), signal.text.as_str()), ("/w/b", "from /w/a"));
}
