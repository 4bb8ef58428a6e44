"""Writes layout.ld from the functions that a daemon runs while it starts and idles. It needs valgrind and nm.

    CARGO_PROFILE_DIST_STRIP=false cargo build --profile dist
    python3 bench/layout.py target/dist/daylily

A symbol holds hashes that change from build to build, so the patterns are made of only the plain names in it.
"""

from __future__ import annotations

import argparse
import itertools
import re
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from home import Home
from rival import program

# It is long enough for every periodic duty to come round.
IDLE_SECONDS = 65
# A pattern may bring along this much unused code for each function that it is wanted for.
BYTES_PER_FUNCTION = 600
SCRIPT = """\
/* Written by bench/layout.py. The kernel maps code in blocks of 64 KiB, so what a daemon runs while it starts and idles
   is kept together. A pattern that has gone stale costs a little memory, and nothing else. */
SECTIONS {{
  .text.idle : {{
    *libsqlite3_sys*:(.text .text.*)
{patterns}
  }}
  /* Each run starts a supervisor, which loads these anew. */
  .text.supervisor : {{
    *(.text.*17daylily_executors7sandbox* .text.*8landlock* .text.*11seccompiler* .text.*6rustix*)
  }}
}} INSERT BEFORE .text;
"""


def functions_run(home: Home, seconds: int) -> set[str]:
    profile = home.folder / "profile"
    options = ("--tool=callgrind", "--demangle=no", "--compress-strings=no", f"--callgrind-out-file={profile}")
    command = [program("valgrind"), "--quiet", *options, home.binary, "start"]
    with subprocess.Popen(command, env=home.environment, stdout=subprocess.PIPE) as daemon:
        try:
            home.await_ready(daemon)
            time.sleep(seconds)
        finally:
            daemon.terminate()
    return set(re.findall(r"^fn=([^'\n]+)", profile.read_text(), re.MULTILINE))


def furnish(home: Home) -> None:
    for name in ("in", "private"):
        (home.folder / name).mkdir()
    (home.folder / "log").touch()
    home.install("nightly", 'run = "true"\non = { cron = "0 3 1 7 *" }\ngrants = { write = ["~/in"] }')
    home.install("filer", 'run = "true"\non = { file = "~/in/*" }')
    home.ask("run", "nightly")
    (home.state.parent / "config.toml").write_text(
        '[web]\nport = 0\n[[watch]]\npath = "~/in"\n[[log]]\npath = "~/log"\n'
    )
    (home.state.parent / "preferences.md").write_text("- I prefer tables.\n- Never touch ~/private.\n")


def rust_functions(binary: str) -> dict[str, int]:
    """Each has its size."""
    table = subprocess.run([program("nm"), "-S", binary], capture_output=True, text=True, check=True).stdout
    return {name: int(size, 16) for size, name in re.findall(r"^\w+ (\w+) [tT] (_R\S+)$", table, re.MULTILINE)}


def names_in(symbol: str) -> list[str]:
    """Each stands behind its length, as in `4core3ptr`. Hashes and other numbers end in an underscore."""
    names, place = [], 0
    part = re.compile(r"[sB][0-9A-Za-z]*_|([1-9]\d*)_?")
    while found := part.search(symbol, place):
        place = found.end() + int(found[1] or 0)
        names += [symbol[found.start() : place]] if found[1] else []
    return list(dict.fromkeys(name for name in names if re.fullmatch(r"\w+", name)))


def cover(wanted: set[str], sizes: dict[str, int]) -> dict[str, set[str]]:
    """Chooses patterns of up to three names, greedily. Each has the functions that it was the first to match."""
    names = {symbol: names_in(symbol) for symbol in sizes}
    bearers = defaultdict(set)
    for symbol, own in names.items():
        for name in own:
            bearers[name].add(symbol)

    def matches(pattern: tuple[str, ...]) -> set[str]:
        found = set.intersection(*sorted((bearers[name] for name in pattern), key=len))
        return set(filter(re.compile(".*".join(pattern)).search, found))

    def worth(pattern: tuple[str, ...]) -> tuple[int, int]:
        return sum(BYTES_PER_FUNCTION if it in wanted else -sizes[it] for it in matches(pattern)), -len(pattern)

    chosen, left = {}, set(wanted)
    for symbol in sorted(wanted, key=lambda symbol: (len(names[symbol]), symbol)):
        if symbol in left and names[symbol]:
            telling = sorted(names[symbol], key=lambda name: len(bearers[name]))[:8]
            own = [name for name in names[symbol] if name in telling]
            best = max((it for length in (1, 2, 3) for it in itertools.combinations(own, length)), key=worth)
            chosen["*".join(best)] = taken = matches(best)
            left -= taken
            for other in taken:
                for name in names[other]:
                    bearers[name].remove(other)
    return chosen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    with tempfile.TemporaryDirectory() as folder:
        home = Home(parser.parse_args().binary, Path(folder))
        if not (sizes := rust_functions(home.binary)):
            parser.error("the binary is stripped, or was built without the flags in .cargo/config.toml")
        run = functions_run(home, 5)
        furnish(home)
        wanted = (run | functions_run(home, IDLE_SECONDS)) & sizes.keys()
    chosen = cover(wanted, sizes)
    lines = "\n".join(f"    *(.text.*{pattern}*)" for pattern in sorted(chosen))
    (Path(__file__).parent.parent / "layout.ld").write_text(SCRIPT.format(patterns=lines))
    used, placed = (sum(sizes[it] for it in group) >> 10 for group in (wanted, set().union(*chosen.values())))
    print(f"{len(wanted)} functions of {used} KiB ran; {len(chosen)} patterns place {placed} KiB")


if __name__ == "__main__":
    main()
