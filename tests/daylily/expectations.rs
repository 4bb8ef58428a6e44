//! Scripts that exit 0 and are wrong: held results, the user's answer, and what replay calls fixed.

use serde_json::{Value, json};

use crate::support::*;

const SUM: &str = r#"awk -F, 'NR > 1 { sum += $3 } END { printf "%.2f\n", sum }' "$DAYLILY_FILE""#;
const PAGE: &str = "<!DOCTYPE html>\n<html><body><h1>Please log in</h1></body></html>\n";
const GRANT: &str = "[grants]\nwrite = [\"~/out\"]";
const GOOD_RUNS: u32 = 6;

fn export(day: u32) -> String {
    let row = |place: u32| format!("2027-03-{day:02},Shop {place},-{}.{}5\n", 20 + day + place * 7, place);
    format!("date,payee,amount\n{}", (1..9).map(row).collect::<String>())
}

fn day(world: &World, state: &str, number: u32) -> Value {
    world.run_on(state, "sum", &format!("bank-{number}.csv"), &export(number))
}

fn trained_in(world: World, script: &str, settings: &str) -> World {
    world.write("out/totals", "totals\n");
    world.install("sum", script, settings);
    (1..=GOOD_RUNS).for_each(|number| drop(day(&world, "done", number)));
    world
}

fn trained(script: &str, settings: &str) -> World {
    trained_in(World::new(), script, settings)
}

fn appending() -> World {
    trained(&format!("{SUM} >> ~/out/totals"), GRANT)
}

fn kinds(world: &World) -> Vec<String> {
    column(&world.json(&["review"]), "kind")
}

fn last_lines(world: &World, lines: usize) -> Vec<String> {
    let totals = world.read("out/totals");
    totals.lines().skip(totals.lines().count() - lines).map(str::to_owned).collect()
}

fn outcome(proposal: &Value, run: &Value) -> Value {
    proposal["cases"].as_array().unwrap().iter().find(|case| case["task"] == run["task"]).unwrap().clone()
}

#[test]
fn a_wrong_result_is_one_item_with_one_notice_and_rejecting_fails_it() {
    let world = appending();
    let before = world.read("out/totals");
    let run = world.run_on("waiting", "sum", "bank-7.csv", PAGE);
    assert_eq!((kinds(&world), world.notices().len()), (vec!["result".to_owned()], 1));
    let item = world.item("result");
    let shown = world.ok(&["review", &text(&item["id"])]);
    for words in ["Wrote 0.00 to ~/out/totals", "The file is a web page", "<!DOCTYPE html>", "date,payee,amount"] {
        assert!(shown.contains(words), "{words} is not in {shown}");
    }
    assert!(column(&world.json(&["tasks"]), "kind").contains(&"lifecycle".to_owned()));

    world.ok(&["reject", &text(&item["id"])]);
    assert_eq!(world.json(&["trace", &text(&run["task"])])["state"], "failed");
    assert_eq!((world.read("out/totals"), world.notices().len()), (before, 1));
    assert_eq!(kinds(&world), ["incident"]);
}

#[test]
fn approving_lands_after_later_appends_and_settles_the_same_oddity() {
    let world = appending();
    let large = |number| export(number).replace(",-", ",-90");
    let held = world.run_on("waiting", "sum", "large-7.csv", &large(7));
    world.run_on("waiting", "sum", "large-8.csv", &large(8));
    day(&world, "done", 9);
    assert_eq!((kinds(&world).len(), world.notices().len()), (2, 1));

    let said = world.approve(&world.inbox("result")[0]);
    assert_eq!(last_lines(&world, 3), ["-488.00", "-72472.00", "-72480.00"], "{said}");
    assert!(kinds(&world).is_empty());
    world.run_on("done", "sum", "large-10.csv", &large(10));
    let cases = world.json(&["cases", "sum"]);
    let case = cases.as_array().unwrap().iter().find(|case| case["task"] == held["task"]).unwrap();
    assert_eq!((&case["succeeded"], &case["pinned"]), (&json!(true), &json!(true)));
}

#[test]
fn a_later_run_waits_if_it_replaces_what_a_held_one_does() {
    let script = format!("{SUM} > ~/out/last; {SUM} >> ~/out/totals");
    let world = trained(&script, GRANT);
    let before = world.read("out/last");
    world.run_on("waiting", "sum", "bank-7.csv", PAGE);
    let later = day(&world, "waiting", 8);
    assert!(later["reasons"].to_string().contains("~/out/last"), "{later}");
    assert_eq!((world.read("out/last"), world.notices().len()), (before, 1));

    world.approve(&world.item("result"));
    assert_eq!((last_lines(&world, 2), &*world.read("out/last")), (vec!["0.00".into(), "-480.00".into()], "-480.00\n"));
}

