//! Enough of the shell's syntax to tell which words are programs, arguments and redirections. It expands nothing.

use std::ops::Range;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Word {
    /// Without its quotes. A `$(…)` stays as it is written.
    pub text: String,
    /// Where it stands in the script.
    pub span: Range<usize>,
}

/// One program with its arguments.
#[derive(Debug, Default, PartialEq)]
pub struct Command {
    pub words: Vec<Word>,
    /// Each operator, such as `2>>`, with its target.
    pub redirections: Vec<(String, Word)>,
}

/// Programs that run the rest of their arguments, and the shell's words that a command follows.
const PREFIXES: &[&str] = &[
    "!", "{", "chronic", "command", "do", "elif", "else", "env", "exec", "export", "flock", "if", "ionice", "local",
    "nice", "nohup", "readonly", "then", "time", "timeout", "until", "while", "xargs",
];

impl Word {
    pub fn assignment(&self) -> Option<(&str, &str)> {
        self.text.split_once('=').filter(|(name, _)| is_variable_name(name))
    }

    pub fn file_name(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }
}

pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
}

impl Command {
    /// From the program that does the work on, past variables and wrappers such as `nice -n 5` or `flock FILE`.
    pub fn working_words(&self) -> &[Word] {
        let mut awaits_lock = false;
        let is_lead = |word: &&Word| {
            let is_option = word.text.starts_with(|first: char| first == '-' || first.is_ascii_digit());
            let is_prefix = PREFIXES.contains(&word.file_name());
            let is_lock = !is_option && std::mem::replace(&mut awaits_lock, word.file_name() == "flock");
            is_option || is_prefix || is_lock || word.assignment().is_some()
        };
        &self.words[self.words.iter().take_while(is_lead).count()..]
    }
}

/// In the order in which they stand, without comments and here-documents.
pub fn commands(script: &str) -> Vec<Command> {
    let (mut commands, mut command) = (Vec::new(), Command::default());
    let (mut at, mut operator, mut document_end) = (0, None::<String>, None::<String>);
    while let Some(first) = script[at..].chars().next() {
        let rest = &script[at..];
        let redirection = redirection(rest);
        if !redirection.is_empty() {
            (at, operator) = (at + redirection.len(), Some(redirection.to_owned()));
        } else if first == '#' {
            at += rest.find('\n').unwrap_or(rest.len());
        } else if "\n;&|()".contains(first) {
            at += 1;
            commands.push(std::mem::take(&mut command));
            if let Some(end) = document_end.take_if(|_| first == '\n') {
                at += script[at..]
                    .split_inclusive('\n')
                    .take_while(|line| line.trim() != end)
                    .map(str::len)
                    .sum::<usize>();
            }
        } else if first.is_whitespace() || rest.starts_with("\\\n") {
            at += if first == '\\' { 2 } else { first.len_utf8() };
        } else {
            let word = word_at(script, at);
            at = word.span.end;
            match operator.take() {
                Some(operator) if operator == "<<" => document_end = Some(word.text.trim_start_matches('-').to_owned()),
                Some(operator) => command.redirections.push((operator, word)),
                None => command.words.push(word),
            }
        }
    }
    commands.into_iter().chain([command]).filter(|command| *command != Command::default()).collect()
}

/// The operator that the text starts with, if any.
fn redirection(text: &str) -> &str {
    let arrows = text.strip_prefix(|first: char| first == '&' || first.is_ascii_digit()).unwrap_or(text);
    let after = arrows.trim_start_matches(['<', '>']);
    let rest = after.strip_prefix(['&', '|']).unwrap_or(after);
    if after.len() == arrows.len() { "" } else { &text[..text.len() - rest.len()] }
}

fn word_at(script: &str, start: usize) -> Word {
    let (mut text, mut end) = (String::new(), script.len());
    // The quotes and substitutions that are open, by the character that will close each.
    let mut open = Vec::new();
    let mut characters = script[start..].char_indices();
    while let Some((place, character)) = characters.next() {
        let is_substituted = open.iter().any(|closer| ")`".contains(*closer));
        match (character, open.last()) {
            (_, Some(closer)) if character == *closer => {
                open.pop();
                text.extend(is_substituted.then_some(character));
            }
            (_, Some('\'')) => text.push(character),
            ('\\', _) => text.extend(characters.next().map(|(_, escaped)| escaped).filter(|escaped| *escaped != '\n')),
            ('(', closer) if text.ends_with('$') || closer == Some(&')') => {
                open.push(')');
                text.push(character);
            }
            ('`', _) | ('"' | '\'', None | Some(')' | '`')) => {
                open.push(character);
                text.extend((is_substituted || character == '`').then_some(character));
            }
            (_, None) if character.is_whitespace() || ";&|()<>".contains(character) => {
                end = start + place;
                break;
            }
            _ => text.push(character),
        }
    }
    Word { text, span: start..end }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(script: &str) -> Vec<String> {
        let show = |command: &Command| {
            let redirections = command.redirections.iter().map(|(operator, word)| format!("{operator}{}", word.text));
            command
                .working_words()
                .iter()
                .map(|word| word.text.clone())
                .chain(redirections)
                .collect::<Vec<_>>()
                .join("|")
        };
        commands(script).iter().map(show).collect()
    }

    #[test]
    fn words_are_told_from_quotes_wrappers_comments_and_documents() {
        assert_eq!(
            shown("cd \"$HOME/My Files\" && A=1 nice -n 5 flock -n /tmp/l ./a.sh >>~/log 2>&1 # rm ~/x"),
            ["cd|$HOME/My Files", "./a.sh|>>~/log|2>&1"]
        );
        assert_eq!(shown("tar cf \"a-$(date \"+%F (x)\").tar\" \\\n b"), ["tar|cf|a-$(date \"+%F (x)\").tar|b"]);
        assert_eq!(shown("cat <<EOF >a\nit's ~/b\nEOF\nls é"), ["cat|>a", "EOF", "ls|é"]);
    }
}
