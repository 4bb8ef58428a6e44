//! Writing for cron, which reads a line before the shell does.

use daylily_core::crontab::{NICKNAMES, quote};

/// Some crons refuse or cut a longer command.
pub const LONGEST_COMMAND: usize = 998;

/// The schedule as every cron reads it, if it has such a form.
pub fn schedule(text: &str) -> Option<String> {
    match text.to_lowercase().split_whitespace().collect::<Vec<_>>().as_slice() {
        [nickname] if NICKNAMES.contains(nickname) => Some((*nickname).to_owned()),
        ["0", fields @ ..] if fields.len() == 5 => schedule(&fields.join(" ")),
        fields @ [_, _, _, _, _] => fields.iter().all(|it| it.split(',').all(is_classic)).then(|| fields.join(" ")),
        _ => None,
    }
}

fn is_classic(item: &str) -> bool {
    let is_number = |text: &str| text.parse::<u8>().is_ok() && !text.starts_with('+');
    let is_value = |text: &str| is_number(text) || (text.len() == 3 && text.bytes().all(|it| it.is_ascii_lowercase()));
    let is_range = |text: &str| text == "*" || text.split_once('-').is_some_and(|(a, b)| is_value(a) && is_value(b));
    match item.split_once('/') {
        Some((range, step)) => is_range(range) && is_number(step),
        None => is_range(item) || is_value(item),
    }
}

/// One word for the shell, on one line.
pub fn word(text: &str) -> String {
    if !text.contains(|character: char| character.is_ascii_control()) {
        return quote(text);
    }
    let spelled = text.chars().map(|character| match character {
        '\\' => r"\\".to_owned(),
        '\n' => r"\n".to_owned(),
        _ if character.is_ascii_control() => format!(r"\0{:03o}", u32::from(character)),
        _ => character.to_string(),
    });
    format!("\"$(printf %b {})\"", quote(&spelled.collect::<String>()))
}

/// For a command made of [`word`]s. To cron a bare `%` ends the command, and crons differ on two backslashes in a
/// row, so empty quotes part a backslash from either.
pub fn escaped(command: &str) -> String {
    let mut line = String::new();
    for character in command.chars() {
        if matches!(character, '\\' | '%') && line.ends_with('\\') {
            line += "''";
        }
        if character == '%' {
            line.push('\\');
        }
        line.push(character);
    }
    line
}

/// A line that sets a variable for the lines below it.
pub fn assignment(name: &str, value: &str) -> String {
    let is_bare = !value.is_empty() && value.trim() == value && !value.starts_with(['"', '\'']);
    match is_bare {
        true => format!("{name}={value}"),
        false if value.contains('"') => format!("{name}='{value}'"),
        false => format!("{name}=\"{value}\""),
    }
}
