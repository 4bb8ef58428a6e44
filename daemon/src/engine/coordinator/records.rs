//! Daylily's own records, as the coordinator reads them. What another agent would not be shown is left out here too.

use daylily_control::briefing::section;
use daylily_core::{
    id::{ReviewId, TaskId},
    incident::Incident,
    procedure::ProcedureName,
    task::{Task, TaskState},
    units::Period,
    words::{count, list, shorten},
};
use daylily_signal_schema::{error_line, redact};
use jiff::Timestamp;

use super::Coordinator;
use crate::{
    Result,
    api::{ProcedureStatus, ReviewItem, TaskRow},
    engine::repairs::agents::privacy::{OFF_LIMITS, PrivacyFilter},
    error::refuse,
};

const RUNS_SEARCHED: u32 = 50;
const RUNS_SHOWN: usize = 8;
const MAX_LINES: usize = 20;
const MAX_LINE_CHARACTERS: usize = 400;

impl Coordinator {
    /// `about` is a procedure or an id. Without it, the answer is an overview of the last `days`.
    pub(super) fn look_up(&self, about: Option<&str>, days: u32) -> Result<String> {
        let procedure = about.and_then(|about| about.parse().ok()).filter(|name| self.catalog.contains(name));
        let text = match (about, procedure) {
            (None, _) => self.overview(days)?,
            (_, Some(name)) => self.about_procedure(&name)?,
            (Some(about), None) => match (about.parse(), about.parse()) {
                (Ok(task), _) => self.about_task(task)?,
                (_, Ok(item)) => self.about_item(&self.review.item(item)?)?,
                _ => refuse!("that is no id and no procedure; the procedures are: {}", list(self.catalog.names())),
            },
        };
        let host = self.cx.host();
        let privacy = PrivacyFilter::new(&host);
        Ok(redact(&text.lines().filter(|line| !privacy.hides_line(line)).collect::<Vec<_>>().join("\n")).into_owned())
    }

    fn overview(&self, days: u32) -> Result<String> {
        let (status, since) =
            (self.views.status()?, Period::hours(24 * u64::from(days.min(3_650))).before(self.cx.now()));
        let mut failures = Vec::new();
        for name in self.catalog.names() {
            let mut runs = self.cx.store.latest_about::<Task>(name.as_str(), RUNS_SEARCHED)?;
            runs.retain(|run| run.created_at >= since);
            let failed: Vec<_> = runs.iter().filter(|run| run.state == TaskState::Failed).collect();
            if let Some(last) = failed.last() {
                let seen = last.run().and_then(|run| run.observation.as_ref());
                let why = seen.and_then(|it| Some(format!("It {}: {}", it.failure.as_ref()?, error_line(&it.stderr))));
                let why = why.unwrap_or_default();
                let (of, last) = (count(runs.len(), "run"), self.task_line(&TaskRow::from(*last))?);
                let why = self.unless_private(None, name.as_str(), why)?;
                failures.push(format!("{name}: {} of its latest {of}; the last was {last}. {why}", failed.len()));
            }
        }
        let mut incidents = Vec::new();
        for row in
            self.views.incident_rows()?.into_iter().rev().filter(|row| row.closed.is_none() || row.since >= since)
        {
            let state = row.closed.map_or("open".to_owned(), |why| format!("closed, because {why}"));
            let what = self.unless_private(Some(ReviewId::Incident(row.id)), &row.subject, row.title)?;
            incidents.push(format!(
                "{} about {}, since {}, {state}: {what}",
                row.id,
                row.subject,
                self.time(row.since)
            ));
        }
        let states = [
            status.halted_since.map(|time| format!("It is halted, since {}.", self.time(time))),
            (!status.running).then(|| "The daemon is not running, so nothing is triggered.".to_owned()),
        ];
        let jobs = status.watched_jobs.iter().filter_map(|job| {
            job.last_end.as_ref().map(|(time, how)| format!("{}: {how}, {}", job.name, self.time(*time)))
        });
        let zone = self.cx.zone();
        Ok([
            format!("This covers {}. What has no list here did not happen.", count(days as usize, "day")),
            lines("Daylily itself", states.into_iter().flatten().chain(status.problems)),
            lines("Incidents", incidents),
            lines("Failed runs", failures),
            lines("Waiting for the user", self.item_lines(status.waiting.iter())?),
            lines("Open tasks", status.open_tasks.iter().map(|row| self.task_line(row)).collect::<Result<Vec<_>>>()?),
            lines("Reminders", self.notices.reminders()?.iter().map(|reminder| reminder.describe(&zone))),
            lines("Watched jobs", jobs),
            section("Procedures", status.procedures.iter().map(|procedure| self.procedure_line(procedure))),
        ]
        .concat())
    }

