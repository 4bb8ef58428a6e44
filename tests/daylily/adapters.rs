//! An input changes its form, and an adapter turns it back.

use std::{
    os::unix::fs::MetadataExt,
    sync::{Arc, Mutex},
};

use crate::{
    repairs::{assert_not_repaired, impatient},
    support::*,
};

const SEMICOLONS: &str = r#"[[adapter]]
input = "trigger"
from = { separator = ";", columns = ["item", "cost"] }
to = { columns = ["item", "cost"] }
fields = [{ name = "cost", number = ["-1234,00", "-1234.00"] }]"#;
const NEW_FORM: &str = "item;cost\ntea;2,50\n";
/// It fails unless the third column is the cost.
const STRICT_SUM: &str = r#"head -1 "$DAYLILY_FILE" | grep -qx 'item,shop,cost'
awk -F, 'NR > 1 { sum += $3 } END { print sum }' "$DAYLILY_FILE" >> ~/out/sums"#;

fn summing() -> World {
    let world = impatient(World::new());
    world.write("out/sums", "");
    world.install("job", STRICT_SUM, "[grants]\nwrite = ['~/out']");
    world.run_on("done", "job", "1", "item,shop,cost\ntea,north,2.50\njam,south,4.25\n");
    world.run_on("done", "job", "2", "item,shop,cost\njam,north,3.75\ntea,south,2.25\n");
    world
}

#[test]
fn a_changed_table_is_mended_with_one_approval_and_again_when_it_changes_again() {
    let world = summing();
    world.run_on("failed", "job", "3", "Price;Item\n3,50;jam\n2,75;tea\n");
    let repair = world.item("procedure");
    assert_eq!(column(&repair["cases"], "outcome"), ["same", "same", "fixed"]);
    let shown = world.ok(&["review", &text(&repair["id"])]);
    for said in ["the separator is ';'", "\"cost\" is now \"Price\"", "3,50;jam", "jam,,3.50", "does not use it"] {
        assert_mentions(&shown, said);
    }
    world.approve(&repair);
    world.wait_until_idle();
    world.run_on("done", "job", "4", "item,shop,cost\ntea,north,3.00\njam,north,3.50\n");
    world.run_on("done", "job", "5", "Price;Item\n4,00;jam\n2,00;tea\n");
    world.run_on("done", "job", "6", "Price;Item\n4,10;jam\n2,30;tea\n");
    assert_eq!(world.read("out/sums"), "6.75\n6\n6.25\n6.5\n6\n6.4\n");

    world.run_on("failed", "job", "7", "cost\titem\n3.90\tjam\n2.70\ttea\n");
    world.approve(&world.item("procedure"));
    world.wait_until_idle();
    world.run_on("done", "job", "8", "Price;Item\n4,20;jam\n2,10;tea\n");
    assert!(world.read("out/sums").ends_with("6.4\n6.6\n6.3\n"));
}

#[test]
fn a_used_column_that_is_gone_or_has_two_candidates_gets_no_adapter() {
    for (content, finding) in [
        ("item;shop\ntea;north\njam;south\n", "is gone, and the script uses it"),
        ("item;shop;cost asked;cost paid\ntea;north;2.50;2.40\njam;south;4.00;3.90\n", "could now be"),
    ] {
        let world = summing();
        world.run_on("failed", "job", "3", content);
        assert_not_repaired(&world, finding);
    }
}

#[test]
fn a_plausible_result_is_held_only_if_the_script_misreads_the_new_form() {
    let rows = |day: usize, header: &str, date: &str| {
        let row = |place: usize| format!("{date},{},{}\n", 20 + (day * 7 + place * 3) % 10, 20 + (day + place) % 9);
        format!("{header}\n{}", (0..6).map(row).collect::<String>())
    };
    let script = r#"awk -F, 'NR > 1 { sum += $2 + length($1) } END { print sum }' "$DAYLILY_FILE" >> ~/sums"#;
    for (header, date, state, proposals) in [
        ("day,Kept,lost", "2031-01-09", "done", 0),
        ("day,lost,kept", "2031-01-09", "waiting", 1),
        ("day,kept,lost", "4/5/2031", "waiting", 0),
    ] {
        let world = World::new();
        world.install("job", script, "[grants]\nwrite = ['~/sums']");
        for day in 1..=8 {
            world.run_on("done", "job", &day.to_string(), &rows(day, "day,kept,lost", &format!("2031-01-0{day}")));
        }
        world.run_on(state, "job", "9", &rows(9, header, date));
        assert_eq!(world.inbox("procedure").len(), proposals, "{header} {date}");
    }
}

