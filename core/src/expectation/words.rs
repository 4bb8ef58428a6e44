//! How profiles read to a person.

use std::fmt;

use super::{Kind, Measure, Place, Sort, Subject, Value};
use crate::words::{list, shorten};

/// With as many digits as it takes to see its size: "0", "1.08", "-410", "1,020", "3.20e-9".
pub fn number(value: f64) -> String {
    if value != 0.0 && !(1e-6..1e15).contains(&value.abs()) {
        return format!("{value:.2e}");
    }
    let decimals = if value == 0.0 { 0 } else { (2.0 - value.abs().log10().floor()).clamp(0.0, 9.0) as usize };
    let text = format!("{:.decimals$}", value.abs());
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    let (sign, fraction) = (if value < 0.0 { "-" } else { "" }, fraction.trim_end_matches('0'));
    format!("{sign}{}{}{fraction}", groups.join(","), if fraction.is_empty() { "" } else { "." })
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(_) => f.write_str("the file"),
            Self::Granted(path) => f.write_str(path),
            Self::Answer(request) => write!(f, "the answer to {request}"),
            Self::Written(path) => write!(f, "what it writes to {path}"),
            Self::Sent(request) => write!(f, "what it sends with {request}"),
            Self::Printed => f.write_str("what it prints"),
            Self::Errors => f.write_str("its error output"),
            Self::Changes => f.write_str("its changes"),
        }
    }
}

/// A noun that takes "is".
impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let before = match &self.measure {
            Measure::Kind => "",
            Measure::Content => "the content of ",
            Measure::LatestDate => "the latest date in ",
            Measure::Largest => "the largest number in ",
            Measure::Rows => "the number of rows in ",
            Measure::Separator => "the separator of ",
            Measure::Encoding => "the encoding of ",
            Measure::Quoting => "the quoting of ",
            Measure::Header => "the header of ",
            Measure::Keys => "the list of fields in ",
            Measure::Frame => "the layout of ",
            Measure::LineEnds => "the end of lines in ",
            Measure::Repeats => "the share of repeated rows in ",
            Measure::Numbers => "the count of numbers in ",
            Measure::Blanks => "the share of empty values in ",
            Measure::Files => "the number of files in ",
            Measure::EmptyFiles => "the share of empty files in ",
            Measure::TextFiles => "the share of text files in ",
            Measure::Bytes => "the number of bytes in ",
            Measure::Kept => "the size, against the size before, of ",
            Measure::Manner => "the way of writing ",
            Measure::Deleted => "the number of deleted files among ",
            Measure::Rewritten => "the number of rewritten files among ",
            Measure::ErrorLines => "the number of errors in ",
            Measure::Sort(field) => &format!("the type of {field} in "),
            Measure::Missing(field) => &format!("the share of empty values for {field} in "),
            Measure::Spelling(field) => &format!("the pattern for {field} in "),
            Measure::Categories(field) => &format!("the list of values for {field} in "),
            Measure::Typical(field) => &format!("the typical value of {field} in "),
        };
        write!(f, "{before}{}", self.place)
    }
}

impl Measure {
    pub fn show(&self, value: &Value) -> String {
        match value {
            Value::Kind(kind) => kind.name().to_owned(),
            Value::Sort(Sort::Numbers) => "numbers".to_owned(),
            Value::Sort(Sort::Dates) => "dates".to_owned(),
            Value::Sort(Sort::Text) => "text".to_owned(),
            Value::Label(label) => shorten(label, 100),
            Value::Number(share) if self.is_share() => format!("{:.0}%", share * 100.0),
            Value::Number(value) => number(*value),
            Value::Set(set) if set.is_empty() => "empty".to_owned(),
            Value::Set(set) => list(set),
        }
    }

    fn is_share(&self) -> bool {
        matches!(
            self,
            Self::Repeats | Self::Blanks | Self::EmptyFiles | Self::TextFiles | Self::Kept | Self::Missing(_)
        )
    }
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Empty => "empty",
            Self::Zeros => "all zero bytes",
            Self::CutOff => "cut off",
            Self::Page => "a web page",
            Self::Xml => "XML",
            Self::Json => "JSON",
            Self::Text => "text",
            Self::Pdf => "a PDF",
            Self::Image => "an image",
            Self::Archive => "compressed",
            Self::Binary => "binary",
        }
    }
}