#[test]
fn what_is_kept_lands_at_once_and_only_once() {
    let script = format!("echo ran >> ~/log; {SUM} >> ~/out/totals");
    let world = World::new();
    world.write("log", "");
    let world = trained_in(world, &script, &format!("keep = [\"~/log\"]\n{GRANT}"));
    let before = world.read("out/totals");
    let held = world.run_on("waiting", "sum", "bank-7.csv", PAGE);
    assert_eq!((world.read("log").lines().count(), world.read("out/totals")), (7, before.clone()));
    world.approve(&world.item("result"));
    assert_eq!((world.read("log").lines().count(), last_lines(&world, 1)), (7, vec!["0.00".to_owned()]));
    world.ok(&["undo", &text(&held["task"])]);
    assert_eq!((world.read("log").lines().count(), world.read("out/totals")), (6, before));
}

#[test]
fn a_later_scheduled_run_takes_the_place_of_a_held_one() {
    let mut world = World::new();
    world.set_now("2027-03-01T08:00:00Z");
    world.write("out/totals", "totals\n");
    let settings = format!("[on]\ncron = \"0 9 * * *\"\n{GRANT}\nread = [\"~/feed.csv\"]");
    world.install("sum", &format!("DAYLILY_FILE=~/feed.csv; {SUM} >> ~/out/totals"), &settings);
    let mut states = Vec::new();
    for (number, feed) in (1..).zip([export(1), export(2), export(3), PAGE.into(), PAGE.into(), export(6)]) {
        world.write("feed.csv", &feed);
        world.set_now(&format!("2027-03-{number:02}T09:00:01Z"));
        let _daemon = world.start();
        states.iter_mut().filter(|state| **state == "waiting").for_each(|state| *state = "cancelled");
        states.push(if feed == PAGE { "waiting" } else { "done" });
        world.wait_for_runs("sum", &states);
        world.wait_until_idle();
        assert_eq!(kinds(&world), Vec::from_iter((feed == PAGE).then_some("result")));
    }
    assert_eq!(world.notices().len(), 1);
}

#[test]
fn bad_input_is_held_before_a_run_that_sends() {
    let (world, server) = (World::new(), Server::answering("ok"));
    world.add_service("books", &server);
    let script = format!("{SUM} | curl -s --data-binary @- \"$BOOKS_URL/totals\"");
    let world = trained_in(world, &script, "[grants]\nservices = [\"books\"]");
    world.run_on("waiting", "sum", "bank-7.csv", PAGE);
    assert_eq!(server.received().len(), 6);
    world.approve(&world.item("result"));
    assert_eq!((server.received().len(), kinds(&world).len()), (7, 0));
    assert_eq!(world.runs("sum"), ["done"; 7]);
}

#[test]
fn a_direct_run_that_goes_wrong_is_told_at_once() {
    let world = trained(&format!("{SUM} >> ~/out/totals"), &format!("writes = \"direct\"\n{GRANT}"));
    world.run_on("done", "sum", "bank-7.csv", &export(7).replace(",-", ",EUR -"));
    assert!(world.notices()[0].contains("could not be held"), "{:?}", world.notices());
    assert!(world.item("result")["reasons"].to_string().contains("writes directly"));
    world.approve(&world.item("result"));
    assert_eq!(last_lines(&world, 2), ["-464.00", "0.00"]);
    assert!(kinds(&world).is_empty());
}

#[test]
fn an_edit_fixes_a_held_run_only_with_a_result_that_is_as_expected() {
    let world = appending();
    let held = world.run_on("waiting", "sum", "bank-7.csv", &export(7).replace(",-", ",EUR -"));
    let propose = |filter: &str| {
        let script =
            format!("{filter} < \"$DAYLILY_FILE\" > \"$TMPDIR/in\"; DAYLILY_FILE=$TMPDIR/in; {SUM} >> ~/out/totals");
        world.draft("sum", &script, GRANT);
        world.json(&["propose", "sum"])
    };
    for filter in ["cat", "sed 's/EUR -/-9000/'"] {
        let proposal = propose(filter);
        let case = outcome(&proposal, &held);
        assert_eq!((&proposal["verdict"], &case["outcome"]), (&json!("unproven"), &json!("still_failing")));
        assert!(case["details"].to_string().contains("the last 6 runs wrote"), "{case}");
    }
    let proposal = propose("sed 's/EUR //'");
    assert_eq!((&proposal["verdict"], &outcome(&proposal, &held)["outcome"]), (&json!("passed"), &json!("fixed")));
    world.approve(&proposal);
    assert_eq!((last_lines(&world, 2), kinds(&world).len()), (vec!["-464.00".to_owned(), "-472.00".into()], 0));
}

