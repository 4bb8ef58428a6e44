use std::os::unix::fs::{MetadataExt, symlink};

use super::*;

fn ignoring(root: Root, patterns: &[&str]) -> Root {
    Root { ignore: Some(patterns.iter().map(|pattern| pattern.to_string()).collect()), ..root }
}

pub(super) fn kernel_watches(folder: &Path) -> bool {
    let folder = fs::metadata(folder).unwrap();
    let descriptors = fs::read_dir("/proc/self/fdinfo").unwrap();
    let mut details = descriptors.filter_map(|descriptor| fs::read_to_string(descriptor.ok()?.path()).ok());
    details.any(|text| text.contains(&format!(" ino:{:x} ", folder.ino())))
}

#[test]
fn depth_counts_from_the_files_directly_inside() {
    let disk = Disk::with(&[]);
    let mut watched = disk.watch(&[Root { depth: Some(2), ..disk.root("w") }]);
    ["w/d/e/c", "w/d/b", "w/a"].iter().for_each(|name| disk.put(name, "new"));
    watched.expect(&["created w/a", "created w/d/b"]);
}

#[test]
fn clutter_patterns_and_gitignore_files_apply_only_when_asked_for() {
    let skipped = [".git/HEAD", ".a.swp", "a~", "#a#", "b.bak", "target/debug/x", "a.log", "src/b.log"];
    let kept = ["a.swf", "src/target/x", "src/keep.log"];
    for ignore in [true, false] {
        let disk = Disk::with(&[]);
        disk.write("w/.gitignore", "/target\n*.log\n");
        disk.write("w/src/.gitignore", "!keep.log\n");
        let mut watched = disk.watch(&[if ignore { ignoring(disk.root("w"), &["*.bak"]) } else { disk.root("w") }]);
        skipped.iter().chain(&kept).for_each(|name| disk.put(&format!("w/{name}"), "new"));
        let reported = kept.iter().chain(skipped.iter().filter(|_| !ignore));
        let expected: Vec<_> = reported.map(|name| format!("created w/{name}")).collect();
        watched.expect(&expected.iter().map(String::as_str).collect::<Vec<_>>());
    }
}

#[test]
fn an_edited_gitignore_takes_effect_and_frees_the_watches() {
    let disk = Disk::with(&["w/target/debug/x"]);
    let mut watched = disk.watch(&[ignoring(disk.root("w"), &[])]);
    assert!(kernel_watches(&disk.path("w/target/debug")));
    disk.put("w/.gitignore", "target/\n");
    watched.expect(&["created w/.gitignore"]);
    assert!(!kernel_watches(&disk.path("w/target/debug")));
    disk.write("w/target/debug/x", "second");
    watched.expect(&[]);
}

#[test]
fn a_bad_pattern_is_named_and_the_others_hold() {
    let disk = Disk::with(&[]);
    let mut watched = disk.watch(&[ignoring(disk.root("w"), &["[z-a]", "*.bak"])]);
    disk.write("w/a.bak", "new");
    watched.expect(&["w: an ignore pattern has no effect until it is corrected"]);
}

#[test]
fn a_gitignore_past_the_limit_is_named_until_it_is_shorter() {
    let disk = Disk::with(&["w/d/.gitignore"]);
    disk.write("w/d/.gitignore", &"#".repeat((256 << 10) + 1));
    let Watched { sensor: _sensor, reports, .. } = disk.watch(&[ignoring(disk.root("w"), &[])]);
    let next_problem = || {
        let reports = std::iter::from_fn(|| reports.recv_timeout(GIVE_UP).ok());
        let mut problems =
            reports.filter_map(|(it, _)| if let FileReport::Health(it) = it { Some(it.problem) } else { None });
        problems.next().unwrap()
    };
    assert!(
        next_problem().unwrap().ends_with("w/d/.gitignore is larger than the limit of 256 KiB, so it has no effect")
    );
    disk.write("w/d/.gitignore", "*.bak");
    assert_eq!(next_problem(), None);
}

#[test]
fn daylilys_own_files_are_left_out_however_they_are_reached() {
    let disk = Disk::with(&["w/state/db"]);
    symlink(disk.path("w"), disk.path("link")).unwrap();
    let roots = [disk.root("link"), disk.root("w/state")];
    let mut watched = disk.watch_excluding(&roots, vec![disk.path("w/state"), disk.path("w/later")]);
    ["w/state/db", "w/later/db", "w/.daylily-1", "w/stately"].iter().for_each(|name| disk.put(name, "new"));
    watched.expect(&["created link/stately"]);
    assert!(!kernel_watches(&disk.path("w/state")));
}

#[test]
fn overlapping_roots_report_once_whatever_any_of_them_wants() {
    let disk = Disk::with(&["w/d/old", "w/skip/in/old"]);
    let roots = [ignoring(disk.root("w"), &["skip"]), disk.root("w/d"), disk.root("w/d"), disk.root("w/skip/in")];
    let mut watched = disk.watch(&roots);
    ["w/d/a", "w/d/a~", "w/a~", "w/skip/a", "w/skip/in/a"].iter().for_each(|name| disk.write(name, "new"));
    watched.expect(&["created w/d/a", "created w/d/a~", "created w/skip/in/a"]);
    disk.rename("w/d/old", "w/skip/in/moved");
    watched.expect(&["moved w/d/old w/skip/in/moved"]);
}
