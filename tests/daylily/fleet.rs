//! Several daemons on a real NATS server.

mod relay;

use serde_json::{Value, json};

use self::relay::Relay;
use crate::{page, phone::origins, support::*};

fn nats(more: &str) -> Option<RealServer> {
    RealServer::new("nats-server", &format!("--addr 127.0.0.1 --port {{port}} --jetstream --store_dir data{more}"))
}

/// Returns the fleet's key.
fn init(world: &World, url: &str, more: &[&str]) -> String {
    text(&world.json(&[&["fleet", "init", url], more].concat())["key"])
}

fn joined(url: &str, key: &str, name: &str, more: &[&str]) -> World {
    let world = World::in_mode(Mode::OLD_KERNEL).unwrap();
    world.write("key", key);
    world.ok(&[&["fleet", "join", url, "--machine", name, "--secret-file", "key"], more].concat());
    world
}

/// Proposes a procedure that adds a line to `~/out/NAME`, and waits until `viewer` sees it as `id`.
fn propose(owner: &World, name: &str, viewer: &World, id: &str) {
    owner.write("out/.keep", "");
    owner.draft(name, &format!("echo ran >> ~/out/{name}"), "[grants]\nwrite = ['~/out']");
    owner.ok(&["propose", name]);
    wait_until(id, || waiting(viewer).iter().any(|it| it == id));
}

fn waiting(world: &World) -> Vec<String> {
    column(&world.json(&["review", "--fleet"]), "id")
}

fn status(world: &World) -> Value {
    world.json(&["status", "--fleet"])
}

fn wait_until_all_is_taken(world: &World) {
    wait_until("the decisions to be taken", || status(world)["sent"] == json!([]));
}

#[test]
fn a_decision_takes_effect_once_whatever_is_killed_or_cut() {
    let Some(mut server) = nats("") else { return };
    server.start();
    let (url, relay, nas) = (format!("nats://127.0.0.1:{}", server.port), Relay::to(server.port), World::new());
    let key = init(&nas, &url, &["--machine", "nas"]);
    let (laptop, desk) = (joined(&relay.url(), &key, "laptop", &[]), joined(&url, &key, "desk", &[]));
    let (mut on_nas, mut on_laptop, on_desk) = (nas.start(), laptop.start(), desk.start());

    propose(&nas, "one", &laptop, "nas:p1");
    let shown = laptop.ok(&["review", "NAS:p1"]);
    ["+echo ran >> ~/out/one", "writes ~/out", "daylily approve nas:p1"]
        .iter()
        .for_each(|it| assert_mentions(&shown, it));
    assert_mentions(laptop.ok(&["approve", "nas:p1"]), "Version 1 of one is live");
    assert_mentions(desk.fails(1, &["reject", "nas:p1"]), "not among what waits on nas");
    assert_eq!(column(&status(&laptop)["machines"], "name"), ["laptop", "desk", "nas"]);

    // The owner is away, two machines decide, and both they and the server are killed.
    propose(&nas, "two", &laptop, "nas:p2");
    drop(on_nas);
    std::thread::scope(|scope| {
        for world in [&laptop, &desk] {
            scope.spawn(|| assert_mentions(world.ok(&["approve", "nas:p2"]), "waits, because nas is away"));
        }
    });
    assert_mentions(laptop.ok(&["review", "--fleet"]), "your approval waits for nas");
    assert_mentions(laptop.fails(1, &["reject", "nas:p2"]), "on its way to nas already");
    drop((on_laptop, on_desk));
    server.kill();
    server.start();
    on_nas = nas.start();
    wait_until("the approval", || nas.inbox("procedure").is_empty());
    on_laptop = laptop.start();
    // This one has no daemon.
    [&laptop, &desk].into_iter().for_each(wait_until_all_is_taken);
    let mut told = [laptop.notices(), desk.notices()].concat();
    told.sort();
    assert_mentions(&told[0], "nas did not take your approval of nas:p2: p2 is already approved");
    assert_eq!((told.len(), &*told[1]), (2, "nas took your approval of nas:p2. Version 1 of two is live."));

    // The link is cut, and the server loses all that it had.
    propose(&nas, "three", &laptop, "nas:p3");
    relay.set_cut(true);
    assert_mentions(laptop.ok(&["reject", "nas:p3"]), "the server is out of reach");
    assert_eq!(column(&status(&laptop)["machines"], "presence"), ["here", "unknown", "unknown"]);
    laptop.install("own", "true", "");
    laptop.run("done", &["own"]);
    server.kill();
    std::fs::remove_dir_all(server.folder.path().join("data")).unwrap();
    server.start();
    relay.set_cut(false);
    wait_until_all_is_taken(&laptop);

    assert_eq!(origins(&nas, "p1"), ["the approval came from the machine laptop"]);
    assert_eq!(origins(&nas, "p2").len(), 1);
    assert_eq!(origins(&nas, "p3"), ["the rejection came from the machine laptop"]);
    assert_eq!(waiting(&laptop), [""; 0]);
    drop((on_nas, on_laptop));
}

