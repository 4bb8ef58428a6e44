use super::*;

fn night_of(world: &mut World, date: &str) {
    world.set_now(&format!("{date}T12:00:00Z"));
    world.ok(&["consolidate"]);
}

/// Only days on which Daylily runs count in full.
fn nights_from(world: &mut World, first: &str, days: usize) {
    let dates = first.parse::<jiff::civil::Date>().unwrap().series(jiff::Span::new().days(1));
    dates.take(days).for_each(|date| night_of(world, &date.to_string()));
}

fn state_bytes(world: &World) -> u64 {
    files_under(world.path("daylily/state")).iter().map(|file| file.metadata().unwrap().len()).sum()
}

fn with_remover() -> World {
    let mut world = World::new();
    world.set_now("2030-01-01T12:00:00Z");
    world.write("bin/keep", "");
    world.install("remove", "rm ~/bin/x", "[grants]\nwrite = ['~/bin']");
    world
}

#[test]
fn a_deleted_file_is_kept_for_the_undo_period_and_no_longer() {
    let mut world = with_remover();
    for (task, content) in [("t1", "first-bassoon"), ("t2", "second-bassoon")] {
        world.write("bin/x", content);
        world.run("done", &["remove"]);
        world.ok(&["cases", "remove", "--drop", task]);
    }
    nights_from(&mut world, "2030-01-02", 29);
    world.ok(&["undo", "t2"]);
    assert_eq!(world.read("bin/x"), "second-bassoon");
    world.sh("rm bin/x");

    nights_from(&mut world, "2030-01-31", 2);
    assert_gone(&world, "first-bassoon");
    assert_mentions(world.fails(1, &["undo", "t1"]), "it ended on 2030-01-01, and files are kept for 30 days");
    world.configure("[store]\nundo = '60d'");
    assert_mentions(world.fails(1, &["undo", "t1"]), "no longer kept");
    assert_sound(&world);
}

#[test]
fn a_clock_that_jumps_ahead_while_daylily_is_down_ages_nothing_away() {
    let mut world = with_remover();
    for task in ["t1", "t2"] {
        world.write("bin/x", task);
        world.run("done", &["remove"]);
        world.ok(&["cases", "remove", "--drop", task]);
    }
    world.emit_one("note.taken", "recent");
    for date in ["2030-02-15", "2032-01-01", "2038-01-01"] {
        world.set_now(&format!("{date}T12:00:00Z"));
        let daemon = world.start();
        world.ok(&["consolidate"]);
        daemon.stop();
    }
    world.ok(&["undo", "t2"]);
    world.sh("grep t2 bin/x; rm bin/x");

    night_of(&mut world, "2030-01-02");
    world.ok(&["undo", "t1"]);
    assert_eq!((world.read("bin/x"), world.count("note.taken")), ("t1".into(), 1));
}

#[test]
fn old_history_goes_and_what_is_promised_stays() {
    let mut world = World::new();
    world.set_now("2030-01-01T12:00:00Z");
    world.install("show", "cat \"$DAYLILY_FILE\"", "[on]\nfile = '~/in/*'");
    world.install("later", "true", "[requires]\ncommands = ['no-such-program']");
    for file in ["a", "b", "c"] {
        world.run_on("done", "show", file, file);
    }
    world.run("waiting", &["later"]);
    world.ok(&["task", "pause", "t4"]);
    world.ok(&["cases", "show", "--pin", "t1"]);
    world.ok(&["cases", "show", "--drop", "t2"]);
    world.emit_one("note.taken", "ancient");
    world.ok(&["tell", "--lasting", "I prefer short reports"]);
    night_of(&mut world, "2030-01-02");
    let history = world.json(&["prefs", "history"]);

    nights_from(&mut world, "2031-06-01", 32);
    assert_eq!(column(&world.json(&["tasks"]), "id")[..3], ["t1", "t3", "t4"]);
    assert_eq!(world.count("note.taken"), 0);
    assert_eq!(world.json(&["prefs", "history"])[0], history[0]);
    assert!(world.number("SELECT min(seq) FROM journal") > 10);
    world.ok(&["try", "show", "--case", "t1"]);
    world.ok(&["run", "show", "--existing"]);
    assert_eq!(world.runs("show").len(), 2, "a file whose run was dropped is not run on again");
    assert_sound(&world);

    world.store().execute("DELETE FROM journal WHERE seq = (SELECT min(seq) FROM journal)", []).unwrap();
    world.fails(1, &["audit", "verify"]);
}

#[test]
fn past_the_cap_the_oldest_goes_first_and_the_space_comes_back() {
    let world = with_remover();
    world.configure("[store]\ncap = '1MiB'");
    world.write("bin/x", "precious");
    world.run("done", &["remove"]);
    let (padding, daemon) = ("word ".repeat(400), world.start());
    let line = |n: usize| {
        let time = format!("2030-01-01T{:02}:{:02}:{:02}Z", n / 3600, n / 60 % 60, n % 60);
        format!(r#"{{"kind":"note.taken","subject":"s{n}","text":"{padding}","time":"{time}"}}"#)
    };
    world.emit(&(0..1500).map(line).collect::<Vec<_>>());
    wait_until("the store to shrink", || world.number("SELECT count(*) FROM signals") < 500);
    daemon.stop();
    assert!(state_bytes(&world) <= 1 << 20, "{}", state_bytes(&world));
    let kept = column(&world.json(&["signals"]), "subject");
    assert!(kept.contains(&"s1499".into()) && !kept.contains(&"s0".into()), "{kept:?}");
    assert_eq!(world.notices(), [] as [String; 0]);
    world.ok(&["undo", "t1"]);
    assert_sound(&world);
}

#[test]
fn a_cap_that_cannot_be_met_is_told_once_and_breaks_no_promise() {
    let mut world = with_remover();
    world.configure("[store]\ncap = '1MiB'");
    world.write("bin/x", &"x".repeat(2 << 20));
    world.run("done", &["remove"]);
    night_of(&mut world, "2030-01-02");
    night_of(&mut world, "2030-01-03");
    let notices = world.notices();
    assert_eq!(notices.len(), 1, "{notices:?}");
    assert_mentions(&notices[0], "over its cap of 1MiB. 2.0MiB of that is files that must stay");
    world.ok(&["undo", "t1"]);
    assert_eq!(world.read("bin/x").len(), 2 << 20);

    nights_from(&mut world, "2030-01-04", 31);
    assert!(state_bytes(&world) <= 1 << 20);
    assert_sound(&world);
}

#[test]
fn a_series_keeps_its_latest_points() {
    let mut world = World::new();
    world.set_now("2030-01-01T12:00:00Z");
    let sample = |series| format!(r#"{{"kind":"metric.sample","subject":"{series}","value":1}}"#);
    world.emit(&[sample("rare"), sample("busy")]);
    let earlier = "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 20050)
        INSERT INTO signals SELECT NULL, fingerprint, first_ms - i, last_ms - i, 1, 1, body, kind FROM signals, n WHERE id = 2";
    world.store().execute(earlier, []).unwrap();
    night_of(&mut world, "2030-01-02");
    assert_eq!(world.number("SELECT count(*) FROM signals WHERE kind = 'metric.sample'"), 20_001);
    assert_eq!(world.number("SELECT count(*) FROM signals WHERE id <= 3"), 3);
}
