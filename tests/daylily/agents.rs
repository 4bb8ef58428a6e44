//! Other agents as clients, through `daylily mcp`.

use std::{
    io::{BufRead, BufReader, Lines, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use serde_json::{Value, json};

use crate::support::*;

const TOOLS: [&str; 8] = [
    "get_preferences",
    "list_incidents",
    "get_task",
    "rerun_case",
    "try_patch",
    "submit_patch",
    "propose_procedure",
    "suggest_preference",
];
const SETTINGS: &str = "[grants]\nwrite = ['~/books']";
const COMMAS: &str = r#"IFS=, read -r payee amount < "$DAYLILY_FILE"
test -n "$amount" || { echo "$payee"; echo "no amount" >&2; exit 1; }
echo "$payee=$amount" >> ~/books/ledger
"#;

fn splitting_at(separators: &str) -> String {
    COMMAS.replace("IFS=,", &format!("IFS='{separators}'"))
}

/// `bank` has worked once, and failed since the separator changed to one that no adapter knows.
fn with_incident(script: &str) -> World {
    let world = World::new();
    world.write("books/ledger", "");
    world.install("bank", script.trim_end(), SETTINGS);
    world.run_on("done", "bank", "1.csv", "bakery,3\n");
    world.run_on("failed", "bank", "2.csv", "grocer^5\n");
    world.run_on("failed", "bank", "3.csv", "florist^7\ntoken=S3CR3T\n");
    world.run_on("failed", "bank", "4.csv", "cobbler^9\ntoken=S3CR3T\n");
    world
}

fn patch(path: &str, content: &str) -> Value {
    json!({"procedure": "bank", "write": [{"path": path, "content": content}]})
}

fn with(mut arguments: Value, name: &str, value: impl Into<Value>) -> Value {
    arguments[name] = value.into();
    arguments
}

fn submission(script: &str) -> Value {
    with(patch("main.sh", script), "reason", "The bank now\nuses carets.")
}

struct Agent {
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
    /// `None` if the official client does the talking.
    next_id: Option<u32>,
    tools: Value,
}

impl Agent {
    fn spawn(command: &mut Command, next_id: Option<u32>) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, output, next_id, tools: Value::Null }
    }

    /// It speaks JSON-RPC itself.
    fn raw(world: &World) -> Self {
        let mut agent = Self::spawn(&mut world.command(&["mcp"]), Some(0));
        let client = json!({"name": "tester", "version": "1"});
        agent.request("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}));
        assert_eq!(agent.receive()["result"]["serverInfo"]["name"], "daylily");
        agent.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        agent.request("tools/list", json!({}));
        agent.tools = agent.receive()["result"]["tools"].take();
        agent
    }

    fn official(world: &World, python: &std::ffi::OsStr, mode: &str) -> Self {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/daylily/mcp_client.py");
        let mut agent = Self::spawn(world.program(python).args([script, mode]), None);
        agent.tools = agent.receive()["tools"].take();
        agent
    }

    fn send(&mut self, message: Value) {
        self.child.stdin.as_ref().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    fn request(&mut self, method: &str, params: Value) {
        self.next_id = self.next_id.map(|id| id + 1);
        self.send(match self.next_id {
            Some(id) => json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}),
            None => params,
        });
    }

    /// Every line must be the answer to the latest request.
    fn receive(&mut self) -> Value {
        let message: Value = serde_json::from_str(&self.output.next().unwrap().unwrap()).unwrap();
        assert_eq!(message["id"], json!(self.next_id), "{message}");
        message
    }

    fn begin(&mut self, tool: &str, arguments: Value) {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}));
    }

    fn finish(&mut self) -> Result<Value, String> {
        let mut message = self.receive();
        let mut result = if self.next_id.is_some() { message["result"].take() } else { message };
        match result["isError"].as_bool() {
            Some(true) => Err(text(&result["content"][0]["text"])),
            Some(false) => Ok(result["structuredContent"].take()),
            None => panic!("no result of a tool: {result}"),
        }
    }

    #[track_caller]
    fn ok(&mut self, tool: &str, arguments: Value) -> Value {
        self.begin(tool, arguments);
        self.finish().unwrap()
    }

    #[track_caller]
    fn fails(&mut self, tool: &str, arguments: Value, cause: &str) {
        self.begin(tool, arguments);
        assert_mentions(self.finish().unwrap_err(), cause);
    }

    fn task(&mut self) -> Value {
        let incidents = self.ok("list_incidents", json!({}));
        self.ok("get_task", json!({"incident": incidents["incidents"][0]["id"]}))
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let status = self.child.wait().unwrap();
        assert!(status.success() || std::thread::panicking(), "{status}");
    }
}

