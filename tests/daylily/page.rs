//! The page, `daylily open`, and the demo that stops at the review.

mod browser;
mod in_browser;
mod jobs;

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    os::unix::process::CommandExt,
    process::{Child, Stdio},
};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};

use crate::support::*;

/// Another address of the same page.
pub fn url_of(page: &str, path: &str) -> String {
    page.replace("/?", &format!("{path}?"))
}

fn host_and_path(url: &str) -> (&str, &str) {
    let rest = url.trim_start_matches("http://");
    rest.split_at(rest.find('/').unwrap())
}

/// The whole response. With a form it is a POST. Each of `headers` ends in CRLF.
fn fetch_with(url: &str, headers: &str, form: &str) -> String {
    let ((host, path), method) = (host_and_path(url), if form.is_empty() { "GET" } else { "POST" });
    let (mut stream, mut response) = (TcpStream::connect(host).unwrap(), String::new());
    let about = format!("content-type: application/x-www-form-urlencoded\r\ncontent-length: {}", form.len());
    let request = format!("{method} {path} HTTP/1.1\r\n{headers}{about}\r\nconnection: close\r\n\r\n{form}");
    stream.write_all(request.as_bytes()).unwrap();
    stream.read_to_string(&mut response).unwrap();
    response
}

pub fn get(url: &str) -> String {
    fetch_with(url, &format!("host: {}\r\n", host_and_path(url).0), "")
}

/// Returns the address that it is redirected to.
#[track_caller]
fn submit(url: &str, form: &str) -> String {
    let host = host_and_path(url).0;
    let response = fetch_with(url, &format!("host: {host}\r\norigin: http://{host}\r\n"), form);
    assert_eq!(status(&response), "303", "{response}");
    format!("http://{host}{}", response.lines().find_map(|line| line.strip_prefix("location: ")).unwrap())
}

#[track_caller]
pub fn post(url: &str, form: &str) -> String {
    get(&submit(url, form))
}

fn status(response: &str) -> &str {
    response.split(' ').nth(1).unwrap()
}

/// 300 steady points of the series `queue`, and one far above them.
fn emit_spike(world: &World) {
    world.configure("[[rule]]\nkind = 'metric.anomaly'\ncount = 1");
    let start = jiff::Timestamp::now() - jiff::SignedDuration::from_mins(300);
    let point = |minute: i64| {
        let (value, time) =
            (if minute == 300 { 190 } else { 50 + minute % 5 }, start + jiff::SignedDuration::from_mins(minute));
        json!({"kind": "metric.sample", "subject": "queue", "value": value, "time": time}).to_string()
    };
    world.emit(&(0..=300).map(point).collect::<Vec<_>>());
}

