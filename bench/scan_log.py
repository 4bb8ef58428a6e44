"""Measure how many lines a second `daylily scan log` reads: scan_log.py BINARY [LOG...].

Without a log it makes a seeded one. If drain3 can be imported, Drain3 learns the same lines, with its default settings
and no masks. Daylily's times include starting, reading and printing; Drain3's are for learning alone.
"""

from __future__ import annotations

import argparse
import importlib
import random
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

RUNS = 3
SYNTHETIC_LINES = 500_000
LEVELS = ("INFO",) * 6 + ("DEBUG", "DEBUG", "WARN", "ERROR")
PARTS = ("api", "auth", "backup", "cache", "mailer", "queue", "scheduler", "storage")
VERBS = ("opened", "closed", "rejected", "retried", "flushed", "loaded", "dropped", "renewed")
NOUNS = ("session", "segment", "request", "lease", "snapshot", "batch")
USERS = ("alice", "bob", "carol", "dmitri", "eun", "farah")
DETAILS = (
    "for user {user} from 10.{small}.{small}.7:{number}",
    "in {number} ms after {small} attempts",
    "at /var/lib/app/{id:08x}/part-{small}.dat ({number} bytes)",
    "id={id:016x} owner={user} size={number}",
    'because "https://example.org/v1/items/{number}" timed out',
)


class Cost(NamedTuple):
    """Seconds on the clock, and of user and system CPU time."""

    wall: float
    cpu: float


def write_synthetic(path: Path) -> None:
    """Three hundred kinds of line, a few of them common and most rare."""
    rng = random.Random(1)
    kinds = [" ".join(map(rng.choice, (LEVELS, PARTS, VERBS, NOUNS, DETAILS))) for _ in range(300)]
    weights = [1 / rank for rank in range(1, len(kinds) + 1)]
    with path.open("w") as log:
        for index, kind in enumerate(rng.choices(kinds, weights, k=SYNTHETIC_LINES)):
            stamp = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(1_700_000_000 + index // 10))
            message = kind.format(
                user=rng.choice(USERS), small=rng.randrange(256), number=rng.randrange(65536), id=rng.getrandbits(64)
            )
            log.write(f"{stamp}.{rng.randrange(1000):03}Z {message}\n")


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def best_of(work: Callable[[], None]) -> Cost:
    costs = []
    for _ in range(RUNS):
        wall, cpu = time.perf_counter(), cpu_seconds()
        work()
        costs.append(Cost(time.perf_counter() - wall, cpu_seconds() - cpu))
    return Cost(min(cost.wall for cost in costs), min(cost.cpu for cost in costs))


def scan(binary: Path, log: Path, *options: str) -> None:
    subprocess.run([binary, "scan", "log", log, *options], stdout=subprocess.DEVNULL, check=True)


def drain3_cost(lines: list[str]) -> Cost | None:
    try:
        drain = importlib.import_module("drain3.drain")
    except ImportError:
        return None

    def learn() -> None:
        learner = drain.Drain()
        for line in lines:
            learner.add_log_message(line)

    return best_of(learn)


def report(binary: Path, log: Path) -> None:
    with log.open(encoding="utf-8", errors="replace", newline="\n") as file:
        lines = list(file)
    costs = {
        "scan log --json": best_of(partial(scan, binary, log, "--json")),
        "scan log": best_of(partial(scan, binary, log)),
    }
    reference = drain3_cost(lines)
    if reference:
        costs["Drain3"] = reference
    print(f"{log.name}: {len(lines):,} lines, best of {RUNS}" + ("" if reference else "; drain3 is not installed"))
    for name, cost in costs.items():
        rates = f"{len(lines) / cost.wall:>11,.0f} lines/s {len(lines) / cost.cpu:>11,.0f} lines/CPU s"
        ratio = f"  {reference.wall / cost.wall:5.1f}x, {reference.cpu / cost.cpu:5.1f}x by CPU" if reference else ""
        print(f"  {name:<16}{rates}{ratio}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("logs", type=Path, nargs="*")
    arguments = parser.parse_args()
    for path in (arguments.binary, *arguments.logs):
        if not path.is_file():
            parser.error(f"{path} is not a file")
    with tempfile.TemporaryDirectory() as folder:
        synthetic = Path(folder, "synthetic.log")
        if not arguments.logs:
            write_synthetic(synthetic)
        for log in arguments.logs or [synthetic]:
            report(arguments.binary.resolve(), log)


if __name__ == "__main__":
    main()
