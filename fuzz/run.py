"""Builds the fuzz target, runs it on each parser, and prints a table of the results."""

import argparse
import os
import re
import resource
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

HERE = Path(__file__).resolve().parent
TARGET = HERE / "target"


def dictionary(sources: list[str]) -> str:
    """What parts two inputs, the short string constants in the parser's source, and the words of the long ones."""
    tokens = {"\n==\n"}
    for path in (path for pattern in sources for path in HERE.parent.glob(pattern) if "tests" not in str(path)):
        for constant in re.findall(r'"((?:[^"\\]|\\.)*)"', path.read_text().replace("'\"'", "")):
            tokens.update([constant] if 0 < len(constant) < 20 else re.findall(r"\w{1,20}", constant))
    return "".join('"' + "".join(f"\\x{byte:02x}" for byte in token.encode()) + '"\n' for token in sorted(tokens))


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fuzz(name: str, sources: list[str], seeds: list[str], seconds: int) -> bool:
    folder = TARGET / "parsers" / name
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / "corpus" / f"seed-{number}").write_bytes(seed.encode())
    (folder / "words").write_text(dictionary(sources))
    options = [f"-max_total_time={seconds}", "-max_len=600", "-timeout=10", "-dict=words", "-print_final_stats=1"]
    started = cpu_seconds()
    with (folder / "log").open("w") as output:
        command = [str(TARGET / "debug/daylily-fuzz"), *options, "corpus"]
        status = subprocess.call(command, cwd=folder, env={**os.environ, "PARSER": name}, stderr=output)
    executions = sum(map(int, re.findall(rb"number_of_executed_units: (\d+)", (folder / "log").read_bytes())))
    result = f"see {folder / 'log'}" if status else "clean"
    print(f"| {name} | {executions:,} | {cpu_seconds() - started:.0f} | {result} |", flush=True)
    return status == 0


def main() -> int:
    parsers = tomllib.loads((HERE / "parsers.toml").read_text())
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("names", nargs="*", metavar="PARSER", help=", ".join(parsers))
    arguments.add_argument("--seconds", type=int, default=30, help="for each parser")
    asked = arguments.parse_args()
    if unknown := set(asked.names) - set(parsers):
        arguments.error(f"there is no parser {', '.join(unknown)}")

    # The same versions of dependencies as Daylily has.
    shutil.copy(HERE.parent / "Cargo.lock", HERE)
    environment = {**os.environ, "RUSTC_WRAPPER": str(HERE / "instrument"), "CARGO_TARGET_DIR": str(TARGET)}
    if status := subprocess.call(["cargo", "build"], cwd=HERE, env=environment):
        return status
    print("| parser | executions | CPU seconds | result |\n|---|---|---|---|")
    results = [fuzz(name, **parsers[name], seconds=asked.seconds) for name in asked.names or parsers]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
