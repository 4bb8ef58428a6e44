//! An incident as a task for another agent: all that a repair needs, and no more.

use std::path::Path;

use daylily_control::packages;
use daylily_core::{
    case::Case,
    id::IncidentId,
    incident::Incident,
    procedure::{MANIFEST_FILE, Procedure},
    words::excerpt,
};
use daylily_executors::Host;
use daylily_signal_schema::{REDACTED, redact};

use super::{
    cases::{BodyBudget, shared_case, start_of},
    privacy::{OFF_LIMITS, PrivacyFilter},
};
use crate::{
    Result,
    api::{AgentTask, LiveFiles, OpenIncident, SharedFile},
    engine::repairs::Repairs,
    error::refuse,
    reply::Reply,
};

/// This limit is for all of a procedure's files together.
const FILES_BYTES: usize = 64 << 10;

impl Repairs {
    pub fn incidents_for_agent(&self) -> Result<Vec<OpenIncident>> {
        let host = self.cx.host();
        let (privacy, mut rows) = (PrivacyFilter::new(&host), Vec::new());
        for incident in self.cx.store.open_records::<Incident>()? {
            let mut row = self.incident_for_agent(&incident)?;
            if privacy.hides_incident(&incident, &self.cases_behind(&incident)?) {
                row.summary = format!("withheld: {OFF_LIMITS}");
            }
            rows.push(row);
        }
        Ok(rows)
    }

    pub fn task_for_agent(&self, id: IncidentId, reply: &Reply<AgentTask>) -> Result<()> {
        let incident: Incident = self.cx.find(id)?;
        if incident.closed.is_some() {
            refuse!("{id} is closed, so there is nothing to repair");
        }
        let (cases, row) = (self.cases_behind(&incident)?, self.incident_for_agent(&incident)?);
        let procedure = incident.procedure.as_ref().and_then(|name| self.catalog.get(name));
        let procedure =
            procedure.map(|procedure| (Procedure::clone(&procedure), self.cx.home.procedure(&procedure.name)));
        let judging = incident.procedure.as_ref().filter(|_| procedure.is_some());
        let judging = judging.map(|name| self.catalog.judging(name, &self.cx.host())).transpose()?;
        self.workers.answer_later(reply, move |host, _| {
            let host = judging.as_ref().unwrap_or(host);
            let privacy = PrivacyFilter::new(host);
            if privacy.hides_incident(&incident, &cases) {
                refuse!("{id} is not shared with other agents: {OFF_LIMITS}");
            }
            let shared = |lines: &[String]| {
                lines.iter().filter(|line| !privacy.hides_line(line)).map(|line| redact(line).into_owned()).collect()
            };
            let mut package = packages::for_incident(&incident, procedure.as_ref().map(|(it, _)| it.manifest()));
            package.context = shared(&package.context);
            let failing = cases.iter().rfind(|case| incident.missed.contains(&case.task));
            let working = cases.iter().rfind(|case| case.result.succeeded() && !privacy.hides_case(case));
            // Findings compare the failed input with those that worked.
            let may_quote_hidden = cases.iter().any(|case| privacy.hides_case(case));
            // The evidence of a held run says what was expected and what came, at more length than the package does.
            let was_held = failing.is_some_and(|case| case.result.is_unexpected());
            let departures = incident.latest_text().lines().filter(|_| was_held).map(str::to_owned);
            let findings: Vec<_> = departures.chain(incident.findings.iter().cloned()).collect();
            Ok(AgentTask {
                incident: row,
                package,
                findings: if may_quote_hidden { Vec::new() } else { shared(&findings) },
                procedure: procedure.map(|(it, folder)| live_files(host, &privacy, &it, &folder)).transpose()?,
                failing_case: failing.map(|case| shared_case(host, case, &cases, BodyBudget::InMessage)).transpose()?,
                working_case: working.map(|case| shared_case(host, case, &cases, BodyBudget::InMessage)).transpose()?,
            })
        });
        Ok(())
    }

    fn cases_behind(&self, incident: &Incident) -> Result<Vec<Case>> {
        Ok(incident.procedure.as_ref().map(|name| self.cx.store.cases(name)).transpose()?.unwrap_or_default())
    }

    fn incident_for_agent(&self, incident: &Incident) -> Result<OpenIncident> {
        let summary = format!("{}: {}", self.cx.host().short(incident.subject()), incident.latest_text());
        Ok(OpenIncident {
            id: incident.id,
            procedure: incident.procedure.clone(),
            since: incident.since,
            count: incident.count,
            summary: excerpt(&redact(&summary), 300),
            missed_runs: incident.missed.len(),
            repair: self.proposals.repair_for(incident.id)?.map(|proposal| proposal.id),
        })
    }
}

/// A file is given whole or not at all, since a patch replaces it whole.
fn live_files(host: &Host, privacy: &PrivacyFilter<'_>, procedure: &Procedure, folder: &Path) -> Result<LiveFiles> {
    let mut in_order: Vec<_> = procedure.live.bundle.files().iter().collect();
    // Data must not crowd out the manifest, or the script that it runs.
    let is_named = |path: &Path| procedure.manifest().run.contains(&*path.to_string_lossy());
    in_order.sort_by_key(|(path, _)| (***path != *Path::new(MANIFEST_FILE), !is_named(path)));
    let (mut files, mut room) = (Vec::new(), FILES_BYTES);
    for (path, file) in in_order {
        let left_out = |why: &str| (None, Some(format!("left out: {why}")));
        let (content, note) = match start_of(host, file.blob, room + 1)? {
            _ if privacy.hides_file_of(folder, path) => left_out(OFF_LIMITS),
            bytes if bytes.len() > room => left_out(&format!("a task holds {} KiB of files", FILES_BYTES >> 10)),
            bytes => match String::from_utf8(bytes) {
                Err(_) => left_out("it is not UTF-8"),
                Ok(text) => {
                    room -= text.len();
                    let shown = redact(&text).into_owned();
                    let note =
                        format!("a line with {REDACTED} gets its text back if a patch keeps it exactly as it is");
                    let note = (shown != text).then_some(note);
                    (Some(shown), note)
                }
            },
        };
        files.push(SharedFile { path: path.to_string(), content, note });
    }
    Ok(LiveFiles { name: procedure.name.clone(), version: procedure.live.number, files })
}
