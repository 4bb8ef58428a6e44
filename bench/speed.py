"""How quick is Daylily, beside watchexec and bubblewrap where they do the same job? By default, every row is run."""

from __future__ import annotations

import argparse
import contextlib
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from home import Home, comes_true
from rival import memory, processor_time, program, watchexec
from shells import SHELLS, shell

STAMP = "date +%s%N >> ~/out/started"
# For what follows a run to be over before the next is timed.
REST = 0.25
FILES_PER_FOLDER = 10
CASES = 50
SUMMER = """
run = 'total=0; while read -r number; do total=$((total + number)); done < "$DAYLILY_FILE"; echo $total > ~/out/total'
grants = { write = ["~/out"] }
"""


def since(began: float) -> float:
    return 1000 * (time.perf_counter() - began)


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return since(began)


def spread(times: list[float]) -> str:
    return f"{median(times):.1f} ms ({min(times):.1f} to {max(times):.1f})"


def trigger(home: Home, rounds: int) -> None:
    """Both run the same script in new namespaces, with one folder to write to."""
    out, times = home.folder / "out", {"daylily": list[float](), "watchexec": list[float]()}
    for folder in (out, *(home.folder / f"for-{name}" for name in times)):
        folder.mkdir()
    on = 'on = { file = "~/for-daylily/*", settle = "0s" }'
    home.install("stamp", f'run = "echo; {STAMP}"\n{on}\ngrants = {{ write = ["~/out"] }}')
    mounts = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", str(out), str(out))
    sandboxed = (program("bwrap"), "--unshare-all", "--die-with-parent", *mounts, "/bin/sh", "-c", f"echo; {STAMP}")
    started = out / "started"
    with home.running(), watchexec(home, home.folder / "for-watchexec", "--debounce=0ms", "--", *sandboxed):
        for number in range(rounds):
            for name, taken in times.items():
                time.sleep(REST)
                started.unlink(missing_ok=True)
                (home.folder / f"for-{name}/{number}").write_text("new")
                closed = time.time_ns()
                # It sleeps through the time that is measured, and the script reads the clock.
                if not comes_true(lambda: started.exists() and started.stat().st_size > 0, 30, pause=0.1):
                    raise SystemExit(f"{name} did not run the script")
                taken.append((int(started.read_text().split()[0]) - closed) / 1e6)
    print(f"file closed to script running: {median(times['daylily']) / median(times['watchexec']):.2f} of watchexec's")
    for name, taken in times.items():
        print(f"  {name:20} {spread(taken)}")


