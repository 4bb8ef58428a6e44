"""Would a power cut at any moment lose what was acknowledged? Judged from the order of system calls, under strace.

The disk is taken to promise the least that it may: a file's data lasts once the file is synced, and a name lasts once
its folder is. Modes and times are not followed. Each rule is also tried on a trace with syncs taken out, and must fail.
"""

from __future__ import annotations

import argparse
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path

from home import Home, comes_true
from older import give_older_store

# It replaces a file, deletes one, and makes one in a new folder.
FILER = "cd ~/out; echo filed >> ledger; rm -f stale; mkdir -p new; cp ledger new/"
WRITES = ("write", "writev", "pwrite64", "ftruncate", "copy_file_range", "sendfile")
SYNCS = ("fsync", "fdatasync", "syncfs")
NAMINGS = "/^(open|creat|mkdir|rename|link|symlink|unlink|rmdir)"
# Sandboxes are let go of: what they write is staged, though it may bear a real path.
STRACE = ("strace", "-fqqy", "--detach-on=execve", "-s4096", f"--trace={','.join((*WRITES, *SYNCS, NAMINGS))}")

DIRECT_RUN = "a direct run"
LOG = "daylily/state/daylily.db-wal"
CONDEMNED = "daylily/state/damaged"
# Scratch, SQLite's own files, and blobs, which have to last only when a promise names them.
UNPROMISED = re.compile(r"daylily/state/(restoring|lock|blobs|daylily\.db|spool/.*\.lock)")
LANDING = re.compile(r'\{"task":[^,]*,"effects":.*?"is_regression"')
APPROVED = re.compile(r'\{"name":"\w+","live":.*?"probation"')


class Rule(Enum):
    RENAME = "data is synced before it is renamed into place"
    COMMIT = "files and their folders are synced before the store goes on"
    ANSWER = "files and their folders are synced before the answer"
    STORED = "what is acknowledged has been stored and synced"
    SPOOL = "a spool file is deleted after its signal is synced"
    LANDING = "a landing is synced before a user's file is touched"
    DIRECT = "the start of a run that writes in place is synced before its stage is made"
    BLOBS = "blobs are synced before the approval or landing that names them"
    RESTORE = "a restored store is synced before it counts as whole"


# For each rule, the syncs without which it must fail: by the call's name and path.
DOCTORINGS = {
    Rule.RENAME: r"fsync out/\.daylily-.*",
    Rule.COMMIT: "fsync out/new",
    Rule.ANSWER: "fsync daylily/state/spool",
    Rule.STORED: f"fsync {LOG}",
    Rule.SPOOL: f"fsync {LOG}",
    Rule.LANDING: f"fsync {LOG}",
    Rule.DIRECT: f"fsync {LOG}",
    Rule.BLOBS: "fsync daylily/state/blobs",
    Rule.RESTORE: "syncfs daylily.*",
}


@dataclass(frozen=True)
class Call:
    """`name` is answer, stage, write, create, rename, remove, fsync or syncfs. Paths start from the user's home."""

    name: str
    path: str = ""
    source: str = ""
    text: str = ""


@dataclass(frozen=True)
class Step:
    name: str
    # A pattern for words that first reach the disk with what this step acknowledges.
    proof: str
    calls: list[Call]


def successful_calls(trace: str) -> Iterator[tuple[str, str]]:
    """Each call's name and arguments, in the order of their ends. Another thread can cut a call's line in two."""
    begun: dict[str, str] = {}
    for thread, line in (line.split(maxsplit=1) for line in trace.splitlines()):
        if line.endswith(" <unfinished ...>"):
            begun[thread] = line.removesuffix(" <unfinished ...>")
            continue
        whole = begun.pop(thread) + line.partition(" resumed>")[2] if line.startswith("<... ") else line
        if found := re.fullmatch(r"(\w+)\((.*)\) += \d+(<.*)?", whole):
            yield found[1], found[2]


def parse(name: str, arguments: str, home: Path) -> Call | None:
    if name in WRITES and arguments.startswith("1<"):
        return Call("answer")
    if name in (*WRITES, *SYNCS):
        paths = [re.findall(r"\d+<(.*?)>", arguments)[name == "copy_file_range"]]
    else:
        paths = [str(Path(*parts)) for parts in re.findall(r'(?:<([^>]*)>, )?"([^"]*)"', arguments)]
    if name.startswith("mkdir") and folder_of(paths[-1]) == f"{home}/daylily/state/stages":
        return Call("stage")
    if not is_within(paths[-1], str(home)) or is_within(paths[-1], f"{home}/daylily/state/stages"):
        return None
    source, path = (os.path.relpath(path, home) for path in (paths[0], paths[-1]))
    if name in WRITES:
        return Call("write", path, text=arguments.replace('\\"', '"'))
    if name in SYNCS:
        return Call(name.replace("data", ""), path)
    if name.startswith("rename"):
        return Call("rename", path, source)
    if name.startswith(("unlink", "rmdir")):
        return Call("remove", path)
    return Call("create", path) if not name.startswith("open") or "O_CREAT" in arguments else None


