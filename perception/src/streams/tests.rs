//! The sensor, with real commands.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
    sync::mpsc::{self, Receiver},
    time::{Duration, Instant},
};

use super::*;

/// Only a failing test waits this long.
const GIVE_UP: Duration = Duration::from_secs(60);
const QUICK: Pace = Pace { first_pause: Duration::from_millis(1), ..Pace::REAL };
/// Prints the ids of a child, of one in a session of its own, of an orphan, and of the shell.
const FAMILY: &str = "sleep 300 & a=$!; setsid sleep 300 & b=$!; c=$(sleep 300 >/dev/null & echo $!); \
                      echo ERROR $a $b $c $$; wait";

struct Rig {
    reports: Receiver<StreamReport>,
    _sensor: StreamSensor,
}

impl Rig {
    fn start(pace: Pace, command: &str) -> Self {
        let metrics = vec![Regex::new(r"loss=(?<loss>\S+)").unwrap()];
        let source =
            StreamSource { command: command.into(), errors: None, metrics, hidden_variables: vec!["HOME".into()] };
        let (sender, reports) = mpsc::sync_channel(0);
        let report = move |report| drop(sender.send(report));
        Self {
            reports,
            _sensor: StreamSensor::start_at(pace, vec![source], Arc::new(jiff::Timestamp::now), report).unwrap(),
        }
    }

    /// The signals up to the next news of health, and that news.
    fn until_health(&self) -> (Vec<Signal>, Option<String>) {
        let mut signals = Vec::new();
        loop {
            match self.reports.recv_timeout(GIVE_UP).unwrap() {
                StreamReport::Read(batch) => signals.extend(batch),
                StreamReport::Health(health) => return (signals, health.problem),
            }
        }
    }

    fn first_text(&self) -> String {
        let Ok(StreamReport::Read(signals)) = self.reports.recv_timeout(GIVE_UP) else { panic!("no signal") };
        signals[0].text.clone()
    }
}

fn texts(signals: &[Signal]) -> Vec<&str> {
    signals.iter().map(|signal| signal.text.as_str()).collect()
}

fn await_deaths(family: &str) {
    let ids: Vec<_> = family.split_whitespace().skip(1).collect();
    assert_eq!(ids.len(), 4, "{family}");
    let is_alive = |id: &&str| fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| !stat.contains(") Z "));
    let started = Instant::now();
    while let Some(id) = ids.iter().copied().find(is_alive) {
        assert!(started.elapsed() < GIVE_UP, "{id} of {family} lives on");
        thread::yield_now();
    }
}

#[test]
fn errors_that_end_only_in_carriage_returns_are_a_problem() {
    let (_, problem) = Rig::start(Pace::REAL, r"printf 'ERROR db\rINFO fine\r'; exec sleep 300").until_health();
    assert!(problem.unwrap().contains("carriage return"));
}

#[test]
fn both_outputs_are_read_and_the_end_is_explained() {
    let command = r#"echo loss=0.5; echo "ERROR home ${HOME:-hidden}"; printf 'fatal: no journal' >&2; exit 3"#;
    let (mut signals, problem) = Rig::start(Pace::REAL, command).until_health();
    signals.sort_by(|a, b| a.text.cmp(&b.text));
    assert_eq!(texts(&signals), ["", "ERROR home hidden", "fatal: no journal"]);
    assert_eq!((signals[0].subject.clone(), signals[0].value), (format!("loss in {command}"), Some(0.5)));
    assert_eq!(signals[1].subject, command);
    assert!(problem.unwrap().starts_with("the command ended (exit status: 3): fatal: no journal. It is started again"));
}

#[test]
fn a_backlog_is_told_once_and_a_command_that_stays_up_is_healthy() {
    let folder = tempfile::tempdir().unwrap();
    let command = format!(
        "cd {}; echo >> runs; echo \"INFO run $$\"; echo ERROR old; echo ERROR old; \
         [ $(wc -l < runs) -lt 4 ] && exit 1; echo ERROR old; echo ERROR new; echo INFO; sleep 300",
        folder.path().display()
    );
    let rig = Rig::start(Pace { steady: Duration::from_secs(1), ..QUICK }, &command);
    let (signals, problem) = rig.until_health();
    assert_eq!(texts(&signals), ["ERROR old"; 2]);
    assert!(problem.is_some());
    let (signals, problem) = rig.until_health();
    assert_eq!((texts(&signals), problem), (vec!["ERROR old", "ERROR new"], None));
}

#[test]
fn pauses_grow_to_ten_minutes_until_a_run_lasts() {
    let next = |pause, lasted| Pace::REAL.next_pause(Duration::from_secs(pause), Duration::from_secs(lasted)).as_secs();
    assert_eq!([next(0, 0), next(1, 0), next(256, 90), next(512, 0), next(600, 600)], [1, 2, 512, 600, 1]);
}

#[test]
fn dropping_the_sensor_kills_the_whole_family() {
    let rig = Rig::start(Pace::REAL, FAMILY);
    let family = rig.first_text();
    drop(rig);
    await_deaths(&family);
}

/// Runs itself again as the process to be killed.
#[test]
fn so_does_killing_its_process() {
    const INSIDE: &str = "DAYLILY_TEST_STREAM_OWNER";
    if env::var_os(INSIDE).is_some() {
        let rig = Rig::start(Pace::REAL, FAMILY);
        println!("\n{}", rig.first_text());
        return thread::sleep(GIVE_UP);
    }
    let this_test = thread::current().name().unwrap().to_owned();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", &this_test, "--nocapture"]).env(INSIDE, "1").stdout(Stdio::piped());
    let mut owner = command.spawn().unwrap();
    let mut lines = BufReader::new(owner.stdout.take().unwrap()).lines().map(Result::unwrap);
    let family = lines.find(|line| line.starts_with("ERROR"));
    owner.kill().unwrap();
    owner.wait().unwrap();
    await_deaths(&family.unwrap());
}
