//! Jobs that run elsewhere under `exec --name`, and output that has collapsed.

use std::time::Duration;

use daylily_control::{
    absence::{Habit, RecurringSource},
    jobs::{self, Job, Running, Usual},
    jumps::moved,
};
use daylily_core::{
    alert_proposal::AlertGoal,
    crontab::KnownJob,
    files::Entry,
    job::{JobEvent, JobNews, RunEnding, Start},
    procedure::ProcedureName,
    run::Observation,
    units::Period,
    words::excerpt,
};
use daylily_signal_schema::{Signal, SignalKind, Source};
use daylily_store::{Fact, FactKind};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Sensing;
use crate::Result;

#[derive(Default, Serialize, Deserialize)]
pub struct WatchedJob(pub Job);

impl Fact for WatchedJob {
    const KIND: FactKind = FactKind::WatchedJob;
}

#[derive(Default, Serialize, Deserialize)]
struct UsualRun(Usual);

impl Fact for UsualRun {
    const KIND: FactKind = FactKind::UsualRun;
}

#[derive(Serialize, Deserialize)]
pub struct CronJob(pub KnownJob);

impl Fact for CronJob {
    const KIND: FactKind = FactKind::CronJob;
}

impl Sensing {
    pub(super) fn take_job_event(&self, JobEvent { name, run, time, news }: JobEvent) -> Result<()> {
        let WatchedJob(mut job) = self.cx.store.fact(&name)?.unwrap_or_default();
        job.name.clone_from(&name);
        let signal = |kind| Signal::new(kind, Source::Job, &name, time);
        let running = job.running.iter().position(|running| running.run == run).map(|place| job.running.remove(place));
        let mut running = running.unwrap_or(Running { run, since: time, has_stalled: false, is_reported_slow: false });
        let (took, mut signals) = (self.time_awake(running.since, time)?, Vec::new());
        let ending = match news {
            JobNews::Started(start) => self.job_started(&mut job, start, time).map(|()| None)?,
            JobNews::Stalled { quiet, is_by_default } => {
                running.has_stalled = true;
                let text = format!("it has done nothing for {}, {} after it started", quiet.roughly(), took.roughly());
                signals.extend(
                    (!is_by_default || !job.usual().rests).then(|| signal(SignalKind::JOB_STALLED).with_text(&text)),
                );
                None
            }
            JobNews::Resumed => self.resolve(&signal(SignalKind::JOB_STALLED), "it went on").map(|()| None)?,
            JobNews::Succeeded { written } => {
                let finished = format!("finished in {}", took.roughly());
                (job.last_success, job.usual().rests) = (Some(time), running.has_stalled);
                signals.push(signal(SignalKind::TOOL_SUCCEEDED).with_text(&finished).with_value(took.0.as_secs_f64()));
                // What a changed job does must not blur what is usual for the old one.
                let mut usual = job.usual().clone();
                signals.extend(self.judge_output(usual.note(took.0, written), signal(SignalKind::OUTPUT_COLLAPSED))?);
                if !self.awaits_baseline(&name)? {
                    *job.usual() = usual;
                }
                if jobs::is_end_news(took, self.is_routine(&name)?) {
                    self.notices.notify(&name, finished.clone())?;
                }
                let has_collapsed = signals.iter().any(|it| it.kind == SignalKind::OUTPUT_COLLAPSED);
                Some((if has_collapsed { RunEnding::Doubted } else { RunEnding::Done }, finished))
            }
            JobNews::Failed(failure) => {
                let ending = format!("failed after {}: {}", took.roughly(), excerpt(&failure.text, 100));
                signals.push(failure.with_value(took.0.as_secs_f64()));
                Some((RunEnding::Failed, ending))
            }
            JobNews::Abandoned => Some((RunEnding::Cancelled, format!("was stopped after {}", took.roughly()))),
        };
        match ending {
            Some((ending, words)) => {
                job.last_end = Some((time, words));
                job.note_ending(running.since, ending);
                self.cx.home.spool().forget(&running.run);
                for kind in [SignalKind::JOB_STALLED, SignalKind::JOB_SLOW] {
                    self.resolve(&signal(kind), "it ended")?;
                }
            }
            None => job.running.push(running),
        }
        self.cx.store.set_fact(&name, &WatchedJob(job))?;
        self.ingest(signals)
    }

    fn job_started(&self, job: &mut Job, start: Start, time: Timestamp) -> Result<()> {
        let workload = start.workload();
        let has_baseline = job.usual_is_known() || !self.series_of(&job.name)?.is_empty();
        let change = job.start(start);
        job.last_change = change.clone().map(|change| (time, change)).or(job.last_change.take());
        self.withdraw_baselines_except(&job.name, workload)?;
        match change {
            Some(change) if has_baseline => {
                self.tune(AlertGoal::Relearn { job: job.name.clone(), workload, since: time, change })?
            }
            Some(_) => job.add_workload(workload),
            None => {}
        }
        self.note_occurrences([(RecurringSource::Job(job.name.clone()), vec![time])].into())
    }

    fn is_routine(&self, name: &str) -> Result<bool> {
        let habit = self.cx.store.habit::<Habit>(&RecurringSource::Job(name.to_owned()).key())?;
        let is_cron_job = self.cx.store.fact::<CronJob>(name)?.is_some();
        let has_rhythm = self.cx.host().config.jobs.get(name).is_some_and(|job| job.every.is_some());
        Ok(is_cron_job || has_rhythm || habit.is_some_and(|habit| habit.seems_scheduled(&self.cx.zone())))
    }

