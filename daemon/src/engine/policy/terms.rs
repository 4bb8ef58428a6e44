//! What binds one task: the preferences, the conditions in its request, and the exceptions that the user allowed it.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use daylily_control::{
    holding,
    preferences::bans::{exceptions_needed, hidden_around},
};
use daylily_core::{
    files::{Effect, FilePath, UserPath},
    preferences::{Binding, Terms},
    procedure::{Manifest, Procedure, ProcedureName},
    task::{Run, Task},
    words::list,
};
use daylily_executors::{Host, staging::real_path};

use super::Policy;

impl Policy {
    pub fn bindings_with(&self, terms: Option<&Terms>) -> Vec<Binding> {
        self.bindings().iter().chain(terms.into_iter().flat_map(|terms| &terms.conditions)).cloned().collect()
    }

    pub fn real(&self, path: &UserPath) -> PathBuf {
        real_path(&path.resolve(&self.cx.home.user))
    }

    /// Returns the host for a task's specialists, and for landing and undoing its changes.
    pub fn host_of(&self, task: &Task) -> Host {
        self.cx.host().forbidding(self.forbidden_to(task))
    }

    pub fn forbidden_to(&self, task: &Task) -> Vec<PathBuf> {
        let excepted = task.terms().into_iter().flat_map(|terms| &terms.excepted);
        let excepted: Vec<_> = excepted.map(|path| path.to_path_buf()).collect();
        let mut forbidden = Vec::new();
        for ban in &self.bindings_with(task.terms()) {
            let Some(path) = ban.banned_path() else { continue };
            // Each ban is asked again, since a yes to one ban's exception opens no other ban.
            let open = exceptions_needed(ban, &excepted, |path| self.real(path));
            if open.is_empty() {
                forbidden.push(path.resolve(&self.cx.home.user));
                continue;
            }
            let banned = self.real(path);
            // What the task made beside the open paths was not there to be hidden, and must not land either.
            let is_beside = |changed: &PathBuf| {
                changed.starts_with(&banned)
                    && !open.iter().any(|it| changed.starts_with(it) || it.starts_with(changed))
            };
            forbidden.extend(changed_by(task).into_iter().filter(is_beside));
            forbidden.extend(hidden_around(banned, &open, &entries_of));
        }
        forbidden
    }

    /// Returns what of the `granted` paths is open only as an exception, and has not been allowed yet.
    pub fn exceptions_to_ask(&self, terms: &Terms, granted: &[PathBuf]) -> Vec<FilePath> {
        let bindings = self.bindings_with(Some(terms));
        let needed = bindings.iter().flat_map(|ban| exceptions_needed(ban, granted, |path| self.real(path)));
        let is_allowed = |path: &PathBuf| terms.excepted.iter().any(|allowed| path.starts_with(allowed));
        let mut needed: Vec<_> = needed.filter(|path| !is_allowed(path)).map(FilePath::from).collect();
        needed.sort();
        needed.dedup();
        needed
    }

    pub fn describe_exceptions(&self, paths: &[FilePath]) -> String {
        format!(
            "needs {}, which you allow only as an exception",
            list(paths.iter().map(|path| self.cx.host().short(path)))
        )
    }

    /// Returns why the run must wait for a yes before it starts, if it must. It notes the exceptions that a yes will
    /// allow.
    pub fn reason_to_ask_first(&self, run: &mut Run, procedure: &Procedure) -> Option<String> {
        let manifest = procedure.manifest();
        if !run.may_start {
            run.terms.excepted.clear();
        }
        let named = manifest.grants.read.iter().chain(&manifest.grants.write).chain(&manifest.keep);
        let granted: Vec<_> = named.map(|path| self.real(path)).chain(run.trigger.file().map(real_path)).collect();
        let needed = self.exceptions_to_ask(&run.terms, &granted);
        let exception = (!needed.is_empty()).then(|| format!("It {}.", self.describe_exceptions(&needed)));
        let preference = self
            .preference_to_ask_first(&procedure.name, manifest)
            .filter(|_| !run.may_start && !run.trigger.is_manual());
        run.may_start &= needed.is_empty();
        run.terms.excepted.extend(needed);
        exception.into_iter().chain(preference).reduce(|first, second| format!("{first} {second}"))
    }

    /// Returns why the user wants to be asked before these changes land, if they do.
    pub fn preference_to_ask(&self, task: &Task, effects: &[Effect]) -> Option<String> {
        holding::before_landing(&self.bindings_with(task.terms()), task.procedure(), effects).map(|binding| {
            let source = if self.bindings().contains(binding) { "Your preferences say" } else { "Your request says" };
            format!("{source} to {binding}.")
        })
    }

    /// Returns why the user wants to be asked before this procedure starts, if they do.
    fn preference_to_ask_first(&self, name: &ProcedureName, manifest: &Manifest) -> Option<String> {
        holding::before_starting(&self.bindings(), name, manifest).map(|binding| {
            format!("Your preferences say to {binding}, and what it does cannot be held back afterwards.")
        })
    }
}

fn changed_by(task: &Task) -> Vec<PathBuf> {
    let of_run = task.run().and_then(|run| run.observation.as_ref()).map(|seen| seen.effects.clone());
    let effects = of_run.or_else(|| Some(task.delegated()?.staged())).unwrap_or_default();
    effects.iter().map(|effect| effect.path.to_path_buf()).collect()
}

/// Returns `None` for a folder that cannot be listed, which then stays hidden whole.
fn entries_of(folder: &Path) -> Option<Vec<PathBuf>> {
    match fs::read_dir(folder) {
        Ok(entries) => entries.map(|entry| Some(entry.ok()?.path())).collect(),
        Err(error) => (error.kind() == ErrorKind::NotFound).then(Vec::new),
    }
}
