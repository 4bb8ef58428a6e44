//! A run's services and notices.

mod hosts;

use crate::support::*;

const TOKEN: &str = "s3cr3t/T0KEN+value";
const USES_API: &str = "[grants]\nservices = ['api']";

fn with_service(mut world: World, server: &Server) -> World {
    world.set_env("API_TOKEN", TOKEN);
    world.add_service("api", server);
    world.configure("header = 'Authorization: Bearer {secret}'\nsecret_env = 'API_TOKEN'");
    world
}

#[test]
fn the_credential_is_added_outside_and_never_comes_back() {
    if lacks(&["curl"]) {
        return;
    }
    in_every_mode(|world| {
        let echo = Server::start(|request| http(200, &format!("x-echo: {TOKEN}\r\n"), request));
        let world = with_service(world, &echo);
        let daemon = world.start();
        world.install("job", "env; curl -si -H 'Authorization: forged' -d amount=3 \"$API_URL/items?a=1\"", USES_API);
        let report = world.run("done", &["job"]);
        let request = &echo.received()[0];
        assert!(
            request.starts_with("POST /api/items?a=1 ") && request.ends_with("amount=3") && !request.contains("forged"),
            "{request}"
        );
        assert_mentions(request, &format!("authorization: Bearer {TOKEN}"));
        assert_mentions(&report["stdout"], "Bearer [redacted]");
        assert_eq!(report["requests"][0], "POST api/items?a=1: 200");
        assert!(!report.to_string().contains("T0KEN"));
        daemon.stop();
        assert_eq!(world.sh("grep -rl T0KEN daylily ../daemon.log || true"), "");
    });
}

#[test]
fn secrets_come_from_files_and_commands_too() {
    if lacks(&["curl"]) {
        return;
    }
    let (world, server) = (World::new(), Server::answering(""));
    world.write("keys/token", "from-file\r\n");
    for (name, source) in [
        ("a", "secret_file = '~/keys/token'"),
        ("b", "secret_command = 'echo from-command'"),
        ("c", "secret_env = 'UNSET'"),
    ] {
        world.add_service(name, &server);
        world.configure(&format!("header = 'X-Key: {{secret}}'\n{source}"));
    }
    world.install(
        "job",
        "curl -sf $A_URL; curl -sf $B_URL; ! cat ~/keys/token",
        "[grants]\nread = ['~/keys']\nservices = ['a', 'b']",
    );
    world.run("done", &["job"]);
    assert_mentions(&server.received()[0], "x-key: from-file\r\n");
    assert_mentions(&server.received()[1], "x-key: from-command\r\n");
    world.install("unset", "true", "[grants]\nservices = ['c']");
    assert_mentions(&world.run("failed", &["unset"])["reasons"], "UNSET is not in Daylily's environment");
}

#[test]
fn no_request_leaves_its_service() {
    if lacks(&["curl"]) {
        return;
    }
    let elsewhere = Server::answering("stolen");
    let location = elsewhere.url();
    let server = Server::start(move |request| match request.split(' ').nth(1).unwrap() {
        "/api/away" => http(302, &format!("location: {location}\r\n"), ""),
        "/api/old" => http(302, "location: /api/new\r\n", ""),
        _ => http(200, "", "arrived"),
    });
    let world = with_service(World::new(), &server);
    world.add_service("other", &elsewhere);
    let script = "for url in $API_URL/away $API_URL/../admin ${API_URL%/*}/OTHER_URL ${API_URL%/*/*}/wrong/API_URL $API_URL/old; do
curl -sfL --path-as-is $url || echo refused; done";
    world.install("job", script, USES_API);
    assert_eq!(world.run("done", &["job"])["stdout"], "refused\nrefused\nrefused\nrefused\narrived");
    assert_eq!((server.received().len(), elsewhere.received().len()), (3, 0));
}

#[test]
fn a_run_can_tell_its_user_something_but_a_dry_run_sends_nothing() {
    if lacks(&["curl"]) {
        return;
    }
    let server = Server::answering("");
    let world = with_service(World::new(), &server);
    world.install("job", "echo 'Rent is due' >> $DAYLILY_NOTICE; curl -s -d x $API_URL/pay", USES_API);
    assert_eq!(world.run("done", &["job", "--dry-run"])["requests"][0], "POST api/pay: not sent");
    assert!(server.received().is_empty() && world.notices().is_empty());
    world.run("done", &["job"]);
    assert_mentions(world.ok(&["status"]), "Rent is due");
}

#[test]
fn a_failed_run_that_had_sent_says_so_and_is_not_rerun_unasked() {
    if lacks(&["curl"]) {
        return;
    }
    let server = Server::answering("");
    let world = with_service(World::new(), &server);
    world.install(
        "job",
        "curl -sf -d x $API_URL/pay; exit 1",
        &format!("retries = 3\nretry_after = '0s'\n[on]\nsignal = 'go'\n{USES_API}"),
    );
    world.emit_one("go", "now");
    assert_mentions(world.ok(&["trace", "t1"]), "it had already sent a request (POST api/pay: 200)");
    world.approve(&world.item("incident"));
    assert_eq!((world.runs("job"), server.received().len()), (vec!["failed".into()], 1));
    world.approve(&world.item("approval"));
    assert_eq!(server.received().len(), 2);
}

#[test]
fn after_a_crash_in_mid_request_the_outcome_is_unknown_and_the_user_is_asked() {
    if lacks(&["curl"]) {
        return;
    }
    let stalling = Server::start(|_| {
        loop {
            std::thread::park();
        }
    });
    let world = with_service(World::new(), &stalling);
    world.install("job", "curl -sf -d x $API_URL/pay", &format!("[on]\nsignal = 'go'\n{USES_API}"));
    let daemon = world.start();
    world.emit_one("go", "now");
    wait_until("the request", || !stalling.received().is_empty());
    drop(daemon);
    let _daemon = world.start();
    assert_mentions(&world.item("approval")["reasons"], "its outcome is unknown");
    assert_eq!((world.runs("job"), stalling.received().len()), (vec!["failed".into()], 1));
}

#[test]
fn a_next_page_can_be_followed_and_an_answer_that_cannot_be_scrubbed_is_withheld() {
    if lacks(&["curl"]) {
        return;
    }
    let server = Server::start(|request| {
        let host = request.lines().find_map(|line| line.strip_prefix("host: ")).unwrap();
        match request.split(' ').nth(1).unwrap() {
            "/api/packed" => http(200, "content-encoding: gzip\r\n", "opaque"),
            _ => http(200, &format!("link: <http://{host}/api/page2>; rel=\"next\"\r\n"), "12345"),
        }
    });
    let world = with_service(World::new(), &server);
    world.install("job", "curl -sI $API_URL; curl -s $API_URL/packed", USES_API);
    let said = text(&world.run("done", &["job"])["stdout"]);
    for expected in ["link: <$API_URL/page2>", "content-length: 5", "the answer is compressed"] {
        assert_mentions(&said, expected);
    }
}
