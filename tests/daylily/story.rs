//! The whole loop.

use crate::support::*;

const IMPORT: &str = r#"rules=$(cat ~/rules/categories)
while IFS=, read -r payee amount; do
    echo "$payee,$amount,$(echo "$rules" | sed -n "s/^$payee=//p")" >> ~/finance/ledger.csv
done < "$DAYLILY_FILE""#;
const SETTINGS: &str =
    "[on]\nfile = '~/Downloads/bank-*.csv'\nsettle = '50ms'\n[grants]\nread = ['~/rules']\nwrite = ['~/finance']";

#[test]
fn from_a_real_failure_to_an_approved_fix() {
    in_every_mode(|world| {
        world.write("rules/categories", "bakery=food\n");
        world.write("finance/ledger.csv", "");
        world.write("Downloads/bank-old.csv", "old,0\n");
        let _daemon = world.start();
        world.install("bank", IMPORT, SETTINGS);
        let mut states = Vec::new();
        let mut export = |number: u32, row: &str, state| {
            world.write(format!("Downloads/bank-{number}.csv"), row);
            states.push(state);
            world.wait_for_runs("bank", &states);
        };
        export(1, "bakery,1\n", "done");
        export(2, "a b,2\n", "done");
        export(3, "bakery,3\n", "done");
        world.sh("mv rules my-rules");
        (4..=6).for_each(|number| export(number, &format!("bakery,{number}\n"), "failed"));

        wait_until("the repair", || {
            world.inbox("procedure").iter().any(|item| column(&item["cases"], "task").len() == 6)
        });
        let (incident, repair) = (world.item("incident"), world.item("procedure"));
        assert_eq!((text(&incident["subject"]), text(&repair["verdict"])), ("bank".into(), "passed".into()));
        assert_eq!(column(&repair["cases"], "outcome"), ["same", "same", "same", "fixed", "fixed", "fixed"]);
        assert_mentions(&repair["diff"], "+rules=$(cat ~/my-rules/categories)");
        assert_eq!(column(&world.json(&["tasks"]), "kind").iter().filter(|kind| *kind == "lifecycle").count(), 1);
        assert_eq!(world.read("finance/ledger.csv").lines().count(), 3, "neither failures nor replay may write");

        world.approve(&repair);
        world.wait_until_idle();
        assert_eq!(
            world.read("finance/ledger.csv"),
            "bakery,1,food\na b,2,\nbakery,3,food\nbakery,4,food\nbakery,5,food\nbakery,6,food\n"
        );
        assert_eq!(world.json(&["review"]), serde_json::json!([]));

        world.edit("daylily/procedures/bank/main.sh", "echo \"$payee,", "test $payee; echo \"$payee,");
        wait_until("the edit to be replayed", || !world.inbox("procedure").is_empty());
        let edit = world.item("procedure");
        assert_eq!(
            (text(&edit["verdict"]), &column(&edit["cases"], "outcome")[..3]),
            ("regressed".into(), &["same", "broken", "same"].map(String::from)[..])
        );
        assert_mentions(world.fails(1, &["approve", &text(&edit["id"])]), "--accept-changes");
        world.write("Downloads/bank-7.csv", "c d,7\n");
        wait_until("the old version to import it", || world.read("finance/ledger.csv").ends_with("c d,7,\n"));
        world.ok(&["audit", "verify"]);
    });
}

#[test]
fn from_a_days_talk_to_preferences() {
    let mut world = World::new();
    world.set_now("2027-03-10T09:00:00Z");
    let daemon = world.start();
    world.ok(&["tell", "I prefer 30-minute meetings"]);
    world.ok(&["tell", "I have a cold this week, no meetings before 10"]);
    assert_eq!(column(&world.json(&["prefs"]), "until"), ["null", "2027-03-14"]);
    daemon.stop();

    world.set_now("2027-03-17T09:00:00Z");
    let _daemon = world.start();
    assert_eq!(column(&world.json(&["prefs"]), "text"), ["I prefer 30-minute meetings"]);
    let file = world.read("daylily/preferences.md");
    assert!(file.contains("\n- I prefer 30-minute meetings <!--") && !file.contains("cold"), "{file}");
}

#[test]
fn the_demo_reports_what_happened_and_leaves_nothing() {
    let mut world = World::new();
    world.write("tmp/.keep", "");
    world.set_env("TMPDIR", world.shown("tmp"));
    let facts = world.json(&["demo"]);
    assert_mentions(&facts["held"]["title"], "Wrote 0.00");
    assert_eq!(text(&facts["totals_before"]).lines().count(), 6);
    assert_eq!(facts["totals_while_held"], facts["totals_before"]);
    assert_eq!(column(&facts["repair"]["cases"], "outcome"), ["same", "same", "same", "same", "same", "same", "fixed"]);
    assert_eq!(text(&facts["totals_after"]), text(&facts["totals_before"]) + "-563.59\n");
    assert_mentions(&facts["log_in_page"]["title"], "web page");
    assert_eq!(facts["totals_at_end"], facts["totals_after"]);
    assert_eq!(facts["careless_edit"]["verdict"], "regressed");
    assert_eq!(column(&facts["next_week"], "text"), ["I prefer 30-minute meetings"]);
    assert_eq!(world.sh("ls tmp; ls daylily"), "config.toml\n");
}
