//! The tools, as an agent reads them. None approves, rejects, runs, tells or asks.

use rmcp::model::{self, JsonObject, ToolAnnotations};
use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub enum Tool {
    GetPreferences,
    ListIncidents,
    GetTask,
    RerunCase,
    TryPatch,
    SubmitPatch,
    ProposeProcedure,
    SuggestPreference,
}

impl Tool {
    pub const ALL: [Self; 8] = [
        Self::GetPreferences,
        Self::ListIncidents,
        Self::GetTask,
        Self::RerunCase,
        Self::TryPatch,
        Self::SubmitPatch,
        Self::ProposeProcedure,
        Self::SuggestPreference,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::GetPreferences => "get_preferences",
            Self::ListIncidents => "list_incidents",
            Self::GetTask => "get_task",
            Self::RerunCase => "rerun_case",
            Self::TryPatch => "try_patch",
            Self::SubmitPatch => "submit_patch",
            Self::ProposeProcedure => "propose_procedure",
            Self::SuggestPreference => "suggest_preference",
        }
    }

    pub fn replays(self) -> bool {
        matches!(self, Self::RerunCase | Self::TryPatch | Self::SubmitPatch | Self::ProposeProcedure)
    }

    pub fn listing(self) -> model::Tool {
        let is_read_only = !matches!(self, Self::SubmitPatch | Self::ProposeProcedure | Self::SuggestPreference);
        let hints =
            ToolAnnotations::new().read_only(is_read_only).destructive(false).idempotent(true).open_world(false);
        model::Tool::new(self.name(), self.description(), self.schema()).with_annotations(hints)
    }

    fn description(self) -> &'static str {
        match self {
            Self::GetPreferences => {
                "The user's preferences that are in force today. Follow them in what you do for the user. `until` is \
                 the last day of a temporary one, and `enforced` says that Daylily holds its own work to it by code."
            }
            Self::ListIncidents => {
                "The open incidents: failing procedures, and trouble in logs, commands or the machine. One that names \
                 a `procedure` can be repaired with a patch. `repair` is a proposal that waits for the user already."
            }
            Self::GetTask => {
                "All that is needed to repair an incident: the objective and limits, Daylily's findings, the files of \
                 the procedure's live version, the latest failing run and the latest that worked, each with its \
                 trigger, the first 8 KiB of its input file, the last 4 KiB of stdout and stderr, its requests with \
                 their answers, and the expectations that it broke. Secrets are redacted. \
                 procedure.toml gives the command (`run`, by /bin/sh in the procedure's folder, with the \
                 input's path in $DAYLILY_FILE) and the [grants], beyond which a run reaches nothing."
            }
            Self::RerunCase => {
                "Runs one recorded case again, with a patch or without, and returns all that the run did: its output, \
                 its changes and its requests. Use it to debug, such as with a patch that prints something. Requests \
                 are answered from the recording; one that has none is not sent, and only the user can have it tested \
                 against the live service, after submit_patch. It changes no file."
            }
            Self::TryPatch => {
                "Replays a patched copy of a procedure's live version on its recorded runs, in a sandbox. It changes \
                 no file and sends nothing. Each call starts from the live version, so give the whole patch each \
                 time. Returns a verdict (passed, regressed, unproven, untested) and each case's outcome (same, \
                 fixed, changed, broken, still_failing, unreplayable) with details. Aim for `passed`, and check that \
                 the details of `fixed` cases show the right result. A patch that widens the grants or limits in \
                 procedure.toml gets outcomes only. One that sets sandbox = false is refused."
            }
            Self::SubmitPatch => {
                "Replays a patch as try_patch does, and leaves it in the user's inbox as a proposal, whatever the \
                 verdict. Nothing goes live until the user approves it, which also runs what was missed. Tell the \
                 user the proposal's id and that `daylily review ID` shows it; the decision is theirs. Content that \
                 they turned down is refused, and at most 3 proposals wait for one procedure."
            }
            Self::ProposeProcedure => {
                "Proposes a new procedure: a script that Daylily runs in a sandbox, on a schedule or for each new file. \
                 `files` holds the script and procedure.toml, which has `description`, `run` (by /bin/sh, in the \
                 procedure's folder), [on] with `cron` or `file` (a pattern; the path is in $DAYLILY_FILE), and \
                 [grants] with `read` and `write` (lists of paths from ~). It is tried on the user's files with nothing \
                 landing, and waits in their inbox with what it would have done; you learn only whether the trial \
                 succeeded. Proposing the same name again replaces it. Nothing runs until the user approves it."
            }
            Self::SuggestPreference => {
                "Suggests a lasting preference, such as one that the user stated while working with you. It becomes a \
                 question in their inbox, and is not in force unless they approve it."
            }
        }
    }

    fn schema(self) -> JsonObject {
        let text = |description: &str| json!({"type": "string", "description": description});
        let path = text("Relative to the procedure's folder, like main.py or lib/parse.py.");
        let file = object([("path", path.clone()), ("content", text("The whole new text."))], &["path", "content"]);
        let patch = [
            ("procedure", text("The procedure's name.")),
            (
                "version",
                json!({"type": "integer", "description": "The version that get_task gave. The patch is refused if another is live."}),
            ),
            (
                "write",
                json!({"type": "array", "items": file, "description": "Files to add or replace: at most 50, and 1 MiB in all."}),
            ),
            ("delete", json!({"type": "array", "items": path, "description": "Files to remove."})),
        ];
        match self {
            Self::GetPreferences | Self::ListIncidents => object([], &[]),
            Self::GetTask => object([("incident", text("An id from list_incidents, like i1."))], &["incident"]),
            Self::RerunCase => {
                let case = text("The `task` of a case, like t7. By default it is the latest failure.");
                object(patch.into_iter().chain([("case", case)]), &["procedure"])
            }
            Self::TryPatch => object(patch, &["procedure"]),
            Self::SubmitPatch => {
                let reason = text("What was wrong and how the patch mends it, for the user. At most 1,000 characters.");
                object(patch.into_iter().chain([("reason", reason)]), &["procedure", "reason"])
            }
            Self::ProposeProcedure => {
                let files = json!({"type": "array", "items": file, "description": "At most 50, and 1 MiB in all."});
                let reason = text("What it does, for the user. At most 1,000 characters.");
                let fields = [("name", text("Like weekly-backup.")), ("files", files), ("reason", reason)];
                object(fields, &["name", "files", "reason"])
            }
            Self::SuggestPreference => {
                object([("text", text("One sentence in the user's voice, like: I prefer ISO dates."))], &["text"])
            }
        }
    }
}

fn object(properties: impl IntoIterator<Item = (&'static str, Value)>, required: &[&str]) -> JsonObject {
    let fields = [
        ("type", json!("object")),
        ("properties", Value::from_iter(properties)),
        ("required", json!(required)),
        ("additionalProperties", json!(false)),
    ];
    fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}
