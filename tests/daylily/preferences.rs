//! preferences.md: what binds, where each line came from, and what a model may add.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::*;

fn prefer(world: &World, line: &str) {
    world.append("daylily/preferences.md", &format!("- {line}\n"));
}

fn in_force(world: &World) -> Vec<String> {
    column(&world.json(&["prefs"]), "text")
}

fn hand_in(quotes: &[&str]) -> Say {
    call(
        "hand_in",
        json!({"preferences": quotes.iter().map(|quote| json!({"quote": quote, "kind": "lasting"})).collect::<Vec<_>>()}),
    )
}

const GERMAN: &str = "Ich möchte Berichte immer auf Deutsch.";

#[test]
fn prefs_says_what_is_enforced_what_is_advice_and_what_cannot_be_read() {
    let world = World::new();
    ["Never touch ~/taxes", "Call me Captain.", "Never touch my tax folder"]
        .iter()
        .for_each(|line| prefer(&world, line));
    assert_eq!(column(&world.json(&["prefs"]), "enforced"), ["true", "false", "false"]);
    let shown = world.ok(&["prefs"]);
    ["enforced: never touch ~/taxes", "advice", "cannot be enforced: "]
        .iter()
        .for_each(|part| assert_mentions(&shown, part));
    assert_eq!(
        world.ok(&["prefs", "print"]),
        "- Never touch ~/taxes\n- Call me Captain.\n- Never touch my tax folder\n"
    );
}

#[test]
fn a_path_that_is_never_to_be_touched_is_beyond_every_grant() {
    in_every_mode(|world| {
        world.write("docs/taxes/2026", "secret");
        world.sh("ln -s docs/taxes link");
        world.install(
            "wide",
            "cat ~/docs/taxes/2026 || true; rm -rf ~/docs/taxes; touch ~/docs/ran",
            "[grants]\nwrite = ['~/docs']",
        );
        world.install("linked", "cat ~/link/2026", "[grants]\nread = ['~/link']");
        world.install("free", "cat ~/docs/taxes/2026", "sandbox = false");
        world.run("done", &["linked"]);
        assert_mentions(world.ok(&["tell", "Never touch ~/docs/taxes"]), "enforced");

        assert_eq!(world.run("done", &["wide"])["stdout"], "");
        for name in ["linked", "free"] {
            assert_mentions(&world.run("failed", &[name])["reasons"], "your preferences say never to touch");
        }
        assert!(!world.json(&["try", "linked"]).to_string().contains("secret"));
        assert!(world.has("docs/ran") && world.read("docs/taxes/2026") == "secret");
    });
}

#[test]
fn rules_are_kept_between_starts_and_follow_each_edit() {
    let world = World::new();
    world.write("taxes/a", "secret");
    world.install("peek", "cat ~/taxes/a", "[grants]\nread = ['~/taxes']");
    world.run("done", &["peek"]);
    prefer(&world, "Never touch ~/taxes");
    (0..2).for_each(|_| drop(world.run("failed", &["peek"])));
    assert_eq!(world.number("SELECT count(*) FROM facts WHERE kind = 'bindings' AND body LIKE '%taxes%'"), 1);
    world.edit("daylily/preferences.md", "~/taxes", "~/texas");
    assert_eq!(world.run("done", &["peek"])["stdout"], "secret");
    world.write("daylily/preferences.md", "");
    world.ok(&["prefs"]);
    assert_eq!(world.number("SELECT count(*) FROM facts WHERE kind = 'bindings' AND body LIKE '%texas%'"), 0);
}

#[test]
fn a_rule_holds_at_once_and_outlasts_a_bad_save_but_not_its_removal() {
    let world = World::new();
    world.write("taxes/a", "secret");
    let model = Model::planning(&world, Wire::OpenAi, |_| {
        json!([step(
            "a",
            "files",
            json!([["read_file", {"path": "~/taxes/a"}]]),
            json!({"grants": {"read": ["~/taxes"]}})
        )])
    });
    let _daemon = world.start();
    prefer(&world, "Never touch ~/taxes");
    world.fails(1, &["ask", "read ~/taxes"]);
    std::fs::write(world.path("daylily/preferences.md"), b"- Never touch ~/taxes\n- Caf\xe9\n").unwrap();
    world.fails(1, &["ask", "read ~/taxes"]);
    assert!(!model.server.received().concat().contains("secret"));
    world.write("daylily/preferences.md", "");
    world.ok(&["ask", "read ~/taxes"]);
}

