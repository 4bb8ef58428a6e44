use super::*;
use crate::units::Period;

fn read(text: &str, cron: Cron) -> Crontab {
    parse(text, cron, Layout::User).unwrap()
}

#[test]
fn jobs_are_named_after_what_does_the_work() {
    let text = "@daily cd /srv && nice -n 5 python3 ./backup.py\n@hourly flock /tmp/a.lock ~/bin/backup.sh >log\n";
    let names: Vec<_> = read(text, Cron::Debian).jobs.into_iter().map(|job| job.name.to_string()).collect();
    assert_eq!(names, ["backup", "backup-2"]);
}

#[test]
fn a_name_that_a_wrapped_job_has_is_passed_over() {
    let text = "@daily sync\n@daily daylily exec --name sync-2 -- sync\n@daily sync\n";
    let names: Vec<_> = read(text, Cron::Debian).jobs.into_iter().map(|job| job.name.to_string()).collect();
    assert_eq!(names, ["sync", "sync-2", "sync-3"]);
}

#[test]
fn a_wrapped_line_still_counts_as_running_the_job() {
    let job = read(r"0 4 * * * mail -s 'day \%d' me%hello", Cron::Debian).jobs.remove(0);
    let wrapped = job.wrapped("/bin/daylily");
    assert_eq!(wrapped, r"0 4 * * * /bin/daylily exec --name mail -- /bin/sh -c 'mail -s '\''day \%d'\'' me'%hello");
    assert!(still_runs(&wrapped, &job.line, &job.name));
    assert!(!still_runs(&format!("# {}", job.line), &job.line, &job.name));
    assert_eq!(read(&wrapped, Cron::Debian).jobs[0].wrapped("/bin/daylily"), wrapped);
}

/// The schedule with its delay, or why the line is passed over.
fn meaning(when: &str, cron: Cron) -> String {
    let Crontab { jobs, remarks } = read(&format!("{when} job"), cron);
    let Some(job) = jobs.first() else { return remarks[0].to_string() };
    let schedule = job.schedule.as_ref().unwrap().to_string();
    assert_eq!(remarks.is_empty(), job.when == schedule, "{when}: {remarks:?}");
    job.delay.map_or(schedule.clone(), |delay| format!("{schedule} + {delay}"))
}

#[test]
fn a_schedule_means_what_it_means_to_that_cron() {
    for (when, debian, cronie) in [
        ("*/5,7 09-17/2 1,15 JAN-mar mon-Fri", "*/5,7 09-17/2 1,15 JAN-mar mon-Fri", None),
        ("*/90 * * * 0-7", "*/90 * * * 0-7", None),
        ("-0 1 * * *", "0 1 * * *", None),
        ("-@daily -n", "@daily", None),
        ("0 0 * * 5#2", "0 0 * * 5", None),
        ("1-5-9,20 * * * *", "1-5 * * * *", None),
        ("15 3 * January Monday-thurs", "15 3 * Jan Mon-thu", None),
        ("0 0 31 2 1", "0 0 31 2 1", None),
        ("0~30 2~4 * * *", "0 2 * * *", Some("0 2 * * * + 2h 30m")),
        ("~ 5 * * *", "0 5 * * * + 59m", None),
        ("0 0 * * sat-sun", "the weekday `sat-sun` runs backwards", Some("0 0 * * sat-7")),
        ("0 22-6 * * *", "the hour `22-6` runs backwards", None),
        ("0 0 31 2 *", "that day never comes", None),
        ("0/15 * * * *", "the minute `0/15` has a step but no range", None),
        ("*/0 * * * *", "the minute `*/0` is not one that cron takes", None),
        ("0 0-24/5 * * *", "the hour `0-24/5` is not one that cron takes", None),
        ("1,,3 * * * *", "the minute `1,,3` is not one that cron takes", None),
        ("0 0 L * *", "the day `L` is not one that cron takes", None),
        ("0 0 * * monster", "the weekday `monster` is not one that cron takes", None),
        ("@every", "cron does not know `@every`", None),
        ("0 0 0 * * *", "the day `0` is not one that cron takes", None),
        ("0 0 1 * * *", "it has more than five fields", None),
    ] {
        for (cron, expected) in [(Cron::Debian, debian), (Cron::Cronie, cronie.unwrap_or(debian))] {
            let found = meaning(when, cron);
            assert!(
                found == expected || (found.contains("passed over") && found.contains(expected)),
                "{when}: {found}"
            );
        }
    }
}

