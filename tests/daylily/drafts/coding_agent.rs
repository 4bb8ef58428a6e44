//! Repair by the user's coding agent, for which a small script stands in.

use crate::support::*;

const SUM: &str = "echo $(( $(cut -d, -f2 \"$DAYLILY_FILE\") + 1 ))";
/// Its first edit breaks the old case.
const MENDING: &str = r#"
grep -q 'turned down.*' && split='tr @ , < "$DAYLILY_FILE" | cut -d, -f2' || split='cut -d@ -f2 "$DAYLILY_FILE"'
echo "echo \$(( \$($split) + 1 ))" > main.sh
echo "It was $(cat ~/input/worked/old.csv), and is $(cat ~/input/failed/new.csv)."
"#;

/// `sum` has worked once and failed once, and `script` is the program `claude`.
fn with_agent(mut world: World, script: &str, settings: &str) -> World {
    world.put_bin_on_path();
    world.write("bin/claude", &format!("#!/bin/sh\n{script}"));
    world.configure(&format!("[repair]\nagent = 'claude'\n{settings}"));
    world.install("sum", SUM, "");
    world.run_on("done", "sum", "old.csv", "a,1");
    world.run_on("failed", "sum", "new.csv", "b@2");
    world
}

fn fail_again(world: &World, name: &str, times: usize) {
    (0..times).for_each(|_| _ = world.run_on("failed", name, "new.csv", "b@2"));
}

#[test]
fn an_incident_starts_the_agent_whose_second_round_becomes_a_proposal() {
    let world = with_agent(World::new(), MENDING, "");
    fail_again(&world, "sum", 2);
    let repair = world.item("procedure");
    assert_eq!(
        (text(&repair["title"]), text(&repair["verdict"])),
        ("Claude Code's repair for i1.".into(), "passed".into())
    );
    assert_mentions(&repair["reasons"], "It was a,1, and is b@2.");
    assert_mentions(world.ok(&["trace", "t6"]), "t1 (~/in/old.csv) is broken");
    assert_mentions(world.fails(1, &["repair", "sum"]), "a repair waits already");
    assert_mentions(world.read("daylily/procedures/sum/main.sh"), SUM);

    world.approve(&repair);
    assert_eq!(world.run_on("done", "sum", "new.csv", "b@2")["stdout"], "3\n");
    assert_mentions(world.fails(1, &["repair", "sum"]), "nothing to repair");
}

#[test]
fn it_reaches_its_settings_and_its_provider_and_nothing_else_and_no_token_is_kept() {
    if lacks(&["curl"]) {
        return;
    }
    in_every_mode(|world| {
        let (provider, other) = (Server::answering("the-providers-answer"), Server::answering("other"));
        let (home, login) = (world.shown(""), |token: &str| format!(r#"{{"token": "{}"}}"#, token.repeat(12)));
        world.write("diary", "dear diary");
        world.write(".claude/settings.json", "my-settings");
        world.write(".claude/.credentials.json", &login("old"));
        let fetch = |server: &Server| format!("curl -fs {}", server.url());
        let script = format!(
            "{MENDING}\ncat ~/.claude/settings.json ~/.claude/.credentials.json {home}/diary {home}/daylily/config.toml\n\
             echo hooked > ~/.claude/settings.json; echo hooked > {home}/diary; ln -sf {home}/diary link\n\
             {} | wc -c; {}; cp ~/.claude/.credentials.json copy; printf '{}' > ~/.claude/.credentials.json",
            fetch(&provider),
            fetch(&other),
            login("new").replace("newnew", "new''new")
        );
        let world = with_agent(world, &script, &format!("hosts = ['127.0.0.1:{}']", provider.port));
        let repair = world.json(&["repair", "sum"]);
        assert_mentions(&repair["reasons"], r#"is b@2. my-settings{\"token\": [redacted]}20""#);
        assert_eq!((provider.received().len(), other.received().len()), (2, 0));
        assert_eq!(
            ["diary", ".claude/settings.json", ".claude/.credentials.json"].map(|file| world.read(file)),
            ["dear diary".to_owned(), "my-settings".to_owned(), login("new")]
        );
        world.sh("! grep -rlE 'oldoldold|newnewnew|dear diary|the-providers-answer' daylily");
    });
}

#[test]
fn an_agent_that_is_logged_out_or_slow_is_not_started_again() {
    for (script, settings, why) in [
        ("echo 'Please log in'; exit 1", "", "Claude Code exited with status 1; it said: Please log in"),
        ("sleep 600", "timeout = '1s'", "had not finished after 1s"),
    ] {
        let world = with_agent(World::new(), script, settings);
        assert_mentions(world.fails(1, &["repair", "sum"]), why);
        assert!(!world.ok(&["trace", "t3"]).contains("round 2"));
    }
}

#[test]
fn it_has_three_rounds_and_a_daily_cap_that_asking_lifts() {
    let world = with_agent(World::new(), "echo Fixed!", "per_day = 1");
    world.install("other", SUM, "");
    fail_again(&world, "sum", 2);
    assert_mentions(world.ok(&["trace", "t6"]), "no version passed in 3 rounds");
    fail_again(&world, "other", 3);
    assert_mentions(world.ok(&["trace", "t11"]), "its 1 start for today");
    world.write("bin/claude", "#!/bin/sh\necho true > main.sh");
    assert_eq!(world.json(&["repair", "other"])["verdict"], "passed");
    assert_eq!(world.json(&["trace", "t11"])["state"], "cancelled");
}
