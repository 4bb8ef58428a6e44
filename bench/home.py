"""A throw-away home, and the binary run in it."""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path
from typing import Any


class Home:
    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary = str(binary.resolve())
        self.folder = folder
        self.environment = {**os.environ, "HOME": str(folder), "DAYLILY_HOME": str(folder / "daylily")}

    def attempt(self, *arguments: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        command = [self.binary, "--json", *arguments]
        return subprocess.run(command, env=self.environment, input=given, capture_output=True, timeout=120)

    def ask(self, *arguments: str, given: bytes = b"") -> Any:  # noqa: ANN401 (it is JSON)
        done = self.attempt(*arguments, given=given)
        if done.returncode:
            raise SystemExit(f"{' '.join(arguments)} failed: {(done.stderr or done.stdout).decode()}")
        return json.loads(done.stdout)

    def launch(self) -> subprocess.Popen[bytes]:
        with (self.folder / "daemon.log").open("ab") as log:
            return subprocess.Popen([self.binary, "start"], env=self.environment, stdout=subprocess.PIPE, stderr=log)

    def await_ready(self, daemon: subprocess.Popen[bytes]) -> None:
        if daemon.stdout is None or not daemon.stdout.readline().startswith(b"ready"):
            raise SystemExit(f"the daemon did not start: {(self.folder / 'daemon.log').read_text()[-1000:]}")