#[test]
fn only_cronie_heeds_a_zone_and_a_delay() {
    let text = "CRON_TZ=Asia/Tokyo\nRANDOM_DELAY=45\n@daily a\nCRON_TZ=\"\"\n@daily b\nCRON_TZ=Atlantis\n@daily c\n";
    let (cronie, debian) = (read(text, Cron::Cronie), read(text, Cron::Debian));
    let settings = |it: &Crontab| Vec::from_iter(it.jobs.iter().map(|job| (job.timezone.clone(), job.delay)));
    let delay = Some(Period::seconds(45 * 60));
    assert_eq!(settings(&cronie), [(Some("Asia/Tokyo".into()), delay), (None, delay)]);
    assert_eq!(settings(&debian), [(None, None), (None, None), (None, None)]);
    let numbers = |it: &Crontab| Vec::from_iter(it.remarks.iter().map(|remark| remark.number));
    assert_eq!((numbers(&cronie), numbers(&debian)), (vec![7], vec![1, 2, 4, 6]));
}

#[test]
fn variables_are_read_as_cron_reads_them() {
    let Crontab { jobs, remarks } =
        read("A.B = ' c '\n\"D E\"=f g\nH=\nI J=k\nL=\"m\n=n\n@daily O=p job", Cron::Debian);
    let expected = [("A.B", " c "), ("D E", "f g"), ("H", "")].map(|(name, value)| (name.to_owned(), value.to_owned()));
    assert_eq!(jobs[0].environment, expected.into());
    assert_eq!(Vec::from_iter(remarks.iter().map(|remark| remark.number)), [4, 5, 6]);
}

#[test]
fn the_crons_differ_on_two_backslashes() {
    let command = |cron| read(r"@daily tr \% \n\\%in", cron).jobs[0].as_command();
    assert_eq!(command(Cron::Debian), r"cd && printf '%s\n' in | /bin/sh -c 'tr % \n\'");
    assert_eq!(command(Cron::Cronie), r"cd && printf '%s\n' in | /bin/sh -c 'tr % \n\\'");
}

#[test]
fn the_user_and_the_options_stay_before_the_wrapper() {
    let line = "-25 6 * * *\troot -n test -x /usr/sbin/anacron || { cd / && run-parts /etc/cron.daily; }";
    let job = parse(line, Cron::Cronie, Layout::System).unwrap().jobs.remove(0);
    assert_eq!(job.user.as_deref(), Some("root"));
    let wrapped = job.wrapped("daylily");
    assert!(wrapped.starts_with("-25 6 * * * root -n daylily exec --name run-parts -- /bin/sh -c 'test "), "{wrapped}");
    assert!(still_runs(&line.replace("25", "40"), line, &job.name));
}

#[test]
fn a_user_column_is_told_from_commands_that_are_named_like_users() {
    let is_only_a_user = |word: &str| ["www-data", "backup"].contains(&word);
    for (text, layout) in [
        ("@daily deploy job\n17 * * * * root run-parts /etc/cron.hourly", Layout::System),
        ("@daily www-data php cron.php", Layout::System),
        ("@daily backup --all", Layout::User),
        ("@daily backup > log", Layout::User),
        ("@daily backup home\n@daily ~/bin/tidy now", Layout::User),
        ("@daily root -b -q plot.C", Layout::User),
    ] {
        assert_eq!(Layout::of(text, is_only_a_user), layout, "{text}");
    }
}
