//! Bringing in what people already have.

use serde_json::json;

use crate::support::*;

#[test]
fn add_copies_the_script_and_a_trial_suggests_its_grants() {
    in_every_mode(|world| {
        world.write("notes/a.txt", "a\n");
        world.write("reports/old", "");
        world.write("lib/helper.sh", "greet() { echo hi; }\n");
        world.write("my script.sh", "#!/bin/sh -e\n. ~/lib/helper.sh\ncat ~/notes/a.txt > ~/reports/all.txt\ngreet\n");
        let added = world.json(&["add", "report", "my script.sh", "--cron", "0 9 * * *"]);
        let grants = &added["trial"]["grants"];
        assert_eq!(
            (&grants["read"], &grants["write"]),
            (&json!(["~/lib/helper.sh", "~/notes/a.txt"]), &json!(["~/reports"])),
            "{added:#}"
        );
        assert_eq!((&added["verdict"], &added["unversioned"]), (&json!("untested"), &json!(["~/lib/helper.sh"])));
        assert!(!world.has("reports/all.txt"));
        assert_mentions(world.fails(1, &["run", "report"]), "no approved version yet");

        world.approve(&added);
        world.write("my script.sh", "exit 1");
        assert_eq!(world.run("done", &["report"])["stdout"], "hi\n");
        assert_eq!(world.read("reports/all.txt"), "a\n");
        assert_mentions(world.fails(1, &["add", "report", "--run", "true"]), "exists already");
    });
}

#[test]
fn a_trial_suggests_limits_and_never_a_protected_path() {
    let world = World::new();
    world.write(".ssh/id_test", "key");
    let hungry = world.json(&[
        "add",
        "hungry",
        "--memory",
        "16MiB",
        "--run",
        "(head -c 40M /dev/zero; sleep 0.3) | tail -c 40M | wc -c",
    ]);
    assert_mentions(&hungry["trial"]["suggested"], "up from 16MiB");
    assert_eq!(hungry["trial"]["run"]["state"], "done");
    let nosy = world.json(&["add", "nosy", "--run", "cat ~/.ssh/id_test"]);
    assert_eq!((&nosy["trial"]["grants"]["read"], &nosy["trial"]["run"]["stdout"]), (&json!([]), &json!("")));
    assert_mentions(world.fails(2, &["add", "bad", "--run", "true", "--cron", "daily"]), "is not a schedule");
    assert!(!world.has("daylily/procedures/bad"));
}

#[test]
fn while_an_edit_waits_the_old_version_runs_and_says_so() {
    let world = World::new();
    world.install("job", "echo old", "");
    world.edit("daylily/procedures/job/main.sh", "old", "new");
    let report = world.run("done", &["job"]);
    assert_eq!(report["stdout"], "old\n");
    assert_mentions(&report["remarks"], "the old version (1) is running");
    world.ok(&["propose", "job"]);
    assert_mentions(world.ok(&["status"]), "the old version (1) is running: your edit waits for review as p2");
}

#[test]
fn node_runs_under_the_default_limits() {
    if lacks(&["node"]) {
        return;
    }
    in_every_mode(|world| {
        let server = Server::answering("42");
        world.add_service("api", &server);
        let script = "fetch(process.env.API_URL).then(r => r.text()).then(t => require('fs').writeFileSync(require('os').homedir() + '/out', t))";
        world.write("fetch.js", script);
        world.approve(&world.json(&["add", "job", "fetch.js", "--write", "out", "--service", "api", "--no-trial"]));
        world.run("done", &["job"]);
        assert_eq!(world.read("out"), "42");
    });
}

