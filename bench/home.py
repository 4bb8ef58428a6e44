"""A throw-away home, and the binary run in it."""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any


class Home:
    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary = str(binary.resolve())
        self.folder = folder
        self.state = folder / "daylily/state"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
        self.environment = {**inherited, "HOME": str(folder), "DAYLILY_HOME": str(folder / "daylily")}

    def attempt(self, *arguments: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        command = [self.binary, "--json", *arguments]
        return subprocess.run(command, env=self.environment, input=given, capture_output=True, timeout=120)

    def ask(self, *arguments: str, given: bytes = b"") -> Any:  # noqa: ANN401 (it is JSON)
        done = self.attempt(*arguments, given=given)
        if done.returncode:
            raise SystemExit(f"{' '.join(arguments)} failed: {(done.stderr or done.stdout).decode()}")
        return json.loads(done.stdout)

    def show(self, *arguments: str) -> bytes:
        """What a person sees."""
        return subprocess.run([self.binary, *arguments], env=self.environment, capture_output=True, check=True).stdout

    def launch(self) -> subprocess.Popen[bytes]:
        with (self.folder / "daemon.log").open("ab") as log:
            return subprocess.Popen([self.binary, "start"], env=self.environment, stdout=subprocess.PIPE, stderr=log)

    def await_ready(self, daemon: subprocess.Popen[bytes]) -> None:
        if daemon.stdout is None or not daemon.stdout.readline().startswith(b"ready"):
            raise SystemExit(f"the daemon did not start: {(self.folder / 'daemon.log').read_text()[-1000:]}")

    @contextlib.contextmanager
    def running(self) -> Iterator[subprocess.Popen[bytes]]:
        with self.launch() as daemon:
            try:
                self.await_ready(daemon)
                yield daemon
            finally:
                daemon.terminate()

    def install(self, name: str, manifest: str) -> None:
        folder = self.folder / "daylily/procedures" / name
        folder.mkdir(parents=True)
        (folder / "procedure.toml").write_text(manifest)
        self.ask("approve", self.ask("propose", name)["id"])

    @contextlib.contextmanager
    def open_store(self) -> Iterator[sqlite3.Connection]:
        with contextlib.closing(sqlite3.connect(self.state / "daylily.db")) as store, store:
            yield store


def comes_true(condition: Callable[[], bool], seconds: float, pause: float = 0.01) -> bool:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(pause)
    return condition()
