//! What a delegated task may do unasked. None of this depends on what a model says.

use std::{collections::HashSet, path::PathBuf};

use daylily_core::{
    config::{Config, TaskGrants},
    delegated::{DelegatedTask, ExternalAction, PlanStep},
    files::{Effect, UserPath},
    procedure::Manifest,
    words::list,
};
use url::Url;

/// What a step asks for that the user has not granted. `real` resolves links, so that none can lead out of a grant.
pub fn new_grants(
    step: &PlanStep,
    delegated: &DelegatedTask,
    config: &Config,
    real: impl Fn(&UserPath) -> PathBuf,
) -> TaskGrants {
    let own = config.specialists.get(&step.declared.specialist).map(|own| &own.grants);
    let held: Vec<_> = [&config.ask, &delegated.granted].into_iter().chain(own).collect();
    let covers = |grants: &[UserPath], path: &UserPath| grants.iter().any(|grant| real(path).starts_with(real(grant)));
    let mut asked = step.declared.grants.clone();
    asked.write.retain(|path| !held.iter().any(|held| covers(&held.write, path)));
    asked.read.retain(|path| !held.iter().any(|held| covers(&held.read, path) || covers(&held.write, path)));
    asked.hosts.retain(|host| !held.iter().any(|held| held.hosts.iter().any(|own| own.eq_ignore_ascii_case(host))));
    asked
}

/// The sentences in which naming a path or an address grants it: not those that may be warning of it.
pub fn granting_sentences(words: &str) -> impl Iterator<Item = &str> {
    let is_warning = |sentence: &str| {
        let lower = sentence.to_lowercase().replace('’', "'");
        let is_negation = |word: &str| {
            word.ends_with("n't")
                || ["not", "no", "never", "dont", "except", "without", "avoid", "skip", "ignore"].contains(&word)
        };
        lower.split([' ', ',', '(']).any(is_negation)
            || ["不", "别", "除了", "勿"].iter().any(|word| lower.contains(word))
    };
    let sentences = words.split(['\n', '。', '；']).flat_map(|line| line.split(". ")).flat_map(|part| part.split("; "));
    sentences.filter(move |sentence| !is_warning(sentence))
}

/// The addresses that the user typed, which they have thereby granted: those exactly, and not their hosts.
pub fn urls_in(words: &str) -> impl Iterator<Item = Url> {
    let words = words.split(|c: char| c.is_whitespace() || "<>\"`，。".contains(c));
    let trimmed = words.map(|word| word.trim_start_matches(['(', '\'']).trim_end_matches(|c| ".,;:!?)'".contains(c)));
    trimmed.filter(|word| word.starts_with("http")).filter_map(|word| word.parse().ok())
}

/// Why an action must wait for approval, if it must.
pub fn objection(
    action: &ExternalAction,
    step: &PlanStep,
    delegated: &DelegatedTask,
    config: &Config,
) -> Option<String> {
    match action {
        ExternalAction::Fetch(url) => {
            let is_typed = delegated.typed.contains(url);
            let is_granted = step.declared.grants.has_host_of(url) || config.ask.has_host_of(url);
            (!is_typed && !is_granted)
                .then(|| "That address is not granted, and a request can carry data away.".to_owned())
        }
        ExternalAction::Tool { server, tool, .. } => {
            if !config.mcp.get(server).is_some_and(|server| server.read_only.contains(tool)) {
                return Some(format!("Your configuration does not mark {tool} as read-only."));
            }
            let others = list(delegated.sources.iter().filter(|source| *source != server));
            (!others.is_empty() && !config.ask.servers.contains(server)).then(|| {
                format!("It follows untrusted text (from {others}), and could carry data away. To allow such calls, add {server} to `servers` under [ask].")
            })
        }
        ExternalAction::Run(..) => None,
    }
}

/// Whether a procedure's run can do what `undo` cannot take back.
pub fn reaches_outside(manifest: &Manifest) -> bool {
    manifest.writes_in_place() || manifest.grants.can_send()
}

/// The files whose content would be gone: removed or emptied, and not moved to another path.
pub fn deletions(effects: &[Effect]) -> impl Iterator<Item = &Effect> {
    let arrived: HashSet<_> = effects.iter().filter_map(|effect| effect.after.as_ref()?.blob()).collect();
    let parents: HashSet<_> = effects.iter().filter_map(|effect| effect.path.parent()).collect();
    effects.iter().filter(move |effect| {
        let Some(before) = &effect.before else { return false };
        let is_gone = effect.after.as_ref().is_none_or(|after| before.size() > 0 && after.size() == 0);
        let is_emptied_folder = before.is_folder() && parents.contains(&*effect.path);
        is_gone && !before.blob().is_some_and(|blob| arrived.contains(&blob)) && !is_emptied_folder
    })
}
