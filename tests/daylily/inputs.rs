//! Files as people really save them, and input past its limit.

use crate::support::*;

/// What a shell command that must end with `status` printed.
#[track_caller]
fn refusal(world: &World, status: i32, command: &str) -> String {
    world.sh(&format!("status=0; {command} 2>&1 || status=$?; test $status = {status}"))
}

#[test]
fn a_manifest_with_windows_line_ends_runs_the_same_commands() {
    let world = World::new();
    world.write("daylily/procedures/job/procedure.toml", "run = '''\r\necho one\r\necho two\r\n'''\r\n");
    world.approve(&world.json(&["propose", "job"]));
    assert_eq!(world.run("done", &["job"])["stdout"], "one\ntwo\n");
}

#[test]
fn a_slip_in_the_settings_is_named_with_its_line_and_its_fix() {
    let world = World::new();
    for (settings, line, fix) in [
        ("timezone = “UTC”", 1, "curly quotes"),
        ("timezone =\u{a0}'UTC'", 1, "not a plain space"),
        ("```toml\ntimezone = 'UTC'\n```", 1, "Markdown"),
        ("[[log]]\r\npath = '~/a.log'\r\nerrors = \"\\d+ failed\"", 3, "single quotes"),
        ("[watch]\npath = '~/a'", 1, "double the brackets"),
        ("[[watch]]\npath = '~/a'\nignore = '*.tmp'", 3, "a list in brackets"),
        ("[web]\nport = '8080'", 2, "from 0 to 65535, without quotes"),
        (&format!("watch = {}", "[".repeat(1000)), 1, "nested too deeply"),
        (&format!("[[log]]\npath = '~/{}'", "*a".repeat(2048)), 2, "limit of 4096 bytes"),
        (&"#".repeat((1 << 20) + 1), 1, "limit of 1 MiB"),
    ] {
        world.write("daylily/config.toml", settings);
        let complaint = world.fails(2, &["status"]);
        assert_mentions(&complaint, &format!("config.toml:{line}: "));
        assert_mentions(&complaint, fix);
    }
}

#[test]
fn emit_keeps_what_came_before_a_line_that_is_too_long() {
    let world = World::new();
    let line = |text: &str| format!("{{\"kind\": \"a.b\", \"subject\": \"x\", \"text\": \"{text}\"}}\n");
    world.write("lines", &[line("first"), line(&"a".repeat(1 << 20)), line("last")].concat());
    assert_mentions(refusal(&world, 2, "$DAYLILY emit < lines"), "line 2: it is longer than the limit of 1 MiB");
    assert_eq!(column(&world.json(&["signals"]), "text"), ["first"]);
}

#[test]
fn long_messages_and_preferences_are_refused() {
    let world = World::new();
    assert_mentions(world.fails(2, &["tell", &"a".repeat((8 << 10) + 1)]), "8192 bytes");
    world.write("daylily/preferences.md", &"a".repeat((1 << 20) + 1));
    assert_mentions(&world.json(&["status"])["problems"], "larger than the limit of 1MiB");
    world.write("daylily/preferences.md", &"- Be brief.\n".repeat(2_001));
    assert_mentions(&world.json(&["status"])["problems"], "limit of 2000 preferences");
}

#[test]
fn a_crontab_may_run_one_program_many_times_up_to_a_limit() {
    let world = World::new();
    let jobs = |count| "@reboot curl example.com\n".repeat(count);
    world.write("table", &jobs(2_000));
    assert_eq!(column(&world.json(&["import", "crontab", "table"]), "name")[1_999], "curl-2000");
    for (table, cause) in [
        (jobs(2_001), "line 2001: this passes the limit"),
        ((0..201).map(|number| format!("V{number}=x\n")).collect(), "line 201: this passes the limit"),
        ("#".repeat((1 << 20) + 1), "limit of 1MiB"),
        ("# jobs\r@daily job\r".into(), "carriage returns"),
    ] {
        world.write("table", &table);
        assert_mentions(world.fails(2, &["import", "crontab", "table"]), cause);
    }
}

#[test]
fn today_leaves_out_a_meeting_that_the_user_declined() {
    let mut world = World::new();
    world.set_now("2027-03-10T08:00:00Z");
    let events = [("Review", "DECLINED"), ("Lunch", "ACCEPTED")].map(|(title, answer)| {
        let people = format!("ORGANIZER:mailto:bo@x.org\nATTENDEE;PARTSTAT={answer}:mailto:ada@x.org");
        format!("BEGIN:VEVENT\nDTSTART:20270310T120000Z\nSUMMARY:{title}\n{people}\nEND:VEVENT\n")
    });
    world.write("work.ics", &format!("BEGIN:VCALENDAR\n{}END:VCALENDAR\n", events.concat()));
    world.configure("[[calendar]]\npath = '~/work.ics'\nemails = ['ada@x.org']");
    let today = world.ok(&["today"]);
    assert!(today.contains("12:00 Lunch") && !today.contains("Review"), "{today}");
}

#[test]
fn scan_refuses_what_is_packed_ambiguous_or_too_large() {
    let world = World::new();
    assert_mentions(refusal(&world, 2, "echo ERROR | gzip | $DAYLILY scan log -"), "is packed");
    assert_mentions(refusal(&world, 2, r"printf 'one\rtwo\r' | $DAYLILY scan log -"), "carriage returns");
    world.sh("truncate -s 1025M huge.log");
    assert_mentions(world.fails(2, &["scan", "log", "huge.log"]), "limit of 1GiB");
}

#[test]
fn a_series_with_its_newest_row_first_is_judged_in_the_order_of_time() {
    let world = World::new();
    let row = |minute: u32| {
        let value = if minute == 190 { 500 } else { 10 + minute % 3 };
        format!("2027-03-10 {:02}:{:02},{value}\n", minute / 60, minute % 60)
    };
    world.write("series.csv", &format!("time,value\n{}Total,9\n", (0..200).rev().map(row).collect::<String>()));
    let summary = world.ok(&["scan", "metric", "series.csv"]);
    assert_mentions(&summary, "1 of them without a time and a number (line 202): 1 alert.");
    assert_mentions(&summary, "line 11 ");
}

#[test]
fn emit_refuses_a_time_that_is_more_than_a_day_ahead() {
    let mut world = World::new();
    world.set_now("2030-01-01T12:00:00Z");
    let line = |time: &str| format!("{{\"kind\": \"a.b\", \"subject\": \"{time}\", \"time\": \"{time}\"}}\n");
    world.write("lines", &["2030-01-02T02:00:00Z", "2030-01-03T00:00:00Z"].map(line).concat());
    assert_mentions(
        refusal(&world, 2, "$DAYLILY emit < lines"),
        "line 2: `time` is 2030-01-03T00:00:00Z, which is more",
    );
    assert_eq!(column(&world.json(&["signals"]), "subject"), ["2030-01-02T02:00:00Z"]);
}
