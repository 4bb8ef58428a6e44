//! What logs hold.

use daylily_signal_schema::MAX_TEXT_BYTES;

use super::*;
use crate::output::{MAX_LINE_BYTES, Parser, Rules};

const PYTHON: &str = "Traceback (most recent call last):\n  File \"a.py\", line 2\n    log(ERROR)\nKeyError: 'x'";

#[test]
fn a_half_written_line_is_one_line_even_across_a_restart() {
    for restarts in [false, true] {
        let mut rig = Rig::started();
        rig.append("app.log", "ERROR first\nERR");
        assert_eq!(rig.texts(1), ["ERROR first"]);
        if restarts {
            rig.stop();
            rig.start();
        }
        rig.append("app.log", "OR db\n");
        assert_eq!(rig.drain_texts("app.log"), ["ERROR db"]);
    }
}

#[test]
fn colour_binary_and_progress_bars_are_cleaned_away() {
    let mut rig = Rig::started();
    rig.append("app.log", "\x1b[31mERROR\x1b[0m colour\r\n");
    rig.append("app.log", b"\xff\xfe\x01\x80\n");
    rig.append("app.log", "\0".repeat(2 * MAX_LINE_BYTES) + "ERROR after a hole\n");
    rig.append("app.log", "copying 10%\r".repeat(MAX_LINE_BYTES / 4) + "ERROR after a bar\n");
    assert_eq!(rig.drain_texts("app.log"), ["ERROR colour", "ERROR after a hole", "ERROR after a bar"]);
}

#[test]
fn an_error_is_found_right_behind_a_bar_or_binary_bytes() {
    let mut rig = Rig::started();
    rig.append(
        "app.log",
        "\r 10%|#  | 1/10 [00:01<00:09, 1.0it/s]\r 20%|## | 2/10 [00:02<00:08, 1.0it/s]KeyError: 'x'\n",
    );
    rig.append("app.log", b"\xff\xfe\x01ERROR db\n");
    assert_eq!(rig.drain_texts("app.log"), ["KeyError: 'x'", "ERROR db"]);
}

#[test]
fn errors_that_end_only_in_carriage_returns_are_a_problem_until_a_newline_comes() {
    let mut rig = Rig::started();
    rig.append("app.log", "INFO fine\rERROR db\rINFO fine\r");
    assert!(rig.next_problem().unwrap().contains("carriage return"));
    rig.append("app.log", "\n");
    assert_eq!(rig.next_problem(), None);
}

#[test]
fn a_bar_and_windows_line_ends_are_no_problem() {
    for text in ["copying 10%\rcopying 20%\r", "ERROR db\r", "ERROR db\r\n", "INFO start\n\rERROR 10%\rERROR 20%\r"] {
        let mut parser = Parser::default();
        parser.push(text.as_bytes(), &Rules::default(), &mut Vec::new());
        assert_eq!(parser.problem(), None, "{text:?}");
    }
}

#[test]
fn a_huge_line_is_cut() {
    let mut rig = Rig::started();
    rig.append("app.log", format!("ERROR huge {} ERROR tail\nERROR next\n", "x".repeat(4 * MAX_LINE_BYTES)));
    let texts = rig.drain_texts("app.log");
    assert!(texts[0].starts_with("ERROR huge x") && texts[0].ends_with('x') && texts[0].len() <= MAX_TEXT_BYTES);
    assert_eq!(texts[1..], ["ERROR next"]);
}

#[test]
fn a_stack_trace_is_one_event() {
    let events = [
        PYTHON,
        PYTHON,
        &format!("ERROR job failed\n{PYTHON}\n\nDuring handling of the above exception:\n\n{PYTHON}"),
        "ERROR job failed\njava.io.IOException: no\n\tat A.b(A.java:1)\nCaused by: a.BadException\n\t... 2 more",
        "TypeError: x is undefined\n    at f (/a.js:1:7)",
        "TypeError: y is undefined",
        "panic: no map\n\ngoroutine 1 [running]:\nmain.main()\n\t/a.go:4 +0x1",
        "thread 'main' panicked at a.rs:2:5:\nno config",
        "ERROR outer",
        "  ERROR indented",
    ];
    let mut rig = Rig::started();
    rig.append("app.log", events.join("\n") + "\nINFO fine\n  detail\n");
    assert_eq!(rig.drain_texts("app.log"), events.map(str::trim));
}

#[test]
fn traces_are_alike_by_their_cause_however_deep() {
    let trace = |frames: usize, cause: &str| {
        format!("Traceback (most recent call last):\n{}{cause}\n", "  File \"a.py\", line 2\n".repeat(frames))
    };
    let mut rig = Rig::started();
    rig.append("app.log", trace(1, "OSError: no /a/1") + &trace(2000, "OSError: no /b/2") + &trace(1, "MemoryError"));
    let signals = rig.drain("app.log");
    assert_eq!(signals[0].fingerprint, signals[1].fingerprint);
    assert_ne!(signals[0].fingerprint, signals[2].fingerprint);
    assert!(signals[1].text.ends_with("OSError: no /b/2"));
}

#[test]
fn a_pattern_replaces_the_default() {
    let mut rig = Rig::new("app.log");
    rig.source.errors = Some(regex::Regex::new("^loss is nan|end of test").unwrap());
    rig.start();
    rig.append("app.log", "ERROR ignored\n\x1b[1mloss\x1b[0m is nan\n");
    assert_eq!(rig.drain_texts("app.log"), ["loss is nan"]);
}

#[test]
fn patterns_match_a_line_as_it_is_written_or_as_it_reads() {
    let mut rig = Rig::new("app.log");
    rig.source.errors = Some(regex::Regex::new("\u{e9}chec total|raison\u{a0}:|end of test").unwrap());
    rig.source.metrics = vec![regex::Regex::new("dur\u{e9}e=(?<time>\\S+)").unwrap()];
    rig.start();
    rig.append("app.log", "dure\u{301}e=1.5\ne\u{301}chec\u{a0}total\nraison\u{a0}: rien\n");
    let signals = rig.drain("app.log");
    let found: Vec<_> = signals.iter().map(|signal| (signal.text.as_str(), signal.value)).collect();
    assert_eq!(found, [("", Some(1.5)), ("e\u{301}chec\u{a0}total", None), ("raison\u{a0}: rien", None)]);
}

#[test]
fn a_position_keeps_what_was_learned_and_no_secret() {
    let mut rig = Rig::started();
    rig.append("app.log", "ERROR refused user alice with password=opensesame\n");
    let before = rig.signals(1);
    rig.stop();
    assert!(!serde_json::to_string(&rig.position).unwrap().contains("opensesame"));
    rig.append("app.log", "ERROR refused user bob with password=swordfish\n");
    rig.start();
    assert_eq!(rig.signals(1)[0].fingerprint, before[0].fingerprint);
}
