//! What kind of thing some bytes are.

use daylily_core::{
    expectation::{Kind, Measure, Part},
    words::shorten,
};
use daylily_signal_schema::redact;
use encoding_rs::{Encoding, UTF_8};

use super::{json, table, text};

/// Beyond this, content is only counted.
pub const MOST_READ: u64 = 2 << 20;
const SAMPLE_LINES: usize = 4;

const SIGNATURES: [(&[u8], Kind); 10] = [
    (b"%PDF-", Kind::Pdf),
    (b"\x89PNG", Kind::Image),
    (b"\xff\xd8\xff", Kind::Image),
    (b"GIF8", Kind::Image),
    (b"\x1f\x8b", Kind::Archive),
    (b"PK\x03\x04", Kind::Archive),
    (b"BZh9", Kind::Archive),
    (b"\xfd7zXZ", Kind::Archive),
    (b"\x28\xb5\x2f\xfd", Kind::Archive),
    (b"7z\xbc\xaf", Kind::Archive),
];

/// Decoded content.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub text: &'a str,
    /// The size of the whole, as a multiple of what was read.
    pub scale: f64,
    pub is_result: bool,
}

impl Text<'_> {
    pub fn is_whole(self) -> bool {
        self.scale <= 1.0
    }
}

/// `head` is the start of `size` bytes.
pub fn of_input(head: &[u8], size: u64) -> Part {
    measure(head, size, false)
}

pub fn of_result(head: &[u8], size: u64) -> Part {
    measure(head, size, true)
}

fn measure(head: &[u8], size: u64, is_result: bool) -> Part {
    let mut part = Part::default();
    part.set(Measure::Bytes, size as f64);
    let kind = match SIGNATURES.iter().find(|(start, _)| head.starts_with(start)) {
        Some((_, kind)) => *kind,
        None if !head.is_empty() && head.iter().all(|byte| *byte == 0) => Kind::Zeros,
        None if !is_text(head) => Kind::Binary,
        None => {
            let (text, encoding, is_malformed) = UTF_8.decode(head);
            let scale = if head.is_empty() { 1.0 } else { size as f64 / head.len() as f64 };
            part.sample = sample(&text);
            part.set(
                Measure::Encoding,
                match Encoding::for_bom(head) {
                    Some(_) => format!("{} with a byte order mark", encoding.name()),
                    None if is_malformed && scale <= 1.0 => "not UTF-8".to_owned(),
                    None => encoding.name().to_owned(),
                },
            );
            let whole_lines =
                if scale > 1.0 { text.rsplit_once('\n').map_or(&*text, |(lines, _)| lines) } else { &text };
            read(Text { text: whole_lines, scale, is_result }, &mut part)
        }
    };
    part.set(Measure::Kind, kind);
    part
}

fn read(content: Text<'_>, part: &mut Part) -> Kind {
    let start: String = content.text.trim_start().chars().take(1000).flat_map(char::to_lowercase).collect();
    if start.is_empty() {
        return Kind::Empty;
    }
    if start.starts_with('<')
        && start.contains('>')
        && (start.contains("</") || start.contains("<!") || start.contains("<?"))
    {
        let is_page = ["<!doctype html", "<html", "<head", "<body", "<div", "<title", "<h1"]
            .iter()
            .any(|tag| start.contains(tag));
        return if is_page && !start.contains("<rss") && !start.contains("<feed") { Kind::Page } else { Kind::Xml };
    }
    json::read(content, part).unwrap_or_else(|| {
        part.set(
            Measure::LineEnds,
            match (content.text.contains("\r\n"), content.text.contains('\r')) {
                (true, _) => "CRLF",
                (_, true) => "CR",
                _ => "LF",
            },
        );
        table::read(content, part).unwrap_or_else(|| text::read(content, part))
    })
}

/// Text in any encoding has hardly any control characters but for white space, colours and UTF-16's zeros.
pub fn is_text(head: &[u8]) -> bool {
    let head = &head[..head.len().min(4096)];
    let controls = head.iter().filter(|byte| matches!(byte, 0..=8 | 14..=26 | 28..=31)).count();
    Encoding::for_bom(head).is_some() || controls * 50 <= head.len()
}

pub fn sample(text: &str) -> Vec<String> {
    text.lines().take(SAMPLE_LINES).map(|line| shorten(&redact(&shorten(line, 1000)), 100)).collect()
}
