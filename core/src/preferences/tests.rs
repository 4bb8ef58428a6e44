use jiff::civil::{Date, date};

use super::*;

const DAY: Date = date(2027, 3, 10);

fn texts(document: &Document) -> Vec<&str> {
    document.entries().iter().map(|entry| entry.text.as_str()).collect()
}

fn learned(file: &str, text: &str) -> Document {
    let mut document = Document::parse(file);
    document.learn(text, DAY);
    document
}

#[test]
fn the_starter_holds_nothing() {
    let starter = Document::parse(STARTER);
    assert_eq!((starter.entries().len(), starter.problems().len()), (0, 0));
}

#[test]
fn every_kind_of_bullet_counts_with_any_line_ending() {
    let file =
        "\u{feff}- dash\n* star\n  + nested\n1. first,\n   wrapped\n12) second,\nlazily\n-\tC:\\a \\\\b\n\nprose";
    for ending in ["\n", "\r\n", "\r"] {
        let document = Document::parse(&file.replace('\n', ending));
        assert_eq!(texts(&document), ["dash", "star", "nested", "first, wrapped", "second, lazily", "C:\\a \\\\b"]);
        assert_eq!(document.entries().iter().map(|entry| entry.line).collect::<Vec<_>>(), [1, 2, 3, 4, 6, 8]);
    }
}

#[test]
fn what_editors_and_keyboards_make_of_a_line_reads_the_same() {
    for line in [
        "- [ ] No “urgent” mail (until 2027-03-10)",
        "\t+\t[x]\tNo “urgent” mail\t(Until 2027-03-10).",
        "-\u{a0}No\u{a0}“urgent” mail\u{a0}(until\u{a0}2027‑03‑10)\u{a0}",
        "• No “urgent” mail（until 2027-03-10）",
        "3)\u{3000}No “urgent” mail（直到2027-03-10）。",
        "---\ntags:\n  - daily\n---\n* No “urgent” mail (until: 2027-03-10)",
    ] {
        let document = learned(line, "Tea");
        assert_eq!(texts(&document), ["No “urgent” mail", "Tea"], "{line}");
        assert_eq!(document.entries()[0].until, Some(DAY), "{line}");
        assert!(document.to_string().starts_with(line));
    }
    assert_eq!(texts(&Document::parse("---\n- [x](y): z\n- [ ]\n---\n")), ["[x](y): z"]);
}

#[test]
fn a_note_stored_without_offers_is_read() {
    let stored = r#"{"text": "Tea", "said_on": "2027-03-10", "settled_lasting": true}"#;
    assert_eq!(serde_json::from_str::<Note>(stored).unwrap(), Note::new("Tea", DAY, true));
}

#[test]
fn comments_fences_and_lookalikes_do_not_count() {
    let file = "<!--\n- a\n-->\n````md\n```\n- b\n````\n~~~\n- c\n~~~\n* * *\n-5 degrees\n**bold**\n-\n\n\
                prose <!--\n- d\n-->\n- kept <!-- why\n- e\n--> whole\n- `<!--` opens\n- and `-->` closes\n";
    assert_eq!(texts(&Document::parse(file)), ["kept whole", "`<!--` opens", "and `-->` closes"]);
}

#[test]
fn an_end_date_is_the_last_day_and_a_bad_one_is_reported() {
    let document = Document::parse("- Quiet (until 2027-03-10).\nprose\n- Loud (until 2027-02-30)\n");
    assert_eq!(texts(&document), ["Quiet", "Loud (until 2027-02-30)"]);
    assert!(document.entries()[0].holds_on(DAY));
    assert!(!document.entries()[0].holds_on(date(2027, 3, 11)));
    assert_eq!(
        document.problems(),
        ["line 3: \"(until 2027-02-30)\" is no date, so the line never ends; write (until YYYY-MM-DD)"]
    );
}

#[test]
fn learning_only_adds_and_uses_the_files_line_ending() {
    let text = learned("\u{feff}# Mine\r\n*  tea  ", "Short replies").to_string();
    let (start, mark) = text.split_once('<').unwrap();
    assert_eq!(start, "\u{feff}# Mine\r\n*  tea  \r\n\r\n## Learned\r\n\r\n- Short replies ");
    assert!(mark.starts_with("!-- told 2027-03-10 #") && mark.ends_with(" -->\r\n"), "{mark}");
}

#[test]
fn learned_lines_go_to_their_section_wherever_it_is() {
    assert_eq!(texts(&learned("### Learned\n- a\n\n## Work\n- c\n", "b")), ["a", "b", "c"]);
}

#[test]
fn a_line_is_the_users_once_they_change_it() {
    let text = learned("", "Short replies").to_string();
    let learned_on = |from, to| Document::parse(&text.replace(from, to)).entries()[0].learned_on;
    assert_eq!(learned_on("- Short ", "* Short\n  "), Some(DAY));
    assert_eq!(learned_on("Short", "Long"), None);
    assert_eq!(learned_on("replies", "replies (until 2027-04-01)"), None);
    assert_eq!(learned_on("-->", "--> <!-- keep this -->"), None);
}

#[test]
fn what_is_left_open_cannot_swallow_a_learned_line() {
    for (open, what) in [("<!-- to do", "comment"), ("```", "code fence")] {
        let document = learned(&format!("- a\n{open}\n- hidden\n"), "b");
        assert_eq!(texts(&document), ["a", "b"]);
        assert_eq!(
            document.problems(),
            [format!("line 6: this {what} hides the rest of the file; close it or remove it")]
        );
    }
    assert_eq!(texts(&learned("- a <!-- b\n- c\n", "d --> e")), ["a <!-- b", "c", "d --> e"]);
}

#[test]
fn removing_a_bullet_does_not_join_its_neighbours() {
    let mut document = Document::parse("- a\n- b,\n  wrapped <!-- why -->\nprose\n");
    document.remove(|entry| entry.text == "b, wrapped");
    assert_eq!(document.to_string(), "- a\n\nprose\n");
}

#[test]
fn any_told_text_reads_back_as_said_and_disturbs_no_file() {
    const PIECES: [&str; 23] = [
        "[ ] ",
        "（直到 2027-03-14）",
        "•",
        "<!--",
        "-->",
        "<!",
        "-",
        ">",
        "\\",
        "`",
        "```",
        "~~~",
        "# ",
        "\n",
        "\r\n",
        "\n- ",
        " ",
        "1. ",
        "茶",
        "tea",
        "(until 2027-03-14)",
        "(until ",
        ")",
    ];
    let mut rng = fastrand::Rng::with_seed(7);
    let mut jumble = |most| (0..rng.usize(..most)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect::<String>();
    for _ in 0..5000 {
        let (file, told) = (jumble(20), jumble(8));
        let (before, after) = (Document::parse(&file), learned(&file, &told));
        assert_eq!(before.to_string(), file);

        let (said, mut expected) = (fold_whitespace(&told), texts(&before));
        if !said.is_empty() {
            expected.push(&said);
            let last = after.entries().last().unwrap();
            assert_eq!((last.learned_on, last.until), (Some(DAY), None), "{file:?} {told:?}");
        }
        assert_eq!(texts(&after), expected, "{file:?} {told:?}");
    }
}