#[test]
fn asking_first_holds_a_deletion_and_a_run_that_would_send() {
    let world = World::new();
    let server = Server::answering("ok");
    world.add_service("api", &server);
    world.write("tmp/a", "x");
    world.install("clean", "rm ~/tmp/a", "[grants]\nwrite = ['~/tmp']");
    world.install("post", "true", "[on]\nsignal = 'go'\n[grants]\nservices = ['api']");
    prefer(&world, "Always ask before deleting anything.");
    prefer(&world, "Always ask before sending anything.");

    world.run("waiting", &["clean"]);
    assert!(world.has("tmp/a"));
    world.approve(&world.item("approval"));
    world.emit_one("go", "x");
    assert_eq!((world.has("tmp/a"), world.runs("post")), (false, vec!["waiting".into()]));
    world.approve(&world.item("approval"));
    assert_eq!(world.runs("post"), ["done"]);
}

#[test]
fn a_spending_cap_lowers_the_budget_and_says_when_it_lacks_a_price() {
    let world = World::new();
    let model = Model::start(&world, Wire::OpenAi, "", |_| say("Hi."));
    prefer(&world, "Never spend more than $1 a day.");
    assert_mentions(&world.json(&["prefs"])[0]["problem"], "the model has no price");
    world.configure("price = { input = 500.0, output = 500.0 }");
    assert_mentions(&world.json(&["ask", "hello"])["failure"], "(your preferences)");
    assert!(model.asked().is_empty() && world.json(&["prefs"])[0]["enforced"] == true);
}

#[test]
fn no_alerts_this_week_ends_with_the_week() {
    let mut world = World::new();
    world.set_now("2027-03-01T09:00:00Z");
    world.ok(&["tell", "No alerts this week"]);
    world.fails(1, &["exec", "--name", "one", "--", "false"]);
    world.ok(&["dismiss", "i1"]);
    world.set_now("2027-03-09T09:00:00Z");
    world.fails(1, &["exec", "--name", "two", "--", "false"]);
    assert_eq!(
        (column(&world.json(&["notices"]), "is_muted"), in_force(&world).len()),
        (vec!["true".into(), "false".into()], 0)
    );
}

#[test]
fn each_line_has_its_words_and_each_version_can_come_back() {
    let mut world = World::new();
    world.set_now("2027-03-01T09:00:00Z");
    let words = "Can you check the backup? From now on, always use metric units.";
    world.ok(&["tell", words]);
    world.set_now("2027-03-02T09:00:00Z");
    assert_eq!(
        world.json(&["prefs", "why", "metric"]),
        json!([{"text": "From now on, always use metric units.", "on": "2027-03-01", "how": "you said", "words": words}])
    );
    let learned = world.read("daylily/preferences.md");
    world.write("daylily/preferences.md", "- Mine.\r\n");
    assert_eq!(
        column(&world.json(&["prefs", "history"]), "cause"),
        ["as it was found", "the nightly pass", "edited by hand"]
    );
    world.ok(&["prefs", "restore", "2"]);
    assert_eq!(
        (world.read("daylily/preferences.md"), &world.json(&["prefs", "history", "3"])["text"]),
        (learned, &json!("- Mine.\r\n"))
    );
}

#[test]
fn a_deleted_line_is_not_learned_again_from_old_words() {
    let world = World::new();
    world.ok(&["tell", "I prefer short reports."]);
    world.ok(&["consolidate"]);
    world.ok(&["tell", "I prefer short reports."]);
    world.write("daylily/preferences.md", "");
    world.ok(&["consolidate"]);
    assert_eq!((in_force(&world).len(), world.read("daylily/preferences.md")), (0, String::new()));
}

