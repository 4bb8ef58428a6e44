//! What a terminal would have shown.

use std::{borrow::Cow, iter::Peekable, str::Chars};

const ESCAPE: char = '\u{1b}';
const BELL: char = '\u{7}';
const BACKSPACE: char = '\u{8}';

/// Removes colour and control sequences, and all but the last state of a line that `\r` redraws.
pub fn plain_text(raw: &str) -> Cow<'_, str> {
    // No early exit, so that the compiler checks many bytes at once.
    if !raw.bytes().fold(false, |found, byte| found | (byte.is_ascii_control() & (byte != b'\n') & (byte != b'\t'))) {
        return Cow::Borrowed(raw);
    }
    let mut text = String::with_capacity(raw.len());
    let (mut line_start, mut redraws) = (0, false);
    let mut chars = raw.chars().peekable();
    while let Some(next) = chars.next() {
        match next {
            ESCAPE => skip_sequence(&mut chars),
            '\r' => redraws = true,
            '\n' => {
                text.push('\n');
                (line_start, redraws) = (text.len(), false);
            }
            BACKSPACE if text.len() > line_start => drop(text.pop()),
            _ if next.is_ascii_control() && next != '\t' => {}
            _ => {
                if std::mem::take(&mut redraws) {
                    text.truncate(line_start);
                }
                text.push(next);
            }
        }
    }
    Cow::Owned(text)
}

/// Skips what follows an escape (ECMA-48). A sequence that was cut short ends with its line.
fn skip_sequence(chars: &mut Peekable<Chars>) {
    if chars.next_if_eq(&'[').is_some() {
        while chars.next_if(|c| matches!(c, ' '..='?')).is_some() {}
        chars.next_if(|c| matches!(c, '@'..='~'));
    } else if chars.next_if(|c| matches!(c, ']' | 'P' | 'X' | '^' | '_')).is_some() {
        while chars.next_if(|c| !matches!(*c, BELL | ESCAPE | '\n')).is_some() {}
    } else {
        while chars.next_if(|c| matches!(c, ' '..='/')).is_some() {}
        chars.next_if(|c| matches!(c, '0'..='~'));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_what_a_terminal_would() {
        for (raw, shown) in [
            ("\x1b[1;31mERROR\x1b[0m db\x1b(B", "ERROR db"),
            ("10%\r50%\r\x1b[2K100%\r\x1b[K\nnext\tline\r\n", "100%\nnext\tline\n"),
            ("\x1b]8;;file:///a\x1b\\link\x1b]8;;\x07", "link"),
            ("wait |\x08/\x08done\0\0", "wait done"),
            ("cut \x1b]0;title\nshort \x1b[3", "cut \nshort "),
        ] {
            assert_eq!(plain_text(raw), shown);
        }
    }

    #[test]
    fn plain_text_is_not_copied() {
        assert!(matches!(plain_text("déjà\tvu\n"), Cow::Borrowed(_)));
    }
}
