//! Where scripts and their errors name a command.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// How dash, bash, env, the kernel's `#!`, Python and Node say it.
static NOT_FOUND: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r": ([^\s:]*[[:alpha:]][^\s:]*): (?:command )?not found",
        r"env: \W?([\w.+/-]+)\W?: No such file",
        r"([^\s:]+): bad interpreter",
        r"(?s)_execute_child.*No such file or directory: '([^']+)'",
        r"spawn(?:Sync)? (\S+) ENOENT",
    ];
    Regex::new(&patterns.join("|")).expect("the patterns are constants")
});

pub fn not_found(errors: &str) -> Option<&str> {
    Some(NOT_FOUND.captures(errors)?.iter().skip(1).flatten().next()?.as_str())
}

pub fn interpreter(script: &str) -> Option<&str> {
    script.strip_prefix("#!")?.split_whitespace().next()
}

/// Only where a name is called, so that a file or a message with the same word in it stays as it is.
pub struct Calls(Regex);

impl Calls {
    pub fn of(name: &str) -> Option<Self> {
        const BEFORE_A_CALL: &str = r#"(?:^|[;|&(`!{]|\b(?:if|then|else|do|while|exec|env|xargs|nice|time)\s|[(\[]\s*f?["']|^(?:run|check)\s*=\s*["']+)\s*"#;
        let call = format!(r#"(?m)({BEFORE_A_CALL}(?:[^\s"']*/)?){}($|[\s"'`;|)])"#, regex::escape(name));
        Regex::new(&call).ok().map(Self)
    }

    pub fn renamed(&self, script: &str, to: &str) -> String {
        self.0.replace_all(script, |found: &Captures<'_>| format!("{}{to}{}", &found[1], &found[2])).into_owned()
    }
}
