"""Time `status --fleet` in a large fleet, or count how often a daemon wakes that has a phone and a fleet.

Each machine of the large fleet is a real daemon with its procedures, all of which have run. It stays up until its
summary has been seen, so one computer can play them all.
"""

from __future__ import annotations

import argparse
import contextlib
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from home import Home, comes_true
from rival import memory, processor_time, switches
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


def idle(binary: Path, folder: Path, url: str, seconds: int) -> None:
    """A daemon with neither runs beside it, since the machine's own state wakes both alike."""
    alone, member, peer = homes = [Home(binary, folder / name) for name in ("alone", "member", "peer")]
    for home in homes:
        home.folder.mkdir()
    port = free_port()
    with contextlib.ExitStack() as stack:
        stack.enter_context(serving("ntfy", port, "serve", "--listen-http", f"127.0.0.1:{port}"))
        member.ask("notify", "add", "ntfy", "--server", f"http://127.0.0.1:{port}")
        join(peer, url, member.ask("fleet", "init", url, "--machine", "member")["key"], "peer")
        daemons = {home: stack.enter_context(home.running()) for home in homes}
        if not comes_true(lambda: len(member.ask("status", "--fleet")["machines"]) == 2, 30, pause=0.2):
            raise SystemExit("the machines did not meet")
        time.sleep(10)
        before = {home: (processor_time(daemon), switches(daemon)) for home, daemon in daemons.items()}
        time.sleep(seconds)
        for name, home in (("with neither", alone), ("with ntfy and a fleet", member)):
            taken = (processor_time(daemons[home]) - before[home][0]) * 60 / seconds
            woken = sum((switches(daemons[home]) - before[home][1]).values()) * 60 / seconds
            print(f"{name:22} {taken:.0f} ms and {woken:.1f} context switches a minute, {memory(daemons[home])}")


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
