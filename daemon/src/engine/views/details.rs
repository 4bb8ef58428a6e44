//! What the page shows of one incident or one procedure.

use std::collections::BTreeMap;

use daylily_core::{
    files::telling,
    id::{IncidentId, ReviewId},
    incident::Incident,
    procedure::{ProcedureName, Version},
    review::Proposal,
    task::{Files, Task, Trigger},
    words::{count, excerpt},
};
use daylily_perception::detector::typical::typical_at;
use daylily_signal_schema::{Signal, SignalKind, Source};
use jiff::Timestamp;

use super::Views;
use crate::{
    Result,
    api::{IncidentDetail, IncidentRow, Moment, PlotPoint, ProcedureDetail, RunMark, RunRow, VersionRow},
    crontab::Crontab,
};

const LISTED: u32 = 50;
const POINTS_BEFORE: usize = 240;
const POINTS_AFTER: usize = 120;
const MAX_POINTS: usize = 400;

impl Views {
    pub fn incident_rows(&self) -> Result<Vec<IncidentRow>> {
        let incidents =
            self.cx.store.open_records::<Incident>()?.into_iter().chain(self.cx.store.latest(Some(LISTED))?);
        let by_id: BTreeMap<_, _> = incidents.map(|incident| (incident.id, incident)).collect();
        let rows = by_id.into_values().map(|incident| IncidentRow {
            id: incident.id,
            subject: incident.subject().to_owned(),
            title: excerpt(incident.latest_text(), 200),
            since: incident.since,
            count: incident.count,
            closed: incident.closed,
        });
        Ok(rows.collect())
    }

    pub fn incident_detail(&self, id: IncidentId) -> Result<IncidentDetail> {
        let incident: Incident = self.cx.find(id)?;
        Ok(IncidentDetail {
            item: self.review.item(ReviewId::Incident(id))?,
            timeline: self.timeline(&incident),
            points: self.plot_points(&incident)?,
            alarms: incident.evidence.iter().filter_map(|signal| Some((signal.time, signal.value?))).collect(),
        })
    }

    fn timeline(&self, incident: &Incident) -> Vec<Moment> {
        let moment = |time, title: &str| Moment { time, title: title.into(), notes: vec![], quote: None, task: None };
        let seen = |time, title: &str, signal: &Signal| Moment {
            quote: Some(signal.text.clone()).filter(|text| !text.is_empty()),
            ..moment(Some(time), &format!("{title}: {}", signal.kind))
        };
        let mut timeline = Vec::new();
        if !incident.context.is_empty() {
            timeline.push(Moment { notes: incident.context.clone(), ..moment(None, "What came before") });
        }
        timeline.extend(incident.evidence.first().map(|first| seen(incident.since, "First signal", first)));
        let latest = incident.evidence.last().filter(|_| incident.count > 1);
        timeline.extend(latest.map(|latest| seen(latest.time, &format!("Latest of {}", incident.count), latest)));
        timeline.extend(incident.joined.iter().map(|related| Moment {
            notes: vec![format!(
                "{}, {}.",
                self.cx.host().short(&related.latest.subject),
                count(related.count as usize, "time")
            )],
            ..seen(related.latest.time, "Joined by", &related.latest)
        }));
        timeline.push(moment(Some(incident.opened_at), "Opened"));
        timeline.extend(incident.investigation.as_ref().map(|last| Moment {
            notes: incident.findings.clone(),
            task: Some(last.task),
            ..moment(Some(last.started_at), "Investigated")
        }));
        timeline.sort_by_key(|moment| moment.time);
        timeline
            .extend(incident.closed.as_ref().map(|why| moment(incident.closed_at, &format!("Closed, because {why}"))));
        timeline
    }

