use super::*;

fn job(timer: &str, service: &str) -> Result<TimerJob, TimerError> {
    let specifiers = Specifiers { unit: "save@docs.service", home: "/h", user: "me", user_id: 1000 };
    let [timer, service] = [timer, service].map(|text| Unit::parse(text, &specifiers).unwrap());
    TimerJob::of(&timer, &service, |path| (path == "/h/vars").then(|| "# c\nB='x y'\nC=p q\n".to_owned()))
}

#[test]
fn a_service_becomes_the_command_that_systemd_would_run() {
    let service = r#"[Service]
        Environment="A=one two" B=0
        EnvironmentFile=%h/vars
        EnvironmentFile=-/missing
        WorkingDirectory=%h/my %i
        ExecStart=/bin/old
        ExecStart=
        ExecStartPre=-/bin/rm a;b
        ExecStart=/bin/sh -c 'echo $$(date +%%F) $A' \
            $A pre${B}
        StandardOutput=append:%h/log"#;
    let job = job("[Timer]\r\nOnUnitActiveSec=15min\r\nPersistent=yes\r\n", service).unwrap();
    assert_eq!(
        job.command,
        r#"cd '/h/my docs' && { { /bin/rm 'a;b' || true; } && /bin/sh -c 'echo $(date +%F) $A' $A pre"${B}"; } >> /h/log 2>&1"#
    );
    assert_eq!(Vec::from_iter(job.environment.values()), ["one two", "x y", "p q"]);
    assert_eq!((&*job.schedule.to_string(), job.is_persistent), ("0-59/15 * * * *", true));
}

#[test]
fn what_a_procedure_cannot_do_the_same_way_is_refused() {
    for (timer, service, expected) in [
        ("OnCalendar=2027-01-01", "ExecStart=a", "cannot be said"),
        ("OnCalendar=Mon 9:00\nOnCalendar=Tue 10:00", "ExecStart=a", "cannot be said"),
        ("OnUnitActiveSec=7min", "ExecStart=a", "cannot be said"),
        ("OnBootSec=1min", "ExecStart=a", "does not repeat"),
        ("OnCalendar=daily", "ConditionACPower=true\nExecStart=a", "ConditionACPower"),
        ("OnCalendar=daily", "EnvironmentFile=/missing\nExecStart=a", "/missing cannot be read"),
    ] {
        let error = job(timer, service).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
