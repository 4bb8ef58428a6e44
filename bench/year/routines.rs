//! What comes regularly from elsewhere: jobs under `exec --name`, files, and heartbeats.

use std::{collections::BTreeMap, fs::File, time::Duration};

use anyhow::{Context, Result};
use daylily_core::{
    crontab::KnownJob,
    job::{JobEvent, JobNews, Start},
    procedure::Schedule,
    units::Period,
};
use daylily_daemon::{api::request, senses::fingerprint::mask};
use daylily_signal_schema::{Emitted, Signal, SignalKind, Source};
use jiff::Timestamp;

use crate::{
    drifts::Kind,
    machine::Profile,
    world::{DAY, HOUR, MINUTE, World},
};

/// After this long without a sign of life, `exec` says that a job has stalled.
const STALL: Duration = Duration::from_mins(30);
const FAILURES: [&str; 3] = [
    "exited with status 1: ssh: connect to host nas port 22: No route to host",
    "exited with status 2: PermissionError: [Errno 13] Permission denied: '/srv/out'",
    "was killed by the kernel for lack of memory",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Job { minutes: f64, bytes: f64, starter: Starter },
    File,
    Heartbeat,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Starter {
    /// Daylily is told its schedule, as by `import crontab`.
    ImportedCron,
    Cron,
    /// It makes up for a time that was slept through.
    Anacron,
}

pub struct Routine {
    /// Its name, or a path with `*` for the date.
    pub subject: String,
    pub form: Form,
    pub period: Duration,
    pub times_come: u32,
    schedule: Schedule,
    jitter: Duration,
    /// How often its command has changed. Every other one takes much longer.
    edition: u32,
    /// The lock of each run that is under way.
    running: BTreeMap<String, File>,
}

impl Routine {
    pub fn usual_duration(&self) -> Duration {
        let Form::Job { minutes, .. } = self.form else { return Duration::ZERO };
        MINUTE.mul_f64(minutes * if self.edition % 2 == 1 { 2.5 } else { 1.0 })
    }
}

impl World {
    pub fn plan_routines(&mut self) -> Result<()> {
        use Starter::*;
        let job = |minutes, bytes, starter| Form::Job { minutes, bytes, starter };
        // Summer time skips 02:30.
        let [first, second] =
            if self.profile == Profile::Laptop { ["0 20 * * *", "30 12 * * *"] } else { ["0 4 * * *", "30 2 * * *"] };
        let file = |name: &str| self.path("work").join(name).display().to_string();
        let routines = [
            ("backup".into(), job(14.0, 4e8, ImportedCron), first, DAY, 1),
            ("db-dump".into(), job(4.0, 6e7, Cron), second, DAY, 1),
            ("photo-sync".into(), job(6.0, 2e6, Anacron), "15 10 * * *", DAY, 30),
            ("standup-notes".into(), job(0.5, 4e3, ImportedCron), "45 9 * * 1-5", DAY, 1),
            ("timesheet".into(), job(1.0, 9e3, Cron), "0 17 * * 1-5", DAY, 2),
            ("mail-fetch".into(), job(0.7, 5e4, Cron), "7 * * * *", HOUR, 3),
            ("ticket-poll".into(), job(0.3, 2e3, Cron), "20 9-17 * * 1-5", HOUR, 1),
            ("scrub".into(), job(40.0, 1e4, Anacron), "0 13 * * 3", 7 * DAY, 30),
            ("cert-renew".into(), job(0.5, 1e3, ImportedCron), "10 11 * * 1", 7 * DAY, 1),
            (file("sales-*.csv"), Form::File, "0 11 * * *", DAY, 45),
            (file("stock-*.json"), Form::File, "30 15 * * 1-5", DAY, 20),
            ("nas".into(), Form::Heartbeat, "0,30 * * * *", HOUR / 2, 1),
            ("greenhouse".into(), Form::Heartbeat, "40 */4 * * *", 4 * HOUR, 5),
        ];
        for (subject, form, cron, period, jitter) in routines {
            if let Form::Job { starter: ImportedCron, .. } = form {
                let known = KnownJob { name: subject.parse()?, schedule: cron.into(), timezone: None, delay: None };
                self.daylily.ask(request::LearnJobs { jobs: vec![known] })?;
            }
            let (schedule, jitter, running) = (cron.parse()?, jitter * MINUTE, BTreeMap::new());
            self.routines.push(Routine { subject, form, period, times_come: 0, schedule, jitter, edition: 0, running });
            self.plan_next(self.routines.len() - 1, self.now)?;
        }
        Ok(())
    }

    fn plan_next(&mut self, place: usize, after: Timestamp) -> Result<()> {
        let routine = &self.routines[place];
        let due = routine.schedule.after(after, &self.zone).next().context("a schedule has ended")?;
        let (delay, form) = (routine.jitter.mul_f64(self.rng.f64()), routine.form);
        let start = due.checked_add(delay)?;
        self.at(start, move |world| {
            if start >= world.woke_at {
                world.come(place)?;
            } else if matches!(form, Form::Job { starter: Starter::Anacron, .. }) {
                world.after(delay, move |world| world.come(place));
            }
            world.plan_next(place, world.now)
        });
        Ok(())
    }

    fn come(&mut self, place: usize) -> Result<()> {
        let Routine { subject, form, .. } = &self.routines[place];
        let (subject, form) = (subject.clone(), *form);
        let drift = self.show_drift(&subject);
        if matches!(drift, Some((Kind::JobStops | Kind::FileStops | Kind::HeartbeatStops, _))) {
            return Ok(());
        }
        self.routines[place].times_come += 1;
        match form {
            Form::Job { bytes, .. } => self.start_job(place, bytes, drift),
            Form::File => {
                Ok(self.daylily.sense_file(subject.replace('*', &self.today().to_string()).as_ref(), true)?)
            }
            Form::Heartbeat => {
                let beat = Emitted { kind: "heartbeat".parse()?, subject, text: None, value: None, time: None };
                Ok(self.daylily.ask(request::Emit { signals: vec![beat] }).map(drop)?)
            }
        }
    }

    fn start_job(&mut self, place: usize, bytes: f64, drift: Option<(Kind, bool)>) -> Result<()> {
        let routine = &mut self.routines[place];
        routine.edition += u32::from(drift == Some((Kind::JobChanges, true)));
        let (name, edition, usual) = (routine.subject.clone(), routine.edition, routine.usual_duration());
        let run = format!("{name}-{}", routine.times_come);
        routine.running.insert(run.clone(), self.home.spool().hold(&run)?);
        let command = format!("/home/ada/bin/{name} --level {edition}");
        self.report_job(place, &run, JobNews::Started(Start { command, configuration: Vec::new() }))?;

        let (took, written) = (usual.mul_f64(self.scatter(0.25)), Some((bytes * self.scatter(0.4)) as u64));
        let (took, ending) = match drift {
            Some((Kind::JobFails, _)) => {
                let (text, run) = (self.pick(&FAILURES), run.clone());
                self.after(took.min(MINUTE), move |world| {
                    let failure = Signal::new(SignalKind::TOOL_FAILED, Source::Job, &name, world.now);
                    world.report_job(place, &run, JobNews::Failed(failure.with_text(text).alike_by(&mask(text))))
                });
                return Ok(());
            }
            Some((Kind::JobStalls, true)) => {
                let (run, stalled) = (run.clone(), JobNews::Stalled { quiet: Period(STALL), is_by_default: true });
                self.after(STALL, move |world| world.report_job(place, &run, stalled));
                (HOUR.mul_f64(self.between(3.0..8.0)), JobNews::Abandoned)
            }
            Some((Kind::JobDrags, true)) => (usual * 8 + HOUR, JobNews::Succeeded { written }),
            Some((Kind::OutputCollapses, _)) => (took, JobNews::Succeeded { written: Some(self.rng.u64(..40)) }),
            _ => (took, JobNews::Succeeded { written }),
        };
        self.after(took, move |world| world.report_job(place, &run, ending));
        Ok(())
    }

    fn report_job(&mut self, place: usize, run: &str, news: JobNews) -> Result<()> {
        let routine = &mut self.routines[place];
        if !routine.running.contains_key(run) {
            return Ok(());
        }
        if !matches!(news, JobNews::Started(_) | JobNews::Stalled { .. }) {
            routine.running.remove(run);
        }
        let event = JobEvent { name: routine.subject.clone(), run: run.to_owned(), time: self.now, news };
        self.home.spool().put_job(&event)?;
        Ok(self.daylily.take_spool()?)
    }

    /// A run that the machine takes down with it has really failed.
    pub fn kill_jobs(&mut self) {
        for routine in self.routines.iter_mut().filter(|routine| !routine.running.is_empty()) {
            routine.running.clear();
            self.ledger.excuse(&routine.subject, self.awake);
        }
    }
}
