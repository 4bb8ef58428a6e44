//! Hand edits, notes, nights, crashes and answers, in random order.

use fastrand::Rng;

use super::*;

const SAYINGS: [&str; 10] = [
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
];

fn edit_by_hand(document: &Document, rng: &mut Rng, newline: &str) -> Document {
    let text = document.to_string();
    let mut lines: Vec<_> = text.split_inclusive('\n').map(str::to_owned).collect();
    let (at, saying) = (rng.usize(..=lines.len()), SAYINGS[rng.usize(..6)]);
    let additions = [
        format!("* {saying}"),
        format!("1. {saying} (until 2027-03-20)"),
        format!("<!--{newline}- {saying}{newline}-->"),
        "## Mine".to_owned(),
        "Some prose.  ".to_owned(),
    ];
    match (rng.u8(..4), lines.get_mut(at)) {
        (0, Some(line)) => line.clear(),
        (1, Some(line)) => *line = line.replace("calls", "visits"),
        _ => lines.insert(at, format!("{}{newline}", additions[rng.usize(..additions.len())])),
    }
    Document::parse(&lines.concat())
}

/// Every line but the learned ones and `agreed` is still there, byte for byte and in order, and still counts.
fn assert_nothing_lost(before: &Document, after: &Document, agreed: Option<&str>) {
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
        let mut remaining = new.split_inclusive('\n');
        for (line, _) in old.split_inclusive('\n').zip(1..).filter(|(_, number)| !learned.contains(number)) {
            assert!(remaining.any(|candidate| candidate == line), "{line:?} of\n{old}\nis not in\n{new}");
        }
    }
}

#[test]
fn no_line_of_the_users_is_lost_and_a_second_run_changes_nothing() {
    let (mut replaced, mut answered) = (0, 0);
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let newline = if rng.bool() { "\n" } else { "\r\n" };
        let (mut document, mut notes) = (Document::parse(&format!("# Title{newline}")), Vec::new());
        for number in 0..12 {
            if rng.bool() {
                document = edit_by_hand(&document, &mut rng, newline);
            }
            notes.extend((0..rng.usize(..3)).map(|_| said(number, SAYINGS[rng.usize(..SAYINGS.len())])));
            let night = consolidate(&document, &notes, day(number + 1));
            assert_nothing_lost(&document, &night.document, None);
            replaced += night.summary.replaced.len();

            let again = consolidate(&night.document, &notes, day(number + 1));
            assert_eq!((&again.document, &again.keep), (&night.document, &night.keep), "seed {seed}");
            assert_eq!(again.questions, night.questions, "seed {seed}");

            document = night.document;
            let crashed_before_storing = rng.u8(..4) == 0;
            if crashed_before_storing {
                continue;
            }
            notes = night.keep;
            if let Some(question) = night.questions.first().filter(|_| rng.bool()) {
                let accepted = accept(&document, question, day(number + 1));
                let agreed = if let Doubt::Replaces { old } = &question.doubt { Some(old.as_str()) } else { None };
                assert_nothing_lost(&document, &accepted, agreed);
                (document, answered) = (accepted, answered + 1);
            }
        }
    }
    assert!(replaced > 5 && answered > 5, "the histories are too tame: {replaced} replaced, {answered} answered");
}