#[test]
fn a_decision_is_bound_to_what_was_shown_and_the_server_can_neither_read_nor_replay_it() {
    let Some(mut server) = nats("") else { return };
    server.start();
    let (relay, nas) = (Relay::to(server.port), crate::repairs::impatient(World::new()));
    let key = init(&nas, &relay.url(), &["--machine", "nas"]);
    let laptop = joined(&relay.url(), &key, "laptop", &[]);
    let (on_nas, on_laptop) = (nas.start(), laptop.start());
    nas.install("private-job", "exit 3", "");
    nas.run("failed", &["private-job"]);
    wait_until("the incident", || waiting(&laptop) == ["nas:i1"]);

    // It changes after it was shown, while the others cannot hear of that.
    on_nas.stop();
    nas.run("failed", &["private-job"]);
    relay.set_cut(true);
    laptop.ok(&["approve", "nas:i1"]);
    relay.set_cut(false);
    let _on_nas = nas.start();
    wait_until("the outcome", || !laptop.notices().is_empty());
    assert_mentions(&laptop.notices()[0], "i1 has changed since it was shown");
    assert_mentions(laptop.fails(1, &["approve", "nas:i1"]), "has changed since it was shown");
    assert_eq!(nas.runs("private-job").len(), 2);

    laptop.ok(&["review", "nas:i1"]);
    assert_mentions(laptop.ok(&["approve", "nas:i1"]), "Closed i1");
    wait_until("the next incident", || waiting(&laptop) == ["nas:i2"]);
    let carried = relay.carried();
    for word in ["private-job", "laptop", "approve", &key] {
        assert!(!carried.windows(word.len()).any(|bytes| bytes == word.as_bytes()), "{word}");
    }
    relay.publish_again_with_forgeries();
    assert_eq!(waiting(&laptop), ["nas:i2"]);
    // This order, from the page, is behind all of those in the queue.
    let url = page::url_of(&on_laptop.url, "/fleet");
    let shown = page::get(&url);
    assert_mentions(&shown, "Incident nas:i2");
    let content = shown.split_once("name=\"content\" value=\"").unwrap().1.split('"').next().unwrap();
    let dismiss = |content: &str| page::post(&url, &format!("action=reject_in_fleet&id=nas:i2&content={content}"));
    assert_mentions(dismiss(&"0".repeat(64)), "has changed since it was shown");
    assert_mentions(dismiss(content), "Dismissed i2");
    assert_eq!((nas.runs("private-job").len(), origins(&nas, "i1").len(), laptop.notices().len()), (3, 1, 1));
}

#[test]
fn a_silent_server_is_one_notice_and_a_sleeping_laptop_is_none() {
    let Some(mut server) = nats("") else { return };
    server.start();
    let (url, nas) = (format!("nats://127.0.0.1:{}", server.port), World::new());
    let key = init(&nas, &url, &["--machine", "nas", "--always-on"]);
    let [laptop, one, two] = ["laptop", "one", "two"].map(|name| joined(&url, &key, name, &["--sleeps"]));
    let [on_nas, on_laptop, _on_one, _on_two] = [&nas, &laptop, &one, &two].map(|world| {
        world.configure("heartbeat = '2s'");
        world.start()
    });
    for world in [&one, &two] {
        wait_until("all to be seen", || column(&status(world)["machines"], "name").len() == 4);
    }
    drop((on_laptop, on_nas));
    for world in [&one, &two] {
        wait_until("the incident", || !world.inbox("incident").is_empty());
        assert_eq!(world.item("incident")["subject"], "nas");
    }
    assert_eq!(column(&status(&one)["machines"], "presence"), ["here", "away", "silent", "present"]);
    let told = [one.notices(), two.notices()].concat();
    assert!(matches!(&told[..], [notice] if notice.contains("nas has been silent since")), "{told:?}");

    let _on_nas = nas.start();
    [&one, &two].iter().for_each(|world| wait_until("it to close", || world.inbox("incident").is_empty()));
    one.ok(&["fleet", "remove", "laptop"]);
    assert_eq!(column(&status(&two)["machines"], "name"), ["two", "nas", "one"]);
}

#[test]
fn joining_needs_the_servers_login_its_authority_the_key_and_a_free_name() {
    let Some(mut server) = nats(" --user ada --pass p@ss --tls --tlscert cert.pem --tlskey key.pem") else { return };
    if lacks(&["openssl"]) {
        return;
    }
    let (nas, other) = (World::new(), World::new());
    let folder = server.folder.path().display().to_string();
    nas.sh(&format!(
        "cd {folder}; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem \
         -subj /CN=nats -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    ));
    server.start();
    let (url, ca) = (format!("tls://ada:p%40ss@127.0.0.1:{}", server.port), format!("{folder}/cert.pem"));
    let key = init(&nas, &url, &["--machine", "nas", "--tls-ca", &ca]);
    let config = nas.read("daylily/config.toml");
    assert!(!config.contains(&key) && !config.contains("p%40ss") && !config.contains("p@ss"), "{config}");
    let _daemon = nas.start();
    wait_until("its summary", || status(&nas)["problem"].is_null());

    other.write("key", &key);
    other.write("wrong", &format!("{}=", "A".repeat(43)));
    let join = |url: &str, name, key, more: &[&str]| {
        other.fails(1, &[&["fleet", "join", url, "--machine", name, "--secret-file", key], more].concat())
    };
    assert_mentions(join(&url, "other", "key", &[]), "certificate");
    assert_mentions(join(&url.replace("p%40ss", "no"), "other", "key", &["--tls-ca", &ca]), "authorization");
    assert_mentions(join(&url, "other", "wrong", &["--tls-ca", &ca]), "no fleet with this key");
    assert_mentions(join(&url, "nas", "key", &["--tls-ca", &ca]), "has a machine named nas");
    assert_mentions(other.fails(2, &["status", "--fleet"]), "in no fleet");
}
