//! A case is replayed at its own time.

#![cfg(target_arch = "x86_64")]

use crate::support::*;

const SCRIPT: &str = "daylily/procedures/job/main.sh";
/// It is Monday in Tokyo, and the last day of a month, and still Sunday in UTC.
const THEN: &str = "2025-03-30T23:30:00Z";

/// Makes the one case look as if it had been recorded long ago, in Tokyo.
fn backdate(world: &World) {
    let sql = "UPDATE cases SET body = json_set(body, '$.snapshot.taken_at', ?1, '$.snapshot.zone', 'Asia/Tokyo')";
    assert_eq!(world.store().execute(sql, [THEN]).unwrap(), 1);
}

/// What a script prints when it is tried on the case.
fn tried(world: &World, script: &str) -> String {
    world.write(SCRIPT, script);
    let report = world.json(&["try", "job", "--case", "t1"])["run"].take();
    assert_eq!(report["stderr"], "", "{report:#}");
    text(&report["stdout"])
}

#[test]
fn every_program_sees_the_recorded_day_and_zone() {
    if lacks(&["bash", "python3", "node", "perl"]) {
        return;
    }
    in_every_mode(|world| {
        world.install("job", "true", "");
        world.run("done", &["job"]);
        backdate(&world);
        let programs = [
            "date '+%F %H'",
            "bash -c 'printf \"%(%F %H)T\\n\"'",
            "python3 -c 'import datetime; print(f\"{datetime.datetime.now():%F %H}\")'",
            "node -p 'new Date().toLocaleString(\"sv\").slice(0, 13)'",
            "perl -MPOSIX -le 'print strftime \"%F %H\", localtime'",
            // The system call itself, as a program without the vDSO makes it.
            "perl -MPOSIX -le 'print strftime \"%F %H\", localtime syscall 201, 0'",
            "touch new; date -r new '+%F %H'",
            "stat -c %y new | cut -c-13",
        ];
        assert_eq!(tried(&world, &programs.join("\n")), "2025-03-31 08\n".repeat(programs.len()));
    });
}

#[test]
fn an_edit_that_only_shows_on_the_recorded_day_is_caught_and_old_files_are_as_old_as_then() {
    in_every_mode(|mut world| {
        world.set_now("2031-01-01T00:00:00Z");
        world.sh("mkdir out; touch -d 2025-03-20 out/old; touch -d 2025-03-29 out/recent");
        let script = "touch ~/out/report-$(date +%F); find ~/out -type f -mtime +7 -printf 'old: %f\\n'
find ~/out -type f -mmin -5 ! -newermt tomorrow -printf 'new: %f\\n'; [ $(date +%F) != 2025-03-31 ] || echo closing";
        world.install("job", script, "[grants]\nwrite = ['~/out']");
        world.run("done", &["job"]);
        backdate(&world);
        assert_eq!(tried(&world, script), "old: old\nnew: report-2025-03-31\nclosing\n");
        for (edit, verdict) in [("echo  closing", "passed"), ("echo opening", "regressed")] {
            world.write(SCRIPT, &script.replace("echo closing", edit));
            assert_eq!(world.json(&["propose", "job"])["verdict"], verdict);
        }
    });
}

#[test]
fn a_deadline_by_the_wall_clock_is_waited_for() {
    if lacks(&["python3"]) {
        return;
    }
    let world = World::new();
    world.install("job", "true", "");
    world.run("done", &["job"]);
    backdate(&world);
    let script = "python3 - <<END
import ctypes, multiprocessing, threading, time
lock, start = multiprocessing.Semaphore(0), time.monotonic()
print(lock.acquire(timeout=0.2), time.monotonic() - start > 0.19)
threading.Timer(0.1, lock.release).start()
print(lock.acquire(timeout=600))
deadline = time.time_ns() + 200_000_000
ctypes.CDLL(None).clock_nanosleep(0, 1, (ctypes.c_long * 2)(*divmod(deadline, 10**9)), None)
print(time.time_ns() >= deadline)
END";
    assert_eq!(tried(&world, script), "False True\nTrue\nTrue\n");
}

#[test]
fn a_program_that_cannot_be_given_the_clock_is_named_at_the_case() {
    let Some(world) = World::in_mode(Mode { unprivileged: true, ..Mode::PLAIN }) else { return };
    // Nobody may look into the memory of a program that cannot be read.
    world.install("job", "cp /bin/date sealed; chmod 100 sealed; ./sealed +%Y", "");
    world.run("done", &["job"]);
    world.append(SCRIPT, "# The year.\n");
    let case = &world.json(&["propose", "job"])["cases"][0];
    assert_eq!(case["outcome"], "same");
    assert_mentions(&case["details"], "sealed could not be given the case's time");
}
