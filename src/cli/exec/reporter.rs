//! Telling Daylily about a command, from a thread of its own: a home that hangs must not hold the command up.

use std::{
    fs::File,
    sync::{
        Arc, Mutex,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use daylily_core::{
    files::BlobId,
    job::{JobEvent, JobNews, Start},
    run::Failure,
    units::Period,
    words::excerpt,
};
use daylily_daemon::{Clock, Home, report};
use daylily_signal_schema::{Signal, SignalKind, Source, redact};
use jiff::Timestamp;
use signal_hook::consts::{SIGINT, SIGPIPE};

use super::{failure_signal, vitals};

const PATIENCE: Duration = Duration::from_secs(10);
const DEFAULT_STALL: Period = Period::seconds(30 * 60);
const LONGEST_BETWEEN_LOOKS: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Ending {
    pub failure: Option<Failure>,
    pub errors: String,
    pub written: Option<u64>,
    pub ran_out_of_memory: bool,
}

enum Update {
    Started(u32),
    Ended(Ending),
}

pub struct Reporter {
    updates: Sender<Update>,
    outcome: Receiver<Result<()>>,
    /// Held while the thread writes, since this process's own writes would count as the command's.
    pen: Arc<Mutex<()>>,
}

impl Reporter {
    pub fn start(name: Option<String>, line: String, stall: Option<Period>) -> Self {
        let ((updates, inbox), (done, outcome), pen) = (mpsc::channel(), mpsc::channel(), Arc::<Mutex<()>>::default());
        let own_pen = pen.clone();
        // If no thread can be had, the command still runs.
        let _ = std::thread::Builder::new().spawn(move || {
            done.send(match name {
                Some(name) => JobWatch::open(&name, own_pen).and_then(|watch| watch.follow(&line, stall, &inbox)),
                None => report_command(&line, &inbox),
            })
        });
        Self { updates, outcome, pen }
    }

    pub fn watch(&self, process: u32) {
        let _ = self.updates.send(Update::Started(process));
    }

    pub fn while_silent<T>(&self, measure: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let mut pen = self.pen.try_lock();
        while pen.is_err() && started.elapsed() < Duration::from_secs(1) {
            std::thread::sleep(Duration::from_millis(1));
            pen = self.pen.try_lock();
        }
        measure()
    }

    pub fn finish(self, ending: Ending) -> Result<()> {
        let _ = self.updates.send(Update::Ended(ending));
        self.outcome.recv_timeout(PATIENCE).context("Daylily's home does not answer")?
    }
}

impl Ending {
    /// `None` for Ctrl-C and a closed pipe, which are the user's own doing.
    fn signal(&self, source: Source, subject: &str, now: Timestamp) -> Option<Signal> {
        let how = match &self.failure {
            None => return Some(Signal::new(SignalKind::TOOL_SUCCEEDED, source, subject, now)),
            Some(Failure::Killed(SIGINT | SIGPIPE)) => return None,
            Some(_) if self.ran_out_of_memory => "was killed by the kernel for lack of memory".to_owned(),
            Some(failure) => failure.to_string(),
        };
        Some(failure_signal(Signal::new(SignalKind::TOOL_FAILED, source, subject, now), &how, &self.errors))
    }
}

fn report_command(line: &str, updates: &Receiver<Update>) -> Result<()> {
    let ending = updates.iter().find_map(|update| if let Update::Ended(ending) = update { Some(ending) } else { None });
    let now = Clock::from_environment()?.now();
    match ending.and_then(|ending| ending.signal(Source::Command, line, now)) {
        Some(signal) => Ok(report(&Home::open()?, |spool| spool.put(&signal))?),
        None => Ok(()),
    }
}

struct JobWatch {
    home: Home,
    clock: Clock,
    name: String,
    run: String,
    pen: Arc<Mutex<()>>,
}

impl JobWatch {
    fn open(name: &str, pen: Arc<Mutex<()>>) -> Result<Self> {
        let home = pen.lock().map(|_pen| Home::open()).ok().context("the report was cut short")??;
        let name = excerpt(&redact(name), 200);
        Ok(Self { home, clock: Clock::from_environment()?, name, run: daylily_daemon::random_token()?, pen })
    }

    fn tell(&self, news: JobNews) -> Result<()> {
        let event = JobEvent { name: self.name.clone(), run: self.run.clone(), time: self.clock.now(), news };
        let _pen = self.pen.lock();
        Ok(report(&self.home, |spool| spool.put_job(&event))?)
    }

    fn follow(self, line: &str, stall: Option<Period>, updates: &Receiver<Update>) -> Result<()> {
        // A full disk may be free again by the time that the job ends, and the end is what matters.
        let held = self.home.spool().hold(&self.run);
        let settings =
            self.home.config().ok().and_then(|mut config| config.jobs.remove(&self.name)).unwrap_or_default();
        let configuration = settings.watch.iter().map(|path| {
            let content = File::open(path.resolve(&self.home.user)).and_then(BlobId::of_stream);
            (path.to_string(), content.map(|hash| hash.to_string()).unwrap_or_default())
        });
        if held.is_ok() {
            let _ = self.tell(JobNews::Started(Start {
                command: redact(line).into_owned(),
                configuration: configuration.collect(),
            }));
        }
        let stall = stall.or(settings.stall);
        let ending = self.until_the_end(stall, updates).context("the report was cut short")?;
        self.tell(match ending.signal(Source::Job, &self.name, self.clock.now()) {
            Some(_) if ending.failure.is_none() => JobNews::Succeeded { written: ending.written },
            Some(failure) => JobNews::Failed(failure),
            None => JobNews::Abandoned,
        })
    }

    /// A job that spins on a dead peer uses the CPU, so where the user has set a limit only writing counts as life.
    fn until_the_end(&self, stall: Option<Period>, updates: &Receiver<Update>) -> Option<Ending> {
        let limit = stall.unwrap_or(DEFAULT_STALL);
        let pause = (limit.0 / 4).clamp(Duration::from_millis(50), LONGEST_BETWEEN_LOOKS);
        let (mut process, mut seen, mut active_at, mut is_stalled) =
            (None, vitals::Activity::default(), Instant::now(), false);
        loop {
            match updates.recv_timeout(pause) {
                Ok(Update::Ended(ending)) => return Some(ending),
                Ok(Update::Started(id)) => process = Some(id),
                Err(RecvTimeoutError::Disconnected) => return None,
                Err(RecvTimeoutError::Timeout) => {
                    let now = process.map(vitals::activity_of).unwrap_or_default();
                    let before = std::mem::replace(&mut seen, now);
                    let uses_cpu = now.cpu.abs_diff(before.cpu) > pause.as_secs();
                    if now.written != before.written || (stall.is_none() && uses_cpu) {
                        active_at = Instant::now();
                    }
                    let quiet = Period(active_at.elapsed());
                    if is_stalled != (quiet >= limit) {
                        is_stalled = !is_stalled;
                        let _ = self.tell(if is_stalled {
                            JobNews::Stalled { quiet, is_by_default: stall.is_none() }
                        } else {
                            JobNews::Resumed
                        });
                    }
                }
            }
        }
    }
}
