//! Files that come, go and are rotated.

use super::{
    super::{follower::MAX_FILES, pattern::Pattern},
    *,
};

#[test]
fn a_renamed_log_is_read_on_beside_its_successor() {
    let mut rig = Rig::started();
    rig.rename("app.log", "app.log.1");
    rig.append("app.log", joined(&numbered("new", 2)));
    assert_eq!(rig.texts(2), numbered("new", 2));
    rig.append("app.log.1", joined(&numbered("old", 3)));
    assert_eq!(rig.drain_texts("app.log.1"), numbered("old", 3));
    assert_eq!(rig.drain("app.log"), []);
}

#[test]
fn a_log_truncated_and_refilled_between_two_reads_is_read_from_its_start() {
    let mut rig = Rig::started();
    rig.append("app.log", joined(&numbered("first", 10)));
    assert_eq!(rig.texts(10).len(), 10);
    // One write over the old bytes: the sensor has no chance to see the file short.
    let mut file = OpenOptions::new().write(true).open(rig.path("app.log")).unwrap();
    file.write_all(joined(&numbered("second", 100)).as_bytes()).unwrap();
    assert_eq!(rig.drain_texts("app.log"), numbered("second", 100));
}

#[test]
fn a_truncated_log_is_read_from_its_start() {
    let mut rig = Rig::started();
    fs::write(rig.path("app.log"), "ERROR a\n").unwrap();
    assert_eq!(rig.texts(1), ["ERROR a"]);
}

#[test]
fn rotation_while_stopped_loses_and_repeats_nothing() {
    let by_copy = |rig: &Rig| {
        fs::copy(rig.path("app.log"), rig.path("app.log.1")).unwrap();
        fs::write(rig.path("app.log"), "").unwrap();
    };
    for rotate in [|rig: &Rig| rig.rename("app.log", "app.log.1"), by_copy] {
        let mut rig = Rig::started();
        rig.append("app.log", "ERROR seen\n");
        assert_eq!(rig.texts(1), ["ERROR seen"]);
        rig.stop();
        rig.append("app.log", "ERROR missed\nINFO rotating\n");
        rotate(&rig);
        rig.append("app.log", "ERROR successor\n");
        rig.start();
        assert_eq!(rig.drain_texts("app.log"), ["ERROR missed", "ERROR successor"]);
    }
}

#[test]
fn a_log_is_read_from_its_start_whenever_its_folder_appears() {
    let mut rig = Rig::new("later/app.log");
    rig.start();
    for text in ["ERROR first life", "ERROR second life"] {
        fs::create_dir(rig.path("later")).unwrap();
        rig.append("later/app.log", format!("{text}\n"));
        assert_eq!(rig.drain_texts("later/app.log"), [text]);
        fs::remove_dir_all(rig.path("later")).unwrap();
    }
}

#[test]
fn a_glob_follows_old_files_from_their_end_and_new_ones_from_their_start() {
    let mut rig = Rig::new("job-*.log");
    rig.append("job-old.log", "ERROR from before\n");
    rig.start();
    rig.append("other.log", "ERROR elsewhere\n");
    rig.append("job-new.log", "ERROR lost 1 row\n");
    let first = rig.drain("job-new.log");
    rig.rename("job-new.log", "job-done.log");
    rig.append("job-next.log", "ERROR lost 2 row\n");
    let second = rig.drain("job-next.log");
    assert_eq!((first.len(), second.len()), (1, 1));
    assert_eq!(first[0].fingerprint, second[0].fingerprint);
}

#[test]
fn a_file_that_a_glob_passed_over_does_not_bring_back_old_errors() {
    let mut rig = Rig::new("*.log");
    for day in 0..=MAX_FILES {
        rig.append(&format!("{day}.log"), "ERROR from before\n");
    }
    fs::File::open(rig.path("0.log")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    rig.start();
    fs::remove_file(rig.path("1.log")).unwrap();
    assert_eq!(rig.drain("2.log"), []);
    assert_eq!(rig.drain("0.log"), []);
}

#[test]
fn a_link_is_followed_to_another_folder() {
    let mut rig = Rig::new("app.log");
    fs::create_dir(rig.path("real")).unwrap();
    std::os::unix::fs::symlink(rig.path("real/out"), rig.path("app.log")).unwrap();
    rig.start();
    for text in ["ERROR one", "ERROR two"] {
        rig.append("real/out", format!("{text}\n"));
        assert_eq!(rig.texts(1), [text]);
    }
}

#[test]
fn trouble_and_recovery_are_each_reported() {
    let mut rig = Rig::new("app.log");
    fs::create_dir(rig.path("app.log")).unwrap();
    rig.start();
    assert!(rig.next_problem().unwrap().contains("not a regular file"));
    fs::remove_dir(rig.path("app.log")).unwrap();
    assert!(rig.next_problem().unwrap().starts_with("no file matches this path; correct it"));
    rig.append("app.log", "");
    assert_eq!(rig.next_problem(), None);
}

#[test]
fn a_log_that_was_rotated_away_is_no_trouble() {
    for restarts in [false, true] {
        let mut rig = Rig::started();
        rig.rename("app.log", "app.log.1");
        rig.append("app.log.1", "ERROR late\n");
        assert_eq!(rig.texts(1), ["ERROR late"]);
        if restarts {
            rig.stop();
            rig.rename("app.log.1", "app.log.1.gz");
            rig.position = None;
            rig.start();
            assert!(!Pattern::new(&rig.path("app")).has_rotated_file());
            assert!(Pattern::new(&rig.path("*.log")).has_rotated_file());
        }
        assert_eq!(rig.drain("app.log"), []);
        assert_eq!(rig.problems, []);
    }
}

#[test]
fn a_glob_may_stand_for_folders() {
    for glob in ["runs/*/out/train.log", "runs/**/train.log", "r*/?/out/*.log"] {
        let mut rig = Rig::new(glob);
        fs::create_dir_all(rig.path("runs/a/out")).unwrap();
        rig.append("runs/a/out/train.log", "ERROR from before\n");
        rig.start();
        assert_eq!(rig.drain("runs/a/out/train.log"), []);
        fs::create_dir_all(rig.path("runs/b/out")).unwrap();
        rig.append("runs/b/out/notes.txt", "ERROR elsewhere\n");
        rig.append("runs/b/out/train.log", "ERROR new run\n");
        assert_eq!(rig.drain_texts("runs/b/out/train.log"), ["ERROR new run"], "{glob}");
        rig.stop();
        rig.append("runs/b/out/train.log", "ERROR missed\n");
        rig.start();
        assert_eq!(rig.drain_texts("runs/b/out/train.log"), ["ERROR missed"], "{glob}");
    }
}

#[test]
fn a_flood_comes_in_bounded_batches_and_survives_a_restart() {
    let mut rig = Rig::started();
    let lines = numbered("row", 2500);
    rig.append("app.log", joined(&lines));
    let mut texts = rig.texts(1);
    rig.stop();
    rig.start();
    texts.extend(rig.drain_texts("app.log"));
    assert_eq!(texts, lines);
}

#[test]
fn dropping_the_sensor_ends_its_thread() {
    let mut rig = Rig::started();
    assert_eq!(rig.next_batch(), []);
    let (reports, sensor) = rig.running.take().unwrap();
    drop(sensor);
    assert_eq!(reports.recv_timeout(PATIENCE).unwrap_err(), RecvTimeoutError::Disconnected);
}
