mod interleaving;

use jiff::ToSpan;

use super::*;

/// Day 0 is a Wednesday.
fn day(number: i32) -> Date {
    jiff::civil::date(2027, 3, 10) + number.days()
}

fn said(number: i32, text: &str) -> Note {
    Note::new(text, day(number), false)
}

fn settled(number: i32, text: &str) -> Note {
    Note { settled_lasting: true, ..said(number, text) }
}

fn texts(document: &Document) -> Vec<&str> {
    document.entries().iter().map(|entry| entry.text.as_str()).collect()
}

fn empty() -> Document {
    Document::parse("")
}

fn two_nights(first: &str, second: &str) -> Night {
    consolidate(&consolidate(&empty(), &[settled(0, first)], day(1)).document, &[settled(1, second)], day(2))
}

#[test]
fn a_day_is_sorted_and_only_what_lasts_is_written() {
    let cold = said(0, "I have a cold this week, no meetings before 10");
    let notes =
        [said(0, "I prefer 30-minute meetings"), cold.clone(), said(0, "thanks!"), said(0, "Oat milk, not dairy")];
    let night = consolidate(&empty(), &notes, day(1));
    assert_eq!(texts(&night.document), ["I prefer 30-minute meetings"]);
    assert_eq!(night.summary, Summary { learned: vec![notes[0].text.clone()], noise: 1, ..Summary::default() });
    assert_eq!(night.keep, [cold]);

    let [question] = &night.questions[..] else { panic!("{:?}", night.questions) };
    assert_eq!(question.to_string(), "Should \"Oat milk, not dairy\" be kept as a lasting preference?");
    assert_eq!(question.lapses_after(), day(8));
    let accepted = accept(&night.document, question, day(2));
    assert_eq!(texts(&accepted), ["I prefer 30-minute meetings", "Oat milk, not dairy"]);
    assert_eq!(accept(&accepted, question, day(3)), accepted);
}

#[test]
fn what_is_in_force_ends_on_time_and_has_no_repeats() {
    let document = Document::parse("- Tea\n- Tea\n- Quiet (until 2027-03-11)\n");
    let notes =
        [said(0, "No alerts this week"), said(0, "I prefer tea."), said(0, "Always ask first"), said(0, "hello")];
    let listed = |number| -> Vec<_> {
        in_force(&document, &notes, day(number)).into_iter().map(|p| (p.text, p.until, p.written)).collect()
    };
    let tea = ("Tea".to_owned(), None, true);
    let ask = ("Always ask first".to_owned(), None, false);
    let alerts = ("No alerts this week".to_owned(), Some(day(4)), false);
    assert_eq!(listed(1), [tea.clone(), ("Quiet".to_owned(), Some(day(1)), true), ask.clone(), alerts.clone()]);
    assert_eq!(listed(4), [tea.clone(), ask.clone(), alerts]);
    assert_eq!(listed(5), [tea, ask]);
}

#[test]
fn what_has_a_date_ends_without_a_question_or_an_edit() {
    let document = Document::parse("- Quiet (until 2027-03-14)\n");
    let night = consolidate(&document, &[said(0, "No alerts this week")], day(5));
    let summary = Summary { expired: vec!["No alerts this week".into(), "Quiet".into()], ..Summary::default() };
    assert_eq!(night, Night { document, keep: vec![], questions: vec![], summary, sources: vec![] });
}

#[test]
fn an_undated_note_asks_once_after_its_week_unless_it_was_said_again() {
    let text = "Skip the backup until the new disk arrives";
    let (mut notes, mut asked) = (vec![said(0, text)], Vec::new());
    for number in 1..20 {
        let night = consolidate(&empty(), &notes, day(number));
        asked.extend(night.questions);
        notes = night.keep;
    }
    assert_eq!(asked, [Question { text: text.into(), doubt: Doubt::StillHolds, asked_on: day(8) }]);

    let renewed = consolidate(&empty(), &[said(0, text), said(5, text)], day(8));
    assert_eq!((renewed.keep, renewed.questions), (vec![said(5, text)], vec![]));
}

#[test]
fn repeats_merge() {
    for (first, second) in [("I prefer short replies.", "short replies please"), ("我喜欢喝茶", "喝茶。"), ("👍", "👍")]
    {
        let night = two_nights(first, second);
        assert_eq!((texts(&night.document), night.questions.len()), (vec![first], 0));
    }
}

#[test]
fn a_clear_contradiction_replaces_a_learned_line() {
    for (first, second) in [
        ("I prefer 30-minute meetings", "I prefer 45-minute meetings"),
        ("Always sign commits", "Don't sign commits anymore"),
        ("No calls before 9", "No calls before ten"),
        ("Export tables as CSV", "From now on, export tables as HTML"),
        ("周报要抄送老板", "周报不要抄送老板"),
    ] {
        let night = two_nights(first, second);
        assert_eq!((texts(&night.document), night.questions.len()), (vec![second], 0));
        assert_eq!(night.summary.replaced, [first]);
    }
}

#[test]
fn lines_that_only_look_alike_both_stay() {
    for (first, second) in [
        ("No calls before 9", "No calls after 9"),
        ("No calls at 9", "No calls at 3"),
        ("Back up server 1", "Back up server 2"),
        ("Remind me 10 minutes before a call", "Remind me 60 minutes before a call"),
        ("PDF files go in Papers", "HTML files go in Papers"),
        ("Never export as CSV", "Never export as HTML"),
        ("Forward mail from Ann", "Forward mail to Ann"),
        ("Tea over coffee", "Coffee over tea"),
        ("I like C++", "I like C#"),
        ("Warn at 5 GB", "Warn at 5 %"),
        ("Call me if it is urgent", "Don't call me if it is not urgent"),
        ("👍", "👎"),
    ] {
        assert_eq!(texts(&two_nights(first, second).document), [first, second]);
    }
    assert_eq!(two_nights("I never eat lamb", "Encrypt the laptop").questions, []);
}

