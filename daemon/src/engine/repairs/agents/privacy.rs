//! What another agent is not shown. A path may have been put off limits after Daylily recorded what was in it.

use std::path::{Path, PathBuf};

use daylily_core::{case::Case, files::Capture, incident::Incident};
use daylily_executors::{Host, staging::real_path};

pub const OFF_LIMITS: &str = "it involves a path that is protected, or that the user said never to touch";

pub struct PrivacyFilter<'a> {
    host: &'a Host,
    protected: Vec<PathBuf>,
}

impl<'a> PrivacyFilter<'a> {
    pub fn new(host: &'a Host) -> Self {
        Self { host, protected: host.protected() }
    }

    fn hides(&self, path: &Path) -> bool {
        self.protected.iter().any(|place| path.starts_with(place)) || self.host.is_forbidden(path)
    }

    /// A run can print whatever it could read, so one such file hides all that it said.
    pub fn hides_case(&self, case: &Case) -> bool {
        let roots = case.snapshot.roots.iter().flat_map(|root| [&root.named, &root.real]);
        // Of a grant that was too large to record, it may have read any part.
        let is_unrecorded = |place: &PathBuf| {
            let mut partial = case.snapshot.roots.iter().filter(|root| root.capture == Capture::TooLarge);
            partial.any(|root| real_path(place).starts_with(&root.real))
        };
        roots.chain(case.snapshot.entries.keys()).any(|path| self.hides(path))
            || self.host.forbidden.iter().any(is_unrecorded)
    }

    /// Its evidence and findings quote its logs, and the input and output of its failed runs.
    pub fn hides_incident(&self, incident: &Incident, cases: &[Case]) -> bool {
        let signals = incident.evidence.iter().chain(incident.latest_signals());
        let mut paths = signals.map(|signal| Path::new(&signal.subject)).filter(|path| path.is_absolute());
        // What was expected of a held run quotes the good ones too.
        let was_held = cases.iter().any(|case| incident.missed.contains(&case.task) && case.result.is_unexpected());
        paths.any(|path| self.hides(path) || self.hides(&real_path(path)))
            || cases.iter().any(|case| (was_held || incident.missed.contains(&case.task)) && self.hides_case(case))
    }

    /// A procedure's folder is itself protected, from runs. What counts here is where a link in it leads.
    pub fn hides_file_of(&self, folder: &Path, name: &Path) -> bool {
        let (folder, file) = (real_path(folder), real_path(&folder.join(name)));
        self.host.is_forbidden(&file)
            || self
                .protected
                .iter()
                .any(|place| file.starts_with(place) && !(folder.starts_with(place) && file.starts_with(&folder)))
    }

    pub fn hides_line(&self, line: &str) -> bool {
        let spellings = |place: &PathBuf| [place.display().to_string(), self.host.short(place)];
        self.host.forbidden.iter().flat_map(spellings).any(|place| line.contains(&place))
    }
}
