"""What does a write grant of many files add to a run that touches one of them? Needs user namespaces."""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from home import Home

RUNS = 30
# Each grant's name, its files, and how many folders they are spread over.
GRANTS = {"one-file": (0, 0), "small": (600, 1), "spread": (100_000, 1000), "flat": (100_000, 1)}
# It asks for the metadata of every file, and the supervisor answers each time.
WALK = "find ~/spread -type f -size +1"


def fill(root: Path, files: int, folders: int) -> None:
    root.mkdir()
    (root / "log").touch()
    for number in range(folders):
        folder = root / str(number) if folders > 1 else root
        folder.mkdir(exist_ok=True)
        for name in range(files // folders):
            (folder / f"file-{name}").touch()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    with tempfile.TemporaryDirectory() as folder:
        home = Home(parser.parse_args().binary, Path(folder))
        for name, size in GRANTS.items():
            fill(home.folder / name, *size)
            added = home.ask("add", name, "--run", f"echo x >> ~/{name}/log", "--write", f"~/{name}", "--no-trial")
            home.ask("approve", added["id"])
        home.ask("approve", home.ask("add", "walk", "--run", WALK, "--write", "~/spread", "--no-trial")["id"])
        os.sync()

        times: dict[str, list[float]] = {name: [] for name in GRANTS}
        with home.launch() as daemon:
            try:
                home.await_ready(daemon)
                for _ in range(RUNS):
                    for name, taken in times.items():
                        started = time.perf_counter()
                        home.ask("run", name)
                        taken.append(1000 * (time.perf_counter() - started))
                started = time.perf_counter()
                home.ask("run", "walk")
                walked = time.perf_counter()
                subprocess.run(WALK, shell=True, env=home.environment, check=True)
                print(f"walk      {walked - started:6.2f} s, and {time.perf_counter() - walked:.2f} s outside")
            finally:
                daemon.terminate()
    for name, taken in times.items():
        median = statistics.median(taken)
        print(f"{name:9} {median:6.1f} ms  ({median - statistics.median(times['one-file']):+.1f})")


if __name__ == "__main__":
    main()
