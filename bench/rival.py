"""watchexec, which Daylily is measured beside, and what either takes of the machine."""

from __future__ import annotations

import contextlib
import shutil
import subprocess
import time
from collections import Counter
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
    log = home.folder / "watchexec.log"
    with log.open("wb") as errors:
        process = subprocess.Popen(
            command, cwd=folder, env=home.environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors
        )
    with process:
        try:
            if process.stdout is None or not process.stdout.readline():
                raise SystemExit(f"watchexec did not run its command: {log.read_text()[-1000:]}")
            yield process
        finally:
            process.terminate()


def memory(process: subprocess.Popen[bytes]) -> str:
    """File-backed pages are mostly the program's code, which the kernel can drop and read again."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
    whole, own, peak = (int(status[name].split()[0]) / 1024 for name in ("VmRSS", "RssAnon", "VmHWM"))
    return f"{whole:.1f} MiB ({own:.1f} anonymous, {whole - own:.1f} file-backed; peak {peak:.1f})"


def processor_time(process: subprocess.Popen[bytes]) -> float:
    """In milliseconds, with that of threads that have ended. The clock's id is what clock_getcpuclockid(3) gives."""
    return 1000 * time.clock_gettime(~process.pid << 3 | 2)


def switches(process: subprocess.Popen[bytes]) -> Counter[Path]:
    """How often each living thread has been given a processor."""
    threads = Path(f"/proc/{process.pid}").glob("task/*/schedstat")
    return Counter({thread: int(thread.read_text().split()[2]) for thread in threads})
