//! The lifecycle specialists: a model repairs or writes a procedure, in a bounded number of rounds, and replay judges.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use daylily_control::{
    briefing,
    models::MAX_WAITS,
    repairs::{self as rules, ROUNDS},
};
use daylily_core::{
    cancel::CancelToken,
    case::Case,
    config::ToolSet,
    delegated::{Draft, Purpose},
    id::TaskId,
    incident::Incident,
    procedure::{Bundle, BundleFile, MANIFEST_FILE, widenings},
    review::{Author, CaseResult, Change, Outcome},
    task::{Task, TaskState, Work},
    words::{excerpt, shorten},
};
use daylily_executors::{Host, bundle, replay::Replay, specialist::redraft};
use daylily_signal_schema::redact;

use super::Repairs;
use crate::{
    Result,
    engine::models::{Stop, TaskToolProxy},
};

const TOOLS: [ToolSet; 2] = [ToolSet::Files, ToolSet::Shell];

struct Assignment {
    /// There is one for each round.
    proxies: Vec<TaskToolProxy>,
    package: String,
    live: Option<Bundle>,
    cases: Vec<Case>,
    /// These are the failed runs that a repair is for.
    targets: Vec<TaskId>,
    author: Author,
    title: String,
}

#[derive(Default)]
struct Drafted {
    proposal: Option<(Change, Vec<CaseResult>)>,
    steps: Vec<String>,
    stop: Option<Stop>,
}

impl Repairs {
    pub fn start_draft(&self, mut task: Task, draft: Draft) -> Result<()> {
        let name = &draft.procedure;
        self.tasks.advance(&mut task, TaskState::Running, "handed to a specialist")?;
        let live = self.catalog.get(name).map(|procedure| procedure.live.clone());
        if self.cx.host().config.model.is_none() {
            return self.tasks.advance(
                &mut task,
                TaskState::WaitingForUser,
                &format!("there is no model to write it; edit the folder of {name}, and approve that"),
            );
        }
        let (cases, shown) = (self.cx.store.cases(name)?, |text: &str| excerpt(text, 200));
        let (package, targets, author, title) = match &draft.purpose {
            Purpose::Repair(id) => {
                let incident: Incident = self.cx.find(*id)?;
                if incident.closed.is_some() || self.proposals.repair_for(*id)?.is_some() {
                    return self.tasks.advance(&mut task, TaskState::Cancelled, &format!("{id} no longer needs it"));
                }
                (
                    describe_failure(&incident, &cases),
                    incident.missed,
                    Author::Repair(*id),
                    format!("A model's repair for {id}."),
                )
            }
            Purpose::Request(words) => (
                format!("Write or change it so: {words}"),
                Vec::new(),
                Author::Model,
                format!("A model wrote this for your request: {}", shown(words)),
            ),
            Purpose::Wish(words) => (
                format!("Change it to follow this preference: {words}"),
                Vec::new(),
                Author::Model,
                format!("A model wrote this for your preference: {}", shown(words)),
            ),
        };
        let proxies = (0..ROUNDS).map(|_| self.models.proxy(task.id, briefing::PROCEDURE_FORMAT, &TOOLS)).collect();
        let (id, base) = (task.id, live.as_ref().map(|live| live.number));
        let assignment =
            Assignment { proxies, package, live: live.map(|live| live.bundle), cases, targets, author, title };
        let host = self.catalog.judging(name, &self.cx.host())?;
        self.workers.spawn_for(
            id,
            move |_, cancel| assignment.work(&host, cancel),
            move |this, drafted| this.cx.atomically(|| this.drafted(id, draft, base, drafted)),
        );
        Ok(())
    }

    fn drafted(&self, id: TaskId, draft: Draft, base: Option<u32>, drafted: Drafted) -> Result<()> {
        let (mut task, name) = (self.cx.find::<Task>(id)?, draft.procedure.clone());
        drafted.steps.into_iter().for_each(|step| task.note(self.cx.now(), step));
        let is_closed = if let Purpose::Repair(incident) = draft.purpose {
            self.cx.find::<Incident>(incident)?.closed.is_some()
        } else {
            false
        };
        match (drafted.proposal, drafted.stop) {
            _ if is_closed || self.catalog.get(&name).map(|procedure| procedure.live.number) != base => {
                self.tasks.advance(&mut task, TaskState::Cancelled, &format!("{name} changed or was mended meanwhile"))
            }
            (Some((change, cases)), _) => {
                let proposal = self.proposals.submit(&name, change, cases)?;
                self.preferences.note_wish_proposed(id, proposal.id)?;
                self.tasks.advance(
                    &mut task,
                    TaskState::Done,
                    &format!(
                        "{} waits in review, with the verdict {}; nothing is live yet",
                        proposal.id, proposal.verdict
                    ),
                )
            }
            (None, Some(Stop::ModelAway(time, why))) if draft.waits < MAX_WAITS => {
                task.work = Work::Draft(Draft { waits: draft.waits + 1, ..draft });
                self.tasks.advance(&mut task, TaskState::WaitingUntil(time), &why)
            }
            (None, stop) => {
                let why = stop.map_or_else(|| format!("no version passed in {ROUNDS} rounds"), |stop| stop.why());
                self.tasks.advance(&mut task, TaskState::Failed, &why)
            }
        }
    }
}