#[test]
fn interpreters_from_a_venv_and_a_version_manager_need_no_grant() {
    if lacks(&["python3"]) {
        return;
    }
    in_every_mode(|mut world| {
        world.sh("python3 -m venv --without-pip project/venv; echo 'answer = 42' > $(echo project/venv/lib/*/site-packages)/mine.py");
        world.write(".nvm/versions/node/v1/bin/tool", "#!/bin/sh\ncat \"${0%/*}/../../../../alias\"\n");
        world.write(".nvm/alias", "managed\n");
        world.set_env("PATH", format!("{}:{PATH}", world.shown(".nvm/versions/node/v1/bin")));
        let script = "~/project/venv/bin/python -c 'import mine; print(mine.answer)'; tool
. ~/project/venv/bin/activate; python -c 'import mine; print(mine.answer)'; touch ~/out";
        world.install("job", script, "[grants]\nwrite = ['~/out']");
        assert_eq!(world.run("done", &["job"])["stdout"], "42\nmanaged\n42\n");
    });
}

const CRONTAB: &str = r"# nightly
GREETING = 'hello there'
@daily echo $GREETING $(date +\%Y) >> out; cat >> out%first%second
30 8 * * 1-5 ~/bin/backup.sh 2>&1
@reboot ~/bin/tunnel
";

/// With a `crontab` program that only lists, from `~/crontab`.
fn with_crontab() -> World {
    let mut world = World::new();
    world.write("crontab", CRONTAB);
    world.write("bin/crontab", "#!/bin/sh\n[ \"$*\" = -l ] || touch ~/edited\ncat ~/crontab\n");
    world.put_bin_on_path();
    world.set_now("2027-03-12T09:00:00Z");
    world
}

#[test]
fn importing_a_crontab_learns_its_schedules_and_prints_wrapped_lines() {
    let world = with_crontab();
    let jobs = world.json(&["import", "crontab"]);
    assert_eq!(column(&jobs, "name"), ["echo", "backup", "tunnel"]);
    assert_eq!(world.json(&["schedule", "backup", "--next", "1"]), json!(["2027-03-15T08:30:00+00:00"]));
    assert!(!world.has("edited") && world.sh("ls daylily/procedures").is_empty());

    let wrapped = text(&jobs[1]["wrapped"]);
    world.sh(&format!("! {}", wrapped.strip_prefix("30 8 * * 1-5 ").unwrap()));
    assert_eq!(world.item("incident")["subject"], "backup");
    world.write("bad", "\n61 * * * * job\n");
    assert_mentions(
        world.fails(2, &["import", "crontab", "bad"]),
        "bad, line 2, `61 * * * * job`, is passed over: the minute `61`",
    );
}

#[test]
fn each_odd_line_of_a_crontab_is_named_and_the_others_are_imported() {
    let world = with_crontab();
    let odd = "0 0 31 2 * a\n0 22-6 * * * b\n0/15 * * * * c\n15 3 * * Sunday d\n0 0 * * 5#2 e\n";
    world.write("crontab", &format!("{odd}-5 4 * * * -n f\n@daily g\n"));
    assert_eq!(column(&world.json(&["import", "crontab"]), "name"), ["d", "e", "f", "g"]);
    assert_eq!(world.json(&["schedule", "d", "--next", "1"]), json!(["2027-03-14T03:15:00+00:00"]));
    for shown in [world.ok(&["import", "crontab"]), world.sh("$DAYLILY import crontab --json 2>&1 >/dev/null")] {
        (1..)
            .zip(odd.lines())
            .for_each(|(number, line)| assert_mentions(&shown, &format!("# line {number}, `{line}`")));
    }
    assert!(!world.has("edited"));
}

#[test]
fn a_crontab_means_what_it_means_to_the_machines_cron() {
    for (version, next, is_overdue) in
        [("exit 1", "2027-03-12T10:00:00+00:00", true), ("echo cronie 1.7.2", "2027-03-13T10:00:00+09:00", false)]
    {
        let mut world = with_crontab();
        world.edit("daylily/config.toml", "UTC", "America/Lima");
        world.write("bin/crontab", &format!("#!/bin/sh\n{version}\n"));
        world.write("table", "CRON_TZ=Asia/Tokyo\n0 10 * * * daily\n0~50 * * * * hourly\n");
        world.ok(&["import", "crontab", "table"]);
        assert_eq!(world.json(&["schedule", "daily", "--next", "1"]), json!([next]));
        world.set_now("2027-03-12T09:01:00Z");
        world.ok(&["exec", "--name", "hourly", "--", "true"]);
        world.ok(&["status"]);
        world.set_now("2027-03-12T10:45:00Z");
        assert_eq!(!world.inbox("incident").is_empty(), is_overdue, "{version}");
    }
}

