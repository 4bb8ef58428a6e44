//! The fields before a log message that say where it ran, and not what happened: host, thread and request.

use super::{Level, shape, tokens::Token};

/// How many words may stand between a line's start and the end of its header.
const MAX_WORDS: usize = 3;

/// Turns the host and the bracketed context of a timestamped line into values.
pub(super) fn mask_context(line: &str, tokens: &mut [Token]) {
    let lead = tokens.iter().take_while(|token| token.is_value || Level::named(token.text(line)).is_some()).count();
    let Some(clock) = (0..lead).find(|&index| is_clock(line, tokens[index])) else { return };
    mask_host(line, tokens, clock);
    mask_brackets(line, &mut tokens[clock..]);
}

/// The minutes of `12:30:59`.
fn is_clock(line: &str, token: Token) -> bool {
    token.is_value && line[..token.start].ends_with(':') && line[token.end..].starts_with(':')
}

/// Syslog's `Mar 10 12:30:59 host program:`, or any `host program[pid]:` after the time.
fn mask_host(line: &str, tokens: &mut [Token], clock: usize) {
    let Some(time_end) = line[tokens[clock].end..].find(' ').map(|space| tokens[clock].end + space) else { return };
    let Some((host, rest)) = line[time_end + 1..].split_once(' ') else { return };
    let program = rest.split(' ').next().unwrap_or_default();
    let has_month = clock >= 3 && shape::is_month(tokens[clock - 3].text(line));
    let is_syslog = program.ends_with("]:") || (has_month && rest.contains(": "));
    if is_syslog
        && Level::named(host).is_none()
        && let Some(token) = tokens.iter_mut().find(|token| token.text(line) == host && token.start == time_end + 1)
    {
        token.is_value = true;
    }
}

/// `[pool-1 worker 7]` and `[main]` are context. Any other single word, such as `[db]` or `[error]`, is not.
fn mask_brackets(line: &str, tokens: &mut [Token]) {
    let (mut index, mut words) = (1, 0);
    while index < tokens.len() && words <= MAX_WORDS {
        let start = tokens[index].start;
        let end = line[..start].ends_with(" [").then(|| closing_bracket(line, start)).flatten();
        let inside = end.map_or(0, |end| tokens[index..].iter().take_while(|token| token.start < end).count());
        let is_header = words == 0 || Level::named(tokens[index - 1].text(line)).is_some();
        let is_context = inside > 1 || tokens[index].text(line) == "main";
        if let Some(end) = end.filter(|&end| is_header && is_context && !line[end + 1..].trim().is_empty()) {
            for token in tokens[index..].iter_mut().take_while(|token| token.start < end) {
                token.is_value |= Level::named(token.text(line)).is_none();
            }
        }
        words += usize::from(!tokens[index].is_value && Level::named(tokens[index].text(line)).is_none());
        index += inside.max(1);
    }
}

fn closing_bracket(line: &str, from: usize) -> Option<usize> {
    let mut depth = 1;
    let length = line[from..].bytes().position(|byte| {
        depth += i32::from(byte == b'[') - i32::from(byte == b']');
        depth == 0
    })?;
    Some(from + length)
}
