use std::collections::HashSet;

use super::{
    learner::{MAX_GROUPS, MAX_SIBLINGS},
    *,
};

fn letters(rng: &mut fastrand::Rng) -> String {
    (0..5).map(|_| rng.char('g'..='z')).collect()
}

fn restarted(learner: &Learner) -> Learner {
    serde_json::from_str(&serde_json::to_string(learner).unwrap()).unwrap()
}

#[test]
fn lines_that_differ_in_values_share_a_fingerprint() {
    for (first, second, template) in [
        ("quota of user alice is spent", "quota of user bob is spent", "quota of user <*> is spent"),
        ("sync mode=fast gave up", "sync mode=thorough gave up", "sync mode=<*> gave up"),
        ("gateway sent no reply", "web12 sent no reply", "<*> sent no reply"),
        ("skipped 1, 2, 3 of 9 MB", "skipped 4 of 12 bytes", "skipped <*> of <*>"),
        ("Mar  9 08:00:01 attic cron[8]: late", "Apr 10 09:00:02 shed cron[9]: late", "<*> cron[<*>]: late"),
        ("08:00:01 ERROR [main] no disk", "08:00:02 ERROR [sync worker 2] no disk", "<*> ERROR [<*>] no disk"),
        (r#"{"msg":"lost 3 rows","by":"a b"}"#, r#"{"at":1,"msg":"lost 8 rows"}"#, "lost <*> rows"),
    ] {
        let mut learner = Learner::default();
        let (first, second) = (learner.learn(first), learner.learn(second));
        assert_eq!(&*second.template, template);
        assert_eq!(first.fingerprint, second.fingerprint, "{template}");
    }
}

#[test]
fn text_that_reads_the_same_has_one_template() {
    let (template, first) = ("<*> ERROR caf\u{e9} is shut", "2027-03-10 09:00:00 ERROR caf\u{e9} is shut");
    let expected = Learner::default().learn(first);
    assert_eq!(&*expected.template, template);
    for line in [
        "2027-03-10 09:00:00 ERROR cafe\u{301} is shut",
        "2027-03-10\u{a0}09:00:00 ERROR caf\u{e9} is shut",
        "2027-03-10\u{202f}09:00:00\u{a0}ERROR caf\u{e9}\u{a0}is shut",
    ] {
        assert_eq!(Learner::default().learn(line), expected, "{line:?}");
        assert_eq!(mask(line), template, "{line:?}");
    }
    assert_eq!(Learner::default().learn(r#"{"msg":"2027-03-10\u00a009:00:00 ERROR cafe\u0301 is shut"}"#), expected);
}

#[test]
fn different_events_stay_apart() {
    let lines = [
        "ERROR cannot open database",
        "ERROR cannot open socket",
        "ERROR the device failed",
        "ERROR the device vanished",
        "ERROR connect code=ECONNREFUSED",
        "ERROR connect code=ETIMEDOUT",
        "08:00:01 ERROR [db] no reply",
        "08:00:01 ERROR [mail] no reply",
        "ERROR job died of java.io.IOException",
        "ERROR job died of java.lang.SecurityException",
    ];
    let mut learner = Learner::default();
    let fingerprints: HashSet<_> = lines.iter().map(|line| learner.learn(line).fingerprint).collect();
    assert_eq!(fingerprints.len(), lines.len());
}

#[test]
fn a_word_that_keeps_changing_stops_making_groups() {
    let (mut rng, mut learner) = (fastrand::Rng::with_seed(1), Learner::default());
    let mut learn = || learner.learn(&format!("cannot reach {} today", letters(&mut rng)));
    let fingerprints: HashSet<_> = (0..300).map(|_| learn().fingerprint).collect();
    assert_eq!(fingerprints.len(), MAX_SIBLINGS);
    assert_eq!(&*learn().template, "cannot reach <*> today");
}

#[test]
fn a_restart_keeps_what_was_learned() {
    let mut learner = Learner::default();
    learner.learn("quota of user alice is spent");
    let before = learner.learn("quota of user bob is spent");
    assert_eq!(restarted(&learner).learn("quota of user carol is spent"), before);
}

#[test]
fn endless_variety_is_bounded_and_spares_what_recurs() {
    let (mut rng, mut learner) = (fastrand::Rng::with_seed(2), Learner::default());
    let regular = learner.learn("quota of user alice is spent").fingerprint;
    for _ in 0..3 * MAX_GROUPS {
        learner.learn(&[(); 4].map(|()| letters(&mut rng)).join(" "));
        assert_eq!(learner.learn("quota of user bob is spent").fingerprint, regular);
    }
    assert!(serde_json::to_value(&learner).unwrap().as_array().unwrap().len() <= MAX_GROUPS);
}

#[test]
fn any_text_is_learned_alike_before_and_after_a_restart() {
    const PIECES: [&str; 28] = [
        " ",
        " ",
        ":",
        "[",
        "]",
        "/",
        ".",
        "...",
        "-",
        "_",
        "~",
        "\\",
        "=",
        "'",
        "<*>",
        "7",
        "é",
        "错",
        "\x1b",
        "\r",
        "ab",
        "Mar",
        "user",
        "ERROR",
        "1:2:3 ",
        "://",
        "E0310",
        "  File \"",
    ];
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..1000 {
        let mut learner = Learner::default();
        for _ in 0..4 {
            let line: String = (0..rng.usize(..14)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect();
            let learned = learner.learn(&line);
            assert_eq!(restarted(&learner).learn(&line), learned, "{line:?}");
            assert!(line.contains(daylily_signal_schema::error_line(&line)));
            assert!(!mask(&line).contains(['\x1b', '\r']), "{line:?}");
        }
    }
}
