//! A task in which a model or the coding agent repairs or writes a procedure, from its start to its proposal.

use daylily_control::{briefing, models::MAX_WAITS};
use daylily_core::{
    case::Case,
    delegated::{Draft, Purpose},
    id::TaskId,
    incident::Incident,
    review::Author,
    task::{Task, TaskState, Work},
    words::{count, excerpt, shorten},
};
use daylily_signal_schema::redact;

use super::{
    Repairs,
    agents::privacy::{OFF_LIMITS, PrivacyFilter},
    assignment::{Assignment, Drafted},
};
use crate::{Result, engine::models::Stop};

impl Repairs {
    pub fn start_draft(&self, mut task: Task, draft: Draft) -> Result<()> {
        let (name, host) = (&draft.procedure, self.cx.host());
        if let Some(agent) = &host.config.repair {
            task.package.contract.limits = agent.limits();
            task.package.contract.grants.hosts = agent.hosts().map(str::to_owned).collect();
        }
        let writer = host.config.repair.as_ref().map_or("a specialist", |_| "your coding agent");
        self.tasks.advance(&mut task, TaskState::Running, &format!("handed to {writer}"))?;
        if !host.config.has_writer() {
            let why = format!("there is no model to write it; edit the folder of {name}, and approve that");
            return self.tasks.advance(&mut task, TaskState::WaitingForUser, &why);
        }
        let incident = match draft.purpose {
            Purpose::Repair(id) => {
                let incident: Incident = self.cx.find(id)?;
                if incident.closed.is_some() || self.proposals.repair_for(id)?.is_some() {
                    return self.tasks.advance(&mut task, TaskState::Cancelled, &format!("{id} no longer needs it"));
                }
                Some(incident)
            }
            Purpose::RepairRun(_) => self.catalog.incident_of(name)?,
            _ => None,
        };
        let assignment = self.assignment(task.id, &draft, incident.as_ref())?;
        let (privacy, cases) = (PrivacyFilter::new(&host), &assignment.cases);
        if cases.iter().any(|case| assignment.targets.contains(&case.task) && privacy.hides_case(case))
            || incident.is_some_and(|incident| privacy.hides_incident(&incident, cases))
        {
            return self.tasks.advance(&mut task, TaskState::Failed, &format!("no model is shown it: {OFF_LIMITS}"));
        }
        if let Some(agent) = host.config.repair.as_ref().filter(|_| !draft.purpose.is_asked_for())
            && !self.count_agent_start(agent)?
        {
            let starts = count(agent.per_day as usize, "start");
            let why = format!("the agent has had its {starts} for today; `daylily repair {name}` starts it now");
            return self.tasks.advance(&mut task, TaskState::WaitingUntil(self.preferences.day_ends_at()), &why);
        }
        let (id, base) = (task.id, self.catalog.get(name).map(|procedure| procedure.live.number));
        let host = self.catalog.judging(name, &host)?;
        self.workers.spawn_for(
            id,
            move |_, cancel| assignment.work(&host, cancel),
            move |this, drafted| this.cx.atomically(|| this.drafted(id, draft, base, drafted)),
        );
        Ok(())
    }

    fn assignment(&self, task: TaskId, draft: &Draft, incident: Option<&Incident>) -> Result<Assignment> {
        let (cases, writer) = (self.cx.store.cases(&draft.procedure)?, self.writer(task));
        // Findings compare the failed input with those that worked.
        let host = self.cx.host();
        let privacy = PrivacyFilter::new(&host);
        let quotable = incident.filter(|_| !cases.iter().any(|case| privacy.hides_case(case)));
        let mut targets = incident.map(|incident| incident.missed.clone()).unwrap_or_default();
        let (package, occasion) = match &draft.purpose {
            Purpose::Repair(id) => (describe_failure(quotable, &targets, &cases), format!("repair for {id}.")),
            Purpose::RepairRun(run) => {
                targets.extend(targets.is_empty().then_some(*run));
                (describe_failure(quotable, &targets, &cases), format!("repair for {run}."))
            }
            Purpose::Request(words) | Purpose::Job(words) => (
                format!("Write or change it so: {words}"),
                format!("version for your request: {}", excerpt(words, 200)),
            ),
            Purpose::Preference(words) => (
                format!("Change it to follow this preference: {words}"),
                format!("version for your preference: {}", excerpt(words, 200)),
            ),
        };
        Ok(Assignment {
            name: draft.procedure.clone(),
            package,
            live: self.catalog.get(&draft.procedure).map(|procedure| procedure.live.bundle.clone()),
            cases,
            targets,
            users_words: if let Purpose::Job(words) = &draft.purpose { words.clone() } else { String::new() },
            author: incident.map_or(Author::Model, |incident| Author::Repair(incident.id)),
            title: format!("{}'s {occasion}", writer.name()),
            writer,
            mailbox: self.workers.mailbox(),
        })
    }

    fn drafted(&self, id: TaskId, draft: Draft, base: Option<u32>, drafted: Drafted) -> Result<()> {
        let (mut task, name) = (self.cx.find::<Task>(id)?, draft.procedure.clone());
        let rounds = drafted.steps.len();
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
                self.preferences.note_change_proposed(id, proposal.id)?;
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
                let why = stop.map_or_else(|| format!("no version passed in {rounds} rounds"), |stop| stop.why());
                self.tasks.advance(&mut task, TaskState::Failed, &why)
            }
        }
    }
}

fn describe_failure(incident: Option<&Incident>, targets: &[TaskId], cases: &[Case]) -> String {
    let failed = cases.iter().rfind(|case| targets.contains(&case.task)).map(|case| &case.result);
    let errors = failed.map(|seen| {
        seen.stderr.lines().rev().take(30).collect::<Vec<_>>().into_iter().rev().collect::<Vec<_>>().join("\n")
    });
    let failure = || failed.and_then(|seen| seen.failure.as_ref()).map(ToString::to_string).unwrap_or_default();
    let findings = incident.into_iter().flat_map(|incident| incident.context.iter().chain(&incident.findings));
    format!(
        "Repair it. It must handle the input that failed, and do just what it did with all that worked. In ~/input, failed.txt and worked.txt give all that two runs did, with their requests and answers, and the folders `failed` and `worked` hold any input files. If a service has changed, follow it as its answers show: a request that has no recording is not sent, and the user has it tested.\n\nIt {}\n{}{}",
        redact(&incident.map_or_else(failure, |incident| incident.latest_text().to_owned())),
        shorten(&redact(&errors.unwrap_or_default()), 3_000),
        briefing::section("Findings", findings.cloned())
    )
}
