//! The page in real Chromium, by keyboard alone.

use std::process::Stdio;

use serde_json::json;

use super::{browser::Browser, emit_spike, url_of};
use crate::support::*;

const MARKUP: &str = "<img src=x onerror=alert(1)>";

#[test]
fn items_are_decided_and_their_text_stays_text_on_a_phone() {
    if lacks(&["chromium"]) {
        return;
    }
    let world = World::new();
    world.write("app.log", "");
    world.write("out/.keep", "");
    world.configure("[[log]]\npath = '~/app.log'");
    let settings = "[on]\nfile = '~/in/*'\nsettle = '1h'\n[grants]\nwrite = ['~/out']";
    world.install("copy", "cp \"$DAYLILY_FILE\" ~/out/", settings);
    let run = text(&world.run_on("done", "copy", MARKUP, "content")["task"]);
    world.append("daylily/procedures/copy/main.sh", &format!("# </div>{MARKUP} \u{202e}{}\n", "w".repeat(300)));
    let edit = text(&world.json(&["propose", "copy"])["id"]);
    world.draft("other", "true", "");
    let other = text(&world.json(&["propose", "other"])["id"]);
    let daemon = world.start();
    world.append("app.log", &format!("ERROR {MARKUP} {}\n", "y".repeat(150)).repeat(10));
    wait_until("the incident", || !world.inbox("incident").is_empty());
    emit_spike(&world);

    let mut browser = Browser::start(&world);
    browser.set_width(390);
    let trace = format!("/tasks/{run}");
    let with_markup = ["/", "/inbox", "/today", "/incidents", "/incidents/i1", "/procedures/copy", &trace];
    for path in with_markup.into_iter().chain(["/incidents/i2", "/procedures", "/tasks", "/preferences"]) {
        browser.open(&url_of(&daemon.url, path));
        assert!(!browser.text().contains("This cannot be shown"), "{path}");
        assert!(!with_markup.contains(&path) || browser.text().contains(MARKUP), "{path}: {}", browser.text());
        assert_eq!(browser.evaluate("document.querySelectorAll('main img').length"), 0, "{path}");
        assert_eq!(browser.evaluate("(it => it.scrollWidth - it.clientWidth)(document.documentElement)"), 0, "{path}");
    }
    let tops = "new Set([...document.querySelectorAll('nav a')].map(link => link.offsetTop)).size";
    assert_eq!(browser.evaluate(tops), 1, "the navigation is one row");
    browser.open(&url_of(&daemon.url, "/today"));
    browser.tab_to("Open i1").enter().wait_for_text("Timeline");

    browser.open(&url_of(&daemon.url, "/inbox"));
    let added = browser.evaluate("document.querySelector('.added').textContent");
    assert_mentions(text(&added), &format!("+# </div>{MARKUP} \\u{{202e}}www"));
    browser.tab_to(&format!("Approve {edit}")).enter().wait_for_text("Version 2 of copy is live.");
    browser.reload();
    assert_mentions(browser.text(), "Version 2 of copy is live.");
    browser.tab_to("Why not?").type_in("too bold").enter().wait_for_text(&format!("Rejected {other}."));
    assert_mentions(&world.json(&["review", &other])["reasons"], "You rejected it: too bold");

    browser.open(&url_of(&daemon.url, "/procedures/copy"));
    browser.tab_to("Roll back…").press_space().tab_to("Roll back").enter();
    assert_mentions(browser.text(), "Version 1 of copy is live again");
    browser.tab_to("Undo…").press_space().tab_to("Undo").enter();
    assert!(browser.text().contains("undone") && !world.has(&format!("out/{MARKUP}")));
}

