"""What does the daemon cost: to start, when idle with its default sensors and page, and after signals and runs?"""

from __future__ import annotations

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

from home import Home
from rival import memory, processor_time, switches, watchexec

STARTS = 11
SIGNALS = 100_000


def idle(home: Home, seconds: int) -> None:
    (home.folder / "empty").mkdir()
    with home.running() as daemon, watchexec(home, home.folder / "empty", "--", "echo") as rival:
        time.sleep(5)
        before = {process: (processor_time(process), switches(process)) for process in (daemon, rival)}
        time.sleep(seconds)
        for name, process in (("idle", daemon), ("idle watchexec", rival)):
            taken = (processor_time(process) - before[process][0]) * 60 / seconds
            woken = sum((switches(process) - before[process][1]).values()) * 60 / seconds
            print(f"{name:16} {taken:.0f} ms and {woken:.0f} context switches a minute, {memory(process)}")


def busy(home: Home, runs: int) -> None:
    (home.folder / "out").mkdir()
    home.install("tally", 'run = "echo ran >> ~/out/tally"\ngrants = { write = ["~/out"] }')
    lines = (
        json.dumps({"kind": "bench.tick", "subject": f"s{number % 100}", "text": f"tick {number}"})
        for number in range(SIGNALS)
    )
    given = "\n".join(lines).encode()
    with home.running() as daemon:
        began = time.perf_counter()
        home.ask("emit", given=given)
        print(f"emit             {SIGNALS / (time.perf_counter() - began):,.0f} signals a second")
        print(f"after it         {memory(daemon)}")
        for number in range(1, runs + 1):
            home.ask("run", "tally")
            # The first runs bring in code and fill caches. Growth shows after them.
            if number in (runs // 10, runs // 2, runs):
                print(f"{f'after {number:,} runs':16} {memory(daemon)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--idle", type=int, default=60, metavar="SECONDS")
    parser.add_argument("--runs", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home, starts = Home(options.binary, Path(folder)), []
        for _ in range(STARTS):
            began = time.perf_counter()
            with home.running():
                starts.append(1000 * (time.perf_counter() - began))
        print(f"start to ready   {statistics.median(starts):.0f} ms")
        idle(home, options.idle)
        busy(home, options.runs)


if __name__ == "__main__":
    main()
