//! Taking a scheduled command over: its scripts are copied into the procedure, and its logs are found.

use std::{
    collections::BTreeMap,
    fs,
    ops::Range,
    path::{Path, PathBuf},
};

use daylily_core::{
    crontab::quote,
    files::{abbreviate, is_packaged},
    procedure::MANIFEST_FILE,
    shell::{self, Command, Word},
};

use crate::cli::add::NewFile;

const INTERPRETERS: [&str; 9] = ["sh", "bash", "dash", "zsh", "python", "node", "perl", "ruby", "php"];
/// A script that says one of these finds other files by its own place, and would not find them from a copy.
const OWN_PLACE: [&str; 12] = [
    "dirname \"$0\"",
    "dirname $0",
    "dirname -- \"$0\"",
    "realpath \"$0\"",
    "readlink -f \"$0\"",
    "${0%/",
    "BASH_SOURCE",
    "__file__",
    "__dir",
    "import.meta",
    "FindBin",
    "require_relative",
];
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub struct TakenOver {
    /// It runs the copies.
    pub command: String,
    pub scripts: Vec<NewFile>,
    /// Where they were copied from.
    pub originals: Vec<PathBuf>,
    /// As `keep` spells them.
    pub logs: Vec<String>,
}

pub fn take_over(command: &str, variables: &BTreeMap<String, String>, home: &Path) -> TakenOver {
    let (mut taken, mut edits) = (TakenOver::default(), BTreeMap::<usize, (Range<usize>, String)>::new());
    let mut place = Place { folder: home.to_owned(), home, variables };
    for simple in shell::commands(command) {
        let words = simple.working_words();
        if words.first().is_some_and(|program| program.text == "cd") {
            place.folder = words.get(1).map_or(home.to_owned(), |folder| place.path(&folder.text));
        }
        taken.logs.extend(logs(&simple).filter_map(|log| place.kept(&log.text)));
        // Without namespaces, only `~` leads into the stage.
        for word in simple.words.iter().chain(simple.redirections.iter().map(|(_, target)| target)) {
            let start = format!("{}/", home.display());
            if command[word.span.clone()].starts_with(&start) && !variables.contains_key("HOME") {
                edits.insert(word.span.start, (word.span.start..word.span.start + start.len(), "~/".to_owned()));
            }
        }
        if let Some((word, path, text)) = place.script(words) {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if !taken.originals.contains(&path) {
                if name == MANIFEST_FILE || taken.scripts.iter().any(|(other, _)| *other == name) {
                    continue;
                }
                taken.scripts.push((name.clone(), text.into()));
                taken.originals.push(path);
            }
            edits.insert(word.span.start, (word.span.clone(), format!("\"$DAYLILY_FOLDER\"/{}", quote(&name))));
        }
    }
    taken.command = command.to_owned();
    edits.into_values().rev().for_each(|(span, text)| taken.command.replace_range(span, &text));
    taken.logs.dedup();
    taken
}

/// Output is a log if errors go there too, or its name says so. Any other is a result, which a failed run must not land.
fn logs(command: &Command) -> impl Iterator<Item = &Word> {
    let has_errors = command.redirections.iter().any(|(operator, target)| operator == "2>&" && target.text == "1");
    let files = command.redirections.iter().filter(|(operator, _)| operator.ends_with('>'));
    let is_log =
        move |operator: &str, name: &str| has_errors || operator.starts_with(['2', '&']) || name.ends_with(".log");
    files.filter(move |(operator, target)| is_log(operator, &target.text)).map(|(_, target)| target)
}

struct Place<'a> {
    folder: PathBuf,
    home: &'a Path,
    variables: &'a BTreeMap<String, String>,
}

impl Place<'_> {
    fn path(&self, word: &str) -> PathBuf {
        let (first, rest) = word.split_once('/').unwrap_or((word, ""));
        let start = match first.strip_prefix('$').map(|name| name.trim_matches(['{', '}'])) {
            _ if first == "~" => Some(self.home),
            Some("HOME") => Some(self.home),
            name => name.and_then(|name| self.variables.get(name)).map(Path::new),
        };
        start.map_or_else(|| self.folder.join(word), |start| start.join(rest)).components().collect()
    }

    /// A log with the date in its name is kept by its folder.
    fn kept(&self, word: &str) -> Option<String> {
        let path = self.path(word);
        let fixed = path.ancestors().find(|path| !path.to_string_lossy().contains(['$', '`', '*']))?;
        let is_shared =
            fixed != path && (self.home.starts_with(fixed) || ["/tmp", "/var/log"].map(Path::new).contains(&fixed));
        (!is_shared && !fixed.starts_with("/dev") && !fixed.iter().any(|part| part == ".."))
            .then(|| abbreviate(fixed, self.home))
    }

    /// The user's own script that these words run, if a copy of it would do the same.
    fn script<'w>(&self, words: &'w [Word]) -> Option<(&'w Word, PathBuf, String)> {
        let (program, arguments) = words.split_first()?;
        let name = program.file_name().trim_end_matches(|last: char| last == '.' || last.is_ascii_digit());
        let (word, path) = if INTERPRETERS.contains(&name) {
            let word =
                arguments.iter().find(|word| !word.text.starts_with('-') || ["-c", "-m"].contains(&&*word.text))?;
            (word, self.path(&word.text))
        } else if program.text.contains('/') {
            (program, self.path(&program.text))
        } else {
            let folders = std::env::split_paths(self.variables.get("PATH")?);
            (program, folders.map(|folder| folder.join(&program.text)).find(|path| path.is_file())?)
        };
        let is_small = path.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_SCRIPT_BYTES);
        let text = is_small.then(|| fs::read_to_string(&path).ok())??;
        let real = path.canonicalize().ok()?;
        let can_run = word != program || text.starts_with("#!");
        (can_run && !is_installed(&real) && !needs_its_place(&real, &text)).then_some((word, path, text))
    }
}

fn is_installed(script: &Path) -> bool {
    let is_environment = |folder: &Path| folder.join("pyvenv.cfg").exists() || folder.ends_with("node_modules");
    is_packaged(script) || script.ancestors().take(4).any(is_environment)
}

/// Python and Node also look for modules beside the script.
fn needs_its_place(script: &Path, text: &str) -> bool {
    let is_beside = |module: &str| {
        script.with_file_name(module).is_dir() || script.with_file_name(format!("{module}.py")).is_file()
    };
    let imports =
        text.lines().filter_map(|line| line.trim().strip_prefix("import ").or(line.trim().strip_prefix("from ")));
    let mut modules =
        imports.flat_map(|names| names.split(',')).filter_map(|name| name.trim().split([' ', '.']).next());
    let loads_modules = text.contains("require(") || text.contains(" from \"") || text.contains(" from '");
    let is_in_package =
        || script.ancestors().any(|folder| ["node_modules", "package.json"].iter().any(|it| folder.join(it).exists()));
    OWN_PLACE.iter().any(|sign| text.contains(sign))
        || modules.any(|module| !module.is_empty() && is_beside(module))
        || (loads_modules && (is_in_package() || text.contains("'./") || text.contains("\"./")))
}
