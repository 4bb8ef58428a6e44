"""Does a home of ten times the usual size cost at most twice as much?

The large home has 500 procedures, 100,000 stored runs, 2,000 preferences and 1,000 series, and the usual one a tenth of
each. The runs, with their cases and journal entries, are copies of a real one. Both homes are measured in turn.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import re
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from pathlib import Path
from statistics import median

from home import Home, comes_true

PROCEDURES, RUNS, PREFERENCES, SERIES = 50, 10_000, 200, 100
POINTS = 100
CASES = 40
# For what follows a run to be over before the next thing is timed.
REST = 0.25
# After `ready` the daemon reads every preference and procedure's folder, so this is shown and not held to the limit.
CATCHING_UP = "the first answer"


def add_procedures(home: Home, count: int) -> None:
    for number in range(count):
        (home.folder / f"in/{number}").mkdir(parents=True)
        (home.folder / f"out/{number}").mkdir(parents=True)
        on = f'cron = "{number % 60} 3 1 7 *"' if number % 5 else f'file = "~/in/{number}/*", settle = "0s"'
        grants = f'grants = {{ write = ["~/out/{number}"] }}'
        home.install(f"job{number}", f'run = "echo done > ~/out/{number}/result"\non = {{ {on} }}\n{grants}')


def copy_runs(home: Home, procedures: int, runs: int) -> None:
    """Each copy of job1's run gets another id and procedure."""
    task = home.ask("run", "job1")["task"]
    with home.open_store() as store:
        first, body = store.execute("SELECT id, body FROM tasks").fetchone()
        case = store.execute("SELECT summary, body, profile FROM cases").fetchone()
        entries = store.execute("SELECT time, event, hash FROM journal WHERE subject = ?", [task]).fetchall()
        for number in range(first + 1, runs + 1):
            name, owner = f"t{number}", number % procedures

            def copy(text: str, name: str = name, owner: int = owner) -> str:
                renamed = text.replace(f'"{task}"', f'"{name}"').replace("job1", f"job{owner}")
                return renamed.replace("out/1", f"out/{owner}")

            row = (number, f"job{owner}", copy(body))
            store.execute("INSERT INTO tasks (id, open, subject, body) VALUES (?, 0, ?, ?)", row)
            # They go before the chain's start, so that it can still be added to.
            copies = [(place - number * len(entries), name, *entry) for place, entry in enumerate(entries)]
            store.executemany("INSERT INTO journal (seq, subject, time, event, hash) VALUES (?, ?, ?, ?, ?)", copies)
            if runs - number < CASES * procedures:
                columns = (number, f"job{owner}", *map(copy, case))
                store.execute("INSERT INTO cases (task, procedure, summary, body, profile) VALUES (?,?,?,?,?)", columns)


def fill(home: Home, factor: int) -> None:
    with home.running():
        add_procedures(home, PROCEDURES * factor)
        start = datetime.now(timezone.utc) - timedelta(minutes=POINTS)
        points = (
            {
                "kind": "metric.sample",
                "subject": f"series{series}",
                "value": 10 + (series + point) % 3,
                "time": (start + timedelta(minutes=point)).isoformat(),
            }
            for point in range(POINTS)
            for series in range(SERIES * factor)
        )
        home.ask("emit", given="\n".join(map(json.dumps, points)).encode())
    with (home.state.parent / "preferences.md").open("a") as preferences:
        for number in range(PREFERENCES * factor):
            line = f"I prefer report {number} as a table." if number % 20 else f"Never touch ~/private/{number}."
            preferences.write(f"- {line}\n")
            (home.folder / f"private/{number}").mkdir(parents=True)
    copy_runs(home, PROCEDURES * factor, RUNS * factor)


def timed(work: Callable[[], object]) -> float:
    time.sleep(REST)
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)


def trigger(home: Home, number: int) -> None:
    result = home.folder / "out/0/result"
    result.unlink(missing_ok=True)
    (home.folder / f"in/0/{number}").write_text("new")
    if not comes_true(result.exists, 30, pause=0.002):
        raise SystemExit("the triggered run did not land")


def one_round(home: Home, number: int) -> dict[str, float]:
    with contextlib.ExitStack() as stack:
        times = {"start": timed(lambda: stack.enter_context(home.running()))}
        began = time.perf_counter()
        address = re.findall(r"http://[^\s\"]+", json.dumps(home.ask("open")))[0]
        times[CATCHING_UP] = 1000 * (time.perf_counter() - began)
        browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
        times["status"] = timed(lambda: home.show("status"))
        times["review"] = timed(lambda: home.show("review"))
        times["the first screen"] = timed(lambda: browser.open(address).read())
        times["a triggered run"] = timed(lambda: trigger(home, number))
        time.sleep(REST)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--homes", type=Path, help="keep the homes in this folder, or use those that it has")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        homes = {factor: Home(options.binary, (options.homes or Path(scratch)) / str(factor)) for factor in (1, 10)}
        for factor, home in homes.items():
            home.environment["BROWSER"] = "true"
            if not home.folder.exists():
                home.folder.mkdir(parents=True)
                fill(home, factor)
        rounds = [[one_round(home, time.time_ns()) for home in homes.values()] for _ in range(options.rounds)]
    print(f"{'':18}{'usual':>11}{'ten times':>11}")
    ratios = []
    for name in rounds[0][0]:
        usual, large = (median(pair[place][name] for pair in rounds) for place in (0, 1))
        ratios += [large / usual] if name != CATCHING_UP else []
        print(f"{name:18}{usual:8.1f} ms{large:8.1f} ms{large / usual:6.1f} x")
    sys.exit(max(ratios) > 2)


if __name__ == "__main__":
    main()
