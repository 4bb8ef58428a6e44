//! The paths and web addresses that a script names, read from its text.
//!
//! A trial runs only today's branches, on today's files, and stops at the first request. The text shows the rest.

use std::{
    collections::HashMap,
    path::{Component, Path, PathBuf},
    sync::LazyLock,
};

use daylily_core::{
    network::Connection,
    shell::{self, Command, Word},
};
use regex::{Captures, Regex};
use url::Url;

use super::remotes;
use crate::sandbox::Use;

/// Programs that change each path that they are given, and those that write only the last.
const CHANGES_ALL: &[&str] = &["mkdir", "rmdir", "tee", "touch", "gzip", "xz", "bzip2"];
const WRITES_LAST: &[&str] =
    &["chmod", "truncate", "cp", "mv", "ln", "rsync", "scp", "install", "convert", "magick", "ffmpeg"];
const OUTPUT_OPTIONS: &[&str] = &["-o", "-O", "--output", "-P", "--directory-prefix", "--log-file"];
const WEB_CLIENTS: &[&str] = &["curl", "wget", "git", "http"];
/// Substitutions and `sh -c` nest.
const MAX_DEPTH: u8 = 3;

macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new($text).expect("the pattern is a constant"));
        &*PATTERN
    }};
}

#[derive(Default)]
pub struct Named {
    /// Each ends before its first part that is computed. A `*` at the end stands for that part.
    pub paths: Vec<(PathBuf, Use)>,
    pub addresses: Vec<Connection>,
    /// Where it has git talk to remotes, and whether it changes those.
    pub repositories: Vec<(PathBuf, Use)>,
    variables: HashMap<String, String>,
    /// Where the script has gone by `cd`.
    folder: Option<String>,
}

impl Named {
    pub fn in_texts(texts: &[String], home: &Path, trigger: Option<&Path>) -> Self {
        let mut named = Self::default();
        named.variables.insert("HOME".to_owned(), home.display().to_string());
        for name in ["1", "DAYLILY_FILE"] {
            named.variables.extend(trigger.map(|file| (name.to_owned(), file.display().to_string())));
        }
        for text in texts {
            match pattern!(r"(?m)^(import |from \S+ import |const |#!.*(python|node))").is_match(text) {
                true => text.lines().for_each(|line| named.read_code(line)),
                false => named.read_shell(text, 0),
            }
        }
        named
    }

