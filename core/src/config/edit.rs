//! Changes to `config.toml` that leave the user's comments and layout as they are.

use toml_edit::{ArrayOfTables, DocumentMut, InlineTable, Item, Table, value};

use super::{Config, SecretSource};
use crate::{
    alert_proposal::{AlertGoal, AlertProposal},
    files::UserPath,
};

#[derive(Debug, thiserror::Error)]
#[error("config.toml has a mistake, or a form that Daylily cannot add to; make the change by hand")]
pub struct Uneditable;

/// Applies `change` to the parsed file. Its byte order mark and line endings stay.
pub fn edited(text: &str, change: impl FnOnce(&mut DocumentMut) -> Option<()>) -> Result<String, Uneditable> {
    let body = text.trim_start_matches('\u{feff}');
    let mut document: DocumentMut = body.parse().map_err(|_| Uneditable)?;
    // Comments at the end may be settings that are switched off. Below a new table, they would become part of it.
    let ending = document.trailing().as_str().unwrap_or_default().to_owned();
    document.set_trailing("");
    let before = document.to_string();
    change(&mut document).ok_or(Uneditable)?;
    let mut edited = document.to_string();
    let gap = if ending.is_empty() || ending.ends_with('\n') || edited == before { "" } else { "\n" };
    edited.insert_str(if edited.starts_with(&before) { before.len() } else { edited.len() }, &(ending + gap));
    if body.contains("\r\n") {
        edited = edited.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    Ok(text[..text.len() - body.len()].to_owned() + &edited)
}

/// The file with an alert proposal's rule and sensor in it, if it does not have them already.
pub fn tuned(text: &str, alert_proposal: &AlertProposal) -> Result<String, Uneditable> {
    let config = Config::parse("config.toml", text.as_bytes()).map_err(|_| Uneditable)?;
    edited(text, |document| {
        if let AlertGoal::Follow { log, .. } = &alert_proposal.aim
            && config.log.iter().all(|known| known.path != *log)
        {
            tables(document, "log")?.push(Table::from_iter([("path", value(log.as_str()))]));
        }
        if let Some(rule) = alert_proposal.rule.as_ref().filter(|rule| !config.rule.contains(rule)) {
            let (mut new, rules) = (toml_edit::ser::to_document(rule).ok()?.into_table(), tables(document, "rule")?);
            // Of the comments above the first rule, only the last paragraph is about it.
            let comments = rules.get(0).and_then(|next| next.decor().prefix()?.as_str()).unwrap_or_default();
            let comments = comments.replace("\r\n", "\n");
            let (above, own) = comments.split_at(comments.rfind("\n\n").map_or(0, |end| end + 1));
            new.decor_mut().set_prefix(format!("{above}\n# Approved as {}.\n", alert_proposal.id));
            new.set_position(rules.get(0).and_then(Table::position));
            if let Some(next) = rules.get_mut(0) {
                next.decor_mut().set_prefix(format!("\n{}", own.trim_start_matches('\n')));
            }
            // The first rule that fits counts.
            *rules = [new].into_iter().chain(rules.iter().cloned()).collect();
        }
        Some(())
    })
}

/// The keys of a new table, in order.
#[derive(Clone)]
pub struct Settings(Table);

impl Default for Settings {
    fn default() -> Self {
        let mut table = Table::new();
        table.decor_mut().set_prefix("\n");
        Self(table)
    }
}

impl Settings {
    pub fn with(mut self, key: &str, setting: impl Into<toml_edit::Value>) -> Self {
        self.0.insert(key, value(setting));
        self
    }

    pub fn with_file_secret(self, key: &str, path: &UserPath) -> Self {
        self.with(key, InlineTable::from_iter([("file", path.as_str())]))
    }

    pub fn with_secret(self, source: &SecretSource) -> Self {
        match source {
            SecretSource::Env(name) => self.with("secret_env", name),
            SecretSource::File(path) => self.with("secret_file", path.as_str()),
            SecretSource::Command(command) => self.with("secret_command", command),
        }
    }
}

pub fn with_channel(text: &str, channel: &Settings) -> Result<String, Uneditable> {
    edited(text, |document| tables(document, "notify").map(|channels| channels.push(channel.0.clone())))
}

pub fn with_fleet(text: &str, fleet: &Settings) -> Result<String, Uneditable> {
    edited(text, |document| document.insert("fleet", Item::Table(fleet.0.clone())).is_none().then_some(()))
}

fn tables<'a>(document: &'a mut DocumentMut, key: &str) -> Option<&'a mut ArrayOfTables> {
    document.entry(key).or_insert(Item::ArrayOfTables(ArrayOfTables::new())).as_array_of_tables_mut()
}