#[test]
fn a_held_result_is_shown_beside_a_usual_one_as_text_and_can_be_landed() {
    let world = World::new();
    world.write("out/count", "");
    world.install("count", "grep -c shop \"$DAYLILY_FILE\" > ~/out/count || true", "[grants]\nwrite = ['~/out']");
    (1..4).for_each(|day| _ = world.run_on("done", "count", "a.csv", &format!("payee,sum\nshop,{day}\nshop,7\n")));
    world.run_on("waiting", "count", "a.csv", "<!DOCTYPE html>\n<html><h1>Log in</h1></html>\n");
    let daemon = world.start();
    let inbox = get(&url_of(&daemon.url, "/inbox"));
    for shown in ["A usual run", "payee,sum", "&lt;h1&gt;Log in", "Land it"] {
        assert_mentions(&inbox, shown);
    }
    let procedure = get(&url_of(&daemon.url, "/procedures/count"));
    assert_mentions(&procedure, "The file is text.");
    assert_eq!(procedure.matches(r#"<span class="badge good">yes"#).count(), 4);
    post(&daemon.url, "action=approve&id=a1");
    assert_eq!(world.read("out/count"), "0\n");
}

#[test]
fn every_address_needs_the_token_and_the_pages_own_host_and_origin() {
    let world = World::new();
    world.draft("job", "echo '<script>alert(1)</script>'", "");
    let approval = format!("action=approve&id={}", text(&world.json(&["propose", "job"])["id"]));
    let daemon = world.start();
    let (page, host) = (&daemon.url, host_and_path(&daemon.url).0);
    let inbox = get(&url_of(page, "/inbox"));
    assert_mentions(&inbox, "&lt;script&gt;alert(1)");
    assert_mentions(&inbox, "content-security-policy: default-src 'none'; script-src 'self';");
    for path in ["/", "/today", "/live/work", "/page.js"] {
        assert_eq!(status(&get(&url_of(page, path))), "200", "{path}");
        assert_eq!(status(&get(&format!("http://{host}{path}"))), "403", "{path}");
        assert_eq!(status(&get(&format!("http://{host}{path}?token=guess"))), "403", "{path}");
    }
    for headers in ["host: other.test\r\n".to_owned(), format!("host: {host}\r\norigin: http://other.test\r\n")] {
        assert_eq!(status(&fetch_with(page, &headers, "")), "403");
        assert_eq!(status(&fetch_with(page, &headers, &approval)), "403");
    }
    assert_eq!(status(&fetch_with(page, &format!("host: {host}\r\n"), "action=approve&id=x")), "400");
    for path in ["/nothing", "/tasks/t99", "/procedures/none", "/review/x"] {
        assert_eq!(status(&get(&url_of(page, path))), "404", "{path}");
    }
    assert_mentions(post(page, &approval), "Version 1 of job is live");
    assert_mentions(post(page, &approval), "Not done");
}

#[test]
fn a_run_or_a_question_that_gets_no_thread_says_so() {
    let mode = Mode { unprivileged: true, ..Mode::PLAIN };
    let Some(world) = World::in_mode(mode).filter(|_| !lacks(&["prlimit"])) else { return };
    world.install("job", "echo one", "");
    let daemon = world.start();
    let limit = format!("prlimit --pid {} --nproc", daemon.id());
    let usual = world.sh(&format!("{limit} --noheadings --raw --output SOFT"));
    for (path, form) in [("/procedures/job", "action=run&name=job"), ("/today", "action=ask&text=Why")] {
        let page = url_of(&daemon.url, path);
        // This leaves the page a thread on which to read the form.
        get(&page);
        world.sh(&format!("{limit}=1:"));
        let receipt = submit(&page, form);
        world.sh(&format!("{limit}={}:", usual.trim()));
        assert_mentions(get(&receipt), "not start a thread");
    }
}

#[test]
fn a_regression_and_wider_grants_stand_out_and_a_stale_rollback_is_refused() {
    let world = World::new();
    world.install("größe", "echo one", "");
    world.run("done", &["größe"]);
    world.write("out/.keep", "");
    world.draft("größe", "echo two", "[grants]\nwrite = ['~/out']");
    let id = text(&world.json(&["propose", "größe"])["id"]);
    let daemon = world.start();
    let inbox = get(&url_of(&daemon.url, "/inbox"));
    for words in ["It asks for these new rights", ">differs<", "- one<", "+ two<", "value=\"accept_changes\""] {
        assert_mentions(&inbox, words);
    }
    assert!(!inbox.contains("value=\"approve\""));
    assert_mentions(post(&daemon.url, &format!("action=accept_changes&id={id}")), "Version 2 of größe is live");
    world.install("größe", "echo three", "");

    let (procedure, rollback) =
        (url_of(&daemon.url, "/procedures/gr%C3%B6%C3%9Fe"), "action=roll_back&name=größe&from=3");
    assert_mentions(post(&procedure, rollback), "Version 2 of größe is live again");
    assert_mentions(post(&procedure, rollback), "version 3 is no longer live");
}

#[test]
fn a_plan_is_sent_back_with_a_reason_and_then_narrowed() {
    let world = World::new();
    let reading = |id| step(id, "files", json!([]), json!({"grants": {"read": [format!("~/{id}")]}}));
    let model = Model::planning(&world, Wire::OpenAi, move |_| json!([reading("work"), reading("private")]));
    ["work/a", "private/a"].into_iter().for_each(|file| world.write(file, ""));
    let daemon = world.start();
    let answered = submit(&url_of(&daemon.url, "/today"), "action=ask&text=Sum+up+my+notes");
    wait_until("the plan", || get(&answered).contains("It waits for your decision on a1"));
    assert_mentions(get(&url_of(&daemon.url, "/inbox")), "name=\"steps\" form=\"a1-yes\" value=\"private\"");

    let answered = submit(&daemon.url, "action=reject&id=a1&reason=be+brief");
    wait_until("the next plan", || get(&answered).contains("It waits for your decision on a2"));
    assert_mentions(model.server.received().concat(), "Plan it again: be brief");
    assert_mentions(post(&daemon.url, "action=approve_steps&id=a2"), "tick at least one step");
    assert_mentions(post(&daemon.url, "action=approve_steps&id=a2&steps=private"), "t2 goes on");
    world.wait_until_idle();
    let trace = get(&url_of(&daemon.url, "/tasks/t2"));
    assert!(trace.contains("step private running") && !trace.contains("step work running"), "{trace}");
}

#[test]
fn a_metrics_incident_has_a_plot_and_a_timeline_that_outlast_it() {
    let world = World::new();
    emit_spike(&world);
    let daemon = world.start();
    world.wait_until_idle();
    let page = post(&url_of(&daemon.url, "/incidents/i1"), "action=reject&id=i1");
    assert_mentions(&page, "241 points between 50 and 190");
    // The scale runs from 50 to 200 over 1000 units, and the spike is the last point.
    let last_height = |line: &str| -> f64 {
        let points = page.split(&format!("class=\"{line}\" points=\"")).nth(1).unwrap();
        points.split_once(" \"").unwrap().0.rsplit(',').next().unwrap().parse().unwrap()
    };
    assert_eq!(["measured", "usual"].map(|line| (200.0 - 0.15 * last_height(line)).round()), [190.0, 52.0]);
    let moments = ["First signal", "Opened", "Investigated", "Closed, because you dismissed it"];
    assert!(moments.map(|moment| page.find(moment).unwrap()).is_sorted());
    assert_mentions(get(&url_of(&daemon.url, "/incidents")), "you dismissed it");
}

#[test]
fn open_gives_the_browser_a_private_file_and_never_the_token() {
    let mut world = World::new();
    world.write("browser", "#!/bin/sh\nprintf '%s' \"$*\" > ~/opened\n");
    world.set_env("BROWSER", format!("false:{}", world.shown("browser")));
    assert_mentions(world.fails(1, &["open"]), "`daylily start`");
    let daemon = world.start();
    for folder in ["daylily/state", "snap/browser/common"] {
        world.write(format!("{folder}/.keep"), "");
        assert_eq!(world.ok(&["open"]).trim(), daemon.url);
        let file = format!("{folder}/daylily-open.html");
        assert_eq!(world.read("opened"), world.shown(&file));
        assert_mentions(world.read(&file), &format!("0; url={}", daemon.url));
        assert_eq!(world.permissions(&file), 0o600);
    }
}

/// With the address of its page, once it waits there.
fn demo_at_the_review(world: &World) -> (Child, String) {
    world.write("tmp/.keep", "");
    let mut command = world.command(&["demo", "--review", "--json"]);
    command.env("TMPDIR", world.path("tmp")).process_group(0);
    let mut demo = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(demo.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
    let page = said.find(|line| line.contains("http://")).unwrap().trim().to_owned();
    (demo, page)
}

#[test]
fn the_demo_goes_on_from_either_decision() {
    for (action, decision, totals) in [("approve", "approved", 7), ("reject", "rejected", 6)] {
        let world = World::new();
        let (demo, page) = demo_at_the_review(&world);
        let inbox = get(&page);
        let mut ids = inbox.split("name=\"id\" value=\"").skip(1).filter_map(|rest| rest.split('"').next());
        let repair = ids.find(|id| id.starts_with('p')).unwrap();
        submit(&page, &format!("action={action}&id={repair}"));
        let output = demo.wait_with_output().unwrap();
        let facts: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        assert_eq!((&*text(&facts["decision"]), text(&facts["totals_at_end"]).lines().count()), (decision, totals));
        assert_eq!(facts["careless_edit"]["verdict"], "regressed");
        assert_eq!(world.sh("ls tmp"), "");
    }
}

#[test]
fn the_demo_cleans_up_after_ctrl_c() {
    let world = World::new();
    let (demo, _) = demo_at_the_review(&world);
    let group = Pid::from_child(&demo);
    kill_process_group(group, Signal::INT).unwrap();
    assert_mentions(String::from_utf8(demo.wait_with_output().unwrap().stderr).unwrap(), "interrupted");
    assert_eq!(world.sh("ls tmp"), "");
    assert!(rustix::process::test_kill_process_group(group).is_err(), "its daemon is still there");
}

#[test]
fn a_doubtful_note_is_asked_about_where_it_was_told() {
    let world = World::new();
    let daemon = world.start();
    let today = url_of(&daemon.url, "/today");
    let receipt = submit(&today, "action=tell&text=Oat+%3Cb%3Emilk%2C+not+dairy");
    let page = get(&receipt);
    for part in ["Oat &lt;b&gt;milk, not dairy&quot; be kept as a lasting preference?", "value=\"q1\"", "Yes, keep it"]
    {
        assert_mentions(&page, part);
    }
    assert_eq!(world.json(&["prefs"]), json!([]));
    assert_mentions(post(&receipt, "action=approve&id=q1"), "It is in preferences.md.");
    assert!(!get(&receipt).contains("Yes, keep it"));
    assert_eq!(column(&world.json(&["prefs"]), "text"), ["Oat <b>milk, not dairy"]);
}

#[test]
fn after_a_restore_the_page_resumes_only_beside_what_would_run() {
    let world = World::new();
    world.ok(&["backup", "saved"]);
    world.ok(&["restore", "saved"]);
    let _daemon = world.start();
    let page = text(&world.json(&["status"])["page"]);

    let inbox = get(&url_of(&page, "/inbox"));
    assert_mentions(&inbox, "See what would run");
    assert!(!inbox.contains("value=\"resume\"") && !inbox.contains("All clear"), "{inbox}");
    assert_mentions(get(&url_of(&page, "/today")), "was restored from a backup");
    assert!(!post(&url_of(&page, "/today"), "action=resume").contains("was restored"));
    assert_mentions(get(&page), "All is well");
}

#[test]
fn an_incident_begins_with_its_own_first_signal_and_no_spike_counts_as_usual() {
    let world = World::new();
    let calm = (0..100).map(|step| 10 + step % 3);
    let values = calm.chain([95, 96, 97, 98, 99, 11, 10, 12, 95, 96, 97]);
    let point =
        |value| json!({"kind": "metric.sample", "subject": "drift", "value": f64::from(value) / 1e4}).to_string();
    world.emit(&values.map(point).collect::<Vec<_>>());
    let daemon = world.start();
    let page = get(&url_of(&daemon.url, "/incidents/i1"));
    let quoted = |moment: &str| page.split(moment).nth(1).unwrap().split("pre>").nth(1).unwrap().to_owned();
    assert_eq!(quoted("First signal"), "it is 0.0095, and usually about 0.0011</");
    assert_eq!(quoted("Latest of"), "it is 0.0097, and usually about 0.0011</");
    // The points came with no times, and still spread over the plot's whole width.
    let line = page.split("class=\"measured\" points=\"").nth(1).unwrap();
    let across: Vec<_> = line.split(' ').take(111).map(|point| point.split(',').next().unwrap()).collect();
    assert_eq!([across[0], across[55], across[110]], ["0.0", "500.0", "1000.0"]);
}

#[test]
fn an_incident_that_comes_back_is_dated_from_its_own_failure() {
    let mut world = World::new();
    for (time, command) in [("10:00", "false"), ("10:10", "true"), ("10:20", "false")] {
        world.set_now(&format!("2027-03-01T{time}:00Z"));
        world.sh(&format!("$DAYLILY exec --name backup -- {command} || $DAYLILY status; $DAYLILY status"));
    }
    assert_mentions(&world.item("incident")["reasons"], "1 time since Mon 2027-03-01 10:20");
}

#[test]
fn after_a_restart_a_bookmark_works_only_for_its_own_user() {
    let world = World::new();
    let bookmark = world.start().url.clone();
    let daemon = world.start();
    assert!(get(&bookmark).starts_with("HTTP/1.1 200"));
    if rustix::process::geteuid().is_root() && !lacks(&["curl"]) {
        let opens =
            |url: &str| world.program("curl").args(["-fso/dev/null", url]).uid(65534).status().unwrap().success();
        assert_eq!([opens(&bookmark), opens(&daemon.url)], [false, true]);
    }
}
