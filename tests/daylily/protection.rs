//! What holds for a procedure that cannot have every protection.

use crate::support::*;

/// For confined, undo, replay and expectations.
fn degrees(world: &World, name: &str) -> Vec<String> {
    let status = world.json(&["status"]);
    let procedure = status["procedures"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    for row in procedure["protection"].as_array().unwrap() {
        assert_eq!([row["reason"].is_null(), row["next_step"].is_null()], [row["holds"] == "yes"; 2], "{row}");
    }
    column(&procedure["protection"], "holds")
}

#[test]
fn status_says_what_holds_and_for_the_rest_why_not_and_what_to_do() {
    let world = World::new();
    world.sh("mkdir out large; cd large; seq 1001 | xargs touch");
    world.install("staged", "true", "");
    world.install("direct", "true", "writes = 'direct'\n[grants]\nwrite = ['~/out']");
    world.install("large", "true", "[grants]\nread = ['~/large']");
    world.install("free", "true", "sandbox = false");
    assert_eq!(degrees(&world, "staged"), ["yes", "yes", "not_yet", "not_yet"]);
    ["staged", "direct", "large", "free"].iter().for_each(|name| drop(world.run("done", &[name])));
    assert_eq!(degrees(&world, "staged"), ["yes", "yes", "yes", "not_yet"]);
    world.run("done", &["staged"]);
    assert_eq!(degrees(&world, "staged"), ["yes"; 4]);
    assert_eq!(degrees(&world, "direct"), ["yes", "no", "yes", "not_yet"]);
    assert_eq!(degrees(&world, "large"), ["yes", "yes", "partly", "not_yet"]);
    assert_eq!(degrees(&world, "free"), ["no"; 4]);
    let shown = world.ok(&["status", "--all"]);
    assert_mentions(&shown, "staged: confined, undo, replay, expectations");
    assert_mentions(&shown, "No undo: it has writes = \"direct\". Remove that line");
}

#[test]
fn the_daemons_status_follows_each_run_case_and_edit() {
    let world = World::new();
    world.install("job", "test ! -e ~/in/stop", "[grants]\nread = ['~/in']");
    world.sh("mkdir in daylily/procedures/job/empty");
    // Only a folder that has lain still for a while is remembered.
    let folder = world.path("daylily/procedures/job");
    wait_until("the folder to age", || folder.metadata().unwrap().modified().unwrap().elapsed().unwrap().as_secs() > 2);
    let _daemon = world.start();
    let field = |name: &str| world.json(&["status"])["procedures"][0][name].clone();
    assert_eq!(degrees(&world, "job")[2], "not_yet");
    world.run("done", &["job"]);
    assert_eq!([text(&field("health")), degrees(&world, "job").remove(2)], ["fine", "yes"]);
    world.ok(&["cases", "job", "--drop", "t1"]);
    assert_eq!(degrees(&world, "job")[2], "not_yet");
    world.write("in/stop", "");
    world.run("failed", &["job"]);
    assert_eq!(field("last_run")["state"], "failed");
    assert!(!field("remarks").to_string().contains("old version"));
    world.write("daylily/procedures/job/empty/new", "");
    assert_mentions(field("remarks"), "the old version (1) is running");
}

#[test]
fn a_job_that_uses_a_socket_has_everything_but_replay() {
    if lacks(&["curl"]) {
        return;
    }
    let (world, database) = (World::new(), Server::answering("rows"));
    let address = database.url().replace("http://", "").replace("/api", "");
    let grants = format!("[grants]\nwrite = ['~/dump']\nsockets = ['{address}']");
    world.install("dump", &format!("curl -s --noproxy '*' {address} >> ~/dump"), &grants);
    (0..2).for_each(|_| drop(world.run("done", &["dump"])));
    assert_eq!(degrees(&world, "dump"), ["yes", "yes", "no", "yes"]);
    assert_mentions(world.ok(&["status", "--all"]), "it is granted as a socket");
    world.ok(&["undo", "t2"]);
    assert_eq!(world.read("dump"), "rows");
}

fn beside_a_ban() -> World {
    let world = World::new();
    world.install("free", "echo syntaxes >> ~/ran", "sandbox = false\n[on]\nfile = '~/in/**'\nsettle = '0s'");
    world.ok(&["tell", "Never touch ~/taxes"]);
    world
}

#[test]
fn an_unrelated_ban_is_asked_about_once_for_each_version() {
    let world = beside_a_ban();
    assert_mentions(&world.run("waiting", &["free"])["reasons"], "never to touch ~/taxes");
    world.run("waiting", &["free"]);
    assert!(!world.has("ran"));
    let _daemon = world.start();
    world.approve(&world.inbox("approval")[0]);
    world.wait_for_runs("free", &["done"; 2]);
    world.run("done", &["free"]);

    world.ok(&["tell", "Never touch ~/in/private"]);
    assert_mentions(&world.run("waiting", &["free"])["reasons"], "never to touch ~/in/private");
    world.approve(&world.item("approval"));
    world.wait_for_runs("free", &["done"; 4]);
    assert_mentions(&world.run_on("failed", "free", "private/a", "")["reasons"], "never to touch ~/in/private");

    world.install("free", "true", "sandbox = false");
    world.run("waiting", &["free"]);
    world.install("free", "ls \"$HOME\"/taxes/2026", "sandbox = false");
    assert_mentions(&world.run("failed", &["free"])["reasons"], "never to touch ~/taxes");
}

#[test]
fn after_a_no_only_a_run_by_hand_asks_again() {
    let world = beside_a_ban();
    world.run("waiting", &["free"]);
    world.ok(&["reject", &text(&world.item("approval")["id"])]);
    world.write("in/a", "");
    let _daemon = world.start();
    world.wait_for_runs("free", &["cancelled", "failed"]);
    assert!(world.inbox("approval").is_empty() && !world.has("ran"));
    world.run("waiting", &["free"]);
}
