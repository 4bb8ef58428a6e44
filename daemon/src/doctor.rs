//! What is enforced here, what is wrong with the set-up, and how to mend it.

use daylily_core::{procedure::Procedure, words::list};
use daylily_executors::{Host, requires, sandbox::Leash, secrets::Secret};

use crate::api::{Check, Severity};

pub(crate) fn examine(host: &Host, procedures: &[Procedure], problems: Vec<String>, leash: &Leash) -> Vec<Check> {
    let mut checks = sandbox(host);
    for (name, service) in &host.config.services {
        let fetched = service.secret().map(|source| Secret::fetch(&source, host, leash)).transpose();
        checks.push(match fetched {
            Ok(_) => check(Severity::Ok, "service", format!("{name} is {}", service.url)),
            Err(error) => check(Severity::Problem, "service", format!("{name}: {error}")),
        });
    }
    for procedure in procedures {
        let (name, grants) = (&procedure.name, &procedure.manifest().grants);
        let unknown = grants.services.iter().filter(|service| !host.config.services.contains_key(*service));
        checks.extend(unknown.map(|service| {
            check(Severity::Problem, "procedure", format!("{name} needs [services.{service}] in config.toml"))
        }));
        let missing = grants.read.iter().filter(|path| !path.resolve(&host.home).exists());
        checks.extend(
            missing.map(|path| {
                check(Severity::Gap, "procedure", format!("{name} is granted {path}, which does not exist"))
            }),
        );
        let unmet = requires::unmet(host, &procedure.live.bundle);
        checks.extend(unmet.map(|unmet| check(Severity::Gap, "procedure", format!("{name} would wait: {unmet}"))));
    }
    checks.extend(problems.into_iter().map(|problem| check(Severity::Problem, "set-up", problem)));
    checks
}

fn sandbox(host: &Host) -> Vec<Check> {
    let enforcement = host.enforcement();
    if let Err(error) = enforcement.require_landlock() {
        return vec![check(Severity::Problem, "sandbox", format!("every sandboxed run is refused: {error}"))];
    }
    let abi = enforcement.landlock_abi;
    let own_programs =
        std::env::split_paths(host.search_path()).filter(|folder| folder.starts_with(&host.home) && folder.is_dir());
    let own_programs = list(own_programs.map(|folder| host.short(folder)));
    let mut checks = vec![
        check(Severity::Ok, "files", format!("Landlock (ABI {abi}) holds a run to its grants and to programs")),
        check(Severity::Ok, "network", "seccomp allows no connection but to the run's own broker"),
        check(Severity::Ok, "limits", "a supervisor enforces time, memory, processes and staged size"),
    ];
    if !own_programs.is_empty() {
        checks.push(check(
            Severity::Ok,
            "programs",
            format!("these are on the PATH, so every run can read them: {own_programs}"),
        ));
    }
    if abi < 2 {
        checks.push(check(
            Severity::Gap,
            "files",
            "before Linux 5.19 a run cannot rename between folders; `mv` copies instead",
        ));
    }
    let Some(why) = &enforcement.no_namespaces else {
        checks.push(check(
            Severity::Ok,
            "namespaces",
            "a run has its own root, processes and /tmp, and absolute paths work",
        ));
        return checks;
    };
    let signals = if abi < 6 { "seccomp vets them" } else { "Landlock keeps them inside" };
    checks.extend([
        Check {
            fix: host.config.sandbox.namespaces.then(apparmor_advice),
            ..check(Severity::Gap, "namespaces", format!("not in use: {why}"))
        },
        check(Severity::Ok, "signals", signals),
        check(Severity::Ok, "metadata", "seccomp vets changes of mode, owner and time"),
        check(
            Severity::Gap,
            "paths",
            "a run must write through ~ or $HOME and use $TMPDIR, and large write grants are copied",
        ),
        check(
            Severity::Gap,
            "privacy",
            "a run can learn whether a path exists, and can list processes with their command lines",
        ),
    ]);
    checks
}

fn apparmor_advice() -> String {
    let program = std::env::current_exe().unwrap_or_default();
    format!(
        "On Ubuntu 24.04 and later, save this as /etc/apparmor.d/daylily and run `sudo systemctl reload apparmor`:\n\
         abi <abi/4.0>,\n\
         include <tunables/global>\n\
         profile daylily {program:?} flags=(unconfined) {{\n  userns,\n}}"
    )
}

fn check(severity: Severity, topic: &str, finding: impl Into<String>) -> Check {
    Check { severity, topic: topic.to_owned(), finding: finding.into(), fix: None }
}
