use daylily_core::expectation::{Kind, Measure, Sort, Value};

use super::content::{of_input, of_result};

const TABLE: &str = "Date,Payee,Amount\n2027-03-01,Bakery,-4.50\n2027-03-01,Cinema,-12.00\n2027-03-02,Bakery,-1.50\n";

fn input(text: impl AsRef<[u8]>, measure: Measure) -> Option<Value> {
    of_input(text.as_ref(), text.as_ref().len() as u64).values.remove(&measure)
}

fn result(text: &str, measure: Measure) -> Option<f64> {
    of_result(text.as_bytes(), text.len() as u64).number(&measure)
}

#[test]
fn kinds_of_content_are_told_apart() {
    for (bytes, kind) in [
        (TABLE.as_bytes(), Kind::Text),
        (b" \n", Kind::Empty),
        (b"Date,Payee,Amount\n", Kind::Empty),
        (b"[]", Kind::Empty),
        (b"\0\0\0", Kind::Zeros),
        (&TABLE.as_bytes()[..TABLE.len() - 10], Kind::CutOff),
        (br#"{"rates": {"USD": 1."#, Kind::CutOff),
        (b"[2027-03-01] started\n", Kind::Text),
        (b"{\"n\": 1}\n{\"n\": 2}\n", Kind::Json),
        (b"<!DOCTYPE html><title>Sign in</title>", Kind::Page),
        (b"<?xml version=\"1.0\"?><rss><title>News</title></rss>", Kind::Xml),
        (b"\x1f\x8b\x08\0", Kind::Archive),
        (b"\x01\x02\x03\xff", Kind::Binary),
    ] {
        assert_eq!(input(bytes, Measure::Kind), Some(kind.into()), "{}", bytes.escape_ascii());
    }
}

#[test]
fn a_table_has_the_same_values_in_every_dialect() {
    let utf16: Vec<_> = format!("\u{feff}{TABLE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let german = TABLE.replace(',', ";").replace('.', ",");
    let titled = format!("Export of today\n\n{}", TABLE.replace('\n', "\r\n"));
    for (bytes, measure, label) in [
        (TABLE.as_bytes(), Measure::Header, "Date, Payee, Amount"),
        (&utf16, Measure::Encoding, "UTF-16LE with a byte order mark"),
        (german.as_bytes(), Measure::Separator, "a semicolon"),
        (titled.as_bytes(), Measure::Frame, "a table with lines above"),
    ] {
        assert_eq!(input(bytes, measure), Some(label.into()));
        assert_eq!(input(bytes, Measure::Typical("\"Amount\"".into())), Some((-4.5).into()), "{label}");
        assert_eq!(input(bytes, Measure::Sort("\"Date\"".into())), Some(Sort::Dates.into()), "{label}");
    }
    assert_eq!(input(format!("{TABLE},Total,-18.00\n"), Measure::Frame), Some("a table with a line below".into()));
}

#[test]
fn the_rows_of_long_content_are_estimated_from_its_start() {
    let head = "1,a\n".repeat(1000);
    assert_eq!(of_input(head.as_bytes(), 4_000_000).number(&Measure::Rows), Some(1_000_000.0));
}

#[test]
fn a_short_result_is_known_by_its_numbers_and_its_gaps() {
    for (text, numbers, largest, has_blanks) in [
        ("-412.50\n", 1.0, Some(-412.5), false),
        ("2027-03-01 09:30 spent 1,020.50 EUR in 3s\n", 2.0, Some(1020.5), false),
        ("\"2027-03-01\",3,104\n", 2.0, Some(104.0), false),
        ("\"2027-03-01\",1.08,\n", 1.0, Some(1.08), true),
        ("info=340 warn= error=2\n", 2.0, Some(340.0), true),
        ("- #7 null (desk, open)\n- #9 null (site, open)\n", 2.0, Some(9.0), true),
        ("commit 3f9a2c71 by host7: null\n", 0.0, None, true),
    ] {
        let found =
            (result(text, Measure::Numbers), result(text, Measure::Largest), result(text, Measure::Blanks) > Some(0.0));
        assert_eq!(found, (Some(numbers), largest, has_blanks), "{text}");
    }
}

#[test]
fn a_secret_is_not_kept() {
    let text = "name,password=hunter2hunter2\nx,token=ghp_0123456789abcdefghijklmnopqrstuvwxyz\n";
    let kept = serde_json::to_string(&of_input(text.as_bytes(), text.len() as u64)).unwrap();
    assert!(!kept.contains("hunter2") && !kept.contains("ghp_0123"), "{kept}");
}