fn repair(world: &World, mut agent: Agent) {
    assert_eq!(column(&agent.tools, "name"), TOOLS);
    let is_read_only = |tool: &Value| tool["annotations"]["readOnlyHint"] == true;
    assert_eq!(
        agent.tools.as_array().unwrap().iter().map(is_read_only).collect::<Vec<_>>(),
        [true, true, true, true, true, false, false, false]
    );

    let task = agent.task();
    assert_eq!((&task["incident"]["procedure"], &task["incident"]["missed_runs"]), (&json!("bank"), &json!(3)));
    assert_mentions(&task["package"]["objective"], "why bank fails");
    assert_eq!(column(&task["procedure"]["files"], "path"), ["procedure.toml", "main.sh"]);
    assert_eq!(task["procedure"]["files"][1]["content"], COMMAS);
    assert_eq!(task["failing_case"]["input"]["content"], "cobbler^9\ntoken=[redacted]\n");
    assert_eq!(task["failing_case"]["stdout"], "cobbler^9\n");
    assert_eq!(task["failing_case"]["stderr"], "no amount\n");
    assert_eq!(task["working_case"]["input"]["content"], "bakery,3\n");
    assert!(!task.to_string().contains("S3CR3T"), "{task:#}");

    let first = agent.ok("try_patch", patch("main.sh", &splitting_at("^")));
    assert_eq!(first["verdict"], "regressed");
    assert_eq!(column(&first["cases"], "outcome"), ["broken", "fixed", "fixed", "fixed"]);
    assert_mentions(&first["cases"][0]["details"], "no amount");
    let both = splitting_at(",^");
    let second = agent.ok("try_patch", with(patch("main.sh", &both), "version", task["procedure"]["version"].clone()));
    assert_eq!(second["verdict"], "passed");
    assert_eq!(column(&second["cases"], "outcome"), ["same", "fixed", "fixed", "fixed"]);
    assert!(world.inbox("procedure").is_empty(), "trying proposes nothing");

    let submitted = agent.ok("submit_patch", submission(&both));
    let item = world.item("procedure");
    assert_eq!((&item["id"], &item["verdict"]), (&submitted["proposal"], &json!("passed")));
    assert_eq!(item["reasons"][0], "The claim of an agent that calls itself \"tester\": The bank now uses carets.");
    assert_eq!(agent.task()["incident"]["repair"], item["id"]);
    assert_eq!(agent.task()["procedure"], task["procedure"]);
    assert_eq!(world.read("daylily/procedures/bank/main.sh"), COMMAS);
    assert_eq!(world.read("books/ledger"), "bakery=3\n");

    world.approve(&item);
    world.wait_until_idle();
    assert_eq!(world.read("books/ledger"), "bakery=3\ngrocer=5\nflorist=7\ncobbler=9\n");
    assert_eq!(world.read("daylily/procedures/bank/main.sh"), both);
    assert_eq!(agent.ok("list_incidents", json!({})), json!({"incidents": []}));

    agent.ok("suggest_preference", json!({"text": "I prefer ISO dates"}));
    world.ok(&["consolidate"]);
    assert_eq!(agent.ok("get_preferences", json!({})), json!({"preferences": []}));
    world.approve(&world.item("preference"));
    assert_eq!(column(&agent.ok("get_preferences", json!({}))["preferences"], "text"), ["I prefer ISO dates"]);
}

#[test]
fn the_official_client_repairs_a_procedure() {
    let Some(python) = std::env::var_os("DAYLILY_TEST_PYTHON") else {
        assert!(std::env::var_os("CI").is_none(), "DAYLILY_TEST_PYTHON must name a Python that has the mcp package");
        return eprintln!("skipped: DAYLILY_TEST_PYTHON is not set");
    };
    for (mode, has_daemon) in [("auto", true), ("legacy", false)] {
        let world = with_incident(COMMAS);
        let _daemon = has_daemon.then(|| world.start());
        repair(&world, Agent::official(&world, &python, mode));
    }
}

