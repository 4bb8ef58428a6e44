//! What many tests ask of Daylily.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{World, column, text, wait_for, wait_until};

impl World {
    /// Writes a procedure that runs `main.sh`. `settings` is the rest of its manifest.
    pub fn draft(&self, name: &str, script: &str, settings: &str) {
        self.write(format!("daylily/procedures/{name}/main.sh"), &format!("{script}\n"));
        self.write(
            format!("daylily/procedures/{name}/procedure.toml"),
            &format!("run = \"sh -e main.sh\"\n{settings}\n"),
        );
    }

    /// Drafts a procedure and puts it live.
    #[track_caller]
    pub fn install(&self, name: &str, script: &str, settings: &str) {
        self.draft(name, script, settings);
        self.ok(&["approve", &text(&self.json(&["propose", name])["id"]), "--accept-changes"]);
    }

    /// Runs a procedure, and checks the state that it ends in.
    #[track_caller]
    pub fn run(&self, state: &str, arguments: &[&str]) -> Value {
        let output = self.command(&["run", "--json"]).args(arguments).output().unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        assert_eq!(
            (&*text(&report["state"]), output.status.code()),
            (state, Some((state != "done").into())),
            "{report:#}"
        );
        report
    }

    /// Runs a procedure on a new file in `~/in`.
    #[track_caller]
    pub fn run_on(&self, state: &str, name: &str, file: &str, content: &str) -> Value {
        self.write(format!("in/{file}"), content);
        self.run(state, &[name, "--file", &format!("in/{file}")])
    }

    pub fn inbox(&self, kind: &str) -> Vec<Value> {
        self.json(&["review"]).as_array().unwrap().iter().filter(|item| item["kind"] == kind).cloned().collect()
    }

    /// The one waiting item of a kind, in full.
    #[track_caller]
    pub fn item(&self, kind: &str) -> Value {
        let items = self.inbox(kind);
        assert_eq!(items.len(), 1, "{:#}", self.json(&["review"]));
        self.json(&["review", &text(&items[0]["id"])])
    }

    #[track_caller]
    pub fn approve(&self, item: &Value) -> String {
        self.ok(&["approve", &text(&item["id"])])
    }

    /// The states of a procedure's runs.
    pub fn runs(&self, name: &str) -> Vec<String> {
        let tasks = self.json(&["tasks"]);
        let runs =
            tasks.as_array().unwrap().iter().filter(|task| task["kind"] == "episodic" && task["procedure"] == name);
        runs.map(|task| text(&task["state"])).collect()
    }

    #[track_caller]
    pub fn wait_for_runs(&self, name: &str, states: &[&str]) {
        let has_ended = |state: &String| ["done", "failed", "cancelled"].contains(&&**state);
        let runs = wait_for("runs", || {
            Some(self.runs(name))
                .filter(|runs| runs == states || (runs.len() >= states.len() && runs.iter().all(has_ended)))
        });
        assert_eq!(runs, states, "{}", self.ok(&["tasks"]));
    }

    pub fn wait_until_idle(&self) {
        wait_until("all tasks to end", || {
            !column(&self.json(&["tasks"]), "state").iter().any(|state| state == "queued" || state == "running")
        });
    }

    pub fn signals(&self, kind: &str) -> Vec<Value> {
        self.json(&["signals"]).as_array().unwrap().iter().filter(|row| row["kind"] == kind).cloned().collect()
    }

    /// How many signals of a kind there have been.
    pub fn count(&self, kind: &str) -> u64 {
        self.signals(kind).iter().map(|row| row["count"].as_u64().unwrap()).sum()
    }

    pub fn emit(&self, lines: &[String]) {
        self.write("emitted", &lines.join("\n"));
        self.sh("$DAYLILY emit < emitted");
    }

    /// A signal with no text.
    pub fn emit_one(&self, kind: &str, subject: &str) {
        self.emit(&[json!({"kind": kind, "subject": subject}).to_string()]);
    }

    /// One point a minute, counted from the start of 1 March 2027.
    pub fn emit_points(&self, series: &str, minutes: Range<i64>, value: impl Fn(i64) -> i64) {
        let start: Timestamp = "2027-03-01T00:00:00Z".parse().unwrap();
        let point = |minute| {
            let time = start + SignedDuration::from_mins(minute);
            json!({"kind": "metric.sample", "subject": series, "value": value(minute), "time": time}).to_string()
        };
        self.emit(&minutes.map(point).collect::<Vec<_>>());
    }

    pub fn notices(&self) -> Vec<String> {
        column(&self.json(&["notices"]), "text")
    }

    pub fn store(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path("daylily/state/daylily.db")).unwrap()
    }

    /// The one number that a query of the store gives.
    pub fn number(&self, sql: &str) -> i64 {
        self.store().query_one(sql, [], |row| row.get(0)).unwrap()
    }
}
