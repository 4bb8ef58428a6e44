//! Output for people. All text passes through here, so that nothing in a log or a file name can steer the terminal.

use std::{
    fmt::{Display, Write as _},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use daylily_core::{
    files::abbreviate,
    words::{shorten, visible},
};
use jiff::{Timestamp, tz::TimeZone};
use serde::Serialize;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const WARNING: Style = AnsiColor::Yellow.on_default();

pub struct Screen {
    text: String,
    zone: TimeZone,
    home: PathBuf,
    /// Longer lines are cut.
    columns: usize,
}

impl Screen {
    pub fn new(zone: TimeZone, home: PathBuf) -> Self {
        Self { text: String::new(), zone, home, columns: usize::MAX }
    }

    /// From here on no line wraps, if the output is a terminal.
    pub fn cut_to_terminal(&mut self) {
        if let Ok(size) = rustix::termios::tcgetwinsize(io::stdout()) {
            self.columns = if size.ws_col == 0 { 80 } else { size.ws_col.into() };
        }
    }

    pub fn fits(&self, indent: usize, line: &str) -> bool {
        indent + line.width() <= self.columns
    }

    pub fn height(&self) -> usize {
        self.text.lines().count()
    }

    fn cut(&self, indent: usize, line: &str) -> String {
        if self.fits(indent, line) {
            return line.to_owned();
        }
        let ends = line.chars().scan(indent, |end, character| {
            *end += character.width().unwrap_or(1);
            Some(*end)
        });
        shorten(line, ends.take_while(|end| *end < self.columns).count())
    }

    pub fn line(&mut self, text: impl Display) {
        self.styled(PLAIN, 0, text);
    }

    /// Every line of `text` is indented, so none can pose as one of Daylily's own.
    pub fn styled(&mut self, style: Style, indent: usize, text: impl Display) {
        for line in text.to_string().lines() {
            let line = self.cut(indent, &visible(line));
            let _ = writeln!(self.text, "{:indent$}{style}{line}{style:#}", "");
        }
    }

    pub fn gap(&mut self) {
        self.text.push('\n');
    }

    pub fn heading(&mut self, text: impl Display) {
        if !self.text.is_empty() {
            self.gap();
        }
        self.styled(BOLD, 0, text);
    }

    /// Nothing at all if there are no lines.
    pub fn section(&mut self, heading: &str, style: Style, lines: impl IntoIterator<Item = impl Display>) {
        for (place, line) in lines.into_iter().enumerate() {
            if place == 0 {
                self.heading(heading);
            }
            self.styled(style, 2, line);
        }
    }

    pub fn table<const N: usize>(&mut self, indent: usize, rows: impl IntoIterator<Item = [String; N]>) {
        self.styled_table(indent, rows.into_iter().map(|row| row.map(plain)));
    }

    pub fn styled_table<const N: usize>(&mut self, indent: usize, rows: impl IntoIterator<Item = [Cell; N]>) {
        let rows: Vec<_> = rows.into_iter().map(|row| row.map(|(style, text)| (style, visible(&text)))).collect();
        let widths: [usize; N] =
            std::array::from_fn(|column| rows.iter().map(|row| row[column].1.width()).max().unwrap_or(0));
        for row in rows {
            let (mut line, mut column) = (" ".repeat(indent), indent);
            for ((style, cell), width) in row.iter().zip(widths).filter(|(_, width)| *width > 0) {
                let padding = width - cell.width() + 2;
                if column < self.columns {
                    let _ = write!(line, "{style}{}{style:#}{:padding$}", self.cut(column, cell), "");
                }
                column += width + 2;
            }
            let _ = writeln!(self.text, "{}", line.trim_end());
        }
    }

    pub fn diff(&mut self, indent: usize, diff: &str) {
        // In a diff, a carriage return by itself ends a line too.
        for line in diff.split('\n').flat_map(|line| line.split_inclusive('\r')) {
            let style = match line.as_bytes() {
                [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] => BOLD,
                [b'+', ..] => GOOD,
                [b'-', ..] => BAD,
                [b'@', ..] => DIM,
                _ => PLAIN,
            };
            self.styled(style, indent, line);
        }
    }

    pub fn time(&self, time: Timestamp) -> String {
        time.to_zoned_datetime(self.zone.clone()).strftime("%Y-%m-%d %H:%M:%S").to_string()
    }

    /// Without what it has in common with `now`.
    pub fn time_near(&self, time: Timestamp, now: Timestamp) -> String {
        let [time, now] = [time, now].map(|time| time.to_zoned_datetime(self.zone.clone()));
        let format = match (time.date() == now.date(), time.year() == now.year()) {
            (true, _) => "%H:%M",
            (_, true) => "%b %-d %H:%M",
            _ => "%Y-%m-%d %H:%M",
        };
        time.strftime(format).to_string()
    }

    pub fn path(&self, path: impl AsRef<Path>) -> String {
        abbreviate(path.as_ref(), &self.home)
    }

    pub fn print(&mut self) -> Result<()> {
        finish(anstream::stdout().write_all(std::mem::take(&mut self.text).as_bytes()))
    }

    pub fn print_to_stderr(self) -> Result<()> {
        finish(anstream::stderr().write_all(self.text.as_bytes()))
    }
}

pub type Cell = (Style, String);

pub fn plain(text: impl Display) -> Cell {
    (PLAIN, text.to_string())
}

pub fn print(bytes: &[u8]) -> Result<()> {
    finish(io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()))
}

pub fn print_json(value: &(impl Serialize + ?Sized)) -> Result<()> {
    print(format!("{}\n", serde_json::to_string(value)?).as_bytes())
}

pub fn confirms(question: &str) -> Result<bool> {
    write!(anstream::stderr(), "{BOLD}{question} [y,N]? {BOLD:#}")?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(["y", "yes"].contains(&&*answer.trim().to_lowercase()))
}

pub fn complain(message: &str) {
    let lines: Vec<_> = message.lines().map(visible).collect();
    let _ = writeln!(anstream::stderr(), "{BAD}daylily:{BAD:#} {}", lines.join("\n"));
}

/// A reader that has seen enough, such as `head`, is no error.
fn finish(written: io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("could not write the output"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_after_a_carriage_return_has_a_line_of_its_own() {
        let mut screen = Screen::new(TimeZone::UTC, PathBuf::new());
        screen.diff(0, " same\r+new\n");
        assert_eq!(screen.text, format!(" same\\r\n{GOOD}+new{GOOD:#}\n"));
    }

    #[test]
    fn wide_characters_take_two_columns() {
        let mut screen = Screen { columns: 14, ..Screen::new(TimeZone::UTC, PathBuf::new()) };
        screen.table(0, [["备份", "每天晚上运行"], ["rent", "monthly"]].map(|row| row.map(String::from)));
        assert_eq!(screen.text, "备份  每天晚…\nrent  monthly\n");
    }
}
