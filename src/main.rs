//! The `daylily` binary.

use std::process::ExitCode;

use daylily_daemon::sandbox;

fn main() -> ExitCode {
    // The supervisor forks, which is only sound while this is the one thread.
    if std::env::args_os().nth(1).is_some_and(|argument| argument == sandbox::SUPERVISOR_ARGUMENT) {
        return sandbox::supervise();
    }
    daylily::cli::main()
}
