//! Where scripts and their errors name a command.

use std::sync::LazyLock;

use regex::Regex;

use super::rewrite::replace_where;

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

static BEFORE_A_CALL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?m)(?:^|[;|&(`!{]|(?-u:\b)(?:if|then|else|do|while|exec|env|xargs|nice|time)\s|[(\[]\s*f?["']|^(?:run|check)\s*=\s*["']+)\s*(?:[^\s"']*/)?\z"#;
    Regex::new(pattern).expect("the pattern is a constant")
});

pub fn not_found(errors: &str) -> Option<&str> {
    Some(NOT_FOUND.captures(errors)?.iter().skip(1).flatten().next()?.as_str())
}

pub fn interpreter(script: &str) -> Option<&str> {
    script.strip_prefix("#!")?.split_whitespace().next()
}

/// Only where the name is called, so that a file or a message with the same word in it stays as it is.
pub fn renamed(script: &str, from: &str, to: &str) -> String {
    let ends_a_word = |next: char| next.is_whitespace() || "\"'`;|)".contains(next);
    replace_where(script, from, to, |before, after| {
        after.chars().next().is_none_or(ends_a_word) && BEFORE_A_CALL.is_match(before)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_call_is_renamed_and_nothing_else() {
        assert_eq!(renamed("old; old|old;/bin/old old\necho old", "old", "new"), "new; new|new;/bin/new old\necho old");
    }
}
