use std::fs;

use super::*;
use crate::mock::{self, Server, response};

/// `|` ends a line.
fn ics(events: &[&str]) -> String {
    let wrap =
        |it: &&str| if it.starts_with("BEGIN") { format!("{it}|") } else { format!("BEGIN:VEVENT|{it}|END:VEVENT|") };
    format!("BEGIN:VCALENDAR|{}END:VCALENDAR|", String::from_iter(events.iter().map(wrap))).replace('|', "\r\n")
}

/// The events, and then the problems.
fn lines(home: &std::path::Path, calendar: &str, first: &str, last: &str) -> Vec<String> {
    let machine = mock::machine(home, &format!("timezone = 'Europe/Berlin'\n[[calendar]]\n{calendar}"), &[]);
    let agenda = agenda(&machine, first.parse().unwrap(), last.parse().unwrap(), &CancelToken::default());
    agenda.events.iter().map(|event| event.describe(&machine.config.zone())).chain(agenda.problems).collect()
}

fn listed(events: &[&str], first: &str, last: &str) -> Vec<String> {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join("a.ics"), ics(events)).unwrap();
    lines(home.path(), "path = '~/a.ics'", first, last)
}

#[test]
fn events_that_touch_the_day_are_listed_in_order() {
    let events = [
        "SUMMARY:Stand-up|LOCATION:Room 2|DTSTART:20270312T080000Z|DURATION:PT30M",
        "SUMMARY:Floating|DTSTART:20270312T120000",
        "SUMMARY:Trip|DTSTART;VALUE=DATE:20270310|DTEND;VALUE=DATE:20270314",
        "SUMMARY:Birthday|DTSTART;VALUE=DATE:19800312|RRULE:FREQ=YEARLY",
        "SUMMARY:Night shift|DTSTART:20090101T220000|DTEND:20090102T060000|RRULE:FREQ=WEEKLY",
        "SUMMARY:Yesterday|DTSTART;VALUE=DATE:20270311|DTEND;VALUE=DATE:20270312",
        "SUMMARY:Tomorrow|DTSTART:20270312T230000Z",
        "SUMMARY:Off|STATUS:CANCELLED|DTSTART:20270312T100000",
    ];
    let expected = [
        "Wed 2027-03-10 to Sat 2027-03-13 all day: Trip",
        "Thu 2027-03-11 22:00 to Fri 2027-03-12 06:00 Night shift",
        "Fri 2027-03-12 all day: Birthday",
        "Fri 2027-03-12 09:00–09:30 Stand-up (Room 2)",
        "Fri 2027-03-12 12:00 Floating",
    ];
    assert_eq!(listed(&events, "2027-03-12", "2027-03-12"), expected);
}

#[test]
fn rules_select_the_right_days() {
    for (start, rule, expected) in [
        ("20270101", "DAILY;INTERVAL=10;COUNT=3", "01-01 01-11 01-21"),
        ("20100104", "DAILY;UNTIL=20270102", "01-01 01-02"),
        ("20261230", "DAILY;COUNT=4", "01-01 01-02"),
        ("20270101", "DAILY;UNTIL=20270103T080000Z", "01-01 01-02 01-03"),
        ("20270101", "DAILY;COUNT=-1;UNTIL=20270103", "01-01 01-02 01-03"),
        ("20271229", "DAILY;COUNT=0", "12-29 12-30 12-31"),
        ("20271229", "DAILY;COUNT=;UNTIL=;INTERVAL=2", "12-29 12-31"),
        ("20271229", "DAILY;count=null", "12-29 12-30 12-31"),
        ("20271229", "DAILY;COUNT=4294967297", "12-29 12-30 12-31"),
        ("20270105", "WEEKLY;INTERVAL=2;COUNT=4;BYDAY=TU,SU", "01-05 01-10 01-19 01-24"),
        ("20270105", "WEEKLY;INTERVAL=2;COUNT=4;BYDAY=TU,SU;WKST=SU", "01-05 01-17 01-19 01-31"),
        ("20270131", "MONTHLY;COUNT=3", "01-31 03-31 05-31"),
        ("20200131", "MONTHLY;INTERVAL=5;BYMONTHDAY=-1", "02-28 07-31 12-31"),
        ("20270129", "MONTHLY;BYDAY=-1FR;COUNT=3", "01-29 02-26 03-26"),
        ("20270129", "MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1;COUNT=3", "01-29 02-26 03-31"),
        ("20260213", "MONTHLY;BYDAY=FR;BYMONTHDAY=13", "08-13"),
        ("20201126", "YEARLY;BYMONTH=11;BYDAY=4TH", "11-25"),
        ("20200106", "YEARLY;BYWEEKNO=2,-1;BYDAY=MO", "01-11 12-27"),
        ("20200101", "YEARLY;BYYEARDAY=1,-2", "01-01 12-30"),
        ("20240229", "YEARLY", ""),
        ("20270101", "HOURLY;INTERVAL=20;COUNT=3", "01-01 01-02 01-03"),
        ("20270101", "DAILY;BYHOUR=9,17;COUNT=3", "01-01 01-01 01-02"),
    ] {
        let lines = listed(&[&format!("DTSTART:{start}T090000|RRULE:FREQ={rule}")], "2027-01-01", "2027-12-31");
        assert_eq!(lines.iter().map(|line| &line[9..14]).collect::<Vec<_>>().join(" "), expected, "{rule}");
    }
}

