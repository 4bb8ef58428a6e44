//! Starting, stopping, settings and the journal.

use crate::support::*;

#[test]
fn a_first_start_is_useful_and_there_is_only_one() {
    let world = World::new();
    world.sh("rm -r daylily");
    let mut daemon = world.start();
    assert!(daemon.output.any(|line| line.unwrap().contains("daylily demo")));
    wait_until("the gauges", || {
        ["cpu", "memory"]
            .iter()
            .all(|name| column(&world.json(&["status"])["gauges"], "name").contains(&name.to_string()))
    });
    assert_mentions(
        world.fails(1, &["start"]),
        &format!("already running for {} (process {})", world.shown("daylily"), daemon.id()),
    );
    assert_eq!(world.json(&["prefs"]), serde_json::json!([]));
    assert!(daemon.stop().success());
    assert_eq!(world.json(&["status"])["running"], false);
    assert_eq!(world.sh("stat -c %a daylily/state"), "700\n");
}

#[test]
fn without_daylily_home_the_xdg_folders_are_used() {
    let mut world = World::new();
    world.set_env("DAYLILY_HOME", "");
    world.ok(&["status"]);
    assert!(world.has(".config/daylily/preferences.md") && world.has(".local/state/daylily/daylily.db"));
}

#[test]
fn a_home_with_a_very_long_path_has_a_working_socket() {
    let mut world = World::new();
    world.set_env("DAYLILY_HOME", world.shown(&"long-name/".repeat(20)));
    let _daemon = world.start();
    assert_eq!(world.json(&["status"])["running"], true);
}

#[test]
fn commands_at_the_same_time_share_one_engine() {
    let world = World::new();
    world.sh(
        "for n in 1 2 3 4 5 6 7 8; do $DAYLILY tell --lasting \"Colour number $n of topic$n is mine\" & done; wait",
    );
    assert_eq!(world.json(&["status"])["day"]["notes_today"], 8);
}

#[test]
fn bad_configuration_names_the_file_the_line_and_the_fix() {
    let world = World::new();
    world.write("daylily/config.toml", "\n[[watch]]\npath = \"Downloads\"\n");
    assert_mentions(world.fails(2, &["start"]), "config.toml:3: `Downloads` must start with `~/` or `/`");
    world.write("daylily/config.toml", "\u{feff}timezone = 'UTC'\r\n");
    world.draft("job", "true", "timeout = 5");
    assert_mentions(
        world.fails(2, &["propose", "job"]),
        "job/procedure.toml:2: `5` is not a length of time; write it like \"30s\"",
    );
    assert_mentions(&world.json(&["status"])["problems"], "procedure.toml:2");
}

#[test]
fn a_broken_sensor_is_reported_and_the_rest_goes_on() {
    let world = World::new();
    world.write("here/old", "");
    world.configure("[[watch]]\npath = '~/away'\n[[watch]]\npath = '~/here'");
    let _daemon = world.start();
    wait_until("the report", || world.json(&["status"])["problems"].to_string().contains("~/away"));
    world.write("here/new", "");
    wait_until("the other folder's signal", || world.count("file.created") == 1);
    world.write("away/back", "");
    wait_until("recovery", || world.json(&["status"])["problems"] == serde_json::json!([]));
}

#[test]
fn changed_settings_are_taken_up_and_bad_ones_are_not() {
    let world = World::new();
    world.write("new/old", "");
    let _daemon = world.start();
    world.configure("[[watch]]\npath = '~/new'");
    assert_eq!(world.json(&["status"])["watching"][0], "~/new");
    world.configure("nonsense");
    wait_until("the complaint", || world.log().contains("the earlier settings stay"));
    world.write("new/file", "");
    world.edit("daylily/config.toml", "nonsense", "");
    wait_until("the signal", || world.count("file.created") == 1);
}

#[test]
fn an_altered_or_shortened_journal_does_not_verify() {
    for tampering in [
        "UPDATE journal SET event = 'x' WHERE seq = 2",
        "DELETE FROM journal WHERE seq = 2",
        "DELETE FROM journal WHERE seq > 1",
    ] {
        let world = World::new();
        world.install("job", "true", "");
        world.ok(&["audit", "verify"]);
        world.store().execute(tampering, []).unwrap();
        world.fails(1, &["audit", "verify"]);
        assert_eq!(world.json(&["audit", "verify"])["broken_at"], 2);
        assert_mentions(world.json(&["doctor"]), "daylily restore BACKUP");
    }
}
