//! `tests/fixtures/store-N` is a store of format N, which every later version must open.

use std::path::Path;

use super::*;

#[test]
fn a_store_of_the_first_release_is_whole() {
    let (mut world, fixture) = (World::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/store-4"));
    world.set_now("2027-03-11T12:00:00Z");
    world.sh(&format!(
        "mkdir daylily/state; cd '{}'; cp -r blobs ~/daylily/state; cp preferences.md ~/daylily",
        fixture.display()
    ));
    world.store().execute_batch(&fs::read_to_string(fixture.join("daylily.sql")).unwrap()).unwrap();
    let cancelled = "INSERT INTO tasks SELECT 99, 0, 'other', json_set(body, '$.work.run.procedure', 'other',
        '$.id', 't99', '$.state', 'cancelled', '$.steps[#-1].text', 'cancelled: why: so') FROM tasks WHERE id = 1";
    world.store().execute_batch(cancelled).unwrap();

    let trace = world.json(&["trace", "t99"]);
    assert_eq!(
        [text(&trace["reason"]), column(&trace["steps"], "text").pop().unwrap()],
        ["why: so", "cancelled: why: so"]
    );
    assert_eq!(world.json(&["status"])["procedures"][0]["version"], 2);
    assert_eq!(world.runs("total"), ["done", "done", "failed"]);
    assert_eq!(column(&world.json(&["cases", "total"]), "pinned"), ["true", "false", "false"]);
    assert_eq!(world.json(&["trace", "t1"])["run"]["stdout"], "3\n");
    assert_eq!(world.item("incident")["subject"], "backup");
    let proposal = world.item("procedure");
    assert_eq!(column(&proposal["cases"], "outcome"), ["same", "same", "fixed"]);
    assert_mentions(&proposal["diff"], "+case $number in");
    assert_eq!((world.count("metric.sample"), world.count("tool.failed")), (2, 4));
    assert_mentions(world.ok(&["prefs", "history"]), "the nightly pass");
    assert_mentions(world.json(&["prefs"]), "short reports");
    assert_mentions(world.fails(1, &["trace", "t3"]), "no longer kept");

    world.emit(&[r#"{"kind":"metric.sample","subject":"queue","value":4}"#.into()]);
    assert_eq!(world.number("SELECT body ->> '$.state.seen' FROM facts WHERE kind = 'series'"), 3);

    world.ok(&["checkout", "total"]);
    assert_sound(&world);
    world.ok(&["backup", "saved"]);
    assert_eq!(world.run_on("done", "total", "new", "20\n22\n")["stdout"], "42\n");
    assert_mentions(world.ok(&["rollback", "total"]), "ersion 1");
}
