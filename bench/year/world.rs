//! Time, and what is to happen in it.

use std::{
    collections::BTreeMap,
    fs,
    ops::Range,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use daylily_daemon::{Home, Simulator};
use fastrand::Rng;
use jiff::{Timestamp, ToSpan, civil::Date, tz::TimeZone};

use crate::{
    exports::Exporter,
    ledger::Ledger,
    machine::{self, Profile},
    preferences::Told,
    procedures::Procedures,
    report::{self, Year},
    routines::Routine,
    series::Series,
};

pub const MINUTE: Duration = Duration::from_mins(1);
pub const HOUR: Duration = Duration::from_hours(1);
pub const DAY: Duration = Duration::from_hours(24);

/// Summer time begins within three weeks of this in both zones.
const FIRST_DAY: Date = jiff::civil::date(2027, 3, 10);
const ZONES: [&str; 2] = ["Europe/Berlin", "America/New_York"];
/// The engine gets its turn before each event, and at least this often.
const LONGEST_STEP: Duration = Duration::from_mins(15);

const SETTINGS: &str = r#"
[[watch]]
path = "~/work"

[[rule]]
kind = "heartbeat"
count = 0
"#;

type Event = Box<dyn FnOnce(&mut World) -> Result<()>>;

pub struct World {
    pub daylily: Simulator,
    pub home: Home,
    /// The machine's `/`.
    pub root: PathBuf,
    pub profile: Profile,
    pub zone: TimeZone,
    pub days: u32,
    pub rng: Rng,

    /// What the clock says.
    pub now: Timestamp,
    /// How long the machine has been awake in all. This never jumps.
    pub awake: Duration,
    /// The end of the latest sleep or downtime.
    pub woke_at: Timestamp,
    /// The days on which the user is away.
    pub holiday: Range<u32>,
    calendar: BTreeMap<(Timestamp, u64), Event>,
    timers: BTreeMap<(Duration, u64), Event>,
    planned: u64,

    pub routines: Vec<Routine>,
    pub series: Vec<Series>,
    pub learners: [daylily_daemon::senses::fingerprint::Learner; 2],
    pub procedures: Procedures,
    pub exporters: Vec<Exporter>,
    pub told: Told,
    pub ledger: Ledger,
}

pub fn live(root: &Path, seed: u64, days: u32) -> Result<Year> {
    let started = Instant::now();
    let mut world = World::new(root, seed, days)?;
    world.plan_machine()?;
    world.plan_drifts()?;
    world.plan_noise()?;
    world.plan_user()?;
    world.plan_preferences()?;
    world.plan_procedures()?;
    world.plan_exports()?;
    world.plan_routines()?;
    world.plan_series();
    let end = world.time_on(days, 0.0)?;
    while world.now < end {
        world.step().with_context(|| format!("at {}", world.local_time()))?;
    }
    world.take_stock()?;
    world.check_approvals()?;
    world.check_totals()?;
    let context = world.measure_context()?;
    Ok(Year {
        seed,
        days,
        machine: format!("{:?} in {}", world.profile, world.zone.iana_name().unwrap_or_default()).replace('_', " "),
        drifts: world.ledger.outcomes(world.awake),
        notices: world.ledger.notices,
        false_notices: world.ledger.false_notices,
        needless_items: world.ledger.needless_items,
        wrong_results: world.ledger.wrong_results,
        expired_notes: world.told.expired.into_iter().collect(),
        unapproved_changes: world.procedures.unapproved.into_iter().collect(),
        context: [world.told.first_week.context("the first week was not measured")?, context],
        store_bytes: report::size_of(&world.home.state)?,
        wall_seconds: started.elapsed().as_secs_f64(),
        cpu_seconds: report::cpu_seconds()?,
    })
}

impl World {
    fn new(root: &Path, seed: u64, days: u32) -> Result<Self> {
        let (home, name) = (Home::open()?, ZONES[seed as usize % ZONES.len()]);
        fs::write(home.config_file(), format!("timezone = \"{name}\"\n{SETTINGS}"))?;
        machine::install(root)?;
        let zone = TimeZone::get(name)?;
        let now = zone.to_timestamp(FIRST_DAY.at(8, 0, 0, 0))?;
        Ok(Self {
            daylily: Simulator::boot(home.clone(), root, now)?,
            home,
            root: root.to_owned(),
            profile: Profile::of(seed),
            zone,
            days,
            rng: Rng::with_seed(seed),
            now,
            awake: Duration::ZERO,
            woke_at: now,
            holiday: 0..0,
            calendar: BTreeMap::new(),
            timers: BTreeMap::new(),
            planned: 0,
            routines: Vec::new(),
            series: Vec::new(),
            learners: Default::default(),
            procedures: Procedures::default(),
            exporters: Vec::new(),
            told: Told::default(),
            ledger: Ledger::default(),
        })
    }

    /// When the clock says so, or on waking if the machine sleeps through that.
    pub fn at(&mut self, time: Timestamp, event: impl FnOnce(&mut Self) -> Result<()> + 'static) {
        self.planned += 1;
        self.calendar.insert((time, self.planned), Box::new(event));
    }

    /// Like [`Self::at`], but not at all if the machine sleeps through it.
    pub fn if_awake_at(&mut self, time: Timestamp, event: impl FnOnce(&mut Self) -> Result<()> + 'static) {
        self.at(time, move |world| if time < world.woke_at { Ok(()) } else { event(world) });
    }

    /// When the machine has been awake for so much longer, whatever the clock says.
    pub fn after(&mut self, pause: Duration, event: impl FnOnce(&mut Self) -> Result<()> + 'static) {
        self.planned += 1;
        self.timers.insert((self.awake + pause, self.planned), Box::new(event));
    }

    fn step(&mut self) -> Result<()> {
        let until = |time: Timestamp| Duration::try_from(time.duration_since(self.now)).unwrap_or_default();
        let by_calendar = self.calendar.first_key_value().map(|((time, _), _)| until(*time));
        let by_timer = self.timers.first_key_value().map(|((due, _), _)| due.saturating_sub(self.awake));
        let pause = by_calendar.into_iter().chain(by_timer).fold(LONGEST_STEP, Duration::min);
        if !pause.is_zero() {
            self.take_stock()?;
            (self.now, self.awake) = (self.now.checked_add(pause)?, self.awake + pause);
            self.daylily.move_to(self.now, pause, Duration::ZERO)?;
        }
        let event = match Some(pause) {
            due if due == by_calendar => self.calendar.pop_first().map(|(_, event)| event),
            due if due == by_timer => self.timers.pop_first().map(|(_, event)| event),
            _ => None,
        };
        event.map_or(Ok(()), |event| event(self))
    }

    pub fn date_of(&self, day: u32) -> Result<Date> {
        Ok(FIRST_DAY.checked_add(i64::from(day).days())?)
    }

    pub fn today(&self) -> Date {
        self.zone.to_datetime(self.now).date()
    }

    pub fn local_time(&self) -> String {
        self.zone.to_datetime(self.now).strftime("%a %Y-%m-%d %H:%M").to_string()
    }

    /// By the local clock. The hour may be past 24.
    pub fn time_on(&self, day: u32, hour: f64) -> Result<Timestamp> {
        let local = self.date_of(day)?.at(0, 0, 0, 0).checked_add(HOUR.mul_f64(hour))?;
        Ok(self.zone.to_timestamp(local)?)
    }

    pub fn some_time_on(&mut self, day: u32, hours: Range<f64>) -> Result<Timestamp> {
        let hour = self.between(hours);
        self.time_on(day, hour)
    }

    pub fn between(&mut self, range: Range<f64>) -> f64 {
        range.start + self.rng.f64() * (range.end - range.start)
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.rng.f64() < probability
    }

    /// A log-normal factor around 1.
    pub fn scatter(&mut self, sigma: f64) -> f64 {
        let normal = (-2.0 * (1.0 - self.rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * self.rng.f64()).cos();
        (sigma * normal).exp()
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// Of something in the user's home.
    pub fn path(&self, below_home: &str) -> PathBuf {
        self.home.user.join(below_home)
    }
}
