//! How a table or a JSON document is written, apart from its values.

use std::fmt;

use serde::{Deserialize, Serialize};

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Form {
    #[serde(skip_serializing_if = "is_default")]
    pub compression: Compression,
    #[serde(skip_serializing_if = "is_default")]
    pub encoding: Encoding,
    /// `None` for a table.
    #[serde(skip_serializing_if = "is_default")]
    pub json: Option<JsonStyle>,
    /// `None` for a comma. With a space the lines are words: nothing is quoted, and the last column is the line's rest.
    #[serde(skip_serializing_if = "is_default")]
    pub separator: Option<char>,
    #[serde(skip_serializing_if = "is_default")]
    pub quoting: Quoting,
    /// Whether spaces surround the cells.
    #[serde(skip_serializing_if = "is_default")]
    pub padded: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub line_end: LineEnd,
    /// Whether the last line has no line end.
    #[serde(skip_serializing_if = "is_default")]
    pub open_end: bool,
    /// How many lines come before the table.
    #[serde(skip_serializing_if = "is_default")]
    pub above: u8,
    /// How many lines that are not empty come after it.
    #[serde(skip_serializing_if = "is_default")]
    pub below: u8,
    /// The header.
    #[serde(skip_serializing_if = "is_default")]
    pub columns: Vec<String>,
    /// What each column holds, in a table with no header. Its columns are called "1", "2" and so on.
    #[serde(skip_serializing_if = "is_default")]
    pub kinds: Vec<CellKind>,
}

impl Form {
    pub fn separator(&self) -> char {
        self.separator.unwrap_or(',')
    }

    pub fn has_header(&self) -> bool {
        !self.columns.is_empty()
    }

    pub fn width(&self) -> usize {
        self.columns.len().max(self.kinds.len())
    }

    pub fn names(&self) -> Vec<String> {
        if self.has_header() { self.columns.clone() } else { (1..=self.width()).map(|n| n.to_string()).collect() }
    }

    pub(super) fn problem(&self) -> Option<&'static str> {
        let has_twins = self.columns.iter().collect::<std::collections::HashSet<_>>().len() < self.columns.len();
        if self.json.is_none() && self.columns.is_empty() == self.kinds.is_empty() {
            Some("give a table's `columns`, or its `kinds` if it has no header, or else `json`")
        } else if !self.separator().is_ascii() || "\"\r\n".contains(self.separator()) {
            Some("write a separator like \";\"")
        } else {
            has_twins.then_some("two columns cannot have one name")
        }
    }
}

/// Declares a choice whose variants each have a name in the manifest, and words for a sentence.
macro_rules! choice {
    ($name:ident { $($(#[$mark:meta])* $variant:ident = $key:literal, $words:literal;)* }) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        pub enum $name {
            $($(#[$mark])* #[serde(rename = $key)] $variant,)*
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$variant => $words,)* })
            }
        }
    };
}

choice!(Compression {
    #[default] None = "none", "none";
    Gzip = "gzip", "gzip";
    Zip = "zip", "zip";
});

choice!(Encoding {
    #[default] Utf8 = "utf-8", "UTF-8";
    Utf8Bom = "utf-8-bom", "UTF-8 with a byte order mark";
    Utf16Le = "utf-16le", "UTF-16LE";
    Utf16Be = "utf-16be", "UTF-16BE";
    Windows1252 = "windows-1252", "windows-1252";
    Windows1250 = "windows-1250", "windows-1250";
    Windows1251 = "windows-1251", "windows-1251";
    ShiftJis = "shift_jis", "Shift_JIS";
    Gbk = "gbk", "GBK";
    Big5 = "big5", "Big5";
    EucKr = "euc-kr", "EUC-KR";
});

choice!(Quoting {
    #[default] Needed = "needed", "only where needed";
    Text = "text", "around text";
    All = "all", "around every cell";
});

choice!(LineEnd {
    #[default] Lf = "lf", "LF";
    CrLf = "crlf", "CRLF";
    Cr = "cr", "CR";
});

choice!(JsonStyle {
    #[default] Compact = "compact", "on one line with no spaces";
    Spaced = "spaced", "on one line";
    Indented = "indented", "indented by two";
    IndentedWide = "indented-4", "indented by four";
    Lines = "lines", "one record a line";
    CompactLines = "compact-lines", "one record a line with no spaces";
});

choice!(CellKind {
    #[default] Text = "text", "text";
    Number = "number", "numbers";
    Date = "date", "dates";
});

impl LineEnd {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Lf => "\n",
            Self::CrLf => "\r\n",
            Self::Cr => "\r",
        }
    }
}