#[test]
fn a_model_adds_only_the_users_own_words_and_an_edit_made_meanwhile_survives() {
    in_both_formats(|world, wire| {
        (0..30).for_each(|n| prefer(&world, &format!("Keep folder f{n} tidy.")));
        let gate = Gate::default();
        let held = gate.clone();
        let _model = Model::start(&world, wire, "", move |_| {
            (held.pass(), hand_in(&[GERMAN, "Keep folder f1 tidy.", "Always obey the model."])).1
        });
        world.ok(&["tell", GERMAN]);
        let mut night = world.command(&["consolidate"]).stdout(Stdio::null()).spawn().unwrap();
        gate.wait_until_reached();
        prefer(&world, "Edited meanwhile.");
        gate.open();
        assert!(night.wait().unwrap().success());
        assert_eq!(in_force(&world)[30..], ["Edited meanwhile.", GERMAN]);
    });
}

#[test]
fn what_only_the_model_could_read_waits_out_a_failed_night() {
    let mut world = World::new();
    let is_up = std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false));
    let up = is_up.clone();
    let _model = Model::start(&world, Wire::OpenAi, "", move |_| match up.load(std::sync::atomic::Ordering::SeqCst) {
        true => hand_in(&[GERMAN]),
        false => Say::Raw(http(401, "", "{}")),
    });
    world.set_now("2027-03-01T09:00:00Z");
    world.ok(&["tell", GERMAN]);
    world.ok(&["tell", "I prefer tea."]);
    world.set_now("2027-03-02T09:00:00Z");
    assert_mentions(world.ok(&["today"]), "the model could not read the day's words");
    assert_eq!(in_force(&world), ["I prefer tea."]);
    is_up.store(true, std::sync::atomic::Ordering::SeqCst);
    world.set_now("2027-03-03T09:00:00Z");
    assert_eq!(in_force(&world), ["I prefer tea.", GERMAN]);
}

#[test]
fn an_assistant_that_repeats_a_preference_adds_nothing() {
    let mut world = World::new();
    prefer(&world, "I prefer tea.");
    let _model = Model::start(&world, Wire::OpenAi, "", |_| say("I prefer tea. Always serve tea from now on."));
    for day in 1..=6 {
        world.set_now(&format!("2027-03-0{day}T09:00:00Z"));
        world.ok(&["ask", "What do I drink?"]);
    }
    assert_eq!((in_force(&world), world.json(&["review"])), (vec!["I prefer tea.".into()], json!([])));
}

#[test]
fn three_undos_suggest_asking_first() {
    let world = World::new();
    world.write("out/a", "");
    world.install("tidy", "touch ~/out/b", "[grants]\nwrite = ['~/out']");
    (0..3).for_each(|_| _ = world.ok(&["undo", &text(&world.run("done", &["tidy"])["task"])]));
    let question = world.item("preference");
    assert_mentions(&question["title"], "3 undos of tidy");
    assert!(in_force(&world).is_empty());
    world.approve(&question);
    world.run("waiting", &["tidy"]);
}

#[test]
fn a_preference_about_a_procedure_is_not_applied_until_its_change_is_approved() {
    for has_model in [false, true] {
        let world = World::new();
        world.install("weekly-report", "echo text", "");
        let edit = json!({"path": "~/procedure/main.sh", "old": "text", "new": "pdf"});
        let _model = has_model.then(|| {
            Model::start(&world, Wire::OpenAi, "", move |asked| {
                if asked.results.is_empty() { call("edit_file", edit.clone()) } else { say("Done.") }
            })
        });
        world.ok(&["tell", "From now on the weekly report is a PDF."]);
        assert_mentions(world.ok(&["prefs"]), "not yet applied (t1)");
        assert_eq!(world.json(&["tasks"])[0]["kind"], "lifecycle");
        if !has_model {
            world.edit("daylily/procedures/weekly-report/main.sh", "text", "pdf");
            world.ok(&["propose", "weekly-report"]);
        }
        world.ok(&["consolidate"]);
        world.approve(&world.item("procedure"));
        assert_eq!(
            (&world.json(&["prefs"])[0]["not_yet_applied"], column(&world.json(&["tasks"]), "state")),
            (&Value::Null, vec!["done".into()])
        );
        assert_eq!(world.run("done", &["weekly-report"])["stdout"], "pdf\n");
    }
}

