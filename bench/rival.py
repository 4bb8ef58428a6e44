"""watchexec, which Daylily is measured beside, and what either takes of the machine."""

from __future__ import annotations

import contextlib
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from home import Home


def program(name: str) -> str:
    if not (found := shutil.which(name)):
        raise SystemExit(f"{name} is not on the PATH")
    return found


@contextlib.contextmanager
def watchexec(home: Home, folder: Path, *options: str) -> Iterator[subprocess.Popen[bytes]]:
    """Yields once its command, which follows the options, has printed a line."""
    command = [program("watchexec"), "--quiet", "--shell=none", *options]
    with subprocess.Popen(
        command, cwd=folder, env=home.environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    ) as process:
        try:
            if process.stdout is None or not process.stdout.readline():
                raise SystemExit("watchexec did not run its command")
            yield process
        finally:
            process.terminate()


def memory(process: subprocess.Popen[bytes]) -> str:
    """File-backed pages are mostly the program's code, which the kernel can drop and read again."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
    whole, own, peak = (int(status[name].split()[0]) / 1024 for name in ("VmRSS", "RssAnon", "VmHWM"))
    return f"{whole:.1f} MiB ({own:.1f} anonymous, {whole - own:.1f} file-backed; peak {peak:.1f})"


def effort(process: subprocess.Popen[bytes]) -> tuple[float, int]:
    """Milliseconds on a processor, and how often it was given one, over all threads."""
    threads = [thread.read_text().split() for thread in Path(f"/proc/{process.pid}").glob("task/*/schedstat")]
    return sum(int(thread[0]) for thread in threads) / 1e6, sum(int(thread[2]) for thread in threads)