#[test]
fn plain_json_rpc_repairs_a_procedure_and_the_home_is_free_between_calls() {
    let world = with_incident(COMMAS);
    let mut agent = Agent::raw(&world);
    agent.begin("approve", json!({"id": "p1"}));
    assert_mentions(&agent.receive()["error"]["message"], "there is no such tool");
    agent.task();
    let _daemon = world.start();
    repair(&world, agent);
}

#[test]
fn a_bad_call_is_told_its_cause() {
    let world = with_incident(COMMAS);
    let mut agent = Agent::raw(&world);
    let delete = |path| json!({"procedure": "bank", "delete": [path]});
    for (arguments, cause) in [
        (patch("../other/main.sh", ""), "relative to the procedure's folder"),
        (patch(&world.shown("books/ledger"), ""), "relative to the procedure's folder"),
        (patch(".git/config", ""), "no part of a procedure"),
        (patch("a\nb", ""), "control character"),
        (patch("main.sh/inner", ""), "cannot both be files"),
        (patch("big", &"x".repeat((1 << 20) + 1)), "at most 50 files and 1"),
        (patch("main.sh", COMMAS), "changes nothing"),
        (patch("procedure.toml", "run = 1"), "procedure.toml:1"),
        (patch("procedure.toml", "run = 'touch ~/ran'\nsandbox = false"), "cannot set sandbox = false"),
        (with(patch("main.sh", ""), "delete", json!(["main.sh"])), "named twice"),
        (with(patch("main.sh", ""), "version", 7), "version 1 is live"),
        (with(patch("main.sh", ""), "procedure", "other"), "no procedure other"),
        (with(patch("main.sh", ""), "files", 1), "unknown field `files`"),
        (delete("absent"), "no such file"),
        (delete("procedure.toml"), "procedure.toml"),
    ] {
        agent.fails("try_patch", arguments.clone(), cause);
        agent.fails("submit_patch", with(arguments, "reason", "why not"), cause);
    }
    agent.fails("submit_patch", with(submission("true"), "reason", " "), "a reason holds");
    agent.fails("get_task", json!({"incident": "i99"}), "there is no i99");
    assert!(!world.has("ran") && world.inbox("procedure").is_empty());

    world.ok(&["halt"]);
    agent.fails("try_patch", patch("main.sh", "true"), "halted");
    agent.fails("submit_patch", submission("true"), "halted");
    assert_eq!(agent.task()["procedure"]["version"], 1);
}

#[test]
fn a_patch_with_wider_grants_learns_only_outcomes() {
    let world = with_incident(COMMAS);
    world.write("diary/today", "dear diary\n");
    let mut agent = Agent::raw(&world);
    for grant in ["read = ['~/diary']".to_owned(), format!("[env]\nPATH = '/usr/bin:/bin:{}'", world.shown("diary"))] {
        let manifest = format!("run = 'cat {}'\n{SETTINGS}\n{grant}", world.shown("diary/today"));
        let wider = patch("procedure.toml", &manifest);
        let (tried, submitted) =
            (agent.ok("try_patch", wider.clone()), agent.ok("submit_patch", with(wider, "reason", "It needs this.")));
        for report in [&tried, &submitted] {
            assert_eq!(column(&report["cases"], "outcome"), ["changed", "fixed", "fixed", "fixed"]);
            assert_eq!(column(&report["cases"], "details"), ["[]"; 4]);
            assert_mentions(&report["wider_grants"][0], "reads");
        }
        assert_mentions(world.json(&["review", &text(&submitted["proposal"])]), "dear diary");
    }
    assert!(!agent.task().to_string().contains("dear diary"));
}

#[test]
fn what_was_recorded_before_a_path_was_forbidden_is_withheld() {
    let world = with_incident(COMMAS);
    let mut agent = Agent::raw(&world);
    world.append("daylily/preferences.md", "\n- Never touch ~/in/1.csv\n");
    let task = agent.task();
    assert!(task["working_case"].is_null() && !task.to_string().contains("bakery"), "{task:#}");
    let tried = agent.ok("try_patch", patch("main.sh", "cat \"$DAYLILY_FILE\" || true"));
    assert!(!tried.to_string().contains("bakery") && tried.to_string().contains("grocer"), "{tried:#}");

    world.append("daylily/preferences.md", "- Never touch ~/in\n");
    let incident = agent.ok("list_incidents", json!({}))["incidents"][0].take();
    assert_mentions(&incident["summary"], "withheld");
    agent.fails("get_task", json!({"incident": incident["id"]}), "never to touch");
}