#[test]
fn single_occurrences_are_removed_added_moved_and_cancelled() {
    let events = [
        "UID:a|SUMMARY:A|DTSTART;TZID=Europe/Berlin:20270301T090000|RRULE:FREQ=DAILY;COUNT=7|\
         EXDATE:20270302T080000Z|EXDATE;VALUE=DATE:20270306|RDATE:20270309T150000,20270301T090000",
        "UID:a|SUMMARY:Moved|SEQUENCE:2|RECURRENCE-ID:20270303T080000Z|DTSTART:20270308T110000",
        "UID:a|SUMMARY:Stale|SEQUENCE:1|RECURRENCE-ID:20270303T080000Z|DTSTART:20270308T100000",
        "UID:a|STATUS:CANCELLED|RECURRENCE-ID;TZID=Europe/Berlin:20270304T090000",
        "UID:a|SUMMARY:Away|RECURRENCE-ID:20270305T090000|DTSTART:20270601T090000",
        "UID:b|SUMMARY:B|DTSTART:20270303T090000|RRULE:FREQ=DAILY;COUNT=3",
        "UID:b|SUMMARY:Later|RECURRENCE-ID;RANGE=THISANDFUTURE:20270304T090000|DTSTART:20270304T140000",
    ];
    let expected = [
        "Mon 2027-03-01 09:00 A",
        "Wed 2027-03-03 09:00 B",
        "Thu 2027-03-04 14:00 Later",
        "Fri 2027-03-05 14:00 Later",
        "Sun 2027-03-07 09:00 A",
        "Mon 2027-03-08 11:00 Moved",
        "Tue 2027-03-09 15:00 A",
    ];
    assert_eq!(listed(&events, "2027-03-01", "2027-03-31"), expected);
}

#[test]
fn a_deleted_occurrence_stays_deleted_though_it_was_edited() {
    let edited = |day| format!("UID:a|SUMMARY:Edited|RECURRENCE-ID:202703{day}T080000Z|DTSTART:202703{day}T150000");
    for end in ["COUNT=4", "UNTIL=20270304T225959Z"] {
        let excluded = "EXDATE:20270302T090000|EXDATE;VALUE=DATE:20270303";
        let series = format!("UID:a|SUMMARY:A|DTSTART:20270301T090000|RRULE:FREQ=DAILY;{end}|{excluded}");
        let events = [series, edited("02"), edited("03"), edited("04"), edited("05")];
        let lines = listed(&events.each_ref().map(String::as_str), "2027-03-01", "2027-03-31");
        assert_eq!(lines, ["Mon 2027-03-01 09:00 A", "Thu 2027-03-04 15:00 Edited"], "{end}");
    }
}

