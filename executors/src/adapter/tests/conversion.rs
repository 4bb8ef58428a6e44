use daylily_core::procedure::adapter::Input;

use super::adapters;
use crate::adapter::{adapt, text};

const TWICE_CHANGED: &str = r#"
[[adapter]]
input = "trigger"
from = { separator = ";", columns = ["on", "sum"] }
to = { columns = ["day", "note", "sum"] }
fields = [
  { name = "day", from = "on", date = ["%d.%m.%Y", "%Y-%m-%d"] },
  { name = "note", empty = true },
  { name = "sum", number = ["-1.234,00", "-1234.00"] },
]

[[adapter]]
input = "trigger"
from = { separator = ";", columns = ["on", "sum"] }
to = { columns = ["day", "note", "sum"] }
fields = [{ name = "day", from = "on", date = ["%d %b %Y", "%Y-%m-%d"] }, { name = "note", empty = true }]
"#;

fn converted(toml: &str, bytes: impl AsRef<[u8]>) -> Result<Option<String>, String> {
    Ok(adapt(&adapters(toml), &Input::Trigger, bytes.as_ref())?.map(|bytes| String::from_utf8(bytes).unwrap()))
}

#[test]
fn each_form_finds_its_adapter_and_others_pass() {
    for new in ["on;sum\n02.01.2031;1.200,5\n", "on;sum\r\n02 Jan 2031;1200.50\r\n"] {
        assert_eq!(converted(TWICE_CHANGED, new).unwrap().unwrap(), "day,note,sum\n2031-01-02,,1200.50\n");
    }
    for other in
        [&b"day,note,sum\r\n\"2031-01-02\",x,1\n"[..], b"", b"<html>", b"\xff\x00\x01", b"on;sum;more\n1;2;3\n"]
    {
        assert_eq!(converted(TWICE_CHANGED, other), Ok(None));
    }
}

#[test]
fn a_known_form_that_cannot_be_converted_is_an_error() {
    for (new, expected) in [
        (
            &b"on;sum\n02.01.2031;1,50\n31.02.2031;2,50\n"[..],
            "\"31.02.2031\" in \"on\" is in no spelling that it knows",
        ),
        (
            b"on;sum\n02.01.2031;1,50\n03.01.2031;2.50\n04.01.2031;1.234\n",
            "\"1.234\" in \"sum\" can be read in two ways",
        ),
        (b"on;sum\n02.01.2031;1,50\n03.01", "row 2 has 1 cell, not 2"),
        (b"on;sum\n02.01.2031;1,50\nTotal;1,50\n", "it has 1 line below its rows, not 0"),
        (b"on;sum\n02.01.2031;1,50\xa0\n", "it is not text in UTF-8"),
    ] {
        let error = converted(TWICE_CHANGED, new).unwrap_err();
        assert!(error.starts_with("the trigger file is in a form that an adapter knows, but "), "{error}");
        assert!(error.ends_with(expected), "{error}");
    }
}

#[test]
fn decompression_stops_at_the_limit() {
    let (member, mut plain) = (text::gzip(&[b'x'; 1 << 20]).unwrap(), Vec::new());
    let error = text::decompress(&member.repeat(100), &mut plain).unwrap_err();
    assert_eq!((&*error.to_string(), plain.len()), ("it is larger than the limit of 32MiB", (32 << 20) + 1));
}