#[test]
fn a_task_is_bounded_and_leaves_out_links_to_protected_files() {
    let world = with_incident(COMMAS);
    world.write(".netrc", "machine example.com login me\n");
    world.write("daylily/procedures/bank/data", &"x".repeat(65 << 10));
    world.sh("ln -s ~/.netrc daylily/procedures/bank/login");
    world.install("bank", "head -c 20000 /dev/zero | tr '\\0' y; echo end; false", SETTINGS);
    for file in ["5.csv", "6.csv", "7.csv"] {
        world.run_on("failed", "bank", file, &"é".repeat(20_000));
    }
    let mut agent = Agent::raw(&world);
    let task = agent.task();
    assert_eq!(column(&task["procedure"]["files"], "content")[2..], ["null", "null"]);
    assert_eq!(text(&task["failing_case"]["input"]["content"]), "é".repeat(4096));
    assert_eq!(task["failing_case"]["input"]["note"], "only the start of its 40000 bytes");
    assert_eq!(text(&task["failing_case"]["stdout"]), format!("…{}end\n", "y".repeat(4092)));
    assert_mentions(&agent.ok("try_patch", patch("main.sh", "cat login"))["withheld"], "protected");
}

#[test]
fn a_redacted_line_gets_its_secret_back() {
    let script = format!("token=first\ntoken=second\n{COMMAS}");
    let world = with_incident(&script);
    let mut agent = Agent::raw(&world);
    let shown = text(&agent.task()["procedure"]["files"][1]["content"]);
    assert_eq!(shown, format!("token=[redacted]\ntoken=[redacted]\n{COMMAS}"));
    agent.fails("try_patch", patch("main.sh", &format!("export {shown}")), "line 1 of main.sh holds [redacted]");
    agent.fails("try_patch", patch("main.sh", "token=[redacted]\n"), "keep all of them or none");
    agent.ok("submit_patch", submission(&shown.replace("IFS=,", "IFS=',;'")));
    world.approve(&world.item("procedure"));
    assert_eq!(world.read("daylily/procedures/bank/main.sh"), script.replace("IFS=,", "IFS=',;'"));
}

#[test]
fn proposals_are_few_and_a_rejected_one_stays_rejected() {
    let world = World::new();
    world.install("bank", "true", "");
    let mut agent = Agent::raw(&world);
    let mut submit = |script| agent.ok("submit_patch", submission(script))["proposal"].take();
    let ids = ["echo 1", "echo 2", "echo 3", "echo 1"].map(&mut submit);
    assert_eq!(ids[0], ids[3]);
    agent.fails("submit_patch", submission("echo 4"), "3 proposals for bank wait");
    world.ok(&["reject", &text(&ids[0])]);
    agent.fails("submit_patch", submission("echo 1"), "has rejected");
    agent.ok("submit_patch", submission("echo 4"));
}

#[test]
fn a_replay_outlasts_a_sweep_but_not_a_new_live_version() {
    let world = World::new();
    world.install("bank", "true", "timeout = '5m'");
    world.run("done", &["bank"]);
    let _daemon = world.start();
    let mut agent = Agent::raw(&world);
    let mut meanwhile = |event: &dyn Fn()| {
        let seconds = unique_sleep();
        agent.begin("submit_patch", submission(&format!("sleep {seconds} || true")));
        let sleeper = wait_for("the replay", || sleeper(&seconds));
        event();
        wake(sleeper);
        agent.finish()
    };
    let submitted = meanwhile(&|| drop(world.ok(&["consolidate"]))).unwrap();
    assert_mentions(&world.json(&["review", &text(&submitted["proposal"])])["diff"], "+sleep 300.");
    let refusal = meanwhile(&|| world.install("bank", ": mended", "timeout = '5m'")).unwrap_err();
    assert_mentions(refusal, "changed during the replay");
    assert!(world.inbox("procedure").is_empty());
}

#[test]
fn an_agents_replays_take_turns_and_hold_up_no_other_call() {
    let (world, seconds) = (World::new(), unique_sleep());
    world.install("bank", "true", "timeout = '5m'");
    world.run("done", &["bank"]);
    let _daemon = world.start();
    let mut agent = Agent::raw(&world);
    agent.begin("try_patch", patch("main.sh", &format!("sleep {seconds} || true")));
    let sleeper = wait_for("the replay", || sleeper(&seconds));
    // This one is refused as soon as it has its turn, so out of turn its answer would be the next.
    agent.begin("try_patch", patch("main.sh", "true\n"));
    (0..2).for_each(|_| _ = agent.ok("list_incidents", json!({})));
    wake(sleeper);
    assert_mentions(agent.output.by_ref().take(2).map(Result::unwrap).collect::<String>(), "changes nothing");
}

