//! Notices, from a procedure's words to each channel.

use std::sync::{
    Arc,
    atomic::{AtomicU16, Ordering},
};

use serde_json::Value;

use crate::support::*;

const KEY: &str = "whsec_c2lnbmluZyBrZXkgb2YgYSB0ZXN0";

/// With the procedures `backup` and `rent`, which pass on what is in a file.
fn with_channel(channel: &str) -> World {
    let mut world = World::new();
    world.set_now("2027-03-10T12:00:00Z");
    world.set_env("KEY", KEY);
    world.write("words/said", "");
    for name in ["backup", "rent"] {
        world.install(name, "cat ~/words/said > $DAYLILY_NOTICE", "grants.read = ['~/words']");
    }
    world.configure(&format!("[[notify]]\n{channel}"));
    world
}

fn with_webhook(server: &Server) -> World {
    with_channel(&format!("by = 'webhook'\nurl = '{}'\nsecret_env = 'KEY'", server.url()))
}

fn say(world: &World, procedure: &str, words: &str) {
    world.write("words/said", words);
    world.run("done", &[procedure]);
}

/// It answers with whatever status the test has set.
fn receiver(status: u16, headers: &'static str) -> (Server, Arc<AtomicU16>) {
    let status = Arc::new(AtomicU16::new(status));
    let read = status.clone();
    (Server::start(move |_| http(read.load(Ordering::SeqCst), headers, "")), status)
}

fn header<'a>(request: &'a str, name: &str) -> &'a str {
    request.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap()
}

fn body(request: &str) -> &str {
    request.split_once("\r\n\r\n").unwrap().1
}

/// One field of each letter that a webhook got.
fn letters(server: &Server, field: &str) -> Vec<String> {
    let field = |request: &String| text(&serde_json::from_str::<Value>(body(request)).unwrap()["data"][field]);
    server.received().iter().map(field).collect()
}

/// Without a daemon, a command delivers what is due before it ends.
fn look_at(world: &mut World, time: &str) -> String {
    world.set_now(time);
    world.ok(&["status"])
}