#[test]
fn today_follows_tasks_and_answers_without_a_reload() {
    if lacks(&["chromium"]) {
        return;
    }
    let (world, gate) = (World::new(), Gate::default());
    let held = gate.clone();
    let answer = move |_: &Asked| (held.pass(), say(&format!("I tidied it all. {MARKUP}"))).1;
    let _model = Model::start(&world, Wire::OpenAi, "timeout = '5m'", answer);
    world.install("slow", &format!("sleep {}", unique_sleep()), "timeout = '5m'");
    let daemon = world.start();
    let mut browser = Browser::start(&world);
    browser.open(&url_of(&daemon.url, "/today"));

    browser.tab_to("Tell or ask").type_in("Is my desk tidy?").tab_to("Ask").enter().wait_for_text("working");
    gate.open();
    browser.wait_for_text("Nothing changed.");
    assert_mentions(browser.text(), &format!("I tidied it all. {MARKUP}"));

    browser.tab_to("Halt everything");
    let mut run = world.command(&["run", "slow"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    browser.wait_for_text("Cancel");
    assert_eq!(browser.focused(), "Halt everything", "an update keeps the keyboard's place");
    browser.tab_to("Cancel").enter().wait_for_text("Cancelled t1.");
    assert_eq!((run.wait().unwrap().code(), world.runs("slow")), (Some(1), vec!["cancelled".to_owned()]));
    browser.tab_to("Halt everything").enter().wait_for_text("Halted.");
    assert!(world.json(&["status"])["halted_since"].is_string());
    browser.tab_to("Resume").enter().wait_for_text("Resumed.");

    daemon.stop();
    browser.wait_for_text("Daylily does not answer");
}

#[test]
fn an_answer_follows_its_task_and_typed_text_is_never_lost() {
    if lacks(&["chromium"]) {
        return;
    }
    let world = World::new();
    ["work/a", "Photos/a"].into_iter().for_each(|file| world.write(file, ""));
    let _model = Model::planning(&world, Wire::OpenAi, |words| {
        let folder = format!("~/{}", words.rsplit(' ').next().unwrap());
        let calls = json!([["write_file", {"path": format!("{folder}/new"), "content": "x"}]]);
        json!([step("write", "files", calls, json!({"grants": {"write": [folder]}}))])
    });
    let daemon = world.start();
    let (mut browser, today) = (Browser::start(&world), url_of(&daemon.url, "/today"));
    let seen = |browser: &mut Browser| text(&browser.evaluate("document.querySelector('.observed')?.innerText"));
    browser.open(&today);
    browser.tab_to("Tell or ask").type_in("Write in work").tab_to("Ask").enter().wait_for_text("decision on a1");
    world.ok(&["halt"]);
    wait_until("the halt", || seen(&mut browser).contains("goes no further until you resume"));
    world.ok(&["resume"]);
    world.ok(&["approve", "a1"]);
    wait_until("the task's end", || seen(&mut browser).contains("t1 done"));
    assert!(seen(&mut browser).contains("create ~/work/new") && !seen(&mut browser).contains("Nothing"));
    world.ok(&["undo", "t1"]);
    browser.wait_for_text("its changes to files were undone");

    browser.tab_to("Tell or ask").type_in("Write in Photos").tab_to("Ask").enter().wait_for_text("decision on a2");
    world.write("daylily/preferences.md", "- Never touch ~/Photos\n");
    browser.tab_to("It waits for your decision").enter();
    assert_mentions(browser.text(), "needs ~/Photos, and you have said to never touch ~/Photos");
    assert!(!browser.text().contains("Approve"));
    assert_mentions(world.fails(1, &["approve", "a2", "--only", "write"]), "never touch");
    browser.tab_to("Reject").enter().open(&today);
    assert_mentions(seen(&mut browser), "t2 cancelled");
    let asked_again = world.command(&["ask", "Now write in Photos"]).output().unwrap();
    assert!(world.inbox("approval").is_empty(), "{asked_again:?}");

    let typed = |browser: &mut Browser| browser.evaluate("document.querySelector('#words').value");
    browser.tab_to("Tell or ask").type_in("Drop the emoji").tab_to("Tell").enter().wait_for_text("Not kept");
    assert_eq!(typed(&mut browser), "Drop the emoji");
    browser.evaluate("document.querySelector('#words').value = ''");
    browser.tab_to("Tell or ask").type_in("Write in peace");
    browser.tab_to("Halt everything").enter();
    assert_eq!(typed(&mut browser), "Write in peace");
    daemon.stop();
    browser.tab_to("Ask").press_space().wait_for_text("Not sent");
    assert_eq!(typed(&mut browser), "Write in peace");
    let _daemon = world.start();
    browser.tab_to("Ask").enter().wait_for_text("No answer");
    assert_eq!(browser.evaluate("document.querySelector('.exchange textarea').value"), "Write in peace");
    browser.open(&today);
    assert_eq!(typed(&mut browser), "Write in peace");

    world.edit("daylily/config.toml", "api = 'openai'", "api = 'opnai'");
    browser.reload();
    assert_mentions(browser.text(), "opnai");
}

#[test]
fn preferences_are_edited_while_their_file_changes() {
    if lacks(&["chromium"]) {
        return;
    }
    let (mut world, file) = (World::new(), "daylily/preferences.md");
    world.set_now("2027-03-10T09:00:00Z");
    world.write(file, "\n# Mine\n\n- I like tea.\n- I walk at noon.\n- I read at night.\n");
    let daemon = world.start();
    let mut browser = Browser::start(&world);
    browser.open(&url_of(&daemon.url, "/preferences"));
    assert_mentions(browser.text(), "you wrote in preferences.md");

    // The cursor starts at the top.
    browser.tab_to("Edit preferences.md").type_in("- First, from the page.");
    world.append(file, "- Last, from the disk.\n");
    browser.tab_to("Save").enter().wait_for_text("Saved.");
    let rest = "# Mine\n\n- I like tea.\n- I walk at noon.\n- I read at night.\n- Last, from the disk.\n";
    assert_eq!(world.read(file), format!("- First, from the page.\n{rest}"));

    for (button, typed, kept) in [
        ("Save with my", "- Mine. ", "- Mine. - First, from the page."),
        ("Save with the disk's", "- Again. ", "- First of two, on the page."),
    ] {
        world.write(file, &format!("- First, from the page.\n{rest}"));
        browser.open(&url_of(&daemon.url, "/preferences"));
        browser.tab_to("Edit preferences.md").type_in(typed);
        let rest = format!("- Never touch ~/Photos\r\n\n{rest}");
        world.write(file, &format!("- First of two, on the page.\n{rest}"));
        browser.tab_to("Save").enter().wait_for_text("nothing was saved");
        let clashes = text(&browser.evaluate("document.querySelector('.clashes tbody').innerText"));
        assert_eq!(clashes.trim(), format!("{typed}- First, from the page.\t- First of two, on the page."));
        browser.tab_to(button).enter().wait_for_text("Saved.");
        assert_eq!(world.read(file), format!("{kept}\n{rest}"));
    }

    let readable = world.read(file);
    for break_it in [format!("rm {file}"), format!("printf -- '- Caf\\351\\n' > {file}")] {
        world.sh(&break_it);
        browser.open(&url_of(&daemon.url, "/today"));
        assert!(browser.text().contains("The brief cannot be shown") && browser.text().contains("Halt everything"));
        browser.open(&url_of(&daemon.url, "/preferences"));
        browser.tab_to("Put that version back").enter();
        assert_eq!(world.read(file), readable);
    }
    browser.tab_to("Edit preferences.md").type_in("- Typed while it broke.\n");
    world.sh(&format!("rm {file}"));
    browser.tab_to("Save").enter().wait_for_text("Your edit is kept");
    browser.tab_to("Put that version back").enter();
    browser.tab_to("Save").enter().wait_for_text("Saved.");
    assert_mentions(world.read(file), "Typed while it broke.");

    browser.open(&url_of(&daemon.url, "/today"));
    browser.tab_to("Tell Daylily").type_in("Use metric units until Friday. Keep answers short until 20 March.");
    browser.tab_to("Tell").enter().wait_for_text("until Friday.\" holds through Friday 2027-03-12.");
    assert_mentions(browser.text(), "20 March.\" holds through Saturday 2027-03-20.");
    browser.open(&url_of(&daemon.url, "/preferences"));
    assert_mentions(browser.text(), "until Friday 12 Mar 2027");
    browser.tab_to("End now…").press_space().tab_to("End now").enter().wait_for_text("no longer holds");
    let left = column(&world.json(&["prefs"]), "text").concat();
    assert!(!left.contains("metric") && left.contains("answers short"), "{left}");
}
