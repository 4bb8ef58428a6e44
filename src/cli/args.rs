use std::{ffi::OsString, path::PathBuf};

use clap::{Args, Parser, Subcommand, ValueEnum};
use daylily_core::{
    expectation::ExpectationId,
    id::TaskId,
    procedure::ProcedureName,
    units::{Period, Size},
};
use daylily_signal_schema::SignalKind;
use jiff::civil::Date;

use super::{examples::Example, expect, ids};

/// A personal background agent. It runs your scripts in a sandbox, notices when they or the machine drift, proves a
/// fix on past runs, and asks you.
#[derive(Parser)]
#[command(
    version,
    after_help = "New here? `daylily init` sets you up, and `daylily demo` shows what Daylily does.
`daylily COMMAND --help` says more about one command."
)]
pub struct Cli {
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Set Daylily up: adopt your cron jobs and timers, choose notices, start the service
    Init,
    /// Run the daemon in the foreground
    Start,
    /// Play the whole loop in a throw-away home
    Demo {
        /// Stop at the review, and leave the decision to you on the page
        #[arg(long)]
        review: bool,
    },
    /// Open the page in your browser
    Open,
    /// Show what is running, and what needs you
    Status {
        /// Leave nothing out to fit the screen
        #[arg(long)]
        all: bool,
        /// Show every machine of the fleet
        #[arg(long)]
        fleet: bool,
    },
    /// Show what the sandbox enforces here, and what is wrong with the set-up
    Doctor {
        /// Where AppArmor denies user namespaces, show and install the profile that allows them
        #[arg(long)]
        fix: bool,
        /// Run that step with sudo without asking
        #[arg(long, short, requires = "fix")]
        yes: bool,
    },

    /// End every specialist now, and start none until `resume`
    Halt,
    /// Release the kill switch
    Resume,

    /// Ask the day's coordinator a question, or to have something done
    Ask(Ask),
    /// Talk to the day's coordinator
    Chat(TaskGrants),
    /// Show what the day's coordinator starts from, or search earlier days
    #[command(after_help = "Example:
  daylily today --search dentist")]
    Today {
        /// Find past exchanges that hold these words
        #[arg(long, num_args = 1.., value_name = "WORDS")]
        search: Vec<String>,
    },
    /// List the reminders that you have asked for
    Reminders {
        /// Cancel the one with this number
        #[arg(long, value_name = "NUMBER")]
        cancel: Option<u32>,
    },
    /// Show, choose or test the model
    Model {
        #[command(subcommand)]
        action: Option<Model>,
    },
    /// Print data for other tools
    #[command(subcommand)]
    Export(Export),

    /// Make a procedure from a script, a command or an example
    Add(Box<Add>),
    /// Find a procedure's grants by trying it, and propose it with them
    #[command(after_help = "Examples:
  daylily trial backup
  daylily trial backup --for-real")]
    Trial {
        name: ProcedureName,
        #[command(flatten)]
        trial: TrialOptions,
    },
    /// Describe a job, and have the model or your coding agent write a procedure for it
    #[command(after_help = "Example:
  daylily new 'Every Friday, zip ~/notes into ~/backups and keep the last eight'")]
    New {
        #[arg(required = true)]
        words: Vec<String>,
        /// In place of a name made from the words
        #[arg(long)]
        name: Option<ProcedureName>,
    },
    /// Have the model or your coding agent repair a procedure that has failed
    Repair { name: ProcedureName },
    /// Run a procedure's live version, and wait
    #[command(after_help = "Examples:
  daylily run tidy --dry-run
  daylily run import --file ~/Downloads/bank-03.csv
  daylily run import --existing --yes")]
    Run(Run),
    /// Take back a run's changes to files
    Undo {
        #[arg(value_parser = ids::task)]
        task: TaskId,
    },
    /// Show a procedure's coming run times
    Schedule {
        name: ProcedureName,
        #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..=10_000))]
        next: u16,
    },
    /// Switch a procedure's triggers off
    #[command(after_help = "Example:
  daylily disable backup --until 2027-03-14")]
    Disable {
        name: ProcedureName,
        /// The day on which it is on again, like 2027-03-14
        #[arg(long)]
        until: Option<Date>,
    },
    /// Switch a procedure's triggers on
    Enable { name: ProcedureName },
    /// Remove a procedure, and set its folder aside
    Remove { name: ProcedureName },
    /// Bring in jobs or preferences from elsewhere
    #[command(subcommand)]
    Import(Import),

