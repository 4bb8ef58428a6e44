"""Real servers on loopback, for as long as a benchmark needs them."""

from __future__ import annotations

import contextlib
import os
import shutil
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

from home import comes_true


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def serving(name: str, port: int, *arguments: str) -> Iterator[None]:
    program = shutil.which(name, path=f"{os.environ.get('PATH', '')}:/usr/sbin")
    if program is None:
        raise SystemExit(f"{name} is not on the PATH")
    with subprocess.Popen([program, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            if not comes_true(lambda: is_listening(port), 30):
                raise SystemExit(f"{name} did not start")
            yield
        finally:
            server.terminate()


@contextlib.contextmanager
def nats(folder: Path) -> Iterator[str]:
    """Gives its address."""
    port = free_port()
    with serving("nats-server", port, "-a", "127.0.0.1", "-p", str(port), "--jetstream", "--store_dir", str(folder)):
        yield f"nats://127.0.0.1:{port}"