    fn plot_points(&self, incident: &Incident) -> Result<Vec<PlotPoint>> {
        let is_series = |first: &Signal| first.kind == SignalKind::METRIC_ANOMALY && first.source != Source::Metrics;
        let (before, after): (Vec<_>, Vec<_>) = match self.sensing.history_of(incident)? {
            Some(points) => points.into_iter().partition(|(time, _)| *time < incident.since),
            None if incident.evidence.first().is_some_and(is_series) => {
                self.sensing.points_around(incident.subject(), incident.since)?
            }
            None => return Ok(Vec::new()),
        };
        let unshown = before.len().saturating_sub(POINTS_BEFORE);
        let latest = incident.evidence.last().map_or(incident.since, |latest| latest.time);
        let during = after.iter().take_while(|(time, _)| *time <= latest).count();
        let points: Vec<_> = before.into_iter().chain(after.into_iter().take(during + POINTS_AFTER)).collect();
        Ok(thinned(&points, unshown))
    }

    pub fn procedure_detail(&self, name: &ProcedureName) -> Result<ProcedureDetail> {
        // One that has only a folder is shown too, as not live yet.
        let procedure = match self.catalog.procedure(name) {
            Err(_) if self.cx.home.procedure(name).is_dir() => None,
            found => Some(found?),
        };
        let procedure = procedure.as_deref();
        let versions = procedure.into_iter().flat_map(|it| it.earlier.iter().chain([&it.live]).rev());
        let runs = self.cx.store.latest_about::<Task>(name.as_str(), LISTED)?;
        let (folder, pending) = (self.catalog.working_copy(name).ok(), self.proposals.pending_for(name)?);
        self.drop_stale_summaries()?;
        Ok(ProcedureDetail {
            status: self.procedure_status(name, folder.as_ref(), &pending, &Crontab::default())?,
            description: procedure.map(|it| it.manifest().description.clone()).unwrap_or_default(),
            is_on: procedure.is_some_and(|it| self.catalog.is_on(it)),
            versions: versions.map(|version| self.version_row(version)).collect::<Result<_>>()?,
            takes_file: procedure.is_some_and(|it| it.manifest().on.file.is_some()),
            recent: self.marks_of(name, RunMark::SHOWN)?,
            trends: self.trends(name, &runs),
            runs: runs.iter().rev().filter_map(|task| self.run_row(task)).collect(),
        })
    }

    fn version_row(&self, version: &Version) -> Result<VersionRow> {
        let Version { number, approved_at, proposal, .. } = *version;
        let reason = self.cx.store.get::<Proposal>(proposal)?.and_then(|it| it.change.reasons.into_iter().next());
        Ok(VersionRow { number, approved_at, proposal, reason: reason.unwrap_or_default() })
    }

    fn run_row(&self, task: &Task) -> Option<RunRow> {
        let run = task.run()?;
        Some(RunRow {
            task: task.into(),
            trigger: match &run.trigger {
                Trigger::Schedule { .. } => "on schedule".to_owned(),
                other => other.describe(&self.cx.home.user),
            },
            file: run.trigger.file().map(|file| self.cx.host().short(file)),
            version: run.version,
            effects: telling(run.landed()).map(|effect| (effect.op(), self.cx.host().short(&effect.path))).collect(),
            can_undo: matches!(run.files, Files::Landed | Files::OnlyKept) && !run.landed().is_empty(),
            is_undone: run.files == Files::Undone,
        })
    }
}

/// Of each run of points after the `unshown`, the one furthest from the usual stays, so that no spike is lost.
fn thinned(points: &[(Timestamp, f64)], unshown: usize) -> Vec<PlotPoint> {
    let step = (points.len() - unshown).div_ceil(MAX_POINTS).max(1);
    let furthest = |start: usize| {
        let usual = typical_at(points[start].0, &points[..start]);
        let departure = |(_, value): &&(_, f64)| usual.map_or(0.0, |usual| (value - usual).abs());
        let (time, value) = *points[start..].iter().take(step).max_by(|a, b| departure(a).total_cmp(&departure(b)))?;
        Some(PlotPoint { time, value, usual })
    };
    (unshown..points.len()).step_by(step).filter_map(furthest).collect()
}
