use std::f64::consts::TAU;

use fastrand::Rng;
use jiff::{
    SignedDuration, ZonedDateTime,
    civil::{Weekday, date},
};

use super::*;

const UTC: TimeZone = TimeZone::UTC;
const STEP: i64 = 300;
const DAY: usize = 288;

/// From the midnight that began a Wednesday.
fn at(point: usize) -> Timestamp {
    Timestamp::from_second(1_700_006_400 + STEP * point as i64).unwrap()
}

fn alerts(values: impl IntoIterator<Item = f64>) -> Vec<usize> {
    let mut detector = Detector::default();
    values
        .into_iter()
        .enumerate()
        .filter(|&(i, value)| detector.observe(at(i), value, &UTC).alert)
        .map(|(i, _)| i)
        .collect()
}

fn gaussian(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos()
}

/// 80 from 09:00 to 17:00, otherwise 20.
fn office_hours(point: usize) -> f64 {
    if (108..204).contains(&(point % DAY)) { 80.0 } else { 20.0 }
}

#[test]
fn a_tenfold_spike_after_a_hundred_points_alerts_at_any_scale() {
    let mut rng = Rng::with_seed(1);
    for level in [1e-6, 10.0, -10.0, 1e12] {
        for noise in [0.0, 0.001, 0.05, 0.3] {
            let calm = (0..100).map(|_| level * (1.0 + noise * gaussian(&mut rng)));
            assert_eq!(alerts(calm.chain([10.0 * level, level, level])), [100], "{level} ± {noise}");
        }
    }
    assert_eq!(alerts((0..200).map(|i| if i == 100 { 3.0 } else { 0.0 })), [100]);
}

#[test]
fn constants_noise_and_steady_growth_are_quiet() {
    assert_eq!(alerts([0.0; 1000]), [0; 0]);
    assert_eq!(alerts((0..1000).map(|i| if i == 900 { 50.001 } else { 50.0 })), [0; 0]);
    assert_eq!(alerts((0..2000).map(f64::from)), [0; 0]);
    for seed in 0..5 {
        let mut rng = Rng::with_seed(seed);
        assert_eq!(alerts((0..2000).map(|_| 50.0 + 5.0 * gaussian(&mut rng))), [0; 0], "seed {seed}");
        assert_eq!(alerts((0..1000).map(|_| rng.f64())), [0; 0], "seed {seed}");
    }
}

#[test]
fn a_lasting_shift_alerts_once() {
    let mut rng = Rng::with_seed(2);
    assert_eq!(alerts((0..700).map(|i| if i < 500 { 10.0 } else { 30.0 } + rng.f64())), [500]);
}

#[test]
fn the_daily_rhythm_is_learned_and_a_missed_day_alerts() {
    let mut rng = Rng::with_seed(3);
    let week = (0..7 * DAY).map(|i| if i < 6 * DAY { office_hours(i) } else { 20.0 } + rng.f64());
    // The first morning is news too.
    assert_eq!(alerts(week), [108, 6 * DAY + 108]);
}

/// The local times of the alerts in nine weeks that start on Tuesday 2 March 2027. Summer time begins on the 28th.
fn alerts_in_berlin(step: i64, level: impl Fn(&ZonedDateTime) -> f64) -> Vec<String> {
    let (zone, mut rng) = (TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap(), Rng::with_seed(6));
    let (start, mut detector) = (date(2027, 3, 2).to_zoned_datetime(zone.clone()).unwrap(), Detector::default());
    let times = (0..63 * 86_400 / step).map(|point| &start + SignedDuration::from_secs(point * step));
    let alerts = times.filter(|time| {
        detector.observe(time.timestamp(), level(time) * (1.0 + 0.03 * gaussian(&mut rng)), &zone).alert
    });
    alerts.map(|time| time.strftime("%a %m-%d %H").to_string()).collect()
}

