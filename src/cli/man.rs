//! `daylily man`: a manual page for each command, made from its help.

use std::{fs, io, path::Path};

use anyhow::{Context, Result};
use clap::{Command, CommandFactory};
use clap_mangen::{
    Man,
    roff::{Roff, bold, roman},
};

use super::{args::Cli, help};

const ENVIRONMENT: [(&str, &str); 3] = [
    ("DAYLILY_HOME", "One folder for all of Daylily's files, in place of those under FILES."),
    ("DAYLILY_LOG", "How much the daemon logs: error, warn, info or debug."),
    ("DAYLILY_NOW", "Where the clock starts, in RFC 3339, for trying what happens next week."),
];
const FILES: [(&str, &str); 2] = [
    ("~/.config/daylily/", "What you edit: config.toml, preferences.md, and a folder for each procedure."),
    ("~/.local/state/daylily/", "What Daylily keeps: the approved versions, past runs, and all that undo needs."),
];
const EXIT_STATUSES: [(&str, &str); 3] =
    [("0", "It is done."), ("1", "The work failed or was refused."), ("2", "The usage or the configuration is wrong.")];

pub fn write_all(folder: &Path) -> Result<()> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let write = || {
        fs::create_dir_all(folder)?;
        fs::write(folder.join("daylily.1"), main_page(&root)?)?;
        root.get_subcommands().try_for_each(|command| write_pages(command, folder))
    };
    write().with_context(|| format!("could not write the pages to {}", folder.display()))
}

fn page_of(command: Command) -> Man {
    Man::new(command).source(concat!("Daylily ", env!("CARGO_PKG_VERSION"))).manual("Daylily manual")
}

fn main_page(root: &Command) -> io::Result<Vec<u8>> {
    let (mut text, mut rest) = (Vec::new(), Roff::new());
    let page = page_of(
        root.clone().about(env!("CARGO_PKG_DESCRIPTION")).long_about(root.get_about().cloned().unwrap_or_default()),
    );
    let sections = [
        Man::render_title,
        Man::render_name_section,
        Man::render_synopsis_section,
        Man::render_description_section,
        Man::render_options_section,
    ];
    sections.into_iter().try_for_each(|render| render(&page, &mut text))?;
    let entry = |roff: &mut Roff, name: &str, meaning: &str| {
        _ = roff.control("TP", []).text([bold(name)]).text([roman(meaning)])
    };
    rest.control("SH", ["COMMANDS"]);
    for (heading, commands) in help::grouped(root) {
        rest.control("SS", [heading]);
        for command in commands {
            let about = command.get_about().unwrap_or_default().to_string();
            entry(&mut rest, &format!("daylily-{}(1)", command.get_name()), &about);
        }
    }
    for (heading, entries) in [("EXIT STATUS", &EXIT_STATUSES[..]), ("ENVIRONMENT", &ENVIRONMENT), ("FILES", &FILES)] {
        rest.control("SH", [heading]);
        entries.iter().for_each(|(name, meaning)| entry(&mut rest, name, meaning));
    }
    rest.to_writer(&mut text).map(|()| text)
}

fn write_pages(command: &Command, folder: &Path) -> io::Result<()> {
    let (page, mut text, mut rest) = (page_of(command.clone().after_help(None::<&str>)), Vec::new(), Roff::new());
    page.render(&mut text)?;
    if let Some(examples) = command.get_after_help() {
        // As a paragraph, they would be run together.
        rest.control("SH", ["EXAMPLES"]).control("nf", []);
        for line in examples.to_string().lines().filter(|line| !line.starts_with("Example")) {
            rest.text([roman(line.trim_start())]);
        }
        rest.control("fi", []);
    }
    rest.control("SH", ["SEE ALSO"]).text([bold("daylily"), roman("(1)")]).to_writer(&mut text)?;
    fs::write(folder.join(page.get_filename()), text)?;
    command.get_subcommands().try_for_each(|inner| write_pages(inner, folder))
}
