//! `daylily repair` and `daylily new`.

use daylily_control::repairs::name_for;
use daylily_core::{
    delegated::{Draft, Purpose},
    incident::Incident,
    procedure::ProcedureName,
    review::Proposal,
    task::{Task, TaskState, Work},
};

use super::Repairs;
use crate::{Error, Result, api::Drafting, error::refuse};

const NO_WRITER: &str = "this needs a model or a coding agent. See `daylily model set --help`, or put `agent = \"claude\"` \
or `agent = \"codex\"` under [repair] in config.toml";
const MAX_JOB_BYTES: usize = 8 << 10;

impl Repairs {
    pub fn repair_now(&self, name: ProcedureName) -> Result<Drafting> {
        let (procedure, incident) = (self.catalog.procedure(&name)?, self.catalog.incident_of(&name)?);
        self.check_writer()?;
        let cases = self.cx.store.case_summaries(&name)?;
        let missed = incident.as_ref().and_then(|it| cases.iter().rfind(|case| it.missed.contains(&case.task)));
        if let Some(why) = procedure.manifest().unreplayable() {
            refuse!("no repair of {name} could be checked, because {why}");
        }
        if procedure.manifest().is_skill() {
            refuse!("{name} is a skill, which has no script to repair; edit its SKILL.md");
        }
        let Some(failed) = missed.or(cases.last().filter(|case| !case.succeeded)) else {
            refuse!("{name} has nothing to repair: its latest run did not fail");
        };
        if let Some(waiting) = incident.as_ref().map(|it| self.proposals.repair_for(it.id)).transpose()?.flatten() {
            refuse!("a repair waits already; see `daylily review {}`, and reject it to have another", waiting.id);
        }
        self.cx.atomically(|| {
            for mut other in self.open_drafts()?.into_iter().filter(|task| task.procedure() == Some(&name)) {
                match other.work {
                    Work::Draft(Draft { purpose: Purpose::Repair(_) | Purpose::RepairRun(_), .. }) => {}
                    _ => continue,
                }
                if other.state == TaskState::Running {
                    return Ok(Drafting { task: other.id, procedure: name.clone() });
                }
                self.tasks.advance(&mut other, TaskState::Cancelled, "you asked for the repair now")?;
            }
            let task = self.tasks.queue_draft(name.clone(), Purpose::RepairRun(failed.task))?;
            if let Some(incident) = incident {
                self.cx.store.save(&Incident { model_repair: Some(task), ..incident })?;
            }
            Ok(Drafting { task, procedure: name.clone() })
        })
    }

    pub fn write_new(&self, words: String, name: Option<ProcedureName>) -> Result<Drafting> {
        self.check_writer()?;
        if words.trim().is_empty() || words.len() > MAX_JOB_BYTES {
            return Err(Error::Usage(format!("describe the job in 1 to {MAX_JOB_BYTES} bytes")));
        }
        let (proposals, drafts) = (self.cx.store.open_records::<Proposal>()?, self.open_drafts()?);
        let is_taken = |name: &ProcedureName| {
            self.is_in_use(name)
                || proposals.iter().any(|proposal| proposal.procedure == *name)
                || drafts.iter().any(|task| task.procedure() == Some(name))
        };
        let Some(name) = name.or_else(|| name_for(&words, is_taken)).filter(|name| !is_taken(name)) else {
            refuse!("that name is taken; choose another with --name");
        };
        Ok(Drafting { task: self.tasks.queue_draft(name.clone(), Purpose::Job(words))?, procedure: name })
    }

    pub(super) fn is_in_use(&self, name: &ProcedureName) -> bool {
        self.catalog.contains(name) || self.cx.home.procedure(name).exists()
    }

    fn open_drafts(&self) -> Result<Vec<Task>> {
        let mut tasks = self.cx.store.open_records::<Task>()?;
        tasks.retain(|task| matches!(task.work, Work::Draft(_)));
        Ok(tasks)
    }

    fn check_writer(&self) -> Result<()> {
        if self.cx.host().config.has_writer() { Ok(()) } else { Err(Error::Usage(NO_WRITER.into())) }
    }
}
