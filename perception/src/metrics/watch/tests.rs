use super::*;
use crate::metrics::{ATTENTIVE_PACE, CALM_PACE, reading::Mount};

const GIB: u64 = 1 << 30;

/// A watch driven at the pace that it asks for.
#[derive(Default)]
struct Run {
    watch: Watch,
    now: Timestamp,
}

impl Run {
    /// `reading` is given the seconds since this call.
    fn minutes(&mut self, minutes: i64, reading: impl Fn(u64) -> Reading) -> Vec<Finding> {
        let (start, mut findings) = (self.now, Vec::new());
        while self.now.duration_since(start).as_mins() < minutes {
            findings.extend(self.watch.judge(self.now, &reading(self.now.duration_since(start).as_secs() as u64)));
            self.now += if self.watch.is_attentive() { ATTENTIVE_PACE } else { CALM_PACE };
        }
        findings
    }

    fn load(&mut self, minutes: i64, cpu: f64, memory: f64) -> Vec<Finding> {
        self.minutes(minutes, |_| Reading { cpu: Some(cpu), memory, mounts: Vec::new() })
    }

    fn disk(&mut self, minutes: i64, free: impl Fn(u64) -> u64) -> Vec<Finding> {
        self.minutes(minutes, |second| with_mounts(vec![mount("/dev/sda1", "/home", free(second))]))
    }
}

fn mount(device: &str, path: &str, free: u64) -> Mount {
    let (device, path) = (device.to_owned(), path.to_owned());
    Mount { device, path, file_system: "ext4".to_owned(), read_only: false, total: 100 * GIB, free }
}

fn with_mounts(mounts: Vec<Mount>) -> Reading {
    Reading { cpu: Some(5.0), memory: 40.0, mounts }
}

fn texts(findings: &[Finding]) -> Vec<&str> {
    findings.iter().map(|finding| finding.signal.text.as_str()).collect()
}

#[test]
fn a_runaway_is_watched_closely_and_told_once() {
    let mut run = Run::default();
    assert!(run.load(120, 5.0, 40.0).is_empty() && !run.watch.is_attentive());
    assert!(run.load(10, 99.0, 40.0).is_empty() && run.watch.is_attentive());
    run.load(1, 50.0, 40.0);
    let findings = run.load(120, 99.0, 40.0);
    assert_eq!(texts(&findings), ["CPU use is at 99% and has been high for 20 minutes; about 5% is usual."]);
    let Finding { signal, cause } = &findings[0];
    assert_eq!((&signal.kind, signal.subject.as_str(), signal.value), (&SignalKind::METRIC_ANOMALY, "cpu", Some(99.0)));
    assert_eq!(*cause, Some(Resource::Cpu));
    assert!(!run.watch.is_attentive());
}

#[test]
fn builds_idleness_and_moderate_use_are_not_news() {
    let mut run = Run::default();
    for (minutes, cpu, memory) in
        [(120, 30.0, 40.0), (15, 100.0, 60.0), (5, 30.0, 40.0), (15, 100.0, 60.0), (60, 0.0, 5.0), (60, 70.0, 80.0)]
    {
        assert!(run.load(minutes, cpu, memory).is_empty());
    }
    assert!(Run::default().load(120, 98.0, 95.0).is_empty(), "a machine that is always busy");
}

#[test]
fn time_asleep_does_not_lengthen_a_spell() {
    let mut run = Run::default();
    run.load(120, 5.0, 40.0);
    run.load(5, 100.0, 40.0);
    run.now += SignedDuration::from_hours(8);
    assert!(run.load(5, 100.0, 40.0).is_empty());
}

#[test]
fn a_nightly_job_is_news_only_on_the_first_night() {
    let mut run = Run::default();
    let mut day = || [(130, 5.0), (60, 100.0), (1250, 5.0)].map(|(minutes, cpu)| run.load(minutes, cpu, 40.0).len());
    assert_eq!([day(), day()], [[0, 1, 0], [0, 0, 0]]);
}

#[test]
fn short_memory_is_told_within_minutes() {
    let mut run = Run::default();
    run.load(60, 5.0, 40.0);
    let findings = run.load(3, 5.0, 96.0);
    assert_eq!(texts(&findings), ["Memory use is at 96% and has been high for 2 minutes; about 40% is usual."]);
}

#[test]
fn a_filling_disk_is_told_with_the_time_left() {
    let mut run = Run::default();
    let findings = run.disk(59, |second| 60 * GIB - second * GIB / 60);
    let text = "The disk at /home is 52% full, with 48.0 GiB free. At this rate it has about 48 minutes left.";
    assert_eq!(texts(&findings), [text]);
    let Finding { signal, cause } = &findings[0];
    assert_eq!(
        (&signal.kind, signal.subject.as_str(), signal.value),
        (&SignalKind::DISK_LOW, "disk /home", Some(52.0))
    );
    assert_eq!(*cause, Some(Resource::Disk));
}

#[test]
fn one_big_copy_only_draws_attention() {
    let mut run = Run::default();
    run.disk(20, |_| 60 * GIB);
    assert!(run.disk(2, |second| 60 * GIB - second * GIB / 6).is_empty() && run.watch.is_attentive());
    assert!(run.disk(30, |_| 40 * GIB).is_empty() && !run.watch.is_attentive());
}

#[test]
fn a_nearly_full_disk_is_told_every_six_hours() {
    let findings = Run::default().disk(7 * 60, |_| 2 * GIB);
    assert_eq!(texts(&findings), ["The disk at /home is 98% full, with 2.0 GiB free."; 2]);
    assert_eq!(findings[1].signal.time.as_second(), 6 * 3600);
}

#[test]
fn only_real_shortages_are_told_and_each_disk_once() {
    let reading = with_mounts(vec![
        Mount { file_system: "squashfs".to_owned(), ..mount("/dev/loop0", "/snap/core", 0) },
        Mount { read_only: true, ..mount("/dev/sdb1", "/media/archive", 0) },
        Mount { file_system: "overlay".to_owned(), ..mount("overlay", "/var/lib/docker/merged", 0) },
        Mount { total: 8000 * GIB, ..mount("/dev/sdc1", "/big", 200 * GIB) },
        mount("/dev/sda1", "/home", GIB),
        mount("/dev/sda1", "/", GIB),
    ]);
    let names: Vec<_> = reading.gauges().into_iter().map(|gauge| gauge.name).collect();
    assert_eq!(names, ["cpu", "memory", "disk /", "disk /big"]);
    let findings = Watch::default().judge(Timestamp::UNIX_EPOCH, &reading);
    assert_eq!(texts(&findings), ["The disk at / is 99% full, with 1.0 GiB free."]);
}
