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

/// The status and exit codes in a message, which tell apart failures that are worded alike.
pub(crate) fn codes(text: &str) -> Vec<&str> {
    let text = &text[..text.floor_char_boundary(MAX_BYTES)];
    let tokens = tokens::split(text).into_iter();
    tokens.filter(|token| is_code(&text[..token.start], token.text(text))).map(|token| token.text(text)).collect()
}

/// After some words only HTTP's failures count, since any other number there may be an amount.
fn is_code(before: &str, value: &str) -> bool {
    let (Ok(number @ ..1000), cue) = (value.parse::<u16>(), cue(before)) else { return false };
    let is_one_of = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(cue));
    // `ERROR` is a level, and may be followed by a process id.
    let suggests_http = is_one_of(&["returned", "response", "responded", "got", "HTTP/1.1", "HTTP/2"])
        || matches!(cue, "error" | "Error");
    is_one_of(&["code", "status", "statuscode", "errno", "exit", "signal", "http"])
        || (suggests_http && (400..600).contains(&number))
}

/// The word before a value.
fn cue(before: &str) -> &str {
    let words = before.trim_end_matches([' ', ':', '=', '"', '\'', '(', '[']);
    words.rsplit(|c: char| !c.is_alphanumeric() && !matches!(c, '/' | '.')).next().map_or("", |word| {
        if word.starts_with("HTTP/") { word } else { word.rsplit(['/', '.']).next().unwrap_or(word) }
    })
}

/// A short message may have nothing but a code or a program's name to tell it from another failure.
fn names_cause(text: &str, token: Token) -> bool {
    let (before, value, after) = (&text[..token.start], token.text(text), &text[token.end..]);
    let stem = value.trim_end_matches(|c: char| c.is_ascii_digit());
    let digits = value.len() - stem.len();
    if stem.is_empty() {
        let is_bare = before.ends_with(": ") && !after.trim().is_empty();
        is_code(before, value) || (digits <= 3 && !is_bare && cue(before).eq_ignore_ascii_case("error"))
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
    fn codes_are_told_from_amounts() {
        for text in
            ["status 404", "status: 404 len: 12", r#"{"status":404}"#, "res.status_code=404", "it returned 404 in 3s"]
        {
            assert_eq!(codes(text), ["404"], "{text}");
        }
        assert_eq!(codes(r#""GET /a HTTP/1.1" 503 412"#), ["503"]);
        for text in ["ERROR 412 --- [main] lost", "error: 3 files are missing", "it returned 12 rows", "code 48213"] {
            assert_eq!(codes(text), [""; 0], "{text}");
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
