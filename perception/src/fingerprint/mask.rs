//! The template of one message, with no history.

use daylily_signal_schema::Fingerprint;

use super::{
    header, plain_text,
    tokens::{self, Token},
};

/// The rest of a longer text is left out of its template.
const MAX_BYTES: usize = 8192;

/// Replaces the parts of `text` that vary between occurrences with `<*>`.
pub fn mask(text: &str) -> String {
    let text = plain_text(text);
    let text = Fingerprint::spelling(&text);
    let text = &text[..text.floor_char_boundary(MAX_BYTES)];
    let mut tokens = tokens::split(text);
    header::mask_context(text, &mut tokens);
    for token in &mut tokens {
        token.is_value &= !names_cause(text, *token);
    }
    tokens::render(text, &tokens)
}

/// A short message may have nothing but a code or a program's name to tell it from another failure.
fn names_cause(text: &str, token: Token) -> bool {
    const CODE_CUES: [&str; 7] = ["code", "status", "errno", "error", "exit", "signal", "http"];
    let (before, value, after) = (&text[..token.start], token.text(text), &text[token.end..]);
    let stem = value.trim_end_matches(|c: char| c.is_ascii_digit());
    let digits = value.len() - stem.len();
    if stem.is_empty() {
        let cue = before.trim_end_matches([' ', ':', '=']).rsplit(|c: char| !c.is_alphanumeric()).next();
        let is_bare = before.ends_with(": ") && !after.trim().is_empty();
        digits <= 3 && !is_bare && cue.is_some_and(|cue| CODE_CUES.iter().any(|word| word.eq_ignore_ascii_case(cue)))
    } else if stem.bytes().all(|byte| byte.is_ascii_uppercase()) {
        digits == 4 && stem.len() <= 2 && (after.starts_with("]:") || after.starts_with(':'))
    } else {
        after.starts_with(": command not found") || after.starts_with(": not found") || before.ends_with("named '")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_become_wildcards() {
        for (text, template) in [
            ("cannot open /tmp/a1/bank-03.csv", "cannot open <*>"),
            ("cannot open ~/notes/todo: I/O error", "cannot open <*>: I/O error"),
            ("cannot open '/home/me/税金/april.pdf'", "cannot open '<*>'"),
            ("GET https://example.com/a?b=c&d=e: refused", "GET <*>: refused"),
            ("gave up on Tue, 9 Mar 2027 08:00:01 GMT after 1.5 min.", "gave up on <*> after <*>."),
            ("peer aa:bc:01:ff:ee:0d sent 3 KiB, 4 MiB", "peer <*> sent <*>"),
            ("job 7f9c24e8-3b12-4fef-91e0-56a2d5a246ec at deadbeef", "job <*> at <*>"),
            ("sqlite3.OperationalError: near -1", "sqlite3.OperationalError: near <*>"),
            ("Mar  9 08:00:01 attic cron[88]: \x1b[31mlate\x1b[0m", "<*> cron[<*>]: late"),
            ("第3行有错误", "第<*>行有错误"),
            ("", ""),
        ] {
            assert_eq!(mask(text), template);
        }
    }

    #[test]
    fn different_failures_stay_apart() {
        for (one, other) in [
            ("cannot open /a/b: Permission denied", "cannot open /a/b: No such file or directory"),
            ("HTTP Error 404", "HTTP Error 503"),
            ("exit status 1", "exit status 137"),
            ("error[E0308]: see above", "error[E0499]: see above"),
            ("sh: 1: python3: not found", "sh: 1: sqlite3: not found"),
            ("No module named 'boto3'", "No module named 'urllib3'"),
            ("java.io.IOException", "java.lang.IllegalStateException"),
        ] {
            assert_ne!(mask(one), mask(other));
        }
    }
}
