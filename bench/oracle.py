"""The ground truth: what a procedure does when it is simply run, with no Daylily involved and nothing masked."""

from __future__ import annotations

import shutil
import subprocess
import sys
import threading
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from edits import SETTING
from inputs import Input

TIMEOUT_SECONDS = 30
Result = dict[str, object]


class Rates(HTTPServer):
    """A mock of the rates service, which notes what it is asked."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), RatesHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer = (404, "")
        self.requests: list[object] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()


class RatesHandler(BaseHTTPRequestHandler):
    server: Rates

    def do_GET(self) -> None:
        self.server.requests.append((self.requestline, self.headers.items()))
        status, body = self.server.answer
        self.send_response(status)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_: object, **__: object) -> None:
        pass


def afternoon() -> datetime:
    """15:32:07 today, in the time zone where it is 15:32 now.

    So no run crosses midnight, and the figures do not depend on the hour: %H and %I agree all morning.
    """
    now = datetime.now(timezone.utc)
    moment = now.replace(hour=15, minute=32)
    return moment.replace(second=7, microsecond=123456, tzinfo=timezone(moment - now))


def environment(moment: datetime) -> dict[str, str]:
    """Shared by Daylily and the oracle, so that both use one interpreter and one time zone."""
    west = -(moment.utcoffset() or timedelta()) // timedelta(minutes=1)
    return {
        "PATH": f"/usr/local/bin:/usr/bin:/bin:{Path(sys.executable).resolve().parent}",
        "LANG": "C.UTF-8",
        "TZ": f"BENCH{'-' if west < 0 else '+'}{abs(west) // 60}:{abs(west) % 60:02}",
    }


def write_files(folder: Path, files: dict[str, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())


@dataclass(frozen=True)
class Oracle:
    scratch: Path
    script: str
    service: Rates
    moment: datetime

    def results(self, files: dict[str, str], inputs: list[Input]) -> list[Result]:
        # Fixed hash seeds keep the order of sets repeatable, and several let a dependence on it show.
        return [self.run(files, given, hash_seed) for hash_seed, given in enumerate(inputs)]

    def run(self, files: dict[str, str], given: Input, hash_seed: int) -> Result:
        shutil.rmtree(self.scratch, ignore_errors=True)
        home, folder = self.scratch / "home", self.scratch / "procedure"
        stdout, stderr, notices = (self.scratch / name for name in ("stdout", "stderr", "notices"))
        given.lay_out(home)
        write_files(folder, files)
        notices.touch()
        self.service.answer, self.service.requests = given.answer, []
        variables = {
            **environment(self.moment),
            **dict(SETTING.findall(files["procedure.toml"])),
            **({"DAYLILY_FILE": str(home / given.trigger)} if given.trigger else {}),
            "HOME": str(home),
            "DAYLILY_NOTICE": str(notices),
            "RATES_URL": self.service.url,
            "PYTHONHASHSEED": str(hash_seed),
        }
        launcher = Path(__file__).resolve().with_name("launch.py")
        arguments = [launcher, self.scratch, self.service.server_port, self.moment.timestamp(), self.script]
        # Output goes to files, where the launcher's size limit stops a loop that prints.
        with stdout.open("wb") as out, stderr.open("wb") as err:
            try:
                status: int | None = subprocess.call(
                    ["python3", "-B", *map(str, arguments)],
                    cwd=folder,
                    env=variables,
                    stdin=subprocess.DEVNULL,
                    stdout=out,
                    stderr=err,
                    timeout=TIMEOUT_SECONDS,
                )
            except subprocess.TimeoutExpired:
                status = None
        return {
            "exit status": status,
            "output": stdout.read_bytes(),
            "error output": stderr.read_bytes(),
            "notices": notices.read_bytes(),
            "requests": self.service.requests.copy(),
            "files": {path: (path.stat().st_mode, path.is_file() and path.read_bytes()) for path in home.rglob("*")},
        }