#[test]
fn lines_that_can_both_be_obeyed_raise_no_question() {
    for (first, second) in [
        ("Send the digest on Sundays", "Write the digest in French"),
        ("Scans go in Papers", "Tickets go in Trips"),
        ("日报用表格", "日报每天发"),
    ] {
        assert_eq!(two_nights(first, second).questions, [], "{second}");
    }
    assert_eq!(two_nights("Scans go in Papers", "Scans go in Trips").questions.len(), 1);
}

#[test]
fn doubt_keeps_both_until_the_user_says_yes() {
    let (first, second) = ("Send the digest in the morning", "I'd like my summary in the evening");
    let night = two_nights(first, second);
    assert_eq!(texts(&night.document), [first, second]);
    assert_eq!(night.questions[0].to_string(), format!("Should \"{second}\" replace \"{first}\"?"));
    assert_eq!(texts(&accept(&night.document, &night.questions[0], day(3))), [second]);
}

#[test]
fn the_users_line_gives_way_only_to_a_yes_about_those_very_words() {
    let document = Document::parse("* No calls before 9\n");
    let night = consolidate(&document, &[said(0, "No calls before 11")], day(1));
    assert_eq!(night.document, document);
    assert_eq!(texts(&accept(&document, &night.questions[0], day(1))), ["No calls before 11"]);

    let reworded = Document::parse("* No calls before 8\n");
    assert_eq!(texts(&accept(&reworded, &night.questions[0], day(1))), ["No calls before 8", "No calls before 11"]);
}

#[test]
fn missed_days_are_taken_in_order_and_an_old_note_never_beats_a_newer_line() {
    let notes = [said(2, "No calls before 11"), said(0, "No calls before 9"), said(1, "No calls before 10")];
    let night = consolidate(&empty(), &notes, day(3));
    assert_eq!(texts(&night.document), ["No calls before 11"]);
    assert_eq!(consolidate(&night.document, &notes[1..], day(4)).document, night.document);
}

#[test]
fn a_mixed_message_is_the_source_of_its_line_and_only_its_temporary_part_is_kept() {
    let notes = [said(0, "Find the lease. I prefer tea. No alerts this week.")];
    let night = consolidate(&empty(), &notes, day(1));
    assert_eq!(night.sources, [("I prefer tea.".to_owned(), notes[0].clone())]);
    assert_eq!(night.keep, [said(0, "No alerts this week.")]);
    assert_eq!(consolidate(&night.document, &notes, day(1)).sources, night.sources);
    assert_eq!(consolidate(&empty(), &night.keep, day(2)).document, empty());
}

#[test]
fn a_deleted_line_is_not_learned_again_and_nor_is_what_it_replaced() {
    let notes = vec![
        said(0, "No calls before 9"),
        said(0, "I prefer tea. Always sign commits."),
        said(1, "No calls before 11"),
        said(1, "thanks!"),
    ];
    assert_eq!(without_forgotten(notes.clone(), &["Encrypt the laptop".into()]), notes);
    let left = without_forgotten(notes, &["no calls before eleven".into(), "I prefer tea.".into()]);
    assert_eq!(left, [said(0, "Always sign commits."), said(1, "thanks!")]);
}

#[test]
fn a_contradiction_hides_a_learned_line_at_once_but_not_the_users() {
    let mut document = Document::parse("- Always sign commits\n");
    document.learn("No calls before 9", day(0));
    let notes = [said(1, "No calls before 11"), said(1, "Never sign commits")];
    let listed: Vec<_> = in_force(&document, &notes, day(1)).into_iter().map(|it| it.text).collect();
    assert_eq!(listed, ["Always sign commits", "No calls before 11", "Never sign commits"]);
}

#[test]
fn a_yes_adds_a_suggestion_and_removes_an_unused_line() {
    let question = |doubt| Question { text: "Tea".into(), doubt, asked_on: day(0) };
    let added =
        accept(&Document::parse("- Coffee\n"), &question(Doubt::Suggested { source: "USER.md".into() }), day(0));
    assert_eq!(texts(&added), ["Coffee", "Tea"]);
    let pruned = accept(&added, &question(Doubt::Unused), day(0));
    assert_eq!(texts(&pruned), ["Coffee"]);
    assert_eq!(accept(&pruned, &question(Doubt::Unused), day(0)), pruned);
}

#[test]
fn rules_that_bind_different_things_are_separate() {
    for (first, second) in [
        ("Don't notify me between 10pm and 7am", "No alerts about server 1"),
        ("No alerts about server 1", "No alerts about server 2"),
        ("~/work/a is off limits", "~/work/b is off limits"),
        ("Always ask before deleting files", "Always ask before sending files"),
        ("晚上10点到早上7点不要通知我", "不要给我发测试服务器的通知"),
    ] {
        let night = two_nights(first, second);
        assert_eq!((texts(&night.document), &night.questions[..]), (vec![first, second], &[][..]));
    }
    let moved = two_nights("Don't notify me between 10pm and 7am", "Don't notify me between 11pm and 6am");
    assert_eq!(moved.questions.len(), 1);
}
