//! Whether a line reports an error.

use daylily_signal_schema::{Fingerprint, is_rust_panic, names_exception};
use regex::Regex;

use super::{failures::is_failure, spelled_for};
use crate::fingerprint::{Level, Record};

pub(super) const TRACEBACK: &str = "Traceback (most recent call last):";

/// The text of the error that `line` reports, if it reports one.
pub(super) fn error_text(line: &str, errors: Option<&Regex>) -> Option<String> {
    if errors.is_some_and(|errors| !errors.is_match(&spelled_for(errors, line))) {
        return None;
    }
    let is_chosen = errors.is_some();
    match Record::parse(line) {
        None => (is_chosen || is_error(line)).then(|| line.to_owned()),
        Some(Record { level, text }) => {
            let by_text = || text.as_deref().and_then(|text| text.lines().next()).is_some_and(is_error);
            let is_reported = is_chosen || level.map_or_else(by_text, |level| level == Level::Error);
            is_reported.then(|| text.unwrap_or_else(|| line.to_owned()))
        }
    }
}

pub fn is_error(line: &str) -> bool {
    let line = &*Fingerprint::spelling(line);
    match Level::of_line(line) {
        Some(level) => level == Level::Error,
        None => {
            line.ends_with(TRACEBACK)
                || is_rust_panic(line)
                || names_exception(without_prefix(line))
                || is_failure(line)
        }
    }
}

/// What follows the timestamp, or syslog's `program[pid]: `.
fn without_prefix(line: &str) -> &str {
    let message = line.split_once("]: ").filter(|_| !names_exception(line)).map_or(line, |(_, message)| message);
    let is_stamp = |word: &&str| !word.starts_with(char::is_alphabetic);
    &message[message.split_inclusive(' ').take_while(is_stamp).map(str::len).sum()..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_errors() {
        for line in [
            "ERROR db",
            "worker 0 ERROR db",
            "npm error code E404",
            "Permission denied (publickey).",
            "Job for sync.service failed because the control process exited with error code.",
            "sync.service: Main process exited, code=exited, status=1/FAILURE",
            "mount: /mnt/disk: special device /dev/sdb1 does not exist.",
            "[log] ERROR db",
            r#"{"level":"error","msg":"cut sho"#,
            "2027-03-10T09:00:00Z error no route",
            "2027-03-10 09:00:00,120 - sync.mail - CRITICAL - no route",
            "ERROR:root:no route",
            "[2027-03-10 09:00:00] prod.ERROR: no route",
            "2027/03/10 09:00:00 [crit] 7#7: no route",
            "[Wed Mar 10 09:00:00 2027] [proxy:error] no route",
            "ts=1 level=error msg=\"no route\"",
            "E0310 09:00:00.000001 7 sync.go:9] no route",
            "Mar 10 09:00:00 attic sync[7]: Error opening the archive",
            "Mar 10 09:00:00 attic sync[7]: KeyError: 'x'",
            "2027-03-10T09:00:00Z TypeError: x is undefined",
            "2027-03-10T09:00:00Z\u{a0}TypeError: x is undefined",
            "npm ERR! code 1",
            "fatal: not a git repository",
            "error[E0425]: cannot find x",
            "ERROR: 0 rows were written",
            "ERROR info is missing",
            r#"{"level":50,"msg":"no route"}"#,
            r#"{"log":"ERROR no route\n"}"#,
            "2027/03/10 09:00:01 [alert] 12#12: worker process 40 exited on signal 9",
            "[Wed Mar 10 09:00:00 2027] [core:emerg] no route",
            "Wed Mar 10 09:00:00 2027 daemon.crit sync[7]: no route",
            "kern  :alert : [ 12.5] no route",
            "<10>Mar 10 09:00:00 attic sync[7]: no route",
            r#"{"severity":"ALERT","message":"no route"}"#,
            r#"{"PRIORITY":"3","MESSAGE":"no route"}"#,
            r#"{"PRIORITY":0,"MESSAGE":null}"#,
            r#"{"PRIORITY":"6","MESSAGE":"ERROR no route"}"#,
            r#"{"PRIORITY":"4","MESSAGE":"sync.service: Failed with result 'exit-code'."}"#,
            "Mar 10 09:00:00 attic systemd[1]: sync.service: Failed with result 'timeout'.",
            "Mar 10 09:00:00 attic systemd[1]: Failed to start Nightly sync.",
            "curl: (6) Could not resolve host: example.com",
            "  0     0    0     0 --:--:-- --:--:--     0curl: (7) Failed to connect",
            "E: Unable to locate package sync",
            "Mar 10 09:00:00 attic apt: E: Could not get lock",
            "Segmentation fault",
            "2027-03-10T09:00:00Z Segmentation fault (core dumped)",
            "sync.sh: line 3:  4190 Killed                  python3 train.py",
            "Mar 10 09:00:00 attic kernel: sync[7]: segfault at 0 ip 1 sp 2 error 4 in libc.so.6",
            "Mar 10 09:00:00 attic kernel: Out of memory: Killed process 7 (sync)",
            "sync.sh: line 3: restic: command not found",
            "/bin/sh: 1: restic: not found",
            "zsh:1: command not found: restic",
            "cp: cannot stat 'a': No such file or directory",
            "rsync: [receiver] write failed on \"/a\": No space left on device (28)",
            "git@example.com: Permission denied (publickey).",
            "dial tcp 10.0.0.1:443: connect: connection refused",
            "make[1]: *** [Makefile:2: all] Error 1",
            "web-1 exited with code 137",
            "BUILD FAILED in 3s",
        ] {
            assert!(error_text(line, None).is_some(), "{line}");
        }
    }

    #[test]
    fn mentions_are_not() {
        for line in [
            "done, 0 errors",
            "0 error found",
            r#"{"level": "info", "msg": "cut short after ERROR: x"#,
            "finished without error",
            "INFO retrying after ERROR: timeout",
            "2027-03-10 09:00:00 [info] last error: timeout",
            "WARNING ValueError: ignored",
            "level=info msg=\"error: none left\"",
            "epoch 3 mean error: 0.03",
            "error rate is low",
            "passed=4 ERROR=0",
            "copied /var/log/error.log and error-page",
            "GET /error 200",
            "Compiling std::error::Error",
            r#"{"level":"info","msg":"ERROR count reset"}"#,
            r#"{"ok":true,"error":null}"#,
            "alert sent to the phone",
            "2027-03-10 09:00:00 Alert rules loaded",
            "copied sync.err and mail.err to the attic",
            "<14>Mar 10 09:00:00 attic sync[7]: done",
            r#"{"PRIORITY":"4","MESSAGE":"the disk is slow"}"#,
            r#"{"PRIORITY":"7","MESSAGE":"open a: No such file or directory"}"#,
            "W: Failed to fetch a: Connection refused",
            "WARN retrying: Connection refused",
            "3 Killed processes were listed",
            "the Segmentation fault handler is installed",
            "Setting up command-not-found (23.04)",
            "cache entry: not found",
            "web-1 exited with code 0",
            "12 PASSED, 0 FAILED",
        ] {
            assert_eq!(error_text(line, None), None, "{line}");
        }
    }

    #[test]
    fn a_record_is_told_by_its_message_and_cause() {
        let line = r#"{"severity":"ERROR","message":"upload failed","error":{"message":"no route"},"pid":7}"#;
        assert_eq!(error_text(line, None).unwrap(), "upload failed: no route");
        let coloured = r#"{"PRIORITY":"2","MESSAGE":[27,91,49,109,110,111]}"#;
        assert_eq!(error_text(coloured, None).unwrap(), "no");
    }
}
