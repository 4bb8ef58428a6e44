//! Runs that change nothing and send nothing: `run --dry-run`, `try`, and the trial in `add`.

use daylily_core::{
    files::FilePath,
    id::TaskId,
    procedure::{ProcedureName, widenings},
    task::Trigger,
};
use daylily_executors::{
    broker::Network,
    replay::Replay,
    run::{Job, trial::trial},
};

use super::{Runs, reports::report_of_trial};
use crate::{
    Result,
    api::{RunReport, TrialReport, TryReport},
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

    pub fn trial(&self, name: &ProcedureName, file: Option<FilePath>, reply: &Reply<TrialReport>) -> Result<()> {
        let (bundle, folder) = (self.catalog.working_copy(name)?, self.cx.home.procedure(name));
        let pattern = bundle.manifest().on.file.as_ref();
        let file = file.or_else(|| Some(self.triggers.files_matching(pattern?).pop()?.0.into()));
        if let (Some(pattern), None) = (pattern, &file) {
            refuse!("no file matches {} yet; name a sample with --sample", pattern.as_str());
        }
        self.workers.answer_later(reply, move |host, cancel| {
            let tried = trial(Job { host, bundle: &bundle, trigger: &Trigger::Manual { file }, cancel });
            write_back(&folder, Some(&bundle), &tried.bundle, &*host.blobs)?;
            Ok(TrialReport {
                suggested: widenings(Some(bundle.manifest()), tried.bundle.manifest(), &host.home),
                grants: tried.bundle.manifest().grants.clone(),
                run: report_of_trial(host, tried.last_round),
            })
        });
        Ok(())
    }
}
