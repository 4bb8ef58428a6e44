use daylily_core::expectation::{Demand, Part};
use fastrand::Rng;

use super::*;

fn written() -> Place {
    Place::Written("~/totals".into())
}

/// A run that has summed a table of so many rows.
fn run(rows: f64, separator: &str, total: f64) -> Profile {
    let (mut file, mut result) = (Part::default(), Part { sample: vec![format!("{total:.2}")], ..Part::default() });
    file.set(Measure::Kind, Kind::Text);
    file.set(Measure::Content, format!("{rows} {separator} {total}"));
    file.set(Measure::Rows, rows);
    file.set(Measure::Separator, separator);
    result.set(Measure::Kind, Kind::Text);
    result.set(Measure::Numbers, 1_usize);
    result.set(Measure::Largest, total);
    Profile { parts: [(Place::File("csv".into()), file), (written(), result)].into(), is_by_hand: false }
}

fn usual_run(rng: &mut Rng, level: f64) -> Profile {
    let mut factor = |spread: f64| (spread * ((0..12).map(|_| rng.f64()).sum::<f64>() - 6.0)).exp();
    let rows = (level * factor(0.3)).round();
    run(rows, "a comma", -25.0 * rows * factor(0.15))
}

fn history(runs: usize) -> Vec<Profile> {
    let mut rng = Rng::with_seed(1);
    (0..runs).map(|_| usual_run(&mut rng, 30.0)).collect()
}

fn judge(history: &[Profile], run: &Profile) -> Judgement {
    Expectations::learn(history, &Adjustments::default()).judge(run)
}

#[test]
fn input_and_result_are_weighed_together() {
    for (new, standing) in [
        (run(30.0, "a comma", -700.5), Standing::Usual),
        (run(12.0, "a comma", -280.5), Standing::Usual),
        (run(300.0, "a comma", -7500.5), Standing::Usual),
        (run(30.0, "a comma", -2400.5), Standing::Usual),
        (run(30.0, "a tab", -700.5), Standing::Changed),
        (run(30.0, "a tab", -2400.5), Standing::Doubtful),
        (run(30.0, "a comma", -70_000.5), Standing::Broken),
        (run(30.0, "a comma", 700.5), Standing::Broken),
        (run(2.0, "a comma", -50.5), Standing::Broken),
        (history(14).remove(12), Standing::Broken),
    ] {
        assert_eq!(judge(&history(14), &new).standing, standing, "{new:?}");
    }
}

#[test]
fn a_gross_break_is_caught_on_the_third_run_and_told_in_two_sentences() {
    let past = [run(30.0, "a comma", -410.5), run(40.0, "a comma", -1020.5)];
    assert_eq!(judge(&past[..1], &run(30.0, "a semicolon", 0.0)).standing, Standing::Usual);
    assert_eq!(
        judge(&past, &run(30.0, "a semicolon", 0.0)).summary(),
        "Wrote 0.00 to ~/totals; the last 2 runs wrote -410 to -1,020. \
        The separator of the file is a semicolon; in the last 2 runs it was a comma."
    );
}

#[test]
fn what_was_approved_is_not_asked_again() {
    for (odd, again) in [
        (run(30.0, "a comma", 0.0), run(31.0, "a comma", 0.0)),
        (run(2.0, "a comma", -50.5), run(2.0, "a comma", -45.5)),
        (run(30.0, "a comma", -70_000.5), run(31.0, "a comma", -75_000.5)),
        (history(14).remove(13), history(14).remove(13)),
    ] {
        let mut past = history(14);
        assert_eq!(judge(&past, &odd).standing, Standing::Broken);
        past.push(odd);
        past.extend(history(30).drain(14..));
        assert_eq!(judge(&past, &again).standing, Standing::Usual, "{again:?}");
    }
}

#[test]
fn steady_growing_and_weekly_series_stay_within_the_budget() {
    let levels: [fn(usize) -> f64; 3] =
        [|_| 30.0, |day| 30.0 * 1.15_f64.powi(day as i32), |day| if day % 7 < 5 { 90.0 } else { 30.0 }];
    for level in levels {
        let (mut alarms, mut days) = (0, 0);
        for seed in 0..30 {
            let mut rng = Rng::with_seed(seed);
            let runs: Vec<_> = (0..50).map(|day| usual_run(&mut rng, level(day))).collect();
            alarms +=
                (0..runs.len()).filter(|day| judge(&runs[..*day], &runs[*day]).standing > Standing::Changed).count();
            days += runs.len();
        }
        assert!(alarms as f64 <= FALSE_ALARM_BUDGET * days as f64, "{alarms} in {days}");
    }
}

#[test]
fn the_user_drops_and_adds_expectations() {
    let (past, subject) = (history(14), Subject { place: written(), measure: Measure::Largest });
    let dropped = Adjustments { dropped: vec![subject.id()], added: Vec::new() };
    assert_eq!(Expectations::learn(&past, &dropped).judge(&run(30.0, "a comma", 0.0)).standing, Standing::Usual);
    let added = Adjustments {
        dropped: Vec::new(),
        added: vec![(subject, Demand::Between { least: Some(-600.0), most: None })],
    };
    assert_eq!(
        Expectations::learn(&[], &added).judge(&run(30.0, "a comma", -700.0)).summary(),
        "The largest number in what it writes to ~/totals is -700; you expect at least -600."
    );
}