def watches(process: subprocess.Popen[bytes]) -> int:
    count = 0
    for descriptor in Path(f"/proc/{process.pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            count += descriptor.read_text().count("inotify wd:")
    return count


def await_rest(process: subprocess.Popen[bytes]) -> None:
    before = -1.0
    while (now := processor_time(process)) - before > 1:
        before = now
        time.sleep(1)


def tree(home: Home, rounds: int, folders: int) -> None:
    """A start is over when the program has said so and the kernel holds a watch for every folder."""
    root = home.folder / "tree"
    for number in range(folders):
        folder = root / str(number // 100) / str(number)
        folder.mkdir(parents=True)
        for file in range(FILES_PER_FOLDER):
            (folder / f"file-{file}").touch()
    os.sync()
    home.state.parent.mkdir()
    (home.state.parent / "config.toml").write_text('[[watch]]\npath = "~/tree"\n')
    starts: dict[str, Callable[[], contextlib.AbstractContextManager[subprocess.Popen[bytes]]]] = {
        "daylily, first start": home.running,
        "daylily, later start": home.running,
        "watchexec": lambda: watchexec(home, root, "--", "echo"),
    }
    said, watching = ({name: list[float]() for name in starts} for _ in range(2))
    taken = {}
    for _ in range(rounds):
        shutil.rmtree(home.state, ignore_errors=True)
        for name, start in starts.items():
            began = time.perf_counter()
            with start() as process:
                said[name].append(since(began))
                looked = said[name][-1]
                while watches(process) < folders:
                    if looked > 120_000:
                        raise SystemExit(
                            f"{name} holds only {watches(process)} watches; see fs.inotify.max_user_watches"
                        )
                    time.sleep(0.02)
                    looked = since(began)
                watching[name].append(looked)
                await_rest(process)
                taken[name] = f"{processor_time(process):.0f} ms of CPU, {memory(process)}"
    print(f"a watch on {folders:,} folders with {folders * FILES_PER_FOLDER:,} files")
    for name in starts:
        print(f"  {name:20} ready {spread(said[name])}, watching {spread(watching[name])}")
        print(f"  {'':20} {taken[name]}")


def replay(home: Home, rounds: int) -> None:
    (home.folder / "out").mkdir()
    home.install("sum", SUMMER)
    for number in range(1, CASES + 1):
        file = home.folder / f"numbers-{number}"
        file.write_text("".join(f"{term}\n" for term in range(number)))
        home.ask("run", "sum", "--file", str(file))
        # Fewer are kept otherwise.
        home.ask("cases", "sum", "--pin", f"t{number}")
    times = []
    for number in range(rounds):
        (home.state.parent / "procedures/sum/procedure.toml").write_text(SUMMER.replace("=0;", f"=0; : {number};"))
        began = time.perf_counter()
        outcomes = [case["outcome"] for case in home.ask("propose", "sum")["cases"]]
        times.append(since(began))
        if outcomes != ["same"] * CASES:
            raise SystemExit(f"the replay gave {outcomes}")
    print(f"replay of {CASES} cases: {spread(times)}")


def hook(home: Home, rounds: int) -> None:
    """The same lines go in turn to a shell with the hook and to one without."""
    print("what the shell hook adds to a prompt")
    for name in SHELLS:
        with shell(home, name, hooked=True) as hooked, shell(home, name, hooked=False) as plain:
            for outcome, command, records in (("success", "true", 0), ("failure", "false", rounds)):
                faults = hooked.faults_of_children()
                added = median(hooked.enter(command) - plain.enter(command) for _ in range(rounds))
                processes = "no process" if hooked.faults_of_children() == faults else "STARTS A PROCESS"
                print(f"  {f'{name}, {outcome}':20} {added:.2f} ms, {processes}")
                spooled = list((home.state / "spool").iterdir())
                if len(spooled) != records:
                    raise SystemExit(f"{name} left {len(spooled)} records of {rounds} times `{command}`")
                for record in spooled:
                    record.unlink()


def history(home: Home, rounds: int, original: Path) -> None:
    shutil.copytree(original, home.state.parent, symlinks=True, ignore=shutil.ignore_patterns("socket"))
    with home.open_store() as store:
        first, last = store.execute("SELECT min(time), max(time) FROM journal").fetchone()
    # The clock stands where the history ends, and the copy's procedures do not run.
    home.environment["DAYLILY_NOW"] = last
    home.ask("halt")
    alone = [timed(lambda: home.ask("status")) for _ in range(rounds)]
    starts, asked = [], []
    for _ in range(rounds):
        began = time.perf_counter()
        with home.running():
            starts.append(since(began))
            time.sleep(REST)
            asked.append(timed(lambda: home.ask("status")))
    size = (home.state / "daylily.db").stat().st_size / 2**20
    print(f"with the history of {first[:10]} to {last[:10]}, in {size:.1f} MiB")
    for name, times in {"start to ready": starts, "status": asked, "status, no daemon": alone}.items():
        print(f"  {name:20} {spread(times)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--trigger", action="store_true", help="from a closed file to a sandboxed script")
    parser.add_argument("--tree", action="store_true", help="starting to watch a large tree")
    parser.add_argument("--replay", action="store_true", help="replaying a small procedure")
    parser.add_argument("--hook", action="store_true", help="the hook in each shell")
    parser.add_argument("--history", type=Path, metavar="DIR", help="`status` on a copy of this DAYLILY_HOME")
    parser.add_argument("--rounds", type=int, help="how often each is measured")
    parser.add_argument("--folders", type=int, default=10_000, help="of the tree")
    options = parser.parse_args()
    if options.history and not (options.history / "state/daylily.db").is_file():
        parser.error(f"{options.history} has no state/daylily.db")
    rows: dict[str, Callable[[Home], None]] = {
        "trigger": lambda home: trigger(home, options.rounds or 51),
        "tree": lambda home: tree(home, options.rounds or 5, options.folders),
        "replay": lambda home: replay(home, options.rounds or 5),
        "hook": lambda home: hook(home, options.rounds or 501),
    }
    if options.history:
        rows["history"] = lambda home: history(home, options.rounds or 21, options.history)
    for name in [name for name in rows if getattr(options, name)] or rows:
        with tempfile.TemporaryDirectory() as folder:
            rows[name](Home(options.binary, Path(folder).resolve()))


if __name__ == "__main__":
    main()
