//! How the shell, the system and common tools word a failure, in a line that has no level.

use std::sync::LazyLock;

use regex::Regex;

/// The C library's words for the errors that mostly end a program's work.
const REASONS: &str = "No such file or directory|Permission denied|Operation not permitted|No space left on device\
    |Disk quota exceeded|Read-only file system|Input/output error|Cannot allocate memory|Too many open files\
    |(?:Not|Is) a directory|Directory not empty|Exec format error|Argument list too long|Device or resource busy\
    |Stale file handle|Connection (?:refused|timed out|reset by peer)|No route to host|Network is unreachable\
    |Address already in use|Name or service not known|Temporary failure in name resolution";
/// How a shell says that a signal ended a command.
const DEATHS: &str = "Segmentation fault|Bus error|Illegal instruction|Floating point exception|Aborted|Killed";
/// Where a message starts: after nothing, a time, a process's number or a program's name.
const START: &str = r"(?:^ *|[0-9Z:\]] +)";

static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    let forms: [&str; 14] = [
        // `cp: cannot stat 'a': No such file or directory`, perhaps with the error's number or ssh's methods.
        &format!(r"(?:: |Errno [0-9]+\] )(?i:{REASONS})(?: \([^()]*\))?(?:\.?$|: )"),
        // bash leaves a column before it repeats the command.
        &format!(r"{START}(?:{DEATHS})(?:$|  |: [0-9]+| \()"),
        r"\(core dumped\)|: segfault at |Out of memory: Kill|\) of user [0-9]+ dumped core",
        // bash and zsh, and then dash.
        r": (?i:command not found)(?:$|: )|: [0-9]+: [^:]+: not found$",
        r": (?:unbound variable$|syntax error|Syntax error: )",
        r": Failed with result '|^Job for [^ ]+ failed because |: Main process exited, code=[a-z]+, status=[1-9]",
        r"^npm error |^Permission denied \([a-z,-]+\)\.$|^mount: .* does not exist\.$",
        &format!(r"{START}Failed to start "),
        r"(?:failed|exited) with (?:exit |return )?(?:code|status):? [1-9]|returned non-zero exit status",
        r"(?:^|\[|[^0 ] +|[^ ]0 +)FAILED(?:$|[\]!. ])",
        r"(?:^|[^[:alpha:]])curl: \([0-9]+\) ",
        r"make(?:\[[0-9]+\])?: \*\*\* ",
        r"wget: unable to ",
        r"tar: Exiting with failure status",
    ];
    Regex::new(&forms.join("|")).expect("the pattern is a constant")
});

pub(super) fn is_failure(line: &str) -> bool {
    FAILURE.is_match(line)
}
