//! The `daylily` binary.

use std::process::ExitCode;

use daylily_daemon::sandbox;

fn main() -> ExitCode {
    // The supervisor forks, which is only sound while this is the one thread.
    if std::env::args_os().nth(1).is_some_and(|argument| argument == sandbox::SUPERVISOR_ARGUMENT) {
        return sandbox::supervise();
    }
    share_one_heap();
    daylily::cli::main()
}

/// glibc would give each thread a heap of its own, which grows by a system call for every page.
fn share_one_heap() {
    #[cfg(target_env = "gnu")]
    #[expect(unsafe_code, reason = "no safe wrapper covers it")]
    // SAFETY: it takes no pointer, and no other thread is allocating yet.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}