    /// What is not known becomes `*`.
    fn expand(&self, text: &str) -> String {
        let variable = pattern!(r"^~|\$?\{(\w+)(?::?[-=]([^}]*))?[^}]*\}|\$(\w+)|\$\(.*\)|`.*`");
        let value = |found: &Captures<'_>| {
            let name =
                found.get(1).or(found.get(3)).map_or(if &found[0] == "~" { "HOME" } else { "" }, |it| it.as_str());
            let default = || found.get(2).map(|default| self.expand(default.as_str()));
            self.variables.get(name).cloned().or_else(default).unwrap_or_else(|| "*".to_owned())
        };
        // A few lines that double a variable would otherwise fill the memory.
        variable.replace_all(text, value).chars().take(1024).collect()
    }

    fn note(&mut self, path: &str, purpose: Use) {
        let mut known = PathBuf::new();
        for part in Path::new(path).components() {
            match part {
                Component::ParentDir => _ = known.pop(),
                Component::Normal(name) if name.to_string_lossy().contains(['*', '?', '[', '{', '%', '\n']) => {
                    // A name of which nothing is known would call for the whole home.
                    if name == "*" && self.variables.get("HOME").is_some_and(|home| known == *home) {
                        return;
                    }
                    known.push("*");
                    break;
                }
                _ => known.push(part),
            }
        }
        self.paths.extend(known.is_absolute().then_some((known, purpose)));
    }

    fn note_address(&mut self, text: &str) {
        let connection = Url::parse(text).ok().and_then(|url| remotes::web(&url));
        self.addresses.extend(connection.filter(|it| !it.address.host.contains('*')));
    }

    fn read_shell(&mut self, script: &str, depth: u8) {
        for command in shell::commands(script).iter().filter(|_| depth < MAX_DEPTH) {
            for (place, word) in command.words.iter().enumerate() {
                let is_script = place > 0 && command.words[place - 1].text == "-c" && word.text.contains(' ');
                let inner = pattern!(r"(?s)\$\((.*)\)").captures(&word.text).map(|found| found[1].to_owned());
                if let Some(inner) = is_script.then(|| word.text.clone()).or(inner) {
                    self.read_shell(&inner, depth + 1);
                }
            }
            self.read_command(command);
        }
    }

    fn read_command(&mut self, command: &Command) {
        let working = command.working_words();
        for (name, value) in command.words[..command.words.len() - working.len()].iter().filter_map(Word::assignment) {
            self.variables.insert(name.to_owned(), self.expand(value));
        }
        for (operator, target) in command.redirections.iter().filter(|(operator, _)| !operator.ends_with('&')) {
            self.note(
                &self.in_folder(&self.expand(&target.text)),
                if operator.contains('>') { Use::Write } else { Use::Read },
            );
        }
        let Some((program, arguments)) = working.split_first() else { return };
        let arguments: Vec<_> = arguments.iter().map(|word| self.expand(&word.text)).collect();
        match (program.file_name(), &arguments[..]) {
            ("for", [name, _, first, ..]) => _ = self.variables.insert(name.clone(), first.clone()),
            ("cd", _) => self.folder = arguments.last().map(|folder| self.in_folder(folder)),
            ("echo" | "printf", _) => return,
            _ => {}
        }
        self.note(&self.expand(&program.text), Use::Execute);
        let program = program.file_name();
        // What `find` runs acts on what it has found.
        let has = |words: &[&str]| arguments.iter().any(|argument| words.contains(&argument.as_str()));
        let (deletes, edits) = (has(&["-delete", "rm", "mv", "gzip"]), has(&["-i"]));
        if program == "git" && has(&["add", "commit", "fetch", "pull", "push"]) {
            let folder = arguments.iter().skip_while(|word| *word != "-C").nth(1);
            let folder = folder.map(|it| self.in_folder(it)).or(self.folder.clone()).unwrap_or("*".to_owned());
            let purpose = if has(&["push"]) { Use::Write } else { Use::List };
            self.repositories.extend(has(&["fetch", "pull", "push"]).then(|| (PathBuf::from(&folder), purpose)));
            self.note(&format!("{folder}/*"), Use::Write);
        }
        for (place, argument) in arguments.iter().enumerate() {
            let before = place.checked_sub(1).map_or("", |place| arguments[place].as_str());
            let (before, value) =
                argument.split_once('=').filter(|_| argument.starts_with("--")).unwrap_or((before, argument));
            let is_archive = match program {
                "tar" => place == 1 && before.contains('c') && before.ends_with('f'),
                _ => program == "zip" && arguments[..place].iter().all(|option| option.starts_with('-')),
            };
            let is_last = place + 1 == arguments.len() && (WRITES_LAST.contains(&program) || program == "sed" && edits);
            let is_before_options = !arguments[..place].iter().any(|it| it.starts_with('-'));
            let purpose = match program {
                _ if is_last
                    || is_archive
                    || OUTPUT_OPTIONS.contains(&before) && !["find", "[", "test"].contains(&program) =>
                {
                    Use::Write
                }
                "mv" | "rm" => Use::Remove,
                "find" if deletes && is_before_options => Use::Write,
                _ if CHANGES_ALL.contains(&program) => Use::Write,
                "[" | "[[" | "test" | "basename" | "dirname" => Use::Probe,
                _ => Use::Read,
            };
            if WEB_CLIENTS.contains(&program) {
                self.note_address(value);
            }
            let is_file =
                purpose != Use::Read && purpose != Use::Probe && !value.starts_with(['-', '*']) && !value.contains(':');
            match is_file || program == "cd" {
                _ if before == "--exclude" => {}
                true => self.note(&self.in_folder(value), purpose),
                false => self.note(value, purpose),
            }
        }
    }

    fn in_folder(&self, path: &str) -> String {
        match &self.folder {
            Some(folder) if !path.starts_with(['/', '*']) => format!("{folder}/{path}"),
            _ => path.to_owned(),
        }
    }

    /// One line of Python or JavaScript.
    fn read_code(&mut self, line: &str) {
        let home =
            pattern!(r#"Path\.home\(\)|os\.homedir\(\)|process\.env\.HOME|os\.(environ|getenv)[.\w]*[\[(].HOME.[\])]"#);
        let line = home.replace_all(line.trim(), "HOME");
        let line = pattern!(r"sys\.argv\[1\]|process\.argv\[2\]").replace_all(&line, "DAYLILY_FILE");
        if line.starts_with('#') || line.starts_with("//") || line.starts_with("print(") {
            return;
        }
        let binding = pattern!(r"^(?:(?:const|let|var) )?(\w+)\s*=[^=]|^for\W+(?:const )?(\w+)(?:, \w+)* (?:in|of) ")
            .captures(&line);
        let values = self.values(&line[binding.as_ref().map_or(0, |found| found[0].len() - 1)..]);
        if pattern!(r"requests|urlopen|Request|fetch|httpx|session|\.(get|post|put)\(").is_match(&line) {
            values.iter().for_each(|value| self.note_address(value));
        }
        if let Some(mail) = pattern!(r#"(SMTP|IMAP4)(_SSL)?\(["']([\w.-]+)["'], *(\d+)"#).captures(&line) {
            self.addresses.extend(mail[4].parse().map(|port| remotes::socket(&mail[3], port)));
        }
        let paths: Vec<_> = values.iter().filter(|value| value.starts_with('/')).collect();
        let calls = |names: &Regex| names.is_match(&line);
        for (place, path) in paths.iter().enumerate() {
            let purpose = if calls(pattern!(r"\b(move|rename|unlink|rmtree|rm)(Sync)?\(|os\.(remove|replace)\(")) {
                if place == 0 { Use::Remove } else { Use::Write }
            } else if calls(pattern!(r"\b(copy|copy2|copyfile|copytree|copyFile|cp)(Sync)?\(")) {
                if place == 0 && paths.len() > 1 { Use::Read } else { Use::Write }
            } else if calls(pattern!(
                r#"mkdir|makedirs|write_(text|bytes)|(write|append)File|\.(save\w*|to_csv|touch)\(|open\(.*["'][wax]b?\+?["']"#
            )) {
                if place == 0 { Use::Write } else { continue }
            } else if calls(pattern!(r"open\(|read|glob|listdir|iterdir|scandir|walk\(")) {
                Use::Read
            } else {
                continue;
            };
            self.note(path, purpose);
        }
        match binding.as_ref().map(|found| (found.get(1), found.get(2))).zip(values.first()) {
            Some(((Some(name), _), value)) if !calls(pattern!(r"open\(|read|\.(get|post|put)\(|fetch")) => {
                self.variables.insert(name.as_str().to_owned(), value.clone());
            }
            Some(((_, Some(name)), value)) => _ = self.variables.insert(name.as_str().to_owned(), format!("{value}/*")),
            _ => {}
        }
    }

    /// The paths and addresses in an expression, each joined with what `/`, `+` or `join` adds to it.
    fn values(&self, expression: &str) -> Vec<String> {
        let token = pattern!(r#"f?"([^"]*)"|f?'([^']*)'|`([^`]*)`|(\.?\w+)|([/+,])"#);
        let (mut values, mut joint) = (Vec::<String>::new(), None);
        let mut is_open = false;
        for found in token.captures_iter(expression) {
            let text = found.get(1).or(found.get(2)).or(found.get(3)).map(|text| self.expand(text.as_str()));
            let text = text.or_else(|| self.variables.get(found.get(4)?.as_str()).cloned());
            match (found.get(5).map(|operator| operator.as_str()), joint.take(), values.last_mut()) {
                (Some(operator), ..) => {
                    is_open &= operator != "," || expression.contains("join(");
                    joint = is_open.then_some(if operator == "+" { "" } else { "/" });
                }
                (None, Some(joint), Some(value))
                    if !text.as_ref().is_some_and(|it| joint == "/" && it.starts_with('/')) =>
                {
                    *value += &format!("{joint}{}", text.as_deref().unwrap_or("*"));
                }
                _ if found[0].starts_with('.') => {}
                _ => {
                    let text = text.filter(|text| text.starts_with('/') || text.starts_with("http"));
                    is_open = text.is_some();
                    values.extend(text);
                }
            }
        }
        values
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(text: &str) -> Vec<String> {
        let named = Named::in_texts(&[text.to_owned()], "/h".as_ref(), Some("/h/in/a".as_ref()));
        let paths = named.paths.iter().map(|(path, purpose)| format!("{purpose:?} {}", path.display()));
        paths.chain(named.addresses.iter().map(|it| it.address.to_string())).collect()
    }

    #[test]
    fn a_shell_script_names_what_its_other_branches_use() {
        let script = r#"DEST="${DEST:-$HOME/My Photos}"; API=https://example.com  # ~/unused
            for f in ~/inbox/*.jpg; do mv "$f" "$DEST/$(date +%Y)/"; done
            [ $(date +%u) = 7 ] && tar czf ~/weekly/all.tgz --exclude ~/notes/tmp ~/notes && rm "$1"
            echo "see ~/docs" https://example.org; cd ~/site && curl -s "$API/ping" > seen"#;
        assert_eq!(
            named(script),
            [
                "Read /h/inbox/*",
                "Remove /h/inbox/*",
                "Write /h/My Photos/*",
                "Write /h/weekly/all.tgz",
                "Read /h/notes",
                "Remove /h/in/a",
                "Read /h/site",
                "Write /h/site/seen",
                "example.com:443"
            ]
        );
    }

    #[test]
    fn so_does_python() {
        let script = r#"import os, shutil, sys
OUT = Path.home() / "Photos"
URL = "https://example.com:8443/v1"
rates = requests.get(f"{URL}/rates", timeout=9)
with open(os.path.join(os.path.expanduser("~"), "data", name), "a") as out:
    shutil.move(sys.argv[1], OUT / str(year))
for old in (OUT / "raw").glob("*.cr2"):
    old.unlink()"#;
        assert_eq!(
            named(script),
            [
                "Write /h/data/*",
                "Remove /h/in/a",
                "Write /h/Photos/*",
                "Read /h/Photos/raw",
                "Remove /h/Photos/raw/*",
                "example.com:8443"
            ]
        );
    }
}