    /// List what waits for you, or show one item in full
    #[command(after_help = "Examples:
  daylily review       on a terminal, steps through all that waits
  daylily review p3    shows the reason, the diff and the replay")]
    Review {
        #[arg(value_parser = ids::item)]
        id: Option<ids::ItemId>,
        /// List what waits on every machine of the fleet
        #[arg(long)]
        fleet: bool,
    },
    /// Say yes to an item; for an incident, run what it kept from being done
    #[command(after_help = "Examples:
  daylily approve p3
  daylily approve nas:p3
  daylily approve a1 --only fetch,summarise")]
    Approve {
        #[arg(value_parser = ids::item)]
        id: ids::ItemId,
        /// Approve although past runs would have come out differently
        #[arg(long)]
        accept_changes: bool,
        /// Of a plan, approve only these steps and those that they need
        #[arg(long, value_delimiter = ',', value_name = "STEPS")]
        only: Vec<String>,
    },
    /// Say no to an item, or dismiss an incident
    #[command(visible_alias = "dismiss")]
    #[command(after_help = "Examples:
  daylily reject a1 --reason 'leave the photos where they are'
  daylily dismiss i2")]
    Reject {
        #[arg(value_parser = ids::item)]
        id: ids::ItemId,
        /// Why. A plan then goes back to the coordinator
        #[arg(long)]
        reason: Option<String>,
    },
    /// Replay the present content of a procedure's folder on its past runs
    Propose {
        name: ProcedureName,
        /// Propose it although you rejected it before
        #[arg(long)]
        again: bool,
    },
    /// Rerun one past run against a procedure's folder, changing and sending nothing
    #[command(after_help = "Example:
  daylily try import --case t12")]
    Try {
        name: ProcedureName,
        /// By default the latest failure
        #[arg(long, value_parser = ids::task)]
        case: Option<TaskId>,
    },
    /// List, pin or drop the past runs that changes are replayed on
    #[command(after_help = "Example:
  daylily cases import --pin t12")]
    Cases(Cases),
    /// List what a procedure's runs are held against, and drop or add an expectation
    #[command(after_help = "Examples:
  daylily expect import --drop 4be07
  daylily expect import --measured
  daylily expect import --add 91c2a --at-least 10")]
    Expect(Expect),
    /// Make a procedure's previous version live again
    Rollback { name: ProcedureName },
    /// Put the live version into a procedure's folder, and set what is there aside
    Checkout { name: ProcedureName },

    /// List tasks
    Tasks,
    /// Steer one task
    #[command(subcommand)]
    Task(Task),
    /// Show a task with its package and every step
    Trace {
        #[arg(value_parser = ids::task)]
        task: TaskId,
    },
    /// List signals
    #[command(after_help = "Examples:
  daylily signals --follow
  daylily signals --follow --json | jq -r .subject")]
    Signals {
        /// Go on printing new ones
        #[arg(long, short)]
        follow: bool,
    },
    /// List what Daylily and your procedures have told you
    Notices,
    /// Have notices reach your phone, and decide from there
    #[command(subcommand)]
    Notify(super::notify::Notify),
    /// Keep one inbox for all your machines
    #[command(subcommand)]
    Fleet(super::fleet::Fleet),
    /// Run a command as it is, and note whether it failed
    #[command(after_help = "Examples:
  daylily exec -- make test
  daylily exec --name backup --stall 10m -- restic backup ~")]
    Exec {
        /// The job's name. A named job opens an incident on its first failure
        #[arg(long)]
        name: Option<String>,
        /// Count the job as stalled when it has written nothing for this long
        #[arg(long, requires = "name", value_name = "TIME")]
        stall: Option<Period>,
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<OsString>,
    },
    /// Print a shell hook that notes failed commands, or take a Claude Code hook's payload
    #[command(after_help = "Examples:
  eval \"$(daylily hook bash)\"     in ~/.bashrc
  eval \"$(daylily hook zsh)\"      in ~/.zshrc
  daylily hook fish | source      in ~/.config/fish/config.fish")]
    Hook { host: Hook },
    /// Store signals: JSON Lines of {kind, subject, text?, value?, time?} on standard input
    #[command(after_help = "Example:
  echo '{\"kind\": \"door.open\", \"subject\": \"shed\"}' | daylily emit")]
    Emit,
    /// Print the JSON Schema of signals
    Schema,
    /// Show what Daylily would make of a file, storing nothing
    #[command(subcommand)]
    Scan(Scan),
    /// Check the journal
    #[command(subcommand)]
    Audit(Audit),

