//! What replay sees, and what it does not hold against a change.

mod time;

use crate::support::*;

const SCRIPT: &str = "daylily/procedures/job/main.sh";

/// The outcome of the first case, and its details, with one edit made to the live script.
fn replayed(world: &World, from: &str, to: &str) -> (String, String) {
    world.edit(SCRIPT, from, to);
    let case = &world.json(&["propose", "job"])["cases"][0];
    world.ok(&["checkout", "job"]);
    (text(&case["outcome"]), case["details"].as_array().unwrap().iter().map(text).collect::<Vec<_>>().join("\n"))
}

#[test]
fn files_output_status_and_requests_are_compared() {
    if lacks(&["curl"]) {
        return;
    }
    in_every_mode(|world| {
        let server = Server::answering("ok");
        world.add_service("api", &server);
        let script = "mkdir -p ~/out; echo content > ~/out/name; echo said $HOME; echo warned >&2; curl -s -d body $API_URL/path; true";
        world.install("job", script, "[grants]\nwrite = ['~/out']\nservices = ['api']");
        world.run("done", &["job"]);
        let edits = [
            ("; true", " # tidied", "same", ""),
            ("content", "other", "changed", "~/out/name:\n- content\n+ other"),
            ("out/name", "out/renamed", "changed", "+ it would now create ~/out/renamed"),
            ("; true", "; chmod +x ~/out/name", "changed", "(mode 755)"),
            ("said", "told", "changed", "output:"),
            ("warned", "failed", "changed", "error output:"),
            ("body", "more", "changed", "body of POST api/path:"),
            ("; true", "; curl -so /dev/null $API_URL/new", "changed", "+ GET api/new (no recording; not sent)"),
            ("true", "exit 4", "broken", "exited with status 4"),
        ];
        // Every sort of sandbox has an unprivileged mode, and who runs it has no bearing on the comparison.
        let tried = if world.mode.unprivileged { edits.len() } else { 2 };
        for (from, to, outcome, detail) in edits.into_iter().take(tried) {
            let (found, details) = replayed(&world, from, to);
            assert!(found == outcome && details.contains(detail), "{to}: {found}: {details}");
        }
        assert_eq!((server.received().len(), world.sh("cat out/*")), (1, "content\n".into()));
    });
}

#[test]
fn only_what_the_live_version_varies_is_masked() {
    let world = World::new();
    let script = "mkdir -p ~/out; echo \"$(date +%s.%N) $(cat /proc/sys/kernel/random/uuid) total=42\" | tee ~/out/report-$(date +%s%N).txt";
    world.install("job", script, "[grants]\nwrite = ['~/out']");
    world.run("done", &["job"]);
    assert_eq!(replayed(&world, "mkdir -p", "mkdir  -p").0, "same");
    assert_eq!(replayed(&world, "total=42", "total=43").0, "changed");
    assert_eq!(replayed(&world, "report-", "summary-").0, "changed");
    assert_eq!(replayed(&world, "+%s.%N", "+%A").0, "changed");
}

#[test]
fn a_case_that_cannot_be_reproduced_is_no_pass() {
    let world = World::new();
    world.install("job", "printf '\\377' > ~/out; head -c 64 /dev/urandom >> ~/out", "[grants]\nwrite = ['~/out']");
    world.run("done", &["job"]);
    world.edit(SCRIPT, "urandom", "urandom | tr a b");
    let proposal = world.json(&["propose", "job"]);
    assert_eq!(
        (text(&proposal["verdict"]), column(&proposal["cases"], "outcome")),
        ("untested".into(), vec!["unreplayable".into()])
    );
}

#[test]
fn a_case_keeps_its_own_files_whatever_became_of_the_real_ones() {
    in_every_mode(|world| {
        world.write("rules/rate", "2");
        world.install(
            "job",
            "echo $(($(cat \"$DAYLILY_FILE\") * $(cat ~/rules/rate)))",
            "[grants]\nread = ['~/rules']",
        );
        world.run_on("done", "job", "number", "21");
        world.sh("rm -r in; echo 5 > rules/rate");
        assert_eq!(replayed(&world, "*", "+").1, "output:\n- 42\n+ 23");
    });
}

