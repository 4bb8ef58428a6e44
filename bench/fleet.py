"""Time `status --fleet` in a large fleet, or count how often a daemon wakes that has a phone and a fleet.

Each machine of the large fleet is a real daemon with its procedures, all of which have run. It stays up until its
summary has been seen, so one computer can play them all.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from home import Home, comes_true
from rival import memory, processor_time
from servers import free_port, nats, serving

REPEATS = 11


def milliseconds(home: Home, machines: int, *more: str) -> float:
    began = time.perf_counter()
    answer = home.attempt("status", "--fleet", *more)
    taken = 1000 * (time.perf_counter() - began)
    if answer.stdout.count(b'"presence"') != machines or b'"problem":null' not in answer.stdout:
        raise SystemExit(f"not every machine was listed: {(answer.stderr or answer.stdout)[:300]!r}")
    return taken


def join(home: Home, url: str, key: str, name: str) -> None:
    home.ask("fleet", "join", url, "--machine", name, "--sleeps", given=key.encode())


def large(binary: Path, folder: Path, url: str, sizes: list[int], procedures: int) -> None:
    model = Home(binary, folder / "model")
    model.folder.mkdir()
    with model.running():
        for number in range(procedures):
            model.install(f"job-{number}", 'run = "true"\non = { cron = "0 3 1 1 *" }')
            model.ask("run", f"job-{number}")
        model.ask("add", "waiting", "--run", "true", "--no-trial")

    def copy(name: str) -> Home:
        shutil.copytree(model.folder, folder / name, ignore=shutil.ignore_patterns("socket"))
        return Home(binary, folder / name)

    viewer = copy("viewer")
    key = viewer.ask("fleet", "init", url, "--machine", "viewer")["key"]
    with viewer.running() as daemon:
        for machines in range(2, max(sizes) + 1):
            member = copy("member")
            join(member, url, key, f"machine-{machines}")
            with member.running():
                # Its second look is queued behind its first summary.
                member.ask("status", "--fleet")
                member.ask("status", "--fleet")
            shutil.rmtree(member.folder)
            if machines not in sizes:
                continue
            unread = milliseconds(viewer, machines)
            usual, whole = (
                statistics.median(milliseconds(viewer, machines, *more) for _ in range(REPEATS))
                for more in ([], ["--all"])
            )
            newcomer = copy("newcomer")
            join(newcomer, url, key, "newcomer")
            cold = milliseconds(newcomer, machines + 1)
            shutil.rmtree(newcomer.folder)
            print(
                f"{machines} machines: {usual:.0f} ms; {unread:.0f} ms with the newcomers' summaries unread;", end=" "
            )
            print(f"{whole:.0f} ms with --all; {cold:.0f} ms with no daemon and nothing known; {memory(daemon)}")


class QuietBot(BaseHTTPRequestHandler):
    """Telegram, when nobody writes: each poll is held for as long as it asks."""

    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        time.sleep(json.loads(self.rfile.read(int(self.headers["content-length"])))["timeout"])
        body = b'{"ok":true,"result":[]}'
        with contextlib.suppress(OSError):
            self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body))


def wakes(daemon: subprocess.Popen[bytes]) -> Counter[Path]:
    """How often each living thread has gone to sleep. Being pushed aside by other programs does not count."""
    threads = Path(f"/proc/{daemon.pid}").glob("task/*/status")
    return Counter({it: int(it.read_text().split("\nvoluntary_ctxt_switches:")[1].split()[0]) for it in threads})


def page_reads(daemon: subprocess.Popen[bytes]) -> int:
    """How often it has slept until code that the kernel had dropped was read again."""
    return int(Path(f"/proc/{daemon.pid}/stat").read_text().rpartition(")")[2].split()[9])


def idle(binary: Path, folder: Path, url: str, seconds: int) -> None:
    """They run side by side, since the machine's own state wakes all alike."""
    homes = {name: Home(binary, folder / name) for name in ("neither", "ntfy", "telegram", "both")}
    for home in homes.values():
        home.folder.mkdir()
    port, bot = free_port(), ThreadingHTTPServer(("127.0.0.1", 0), QuietBot)
    threading.Thread(target=bot.serve_forever, daemon=True).start()
    with contextlib.ExitStack() as stack:
        stack.enter_context(serving("ntfy", port, "serve", "--listen-http", f"127.0.0.1:{port}"))
        key = homes["both"].ask("fleet", "init", url, "--machine", "both")["key"]
        for name in ("ntfy", "telegram"):
            join(homes[name], url, key, name)
        for name in ("ntfy", "both"):
            homes[name].ask("notify", "add", "ntfy", "--server", f"http://127.0.0.1:{port}")
        for name in ("telegram", "both"):
            homes[name].environment["TOKEN"] = "1:a"
            with (homes[name].folder / "daylily/config.toml").open("a") as config:
                config.write("[[notify]]\nby = 'telegram'\nchat = 1\nsecret_env = 'TOKEN'\n")
                config.write(f"url = 'http://127.0.0.1:{bot.server_port}'\n")
        daemons = {name: stack.enter_context(home.running()) for name, home in homes.items()}
        if not comes_true(lambda: len(homes["both"].ask("status", "--fleet")["machines"]) == 3, 30, pause=0.2):
            raise SystemExit("the machines did not meet")
        time.sleep(10)
        before = {name: (processor_time(daemon), wakes(daemon), page_reads(daemon)) for name, daemon in daemons.items()}
        time.sleep(seconds)
        for name, daemon in daemons.items():
            taken = (processor_time(daemon) - before[name][0]) * 60 / seconds
            woken = sum((wakes(daemon) - before[name][1]).values()) * 60 / seconds
            reads = (page_reads(daemon) - before[name][2]) * 60 / seconds
            has = "no channel and no fleet" if name == "neither" else f"{name} and a fleet"
            print(f"{has:24} {taken:.0f} ms and {woken - reads:.1f} wakes a minute, and {reads:.1f} page reads")
            if problems := homes[name].ask("status")["problems"]:
                raise SystemExit(f"it was not listening: {problems}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--machines", type=int, nargs="+", default=[100])
    parser.add_argument("--procedures", type=int, default=50)
    parser.add_argument("--idle", type=int, metavar="SECONDS", help="count wake-ups instead; it needs ntfy")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, nats(Path(name) / "nats") as url:
        if options.idle:
            idle(options.binary, Path(name).resolve(), url, options.idle)
        else:
            large(options.binary, Path(name).resolve(), url, options.machines, options.procedures)


if __name__ == "__main__":
    main()
