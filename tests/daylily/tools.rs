//! Ordinary tools work in a confined run as they do outside. Every server here is the test's own.

use std::{
    io::{Read, Write},
    os::unix::{
        fs::PermissionsExt,
        net::{UnixDatagram, UnixListener},
    },
    sync::mpsc,
};

use crate::support::*;

#[test]
fn git_has_the_users_settings_without_their_credentials() {
    if lacks(&["git"]) {
        return;
    }
    in_every_mode(|world| {
        world.write(".gitconfig", "[include]\npath = .gitconfig.local\n[core]\nexcludesFile = ~/.ignored\n");
        world.write(".gitconfig.local", "[user]\nname = Me\nemail = me@example.com\n[hub]\ntoken = hunter2\n");
        world.write(".ignored", "*.key\n");
        world.sh("git init -q notes; cd notes; touch a.txt .env b.key");
        let script = "cd ~/notes; git add -A; git commit -qm saved; git log --format=%an --name-only
git config --list | grep hunter2 || cat ~/.gitconfig.local || true";
        world.install("save", script, "[grants]\nwrite = ['~/notes']");
        assert_eq!(world.run("done", &["save"])["stdout"], "Me\n\n.env\na.txt\n");

        world.write(".config/git/ignore", "*.txt\n");
        world.sh("git config --global --unset core.excludesFile; touch notes/c.txt");
        assert!(text(&world.run("done", &["save"])["stdout"]).starts_with("Me\n\nb.key\nMe\n"));
    });
}

#[test]
fn own_sockets_terminals_interfaces_and_multiprocessing_work() {
    if lacks(&["python3"]) {
        return;
    }
    let script = r#"import multiprocessing, os, pty, socket
if __name__ == "__main__":
    path = os.environ.get("TMPDIR", "/tmp") + f"/own{os.getpid()}"
    server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
    server.bind(path), server.listen(), client.connect(path), client.send(b"socket"), os.unlink(path)
    print(server.accept()[0].recv(9))
    master, terminal = pty.openpty()
    os.write(os.open(os.ttyname(terminal), os.O_RDWR), b"terminal")
    print(os.read(master, 9), socket.if_nameindex())
    with multiprocessing.get_context("forkserver").Pool(2) as pool, multiprocessing.Manager() as manager:
        print(manager.list(pool.map(abs, [-1, -2])))
"#;
    in_every_mode(|world| {
        world.write("daylily/procedures/job/job.py", script);
        world.install("job", "python3 job.py", "");
        assert_eq!(world.run("done", &["job"])["stdout"], world.sh("python3 -B daylily/procedures/job/job.py"));
    });
}

#[test]
fn gpg_encrypts_with_a_secret_that_review_points_out_and_output_never_shows() {
    if lacks(&["gpg"]) {
        return;
    }
    in_every_mode(|world| {
        world.write("password", "hunter2\n");
        let script = "echo $WORD | gpg -q --batch --passphrase-fd 0 --s2k-count 1024 -o ~/out.gpg -c main.sh
echo $WORD; gpg -q --batch --passphrase hunter2 -d ~/out.gpg | cmp - main.sh";
        world.draft("seal", script, "[grants]\nwrite = ['~/out.gpg']\n[secrets]\nWORD = { file = '~/password' }");
        let proposal = world.json(&["propose", "seal"]);
        assert_mentions(&proposal["wider_grants"], "holds the secret WORD, from ~/password");
        world.approve(&proposal);
        let report = world.run("done", &["seal"]);
        assert_eq!((&*text(&report["stdout"]), &*text(&report["remarks"])), ("[redacted]\n", "[]"));
    });
}