    /// Tell Daylily something that it should keep in mind
    #[command(after_help = "Examples:
  daylily tell I prefer 30-minute meetings
  daylily tell \"Don't notify me between 10pm and 7am\"")]
    Tell {
        /// It is a preference, however it is worded
        #[arg(long)]
        lasting: bool,
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// List the preferences in force
    #[command(after_help = "Examples:
  daylily prefs why meetings
  daylily prefs restore 4")]
    Prefs {
        #[command(subcommand)]
        action: Option<Prefs>,
    },
    /// Run the nightly pass now
    Consolidate,

    /// Start Daylily at log-in
    #[command(subcommand)]
    Service(super::service::Service),
    /// Serve other agents over MCP, on standard input and output
    Mcp,
    /// Print a shell's completions
    #[command(after_help = "Examples:
  daylily completions bash > ~/.local/share/bash-completion/completions/daylily
  daylily completions zsh > ~/.zfunc/_daylily
  daylily completions fish > ~/.config/fish/completions/daylily.fish")]
    Completions { shell: clap_complete::Shell },
    /// Write a man page for each command into a folder
    #[command(after_help = "Example:
  daylily man ~/.local/share/man/man1")]
    Man { folder: PathBuf },
    #[command(flatten)]
    Upkeep(super::upkeep::Upkeep),
}

#[derive(Args)]
#[command(after_help = "Examples:
  daylily add tidy ~/bin/tidy.sh --cron '0 9 * * 1-5'
  daylily add import import.py --on-file '~/Downloads/bank-*.csv'
  daylily add --example ledger")]
pub struct Add {
    #[arg(required_unless_present = "example")]
    pub name: Option<ProcedureName>,
    /// Copied into the procedure's folder; the first is the one to run
    #[arg(required_unless_present_any = ["run", "example"])]
    pub scripts: Vec<PathBuf>,
    /// Install one of the examples
    #[arg(long, conflicts_with_all = ["scripts", "Settings"])]
    pub example: Option<Example>,
    #[command(flatten)]
    pub trial: TrialOptions,
    /// Do not try it to find its grants
    #[arg(long, conflicts_with = "for_real")]
    pub no_trial: bool,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Args)]
pub struct TrialOptions {
    /// The file for the trial run; by default the newest that would trigger it
    #[arg(long)]
    pub sample: Option<PathBuf>,
    /// End the trial with one real run, which sends, and changes files with no undo
    #[arg(long)]
    pub for_real: bool,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("adoption"))]