class Recorder:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.trace = home.folder / "trace"
        self.steps: list[Step] = []

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        command = [*STRACE, f"--output={self.trace}", self.home.binary, *arguments]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, env=self.home.environment, stdin=pipe, stdout=pipe, stderr=pipe)

    def finish(self, name: str, proof: str, traced: subprocess.Popen[bytes], given: bytes = b"") -> None:
        said = b"".join(traced.communicate(given, timeout=120)).decode()
        if traced.returncode != (name == "exec"):
            raise SystemExit(f"{name} ended with status {traced.returncode}: {said}")
        calls = (parse(*call, self.home.folder) for call in successful_calls(self.trace.read_text()))
        # An exit is an answer too.
        self.steps.append(Step(name, proof, [*filter(None, calls), Call("answer")]))

    def command(self, *arguments: str, proof: str = "", given: bytes = b"") -> None:
        self.finish(arguments[0], proof, self.start(*arguments), given)

    def triggered_run(self) -> None:
        traced = self.start("start")
        try:
            self.home.await_ready(traced)
            # The greeting that follows must not pass for an answer in the middle of the landing.
            if traced.stdout:
                traced.stdout.readline()
            (self.home.folder / "in/arrival").touch()
            comes_true(self.has_landed, 60)
        finally:
            for daemon in Path(f"/proc/{traced.pid}/task/{traced.pid}/children").read_text().split():
                os.kill(int(daemon), signal.SIGTERM)
        self.finish("start", "", traced)
        if not self.has_landed():
            raise SystemExit("the triggered run did not land")

    def has_landed(self) -> bool:
        return (self.home.folder / "out/new/ledger").exists()


def everyday_steps(home: Home) -> list[Step]:
    for name in ("in", "out"):
        (home.folder / name).mkdir(parents=True)
    for name in ("ledger", "stale"):
        (home.folder / "out" / name).write_text(f"the first {name}\n")
    record, backup = Recorder(home), str(home.folder / "backup")
    record.command("emit", proof="emitted-word", given=b'{"kind": "bench.tick", "subject": "emitted-word"}')
    record.command("exec", "--", "false", "spooled-word", proof="spooled-word")
    record.command("signals", proof="spooled-word")
    settings = ("--write", "~/out", "--on-file", "~/in/*", "--no-trial")
    record.command("add", "filer", "--run", FILER, *settings, proof="replayed: untested")
    record.command("approve", "p1", proof=APPROVED.pattern)
    record.command("run", "filer", proof="it succeeded in")
    record.command("undo", "t1", proof="undid t1")
    record.triggered_run()
    home.install("direct", 'run = "true"\nwrites = "direct"\ngrants = { write = ["~/in"] }')
    record.finish(DIRECT_RUN, "", record.start("run", "direct"))
    record.command("tell", "Never touch ~/told-word", proof="told-word")
    record.command("consolidate", proof="consolidated: ")
    record.command("backup", backup)
    home.ask("tell", "Never touch ~/later")
    home.ask("consolidate")
    record.command("restore", backup)
    record.command("remove", "filer", proof="filerremoved")
    return record.steps


def migration_steps(home: Home) -> list[Step]:
    give_older_store(home, 1)
    record = Recorder(home)
    record.command("status", proof="CREATE TABLE dropped_ids")
    return [replace(step, name="migration") for step in record.steps]


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def folder_of(path: str) -> str:
    return path.rpartition("/")[0] or "."


