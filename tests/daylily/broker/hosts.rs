//! Unchanged programs reach granted hosts, and nothing else. Every server here is the test's own.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    process::{Child, Stdio},
};

use serde_json::Value;

use crate::support::*;

const SCRIPT: &str = "daylily/procedures/job/main.sh";

/// `web_site.py`, at work in `~/site`.
struct Site {
    plain: u16,
    secure: u16,
    proxy: u16,
    process: Child,
}

impl Site {
    fn start(world: &World) -> Self {
        world.write("site/requests", "");
        let mut python = world.program("python3");
        python.args(["-c", include_str!("web_site.py")]).current_dir(world.path("site"));
        let mut process = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let ports = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let ports: Vec<_> = ports.split(' ').map(|port| port.parse().unwrap()).collect();
        Self { plain: ports[0], secure: ports[1], proxy: ports[2], process }
    }

    fn trusted(world: &mut World) -> Self {
        world.set_env("SSL_CERT_FILE", world.shown("site/root.pem"));
        Self::start(world)
    }

    /// Names are then reached by way of its proxy.
    fn behind_proxy(world: &mut World) -> Self {
        let site = Self::trusted(world);
        for name in ["HTTPS_PROXY", "http_proxy"] {
            world.set_env(name, format!("http://127.0.0.1:{}", site.proxy));
        }
        world.set_env("NO_PROXY", "localhost");
        site
    }

    fn url(&self) -> String {
        format!("https://localhost:{}", self.secure)
    }

