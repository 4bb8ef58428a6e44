use jiff::SignedDuration;

use super::*;
use crate::metrics::{ATTENTIVE_PACE, CALM_PACE, Learned, battery::Battery, reading::Mount, temperature::Temperature};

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
            findings.extend(self.watch.judge(
                self.now,
                &TimeZone::UTC,
                &reading(self.now.duration_since(start).as_secs() as u64),
            ));
            self.now += if self.watch.is_attentive() { ATTENTIVE_PACE } else { CALM_PACE };
        }
        findings
    }

    fn load(&mut self, minutes: i64, cpu: f64, memory: f64) -> Vec<Finding> {
        self.minutes(minutes, |_| Reading { cpu: Some(cpu), memory, ..Reading::default() })
    }

    fn restart(&mut self) {
        let stored = serde_json::to_string(&Learned(self.watch.clone())).unwrap();
        self.watch = serde_json::from_str::<Learned>(&stored).unwrap().0;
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
    Reading { cpu: Some(5.0), memory: 40.0, mounts, ..Reading::default() }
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
    let Finding { signal, cause, .. } = &findings[0];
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
    assert_eq!([day(), day()], [[0, 1, 1], [0, 0, 0]]);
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
    let Finding { signal, cause, .. } = &findings[0];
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
fn what_is_usual_and_what_was_told_outlast_a_restart() {
    let mut run = Run::default();
    run.load(60, 5.0, 40.0);
    run.restart();
    assert_eq!(run.load(3, 5.0, 96.0).len(), 1);
    run.restart();
    for memory in [96.0, 88.0, 96.0] {
        assert!(run.load(10, 5.0, memory).is_empty());
    }
    let findings = run.load(60, 5.0, 40.0);
    assert_eq!(texts(&findings), ["Memory use is back at 40%."]);
    assert_eq!((findings[0].signal.kind.as_str(), findings[0].signal.subject.as_str()), ("metric.recovered", "memory"));
}

#[test]
fn a_disk_is_quiet_across_a_restart_until_it_recovers() {
    let mut run = Run::default();
    assert_eq!(run.disk(1, |_| 2 * GIB).len(), 1);
    run.restart();
    assert!(run.load(10, 5.0, 40.0).is_empty() && run.disk(60, |_| 2 * GIB).is_empty());
    let recovered = "The disk at /home is 50% full, with 50.0 GiB free. It is no longer running out.";
    assert_eq!(texts(&run.disk(60, |_| 50 * GIB)), [recovered]);
    assert_eq!(run.disk(1, |_| 2 * GIB).len(), 1);
    assert_eq!(texts(&run.load(7 * 60, 5.0, 40.0)), ["The disk at /home is no longer mounted for writing."]);
}

#[test]
fn load_is_told_only_when_the_cpu_does_not_explain_it() {
    let load = "Load is at 400% of the cores and has been high for 20 minutes; about 10% is usual.";
    let cpu = "CPU use is at 100% and has been high for 20 minutes; about 5% is usual.";
    for (busy, expected) in [(5.0, load), (100.0, cpu)] {
        let mut run = Run::default();
        let reading = |cpu, load| move |_| Reading { cpu: Some(cpu), load: Some(load), ..Reading::default() };
        run.minutes(120, reading(5.0, 10.0));
        assert_eq!(texts(&run.minutes(60, reading(busy, 400.0))), [expected]);
    }
}

#[test]
fn a_battery_is_low_only_while_it_discharges() {
    let mut run = Run::default();
    let mut battery = |percent, is_discharging| {
        let battery = Some(Battery { percent, is_discharging, hours_left: Some(0.25) });
        run.minutes(10, |_| Reading { battery, ..Reading::default() })
    };
    assert!(battery(5.0, false).is_empty() && battery(30.0, true).is_empty());
    let findings = battery(9.0, true);
    assert_eq!(texts(&findings), ["The battery is at 9% and discharging, with about 15 minutes left."]);
    assert_eq!(findings[0].signal.kind.as_str(), "battery.low");
    assert_eq!(texts(&battery(9.0, false)), ["The battery is at 9% and plugged in."]);
}

#[test]
fn heat_is_told_when_it_lasts() {
    let mut run = Run::default();
    let mut heat = |minutes, degrees| {
        let temperature = Temperature { sensor: "coretemp".into(), degrees, critical: Some(100.0) };
        run.minutes(minutes, |_| Reading { temperature: Some(temperature.clone()), ..Reading::default() })
    };
    assert!(heat(5, 99.0).is_empty() && heat(30, 90.0).is_empty());
    let text = "The temperature at coretemp is 97 °C and has been near its critical 100 °C for 10 minutes.";
    assert_eq!(texts(&heat(30, 97.0)), [text]);
    assert_eq!(texts(&heat(30, 60.0)), ["The temperature is back at 60 °C."]);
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
    let findings = Watch::default().judge(Timestamp::UNIX_EPOCH, &TimeZone::UTC, &reading);
    assert_eq!(texts(&findings), ["The disk at / is 99% full, with 1.0 GiB free."]);
}
