"""Run a script for the oracle: launch.py SCRATCH PORT MOMENT SCRIPT.

The calendar clock stands at MOMENT, so that times can be compared to the letter. The guards are against an edit's
accidents, and are no sandbox.
"""

from __future__ import annotations

import datetime
import os
import resource
import runpy
import sys
from typing import Any

SCRATCH, PORT, MOMENT, SCRIPT = sys.argv[1:]
LIMITS = {resource.RLIMIT_CPU: 5, resource.RLIMIT_AS: 1 << 30, resource.RLIMIT_FSIZE: 16 << 20, resource.RLIMIT_CORE: 0}
# For each audit event that changes files, how many of its first arguments are paths.
CHANGES = {
    **dict.fromkeys(("os.remove", "os.rmdir", "os.mkdir", "os.chmod", "os.chown", "os.utime", "os.truncate"), 1),
    **dict.fromkeys(("os.rename", "os.link", "os.symlink"), 2),
}


class StoppedClock(datetime.datetime):
    @classmethod
    def now(cls, tz: datetime.tzinfo | None = None) -> StoppedClock:
        return cls.fromtimestamp(float(MOMENT), tz)


def guard(event: str, arguments: tuple[Any, ...]) -> None:
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC)
    for path in arguments[: 1 if writes else CHANGES.get(event, 0)]:
        if not isinstance(path, int) and not os.path.realpath(os.fsdecode(path)).startswith(SCRATCH + os.sep):
            raise PermissionError(f"{path} is outside the scratch folder")
    address = {"socket.getaddrinfo": arguments[:2], "socket.connect": arguments[-1] if arguments else None}.get(event)
    if address not in (None, ("127.0.0.1", int(PORT))):
        raise PermissionError(f"{address} is not the mock service")
    # A child process would be outside these guards. Text invoices need none.
    if event in ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn"):
        raise PermissionError("no other program may be started")


if __name__ == "__main__":
    for limit, most in LIMITS.items():
        resource.setrlimit(limit, (most, most))
    vars(datetime)["datetime"] = StoppedClock
    sys.addaudithook(guard)
    sys.argv = [SCRIPT]
    runpy.run_path(SCRIPT, run_name="__main__")