    fn grants(&self) -> String {
        format!("[grants]\nhosts = ['localhost:{}']", self.secure)
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}

fn requests(world: &World) -> Vec<String> {
    world.read("site/requests").lines().map(str::to_owned).collect()
}

/// The latest case, replayed with an edit that is then taken back.
fn replayed(world: &World, from: &str, to: &str) -> Value {
    let (before, asked) = (world.read(SCRIPT), requests(world));
    world.edit(SCRIPT, from, to);
    let proposal = world.json(&["propose", "job"]);
    world.write(SCRIPT, &before);
    assert_eq!(requests(world), asked);
    proposal["cases"].as_array().unwrap().last().unwrap().clone()
}

#[track_caller]
fn assert_outcome(case: Value, outcome: &str) {
    assert_eq!(case["outcome"], outcome, "{case:#}");
}

fn lacks_site(more: &[&str]) -> bool {
    lacks(&["python3", "openssl", "curl"]) || lacks(more)
}

#[test]
fn https_is_recorded_and_replayed_by_name_and_on_localhost() {
    if lacks_site(&[]) {
        return;
    }
    in_every_mode(|mut world| {
        let site = Site::behind_proxy(&mut world);
        let urls = format!("https://api.example.test/old http://api.example.test/data {}/data", site.url());
        let urls = format!("{urls} https://127.0.0.1:{}/data http://localhost:{}/data", site.secure, site.plain);
        let hosts = format!("'api.example.test', 'localhost:{}', '127.0.0.1:{}'", site.secure, site.plain);
        world.install(
            "job",
            &format!("curl -fsSL --compressed --noproxy '*' {urls}"),
            &format!("[grants]\nhosts = [{hosts}]"),
        );
        let report = world.run("done", &["job"]);
        assert_eq!(report["stdout"], "rain\n".repeat(5));
        assert_eq!(report["requests"][0], "GET api.example.test/old: 302");
        let through_proxy =
            ["CONNECT api.example.test:443", "GET /old", "GET /data", "GET http://api.example.test/data"];
        assert_eq!(requests(&world), [&through_proxy[..], &["GET /data"; 3]].concat());
        assert_outcome(replayed(&world, "curl", "# Fetches.\ncurl"), "same");
        assert_outcome(replayed(&world, "-fsSL", "-fsS"), "changed");
    });
}

#[test]
fn everyday_clients_work_unchanged() {
    if lacks_site(&["wget", "node"]) {
        return;
    }
    for mut world in [Mode::NAMESPACES, Mode::PLAIN].into_iter().filter_map(World::in_mode) {
        let _site = Site::behind_proxy(&mut world);
        let has_requests = world.sh("/usr/bin/python3 -c 'import requests' 2>/dev/null && echo yes || true") == "yes\n";
        assert!(has_requests || std::env::var_os("CI").is_none(), "python3-requests is not installed");
        let clients = [
            "wget -qO- $URL",
            "python3 -c 'import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode(), end=\"\")' $URL",
            "node -e 'fetch(process.argv[1]).then(r => r.text()).then(t => process.stdout.write(t))' $URL",
            "node -e 'https.get(process.argv[1].replace(\"old\", \"data\"), r => r.pipe(process.stdout))' $URL",
            "/usr/bin/python3 -c 'import sys, requests; print(requests.get(sys.argv[1]).text, end=\"\")' $URL",
        ];
        let clients = &clients[..4 + usize::from(has_requests)];
        let script = format!("URL=https://api.example.test/old\n{}", clients.join("\n"));
        world.install("job", &script, "[grants]\nhosts = ['api.example.test']");
        assert_eq!(world.run("done", &["job"])["stdout"], "rain\n".repeat(clients.len()));
        assert_outcome(replayed(&world, "wget", "# Fetches.\nwget"), "same");
    }
}

#[test]
fn git_clones_and_pushes_and_its_password_is_not_kept() {
    if lacks_site(&["git"]) {
        return;
    }
    let mut world = World::new();
    let site = Site::trusted(&mut world);
    world.write(".gitconfig", "[user]\nname = Ada\nemail = ada@example.test\n[init]\ndefaultBranch = main\n");
    world.sh("git init -q --bare site/repo.git; git init -q seed; cd seed; seq 9 > a; git add a; git commit -qm a; git push -q ../site/repo.git main");
    world.write("keys/password", "pu5hT0KEN");
    let script = format!(
        "cd $TMPDIR; git clone -q https://ada:$PASSWORD@localhost:{}/repo.git; cd repo; wc -l a
git commit -q --allow-empty -m more --date 2026-01-01T00:00Z; git push -q origin main",
        site.secure
    );
    let settings =
        "[env]\nGIT_COMMITTER_DATE = '2026-01-01T00:00Z'\n[secrets]\nPASSWORD = { file = '~/keys/password' }";
    world.install("job", &script, &format!("{}\n{settings}", site.grants()));
    assert_eq!(world.run("done", &["job"])["stdout"], "9 a\n");
    assert_eq!(world.sh("git -C site/repo.git log --format=%s"), "more\na\n");
    assert_outcome(replayed(&world, "cd $TMPDIR", "cd \"$TMPDIR\""), "same");
    assert_outcome(replayed(&world, "-m more", "-m other"), "changed");
    assert_eq!(world.sh("grep -rlE \"T0KEN|$(printf ada:pu5hT0KEN | base64)\" daylily || true"), "");
}

#[test]
fn credentials_are_never_stored_and_replay_still_matches() {
    if lacks_site(&[]) {
        return;
    }
    let mut world = World::new();
    let site = Site::trusted(&mut world);
    // The script's text is stored, so it spells each credential in two parts.
    let script = format!(
        r#"cd $TMPDIR; U={}; T=T0K; T=${{T}}EN
token=$(curl -fsS -c jar -d "user=ada&password=f0rm$T" $U/login | cut -d'"' -f4)
curl -fsSv -b jar -H "Authorization: Bearer $token" $U/private 2>log; grep Bearer log
curl -fsS -H "X-Api-Key: he4der$T" -d "{{\"client_secret\": \"j5on$T\", \"amount\": 3}}" "$U/hooks/p4th${{T}}q8Wz3Kd7Rv5?key=qu3ry$T""#,
        site.url()
    );
    world.install("job", &script, &site.grants());
    let report = world.run("done", &["job"]);
    assert_mentions(&report["stdout"], "balance 42");
    assert_mentions(requests(&world).join("\n"), "?key=qu3ryT0KEN");
    assert_outcome(replayed(&world, "cd $TMPDIR", "cd \"$TMPDIR\""), "same");
    assert_outcome(replayed(&world, ": 3}", ": 30}"), "changed");
    assert_outcome(replayed(&world, "q8Wz", "r9Xy"), "changed");
    assert_eq!(world.sh("grep -rl T0KEN daylily || true"), "");
}

#[test]
fn a_server_that_nobody_vouches_for_is_left_to_the_client_to_judge() {
    if lacks_site(&[]) {
        return;
    }
    let world = World::new();
    let site = Site::start(&world);
    let grants = format!("{}\nread = ['~/site/root.pem']", site.grants());
    world.install("careful", &format!("curl -sS {}/data", site.url()), &grants);
    assert_mentions(&world.run("failed", &["careful"])["stderr"], "(60)");
    assert!(requests(&world).is_empty());
    world.install("job", &format!("curl -sS --cacert ~/site/root.pem {}/data", site.url()), &grants);
    assert_eq!(world.run("done", &["job"])["stdout"], "rain\n");
    assert_mentions(&replayed(&world, "-sS", "-Ss")["details"], "do not vouch for the server");
}

#[test]
fn a_client_that_pins_gets_a_tunnel_and_nothing_is_sent_twice() {
    if lacks_site(&[]) {
        return;
    }
    let mut world = World::new();
    let site = Site::trusted(&mut world);
    world.sh("openssl x509 -in site/site.pem -pubkey -noout > site/key.pem");
    let grants = format!("{}\nread = ['~/site/root.pem', '~/site/key.pem']", site.grants());
    for pin in ["--cacert ~/site/root.pem", "--pinnedpubkey ~/site/key.pem"] {
        world.write("site/requests", "");
        world.install("job", &format!("curl -sS {pin} -d 1 {}/data", site.url()), &grants);
        assert_eq!(
            (text(&world.run("done", &["job"])["stdout"]), requests(&world)),
            ("rain\n".into(), vec!["POST /data".into()])
        );
        let case = replayed(&world, "-sS", "-Ss");
        assert_mentions(&case["details"], "the client pins certificates");
        assert_outcome(case, "unreplayable");
    }
    world.write("site/requests", "");
    let script = format!("curl -sS -d 1 {0}/pay; curl -sS --cacert ~/site/root.pem {0}/data", site.url());
    world.install("payer", &script, &grants);
    assert_mentions(world.run("failed", &["payer"]), "pins its own");
    assert_eq!(requests(&world), ["POST /pay"]);
    world.run("done", &["payer"]);
}

#[test]
fn a_large_download_streams_and_its_case_says_that_it_was_not_kept() {
    if lacks_site(&[]) {
        return;
    }
    let mut world = World::new();
    let site = Site::trusted(&mut world);
    // The site holds the second half back until the script has seen the start.
    let script =
        format!("curl -sS {0}/large | {{ dd bs=1 count=1 status=none; curl -sS {0}/go-on; cat; }} | wc -c", site.url());
    world.install("job", &script, &site.grants());
    assert_eq!(world.run("done", &["job"])["stdout"], format!("{}\n", 40 << 20));
    assert_mentions(&replayed(&world, "wc -c", "wc  -c")["details"], "too large to keep");
}

#[test]
fn an_ungranted_host_gets_nothing_and_is_named_with_its_grant() {
    if lacks_site(&[]) {
        return;
    }
    in_every_mode(|mut world| {
        let site = Site::behind_proxy(&mut world);
        let script = format!(
            "curl -s https://a.example.test/data || curl -s http://localhost:{}/data || curl -s {}/data ||
curl -s -H 'Host: b.example.test' https://api.example.test/data ||
curl -s --connect-to ::api.example.test: https://c.example.test/data || curl -s http://api.example.test:8080",
            site.plain,
            site.url()
        );
        world.install("job", &script, "[grants]\nhosts = ['api.example.test']");
        let reasons = world.run("failed", &["job"])["reasons"].as_array().unwrap().iter().map(text).collect::<String>();
        let local = [site.plain, site.secure].map(|port| format!("localhost:{port}"));
        for host in
            ["a.example.test", "b.example.test", "c.example.test", "api.example.test:8080", &local[0], &local[1]]
        {
            assert_mentions(&reasons, &format!("add hosts = [\"{host}\"] under [grants]"));
        }
        assert_eq!(requests(&world), ["CONNECT api.example.test:443"]);
    });
}

#[test]
fn a_run_cannot_use_the_broker_or_the_authority_of_another() {
    if lacks_site(&[]) {
        return;
    }
    for mut world in [Mode::NAMESPACES, Mode::PLAIN].into_iter().filter_map(World::in_mode) {
        let (site, service, pause) = (Site::trusted(&mut world), Server::answering("served"), unique_sleep());
        world.add_service("api", &service);
        world.write("shared/url", "");
        let script = format!(
            "cd ~/shared; echo $API_URL > url; sed /END/q $SSL_CERT_FILE > authority.pem; sleep {pause} || true"
        );
        let grants = format!("{}\nservices = ['api']\nwrite = ['~/shared']", site.grants());
        world.install("first", &script, &format!("writes = 'direct'\n{grants}"));
        let _daemon = world.start();
        let mut first = world.command(&["run", "first"]).stdout(Stdio::null()).spawn().unwrap();
        let sleeping = wait_for("the first run", || sleeper(&pause));
        let script = format!(
            "curl -s {} || echo refused\ncat > $TMPDIR/other.pem <<END\n{}END\ncurl -s --cacert $TMPDIR/other.pem {}/data || echo $?",
            world.read("shared/url").trim(),
            world.read("shared/authority.pem"),
            site.url()
        );
        world.install("second", &script, &site.grants());
        assert_eq!(world.run("done", &["second", "--dry-run"])["stdout"], "refused\n60\n");
        assert_eq!(world.run("done", &["second"])["stdout"], "refused\n60\n");
        wake(sleeping);
        first.wait().unwrap();
        assert!(service.received().is_empty() && requests(&world).is_empty());
    }
}

#[test]
fn a_granted_socket_passes_bytes_only_in_a_real_run() {
    if lacks(&["bash"]) {
        return;
    }
    in_every_mode(|world| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let script = format!(
            "bash -ec 'exec 3<>/dev/tcp/localhost/{port}; read -r greeting <&3; echo $greeting; echo QUIT >&3'"
        );
        world.install("job", &script, "");
        assert_mentions(world.run("failed", &["job"]), &format!("add sockets = [\\\"localhost:{port}\\\"]"));
        world.install("job", &script, &format!("[grants]\nsockets = ['localhost:{port}']"));
        assert_eq!(
            world.run("failed", &["job", "--dry-run"])["requests"][0],
            format!("CONNECT localhost:{port}: not sent")
        );
        // It takes one connection, so an earlier one would spoil what follows.
        let server = std::thread::spawn(move || {
            let (mut client, _) = listener.accept().unwrap();
            client.write_all(b"220 hello\n").unwrap();
            BufReader::new(client).lines().next().unwrap().unwrap()
        });
        assert_eq!(world.run("done", &["job"])["stdout"], "220 hello\n");
        assert_eq!(server.join().unwrap(), "QUIT");
        assert_mentions(&replayed(&world, "QUIT", "RSET")["details"], "it is granted as a socket");
        assert_mentions(&world.run("failed", &["job"])["stderr"], "Connection refused");
    });
}

#[test]
fn with_a_network_of_its_own_a_run_can_be_its_own_server() {
    let Some(world) = World::in_mode(Mode::NAMESPACES).filter(|_| !lacks(&["python3", "curl"])) else { return };
    let outside = Server::answering("outside");
    let script = format!(
        "! curl -s localhost:{0}; echo inside > index.html; python3 -m http.server -b 127.0.0.1 {0} >/dev/null 2>&1 &
until curl -s localhost:{0}; do sleep 0.05; done; kill $!",
        outside.port
    );
    world.install("job", &script, "");
    let report = world.run("done", &["job"]);
    assert_eq!((text(&report["stdout"]), outside.received().len()), ("inside\n".into(), 0));
    assert!(!report.to_string().contains("denied"), "{report:#}");
}
