//! The shipped examples: each runs in every mode, and its case replays.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::support::*;

fn each_mode_with(example: &str, test: impl Fn(&World)) {
    if lacks(&["python3"]) {
        return;
    }
    in_every_mode(|world| {
        world.approve(&world.json(&["add", "--example", example]));
        test(&world);
        world.append(&format!("daylily/procedures/{example}/{example}.py"), "# A comment.\n");
        let proposal = world.json(&["propose", example]);
        assert!(
            proposal["verdict"] == "passed"
                && column(&proposal["cases"], "outcome").iter().all(|outcome| outcome == "same"),
            "{proposal:#}"
        );
    });
}

/// Rewrites the stored cases as they would be if they had been recorded 90 days ago.
fn age_cases(world: &World) {
    const AGE: SignedDuration = SignedDuration::from_hours(90 * 24);
    fn age(value: &mut Value, [today, then]: &[String; 2]) {
        match value {
            Value::String(text) => {
                *text = text
                    .parse::<Timestamp>()
                    .map_or_else(|_| text.replace(today, then), |time| (time - AGE).to_string())
            }
            Value::Array(items) => items.iter_mut().for_each(|item| age(item, &[today.clone(), then.clone()])),
            Value::Object(fields) => fields.values_mut().for_each(|field| age(field, &[today.clone(), then.clone()])),
            _ => {}
        }
    }
    let store = world.store();
    let mut case: Value =
        serde_json::from_str(&store.query_one("SELECT body FROM cases", [], |row| row.get::<_, String>(0)).unwrap())
            .unwrap();
    let recorded: Timestamp = text(&case["result"]["started_at"]).parse().unwrap();
    age(&mut case, &[recorded, recorded - AGE].map(|time| time.strftime("%F").to_string()));
    store.execute("UPDATE cases SET body = ?", [case.to_string()]).unwrap();
}

#[track_caller]
fn assert_edit_is_flagged(world: &World, example: &str, file: &str, from: &str, to: &str) {
    let file = format!("daylily/procedures/{example}/{file}");
    world.edit(&file, from, to);
    assert_eq!(world.json(&["propose", example])["verdict"], "regressed");
    world.ok(&["checkout", example]);
}

#[test]
fn invoices_are_filed_by_their_text() {
    each_mode_with("invoices", |world| {
        world.write(
            "Downloads/scan.txt",
            "Example Power Ltd\nInvoice number: A-17\nInvoice date: 2027-03-02\nTotal: 48.00\n",
        );
        world.write("Downloads/recipe.txt", "Two eggs\n");
        world.ok(&["run", "invoices", "--existing", "--yes"]);
        assert_eq!(
            world.sh("find Documents Downloads -type f"),
            "Documents/Invoices/2027/2027-03-02-example-power-ltd-A-17.txt\nDownloads/recipe.txt\n"
        );
    });
}

#[test]
fn bank_exports_go_into_the_ledger_once() {
    each_mode_with("ledger", |world| {
        world.run_on("done", "ledger", "a.csv", "Date,Description,Amount\n2027-03-01,Bakery,-3.20\n");
        world.run_on(
            "done",
            "ledger",
            "b.csv",
            "\u{feff}Datum;Name;Betrag\r\n01.03.2027;Bakery;-3,20\r\n02.03.2027;Salary;1.500,00\r\n",
        );
        let ledger = world.read("finance/ledger.csv").replace('\r', "");
        assert_eq!(
            ledger,
            "date,description,amount,category\n2027-03-01,Bakery,-3.20,groceries\n2027-03-02,Salary,1500.00,income\n"
        );
    });
}

#[test]
fn the_dated_report_still_replays_after_90_days() {
    each_mode_with("report", |world| {
        let rates =
            Server::answering(r#"{"base":"EUR","date":"2020-01-02","rates":{"CHF":1,"GBP":0.8,"JPY":160,"USD":1.25}}"#);
        world.add_service("rates", &rates);
        world.run("done", &["report"]);
        assert_mentions(world.sh("cat Reports/rates-*.md"), "| USD | 1.25 | 0.800000 |");
        age_cases(world);
        assert_edit_is_flagged(world, "report", "report.py", ":.6f", ":.5f");
        assert_eq!(rates.received().len(), 1);
    });
}

#[test]
fn the_clean_up_still_replays_after_90_days() {
    each_mode_with("cleanup", |world| {
        world.sh(
            "mkdir Downloads; cd Downloads; touch -d '40 days ago' old.zip old.txt; touch -d '20 days ago' recent.zip",
        );
        world.run("done", &["cleanup"]);
        assert_eq!(world.sh("ls Downloads"), "old.txt\nrecent.zip\n");
        age_cases(world);
        // Had the files aged with the case, both limits would delete both archives.
        assert_edit_is_flagged(
            world,
            "cleanup",
            "cleanup.py",
            "int(days) * SECONDS_A_DAY",
            "int(days) * SECONDS_A_DAY / 2",
        );
    });
}