#[test]
fn a_crash_is_not_fixed_by_hiding_it() {
    let strict = format!("grep -q ',-' \"$DAYLILY_FILE\"; {SUM} >> ~/out/totals");
    let world = trained(&strict, GRANT);
    let failed = world.run_on("failed", "sum", "bank-7.csv", &export(7).replace(",-", ",EUR "));
    world.draft("sum", &format!("{SUM} >> ~/out/totals"), GRANT);
    assert_eq!(outcome(&world.json(&["propose", "sum"]), &failed)["outcome"], "still_failing");
}

#[test]
fn a_fix_for_a_misread_answer_runs_again_without_fetching_again() {
    let fetched = std::sync::atomic::AtomicU32::new(0);
    let server = Server::start(move |_| match fetched.fetch_add(1, std::sync::atomic::Ordering::Relaxed) + 1 {
        number @ ..=GOOD_RUNS => http(200, "", &export(number)),
        number => http(200, "", &export(number).replace(",-", ",x-")),
    });
    let script = |filter| {
        format!("curl -s \"$BANK_URL\" | {filter} > $TMPDIR/in; DAYLILY_FILE=$TMPDIR/in; {SUM} >> ~/out/totals")
    };
    let (world, settings) = (World::new(), format!("{GRANT}\nservices = [\"bank\"]"));
    world.add_service("bank", &server);
    let world = trained_in(world, &script("cat"), &settings);
    day(&world, "waiting", 7);
    world.install("sum", &script("tr -d x"), &settings);
    assert_eq!((last_lines(&world, 1), server.received().len()), (vec!["-472.00".to_owned()], 7));
    assert!(kinds(&world).is_empty());
}

#[test]
fn a_deliberate_change_of_the_result_and_its_rollback_are_not_asked_about() {
    let world = appending();
    world.install("sum", &format!("{} >> ~/out/totals", SUM.replace("$3", "-100 * $3")), GRANT);
    day(&world, "done", 7);
    world.ok(&["rollback", "sum"]);
    day(&world, "done", 8);
    assert_eq!(last_lines(&world, 2), ["47200.00", "-480.00"]);
}

#[test]
fn cases_that_have_no_profile_yet_count() {
    let world = appending();
    world.store().execute_batch("UPDATE cases SET profile = NULL").unwrap();
    world.run_on("waiting", "sum", "bank-7.csv", PAGE);
    assert_eq!(world.number("SELECT count(profile) FROM cases"), 7);
}

#[test]
fn expectations_are_listed_dropped_added_and_forgotten() {
    let world = appending();
    let measured = world.json(&["expect", "sum"])["measured"].clone();
    let is_total = |it: &&Value| it["subject"] == "the largest number in what it writes to ~/out/totals";
    let id = text(&measured.as_array().unwrap().iter().find(is_total).unwrap()["id"]);
    assert!(world.ok(&["expect", "sum"]).contains(&format!("{id}  The largest number in")));

    assert!(world.ok(&["expect", "sum", "--drop", &id]).contains("Nothing is expected"));
    assert_eq!(column(&world.json(&["expect", "sum"])["dropped"], "id"), [&*id]);
    world.ok(&["expect", "sum", "--restore", &id]);
    assert!(world.fails(1, &["expect", "sum", "--restore", &id]).contains("neither dropped nor added"));
    assert!(world.fails(2, &["expect", "sum", "--add", &id, "--is", "large"]).contains("is a number"));
    world.fails(2, &["expect", "sum", "--add", &id]);

    world.ok(&["expect", "sum", "--add", &id, "--at-least", "-470"]);
    day(&world, "waiting", 7);
    let item = world.item("result");
    assert!(text(&item["title"]).contains("you expect at least -470"), "{item}");
    world.ok(&["reject", &text(&item["id"])]);
    world.ok(&["forget", "out/totals", "--yes"]);
    for table in ["facts", "approvals", "cases", "tasks", "notices"] {
        assert_eq!(
            world.number(&format!("SELECT count(*) FROM {table} WHERE instr(body, 'out/totals')")),
            0,
            "{table}"
        );
    }
}

