use fastrand::Rng;

use super::{TODAY, assert_mended, date_of, inferred, objections};
use crate::adapter::text::gzip;

const HEADER: [&str; 5] = ["Day", "Driver", "Stops", "Fare", "Shift"];

/// A header and the rides of a day.
fn rides(day: u64) -> Vec<Vec<String>> {
    let mut chance = Rng::with_seed(day);
    let rows = (0..20 + day % 7).map(|place| {
        let fare = chance.i32(-9_000..250_000);
        vec![
            date_of(day).to_string(),
            ["Ana", "Jörg", "Lee, Kim", "Omar"][chance.usize(..4)].to_owned(),
            chance.u8(1..9).to_string(),
            format!("{:.2}", f64::from(fare) / 100.0),
            ["EARLY", "LATE", "NIGHT"][place as usize % 3].to_owned(),
        ]
    });
    [HEADER.map(str::to_owned).to_vec()].into_iter().chain(rows).collect()
}

fn csv(rows: &[Vec<String>], separator: u8, quoting: csv::QuoteStyle) -> String {
    let mut writer = csv::WriterBuilder::new().delimiter(separator).quote_style(quoting).from_writer(Vec::new());
    rows.iter().for_each(|row| writer.write_record(row).unwrap());
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

fn plain(rows: &[Vec<String>]) -> Vec<u8> {
    csv(rows, b',', csv::QuoteStyle::Necessary).into_bytes()
}

fn usual(day: u64) -> Vec<u8> {
    plain(&rides(day))
}

fn respell(rows: &mut [Vec<String>], column: usize, change: impl Fn(&str) -> String) {
    rows[1..].iter_mut().for_each(|row| row[column] = change(&row[column]));
}

/// The day's rides in a form that `seed` chooses.
fn disguised(seed: u64, day: u64) -> Vec<u8> {
    let (mut chance, mut rows) = (Rng::with_seed(seed), rides(day));
    let format =
        ["%F", "%F", "%d.%m.%Y", "%m/%d/%Y", "%-d/%-m/%y", "%d %b %Y", "%Y%m%d", "%FT00:00:00"][chance.usize(..8)];
    respell(&mut rows, 0, |_| date_of(day).strftime(format).to_string());
    let grouped = |fare: &str| match fare.len().checked_sub(6).filter(|at| *at > 0 && !fare.starts_with('-')) {
        Some(at) => format!("{},{}", &fare[..at], &fare[at..]),
        None => fare.to_owned(),
    };
    match chance.u8(..6) {
        0 => respell(&mut rows, 3, |fare| fare.replace('.', ",")),
        1 => respell(&mut rows, 3, |fare| format!("{} €", grouped(fare).replace(',', " ").replace('.', ","))),
        2 => respell(&mut rows, 3, |fare| format!("${}", grouped(fare))),
        3 => respell(&mut rows, 3, |fare| fare.trim_end_matches('0').trim_end_matches('.').to_owned()),
        _ => {}
    }
    match chance.u8(..5) {
        0 => respell(&mut rows, 4, str::to_lowercase),
        1 => respell(&mut rows, 4, |shift| format!("<{shift}>")),
        2 => respell(&mut rows, 4, |shift| shift[..1].to_owned()),
        _ => {}
    }
    if chance.bool() {
        rows[0] = ["Tag", "driver_name", "Halte", "Preis", "shift"].map(str::to_owned).to_vec();
    }
    if chance.bool() {
        rows.iter_mut()
            .enumerate()
            .for_each(|(place, row)| row.push(if place == 0 { "Car".into() } else { format!("B-X{place}") }));
    }
    let turn = chance.usize(..3);
    rows.iter_mut().for_each(|row| row.rotate_left(turn));
    let has_header = chance.u8(..5) > 0;
    let quoting = if chance.bool() { csv::QuoteStyle::Necessary } else { csv::QuoteStyle::Always };
    let text = csv(&rows[usize::from(!has_header)..], b",;\t|"[chance.usize(..4)], quoting);
    let above = if chance.u8(..4) == 0 { format!("Rides of day {day}\n\n") } else { String::new() };
    let below = if chance.u8(..4) == 0 { format!("\n{} rides in total\n", rows.len()) } else { String::new() };
    let text = format!("{above}{text}{below}").replace('\n', ["\n", "\r\n"][chance.usize(..2)]);
    match chance.u8(..7) {
        0 => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        1 => encoding_rs::WINDOWS_1252.encode(&text).0.into_owned(),
        2 => format!("\u{feff}{text}").into_bytes(),
        3 => gzip(text.as_bytes()).unwrap(),
        _ => text.into_bytes(),
    }
}

#[test]
fn any_mix_of_changes_is_undone_exactly_and_the_old_form_is_left_alone() {
    for seed in 0..60 {
        assert_mended(&format!("seed {seed}"), &usual, &|day| disguised(seed, day));
    }
}

#[test]
fn a_table_that_is_cut_within_a_row_is_never_mended() {
    for seed in 0..60 {
        let whole = disguised(seed, TODAY);
        let cut = &whole[..Rng::with_seed(seed).usize(..whole.len())];
        if let Some(found) = inferred(&usual, cut).ok().flatten().filter(|found| found.gaps.is_empty()) {
            assert!(usual(TODAY).starts_with(&found.output), "seed {seed}: {}", String::from_utf8_lossy(&found.output));
        }
    }
}

#[test]
fn sums_padding_archives_and_a_new_header_are_undone() {
    let text = |day| String::from_utf8(usual(day)).unwrap();
    let sum = |day| rides(day)[1..].iter().map(|row| row[3].parse::<f64>().unwrap()).sum::<f64>();
    assert_mended("a sum", &usual, &|day| format!("{},,,{:.2},\n", text(day), sum(day)).into_bytes());
    let padded = |row: &Vec<String>| row.iter().map(|cell| format!("{cell:>12}")).collect::<Vec<_>>().join(" |") + "\n";
    assert_mended("padding", &usual, &|day| rides(day).iter().map(padded).collect::<String>().into_bytes());
    assert_mended("a header", &|day| plain(&rides(day)[1..]), &usual);
    assert_mended("zip", &usual, &|day| {
        let mut archive = rawzip::ZipArchiveWriter::new(Vec::new());
        let (mut entry, config) = archive.new_file("rides.csv").start().unwrap();
        let mut writer = config.wrap(&mut entry);
        std::io::Write::write_all(&mut writer, &usual(day)).unwrap();
        let (_, descriptor) = writer.finish().unwrap();
        entry.finish(descriptor).unwrap();
        archive.finish().unwrap()
    });
}

#[test]
fn lines_of_words_are_tables_too() {
    let log = |day, level: fn(&str) -> String| {
        let line = |n: usize| {
            let text = ["door opened", "lamp  3 is off", "ok"][n % 3];
            format!("{} 06:{n:02}:00 {} {text}\n", date_of(day), level(["INFO", "WARN", "INFO", "FAIL"][n % 4]))
        };
        (0..40).map(line).collect::<String>().into_bytes()
    };
    let changes: [fn(&str) -> String; 4] =
        [|it| format!("[{it}]"), str::to_lowercase, |it| it.replace("WARN", "WARNING"), |it| format!("hall {it}")];
    for (place, change) in changes.into_iter().enumerate() {
        assert_mended(&format!("change {place}"), &|day| log(day, str::to_owned), &|day| log(day, change));
    }
}

#[test]
fn missing_facts_and_two_readings_are_named() {
    type Change = fn(&mut Vec<Vec<String>>);
    let changes: [(Change, &str); _] = [
        (|rows| respell(rows, 3, |_| String::new()), "\"Fare\" is left blank"),
        (|rows| respell(rows, 3, |_| "0.00".into()), "another size"),
        (|rows| respell(rows, 3, |fare| fare.replace('.', "")), "another size"),
        (|rows| respell(rows, 3, |_| "n/a".into()), "words in place of its values"),
        (|rows| respell(rows, 0, |_| "01/02/2031".into()), "day first or month first"),
        (|rows| respell(rows, 4, |shift| shift.replace("LATE", "SECOND")), "no \"LATE\""),
        (|rows| rows.iter_mut().for_each(|row| drop(row.remove(3))), "\"Fare\" is gone"),
        (|rows| rows[0][3] = "Fare (USD)".into(), "\"Fare\" is gone"),
        (|rows| rows.extend(rows[1..].to_vec()), "its rows repeat"),
        (|rows| rows.truncate(3), "it has 2 rows"),
        (|rows| *rows = rides(TODAY - 1), "just what an earlier run was given"),
        (
            |rows| {
                respell(rows, 3, |fare| format!("{:.2}", fare.parse::<f64>().unwrap() / 3.0));
                rows[0][3] = "Tip".into();
            },
            "\"Fare\" is gone",
        ),
        (
            |rows| {
                rows.iter_mut().for_each(|row| row.push(row[3].clone()));
                (rows[0][3], rows[0][5]) = ("Fare asked".into(), "Fare paid".into());
            },
            "could now be \"Fare asked\" or \"Fare paid\"",
        ),
    ];
    for (change, expected) in changes {
        let mut rows = rides(TODAY);
        change(&mut rows);
        let said = objections(&usual, csv(&rows, b';', csv::QuoteStyle::Necessary).as_bytes());
        assert!(said.contains(expected), "{expected}: {said}");
    }
    for other in ["", "<html>\n<p>Sign in, please</p>\n</html>\n", "{\"error\": 1}", "Too many requests\n"] {
        assert_eq!(objections(&usual, other.as_bytes()), "no adapter");
    }
}

#[test]
fn a_mark_that_can_be_for_decimals_or_thousands_is_not_guessed() {
    let usual = |day: u64| format!("item;weight\nbox;{}\n", ["1.25", "1800.5"][day as usize % 2]).into_bytes();
    assert!(objections(&usual, b"item;weight\nbox;1,234\n").contains("for decimals or for thousands"));
}