    /// A job gets no further when the clock is set.
    pub(super) fn move_running_jobs(&self, by: SignedDuration) -> Result<()> {
        for WatchedJob(mut job) in
            self.cx.store.facts::<WatchedJob>()?.into_iter().filter(|it| !it.0.running.is_empty())
        {
            job.running.iter_mut().for_each(|running| running.since = moved(running.since, by));
            self.cx.store.set_fact(&job.name.clone(), &WatchedJob(job))?;
        }
        Ok(())
    }

    /// A job stands still while the machine sleeps.
    fn time_awake(&self, from: Timestamp, to: Timestamp) -> Result<Period> {
        let seconds_in = |time: Timestamp| time.duration_since(from).as_secs_f64();
        let gaps = self.wakes_since(from)?.into_iter().filter_map(|row| Some((row.signal.time, row.signal.value?)));
        let within = gaps.filter(|(end, length)| (0.0..seconds_in(to)).contains(&(seconds_in(*end) - length)));
        let seconds = seconds_in(to) - within.map(|(_, length)| length).sum::<f64>();
        Ok(Period(Duration::try_from_secs_f64(seconds).unwrap_or_default()))
    }

    /// Finds the runs that have gone without a word, and those that take far longer than usual.
    pub(super) fn check_jobs(&self) -> Result<()> {
        let spool = self.cx.home.spool();
        let runs = self.cx.store.facts::<WatchedJob>()?.into_iter().flat_map(|WatchedJob(job)| job.running);
        let runs: Vec<_> = runs.map(|running| (spool.is_held(&running.run), running.run)).collect();
        // One that has just ended has left its report by now.
        self.drain_spool()?;
        if runs.is_empty() {
            return Ok(());
        }
        for WatchedJob(mut job) in self.cx.store.facts::<WatchedJob>()? {
            let (name, now, limit) = (job.name.clone(), self.cx.now(), job.usual().too_long());
            let gone: Vec<_> = job
                .running
                .iter()
                .map(|it| it.run.clone())
                .filter(|run| runs.contains(&(false, run.clone())))
                .collect();
            job.running.sort_by_key(|it| it.since);
            let unreported = job.running.iter().position(|it| !it.is_reported_slow && !gone.contains(&it.run));
            if let Some((place, limit)) = unreported.zip(limit)
                && let so_far = self.time_awake(job.running[place].since, now)?
                && so_far > limit
            {
                job.running[place].is_reported_slow = true;
                let usual = job.usual().longest().unwrap_or(limit);
                let text = format!(
                    "it has been running for {}, and usually takes {} at most",
                    so_far.roughly(),
                    usual.roughly()
                );
                self.cx.atomically(|| {
                    self.cx.store.set_fact(&name, &WatchedJob(job))?;
                    self.ingest([Signal::new(SignalKind::JOB_SLOW, Source::Job, &name, now).with_text(&text)])
                })?;
            }
            for run in gone {
                let text = "it is gone without a report: the machine went down, or `daylily exec` was killed with it";
                let failure =
                    Signal::new(SignalKind::TOOL_FAILED, Source::Job, &name, now).with_text(text).alike_by(text);
                let event = JobEvent { name: name.clone(), run, time: now, news: JobNews::Failed(failure) };
                self.cx.atomically(|| self.take_job_event(event))?;
            }
        }
        Ok(())
    }

    fn judge_output(&self, collapse: Option<String>, signal: Signal) -> Result<Option<Signal>> {
        match collapse {
            Some(text) => Ok(Some(signal.with_text(&text))),
            None => self.resolve(&signal, "its output is back").map(|()| None),
        }
    }

    /// This is for a triggered run that succeeded. Whoever starts one by hand sees its output.
    pub fn note_output(&self, name: &ProcedureName, seen: &Observation) -> Result<()> {
        let UsualRun(mut usual) = self.cx.store.fact(name.as_str())?.unwrap_or_default();
        let files = seen.effects.iter().filter_map(|effect| effect.after.as_ref()).map(Entry::size).sum::<u64>();
        let collapse = usual.note(seen.took, Some(files + seen.stdout.len() as u64));
        self.cx.store.set_fact(name.as_str(), &UsualRun(usual))?;
        let signal = Signal::new(SignalKind::OUTPUT_COLLAPSED, Source::TriggeredRun, name.as_str(), self.cx.now());
        let signal = self.judge_output(collapse, signal)?;
        self.ingest_caused(signal.map(|signal| (signal, vec![name.clone()])))
    }

    pub(super) fn accept_less_output(&self, collapse: &Signal) -> Result<()> {
        match self.cx.store.fact(&collapse.subject)?.filter(|_| collapse.source == Source::Job) {
            Some(WatchedJob(mut job)) => {
                job.usual().forget_output();
                Ok(self.cx.store.set_fact(&collapse.subject, &WatchedJob(job))?)
            }
            None => Ok(self.cx.store.clear_fact::<UsualRun>(&collapse.subject)?),
        }
    }

    pub fn learn_jobs(&self, jobs: Vec<KnownJob>) -> Result<()> {
        self.cx.atomically(|| {
            jobs.into_iter().try_for_each(|job| self.cx.store.set_fact(&job.name.to_string(), &CronJob(job)))?;
            self.reconsider_job_deadlines()
        })
    }
}