#[test]
fn a_system_crontab_names_a_user_before_each_command() {
    let world = with_crontab();
    world.write("copy", "17 * * * * root run-parts /etc/cron.hourly\n@daily nobody tidy\n");
    let jobs = world.json(&["import", "crontab", "copy"]);
    assert_eq!([column(&jobs, "name"), column(&jobs, "user")], [["run-parts", "tidy"], ["root", "nobody"]]);
    assert!(text(&jobs[0]["wrapped"]).starts_with("17 * * * * root /"), "{jobs}");
    assert_eq!(world.json(&["import", "crontab", "copy", "--system=false"])[0]["name"], "root");
    world.write("cron.d/site", "@daily deploy tidy\n");
    assert_mentions(
        world.fails(2, &["import", "crontab", "cron.d/site", "--adopt", "tidy"]),
        "it runs as another user",
    );
    world.write("cron.d/own", &format!("@daily {} tidy\n", world.sh("id -un").trim()));
    world.ok(&["import", "crontab", "cron.d/own", "--adopt", "tidy"]);
    assert_mentions(world.read("daylily/procedures/tidy/procedure.toml"), "cd && /bin/sh -c tidy");
}

#[test]
fn an_adopted_job_stays_off_while_its_line_is_there() {
    let mut world = with_crontab();
    world.approve(&world.json(&["import", "crontab", "--adopt", "echo"])[0]["proposal"]);
    world.set_now("2027-03-13T00:00:01Z");
    let daemon = world.start();
    assert_mentions(world.ok(&["status"]), "off while its line is still in your crontab");
    assert!(world.runs("echo").is_empty());
    daemon.stop();

    world.edit("crontab", "@daily", "# @daily");
    world.set_now("2027-03-14T00:00:01Z");
    let _daemon = world.start();
    world.wait_for_runs("echo", &["done"]);
    assert_eq!(world.read("out"), format!("hello there {}first\nsecond\n", world.sh("date +%Y")));
    assert!(!world.has("edited"));
}

#[test]
fn a_trial_suggests_the_folder_that_is_used_and_not_the_way_to_it() {
    in_every_mode(|world| {
        world.sh("mkdir -p work/out work/other project; touch project/file");
        world.write(
            "job.sh",
            "#!/bin/bash\r\nset -e\r\ncd ~/project; ls\r\nmkdir -p ~/work/out; echo 1 > ~/work/out/file\r\n",
        );
        let trial = &world.json(&["add", "job", "job.sh"])["trial"];
        assert_eq!(
            (&trial["grants"]["read"], &trial["grants"]["write"]),
            (&json!(["~/project"]), &json!(["~/work/out"])),
            "{trial:#}"
        );
    });
}

#[test]
fn a_file_that_is_missing_earns_no_grant_on_a_folder_that_the_script_does_not_name() {
    in_every_mode(|world| {
        world.write("private/diary", "");
        world.write("notes/other", "");
        // As a program does that looks for its settings in several places.
        let places = "$(echo etavirp | rev) $(echo enog | rev)";
        let script = format!("for it in {places}; do cat ~/$it/list; done; cat {}; true", world.shown("notes/list"));
        let trial = &world.json(&["add", "job", "--run", &script])["trial"];
        assert_eq!(trial["grants"]["read"], json!(["~/notes/list"]), "{trial:#}");
    });
}

#[test]
fn a_trial_does_not_take_holding_a_folder_for_writing_to_it() {
    let world = World::new();
    world.write("notes/a", "");
    let script = format!("perl -e 'sysopen(F, qq($ENV{{HOME}}/notes), {}) or die'", libc::O_PATH);
    let trial = &world.json(&["add", "job", "--run", &script])["trial"];
    assert_eq!((&trial["grants"]["read"], &trial["grants"]["write"]), (&json!(["~/notes"]), &json!([])), "{trial:#}");
}
