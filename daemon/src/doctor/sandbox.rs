//! What the sandbox enforces on this system.

use daylily_core::words::list;
use daylily_executors::Host;

use crate::api::Check;

pub fn examine(host: &Host) -> Vec<Check> {
    let enforcement = host.enforcement();
    if let Err(error) = enforcement.require_landlock() {
        return vec![Check::problem("sandbox", format!("every sandboxed run is refused: {error}"))];
    }
    let abi = enforcement.landlock_abi;
    let own_programs =
        std::env::split_paths(host.search_path()).filter(|folder| folder.starts_with(&host.home) && folder.is_dir());
    let own_programs = list(own_programs.map(|folder| host.short(folder)));
    let mut checks = vec![
        Check::ok("files", format!("Landlock (ABI {abi}) holds a run to its grants and to programs")),
        Check::ok("network", "seccomp allows no connection but to the run's own broker"),
        Check::ok("limits", "a supervisor enforces time, memory, processes and staged size"),
    ];
    if !own_programs.is_empty() {
        checks
            .push(Check::ok("programs", format!("these are on the PATH, so every run can read them: {own_programs}")));
    }
    if abi < 2 {
        checks.push(Check::gap("files", "before Linux 5.19 a run cannot rename between folders; `mv` copies instead"));
    }
    let Some(why) = &enforcement.no_namespaces else {
        checks.push(Check::ok("namespaces", "a run has its own root, processes and /tmp, and absolute paths work"));
        return checks;
    };
    let signals = if abi < 6 { "seccomp vets them" } else { "Landlock keeps them inside" };
    checks.extend([
        Check {
            fix: host.config.sandbox.namespaces.then(|| how_to_allow_namespaces(why)),
            ..Check::gap("namespaces", format!("not in use: {why}"))
        },
        Check::ok("signals", signals),
        Check::ok("metadata", "seccomp vets changes of mode, owner and time"),
        Check::gap("paths", "a run must write through ~ or $HOME and use $TMPDIR, and large write grants are copied"),
        Check::gap("privacy", "a run can learn whether a path exists, and can list processes with their command lines"),
    ]);
    checks
}

fn how_to_allow_namespaces(refusal: &str) -> String {
    // That is how the kernel says that a user may have no more of them.
    if refusal.contains("No space left") {
        return "Raise their limit with `sudo sysctl user.max_user_namespaces=10000`.".to_owned();
    }
    let program = std::env::current_exe().unwrap_or_default();
    format!(
        "On Ubuntu 24.04 and later, save this as /etc/apparmor.d/daylily and run `sudo systemctl reload apparmor`:\n\
         abi <abi/4.0>,\n\
         include <tunables/global>\n\
         profile daylily {program:?} flags=(unconfined) {{\n  userns,\n}}"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_denied_permission_is_put_down_to_apparmor() {
        assert!(how_to_allow_namespaces("Permission denied (os error 13)").contains("userns,"));
    }
}
