//! A script's locks exclude other programs, and theirs exclude it.

use std::{
    fs::File,
    sync::{Arc, Mutex},
};

use super::WRITES_OUT;
use crate::support::*;

fn locked(world: &World) -> File {
    let file = File::open(world.path("out/lock")).unwrap();
    file.lock().unwrap();
    file
}

#[test]
fn nothing_is_written_while_another_program_holds_the_lock() {
    with_grants_of_each_size(|world| {
        world.write("out/lock", "");
        world.install("at-once", "flock -n ~/out/lock touch ~/out/new", WRITES_OUT);
        world.install("in-time", "exec 9> ~/out/lock; flock -w 0.2 9; touch ~/out/new", WRITES_OUT);
        let lock = locked(&world);
        world.run("failed", &["at-once"]);
        world.run("failed", &["in-time"]);
        assert!(!world.has("out/new"));
        lock.unlock().unwrap();
        world.run("done", &["at-once"]);

        let lock = locked(&world);
        assert_mentions(world.fails(1, &["undo", "t3"]), "~/out/lock");
        lock.unlock().unwrap();
        world.ok(&["undo", "t3"]);
    });
}

#[test]
fn a_script_keeps_its_lock_until_its_writes_have_landed() {
    if lacks(&["curl"]) {
        return;
    }
    with_grants_of_each_size(|world| {
        world.write("out/lock", "");
        let path = world.path("out/lock");
        let other = Server::start(move |_| http(200, "", &File::open(&path).unwrap().try_lock().is_ok().to_string()));
        world.add_service("other", &other);
        let script = "flock ~/out/lock touch ~/out/new; curl -s $OTHER_URL";
        world.install("job", script, &format!("{WRITES_OUT}\nservices = ['other']"));
        assert_eq!(world.run("done", &["job"])["stdout"], "false");
        File::open(world.path("out/lock")).unwrap().try_lock().unwrap();
    });
}

#[test]
fn what_the_holder_wrote_is_not_lost_to_a_script_that_waited() {
    if lacks(&["curl"]) {
        return;
    }
    with_grants_of_each_size(|world| {
        world.write("out/lock", "");
        world.write("out/count", "1");
        let (lock, count) = (Arc::new(Mutex::new(locked(&world))), world.path("out/count"));
        let holder = Server::start(move |_| {
            std::fs::write(&count, "20").and_then(|()| lock.lock().unwrap().unlock()).unwrap();
            http(200, "", "")
        });
        world.add_service("holder", &holder);
        let script = "curl -s $HOLDER_URL & flock ~/out/lock cp ~/out/count ~/out/seen; wait";
        world.install("job", script, &format!("{WRITES_OUT}\nservices = ['holder']"));
        let report = world.json(&["run", "job"]);
        match &*text(&report["state"]) {
            "done" => assert_eq!(world.read("out/seen"), "20"),
            _ => assert_mentions(&report["reasons"], "~/out/count was changed before the run got its lock"),
        }
    });
}

#[test]
fn a_lock_in_tmp_is_the_one_that_everyone_shares() {
    let Some(world) = World::in_mode(Mode::NAMESPACES) else { return };
    let lock = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    world.install("job", &format!("flock -n {} touch ~/out", lock.path().display()), WRITES_OUT);
    lock.as_file().lock().unwrap();
    world.run("failed", &["job"]);
    lock.as_file().unlock().unwrap();
    world.run("done", &["job"]);
}
