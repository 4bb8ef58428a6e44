//! `daylily --help`, with the commands grouped by what the user wants to do.

use std::fmt::Write;

use clap::{Command, CommandFactory};

use super::args::Cli;

/// A test fails if a command is in none of these.
const GROUPS: [(&str, &[&str]); 10] = [
    ("Every day", &["status", "review", "open", "add", "run", "undo"]),
    ("Get started", &["init", "demo", "import", "start", "service", "doctor"]),
    ("Decide", &["approve", "reject", "halt", "resume"]),
    ("Change a procedure", &["trial", "propose", "try", "rollback", "checkout", "enable", "disable", "remove"]),
    ("See what happened, and what is to come", &["tasks", "trace", "cases", "expect", "schedule", "signals"]),
    ("Watch jobs that run elsewhere", &["exec", "emit", "hook", "scan", "fleet"]),
    ("Say what you want, and how to reach you", &["tell", "prefs", "consolidate", "notify", "notices"]),
    (
        "Work with a model or a coding agent",
        &["model", "ask", "chat", "new", "repair", "task", "today", "reminders", "mcp"],
    ),
    ("Look after your data", &["backup", "restore", "forget", "audit", "export"]),
    ("Feed other tools", &["completions", "man", "schema"]),
];

/// Each heading with its commands. Any that has been left out comes last, so that it can still be found.
pub fn grouped(root: &Command) -> Vec<(&'static str, Vec<&Command>)> {
    let is_grouped = |command: &&Command| GROUPS.iter().any(|(_, names)| names.contains(&command.get_name()));
    let others = root.get_subcommands().filter(|command| !command.is_hide_set() && !is_grouped(command));
    let groups =
        GROUPS.map(|(heading, names)| (heading, names.iter().filter_map(|name| root.find_subcommand(name)).collect()));
    groups
        .into_iter()
        .chain([("Other", others.collect())])
        .filter(|(_, commands): &(_, Vec<_>)| !commands.is_empty())
        .collect()
}

pub fn command() -> Command {
    let root = Cli::command();
    let (header, literal) = (root.get_styles().get_header(), root.get_styles().get_literal());
    let width = root.get_subcommands().map(|command| command.get_name().len()).max().unwrap_or(0);
    let mut listing = String::new();
    for (heading, commands) in grouped(&root) {
        let _ = writeln!(listing, "\n{header}{heading}:{header:#}");
        for command in commands {
            let (name, about) = (command.get_name(), command.get_about().unwrap_or_default());
            let aliases: String = command.get_visible_aliases().map(|alias| format!(" [alias: {alias}]")).collect();
            let _ = writeln!(listing, "  {literal}{name:width$}{literal:#}  {about}{aliases}");
        }
    }
    let options = format!("{header}Options:{header:#}");
    root.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n{{before-help}}{options}\n{{options}}{{after-help}}"
    ))
    .before_help(listing.trim_end().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_exactly_one_group() {
        for command in Cli::command().get_subcommands().filter(|command| !command.is_hide_set()) {
            let groups = GROUPS.iter().filter(|(_, names)| names.contains(&command.get_name()));
            assert_eq!(groups.count(), 1, "add `{}` to one of GROUPS", command.get_name());
        }
    }
}