#[test]
fn the_real_file_is_what_is_moved_archived_or_deleted() {
    in_every_mode(|world| {
        // So many files put the folder under an overlay, where there can be one.
        (0..20).for_each(|number| world.write(format!("in/other-{number}"), ""));
        world.write("out/seen", "");
        let script = r#"grep -qx tea,2.50 "$DAYLILY_FILE"
case "$DAYLILY_FILE" in
  *move) cat "$DAYLILY_FILE" > ~/out/seen; mv "$DAYLILY_FILE" ~/in/moved;;
  *copy) cp "$DAYLILY_FILE" ~/out/;;
  *pack) gzip "$DAYLILY_FILE";;
  *drop) rm "$DAYLILY_FILE";;
  *edit) echo more >> "$DAYLILY_FILE";;
esac"#;
        world.install("job", script, &format!("[grants]\nwrite = ['~/in', '~/out']\n{SEMICOLONS}"));
        world.write("in/move", NEW_FORM);
        let inode = |path| world.path(path).metadata().unwrap().ino();
        let original = inode("in/move");
        world.run("done", &["job", "--file", "in/move"]);
        assert_eq!((&*world.read("out/seen"), inode("in/moved")), ("item,cost\ntea,2.50\n", original));
        for name in ["copy", "pack", "drop"] {
            world.run_on("done", "job", name, NEW_FORM);
        }
        assert_mentions(world.run_on("failed", "job", "edit", NEW_FORM), "which an adapter had converted");
        assert_eq!(["in/moved", "in/copy", "out/copy", "in/edit"].map(|path| world.read(path)), [NEW_FORM; 4]);
        assert_eq!(world.sh("gzip -dc ~/in/pack.gz").trim(), NEW_FORM.trim());
        assert!(["in/move", "in/pack", "in/drop"].iter().all(|path| !world.has(path)));
    });
}

#[test]
fn a_granted_file_is_adapted_and_what_cannot_be_converted_fails_the_run() {
    in_every_mode(|world| {
        let adapter = SEMICOLONS.replace("trigger", "~/data/costs.csv");
        world.write("data/costs.csv", NEW_FORM);
        world.install("job", "cat ~/data/costs.csv", &format!("[grants]\nread = ['~/data']\n{adapter}"));
        assert_eq!(world.run("done", &["job"])["stdout"], "item,cost\ntea,2.50\n");
        assert_eq!(world.read("data/costs.csv"), NEW_FORM);
        world.write("data/costs.csv", "\"item\",cost\r\ntea,2.5");
        assert_eq!(world.run("done", &["job"])["stdout"], "\"item\",cost\r\ntea,2.5");
        world.write("data/costs.csv", "item;cost\ntea;2,50\njam;4 or 5\n");
        assert_mentions(world.run("failed", &["job"]), "is in no spelling that it knows");
    });
}

#[test]
fn a_wrapped_answer_is_unwrapped_by_the_broker() {
    if lacks(&["curl"]) {
        return;
    }
    let (world, answer) = (impatient(World::new()), Arc::new(Mutex::new("")));
    let current = answer.clone();
    let server = Server::start(move |_| http(200, "", *current.lock().unwrap()));
    world.add_service("tide", &server);
    let script = r#"curl -s $TIDE_URL/now | grep -o '^{"level": [0-9.]*' >> ~/levels"#;
    world.install("job", script, "[grants]\nwrite = ['~/levels']\nservices = ['tide']");
    let run = |state, body| {
        *answer.lock().unwrap() = body;
        world.run(state, &["job"])
    };
    run("done", r#"{"level": 2.10}"#);
    run("done", r#"{"level": 2.40}"#);
    run("failed", r#"{"data": {"level": "2.30"}}"#);
    let repair = world.item("procedure");
    assert_eq!(column(&repair["cases"], "outcome"), ["same", "same", "fixed"]);
    world.approve(&repair);
    world.wait_until_idle();
    run("done", r#"{"data": {"level": "2.20"}}"#);
    assert!(world.read("levels").ends_with("{\"level\": 2.20\n"));
    assert_mentions(run("failed", r#"{"data": {"level": "high"}}"#), "is not a number");
}

#[test]
fn a_rejected_page_does_not_make_the_adapter_for_a_later_file_unproven() {
    let world = impatient(World::new());
    world.write("out/sums", "");
    world.install("job", STRICT_SUM.split_once('\n').unwrap().1, "[grants]\nwrite = ['~/out']");
    for day in 1..=4 {
        world.run_on("done", "job", &day.to_string(), &format!("item,shop,cost\ntea,north,2.5{day}\njam,south,4.25\n"));
    }
    world.run_on("waiting", "job", "5", "<!DOCTYPE html>\n<html><body>Please log in</body></html>\n");
    world.ok(&["reject", &text(&world.item("result")["id"])]);
    world.run_on("waiting", "job", "6", "item;shop;cost\ntea;north;2,56\njam;south;4,25\n");
    assert_eq!(world.item("procedure")["verdict"], "passed");
}