@dataclass
class Disk:
    """What a power cut could still take."""

    data: dict[str, str] = field(default_factory=dict)
    # Each name that came or went, and whether it came.
    names: dict[str, bool] = field(default_factory=dict)
    # The text that has been synced in this step, by file.
    synced: dict[str, str] = field(default_factory=dict)

    def apply(self, call: Call) -> None:
        if call.name == "write":
            self.data[call.path] = self.data.get(call.path, "") + call.text
        elif call.name == "create":
            self.names[call.path] = True
        elif call.name == "remove":
            self.data.pop(call.path, None)
            self.names = {path: came for path, came in self.names.items() if not path.startswith(f"{call.path}/")}
            self.take_name(call.path)
        elif call.name == "rename":
            self.take_name(call.source)
            self.data, self.synced = (
                {self.moved(path, call): text for path, text in texts.items() if path != call.path}
                for texts in (self.data, self.synced)
            )
            self.names = {self.moved(path, call) if came else path: came for path, came in self.names.items()}
            self.names[call.path] = True
        elif call.name in SYNCS:
            for path in [path for path in self.data if call.name == "syncfs" or path == call.path]:
                self.synced[path] = self.synced.get(path, "") + self.data.pop(path)
            for path in [path for path in self.names if call.name == "syncfs" or folder_of(path) == call.path]:
                del self.names[path]

    def take_name(self, path: str) -> None:
        # A name that never lasted leaves nothing to sync.
        if not self.names.pop(path, False):
            self.names[path] = False

    @staticmethod
    def moved(path: str, rename: Call) -> str:
        return rename.path + path.removeprefix(rename.source) if is_within(path, rename.source) else path

    def is_reachable(self, path: str) -> bool:
        return not any(is_within(path, name) for name in self.names)

    def lasting_text(self) -> str:
        return "".join(text for path, text in self.synced.items() if self.is_reachable(path))

    def promised_at_risk(self) -> list[str]:
        """A spool file that comes back is known by its name, so its removal need not last."""
        names = (path for path, came in self.names.items() if came or not is_within(path, "daylily/state/spool"))
        return [path for path in (*self.data, *names) if not UNPROMISED.match(path)]


def breaches(call: Call, step: Step, disk: Disk) -> Iterator[tuple[Rule, str]]:
    is_condemned = CONDEMNED in disk.synced and disk.is_reachable(CONDEMNED)
    if call.name == "answer":
        yield from ((Rule.ANSWER, path) for path in disk.promised_at_risk())
        if not re.search(step.proof, disk.lasting_text()):
            yield Rule.STORED, step.proof
    if call.name == "stage" and step.name == DIRECT_RUN and "in a fresh sandboxed" not in disk.lasting_text():
        yield Rule.DIRECT, LOG
    if call.name == "rename" and not is_within(call.path, "daylily/state/blobs") and not is_condemned:
        unsynced = {*disk.data, *(path for path, came in disk.names.items() if came and path != call.source)}
        yield from ((Rule.RENAME, disk.moved(path, call)) for path in unsynced if is_within(path, call.source))
    if call.name == "write" and call.path == LOG:
        yield from ((Rule.COMMIT, path) for path in disk.promised_at_risk())
        rows = "".join(LANDING.findall(call.text) + APPROVED.findall(call.text))
        blobs = (f"daylily/state/blobs/{blob}" for blob in re.findall(r'"([0-9a-f]{64})"', rows))
        yield from ((Rule.BLOBS, blob) for blob in blobs if blob in disk.data or not disk.is_reachable(blob))
    if call.name == "remove" and re.fullmatch(r"daylily/state/spool/.*\.(json|job)", call.path):
        if not re.search(step.proof, disk.lasting_text()):
            yield Rule.SPOOL, call.path
    elif call.name == "remove" and call.path == CONDEMNED:
        unsynced = {*disk.data, *disk.names}
        yield from ((Rule.RESTORE, path) for path in unsynced if not is_within(path, "daylily/state/restoring"))
    elif call.name not in SYNCS and is_within(call.path, "out") and not LANDING.search(disk.lasting_text()):
        yield Rule.LANDING, call.path


def judge(steps: list[Step], without: str = "") -> set[tuple[Rule, str, str]]:
    disk, found = Disk(), set()
    for step in steps:
        disk.synced.clear()
        for call in step.calls:
            if not re.fullmatch(without, f"{call.name} {call.path}"):
                found |= {(rule, step.name, what) for rule, what in breaches(call, step, disk)}
                disk.apply(call)
        # Each fault is told once, at the step that made it.
        for path in disk.promised_at_risk():
            disk.data.pop(path, None)
            disk.names.pop(path, None)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    binary = parser.parse_args().binary
    with tempfile.TemporaryDirectory() as folder:
        steps = everyday_steps(Home(binary, Path(folder).resolve() / "new"))
        migration = migration_steps(Home(binary, Path(folder).resolve() / "older"))
    found = judge(steps) | judge(migration)
    blind = [rule for rule, syncs in DOCTORINGS.items() if all(it[0] != rule for it in judge(steps, syncs) - found)]

    everything = [*steps, *migration]
    print(f"{sum(len(step.calls) for step in everything)} calls in", ", ".join(step.name for step in everything))
    for rule in Rule:
        broken = sorted(f"{step}: {what}" for other, step, what in found if other == rule)
        print("FAILS" if broken else "holds", rule.value + "".join(f"\n        {line}" for line in broken))
    print(f"{len(Rule) - len(blind)} of {len(Rule)} rules fail on a doctored trace", *(f"(not {it})" for it in blind))
    raise SystemExit(bool(found or blind))


if __name__ == "__main__":
    main()
