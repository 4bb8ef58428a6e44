"""What do expectations add to a run on a large table? The baseline is a run on as many random bytes."""

from __future__ import annotations

import argparse
import random
import re
import statistics
import tempfile
import time
from pathlib import Path

from home import Home

SIZE = 1 << 20
# The first runs fill the history, which keeps 40 cases.
HISTORY, RUNS = 40, 30


def table(chance: random.Random) -> bytes:
    rows = (f"2031-01-02,{n:07},shop {chance.randrange(9)},{chance.uniform(10, 99):.2f}\n" for n in range(SIZE // 32))
    return ("date,order,shop,amount\n" + "".join(rows)).encode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    chance = random.Random(1)
    times: dict[str, list[float]] = {"bytes": [], "table": []}
    with tempfile.TemporaryDirectory() as folder:
        home = Home(parser.parse_args().binary, Path(folder))
        for name in times:
            settings = ("--run", f'head -c 9 "$DAYLILY_FILE" | wc -c >> ~/{name}', "--write", f"~/{name}", "--no-trial")
            home.ask("approve", home.ask("add", name, *settings)["id"])
        given = home.folder / "given.csv"
        with home.launch() as daemon:
            try:
                home.await_ready(daemon)
                for _ in range(HISTORY + RUNS):
                    for name, taken in times.items():
                        given.write_bytes(table(chance) if name == "table" else chance.randbytes(SIZE))
                        started = time.perf_counter()
                        home.ask("run", name, "--file", str(given))
                        taken.append(1000 * (time.perf_counter() - started))
                for name, taken in times.items():
                    print(f"1 MiB of {name}: {statistics.median(taken[HISTORY:]):.1f} ms, {taken[1]:.1f} ms at first")
                print(f"peak memory: {peak(daemon.pid)} MiB")
                rows = b"".join(table(chance).partition(b"\n")[2] for _ in range(4))
                with given.open("ab") as file:
                    file.writelines(rows for _ in range(256))
                started = time.perf_counter()
                home.ask("run", "table", "--file", str(given))
                print(f"1 GiB: {1000 * (time.perf_counter() - started):.0f} ms; peak memory: {peak(daemon.pid)} MiB")
            finally:
                daemon.terminate()


def peak(process: int) -> int:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{process}/status").read_text())[0]) >> 10


if __name__ == "__main__":
    main()
