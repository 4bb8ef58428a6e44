//! Procedures that a model or a coding agent repairs, writes or follows.

mod changed_site;
mod coding_agent;

use serde_json::json;

use crate::support::*;

#[test]
fn a_repair_whose_first_patch_breaks_an_old_case_is_tried_again() {
    in_both_formats(|world, wire| {
        world.install("sum", "echo $(( $(cut -d, -f2 \"$DAYLILY_FILE\") + 1 ))", "[on]\nsignal = 'never'");
        world.run_on("done", "sum", "old.csv", "a,1");
        let model = Model::start(&world, wire, "", |asked| {
            let split = if asked.said.contains("turned down") {
                "tr @ , < \"$DAYLILY_FILE\" | cut -d, -f2"
            } else {
                "cut -d@ -f2 \"$DAYLILY_FILE\""
            };
            match asked.results.len() {
                0 => call("read_file", json!({"path": "~/input/failed/new.csv"})),
                1 => call(
                    "write_file",
                    json!({"path": "~/procedure/main.sh", "content": format!("echo $(( $({split}) + 1 ))\n")}),
                ),
                _ => say("The separator changed."),
            }
        });
        (0..3).for_each(|_| _ = world.run_on("failed", "sum", "new.csv", "b@2"));
        let repair = world.item("procedure");
        assert_eq!(
            (text(&repair["verdict"]), &column(&repair["cases"], "outcome")[..2]),
            ("passed".into(), &["same".to_owned(), "fixed".into()][..])
        );
        let asked = model.asked();
        assert_eq!((asked.len(), &*asked[1].results[0]), (6, "b@2"));
        assert_mentions(&asked[3].said, "t1 (~/in/old.csv) is broken");
        assert!(world.read("daylily/procedures/sum/main.sh").contains("cut -d, -f2 \""));

        world.approve(&repair);
        assert_eq!(world.run_on("done", "sum", "new.csv", "b@2")["stdout"], "3\n");
    });
}

#[test]
fn a_repairer_that_gets_nowhere_stops_and_waits_while_the_machine_is_busy() {
    let mut world = World::new();
    world.set_now("2027-03-01T09:00:00Z");
    world.edit("daylily/config.toml", "busy_load = 1000", "busy_load = 0");
    world.install("broken", "exit 3", "");
    let model = Model::start(&world, Wire::OpenAi, "", |_| say("Fixed!"));
    (0..3).for_each(|_| _ = world.run("failed", &["broken"]));
    let daemon = world.start();
    assert_eq!((column(&world.json(&["tasks"]), "state").pop().unwrap(), model.asked().len()), ("queued".into(), 0));
    drop(daemon);

    world.set_now("2027-03-01T09:31:00Z");
    let _daemon = world.start();
    world.wait_until_idle();
    assert_mentions(world.ok(&["trace", "t5"]), "failed: no version passed in 4 rounds");
    assert_eq!((model.asked().len(), world.inbox("procedure").len()), (4, 0));
}

#[test]
fn from_now_on_becomes_a_proposed_procedure() {
    let world = World::new();
    let _model = Model::start(&world, Wire::Anthropic, "", |asked| match (asked.is_coordinator, asked.results.len()) {
        (true, 0) => call("write_procedure", json!({"name": "friday", "request": "greet"})),
        (false, 0) => call(
            "write_file",
            json!({"path": "~/procedure/procedure.toml", "content": "run = 'echo hi'\n[on]\ncron = '0 9 * * 5'\n"}),
        ),
        _ => say("Written."),
    });
    assert_mentions(world.ok(&["ask", "from now on, every Friday, greet me"]), "p1 waits in review");
    world.fails(1, &["run", "friday"]);
    world.approve(&world.item("procedure"));
    assert_eq!(world.run("done", &["friday"])["stdout"], "hi\n");
    assert_mentions(world.read("daylily/procedures/friday/procedure.toml"), "0 9 * * 5");
}

#[test]
fn a_skill_is_followed_by_a_model_and_replayed_by_its_effects_once_the_cost_is_approved() {
    let world = World::new();
    let model = Model::start(&world, Wire::OpenAi, "", obey);
    let skill = |note: &str, content: &str| {
        let calls = json!([["write_file", {"path": "~/out/a", "content": content}]]);
        world.write(
            "daylily/procedures/tidy/SKILL.md",
            &format!("---\nname: tidy\ndescription: {note}\n---\n{calls}\n"),
        );
        world.json(&["propose", "tidy"])
    };
    world.write("out/a", "");
    assert_eq!(skill("With no manifest", "1")["verdict"], "untested");
    world.write("daylily/procedures/tidy/procedure.toml", "[grants]\nwrite = ['~/out']");
    world.approve(&skill("First", "1"));
    world.run("done", &["tidy"]);
    assert_eq!(world.read("out/a"), "1");

    for (content, verdict) in [("1", "passed"), ("2", "regressed")] {
        let (calls, proposal) = (model.asked().len(), skill("Reworded", content));
        assert_mentions(world.fails(1, &["approve", &text(&proposal["id"])]), "has not been replayed");
        assert_eq!(model.asked().len(), calls);
        world.approve(&world.item("approval"));
        assert_eq!((text(&world.item("procedure")["verdict"]), world.read("out/a")), (verdict.into(), "1".into()));
    }
}

#[test]
fn a_described_job_is_tried_on_the_real_files_and_then_runs_with_no_model() {
    let world = World::new();
    world.write("notes/a", "mine");
    world.write("diary", "dear diary");
    assert_mentions(world.fails(2, &["new", "back up"]), "needs a model or a coding agent");
    let model = Model::start(&world, Wire::Responses, "", |asked| {
        let (run, more) = match &asked.said {
            said if said.contains("no folder yet") => {
                ("mkdir -p ~/backups; tar -cf ~/backups/notes.tar -C ~ notes", "")
            }
            said if said.contains("turned down") => ("echo no folder yet >&2; false", ""),
            _ => ("cat ~/diary >&2; false", ", '~/diary'"),
        };
        let manifest =
            format!("run = '{run}'\non.cron = '0 9 * * 5'\n[grants]\nread = ['~/notes'{more}]\nwrite = ['~/backups']");
        match asked.results.len() {
            0 => call("write_file", json!({"path": "~/procedure/procedure.toml", "content": manifest})),
            _ => say("It packs the notes."),
        }
    });
    let shown = world.ok(&["new", "Every Friday, pack ~/notes into ~/backups"]);
    for part in ["pack-notes-backups", "tar -cf", "writes ~/backups", "It would create ~/backups/notes.tar"] {
        assert_mentions(&shown, part);
    }
    assert!(!world.has("backups") && !model.server.received().concat().contains("dear diary"));

    world.approve(&world.item("procedure"));
    world.run("done", &["pack-notes-backups"]);
    assert!(world.has("backups/notes.tar") && model.asked().len() == 6);
    assert_mentions(world.fails(1, &["new", "--name", "pack-notes-backups", "again"]), "taken");
}