fn describe_failure(incident: &Incident, cases: &[Case]) -> String {
    let failed = cases.iter().rfind(|case| incident.missed.contains(&case.task)).map(|case| &case.result);
    let errors = failed.map(|seen| {
        seen.stderr.lines().rev().take(30).collect::<Vec<_>>().into_iter().rev().collect::<Vec<_>>().join("\n")
    });
    format!(
        "Repair it. It must handle the input that failed, and do just what it did with all that worked. Any inputs are in ~/input, in `failed` and `worked`.\n\nIt {}\n{}{}",
        incident.latest_text(),
        shorten(&redact(&errors.unwrap_or_default()), 3_000),
        briefing::section("Findings", incident.context.iter().chain(&incident.findings).cloned())
    )
}

impl Assignment {
    fn work(mut self, host: &Host, cancel: &CancelToken) -> Drafted {
        let mut files = self.live.as_ref().map(|live| live.files().clone()).unwrap_or_default();
        let (inputs, mut drafted, mut feedback) = (self.inputs(host), Drafted::default(), String::new());
        for (proxy, round) in std::mem::take(&mut self.proxies).into_iter().zip(1..) {
            let activity = proxy.activity.clone();
            let listing = briefing::section("Its files", files.keys().map(ToString::to_string));
            let instruction = format!("{}{listing}{feedback}", self.package);
            let seen = redraft(&host.with_tool_proxy(Arc::new(proxy)), &instruction, &mut files, &inputs, cancel);
            drafted.stop = activity.seen().stop.clone();
            let claim = seen.as_ref().map(|seen| seen.stdout.trim().to_owned()).unwrap_or_default();
            let judged = seen.map_err(|error| error.to_string()).and_then(|_| {
                bundle::assemble(files.clone(), MANIFEST_FILE.as_ref(), &*host.blobs).map_err(|error| error.to_string())
            });
            match judged.and_then(|bundle| self.judge(host, bundle, &claim, cancel)) {
                Ok(proposal) => {
                    drafted.steps.push(format!("round {round}: replay bears it out"));
                    return Drafted { proposal: Some(proposal), ..drafted };
                }
                Err(why) => {
                    drafted.steps.push(format!("round {round}: {}", excerpt(&why.replace('\n', " "), 300)));
                    feedback = format!("\n\nYour earlier edits are in the folder, and were turned down: {why}");
                }
            }
            if drafted.stop.is_some() || cancel.is_cancelled() {
                break;
            }
        }
        drafted
    }

    /// Returns the trigger files of the latest failure and of the latest success.
    fn inputs(&self, host: &Host) -> BTreeMap<daylily_core::files::FilePath, BundleFile> {
        let failed = self.cases.iter().rfind(|case| self.targets.contains(&case.task));
        let worked = self.cases.iter().rfind(|case| case.result.succeeded());
        let protected = host.protected();
        let inputs = [("failed", failed), ("worked", worked)].into_iter().filter_map(|(folder, case)| {
            let (path, entry) =
                case?.input().filter(|(path, _)| !protected.iter().any(|place| path.starts_with(place)))?;
            Some((
                Path::new(folder).join(path.file_name()?).into(),
                BundleFile { blob: entry.blob()?, executable: false },
            ))
        });
        inputs.collect()
    }

    /// The error is for the model to read.
    fn judge(
        &self,
        host: &Host,
        bundle: Bundle,
        claim: &str,
        cancel: &CancelToken,
    ) -> std::result::Result<(Change, Vec<CaseResult>), String> {
        let live = self.live.as_ref();
        if let Some(why) = rules::objection_to_draft(&bundle, live) {
            return Err(why.to_owned());
        }
        let is_wider = !widenings(live.map(Bundle::manifest), bundle.manifest(), &host.home).is_empty();
        let claim = Some(claim)
            .filter(|claim| !claim.is_empty())
            .map(|claim| format!("The model says: {}", shorten(claim, 600)));
        let change = Change {
            bundle,
            author: self.author,
            reasons: [self.title.clone()].into_iter().chain(claim).collect(),
            moves: Vec::new(),
        };
        let results = Replay { host, live, change: &change, cancel }.all(&self.cases);
        if rules::is_borne_out(self.author, &results, &self.targets) {
            return Ok((change, results));
        }
        // What a run said under grants that nobody has approved must not reach the model.
        let details =
            |case: &CaseResult| if is_wider { String::new() } else { shorten(&redact(&case.details.join("\n")), 800) };
        let wrong = results.iter().filter(|case| !matches!(case.outcome, Outcome::Same | Outcome::Fixed)).take(4);
        Err(format!(
            "replay on past runs says:{}",
            wrong
                .map(|case| format!("\n{} ({}) is {}. {}", case.task, case.trigger, case.outcome, details(case)))
                .collect::<String>()
        ))
    }
}
