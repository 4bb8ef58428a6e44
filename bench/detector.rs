//! Scores the metric detector on the Numenta Anomaly Benchmark, and chooses its tuning.
//!
//! Each family of series is scored with the tuning that is best on all other families, so the total estimates the score on
//! series that it was not tuned on. The argument is a folder with NAB's `family/series.csv` files and their `windows.json`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    iter::Sum,
    ops::RangeInclusive,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use daylily_daemon::senses::detector::{Detector, Tuning};
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};

const MARGINS: [f32; 9] = [0.001, 0.0015, 0.0025, 0.0035, 0.005, 0.007, 0.01, 0.014, 0.02];
/// By NAB's standard profile, in which a missed anomaly costs 1 and the earliest alert on one earns 1.
const FALSE_ALARM_COST: f64 = 0.11;

struct Series {
    family: String,
    points: Vec<(Timestamp, f64)>,
    /// The rows around each labelled anomaly, in order.
    windows: Vec<RangeInclusive<usize>>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    /// Over what silence would get.
    gain: f64,
    windows: usize,
    found: usize,
    false_alarms: usize,
}

/// What one tuning gets on each family.
type Trial<'a> = (Tuning, BTreeMap<&'a str, Tally>);

fn main() -> Result<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).context("name the folder that holds windows.json")?);
    let labels: BTreeMap<String, Vec<[String; 2]>> = serde_json::from_str(&read(&folder.join("windows.json"))?)?;
    let all = labels.iter().map(|(name, windows)| Series::read(&folder, name, windows)).collect::<Result<Vec<_>>>()?;
    let families: BTreeSet<_> = all.iter().map(|series| series.family.as_str()).collect();
    let trial = |tuning| -> Trial<'_> {
        let tally = |family| all.iter().filter(|it| it.family == family).map(|it| it.tally(tuning)).sum();
        (tuning, families.iter().map(|&family| (family, tally(family))).collect())
    };
    let trials: Vec<_> = MARGINS.into_iter().map(|margin| trial(Tuning { margin })).collect();

    let mut left_out = Vec::new();
    for &family in &families {
        let (tuning, tallies) = best_without(&trials, family)?;
        tallies[family].print(family, &format!("{tuning:?}"));
        left_out.push(tallies[family]);
    }
    left_out.into_iter().sum::<Tally>().print("each left out", "");
    for (name, (tuning, tallies)) in
        [("best on all", best_without(&trials, "")?), ("shipped", &trial(Tuning::default()))]
    {
        tallies.values().copied().sum::<Tally>().print(name, &format!("{tuning:?}"));
    }
    Ok(())
}

fn best_without<'a>(trials: &'a [Trial<'a>], left_out: &str) -> Result<&'a Trial<'a>> {
    let gain = |(_, tallies): &Trial<'_>| -> f64 {
        tallies.iter().filter(|(family, _)| **family != left_out).map(|(_, tally)| tally.gain).sum()
    };
    trials.iter().max_by(|a, b| gain(a).total_cmp(&gain(b))).context("there is no tuning to choose from")
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("could not read {}", path.display()))
}

impl Series {
    fn read(folder: &Path, name: &str, windows: &[[String; 2]]) -> Result<Self> {
        let time = |text: &str| -> Result<_> { Ok(TimeZone::UTC.to_timestamp(text.parse::<DateTime>()?)?) };
        let point = |line: &str| -> Result<_> {
            let (at, value) = line.split_once(',').with_context(|| format!("{name} has a row with no value"))?;
            Ok((time(at)?, value.trim().parse()?))
        };
        let points = read(&folder.join(name))?.lines().skip(1).map(point).collect::<Result<Vec<_>>>()?;
        let row = |text: &str| {
            let wanted = time(text)?;
            points.iter().position(|(at, _)| *at == wanted).with_context(|| format!("{name} has no row at {text}"))
        };
        let windows = windows.iter().map(|[start, end]| Ok(row(start)?..=row(end)?)).collect::<Result<_>>()?;
        // The artificial series without anomalies are the twins of those with them.
        let family = if name.starts_with("artificial") { "artificial" } else { name.split('/').next().unwrap_or(name) };
        Ok(Self { family: family.to_owned(), points, windows })
    }

    fn tally(&self, tuning: Tuning) -> Tally {
        let (mut detector, probation) = (Detector::tuned(tuning), (self.points.len() * 15 / 100).min(750));
        let (mut tally, mut last_found) = (Tally { windows: self.windows.len(), ..Tally::default() }, None);
        let sigmoid = |place: f64| if place > 3.0 { -1.0 } else { 2.0 / (1.0 + (5.0 * place).exp()) - 1.0 };
        for (row, &(time, value)) in self.points.iter().enumerate() {
            if !detector.observe(time, value, &TimeZone::UTC).alert || row < probation {
                continue;
            }
            let window = self.windows.iter().rfind(|window| *window.start() <= row).map(|it| (*it.start(), *it.end()));
            match window {
                Some((start, end)) if row <= end => {
                    if last_found.replace(start) != Some(start) {
                        let share_left = (end - row + 1) as f64 / (end - start + 1) as f64;
                        tally.gain += 1.0 + sigmoid(-share_left) / sigmoid(-1.0);
                        tally.found += 1;
                    }
                }
                _ => {
                    let past = window.map_or(f64::INFINITY, |(start, end)| (row - end) as f64 / (end - start) as f64);
                    tally.gain += FALSE_ALARM_COST * sigmoid(past);
                    tally.false_alarms += 1;
                }
            }
        }
        tally
    }
}

impl Tally {
    fn print(self, name: &str, remark: &str) {
        let Self { gain, windows, found, false_alarms } = self;
        let score = 100.0 * gain / (2 * windows) as f64;
        println!("{name:18} {score:5.1}  found {found:2} of {windows:2}  false alarms {false_alarms:3}  {remark}");
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |a, b| Self {
            gain: a.gain + b.gain,
            windows: a.windows + b.windows,
            found: a.found + b.found,
            false_alarms: a.false_alarms + b.false_alarms,
        })
    }
}
