"""A shell on a pseudo-terminal, with the hook or without."""

from __future__ import annotations

import contextlib
import os
import pty
import re
import select
import shlex
import signal
import time
from collections.abc import Iterator
from pathlib import Path

from home import Home
from rival import program

# Each shell's options, and the lines that set its prompt and load the hook. The prompt as typed differs from the real.
SHELLS = {
    "bash": (["--norc", "--noprofile"], "PS1='prompt''>'", 'eval "$({} hook bash)"'),
    "zsh": (["--no-rcs"], "PS1='prompt''>'", 'eval "$({} hook zsh)"'),
    "fish": ([], "function fish_prompt; printf 'prompt''>'; end", "{} hook fish | source"),
}


class Shell:
    def __init__(self, pid: int, terminal: int) -> None:
        self.pid = pid
        self.terminal = terminal
        self.lines = 0

    def enter(self, line: str) -> float:
        """Milliseconds until the next prompt."""
        self.lines += 1
        began, seen = time.perf_counter(), b""
        os.write(self.terminal, f"printf 'line-%s.' {self.lines}; {line}\n".encode())
        while not re.search(rb"(?s)line-%d\..*prompt>" % self.lines, seen):
            if not select.select([self.terminal], [], [], 30)[0]:
                raise SystemExit(f"no prompt after `{line}`: {seen[-300:]!r}")
            seen += os.read(self.terminal, 65536)
        return 1000 * (time.perf_counter() - began)

    def faults_of_children(self) -> int:
        """It grows with each process that the shell has started and waited for."""
        return int(Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[8])


@contextlib.contextmanager
def shell(home: Home, name: str, *, hooked: bool) -> Iterator[Shell]:
    (options, prompt, hook), path = SHELLS[name], program(name)
    # Otherwise fish starts to make completions from the manual pages.
    (home.folder / ".local/share/fish/generated_completions").mkdir(parents=True, exist_ok=True)
    pid, terminal = pty.fork()
    if pid == 0:
        os.execve(path, [name, *options], {**home.environment, "TERM": "dumb"})
    try:
        started = Shell(pid, terminal)
        started.enter(prompt)
        if hooked:
            started.enter(hook.format(shlex.quote(home.binary)))
        yield started
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        os.close(terminal)