#[test]
fn a_meeting_is_left_out_where_it_is_the_user_who_declined() {
    let meeting = |title: &str, lines: &str| format!("SUMMARY:{title}|DTSTART:20270312T100000|{lines}");
    let mine = meeting("Mine", "ORGANIZER:mailto:bo@x.org|ATTENDEE;PARTSTAT=DECLINED:MAILTO:Ada@x.org");
    let theirs = meeting("Theirs", "ATTENDEE;EMAIL=ada@x.org:urn:uuid:1|ATTENDEE;PARTSTAT=DECLINED:mailto:bo@x.org");
    let third = meeting("Third", "ORGANIZER:mailto:ada@x.org|ATTENDEE:mailto:cy@x.org");
    let titles = |file: &str, header: &str, setting: &str, events: &[&str]| {
        let home = tempfile::tempdir().unwrap();
        fs::write(home.path().join(file), ics(events).replacen("\r\n", &format!("\r\n{header}\r\n"), 1)).unwrap();
        let lines = lines(home.path(), &format!("path = '~/{file}'\n{setting}"), "2027-03-12", "2027-03-12");
        Vec::from_iter(lines.iter().map(|line| line.replace("Fri 2027-03-12 10:00 ", "")))
    };
    for (file, header, setting) in [
        ("a.ics", "X-WR-CALNAME:bo@x.org", "emails = ['other@x.org', 'ADA@x.org']"),
        ("a.ics", "X-WR-CALNAME:ada@x.org", ""),
        ("a.ics", "X-OWNER;CN=Ada:mailto:ada@x.org", ""),
        ("ada@x.org.ics", "VERSION:2.0", ""),
    ] {
        assert_eq!(titles(file, header, setting, &[&mine, &theirs]), ["Theirs"], "{file} {header}");
    }
    assert_eq!(titles("a.ics", "VERSION:2.0", "", &[&mine, &theirs, &third]), ["Theirs", "Third"]);
    let unsure = titles("a.ics", "VERSION:2.0", "", &[&mine]);
    assert!(unsure[0] == "Mine" && unsure[1].contains("declined by ada@x.org; set `emails`"), "{unsure:?}");
}

#[test]
fn an_answer_to_one_occurrence_goes_before_that_to_its_series() {
    let me = |answer| format!("ATTENDEE;PARTSTAT={answer}:mailto:ada@x.org");
    for (series, once, expected) in [("DECLINED", "ACCEPTED", "02"), ("ACCEPTED", "DECLINED", "01 03")] {
        let series = format!("UID:a|DTSTART:20270301T090000|RRULE:FREQ=DAILY;COUNT=3|{}", me(series));
        let once = format!("UID:a|RECURRENCE-ID:20270302T090000|{}", me(once));
        let lines = listed(&[&series, &once], "2027-03-01", "2027-03-31");
        assert_eq!(Vec::from_iter(lines.iter().map(|line| &line[12..14])).join(" "), expected);
    }
}

#[test]
fn a_series_follows_the_clock_of_its_own_zone() {
    let custom = "BEGIN:VTIMEZONE|TZID:Customized Time Zone|\
        BEGIN:STANDARD|DTSTART:16010101T020000|TZOFFSETTO:-0500|RRULE:FREQ=YEARLY;BYDAY=1SU;BYMONTH=11|END:STANDARD|\
        BEGIN:DAYLIGHT|DTSTART:16010101T020000|TZOFFSETTO:-0400|RRULE:FREQ=YEARLY;BYDAY=2SU;BYMONTH=3|END:DAYLIGHT|\
        END:VTIMEZONE";
    for zone in ["America/New_York", "\"Eastern Standard Time\"", "Customized Time Zone"] {
        let event = format!("SUMMARY:A|DTSTART;TZID={zone}:20150105T090000|RRULE:FREQ=WEEKLY");
        let lines = listed(&[custom, &event], "2027-03-08", "2027-03-29");
        assert_eq!(
            Vec::from_iter(lines.iter().map(|line| &line[15..20])),
            ["15:00", "14:00", "14:00", "15:00"],
            "{zone}"
        );
    }
    let nightly = ["SUMMARY:A|DTSTART:20200101T023000|DURATION:PT1H|RRULE:FREQ=DAILY"];
    assert_eq!(listed(&nightly, "2027-03-28", "2027-03-28"), ["Sun 2027-03-28 03:30–04:30 A"]);
    assert_eq!(listed(&nightly, "2027-10-31", "2027-10-31"), ["Sun 2027-10-31 02:30–02:30 A"]);
}

