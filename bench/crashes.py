"""Kill the daemon at random moments of its work, and check that nothing was lost or done twice."""

from __future__ import annotations

import argparse
import contextlib
import json
import random
import sqlite3
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from home import Home

# Two writes, so that a landing which stops half way shows.
FILER = """
run = 'basename "$DAYLILY_FILE" >> ~/out/ledger; cp "$DAYLILY_FILE" ~/out/'
on = { file = "~/in/*", settle = "0s" }
grants = { write = ["~/out"] }
"""
LONGEST_LIFE = 0.25


class Workload:
    """Each job notes what Daylily acknowledged, since only that must survive."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.dropped: list[str] = []
        self.emitted: list[str] = []
        self.told: list[str] = []
        self.approved: list[str] = []

    def drop(self, word: str) -> None:
        (self.home.folder / "in" / word).write_text(word)
        self.dropped.append(word)

    def emit(self, word: str) -> None:
        signal = json.dumps({"kind": f"bench.{word}", "subject": word})
        if self.home.attempt("emit", given=signal.encode()).returncode == 0:
            self.emitted.append(word)

    def approve(self, word: str) -> None:
        added = self.home.attempt("add", word, "--run", "true", "--no-trial")
        if added.returncode == 0 and self.home.attempt("approve", json.loads(added.stdout)["id"]).returncode == 0:
            self.approved.append(word)

    def tell(self, word: str) -> None:
        if self.home.attempt("tell", f"Never touch ~/{word}").returncode == 0:
            self.told.append(word)
        self.home.attempt("consolidate")

    def faults(self) -> dict[str, list[str]]:
        out = self.home.folder / "out"
        ledger = Counter((out / "ledger").read_text().split())
        signals = {signal["subject"]: signal["count"] for signal in self.home.ask("signals")}
        preferences = (self.home.folder / "daylily/preferences.md").read_text()
        return {
            "files not filed exactly once": [word for word in self.dropped if ledger[word] != 1],
            "landings left half done": [word for word in self.dropped if (out / word).exists() != (word in ledger)],
            "signals lost or doubled": [word for word in self.emitted if signals.get(word) != 1],
            "preferences lost or doubled": [word for word in self.told if preferences.count(word) != 1],
            "approvals lost": [word for word in self.approved if self.home.attempt("run", word).returncode],
        }


def comes_true(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def has_processes(home: Home) -> bool:
    """Whatever Daylily starts has the home in its environment or its arguments."""
    for file in (*Path("/proc").glob("[0-9]*/environ"), *Path("/proc").glob("[0-9]*/cmdline")):
        with contextlib.suppress(OSError):
            if bytes(home.folder) in file.read_bytes():
                return True
    return False


def notices_an_altered_journal(home: Home) -> bool:
    (store,) = (home.folder / "daylily/state").glob("*.db")
    with contextlib.closing(sqlite3.connect(store)) as database, database:
        database.execute("UPDATE journal SET subject = 'altered' WHERE seq = (SELECT max(seq) / 2 FROM journal)")
    return home.attempt("audit", "verify").returncode != 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        home = Home(options.binary, Path(folder))
        work, survivors = Workload(home), []
        for name in ("in", "out", "daylily/procedures/filer"):
            (home.folder / name).mkdir(parents=True)
        (home.folder / "daylily/procedures/filer/procedure.toml").write_text(FILER)
        home.ask("approve", home.ask("propose", "filer")["id"])
        for _ in range(options.kills):
            # Letters alone, because numbers are left out of fingerprints.
            word = "".join(chance.choices("ghjkmnpqrtvwxz", k=10))
            with home.launch() as daemon:
                jobs = []
                # The rest die while they recover.
                if chance.random() < 0.9:
                    home.await_ready(daemon)
                    chosen = chance.choices([work.drop, work.approve, work.tell], weights=[4, 1, 1])
                    jobs = [pool.submit(job, word) for job in (work.emit, *chosen)]
                time.sleep(LONGEST_LIFE * chance.random() ** 2)
                daemon.kill()
            for job in jobs:
                job.result()
            if not comes_true(lambda: not has_processes(home), 5):
                survivors.append(word)

        with home.launch() as daemon:
            try:
                home.await_ready(daemon)
                comes_true(lambda: all((home.folder / "out" / word).exists() for word in work.dropped), 100)
                home.ask("consolidate")
                faults = {**work.faults(), "kills that a process survived": survivors}
            finally:
                daemon.terminate()
        home.ask("audit", "verify")
        faults["altered journals that verify"] = [] if notices_an_altered_journal(home) else ["one row"]

    print(
        f"{options.kills} kills over {len(work.dropped)} files, {len(work.emitted)} signals, "
        f"{len(work.approved)} approvals and {len(work.told)} preferences"
    )
    for fault, words in faults.items():
        print(f"{len(words):5} {fault}", *words[:5])
    raise SystemExit(any(faults.values()))


if __name__ == "__main__":
    main()