#[test]
fn a_held_result_outlasts_a_restart_and_a_good_file_of_its_name_replaces_it() {
    let world =
        trained(&format!("{SUM} >> ~/out/totals"), &format!("[on]\nfile = \"~/in/*.csv\"\nsettle = \"0s\"\n{GRANT}"));
    let daemon = world.start();
    world.write("in/bank.csv", PAGE);
    wait_until("the result to be held", || kinds(&world) == ["result"]);
    drop(daemon);
    let _daemon = world.start();
    assert_eq!(kinds(&world), ["result"]);
    world.write("in/bank.csv", &export(7));
    wait_until("the item to be withdrawn", || kinds(&world).is_empty());
    assert_eq!(last_lines(&world, 2), ["-464.00", "-472.00"]);
}

#[test]
fn a_misread_input_is_held_however_plausible_its_result_and_a_harmless_change_lands() {
    let world = appending();
    world.run_on("done", "sum", "bank-7.csv", &export(7).replace("payee", "shop"));
    assert!(kinds(&world).is_empty() && world.notices().is_empty());

    // The script stops at a decimal comma, so its total is only a little off.
    let world = trained(&format!("{} >> ~/out/totals", SUM.replace("-F,", "-F'[,;]'")), GRANT);
    let changed = |number| export(number).replace(',', ";").replace('.', ",");
    world.run_on("waiting", "sum", "bank-7.csv", &changed(7));
    assert_mentions(&world.item("result")["title"], "another result for the same facts in their usual form");
    assert_eq!((kinds(&world), world.notices().len()), (vec!["result".to_owned(), "procedure".into()], 1));
    world.approve(&world.item("procedure"));
    world.run_on("done", "sum", "bank-8.csv", &changed(8));
    assert_eq!((last_lines(&world, 2), kinds(&world).len()), (vec!["-472.00".to_owned(), "-480.00".into()], 0));
}

#[test]
fn approving_a_result_withdraws_its_repair() {
    let world = appending();
    world.run_on("waiting", "sum", "bank-7.csv", &export(7).replace(',', ";"));
    assert_mentions(&world.item("result")["reasons"], "A repair waits for you");
    world.approve(&world.item("result"));
    assert!(kinds(&world).is_empty());
}

#[test]
fn a_model_is_shown_what_was_expected_and_its_wrong_result_is_turned_down() {
    let world = appending();
    let model = Model::start(&world, Wire::OpenAi, "", |asked| {
        let sign = if asked.said.contains("turned down") { "-" } else { "-9000" };
        let script = format!(
            "sed 's/minus /{sign}/; s/ and /./' $DAYLILY_FILE > $TMPDIR/in; DAYLILY_FILE=$TMPDIR/in; {SUM} >> ~/out/totals"
        );
        match asked.results.len() {
            0 => call("write_file", json!({"path": "~/procedure/main.sh", "content": script})),
            _ => say("Done."),
        }
    });
    world.run_on("waiting", "sum", "bank-7.csv", &export(7).replace(",-", ",minus ").replace('.', " and "));
    assert_eq!(world.item("procedure")["verdict"], "passed");
    let asked = model.asked();
    assert_mentions(&asked[0].said, "Wrote 0.00 to ~/out/totals; the last 6 runs wrote -424 to -464");
    assert_mentions(&asked[2].said, "is still_failing. it was not as expected");
}

#[test]
fn a_run_that_starts_again_is_no_repeat_of_its_own_first_attempt() {
    let world = trained(&format!("{SUM} >> ~/out/totals"), &format!("[on]\nfile = '~/new/*.csv'\n{GRANT}"));
    world.write("new/bank-7.csv", &export(7));
    let mut runs = vec!["done"; GOOD_RUNS as usize + 1];
    let daemon = world.start();
    world.wait_for_runs("sum", &runs);
    daemon.stop();
    // So the store is after a crash between the commits of a run's case and of its landing.
    let cut_off = "UPDATE tasks SET open = 1, body = json_set(body, '$.state', 'running')
        WHERE id = (SELECT max(task) FROM cases)";
    world.store().execute_batch(cut_off).unwrap();
    let lines = world.read("out/totals").lines().count();
    let _daemon = world.start();
    world.wait_until_idle();
    assert_eq!(
        (world.runs("sum"), world.read("out/totals").lines().count()),
        (runs.iter().map(|it| it.to_string()).collect(), lines + 1)
    );

    world.write("new/copy.csv", &export(7));
    runs.push("waiting");
    world.wait_for_runs("sum", &runs);
}
