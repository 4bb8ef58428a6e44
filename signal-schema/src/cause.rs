//! Finding the cause in a failed command's output.

/// The one line that best says why a command failed, trimmed. `output` should be plain text.
pub fn error_line(output: &str) -> &str {
    python_exception(output)
        .or_else(|| rust_panic(output))
        .or_else(|| output.lines().find(|line| is_diagnostic(line)))
        .or_else(|| output.lines().rfind(|line| !line.trim().is_empty() && !only_gives_up(line)))
        .or_else(|| output.lines().rfind(|line| !line.trim().is_empty()))
        .unwrap_or_default()
        .trim()
}

/// Programs such as tar and rsync end with a line that points back at the cause.
fn only_gives_up(line: &str) -> bool {
    ["previous errors", "exiting now", "Child returned status"].iter().any(|words| line.contains(words))
}

/// The first line after the frames of the last traceback, whose header may have been cut off.
fn python_exception(output: &str) -> Option<&str> {
    let last_frame = output.rfind("  File \"")?;
    output[last_frame..].lines().skip(1).find(|line| line.starts_with(|first: char| !first.is_whitespace()))
}

/// A panic's message is on the line after its place.
fn rust_panic(output: &str) -> Option<&str> {
    let mut lines = output.lines().skip_while(|line| !is_rust_panic(line));
    let place = lines.next()?;
    Some(lines.next().filter(|_| place.ends_with(':')).unwrap_or(place))
}

pub fn is_rust_panic(line: &str) -> bool {
    line.starts_with("thread '") && line.contains(" panicked at ")
}

/// A compiler's or runtime's own statement of an error. Later ones tend to follow from the first.
fn is_diagnostic(line: &str) -> bool {
    const OPENINGS: [&str; 4] = ["error:", "error[", "fatal:", "panic:"];
    const LABELS: [&str; 4] = [": error:", ": fatal error:", ": error TS", ": undefined reference to "];
    !line.starts_with(char::is_whitespace)
        && (OPENINGS.iter().any(|opening| line.starts_with(opening))
            || LABELS.iter().any(|label| line.contains(label))
            || names_exception(line))
}

/// Whether `line` opens with an exception, as in `TypeError: ...` or `java.io.IOException`.
pub fn names_exception(line: &str) -> bool {
    const OPENINGS: [&str; 3] = ["Exception in thread ", "Unhandled exception", "Uncaught "];
    let (name, rest) = line.split_at(line.find([':', ' ']).unwrap_or(line.len()));
    let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._$".contains(&byte))
        && (name.ends_with("Error") || name.ends_with("Exception"));
    (is_name && (rest.is_empty() || rest.starts_with(':') || rest.starts_with(" [")))
        || OPENINGS.iter().any(|opening| line.starts_with(opening))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_cause() {
        for (output, cause) in [
            (
                "Traceback (most recent call last):\n  File \"a.py\", line 1\nKeyError: 'x'\n\nDuring handling:\n\n\
                 Traceback (most recent call last):\n  File \"a.py\", line 3\n    go()\nsync.Refused: no\ncleaned up\n",
                "sync.Refused: no",
            ),
            (
                "warning: unused\nerror[E0425]: cannot find `x`\n --> a.rs:1:1\nerror: could not compile\n",
                "error[E0425]: cannot find `x`",
            ),
            ("a.c: In function 'f':\na.c:2:5: error: no x\nmake: *** [all] Error 1\n", "a.c:2:5: error: no x"),
            (
                "/a.js:1\nthrow new Error('no')\n^\n\nError [ERR_X]: no\n    at f (/a.js:1:7)\n\nNode.js v22.1.0\n",
                "Error [ERR_X]: no",
            ),
            ("thread 'main' (7) panicked at a.rs:2:5:\nno config\nnote: run with a backtrace\n", "no config"),
            ("copying\n  cp: disk full \n\n", "cp: disk full"),
            ("tar: a: Cannot open\ntar: Error is not recoverable: exiting now\n", "tar: a: Cannot open"),
            ("\n", ""),
        ] {
            assert_eq!(error_line(output), cause);
        }
    }
}
