"""What does the daemon cost: to start, when idle with its default sensors and page, and for each signal?"""

from __future__ import annotations

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

from home import Home

STARTS = 11
SIGNALS = 100_000


def figure(status: Path, name: str) -> int:
    return next(int(line.split()[1]) for line in status.read_text().splitlines() if line.startswith(name))


def effort(process: Path) -> tuple[float, int]:
    """Milliseconds on a processor, and how often it was given one, over all threads."""
    threads = [thread.read_text().split() for thread in process.glob("task/*/schedstat")]
    return sum(int(thread[0]) for thread in threads) / 1e6, sum(int(thread[2]) for thread in threads)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    with tempfile.TemporaryDirectory() as folder:
        home, starts = Home(parser.parse_args().binary, Path(folder)), []
        for _ in range(STARTS):
            began = time.perf_counter()
            with home.launch() as daemon:
                home.await_ready(daemon)
                starts.append(1000 * (time.perf_counter() - began))
                daemon.terminate()
        print(f"start to ready   {statistics.median(starts):.0f} ms")

        with home.launch() as daemon:
            try:
                home.await_ready(daemon)
                process = Path(f"/proc/{daemon.pid}")
                time.sleep(5)
                before = effort(process)
                time.sleep(60)
                after = effort(process)
                print(f"an idle minute   {after[0] - before[0]:.0f} ms, {after[1] - before[1]} context switches")
                print(f"idle memory      {figure(process / 'status', 'VmRSS') / 1024:.1f} MiB")

                lines = (
                    json.dumps({"kind": "bench.tick", "subject": f"s{number % 100}", "text": f"tick {number}"})
                    for number in range(SIGNALS)
                )
                given = "\n".join(lines).encode()
                began = time.perf_counter()
                home.ask("emit", given=given)
                print(f"emit             {SIGNALS / (time.perf_counter() - began):,.0f} signals a second")
                print(f"memory after it  {figure(process / 'status', 'VmRSS') / 1024:.1f} MiB")
            finally:
                daemon.terminate()


if __name__ == "__main__":
    main()
