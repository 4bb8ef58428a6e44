"""What does a write grant of many files add to a run that touches one of them? Needs user namespaces."""

from __future__ import annotations

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

from home import Home

FILES = 100_000
RUNS = 30
# Each grant's name, and how many folders its files are spread over.
GRANTS = {"one-file": 0, "spread": 1000, "flat": 1}


def fill(root: Path, folders: int) -> None:
    root.mkdir()
    (root / "log").touch()
    for number in range(folders):
        folder = root / str(number) if folders > 1 else root
        folder.mkdir(exist_ok=True)
        for name in range(FILES // folders):
            (folder / f"file-{name}").touch()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    with tempfile.TemporaryDirectory() as folder:
        home = Home(parser.parse_args().binary, Path(folder))
        for name, folders in GRANTS.items():
            fill(home.folder / name, folders)
            added = home.ask("add", name, "--run", f"echo x >> ~/{name}/log", "--write", f"~/{name}", "--no-trial")
            home.ask("approve", added["id"])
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
            finally:
                daemon.terminate()
    for name, taken in times.items():
        median = statistics.median(taken)
        print(f"{name:9} {median:6.1f} ms  ({median - statistics.median(times['one-file']):+.1f})")


if __name__ == "__main__":
    main()