#[test]
fn a_new_procedure_is_tried_and_waits_and_its_author_sees_nothing_of_the_trial() {
    let world = World::new();
    world.write("notes/a", "dear diary");
    let mut agent = Agent::raw(&world);
    let new = |name: &str, manifest: &str| json!({"name": name, "files": [{"path": "procedure.toml", "content": manifest}], "reason": "It copies."});
    let copying = "run = 'cat ~/notes/a | tee ~/notes/b'\ngrants.write = ['~/notes']";
    assert_eq!(agent.ok("propose_procedure", new("copy", "run = 'false'"))["trial_succeeded"], false);
    assert_eq!(agent.ok("propose_procedure", new("copy", copying)), json!({"proposal": "p2", "trial_succeeded": true}));
    let item = world.item("procedure");
    assert_mentions(&item["reasons"], "It would create ~/notes/b");
    assert!(!world.has("notes/b") && !world.has("daylily/procedures/copy"));

    agent.fails("propose_procedure", new("free", "run = 'true'\nsandbox = false"), "sandbox = false");
    let fetching = "run = 'true'\nsecrets.A = { command = 'touch ~/ran; echo a' }";
    agent.fails("propose_procedure", new("keys", fetching), "only the user can add secrets");
    world.approve(&item);
    world.run("done", &["copy"]);
    assert_eq!((world.read("notes/b"), world.has("ran")), ("dear diary".into(), false));
    agent.fails("propose_procedure", new("copy", copying), "choose another name");
}

#[test]
fn an_agent_sees_the_requests_and_the_broken_expectations_and_can_rerun_a_case() {
    if lacks(&["curl"]) {
        return;
    }
    let world = crate::repairs::impatient(World::new());
    let server = Server::start(|request| match request.contains("day=9") {
        true => http(200, "", r#"{"error": "rates have moved to /v2", "session_token": "ab12S3CR3Tcd34"}"#),
        false => http(200, "", r#"{"base": "EUR", "rate": 1.08, "source": "bank"}"#),
    });
    let fetch =
        format!("curl -sS -u ada:$(echo s3cr3t | tr a-z A-Z) localhost:{}/rates?day=$(cat $DAYLILY_FILE)", server.port);
    world.install(
        "bank",
        &format!("{fetch} | grep -o 'rate\": [0-9.]*'"),
        &format!("[grants]\nhosts = ['localhost:{}']", server.port),
    );
    (1..=8).for_each(|day| _ = world.run_on("done", "bank", "day", &day.to_string()));
    world.run_on("failed", "bank", "day", "9");

    let mut agent = Agent::raw(&world);
    let task = agent.ok("get_task", json!({"incident": "i1"}));
    let (failed, worked) = (&task["failing_case"], &task["working_case"]);
    assert_eq!(failed["requests"][0]["request"]["line"], format!("GET http://localhost:{}/rates?day=9", server.port));
    assert_mentions(&failed["requests"][0]["answer"]["body"], "moved to /v2");
    assert_mentions(&worked["requests"][0]["answer"]["body"], "1.08");
    assert_mentions(&failed["broken_expectations"], "rate");
    assert!(!task.to_string().contains("S3CR3T"), "{task:#}");

    assert_eq!(agent.ok("rerun_case", json!({"procedure": "bank"}))["outcome"], "still_failing");
    let printing = agent.ok("rerun_case", with(patch("main.sh", &fetch), "case", "t1"));
    assert_eq!(printing["outcome"], "changed");
    assert_mentions(&printing["run"]["stdout"], "EUR");
    let moved = agent.ok("rerun_case", patch("main.sh", &fetch.replace("/rates", "/v2/rates")));
    assert_mentions(&moved["run"]["requests"][0]["answer"]["line"], "not sent");
    let wider = agent.ok("rerun_case", patch("procedure.toml", "run = 'ls ~'\n[grants]\nread = ['~']"));
    assert_eq!((&wider["run"], &wider["details"]), (&Value::Null, &json!([])));
    agent.fails("rerun_case", json!({"procedure": "bank", "case": "t99"}), "no such case");
    assert_eq!(server.received().len(), 9);
}