    fn about_procedure(&self, name: &ProcedureName) -> Result<String> {
        let (detail, inbox) = (self.views.procedure_detail(name)?, self.review.inbox()?);
        let runs = detail.runs.iter().take(RUNS_SHOWN).map(|run| self.task_line(&run.task));
        let not_done = detail.runs.first().filter(|run| run.task.state != TaskState::Done.into());
        Ok([
            format!("{}\n{}", self.procedure_line(&detail.status), detail.description),
            lines("Waiting for the user", self.item_lines(inbox.iter().filter(|item| item.subject == name.as_str()))?),
            lines("Its runs, the latest first", runs.collect::<Result<Vec<_>>>()?),
            "\n\n".to_owned(),
            not_done.map(|run| self.about_task(run.task.id)).transpose()?.unwrap_or_default(),
        ]
        .concat())
    }

    fn about_task(&self, id: TaskId) -> Result<String> {
        let trace = self.runs.trace(id)?;
        let run = trace.run.unwrap_or_default();
        let end_of = |text: &str| text.lines().rev().take(5).map(str::to_owned).collect::<Vec<_>>().into_iter().rev();
        let details = [
            lines("Why it is not done", run.reasons),
            lines("Changed", run.effects.iter().map(|row| format!("{} {}", row.op, row.path))),
            lines("The end of its output", end_of(&run.stdout).chain(end_of(&run.stderr))),
            lines("Its steps, the latest first", trace.steps.into_iter().rev().take(RUNS_SHOWN).map(|step| step.text)),
        ];
        let subject = trace.row.procedure.as_ref().map_or("", ProcedureName::as_str);
        Ok(format!("{}\n{}", self.task_line(&trace.row)?, self.unless_private(None, subject, details.concat())?))
    }

    fn about_item(&self, item: &ReviewItem) -> Result<String> {
        let cases = item.cases.iter().map(|case| format!("{} is {}", case.task, case.outcome));
        let details = [item.title.clone(), lines("Evidence", item.reasons.clone()), lines("Replay", cases)].concat();
        let details = self.unless_private(Some(item.id), &item.subject, details)?;
        Ok(format!("{} about {} is {}; `daylily review {0}` shows it. {details}", item.id, item.subject, item.state))
    }

    fn item_lines<'a>(&self, items: impl Iterator<Item = &'a ReviewItem>) -> Result<Vec<String>> {
        let line = |item: &ReviewItem| {
            let title = self.unless_private(Some(item.id), &item.subject, item.title.clone())?;
            Ok(format!("{} about {}: {title}", item.id, item.subject))
        };
        items.map(line).collect()
    }

    fn task_line(&self, row: &TaskRow) -> Result<String> {
        let what = row.reason.as_ref().map_or(row.objective.clone(), |why| format!("{}: {why}", row.objective));
        let what = self.unless_private(None, row.procedure.as_ref().map_or("", ProcedureName::as_str), what)?;
        Ok(format!("{} of {}, {}: {what}", row.id, self.time(row.created_at), row.state))
    }

    fn procedure_line(&self, status: &ProcedureStatus) -> String {
        let last = status.last_run.as_ref().map(|run| format!("last run {}, {}", self.time(run.created_at), run.state));
        let next = status.next_run.map(|time| format!("next run {}", self.time(time)));
        let facts = [status.triggers.clone()].into_iter().chain(last).chain(next).chain(status.remarks.clone());
        format!("{}: {}", status.name, facts.collect::<Vec<_>>().join("; "))
    }

    /// `text` may quote what the runs of the procedure `subject` read, or an incident's evidence.
    fn unless_private(&self, item: Option<ReviewId>, subject: &str, text: String) -> Result<String> {
        let host = self.cx.host();
        if host.forbidden.is_empty() {
            return Ok(text);
        }
        let privacy = PrivacyFilter::new(&host);
        let cases = subject.parse().ok().map(|name| self.cx.store.cases(&name)).transpose()?.unwrap_or_default();
        let incident = if let Some(ReviewId::Incident(id)) = item { Some(self.cx.find::<Incident>(id)?) } else { None };
        let is_private = cases.iter().any(|case| privacy.hides_case(case))
            || incident.is_some_and(|incident| privacy.hides_incident(&incident, &cases));
        Ok(if is_private { format!("withheld: {OFF_LIMITS}") } else { text })
    }

    fn time(&self, time: Timestamp) -> String {
        time.to_zoned_datetime(self.cx.zone()).strftime("%a %Y-%m-%d %H:%M").to_string()
    }
}

fn lines(title: &str, lines: impl IntoIterator<Item = String>) -> String {
    let short = |line: String| shorten(&redact(&line).replace('\n', " "), MAX_LINE_CHARACTERS);
    let mut lines: Vec<_> = lines.into_iter().map(short).collect();
    if lines.len() > MAX_LINES {
        let left_out = lines.split_off(MAX_LINES).len();
        lines.push(format!("and {left_out} more"));
    }
    section(title, lines)
}
