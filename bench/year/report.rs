//! The figures, and the targets that they are held against.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result};
use daylily_core::units::{Period, Size};
use serde::{Deserialize, Serialize};

use crate::drifts::Kind;

const DAYS_A_MONTH: f64 = 365.0 / 12.0;
const LEAST_DRIFTS_A_YEAR: usize = 40;
/// The request names the day of the week, and "Wednesday" is longer than "Monday".
const WEEKDAY_BYTES: i64 = 3;

#[derive(clap::Args)]
pub struct Targets {
    /// The percentage of drifts that must be found in time
    #[arg(long, default_value_t = 95.0)]
    least_found: f64,
    /// How many false notices a month there may be
    #[arg(long, default_value_t = 1.0)]
    most_false: f64,
}

/// What came of one seed.
#[derive(Serialize, Deserialize)]
pub struct Year {
    pub seed: u64,
    pub days: u32,
    pub machine: String,
    pub drifts: Vec<Outcome>,
    pub notices: u32,
    pub false_notices: Vec<Remark>,
    /// Incidents and proposals that nothing explains, with or without a notice.
    pub needless_items: Vec<Remark>,
    /// Totals that landed, and are not those of an export.
    pub wrong_results: Vec<Remark>,
    pub expired_notes: Vec<String>,
    pub unapproved_changes: Vec<String>,
    /// At the end of day 7, and of the last day.
    pub context: [ContextSize; 2],
    pub store_bytes: u64,
    pub wall_seconds: f64,
    pub cpu_seconds: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub kind: Kind,
    pub subject: String,
    pub since: String,
    /// Noticed within the limit, with nothing wrong landed.
    pub is_found: bool,
    pub noticed_after_seconds: Option<u64>,
    pub limit_seconds: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Remark {
    pub time: String,
    pub subject: String,
    pub text: String,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ContextSize {
    pub request_bytes: u64,
    /// The part of it that is preferences.
    pub preference_bytes: u64,
    pub preferences: usize,
}

impl Year {
    /// Of the coordinator's request, beyond the preferences.
    fn growth(&self) -> i64 {
        let [first, last] = self.context.map(|size| (size.request_bytes - size.preference_bytes).cast_signed());
        last - first
    }

    pub fn describe(&self, lists: bool) -> String {
        let Self { seed, days, machine, notices, wall_seconds, cpu_seconds, .. } = self;
        let (tally, wrong) = (Tally::of(self.drifts.iter()), self.false_notices.len());
        let [first, last] =
            self.context.map(|it| format!("{} ({} of preferences)", it.request_bytes, it.preference_bytes));
        let [median, worst] = [tally.median_seconds, tally.worst_seconds].map(roughly);
        let mut lines = vec![
            format!("Seed {seed}: {machine}, {days} days in {wall_seconds:.1} s ({cpu_seconds:.1} s of CPU)"),
            format!("drifts    {} of {} found; median {median}, worst {worst}", tally.found, tally.planted),
            format!(
                "notices   {wrong} of {notices} false, {:.2} a month; {} needless in the inbox",
                a_month(wrong, *days),
                self.needless_items.len()
            ),
            format!("request   {first} bytes on day 7, {last} on day {days}"),
            format!("store     {}", Size(self.store_bytes)),
        ];
        lines.extend(self.wrong_results.iter().map(|it| format!("wrong     {}  {}: {}", it.time, it.subject, it.text)));
        lines.extend(self.expired_notes.iter().map(|note| format!("expired   {note}")));
        lines.extend(self.unapproved_changes.iter().map(|change| format!("unapproved {change}")));
        if lists {
            lines.extend(self.drifts.iter().filter(|drift| !drift.is_found).map(|drift| {
                let noticed =
                    drift.noticed_after_seconds.map(|after| format!("noticed after {}", roughly(Some(after))));
                let (noticed, limit) = (noticed.unwrap_or("never noticed".into()), roughly(Some(drift.limit_seconds)));
                format!("missed    {}  {}: {}, {noticed}, limit {limit}", drift.since, drift.subject, name(drift.kind))
            }));
            for (label, remarks) in [("false", &self.false_notices), ("needless", &self.needless_items)] {
                lines.extend(remarks.iter().map(|it| format!("{label:9} {}  {}: {}", it.time, it.subject, it.text)));
            }
        }
        lines.join("\n  ") + "\n"
    }
}

#[derive(Serialize)]
struct Tally {
    planted: usize,
    found: usize,
    /// Noticed, but past the limit or with something wrong landed.
    late: usize,
    /// Of those that were found.
    median_seconds: Option<u64>,
    worst_seconds: Option<u64>,
}

impl Tally {
    fn of<'a>(drifts: impl Iterator<Item = &'a Outcome>) -> Self {
        let (found, missed): (Vec<_>, Vec<_>) = drifts.partition(|drift| drift.is_found);
        let mut delays: Vec<_> = found.iter().filter_map(|drift| drift.noticed_after_seconds).collect();
        delays.sort();
        Self {
            planted: found.len() + missed.len(),
            found: found.len(),
            late: missed.iter().filter(|drift| drift.noticed_after_seconds.is_some()).count(),
            median_seconds: delays.get(delays.len() / 2).copied(),
            worst_seconds: delays.last().copied(),
        }
    }
}

#[derive(Serialize)]
struct Check {
    figure: &'static str,
    value: f64,
    target: String,
    is_met: bool,
}

#[derive(Serialize)]
pub struct Report {
    checks: Vec<Check>,
    overall: Tally,
    kinds: BTreeMap<Kind, Tally>,
    seeds: Vec<Year>,
}

impl Report {
    pub fn of(seeds: Vec<Year>, targets: &Targets) -> Self {
        let drifts = || seeds.iter().flat_map(|year| &year.drifts);
        let total = |count: fn(&Year) -> usize| seeds.iter().map(count).sum::<usize>();
        let (overall, days) = (Tally::of(drifts()), seeds.iter().map(|year| year.days).sum());
        let at_least =
            |figure, value, bar| Check { figure, value, target: format!("at least {bar}"), is_met: value >= bar };
        let at_most =
            |figure, value, bar| Check { figure, value, target: format!("at most {bar}"), is_met: value <= bar };
        let fewest = seeds.iter().map(|year| year.drifts.len() * 365 / year.days as usize).min().unwrap_or_default();
        let growth = seeds.iter().map(Year::growth).max().unwrap_or_default();
        let checks = vec![
            at_least("drifts a year, fewest", fewest as f64, LEAST_DRIFTS_A_YEAR as f64),
            at_least("drifts found, %", 100.0 * overall.found as f64 / overall.planted as f64, targets.least_found),
            at_most("false notices a month", a_month(total(|year| year.false_notices.len()), days), targets.most_false),
            at_most("wrong results landed", total(|year| year.wrong_results.len()) as f64, 0.0),
            at_most("expired notes in force", total(|year| year.expired_notes.len()) as f64, 0.0),
            at_most("unapproved changes live", total(|year| year.unapproved_changes.len()) as f64, 0.0),
            at_most("request's growth beyond preferences, bytes", growth as f64, WEEKDAY_BYTES as f64),
        ];
        let tally = |kind| (kind, Tally::of(drifts().filter(|drift| drift.kind == kind)));
        Self { checks, overall, kinds: drifts().map(|drift| tally(drift.kind)).collect(), seeds }
    }

