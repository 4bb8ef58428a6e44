"""Kill the daemon at random moments of its work, and check that nothing was lost or done twice.

Each kill is aimed at one phase, by the change to a folder with which that phase shows itself. Until a phase has been
cut short once, the kernel kills on that very change. After that, the kill comes a random while later.
"""

from __future__ import annotations

import argparse
import contextlib
import fcntl
import json
import os
import random
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bank import Bank
from home import Home, comes_true
from older import MIGRATIONS, give_older_store
from servers import nats

# Two writes, so that a landing which stops half way shows.
FILER = """
run = 'basename "$DAYLILY_FILE" >> ~/out/ledger; cp "$DAYLILY_FILE" ~/out/'
on = { file = "~/in/*", settle = "0s" }
grants = { write = ["~/out"] }
"""
# It would outlast the wait for survivors, and so would its child in another session.
SLEEPER = """
run = 'setsid sleep 20 & mktemp -p ~/signs; sleep 20'
writes = "direct"
grants = { write = ["~/signs"] }
"""
# The range of a kill's delay in seconds, as powers of ten: a commit and a run both get their share.
DELAYS = (-4.5, -0.7)
CUE_PATIENCE = 10
# Enough for a migration to take a while.
OLD_SIGNALS = 5000


class Kill:
    """One life of the daemon."""

    def __init__(self, home: Home, daemon: subprocess.Popen[bytes], delay: float) -> None:
        self.home = home
        self.daemon = daemon
        self.delay = delay

    def after_delay(self, *_: object) -> None:
        time.sleep(self.delay)
        self.daemon.kill()

    @contextlib.contextmanager
    def upon(self, change: int, folder: Path) -> Iterator[None]:
        """Waits for `ready`, lets the caller set the daemon to work, and waits for its death."""
        self.home.await_ready(self.daemon)
        signal.signal(signal.SIGIO, self.after_delay)
        watch = os.open(folder, os.O_RDONLY)
        if not self.delay:
            fcntl.fcntl(watch, fcntl.F_SETOWN, self.daemon.pid)
            fcntl.fcntl(watch, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(watch, fcntl.F_NOTIFY, change)
        yield
        self.daemon.wait(CUE_PATIENCE)
        os.close(watch)


class Workload:
    """Each phase notes what Daylily acknowledged, since only that must survive, and says whether it was cut short."""

    def __init__(self, home: Home, chance: random.Random, nats_url: str) -> None:
        self.home = home
        self.chance = chance
        self.out = home.folder / "out"
        self.dropped: list[str] = []
        self.emitted: list[str] = []
        self.unanswered: list[str] = []
        self.told: list[str] = []
        self.approved: list[str] = []
        self.half_migrated: list[str] = []
        self.wrongly_totalled: list[str] = []
        self.approved_remotely: dict[str, str] = {}
        self.owner, self.decider = (Home(Path(home.binary), home.folder / name) for name in ("owner", "decider"))
        # By this clock the owner is away, so that `approve` does not wait for the outcome.
        self.decider.environment["DAYLILY_NOW"] = (datetime.now(UTC) + timedelta(days=1)).isoformat()
        key = self.owner.ask("fleet", "init", nats_url, "--machine", "owner")["key"]
        self.decider.ask("fleet", "join", nats_url, "--machine", "decider", given=key.encode())

    @contextlib.contextmanager
    def doomed(self, delay: float, home: Home | None = None) -> Iterator[Kill]:
        with (home or self.home).launch() as daemon:
            try:
                yield Kill(home or self.home, daemon, delay)
            finally:
                daemon.kill()

    def recovery(self, _word: str, delay: float) -> bool:
        with self.doomed(delay) as kill:
            comes_true(lambda: has_open(kill.daemon, self.home.state / "daylily.db"), CUE_PATIENCE, pause=0)
            kill.after_delay()
            return not kill.daemon.communicate()[0]

    def ingest(self, word: str, delay: float) -> bool:
        given = json.dumps({"kind": f"bench.{word}", "subject": word}).encode()
        with self.doomed(delay) as kill, kill.upon(fcntl.DN_MODIFY, self.home.state):
            is_cut = self.home.attempt("emit", given=given).returncode != 0
        (self.unanswered if is_cut else self.emitted).append(word)
        return is_cut

    def spool(self, word: str, delay: float) -> bool:
        with self.doomed(delay) as kill, kill.upon(fcntl.DN_MODIFY, self.home.state):
            self.home.attempt("exec", "--", "false", word)
        self.emitted.append(f"false {word}")
        return any((self.home.state / "spool").iterdir())

    def run(self, word: str, delay: float) -> bool:
        with self.doomed(delay) as kill, kill.upon(fcntl.DN_CREATE, self.home.state / "stages"):
            self.drop(word)
        return not (self.out / word).exists()

    def specialist(self, _word: str, delay: float) -> bool:
        with self.doomed(delay) as kill, kill.upon(fcntl.DN_CREATE, self.home.folder / "signs"):
            return self.home.attempt("run", "sleeper").returncode != 0

    def landing(self, word: str, delay: float) -> bool:
        with self.doomed(delay) as kill, kill.upon(fcntl.DN_CREATE if delay else fcntl.DN_RENAME, self.out):
            self.drop(word)
        return any(self.out.glob(".daylily-*"))

    def approval(self, word: str, delay: float) -> bool:
        proposal = self.home.ask("add", word, "--run", "true", "--no-trial")["id"]
        with self.doomed(delay) as kill, kill.upon(fcntl.DN_MODIFY, self.home.state):
            is_cut = self.home.attempt("approve", proposal).returncode != 0
        # One that was cut short either went through or still waits.
        if is_cut:
            self.home.attempt("approve", proposal)
        self.approved.append(word)
        return is_cut

    def remote_approval(self, word: str, delay: float) -> bool:
        proposal = self.owner.ask("add", word, "--run", "true", "--no-trial")["id"]
        item = f"owner:{proposal}"
        with self.owner.running():
            comes_true(lambda: item in (it["id"] for it in self.decider.ask("review", "--fleet")), CUE_PATIENCE)
        with self.doomed(delay, self.owner) as kill, kill.upon(fcntl.DN_MODIFY, self.owner.state):
            self.decider.ask("approve", item)
        self.approved_remotely[proposal] = word
        return any(it["id"] == proposal for it in self.owner.ask("review"))

    def holding(self, word: str, delay: float) -> bool:
        """The stage goes just before the result is held."""
        bank = Bank(Path(self.home.binary), self.home.folder / word)
        with self.doomed(delay, bank) as kill, kill.upon(fcntl.DN_DELETE, bank.state / "stages"):
            bank.drop_changed_export()
        is_cut = not bank.waiting("result")
        with bank.with_repair():
            if len(bank.waiting("result")) != 1 or len(bank.waiting("procedure")) != 1 or bank.new_totals():
                self.wrongly_totalled.append(word)
        return is_cut

    def held_approval(self, word: str, delay: float) -> bool:
        return self.decide_on_total(word, delay, "result", fcntl.DN_MODIFY, ".")

    def adapter_approval(self, word: str, delay: float) -> bool:
        return self.decide_on_total(word, delay, "procedure", fcntl.DN_MODIFY, ".")

    def adapted_run(self, word: str, delay: float) -> bool:
        return self.decide_on_total(word, delay, "procedure", fcntl.DN_CREATE, "stages")

    def decide_on_total(self, word: str, delay: float, kind: str, change: int, folder: str) -> bool:
        """Approving the held result lands the wrong total, and approving the adapter the right one."""
        bank = Bank(Path(self.home.binary), self.home.folder / word)
        bank.drop_changed_export()
        with bank.with_repair():
            [item] = bank.waiting(kind)
        with self.doomed(delay, bank) as kill, kill.upon(change, bank.state / folder):
            is_answered = not bank.attempt("approve", item).returncode
        is_cut = not bank.new_totals()
        if not is_answered:
            bank.attempt("approve", item)
        if not bank.ends_with("0.00" if kind == "result" else bank.right_total):
            self.wrongly_totalled.append(word)
        return is_cut

    def untaken(self) -> list[str]:
        return [sent["id"] for sent in self.decider.ask("status", "--fleet")["sent"]]

    def remote_faults(self) -> list[str]:
        with self.owner.running():
            comes_true(lambda: not self.untaken(), 60, pause=0.2)
        with self.owner.open_store() as store:
            approvals = Counter(row[0] for row in store.execute("SELECT subject FROM journal WHERE event = 'approved'"))
        with self.decider.open_store() as store:
            told = Counter(
                row[0] for row in store.execute("SELECT subject FROM notices WHERE body LIKE '% took your %'")
            )
        return [
            word
            for proposal, word in self.approved_remotely.items()
            if approvals[proposal] != 1 or told[f"owner:{proposal}"] != 1 or self.owner.attempt("run", word).returncode
        ]

    def consolidation(self, word: str, delay: float) -> bool:
        self.home.ask("tell", f"Never touch ~/{word}")
        self.told.append(word)
        change = fcntl.DN_CREATE if delay else fcntl.DN_RENAME
        with self.doomed(delay) as kill, kill.upon(change, self.home.state.parent):
            return self.home.attempt("consolidate").returncode != 0

    def migration(self, word: str, delay: float) -> bool:
        home, version = Home(Path(self.home.binary), self.home.folder / word), self.chance.randrange(1, len(MIGRATIONS))
        give_older_store(home, version)
        with home.open_store() as store:
            # This leaves out the id, and the columns that are generated.
            columns = [column[1] for column in store.execute("PRAGMA table_info(signals)")][1:]
            row = store.execute(f"SELECT {', '.join(columns)} FROM signals").fetchone()
            store.executemany(f"INSERT INTO signals VALUES (NULL{', ?' * len(row)})", [row] * OLD_SIGNALS)
            store.commit()
            # Otherwise the daemon rebuilds the file first, which is worth cutting short too.
            if not delay or self.chance.random() < 0.5:
                store.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
        before, log = history(home), home.state / "daylily.db-wal"
        with self.doomed(delay, home) as kill:
            comes_true(lambda: log.exists() and log.stat().st_size > 0, CUE_PATIENCE, pause=0)
            kill.after_delay()
        # The format is read from a copy, so that the store's recovery is left to Daylily.
        copy = Home(Path(home.binary), home.folder / "copy")
        shutil.copytree(home.state, copy.state, ignore=shutil.ignore_patterns("blobs", "socket"))
        with copy.open_store() as store:
            is_cut = bool(store.execute("PRAGMA user_version").fetchone() == (version,))
        if home.attempt("audit", "verify").returncode or not before <= history(home):
            self.half_migrated.append(f"{word} (format {version})")
        shutil.rmtree(home.folder)
        return is_cut

    def drop(self, word: str) -> None:
        (self.home.folder / "in" / word).write_text(word)
        self.dropped.append(word)

    def faults(self) -> dict[str, list[str]]:
        out = self.out
        ledger = Counter((out / "ledger").read_text().split())
        signals: Counter[str] = Counter()
        for burst in self.home.ask("signals"):
            signals[burst["subject"]] += burst["count"]
        preferences = (self.home.folder / "daylily/preferences.md").read_text()
        return {
            "files not filed exactly once": [word for word in self.dropped if ledger[word] != 1],
            "landings left half done": [word for word in self.dropped if (out / word).exists() != (word in ledger)],
            "drafts left among the user's files": [draft.name for draft in out.glob(".daylily-*")],
            "signals lost or doubled": [word for word in self.emitted if signals[word] != 1]
            + [word for word in self.unanswered if signals[word] > 1],
            "preferences lost or doubled": [word for word in self.told if preferences.count(word) != 1],
            "approvals lost": [word for word in self.approved if self.home.attempt("run", word).returncode],
            "remote approvals lost, doubled or misreported": self.remote_faults(),
            "held or adapted results lost, doubled or landed unasked": self.wrongly_totalled,
            "older stores harmed": self.half_migrated,
        }


def history(home: Home) -> set[tuple[object, ...]]:
    """What no migration and no start may change."""
    queries = ("seq, hash FROM journal", "id, fingerprint FROM signals", "id, body FROM tasks", "* FROM procedures")
    with home.open_store() as store:
        return {
            row for query in (*queries, "* FROM pragma_integrity_check") for row in store.execute(f"SELECT {query}")
        }


def has_open(process: subprocess.Popen[bytes], file: Path) -> bool:
    with contextlib.suppress(OSError):
        return any(held.readlink() == file for held in Path(f"/proc/{process.pid}/fd").iterdir())
    return False


def has_processes(home: Home) -> bool:
    """Whatever Daylily starts has the home in its environment or its arguments."""
    processes = [entry for entry in Path("/proc").iterdir() if entry.name.isdigit()]
    for file in (process / name for process in processes for name in ("environ", "cmdline")):
        with contextlib.suppress(OSError):
            if bytes(home.folder) in file.read_bytes():
                return True
    return False


def notices_an_altered_journal(home: Home) -> bool:
    with home.open_store() as store:
        store.execute("UPDATE journal SET subject = 'altered' WHERE seq = (SELECT max(seq) / 2 FROM journal)")
    return home.attempt("audit", "verify").returncode != 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as data, nats(Path(data)) as url:
        home = Home(options.binary, Path(folder).resolve())
        work, survivors = Workload(home, chance, url), []
        for name in ("in", "out", "signs"):
            (home.folder / name).mkdir()
        home.install("filer", FILER)
        home.install("sleeper", SLEEPER)
        phases: list[Callable[[str, float], bool]] = [
            work.ingest,
            work.spool,
            work.approval,
            work.remote_approval,
            work.consolidation,
            work.migration,
        ]
        phases += [work.specialist, work.run, work.landing, work.recovery]
        phases += [work.holding, work.held_approval, work.adapter_approval, work.adapted_run]
        aimed, cut = Counter[str](), Counter[str]()
        for number in range(options.kills):
            # Letters alone, because numbers are left out of fingerprints.
            word = "".join(chance.choices("ghjkmnpqrtvwxz", k=10))
            missed = [phase for phase in phases if not cut[phase.__name__]]
            phase = missed[number % len(missed)] if missed else chance.choice(phases)
            aimed[phase.__name__] += 1
            cut[phase.__name__] += phase(word, 0 if missed else 10 ** chance.uniform(*DELAYS))
            if not comes_true(lambda: not has_processes(home), 5):
                survivors.append(word)

        with home.running():
            comes_true(lambda: all((work.out / word).exists() for word in work.dropped), 100)
            home.ask("consolidate")
            faults = {**work.faults(), "kills that a process survived": survivors}
        home.ask("audit", "verify")
        faults["altered journals that verify"] = [] if notices_an_altered_journal(home) else ["one row"]
        faults["phases never cut short"] = [phase.__name__ for phase in phases if not cut[phase.__name__]]

    print(
        f"{options.kills} kills over {len(work.dropped)} files, {len(work.emitted)} signals, "
        f"{len(work.approved)} approvals and {len(work.told)} preferences"
    )
    print("cut short:", ", ".join(f"{name} {cut[name]} of {count}" for name, count in aimed.items()))
    for fault, words in faults.items():
        print(f"{len(words):5} {fault}", *words[:5])
    raise SystemExit(any(faults.values()))


if __name__ == "__main__":
    main()
