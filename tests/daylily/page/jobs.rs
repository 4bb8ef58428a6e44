//! The overview, a procedure's page and the review of its changes, in real Chromium.

use serde_json::json;

use super::{browser::Browser, url_of};
use crate::support::*;

/// The classes of the marks in each job's strip, by the job's name.
const STRIPS: &str = "Object.fromEntries([...document.querySelectorAll('.jobs > li')].map(job =>
    [job.querySelector('.main > *').textContent, [...job.querySelectorAll('.strip > [class]')].map(it => it.className).join(' ')]))";

#[test]
fn a_job_is_followed_from_the_overview_to_its_runs_and_its_next_version() {
    if lacks(&["chromium"]) {
        return;
    }
    let mut world = World::new();
    world.set_now("2027-03-10T08:00:00Z");
    ["out/total", "out/old", "out/precious"].into_iter().for_each(|file| world.write(file, ""));
    let script = "awk '{ sum += $1 } END { print sum + 0 }' \"$DAYLILY_FILE\" > ~/out/total; rm -f ~/out/old";
    world.install("sum", script, "[on]\ncron = '0 9 * * 1-5'\n[grants]\nwrite = ['~/out']");
    (1..4).for_each(|day| _ = world.run_on("done", "sum", "a.txt", &format!("{}\n300\n", 200 + 10 * day)));
    world.ok(&["exec", "--name", "backup", "--", "true"]);
    let daemon = world.start();
    let mut browser = Browser::start(&world);
    browser.open(&daemon.url);
    for words in ["All is well", "At 09:00 on weekdays", "next today 09:00", "Protected", "Watched"] {
        assert_mentions(browser.text(), words);
    }
    world.fails(1, &["exec", "--name", "backup", "--", "false"]);
    browser.wait_for_text("1 job is in trouble");
    assert_eq!(browser.evaluate(STRIPS), json!({"backup": "good bad", "sum": "good good good"}));

    browser.tab_to("sum").enter();
    assert_mentions(browser.text(), "deleted ~/out/old");
    world.write("in/a.txt", "250\n300\n");
    browser.tab_to("Dry run").enter().wait_for_text("+550");
    assert_eq!(world.read("out/total"), "530\n");
    browser.tab_to("Run now").enter().wait_for_text("What it did to files");
    assert_eq!(world.read("out/total"), "550\n");
    world.write("in/a.txt", "none\nnone\n");
    browser.tab_to("Run now").enter().wait_for_text("It waits for your decision on a1");
    browser.reload();
    let points = "[...document.querySelector('.trends svg').querySelectorAll('a')].map(it => `${it.textContent} ${it.lastChild.classList}`)";
    let points = browser.evaluate(points).to_string();
    assert!(
        points.contains("t1: 510 run") && points.contains(": 550 run") && points.ends_with(": 0 alarm\"]"),
        "{points}"
    );

    world.append("daylily/procedures/sum/main.sh", "rm ~/out/precious\n");
    browser.open(&url_of(&daemon.url, &format!("/review/{}", text(&world.json(&["propose", "sum"])["id"]))));
    let lost = browser.evaluate("document.querySelector('article .note.bad').innerText");
    assert_eq!(lost, "It would delete files that the live version keeps\n~/out/precious");
    assert_eq!(
        browser.evaluate("document.querySelector('.replay .removed').innerText"),
        "- it would now delete ~/out/precious"
    );

    for (name, command, shown, button) in [
        ("good", "echo 1 > ~/out/new", "create ~/out/new", "primary Approve p"),
        ("bad", "echo no such table >&2; exit 3", "no such table", "danger Approve although it failed"),
    ] {
        let id = text(&world.json(&["add", name, "--run", command])["id"]);
        browser.open(&url_of(&daemon.url, &format!("/review/{id}")));
        assert_mentions(text(&browser.evaluate("document.querySelector('.observed').innerText")), shown);
        let approve = "(it => `${it.className} ${it.textContent}`)(document.querySelector('[value=approve]'))";
        assert_mentions(browser.evaluate(approve), button);
    }
}
