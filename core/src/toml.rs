//! Reading the TOML files that people edit, with errors that name the file, the line and the fix.

use std::{fmt, ops::Range};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use toml_edit::Document;

use crate::words::excerpt;

pub const MAX_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub struct TomlError {
    file: String,
    line: usize,
    source_line: String,
    problem: String,
}

impl fmt::Display for TomlError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.problem)?;
        if !self.source_line.is_empty() {
            write!(f, "\n  line {}: {}", self.line, self.source_line)?;
        }
        Ok(())
    }
}

pub struct TomlFile<'a> {
    name: &'a str,
    text: &'a str,
}

impl<'a> TomlFile<'a> {
    pub fn new(name: &'a str, bytes: &'a [u8]) -> Result<Self, TomlError> {
        let error = |line, problem: &str| TomlError {
            file: name.to_owned(),
            line,
            source_line: String::new(),
            problem: problem.to_owned(),
        };
        if bytes.len() > MAX_BYTES {
            return Err(error(1, "the file is larger than the limit of 1 MiB"));
        }
        let text = str::from_utf8(bytes).map_err(|invalid| {
            error(line_at(bytes, invalid.valid_up_to()), "this is not UTF-8 text; save the file as UTF-8")
        })?;
        Ok(Self { name, text })
    }

    pub fn text(&self) -> &'a str {
        self.text
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, TomlError> {
        toml_edit::de::from_str(self.text).map_err(|error| self.error_in(error.span(), error.message()))
    }

    /// An error about the value that `keys` lead to, or about the nearest table that exists.
    pub fn error_at(&self, keys: &[&str], problem: impl fmt::Display) -> TomlError {
        let span = Document::parse(self.text).ok().and_then(|document| {
            let mut item = document.as_item();
            for key in keys {
                item = item.get(key).unwrap_or(item);
            }
            item.span()
        });
        self.error_in(span, problem)
    }

    fn error_in(&self, span: Option<Range<usize>>, problem: impl fmt::Display) -> TomlError {
        let line = line_at(self.text.as_bytes(), span.map_or(0, |span| span.start));
        let source_line = self.text.lines().nth(line - 1).unwrap_or_default();
        TomlError {
            file: self.name.to_owned(),
            line,
            source_line: excerpt(&daylily_signal_schema::redact(source_line), 100),
            problem: problem.to_string(),
        }
    }
}

fn line_at(bytes: &[u8], offset: usize) -> usize {
    1 + bytes.iter().take(offset).filter(|byte| **byte == b'\n').count()
}
