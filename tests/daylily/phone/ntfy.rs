use std::{
    cell::Cell,
    io::{Read, Write},
    net::TcpStream,
};

use serde_json::Value;

use super::{break_sum, origins, summing, wait_until_only};
use crate::support::*;

const SERVE: &str = "serve --config empty.yml --listen-http 127.0.0.1:{port} --cache-file cache.db \
    --visitor-request-limit-exempt-hosts 127.0.0.1";

fn server(more: &str) -> Option<RealServer> {
    let server = RealServer::new("ntfy", &format!("{SERVE}{more}"))?;
    std::fs::write(server.folder.path().join("empty.yml"), "").unwrap();
    Some(server)
}

fn request(method: &str, url: &str, body: &str) -> String {
    let (address, path) = url.strip_prefix("http://").unwrap().split_once('/').unwrap();
    let (mut stream, mut response) = (TcpStream::connect(address).unwrap(), String::new());
    write!(stream, "{method} /{path} HTTP/1.0\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
    stream.read_to_string(&mut response).unwrap();
    assert!(response.starts_with("HTTP/1.0 200"), "{response}");
    response.split_once("\r\n\r\n").unwrap().1.to_owned()
}

/// What the app does with a topic.
struct App {
    topic: String,
    read: Cell<usize>,
}

impl App {
    fn set_up(world: &World, server: &RealServer) -> Self {
        let added = world.json(&["notify", "add", "ntfy", "--server", &format!("http://127.0.0.1:{}", server.port)]);
        Self { topic: text(&added["url"]), read: Cell::new(0) }
    }

    /// The next message, which must say this.
    #[track_caller]
    fn next(&self, words: &str) -> Value {
        let poll = || request("GET", &format!("{}/json?poll=1", self.topic), "");
        let line = wait_for(words, || poll().lines().nth(self.read.get()).map(str::to_owned));
        self.read.set(self.read.get() + 1);
        let message: Value = serde_json::from_str(&line).unwrap();
        assert_mentions(text(&message["message"]), words);
        message
    }
}

#[track_caller]
fn tap(message: &Value, label: &str) {
    let action = message["actions"].as_array().unwrap().iter().find(|action| action["label"] == label).unwrap();
    request("POST", &text(&action["url"]), &text(&action["body"]));
}

#[test]
fn a_repair_is_one_notice_and_its_button_works_once_also_after_an_outage() {
    let Some(mut server) = server("") else { return };
    server.start();
    let world = summing();
    let (app, daemon) = (App::set_up(&world, &server), world.start());
    let test = app.next("Press the button");
    break_sum(&world);
    let card = app.next("error: no cost column");
    ["Proposal p2", "Verdict: passed", "It changes procedure.toml"].iter().for_each(|it| assert_mentions(&card, it));
    assert_eq!(column(&card["actions"], "label"), ["Approve", "Reject"]);

    request("POST", &text(&card["actions"][0]["url"]), &"0".repeat(32));
    app.next("none of Daylily's buttons");
    wait_until_only(&world, 0);
    drop(daemon);
    request("POST", &text(&card["actions"][0]["url"]), "halt");
    tap(&card, "Approve");
    server.kill();
    let _daemon = world.start();
    wait_until("the outage to show", || text(&world.json(&["status"])["problems"]).contains("cannot be heard"));
    server.start();
    app.next("none of Daylily's buttons");
    app.next("Version 2 of sum is live");

    tap(&card, "Approve");
    app.next("changes nothing: p2 is already approved");
    tap(&card, "Reject");
    app.next("changes nothing: p2 is already approved");
    world.wait_until_idle();
    assert_eq!(world.read("out/sums"), "6.75\n6\n6.25\n");
    assert_eq!(origins(&world, "p1"), ["the approval came from this machine"]);
    assert_eq!(origins(&world, "p2"), ["the approval came from ntfy at 127.0.0.1"]);
    let status = world.json(&["status"]);
    assert!(status["halted_since"].is_null() && status["problems"] == serde_json::json!([]), "{status}");
    assert_eq!((world.notices().len(), column(&test["actions"], "body")), (1, vec!["test".to_owned()]));
}

#[test]
fn a_button_that_is_stale_or_has_expired_brings_a_new_one() {
    let Some(mut server) = server("") else { return };
    server.start();
    let mut world = crate::repairs::impatient(World::new());
    world.set_now("2027-03-10T09:00:00Z");
    world.install("job", "exit 3", "");
    let (app, daemon) = (App::set_up(&world, &server), world.start());
    tap(&app.next("Press the button"), "Test the buttons");
    app.next("The buttons work");
    world.run("failed", &["job"]);
    let first = app.next("Incident i1");
    world.run("failed", &["job"]);
    tap(&first, "Run what was missed");
    let second = app.next("i1 has changed since that button was sent");
    tap(&first, "Dismiss");
    assert!(app.next("was used already")["actions"].is_null());

    wait_until_only(&world, 0);
    daemon.stop();
    world.set_now("2027-03-11T10:00:00Z");
    // ntfy can lose what is published in the instant in which a subscription begins.
    tap(&second, "Dismiss");
    let _daemon = world.start();
    let third = app.next("has expired");
    assert_eq!((world.runs("job").len(), world.inbox("incident").len()), (2, 1));
    tap(&third, "Dismiss");
    app.next("Dismissed i1");
}

#[test]
fn a_server_that_would_refuse_the_buttons_is_not_set_up() {
    let Some(mut server) = server(" --auth-file users.db --auth-default-access deny-all") else { return };
    server.start();
    let world = World::new();
    let refusal = world.fails(1, &["notify", "add", "ntfy", "--server", &format!("http://127.0.0.1:{}", server.port)]);
    assert_mentions(refusal, "ntfy access everyone 'daylily-replies-*' write-only");
    assert!(!world.read("daylily/config.toml").contains("notify"));
}