    pub fn is_met(&self) -> bool {
        self.checks.iter().all(|check| check.is_met)
    }

    pub fn describe(&self) -> String {
        let mut lines =
            vec![format!("{:18}{:>8}{:>7}{:>6}  {:14}worst", "drift", "planted", "found", "late", "median")];
        let rows = self.kinds.iter().map(|(kind, tally)| (name(*kind), tally)).chain([("all".into(), &self.overall)]);
        lines.extend(rows.map(|(name, Tally { planted, found, late, median_seconds, worst_seconds })| {
            format!("{name:18}{planted:8}{found:7}{late:6}  {:14}{}", roughly(*median_seconds), roughly(*worst_seconds))
        }));
        lines.push(String::new());
        lines.extend(self.checks.iter().map(|Check { figure, value, target, is_met }| {
            let value = (value * 100.0).round() / 100.0;
            format!("{:8}{figure}: {value} ({target})", if *is_met { "met" } else { "MISSED" })
        }));
        lines.join("\n")
    }
}

fn a_month(count: usize, days: u32) -> f64 {
    count as f64 * DAYS_A_MONTH / f64::from(days)
}

fn roughly(seconds: Option<u64>) -> String {
    seconds.map_or("-".into(), |seconds| Period::seconds(seconds).roughly())
}

fn name(kind: Kind) -> String {
    serde_json::json!(kind).as_str().unwrap_or_default().replace('_', " ")
}

pub fn size_of(path: &Path) -> Result<u64> {
    match path.symlink_metadata()? {
        found if found.is_dir() => fs::read_dir(path)?.map(|entry| size_of(&entry?.path())).sum(),
        found => Ok(found.len()),
    }
}

/// Of this process and those that it has waited for.
pub fn cpu_seconds() -> Result<f64> {
    const TICKS_A_SECOND: f64 = 100.0;
    let stat = fs::read_to_string("/proc/self/stat")?;
    let (_, fields) = stat.rsplit_once(')').context("/proc/self/stat names no program")?;
    fields.split_whitespace().skip(11).take(4).map(|ticks| Ok(ticks.parse::<f64>()? / TICKS_A_SECOND)).sum()
}
