//! What the sandbox enforces on this system.

use daylily_core::words::list;
use daylily_executors::Host;

use crate::api::{Check, Remedy};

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
    let gap = Check::gap("namespaces", format!("not in use: {why}"));
    checks.extend([
        if host.config.sandbox.namespaces { with_way_to_allow_namespaces(gap) } else { gap },
        Check::ok("signals", signals),
        Check::ok("metadata", "seccomp vets changes of mode, owner and time"),
        Check::gap("paths", "a run must write through ~ or $HOME and use $TMPDIR, and large write grants are copied"),
        Check::gap("privacy", "a run can learn whether a path exists, and can list processes with their command lines"),
    ]);
    checks
}

/// The kernel's refusal does not say which of its settings is the cause.
fn with_way_to_allow_namespaces(gap: Check) -> Check {
    let is = |setting: &str, value: &str| {
        std::fs::read_to_string(format!("/proc/sys/{setting}")).is_ok_and(|found| found.trim() == value)
    };
    if is("user/max_user_namespaces", "0") {
        gap.fixed_by("Raise their limit with `sudo sysctl user.max_user_namespaces=10000`.")
    } else if is("kernel/unprivileged_userns_clone", "0") {
        gap.fixed_by("Allow them with `sudo sysctl kernel.unprivileged_userns_clone=1`.")
    } else if is("kernel/apparmor_restrict_unprivileged_userns", "1") {
        let fix = "AppArmor denies them. `daylily doctor --fix` installs a profile that allows them, and asks first.";
        Check { remedy: Some(Remedy::AppArmorProfile), ..gap.fixed_by(fix) }
    } else {
        gap.fixed_by("If this is a container, start it with the right to make user namespaces and mounts.")
    }
}
