//! Reading the TOML files that people edit, with errors that name the file, the line and the fix.

use std::{fmt, ops::Range};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use toml_edit::{Document, de::Deserializer};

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
        // The parser keeps the `\r` of a string that spans lines, and a shell would take it for part of each command.
        let text = self.text.replace("\r\n", "\n");
        let file = TomlFile { name: self.name, text: &text };
        let document = Document::parse(file.text).map_err(|error| {
            let mut error = file.error_in(error.span(), error.message());
            error.problem.extend(syntax_advice(file.line(error.line), &error.problem).map(|fix| format!("; {fix}")));
            error
        })?;
        T::deserialize(Deserializer::from(document))
            .map_err(|error| file.error_in(error.span(), in_plain_words(error.message())))
    }

    /// An error about the value that `keys` lead to, or about the nearest table that exists. In a list, a key is
    /// a place, from 0.
    pub fn error_at(&self, keys: &[&str], problem: impl fmt::Display) -> TomlError {
        let span = Document::parse(self.text).ok().and_then(|document| {
            let mut item = document.as_item();
            for key in keys {
                item = item.get(key).or_else(|| item.get(key.parse::<usize>().ok()?)).unwrap_or(item);
            }
            item.span()
        });
        self.error_in(span, problem)
    }

    fn error_in(&self, span: Option<Range<usize>>, problem: impl fmt::Display) -> TomlError {
        let line = line_at(self.text.as_bytes(), span.map_or(0, |span| span.start));
        TomlError {
            file: self.name.to_owned(),
            line,
            source_line: excerpt(&daylily_signal_schema::redact(self.line(line)), 100),
            problem: problem.to_string(),
        }
    }

    fn line(&self, number: usize) -> &'a str {
        self.text.lines().nth(number - 1).unwrap_or_default()
    }
}

/// For slips that the parser's own words do not lead to. Most come with text that was copied from a page.
fn syntax_advice(line: &str, problem: &str) -> Option<&'static str> {
    let slips = [
        (problem.contains("escape"), "put text with backslashes in single quotes, like '\\d+'"),
        (problem.contains("recursion"), "values are nested too deeply"),
        (line.trim_start().starts_with("```"), "remove the ``` lines, which are Markdown"),
        (line.contains(['“', '”', '„', '‘', '’']), "if the curly quotes enclose a value, retype them as \""),
        (line.contains(|c: char| c.is_whitespace() && !c.is_ascii()), "retype the spaces: one is not a plain space"),
    ];
    slips.into_iter().find_map(|(fits, advice)| fits.then_some(advice))
}

/// Serde names what it expected by its Rust type.
fn in_plain_words(problem: &str) -> String {
    let Some((found, expected)) = problem.rsplit_once(", expected ") else { return problem.to_owned() };
    let expected = match expected {
        "u8" => "a whole number from 0 to 255, without quotes",
        "u16" => "a whole number from 0 to 65535, without quotes",
        "u32" | "u64" => "a whole number from 0 on, without quotes",
        "f64" => "a number, without quotes",
        "a boolean" => "true or false, without quotes",
        "a string" => "text in quotes",
        "a sequence" if found.ends_with(": map") => "a list of tables; double the brackets, like [[watch]]",
        "a sequence" => "a list in brackets, like [\"a\", \"b\"]",
        other => other,
    };
    format!("{found}, expected {expected}")
}

fn line_at(bytes: &[u8], offset: usize) -> usize {
    1 + bytes.iter().take(offset).filter(|byte| **byte == b'\n').count()
}
