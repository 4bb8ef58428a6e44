//! Hand edits, notes, nights, crashes and answers, in random order.

use fastrand::Rng;

use super::*;

const SAYINGS: [&str; 11] = [
    "No calls before 9",
    "no calls before nine.",
    "No calls before 11",
    "Always sign commits",
    "Never sign commits",
    "I prefer calls in the morning",
    "Never type <!-- or ```\n# here",
    "Oat milk, not dairy",
    "Skip the backup for now",
    "thanks!",
    "Find the lease. I prefer calls in the morning. No alerts this week.",
];

fn edit_by_hand(document: &Document, rng: &mut Rng, newline: &str) -> Document {
    let text = document.to_string();
    let mut lines: Vec<_> = text.split_inclusive(newline).map(str::to_owned).collect();
    let (at, saying) = (rng.usize(1..=lines.len()), SAYINGS[rng.usize(..6)]);
    let additions = [
        format!("* {saying}"),
        format!("\t+\u{a0}[ ] {saying}（until 2027-03-20）"),
        format!("1. {saying} (until 2027-03-20)"),
        format!("<!--{newline}- {saying}{newline}-->"),
        "## Mine".to_owned(),
        "Some prose.  ".to_owned(),
    ];
    let ends_with_learned_line = lines.last().is_some_and(|line| line.contains("told"));
    match (rng.u8(..5), lines.get_mut(at)) {
        (0, Some(line)) => line.clear(),
        (1, Some(line)) => *line = line.replace("calls", "visits"),
        (2, _) if ends_with_learned_line => lines.truncate(lines.len() - 1),
        _ => lines.insert(at, format!("{}{newline}", additions[rng.usize(..additions.len())])),
    }
    Document::parse(&lines.concat())
}

/// Every line but the learned ones and `agreed` is still there, byte for byte and in order, and still counts.
fn assert_nothing_lost(before: &Document, after: &Document, agreed: Option<&str>, newline: &str) {
    let is_users = |entry: &&daylily_core::preferences::Entry| entry.learned_on.is_none();
    let kept = |document: &Document| -> Vec<_> {
        let entries = document.entries().iter().filter(is_users).filter(|entry| Some(entry.text.as_str()) != agreed);
        entries.map(|entry| (entry.text.clone(), entry.until)).collect()
    };
    assert_eq!(kept(before), kept(after), "{before}\nbecame\n{after}");
    if agreed.is_none() {
        let learned: Vec<_> =
            before.entries().iter().filter(|entry| !is_users(entry)).map(|entry| entry.line).collect();
        let (old, new) = (before.to_string(), after.to_string());
        let mut remaining = new.split_inclusive(newline);
        for (line, _) in old.split_inclusive(newline).zip(1..).filter(|(_, number)| !learned.contains(number)) {
            assert!(remaining.any(|candidate| candidate == line), "{line:?} of\n{old}\nis not in\n{new}");
        }
    }
}

#[test]
fn no_line_of_the_users_is_lost_and_a_second_run_changes_nothing() {
    let (mut replaced, mut answered, mut forgotten) = (0, 0, 0);
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let newline = ["\n", "\r\n", "\r"][rng.usize(..3)];
        let (mut document, mut notes) = (Document::parse(&format!("\u{feff}# Title{newline}")), Vec::new());
        for number in 0..12 {
            for _ in 0..rng.u8(..3) {
                let edited = edit_by_hand(&document, &mut rng, newline);
                let gone = texts(&document).into_iter().filter(|text| !texts(&edited).contains(text));
                let gone: Vec<_> = gone.map(str::to_owned).collect();
                let evidence = notes.clone();
                (document, notes) = (edited, without_forgotten(notes, &gone));
                forgotten += usize::from(notes != evidence);
                let learned = consolidate(&document, &notes, day(number)).summary.learned;
                assert!(!learned.iter().any(|line| gone.contains(line)), "seed {seed}: {gone:?} came back");
            }
            notes.extend((0..rng.usize(..3)).map(|_| said(number, SAYINGS[rng.usize(..SAYINGS.len())])));
            let night = consolidate(&document, &notes, day(number + 1));
            assert_nothing_lost(&document, &night.document, None, newline);
            replaced += night.summary.replaced.len();

            let again = consolidate(&night.document, &notes, day(number + 1));
            assert_eq!((&again.document, &again.keep), (&night.document, &night.keep), "seed {seed}");
            assert_eq!((&again.questions, &again.sources), (&night.questions, &night.sources), "seed {seed}");

            document = night.document;
            let crashed_before_storing = rng.u8(..3) == 0;
            if crashed_before_storing {
                continue;
            }
            notes = night.keep;
            if let Some(question) = night.questions.first().filter(|_| rng.bool()) {
                let accepted = accept(&document, question, day(number + 1));
                let agreed = if let Doubt::Replaces { old } = &question.doubt { Some(old.as_str()) } else { None };
                assert_nothing_lost(&document, &accepted, agreed, newline);
                (document, answered) = (accepted, answered + 1);
            }
        }
    }
    assert!(replaced > 5 && answered > 5, "the histories are too tame: {replaced} replaced, {answered} answered");
    assert!(forgotten > 0, "no line was deleted between a crash and the next pass");
}