#[test]
fn the_desktop_gets_text_and_not_markup() {
    if lacks(&["dbus-daemon"]) {
        return;
    }
    let (mut world, bus) = (with_channel("by = 'desktop'"), SessionBus::start());
    world.set_env("DBUS_SESSION_BUS_ADDRESS", &bus.address);
    let notifications = bus.serve_notifications();
    say(&world, "rent", r#"--help <b>"due"</b> & late\n"#);
    let (application, _, _, title, body, ..) = notifications.try_recv().unwrap();
    assert_eq!(
        [application, title, body],
        ["Daylily", "Daylily: rent", r#"--help &lt;b&gt;"due"&lt;/b&gt; &amp; late\n"#]
    );
}

#[test]
fn a_notice_waits_until_the_desktop_has_a_service_for_it() {
    if lacks(&["dbus-daemon"]) {
        return;
    }
    let (mut world, bus) = (with_channel("by = 'desktop'"), SessionBus::start());
    world.set_env("DBUS_SESSION_BUS_ADDRESS", &bus.address);
    say(&world, "rent", "due");
    assert_mentions(world.ok(&["status"]), "it needs a desktop session");
    let notifications = bus.serve_notifications();
    look_at(&mut world, "2027-03-10T13:00:00Z");
    let (_, _, _, title, ..) = notifications.try_recv().unwrap();
    assert_eq!(title, "Daylily: rent");
}

#[test]
fn ntfy_gets_a_title_a_text_and_its_token() {
    let server = Server::answering("");
    let world = with_channel(&format!("by = 'ntfy'\nurl = '{}'\nsecret_env = 'KEY'", server.url()));
    let _daemon = world.start();
    say(&world, "rent", "Miete fällig");
    let request = wait_for("the notice", || server.received().pop());
    assert!(request.starts_with("POST /api "), "{request}");
    assert_eq!((header(&request, "title"), body(&request)), ("Daylily: rent", "Miete fällig"));
    assert_eq!(header(&request, "authorization"), format!("Bearer {KEY}"));
}

#[test]
fn a_webhooks_signature_verifies() {
    if lacks(&["python3"]) {
        return;
    }
    let server = Server::answering("");
    let world = with_webhook(&server);
    say(&world, "rent", "It is \"due\"");
    assert_eq!(letters(&server, "text"), ["It is \"due\""]);
    let request = &server.received()[0];
    let signed = [header(request, "webhook-id"), header(request, "webhook-timestamp"), body(request)].join(".");
    world.write("signed", &signed);
    let signature = world.sh(r#"python3 -c "
import base64, hmac
print('v1,' + base64.b64encode(hmac.digest(b'signing key of a test', open('signed', 'rb').read(), 'sha256')).decode())""#);
    assert_eq!(header(request, "webhook-signature"), signature.trim());
}

#[test]
fn a_command_gets_text_only_as_variables_and_no_secret() {
    let world = with_channel(
        r#"by = 'command'
        command = 'printf "%s|" "$DAYLILY_TITLE" "$DAYLILY_TEXT" "$KEY" >> got'"#,
    );
    world.configure("[services.bank]\nurl = 'http://127.0.0.1'\nheader = 'X: {secret}'\nsecret_env = 'KEY'");
    let words = r#"$(touch a) `touch b`"; touch c; '; touch d #"#;
    say(&world, "rent", words);
    assert_eq!(world.read("got"), format!("Daylily: rent|{words}||"));
    assert_eq!(world.sh("ls"), "daylily\ngot\nwords\n");
}

#[test]
fn a_failed_delivery_is_shown_survives_a_crash_and_waits_as_long_as_it_was_asked_to() {
    let (server, status) = receiver(429, "retry-after: 3600\r\n");
    let mut world = with_webhook(&server);
    world.configure("[[notify]]\nby = 'command'\ncommand = 'echo $DAYLILY_TEXT >> got'");
    let daemon = world.start();
    say(&world, "rent", "first");
    wait_until("the failure to show", || {
        world.ok(&["status"]).contains("answered 429 Too Many Requests; 1 notice will")
    });
    assert_mentions(world.ok(&["notices"]), "first (not delivered yet)");
    world.fails(1, &["doctor"]);
    drop(daemon);

    status.store(200, Ordering::SeqCst);
    world.set_now("2027-03-10T12:50:00Z");
    say(&world, "rent", "second");
    assert_eq!((server.received().len(), &*world.read("got")), (1, "first\nsecond\n"));

    look_at(&mut world, "2027-03-10T13:10:00Z");
    assert_eq!(letters(&server, "text"), ["first", "first", "second"]);
    let ids = letters(&server, "id");
    assert!(ids[0] == ids[1] && ids[1] != ids[2], "{ids:?}");
    assert_mentions(world.ok(&["status"]), "Nothing needs you");
    assert_eq!(world.read("got"), "first\nsecond\n");
}

#[test]
fn a_letter_that_was_under_way_at_a_crash_comes_again_as_it_was() {
    let mut world = with_channel(
        "by = 'command'\ncommand = 'echo $DAYLILY_NOTICE_ID $DAYLILY_TEXT >> got; test -e quick || sleep 600'",
    );
    let daemon = world.start();
    say(&world, "rent", "first");
    wait_until("the attempt", || world.read("got").ends_with("first\n"));
    say(&world, "rent", "second");
    drop(daemon);
    world.write("quick", "");
    look_at(&mut world, "2027-03-10T13:00:00Z");
    let got = world.read("got");
    assert!(matches!(got.lines().collect::<Vec<_>>()[..], [a, b, c] if a == b && c.ends_with(" second")), "{got}");
}

#[test]
fn a_running_daemon_tries_again_by_itself() {
    let world = with_channel("by = 'command'\ncommand = 'echo $DAYLILY_TEXT >> got; test $(wc -l < got) = 2'");
    let _daemon = world.start();
    say(&world, "rent", "due");
    wait_until("the second attempt", || world.read("got") == "due\ndue\n");
}

#[test]
fn an_outage_ends_in_a_digest_and_after_a_week_in_giving_up() {
    let (server, status) = receiver(500, "");
    let mut world = with_webhook(&server);
    for hour in 13..19 {
        world.set_now(&format!("2027-03-10T{hour}:00:00Z"));
        say(&world, "rent", &format!("at {hour}"));
    }
    status.store(200, Ordering::SeqCst);
    let failed = server.received().len();
    look_at(&mut world, "2027-03-10T20:00:00Z");
    assert_eq!(
        letters(&server, "text")[failed..],
        ["at 13", "at 14", "at 15", "rent: at 16\nrent: at 17\nrent: at 18"]
    );

    status.store(500, Ordering::SeqCst);
    say(&world, "rent", "lost");
    look_at(&mut world, "2027-03-18T20:00:00Z");
    assert_mentions(world.ok(&["notices"]), "lost (it could not be delivered)");
    assert_mentions(world.ok(&["doctor"]), "1 notice could not be delivered");
}

#[test]
fn quiet_hours_hold_notices_for_one_digest() {
    let server = Server::answering("");
    let mut world = with_webhook(&server);
    world.append("daylily/preferences.md", "- Don't notify me between 10pm and 7am\n");
    world.set_now("2027-03-10T23:00:00Z");
    say(&world, "backup", "done");
    say(&world, "rent", "due");
    assert_mentions(look_at(&mut world, "2027-03-11T06:50:00Z"), "Nothing needs you");
    assert!(server.received().is_empty());

    world.set_now("2027-03-11T06:59:58Z");
    let _daemon = world.start();
    wait_until("the morning", || !server.received().is_empty());
    assert_eq!(letters(&server, "title"), ["Daylily: 2 notices"]);
    assert_eq!(letters(&server, "text"), ["backup: done\nrent: due"]);
}

#[test]
fn a_mute_keeps_its_subject_from_every_channel_even_if_it_waits_already() {
    let (server, status) = receiver(500, "");
    let mut world = with_webhook(&server);
    say(&world, "backup", "waiting");
    world.append("daylily/preferences.md", "- No alerts about backup\n");
    status.store(200, Ordering::SeqCst);
    let failed = server.received().len();
    world.set_now("2027-03-10T13:00:00Z");
    say(&world, "backup", "done");
    say(&world, "rent", "due");
    assert_eq!(letters(&server, "text")[failed..], ["due"]);
    assert_eq!(column(&world.json(&["notices"]), "is_muted"), ["true", "true", "false"]);
}

#[test]
fn only_the_daemon_pings_and_a_failed_ping_is_shown() {
    let (world, (server, status)) = (World::new(), receiver(200, ""));
    world.configure(&format!("[ping]\nurl = '{}/private-uuid'\nevery = '1s'", server.url()));
    world.ok(&["status"]);
    assert!(server.received().is_empty());
    let _daemon = world.start();
    wait_until("two pings", || server.received().len() >= 2);
    assert!(server.received()[0].starts_with("GET /api/private-uuid "));
    status.store(404, Ordering::SeqCst);
    let said = wait_for("the failure", || Some(world.ok(&["status"])).filter(|it| it.contains("the last ping failed")));
    assert!(!said.contains("private-uuid"), "{said}");
    status.store(200, Ordering::SeqCst);
    wait_until("it to pass", || world.ok(&["status"]).contains("Nothing needs you"));
}

#[test]
fn muted_notices_do_not_push_others_out_of_the_status() {
    let (server, _) = receiver(200, "");
    let world = with_webhook(&server);
    world.append("daylily/preferences.md", "- No alerts about backup\n");
    say(&world, "rent", "due");
    say(&world, "backup", &(1..=10).map(|part| format!("part {part} is done\n")).collect::<String>());
    assert_eq!(world.notices().len(), 11);
    assert_eq!(column(&world.json(&["status"])["notices"], "text"), ["due"]);
}

#[test]
fn channels_have_the_ids_that_the_first_release_stored_with_waiting_notices() {
    let channels = [
        ("by = 'desktop'", "07ae55d3ccf095fd"),
        ("by = 'command'\ncommand = 'false'", "d94f59a99e98c7db"),
        ("by = 'ntfy'\nurl = 'http://127.0.0.1:9/topic'", "acf76232e6dfe76b"),
        ("by = 'webhook'\nurl = 'http://127.0.0.1:9/hook'\nsecret_env = 'KEY'", "db663db3dca60448"),
    ];
    // Nothing is sent in quiet hours, so no address is reached for.
    let world = with_channel(&channels.map(|(channel, _)| channel).join("\n[[notify]]\n"));
    world.ok(&["tell", "Don't notify me between 11am and 2pm"]);
    say(&world, "rent", "It is due");
    assert_eq!(column(&world.json(&["notices"])[0]["undelivered"], "channel"), channels.map(|(_, id)| id));
}

#[test]
fn a_channel_that_is_mended_gets_what_waited_and_no_other_gets_it_twice() {
    let world = with_channel("by = 'command'\ncommand = 'ecko $DAYLILY_TEXT >> ~/mended'");
    world.configure("[[notify]]\nby = 'command'\ncommand = 'echo $DAYLILY_TEXT >> ~/other'");
    say(&world, "rent", "It is due");
    assert_mentions(world.ok(&["status"]), "will be tried again");
    world.edit("daylily/config.toml", "ecko", "echo");
    world.ok(&["status"]);
    assert_eq!([world.read("mended"), world.read("other")], ["It is due\n"; 2]);
}