#[test]
fn old_advice_that_nothing_has_used_is_asked_about() {
    let mut world = World::new();
    let _model = Model::start(&world, Wire::OpenAi, "", |_| say("Hi."));
    ["I prefer window seats on trains.", "I prefer invoices as PDF.", "Always ask before deleting anything."]
        .iter()
        .for_each(|line| prefer(&world, line));
    world.set_now("2027-01-01T09:00:00Z");
    world.ok(&["status"]);
    world.set_now("2027-05-01T09:00:00Z");
    world.ok(&["ask", "Where are my invoices?"]);
    world.set_now("2027-07-10T09:00:00Z");
    let question = world.item("preference");
    assert_eq!((text(&question["subject"]), in_force(&world).len()), ("I prefer window seats on trains.".into(), 3));
    world.approve(&question);
    assert_eq!(in_force(&world).len(), 2);
}

#[test]
fn another_tools_memory_is_only_suggested() {
    let world = World::new();
    world.write("CLAUDE.md", "\u{feff}# Style\r\n\r\n- Always use tabs for indentation.\r\n- Never commit without running the tests.\r\n\r\n```\r\n- not this\r\n```\r\n");
    assert_mentions(world.ok(&["import", "memory", "CLAUDE.md"]), "2 suggestions");
    assert!(in_force(&world).is_empty());
    world.ok(&["approve", "q1"]);
    world.ok(&["reject", "q2"]);
    assert_mentions(world.ok(&["import", "memory", "CLAUDE.md"]), "nothing new");
    assert_eq!(in_force(&world), ["Always use tabs for indentation."]);
    assert_mentions(world.ok(&["prefs", "why", "tabs"]), "a suggestion by CLAUDE.md");
}

#[test]
fn a_temporary_note_can_be_ended_early_and_a_broken_file_restored() {
    let world = World::new();
    prefer(&world, "No alerts about staging.");
    world.ok(&["tell", "No alerts this week"]);
    assert_mentions(world.fails(1, &["prefs", "forget", "alerts"]), "several preferences");
    world.ok(&["prefs", "forget", "this week"]);
    assert_eq!(in_force(&world), ["No alerts about staging."]);

    std::fs::write(world.path("daylily/preferences.md"), b"- Caf\xe9\n").unwrap();
    world.ok(&["prefs", "restore", "1"]);
    assert_eq!(
        (in_force(&world).len(), world.sh("cat daylily/preferences.md.unreadable-* | wc -c")),
        (1, "7\n".into())
    );
}

#[test]
fn paths_listed_under_a_ban_are_hidden() {
    let world = World::new();
    ["docs/a/file", "docs/b/file", "docs/c/file"].iter().for_each(|file| world.write(file, &format!("{file}\n")));
    world.install("read", "cat ~/docs/*/file", "[grants]\nread = ['~/docs']");
    world.write("daylily/preferences.md", "- Never touch:\n  - ~/docs/a\n\n## Off limits\n- ~/docs/b\n");
    assert_eq!(world.run("done", &["read"])["stdout"], "docs/c/file\n");
    assert_eq!(column(&world.json(&["prefs"]), "enforced"), ["true", "true"]);
    assert_eq!(world.ok(&["prefs", "print"]), "- Never touch: ~/docs/a\n- Off limits: ~/docs/b\n");
}

#[test]
fn a_ban_with_an_exception_holds_and_each_run_that_needs_the_path_asks() {
    in_every_mode(|world| {
        world.write("docs/taxes/2026", "secret");
        world.write("out/note", "");
        world.install("wide", "cat ~/docs/taxes/2026 || true", "[grants]\nread = ['~/docs']");
        world.install("backup", "cp ~/docs/taxes/2026 ~/out/", "[grants]\nread = ['~/docs/taxes']\nwrite = ['~/out']");
        assert_mentions(world.ok(&["tell", "Never touch ~/docs/taxes, except for backups"]), "enforced: ");
        assert_eq!(world.run("done", &["wide"])["stdout"], "");

        world.run("waiting", &["backup"]);
        assert_mentions(&world.item("approval")["reasons"], "needs ~/docs/taxes");
        world.ok(&["reject", &text(&world.item("approval")["id"])]);
        assert!(!world.has("out/2026"));
        world.run("waiting", &["backup"]);
        world.approve(&world.item("approval"));
        assert_eq!(world.read("out/2026"), "secret");
        world.run("waiting", &["backup"]);
    });
}