fn working_week(time: &ZonedDateTime) -> f64 {
    match (time.weekday(), time.hour()) {
        (Weekday::Saturday | Weekday::Sunday, _) => 5.0,
        (Weekday::Monday, 9..12) => 200.0,
        (_, 9..17) => 80.0,
        _ => 20.0,
    }
}

#[test]
fn weekends_mondays_and_summer_time_are_no_anomalies_but_a_quiet_wednesday_is() {
    for step in [300, 1800, 3600] {
        let level = |time: &ZonedDateTime| if time.date() == date(2027, 4, 21) { 20.0 } else { working_week(time) };
        let mut alerts = alerts_in_berlin(step, level);
        // The first morning is news, also where it began while the series was new. So is the first Monday.
        alerts.retain(|time| !["Tue 03-02 09", "Tue 03-02 10", "Mon 03-08 09"].contains(&&**time));
        assert_eq!(Vec::from_iter(alerts.iter().map(|time| &time[..9])), ["Wed 04-21"], "every {step} s");
    }
}

#[test]
fn a_series_that_keeps_to_utc_is_not_upset_by_summer_time_either() {
    let by_utc = |time: &ZonedDateTime| working_week(&time.with_time_zone(UTC));
    assert_eq!(alerts_in_berlin(1800, by_utc).iter().filter(|time| time[4..] > *"03-09").count(), 0);
}

#[test]
fn usual_follows_the_time_of_day_across_a_gap() {
    let mut detector = Detector::default();
    assert_eq!(detector.observe(at(0), 20.0, &UTC).usual, None);
    for i in 1..3 * DAY {
        detector.observe(at(i), office_hours(i), &UTC);
    }
    assert_eq!(detector.observe(at(40 * DAY + 10), 20.0, &UTC).usual, Some(20.0));
    assert_eq!(detector.observe(at(40 * DAY + 150), 80.0, &UTC).usual, Some(80.0));
}

#[test]
fn one_wild_value_does_not_hide_a_later_spike() {
    let mut rng = Rng::with_seed(4);
    let value = |i| match i {
        50 => 4e18,
        250 => 100.0,
        _ => 10.0 + rng.f64(),
    };
    assert_eq!(alerts((0..280).map(value)), [50, 250]);
}

#[test]
fn junk_teaches_nothing() {
    let mut detector = Detector::default();
    detector.observe(at(0), 1.0, &UTC);
    let before = serde_json::to_string(&detector).unwrap();
    for junk in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX] {
        assert_eq!(detector.observe(at(1), junk, &UTC), Judgement { score: 0.0, alert: false, usual: None });
    }
    assert_eq!(serde_json::to_string(&detector).unwrap(), before);
}

#[test]
fn a_spike_alerts_when_time_stands_still_or_runs_backwards() {
    for step in [0, 1] {
        let time = |i: usize| at(200 - step * i);
        let mut detector = Detector::default();
        assert!((0..100).all(|i| !detector.observe(time(i), 10.0 + (i % 3) as f64, &UTC).alert));
        assert!(detector.observe(time(100), 110.0, &UTC).alert);
    }
}

#[test]
fn any_input_leaves_a_small_state_that_survives_json() {
    let mut rng = Rng::with_seed(5);
    let mut detector = Detector::default();
    for i in 0..10_000 {
        let time = [at(i), at(rng.usize(..100_000)), Timestamp::MIN, Timestamp::MAX][rng.usize(..4)];
        let value = [f64::from_bits(rng.u64(..)), f64::from(LARGEST) * (2.0 * rng.f64() - 1.0), 0.0][rng.usize(..3)];
        if i % 500 == 0 {
            let json = serde_json::to_string(&detector).unwrap();
            assert!(json.len() < 16 * 1024, "{} bytes", json.len());
            let restored = serde_json::from_str::<Detector>(&json).unwrap().observe(time, value, &UTC);
            assert!((restored.score - detector.clone().observe(time, value, &UTC).score).abs() < 1e-6);
        }
        assert!((0.0..=1.0).contains(&detector.observe(time, value, &UTC).score));
    }
}