#[test]
fn a_secret_file_is_read_only_with_its_own_grant_and_is_never_stored() {
    in_every_mode(|world| {
        world.write(".pgpass", "db:5432:shop:me:hunter2\n");
        world.write(".ssh/id_test", "key");
        world.install("job", "cut -d: -f1,5 ~/.pgpass", "");
        assert_mentions(world.fails(1, &["run", "job"]), r#"add secret_files = ["~/.pgpass"]"#);
        let script = "cut -d: -f1,5 ~/.pgpass; ! cat ~/.ssh/id_test; echo x >> ~/.pgpass || touch ~/out";
        world.install("job", script, "[grants]\nsecret_files = ['~/.pgpass']\nwrite = ['~/out']");
        assert_eq!(world.run("done", &["job"])["stdout"], "db:[redacted]\n");
        assert_eq!(world.sh("grep -rl hunter2 daylily || true"), "");
        for path in ["~/daylily/state", "~"] {
            world.install("job", "true", &format!("[grants]\nsecret_files = ['{path}']"));
            assert_mentions(world.fails(1, &["run", "job"]), "cannot be among secret_files");
        }
    });
}

#[test]
fn a_granted_socket_is_reached_only_for_real_and_counts_as_sending() {
    if lacks(&["python3"]) {
        return;
    }
    in_every_mode(|mut world| {
        world.write("run/file", "");
        world.set_env("SSH_AUTH_SOCK", world.shown("run/agent"));
        let (listener, (heard, messages)) = (UnixListener::bind(world.path("run/agent")).unwrap(), mpsc::channel());
        std::fs::set_permissions(world.path("run/agent"), PermissionsExt::from_mode(0o777)).unwrap();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let mut message = [0; 4];
                let _ = stream.read_exact(&mut message).map(|()| heard.send(message)).and(stream.write_all(b"pong"));
            }
        });
        let talk = |path: &str| {
            format!(
                "python3 -c 'import socket as s, sys; c = s.socket(s.AF_UNIX); c.connect(sys.argv[1]); c.send(b\"ping\"); print(c.recv(4))' {path}"
            )
        };
        for grants in ["", "grants.write = ['~/run']"] {
            world.install("job", &talk("$SSH_AUTH_SOCK"), grants);
            assert_mentions(world.fails(1, &["run", "job"]), r#"add sockets = ["ssh-agent"]"#);
        }
        let script = format!("test -S $SSH_AUTH_SOCK; {}; false", talk("$SSH_AUTH_SOCK"));
        world.install("job", &script, "[grants]\nsockets = ['ssh-agent']");
        world.run("failed", &["job", "--dry-run"]);
        assert!(messages.try_recv().is_err());
        let report = world.run("failed", &["job"]);
        assert_eq!(report["stdout"], "b'pong'\n");
        assert_mentions(&report["reasons"], "it had already sent a request");
        assert_eq!(messages.try_iter().count(), 1);

        let _daemon = world.start();
        world.install("nosy", &talk(&world.shown("daylily/state/socket")), "[grants]\nsockets = ['~']");
        assert_mentions(world.fails(1, &["run", "nosy"]), "state/socket is protected");
    });
}

#[test]
fn the_system_log_needs_no_grant_and_hears_only_real_runs() {
    let Some(world) = World::with_unshare().filter(|_| !lacks(&["logger"])) else { return };
    world.sh("mkdir dev");
    let [log, other] = ["dev/log", "other"].map(|name| UnixDatagram::bind(world.path(name)).unwrap());
    world.install("job", "logger --socket-errors=on -t job ran; logger -u ~/other -d secret || true", "");
    // The test's own /dev has the log's socket, and the machine's devices.
    world.sh("unshare -rm sh -ec 'for it in null zero full random urandom tty; do touch dev/$it; mount --bind /dev/$it dev/$it; done
        mount --rbind dev /dev; $DAYLILY run job --dry-run; $DAYLILY run job'");
    let heard = |socket: &UnixDatagram| {
        let mut message = [0; 200];
        socket.set_nonblocking(true).unwrap();
        socket.recv(&mut message).ok().map(|length| String::from_utf8_lossy(&message[..length]).into_owned())
    };
    assert!(heard(&log).unwrap().ends_with("job: ran"));
    assert_eq!([heard(&log), heard(&other)], [None, None]);
}

#[test]
fn what_only_an_unconfined_run_can_do_is_named() {
    if lacks(&["unshare"]) {
        return;
    }
    in_every_mode(|world| {
        world.install("job", "unshare -U true", "");
        assert_mentions(world.fails(1, &["run", "job"]), "the system call unshare; only sandbox = false allows that");
    });
}

#[test]
fn moving_the_trigger_file_is_a_grant_of_its_own() {
    with_grants_of_each_size(|world| {
        world.write("in/other", "");
        let (script, grants) = ("mv \"$DAYLILY_FILE\" ~/out/; ls ~/in", "[grants]\nwrite = ['~/out']");
        world.install("file", script, grants);
        assert_mentions(&world.run_on("failed", "file", "a", "photo")["reasons"], "add move_trigger = true");
        world.install("file", script, &format!("{grants}\nmove_trigger = true"));
        let inode = world.sh("stat -c %i in/a");
        let report = world.run("done", &["file", "--file", "in/a"]);
        assert_eq!((&*text(&report["stdout"]), world.sh("stat -c %i out/a"), world.has("in/a")), ("", inode, false));
        world.ok(&["undo", &text(&report["task"])]);
        assert_eq!((&*world.read("in/a"), world.has("out/a")), ("photo", false));

        world.install("edit", "echo x >> \"$DAYLILY_FILE\"", "[grants]\nmove_trigger = true");
        assert_mentions(&world.run_on("failed", "edit", "a", "photo")["reasons"], "changed ~/in/a, outside its grants");
        assert_eq!(world.read("in/a"), "photo");
    });
}