#[test]
fn a_large_grant_gives_a_partial_case_that_still_replays() {
    in_every_mode(|world| {
        world.sh("mkdir out; cd out; seq 1100 | xargs touch; echo 1 > ledger");
        world.install("job", "echo 2 >> ~/out/ledger", "[grants]\nwrite = ['~/out']");
        world.run("done", &["job"]);
        assert_eq!(world.json(&["cases", "job"])[0]["partial"], true);
        let (outcome, details) = replayed(&world, ">>", ">");
        assert!(outcome == "changed" && details.contains("- 1") && details.contains("a partial case"), "{details}");
    });
}

#[test]
fn cases_are_bounded_keep_the_odd_one_and_can_be_pinned_or_dropped() {
    let world = World::new();
    let _daemon = world.start();
    world.install("job", "true", "");
    for number in 1..=45 {
        world.run_on("done", "job", "data.csv", if number == 3 { "a;b\n1;2\n" } else { "a,b\n1,2\n" });
        if number == 2 {
            world.ok(&["cases", "job", "--pin", "t2"]);
        }
    }
    let cases = column(&world.json(&["cases", "job", "--drop", "t1"]), "task");
    assert_eq!((cases.len(), &cases[..3]), (40, &["t2", "t3", "t8"].map(String::from)[..]));
}

#[test]
fn try_reruns_one_case_on_the_working_copy() {
    let world = World::new();
    world.install("job", "grep -c ok \"$DAYLILY_FILE\" > ~/out", "[grants]\nwrite = ['~/out']");
    world.run_on("failed", "job", "a", "OK\n");
    world.fails(1, &["try", "job"]);
    world.edit(SCRIPT, "-c", "-ci");
    let said = world.ok(&["try", "job", "--case", "t1"]);
    assert!(said.contains("create  ~/out") && said.contains("+1") && said.contains("fixed"), "{said}");
    assert!(!world.has("out") && world.inbox("procedure").is_empty());
}

#[test]
fn random_names_folder_modes_and_line_numbers_mislead_nobody() {
    let world = World::new();
    let script = "mkdir -m 700 ~/out; for n in 1 2 3 4 5; do echo $((n * 100)) > ~/out/$(cat /proc/sys/kernel/random/uuid); done; missing || true";
    world.install("job", script, "[grants]\nwrite = ['~/out']");
    world.run("done", &["job"]);
    assert_eq!(replayed(&world, "mkdir", "# A comment.\nmkdir"), ("same".into(), String::new()));
    assert_eq!(replayed(&world, "n * 100", "n * 0").0, "changed");
    assert_eq!(replayed(&world, "700", "777").0, "changed");
}

#[test]
fn a_failure_that_has_become_another_is_pointed_out() {
    let world = World::new();
    world.install("job", "grep ok \"$DAYLILY_FILE\" || { echo 'no ok in it' >&2; exit 1; }", "");
    world.run_on("done", "job", "good", "ok\n");
    world.run_on("failed", "job", "bad", "");
    world.edit(SCRIPT, "no ok in it", "error");
    let proposal = world.json(&["propose", "job"]);
    assert_eq!(column(&proposal["cases"], "fails_differently"), ["false", "true"]);
    assert_mentions(&proposal["title"], "1 of 2 past runs would fail differently");
}

#[test]
fn the_order_of_requests_counts_except_among_reads() {
    if lacks(&["curl"]) {
        return;
    }
    let (world, server) = (World::new(), Server::answering(""));
    world.add_service("api", &server);
    world.install(
        "job",
        "for p in a b; do curl -s $API_URL/$p; done; for p in c d; do curl -sd x $API_URL/$p; done",
        "[grants]\nservices = ['api']",
    );
    world.run("done", &["job"]);
    assert_eq!((replayed(&world, "a b", "b a").0, replayed(&world, "c d", "d c").0), ("same".into(), "changed".into()));
}

#[test]
fn a_broken_case_is_explained_by_its_error_and_not_by_the_last_line() {
    let world = World::new();
    world.install("job", "true", "");
    world.run("done", &["job"]);
    world.draft("job", r"printf 'TypeError: no rows\n\nNode.js v22\n' >&2; exit 1", "");
    assert_mentions(&world.json(&["propose", "job"])["cases"][0]["details"], "TypeError: no rows");
}

#[test]
fn an_edit_that_repeats_the_recording_of_a_rolled_back_version_is_still_a_change() {
    let world = World::new();
    world.install("job", "echo one", "");
    world.run("done", &["job"]);
    world.install("job", "echo two", "");
    world.run("done", &["job"]);
    world.ok(&["rollback", "job"]);
    world.draft("job", "echo two # again", "");
    assert_eq!(column(&world.json(&["propose", "job"])["cases"], "outcome"), ["changed", "changed"]);
}