pub struct Adopt {
    /// Make this job a confined procedure. It stays off while it still runs in its old place
    #[arg(long, value_name = "JOB", group = "adoption")]
    pub adopt: Vec<ProcedureName>,
    /// Do that with every job, and show what protects each
    #[arg(long, group = "adoption")]
    pub adopt_all: bool,
    /// End each trial with one real run, which sends, and changes files with no undo
    #[arg(long, requires = "adoption")]
    pub for_real: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Settings for procedure.toml")]
pub struct Settings {
    /// The command for /bin/sh; by default the script
    #[arg(long)]
    pub run: Option<String>,
    /// A command that must succeed for the result to land
    #[arg(long)]
    pub check: Option<String>,
    /// What it is for, in a line
    #[arg(long)]
    pub description: Option<String>,
    /// Run on each file that arrives and matches this pattern; quote it
    #[arg(long, visible_alias = "file", value_name = "PATTERN")]
    pub on_file: Option<PathBuf>,
    /// Run on a crontab schedule
    #[arg(long)]
    pub cron: Option<String>,
    /// Run on each signal of this kind
    #[arg(long, value_name = "KIND")]
    pub on_signal: Option<SignalKind>,
    /// Run when another procedure has succeeded
    #[arg(long, value_name = "NAME")]
    pub after: Option<ProcedureName>,
    /// Let it read a file or folder
    #[arg(long, value_name = "PATH")]
    pub read: Vec<PathBuf>,
    /// Let it change a file or folder
    #[arg(long, value_name = "PATH")]
    pub write: Vec<PathBuf>,
    /// Let it use a service from config.toml
    #[arg(long, value_name = "NAME")]
    pub service: Vec<String>,
    /// Let it reach a host by HTTP or HTTPS
    #[arg(long)]
    pub host: Vec<String>,
    /// How long a run may take, like 5m
    #[arg(long)]
    pub timeout: Option<Period>,
    /// How much memory a run may use, like 1GiB
    #[arg(long)]
    pub memory: Option<Size>,
    /// Run it unconfined, with no undo and no replay
    #[arg(long)]
    pub no_sandbox: bool,
}

#[derive(Args)]
pub struct Run {
    pub name: ProcedureName,
    /// The file to give it as $DAYLILY_FILE
    #[arg(long)]
    pub file: Option<PathBuf>,
    /// Show what it would do, changing and sending nothing
    #[arg(long)]
    pub dry_run: bool,
    /// List the files that match its trigger and that it has not run on; with --yes, run on them
    #[arg(long, conflicts_with = "file")]
    pub existing: bool,
    #[arg(long, requires = "existing")]
    pub yes: bool,
}

#[derive(Args)]
pub struct Cases {
    pub name: ProcedureName,
    /// Keep this case for good
    #[arg(long, group = "change", value_name = "CASE", value_parser = ids::task)]
    pub pin: Option<TaskId>,
    #[arg(long, group = "change", value_name = "CASE", value_parser = ids::task)]
    pub unpin: Option<TaskId>,
    /// Never replay this case again
    #[arg(long, group = "change", value_name = "CASE", value_parser = ids::task)]
    pub drop: Option<TaskId>,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("demand").multiple(true).requires("add").conflicts_with_all(["all", "measured", "drop", "restore"]))]