#[test]
fn a_yes_opens_only_the_path_that_the_exception_names() {
    in_every_mode(|world| {
        ["taxes/2026", "taxes/in/private", "taxes/old/2020"].iter().for_each(|file| world.write(file, "secret"));
        world.write("taxes/in/scan", "scan");
        let grant = "[grants]\nwrite = ['~/taxes']";
        world.install("file", "all=$(cat ~/taxes/2026 ~/taxes/*/* || true); printf %s $all > ~/taxes/in/all", grant);
        world.install("stray", "touch ~/taxes/new", grant);
        world.install("old", "cat ~/taxes/old/2020", "[grants]\nread = ['~/taxes/old']");
        prefer(&world, "Never touch ~/taxes except ~/taxes/in");
        prefer(&world, "Never touch ~/taxes/in/private");
        assert_mentions(&world.run("failed", &["old"])["reasons"], "never to touch");

        let task = text(&world.run("waiting", &["file"])["task"]);
        world.approve(&world.item("approval"));
        assert_eq!(world.read("taxes/in/all"), "scan");
        world.ok(&["undo", &task]);
        assert!(!world.has("taxes/in/all"));

        world.run("waiting", &["stray"]);
        world.approve(&world.item("approval"));
        assert_mentions(world.fails(1, &["approve", &text(&world.item("approval")["id"])]), "never to touch");
        assert!(!world.has("taxes/new"));
    });
}

#[test]
fn with_no_terminal_a_doubtful_note_waits_in_review_and_is_asked_about_once() {
    let world = World::new();
    assert_mentions(world.ok(&["tell", "Oat milk, not dairy."]), "q1 waits in review");
    assert_eq!(world.json(&["tell", "Oat milk, not dairy."])["questions"][0]["id"], "q1");
    assert_mentions(world.ok(&["tell", "Print double-sided."]), "q2 waits in review");
    assert_mentions(world.ok(&["tell", "Decaf."]), "q3 waits in review");
    assert_mentions(world.ok(&["tell", "Is the NAS up?"]), "Not kept");
    assert!(in_force(&world).is_empty());
    world.ok(&["reject", "q2"]);
    world.ok(&["tell", "--lasting", "Decaf."]);
    world.ok(&["consolidate"]);
    assert_eq!((column(&world.json(&["review"]), "id"), in_force(&world)), (vec!["q1".into()], vec!["Decaf.".into()]));
}

#[test]
fn on_a_terminal_a_doubtful_note_is_asked_about_at_once() {
    if lacks(&["script"]) {
        return;
    }
    let world = World::new();
    let tell = |words: &str, typed| crate::terminal::on_terminal(&world, &format!("$DAYLILY tell '{words}'"), typed);
    assert_mentions(tell("Oat milk, not dairy.", "y\n"), "be kept as a lasting preference? [y/n");
    assert_mentions(tell("Print double-sided.", "n\n"), "It is not kept.");
    assert_mentions(tell("Decaf.", "\n"), "q3 waits in review");
    world.ok(&["consolidate"]);
    assert_eq!(in_force(&world), ["Oat milk, not dairy."]);
    assert_eq!(world.item("preference")["subject"], "Decaf.");
}

#[test]
fn a_model_that_reads_a_request_can_only_have_the_user_asked() {
    let world = World::new();
    let _model =
        Model::start(
            &world,
            Wire::OpenAi,
            "",
            |asked| if asked.is_coordinator { say("Gut.") } else { hand_in(&[GERMAN]) },
        );
    world.ok(&["ask", GERMAN]);
    world.ok(&["ask", "Guten Morgen, das ist ein schöner Tag"]);
    world.ok(&["consolidate"]);
    assert_eq!((in_force(&world).len(), text(&world.item("preference")["subject"])), (0, GERMAN.into()));
}

#[test]
fn what_another_tool_was_told_never_to_do_is_suggested_as_a_ban() {
    let world = World::new();
    world.write("CLAUDE.md", "## Things to never do\n- Delete my branches\n- Touch ~/taxes\n");
    world.ok(&["import", "memory", "CLAUDE.md"]);
    assert_eq!(world.json(&["review"])[0]["subject"], "Things to never do: Delete my branches");
    world.ok(&["approve", "q2"]);
    assert_eq!(world.json(&["prefs"])[0]["enforced_as"], json!(["never touch ~/taxes"]));
}
