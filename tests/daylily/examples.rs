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
        let both = "\u{feff}Date,Description,Amount\r\n2027-03-01,Bakery,-3.2\r\n2027-03-02,Salary,\"1,500.00\"\r\n";
        world.run_on("done", "ledger", "b.csv", both);
        assert_eq!(
            world.read("finance/ledger.csv"),
            "date,description,amount,category\n2027-03-01,Bakery,-3.20,groceries\n2027-03-02,Salary,1500.00,income\n"
        );
    });
}

#[test]
fn the_ledger_books_what_its_settings_describe_and_refuses_the_rest() {
    if lacks(&["python3"]) {
        return;
    }
    let world = World::new();
    world.approve(&world.json(&["add", "--example", "ledger"]));
    let refuses = |export: &str, reason| {
        assert_mentions(&world.run_on("failed", "ledger", "odd.csv", export)["stderr"], reason);
        assert!(!world.has("finance/ledger.csv"));
    };
    let with_direction = "Date;Text;Amount;S/H\n01.03.2027;Cafe;12,50;S\n02.03.2027;Refund;1.000,00;H\n";
    refuses(with_direction, "no section of banks.ini has its header");
    refuses("Date,Description,Amount,Type\n2027-03-01,Cafe,12.50,Debit\n", "no section of banks.ini has its header");
    for (row, reason) in [
        ("01/03/2027,Cafe,-1.00", "row 3 does not fit [Plain] in banks.ini: '01/03/2027' is not a date"),
        ("2027-03-01,Cafe,\"-12,50\"", "'-12,50' is not an amount"),
        ("2027-03-01,Cafe,-1.200", "'-1.200' is not an amount"),
        ("2027-03-01,Cafe,12.50 DR", "'12.50 DR' is not an amount"),
        ("2027-03-01,Cafe,-12,50", "it has 4 fields"),
        ("2027-03-01,\"Cafe,-1.00\n2027-03-02,\"Inn\",-2.00", "broken CSV"),
    ] {
        refuses(&format!("Date,Description,Amount\n2027-03-01,Fine,-1.00\n{row}\n"), reason);
    }

    let settings = "daylily/procedures/ledger/banks.ini";
    let shipped = world.read(settings);
    let common = "date = Day\ndate_format = %m/%d/%y\ndescription = Shop + Note\ndecimal_mark = .\nspending = positive";
    let sections = [
        shipped[shipped.find("# [With").unwrap()..].replace("# ", ""),
        format!("[Card]\nheader = Day,Shop,Note,Sum\namount = Sum\ncurrency = $\nskip = Total\n{common}\n"),
        format!("[Split]\nheader = Day,Shop,Note,Out,In\nmoney_out = Out\nmoney_in = In\n{common}\n"),
    ];
    world.write(settings, &sections.concat());
    world.ok(&["approve", &text(&world.json(&["propose", "ledger"])["id"]), "--accept-changes"]);
    refuses(&with_direction.replace(";H\n", ";X\n"), "the direction 'X' is neither 'S' nor 'H'");
    refuses(&with_direction.replace("12,50", "-12,50"), "both a sign and a direction");
    refuses("Day,Shop,Note,Out,In\n03/05/27,Inn,,-7.00,\n", "is not positive");
    world.run_on("done", "ledger", "a.csv", with_direction);
    world.run_on("done", "ledger", "b.csv", "My card\nDay,Shop,Note,Sum\n03/04/27,Inn,bed,$40.00\nTotal,,,$40.00\n");
    world.run_on("done", "ledger", "c.csv", "Day,Shop,Note,Out,In\n03/05/27,Inn,,7.00,\n03/06/27,=Gift,,,9.00\n");
    assert_eq!(
        world.sh("cut -d, -f1-3 finance/ledger.csv"),
        "date,description,amount\n2027-03-01,Cafe,-12.50\n2027-03-02,Refund,1000.00\n2027-03-04,Inn bed,-40.00\n\
         2027-03-05,Inn,-7.00\n2027-03-06,'=Gift,9.00\n"
    );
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