#[test]
fn what_cannot_be_listed_is_named_and_hides_nothing_else() {
    let events = [
        "SUMMARY:Flood|DTSTART:19700101T000000Z|RRULE:FREQ=SECONDLY",
        "SUMMARY:Counted|DTSTART:19700101T000000Z|RRULE:FREQ=SECONDLY;COUNT=4000000000",
        "SUMMARY:Odd|DTSTART:20200101T000000Z|RRULE:FREQ=SOMETIMES",
        "SUMMARY:Never|DTSTART:20270230T100000",
        "SUMMARY:Dinner|DTSTART;TZID=Atlantis:20270312T190000",
    ];
    let expected = [
        "Fri 2027-03-12 19:00 Dinner",
        "~/a.ics: \"Never\" has no valid start",
        "~/a.ics: \"Flood\" repeats too often to be listed in full",
        "~/a.ics: \"Counted\" repeats too often to be listed in full",
        "~/a.ics: \"Odd\" repeats by a rule that cannot be read",
        "~/a.ics: the zone \"Atlantis\" is unknown, so its times are taken as local",
    ];
    assert_eq!(listed(&events, "2027-03-12", "2027-03-12")[48..], expected);
    let daily = ["09", "10"].map(|hour| format!("DTSTART:20270101T{hour}0000|RRULE:FREQ=DAILY"));
    let lines = listed(&[&daily[0], &daily[1]], "2027-01-01", "2027-12-31");
    assert_eq!(
        lines[499..],
        ["Tue 2027-09-07 10:00 (no title)", "only the first 500 events are shown; ask for fewer days"]
    );
}

#[test]
fn a_folder_is_read_as_people_save_it() {
    let home = tempfile::tempdir().unwrap();
    fs::create_dir_all(home.path().join("cal/work")).unwrap();
    let saved = b"\xef\xbb\xbfBEGIN:VCALENDAR\nBEGIN:VEVENT\nSUMMARY:Caf\xc3\n \xa9\\, then\\nhome\nDTSTART:20270312T100000\nEND:VEVENT\nEND:VCALENDAR";
    fs::write(home.path().join("cal/work/a.ICS"), saved).unwrap();
    fs::write(home.path().join("cal/notes.txt"), "no").unwrap();
    let lines = |calendar| lines(home.path(), calendar, "2027-03-12", "2027-03-12");
    assert_eq!(lines("path = '~/cal'"), ["Fri 2027-03-12 10:00 Café, then home"]);
    assert_eq!(lines("path = '~/cal/notes.txt'"), ["~/cal/notes.txt: it is not an iCalendar file"]);
    assert!(lines("path = '~/gone'")[0].starts_with("~/gone: could not read it: No such file"));
    fs::write(home.path().join("cal/work/a.ICS"), &saved[..saved.len() - 14]).unwrap();
    assert_eq!(lines("path = '~/cal'")[1], "~/cal/work/a.ICS: its end is missing");
}

#[test]
fn an_address_is_followed_and_only_its_host_is_named() {
    let moved = response("302 Found\nlocation: /next", "");
    let lines = |responses: Vec<_>| {
        let url = Server::answering(responses).url;
        lines("/".as_ref(), &format!("url = '{url}private-token.ics'"), "2027-03-12", "2027-03-12")
    };
    let calendar = response("200 OK", ics(&["SUMMARY:A|DTSTART:20270312T100000"]));
    assert_eq!(lines([vec![moved.clone(); 5], vec![calendar]].concat()), ["Fri 2027-03-12 10:00 A"]);
    assert_eq!(lines(vec![moved; 6]), ["the calendar at 127.0.0.1: it redirects more than 5 times"]);
    assert_eq!(
        lines(vec![response("404 No", "")]),
        ["the calendar at 127.0.0.1: it answered 404 Not Found; check its url"]
    );
    assert_eq!(source::for_http(&"webcal://example.com/a?b".parse().unwrap()).as_str(), "https://example.com/a?b");
}