pub struct Expect {
    pub name: ProcedureName,
    /// Also list those that hold nothing by themselves
    #[arg(long, group = "what")]
    pub all: bool,
    /// List all that was measured of the last good run
    #[arg(long, group = "what")]
    pub measured: bool,
    /// Stop expecting this
    #[arg(long, group = "what", value_name = "ID")]
    pub drop: Option<ExpectationId>,
    /// Take back a --drop or an --add
    #[arg(long, group = "what", value_name = "ID")]
    pub restore: Option<ExpectationId>,
    /// Expect a value of your own for something that is measured
    #[arg(long, group = "what", value_name = "ID", requires = "demand")]
    pub add: Option<ExpectationId>,
    /// The least that a number may be
    #[arg(long, group = "demand", value_name = "NUMBER", allow_hyphen_values = true, value_parser = expect::bound)]
    pub at_least: Option<f64>,
    /// The most that a number may be
    #[arg(long, group = "demand", value_name = "NUMBER", allow_hyphen_values = true, value_parser = expect::bound)]
    pub at_most: Option<f64>,
    /// The exact value of what is no number, as --measured shows it
    #[arg(long, group = "demand", value_name = "TEXT", conflicts_with_all = ["at_least", "at_most"])]
    pub is: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Hook {
    Bash,
    Zsh,
    Fish,
    ClaudeCode,
    // What a shell's hook calls.
    #[value(hide = true)]
    Failure,
}

#[derive(Subcommand)]
pub enum Task {
    /// Hold a task after its running steps, with its staged files
    Pause {
        #[arg(value_parser = ids::task)]
        task: TaskId,
    },
    /// Let a paused task go on
    Resume {
        #[arg(value_parser = ids::task)]
        task: TaskId,
    },
    /// End a task now. What it has staged does not land
    Cancel {
        #[arg(value_parser = ids::task)]
        task: TaskId,
    },
    /// Copy a task with its finished steps, as a paused task of its own
    #[command(after_help = "Example:
  daylily task fork t7 --before summarise")]
    Fork {
        #[arg(value_parser = ids::task)]
        task: TaskId,
        /// Copy it as it was before this step
        #[arg(long, value_name = "STEP")]
        before: Option<String>,
    },
    /// Take back a task's steps with their changes to files, and pause it
    Rewind {
        #[arg(value_parser = ids::task)]
        task: TaskId,
        /// Keep the steps that finished before this one
        #[arg(long, visible_alias = "to", value_name = "STEP")]
        before: Option<String>,
    },
}

#[derive(Args)]
#[command(after_help = "Examples:
  daylily ask what is in ~/notes/todo.md
  daylily ask --write ~/Downloads sort my downloads into folders by year
  daylily ask from now on, every Friday, list the large files in ~/Downloads")]
pub struct Ask {
    #[arg(required = true)]
    pub text: Vec<String>,
    #[command(flatten)]
    pub grants: TaskGrants,
}

#[derive(Args)]
#[command(next_help_heading = "Grants, without which you are asked")]
pub struct TaskGrants {
    /// Let specialists read a file or folder
    #[arg(long, value_name = "PATH")]
    pub read: Vec<PathBuf>,
    /// Let specialists change a file or folder
    #[arg(long, value_name = "PATH")]
    pub write: Vec<PathBuf>,
    /// Let specialists fetch pages from a host
    #[arg(long)]
    pub host: Vec<String>,
}

#[derive(Subcommand)]
pub enum Model {
    /// Put a model in config.toml, and test it
    Set(SetModel),
    /// Play a tool call and its result with each configured model
    Test,
    /// Give the model a few small tasks in a throw-away home, and judge what comes of them
    Eval {
        /// Start without asking, whatever it may cost
        #[arg(long)]
        yes: bool,
    },
}

#[derive(Args)]
#[command(after_help = "Examples:
  daylily model set ollama qwen3:8b
  daylily model set openrouter VENDOR/MODEL --as fallback
  daylily model set llama.cpp local --url http://127.0.0.1:8089/v1 --json-tools")]
pub struct SetModel {
    pub preset: super::model::Preset,
    /// As its server knows it
    pub name: String,
    /// In place of the preset's address
    #[arg(long)]
    pub url: Option<daylily_core::config::ServiceUrl>,
    /// The variable that holds the key, in place of the preset's
    #[arg(long, value_name = "NAME")]
    pub key_env: Option<String>,
    /// For a server without tool calls: hold its answers to a JSON Schema
    #[arg(long)]
    pub json_tools: bool,
    /// Use it beside the main model
    #[arg(long = "as", value_parser = ["fallback", "specialists"])]
    pub role: Option<String>,
    /// Save it without trying it
    #[arg(long)]
    pub no_test: bool,
}

#[derive(Subcommand)]
pub enum Prefs {
    /// Show the words that a preference came from
    Why {
        #[arg(required = true)]
        words: Vec<String>,
    },
    /// End the preference that has these words, be it temporary or in the file
    Forget {
        #[arg(required = true)]
        words: Vec<String>,
    },
    /// List every version of preferences.md, or show one
    History { version: Option<u32> },
    /// Put an earlier version of preferences.md back
    Restore { version: u32 },
    /// Print what is in force as Markdown, for other tools to include
    Print,
}

#[derive(Subcommand)]
pub enum Export {
    /// Each failed step, as JSON Lines
    Failures,
    /// Crontab lines that run the scheduled procedures without Daylily
    #[command(after_help = "Example:
  (crontab -l; daylily export crontab) | crontab -")]
    Crontab,
}

#[derive(Subcommand)]
pub enum Import {
    /// Learn your crontab's schedules, and print its lines wrapped in `daylily exec`. It is never edited
    #[command(after_help = "Examples:
  daylily import crontab --adopt backup
  daylily import crontab --adopt-all")]
    Crontab {
        /// By default what `crontab -l` prints; `-` is standard input
        file: Option<PathBuf>,
        #[command(flatten)]
        adopt: Adopt,
        /// Whether a user stands before each command, as in /etc/crontab. By default the file's place and lines say
        #[arg(long, requires = "file", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        system: Option<bool>,
    },
    /// The same for your own systemd timers and their services
    #[command(after_help = "Example:
  daylily import systemd --adopt-all")]
    Systemd(Adopt),
    /// Suggest preferences from a CLAUDE.md, AGENTS.md, USER.md or MEMORY.md
    Memory { file: PathBuf },
}

#[derive(Subcommand)]
pub enum Scan {
    /// Group a log's lines by their template
    Log { file: PathBuf },
    /// Find the anomalies in `timestamp,value` rows
    Metric { file: PathBuf },
    /// Sort each line as tonight's pass would
    Notes { file: PathBuf },
}

#[derive(Subcommand)]
pub enum Audit {
    /// Check the journal's hash chain
    Verify,
}
