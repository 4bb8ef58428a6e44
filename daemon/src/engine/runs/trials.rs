//! Runs that are no tasks: `run --dry-run`, `try`, and the trial that finds a job's grants.

use std::collections::BTreeSet;

use daylily_control::adoption::{Fallback, fallback};
use daylily_core::{
    files::FilePath,
    id::TaskId,
    procedure::{Bundle, ProcedureName, widenings},
    task::Trigger,
};
use daylily_executors::{
    Host,
    amend::{with_direct_writes, without_sandbox},
    broker::Network,
    replay::Replay,
    run::{
        Job,
        trial::{Trial, trial, trial_with_real_run},
    },
};

use super::{Runs, reports::report_of_trial};
use crate::{
    Result,
    api::{Progress, ProtectionLevel, RunReport, Stage, TrialOutcome, TrialReport, Tried, TryReport},
    engine::models::Account,
    error::refuse,
    reply::Reply,
    working_copy::write_back,
};

impl Runs {
    pub fn dry_run(&self, name: &ProcedureName, file: Option<FilePath>, reply: &Reply<RunReport>) -> Result<()> {
        let bundle = self.catalog.procedure(name)?.live.bundle.clone();
        // The last good run's answers let a script that only fetches get to its end.
        let network = Network::Recorded(self.catalog.usual_answers(name)?);
        let host = self.models.host_for(&bundle, Account::Trial)?;
        self.workers.answer_later(reply, move |_, cancel| {
            let host = &*host;
            Ok(report_of_trial(
                host,
                Job { host, bundle: &bundle, trigger: &Trigger::Manual { file }, cancel }.dry_run(network),
            ))
        });
        Ok(())
    }

    /// Without a case, it takes the latest failure, or else the latest run.
    pub fn try_case(&self, name: &ProcedureName, wanted: Option<TaskId>, reply: &Reply<TryReport>) -> Result<()> {
        let (live, change) = (
            self.catalog.procedure(name)?.live.bundle.clone(),
            self.proposals.edit_of(name, self.catalog.working_copy(name)?),
        );
        let cases =
            self.cx.store.cases(name)?.into_iter().filter(|case| wanted.is_none_or(|wanted| case.task == wanted));
        let Some(case) = cases.max_by_key(|case| (!case.result.succeeded(), case.task)) else {
            refuse!("{name} has no such case; `daylily cases {name}` lists them");
        };
        let host = self.catalog.judging(name, &*self.models.host_for(&change.bundle, Account::Trial)?)?;
        self.workers.answer_later(reply, move |_, cancel| {
            let host = &host;
            let (result, ran) = Replay { host, live: Some(&live), change: &change, cancel }.one_in_full(&case);
            Ok(TryReport { case: (&result).into(), run: report_of_trial(host, ran) })
        });
        Ok(())
    }

    pub fn trial(
        &self,
        name: &ProcedureName,
        file: Option<FilePath>,
        for_real: bool,
        reply: &Reply<TrialReport>,
    ) -> Result<()> {
        let (bundle, folder) = (self.catalog.working_copy(name)?, self.cx.home.procedure(name));
        let pattern = bundle.manifest().on.file.as_ref();
        let file = file.or_else(|| Some(self.triggers.files_matching(pattern?).pop()?.0.into()));
        if let (Some(pattern), None) = (pattern, &file) {
            refuse!("no file matches {} yet; name a sample with --sample", pattern.as_str());
        }
        if for_real {
            self.cx.journal(name, "is run once outside the sandbox, as the user agreed, to learn what it needs")?;
        }
        reply.show(Progress::Stage(Stage::new(&format!("trying {name}"))));
        let mailbox = self.workers.mailbox();
        self.workers.answer_later(reply, move |host, cancel| {
            let job = Job { host, bundle: &bundle, trigger: &Trigger::Manual { file }, cancel };
            let Trial { bundle: confined, last_round } = if for_real { trial_with_real_run(job) } else { trial(job) };
            let (seen, obstacles) = (&last_round.observation, &last_round.obstacles);
            let hold =
                last_round.doubts.iter().find(|doubt| doubt.cause.is_lasting()).map(|doubt| doubt.describe(host));
            let (tried, protection, fallback) = match fallback(bundle.manifest(), seen, obstacles, hold.as_deref()) {
                None => (confined, ProtectionLevel::Protected, None),
                Some(fallback) => fall_back(host, &bundle, &confined, &fallback),
            };
            write_back(&folder, Some(&bundle), &tried, &*host.blobs)?;
            let unsent: BTreeSet<_> =
                seen.exchanges.iter().filter(|it| !it.sent).map(|it| it.service.clone()).collect();
            let outcome = TrialOutcome::of(seen);
            let report = TrialReport {
                suggested: widenings(Some(bundle.manifest()), tried.manifest(), &host.home),
                grants: tried.manifest().grants.clone(),
                was_real: for_real,
                unsent: unsent.into_iter().collect(),
                denied: obstacles.iter().map(|obstacle| obstacle.describe(&host.home)).collect(),
                protection,
                fallback,
                run: report_of_trial(host, last_round),
            };
            // After a fallback, what is proposed is not what was tried.
            if report.fallback.is_none() {
                let kept = Tried { outcome, run: (!for_real).then(|| report.run.clone()) };
                mailbox.call(move |this| this.proposals.keep_trial(&tried, kept))?;
            }
            Ok(report)
        });
        Ok(())
    }
}

fn fall_back(
    host: &Host,
    given: &Bundle,
    confined: &Bundle,
    fallback: &Fallback<'_>,
) -> (Bundle, ProtectionLevel, Option<String>) {
    let why = match fallback {
        Fallback::Direct(why) => match with_direct_writes(host, confined) {
            Some(direct) => return (direct, ProtectionLevel::ConfinedOnly, Some((*why).to_owned())),
            None => (*why).to_owned(),
        },
        Fallback::Lacks(obstacle) => obstacle.describe(&host.home),
        Fallback::Fails(failure) => format!("in the sandbox it {failure}"),
    };
    (without_sandbox(host, given, &why), ProtectionLevel::WatchedOnly, Some(why))
}
