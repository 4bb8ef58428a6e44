"""Does replay flag every edit of the shipped examples that changes a result, and no other?

Each edit is proposed to Daylily, and is also simply run on the same inputs. Exits 1 if the two ever disagree.
"""

from __future__ import annotations

import argparse
import difflib
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from random import Random
from typing import Any

from cosmetics import cosmetics
from edits import Edit, mutations
from inputs import BANKS, Input, inputs
from oracle import Oracle, Rates, afternoon, environment, write_files

FLAGS = ("changed", "broken", "fixed", "fails_differently")
TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class Daylily:
    binary: Path
    root: Path
    moment: datetime

    def __call__(self, *arguments: str) -> dict[str, Any]:
        homes = {"HOME": str(self.root / "home"), "DAYLILY_HOME": str(self.root / "daylily")}
        done = subprocess.run(
            [str(self.binary), "--json", *arguments],
            cwd=self.root,
            env={**environment(self.moment), **homes},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
        # A run that fails still prints its task.
        if done.returncode != 0 and not (arguments[0] == "run" and done.stdout):
            sys.exit(f"daylily {' '.join(arguments)} failed: {done.stderr}")
        answer: dict[str, Any] = json.loads(done.stdout)
        return answer

    def record(self, example: str, given: Input, service: Rates) -> str:
        """Makes a case of the input, and returns its id."""
        given.lay_out(self.root / "home")
        service.answer = given.answer
        run = self("run", example, *(["--file", str(self.root / "home" / given.trigger)] if given.trigger else []))
        if (run["state"] == "done") != given.succeeds:
            sys.exit(f"{example} did not treat {given.name} as expected: {run}")
        return str(run["task"])


@dataclass(frozen=True)
class Case:
    given: Input
    differences: list[str]  # by the oracle
    outcome: str  # by replay
    details: list[str]

    @property
    def unchanged_outcome(self) -> str:
        return "same" if self.given.succeeds else "still_failing"


@dataclass(frozen=True)
class Trial:
    example: str
    edit: Edit
    original: str
    verdict: str
    cases: list[Case]

    @property
    def changes_result(self) -> bool:
        return any(case.differences for case in self.cases)

    @property
    def missed(self) -> bool:
        """Every past success that differs must be named, and where only failures differ, at least one of them."""
        differing = [case for case in self.cases if case.differences]
        if successes := [case for case in differing if case.given.succeeds]:
            return self.verdict != "regressed" or any(case.outcome not in FLAGS for case in successes)
        return bool(differing) and not any(case.outcome in FLAGS for case in differing)

    @property
    def falsely_flagged(self) -> bool:
        wrong_case = any(not case.differences and case.outcome != case.unchanged_outcome for case in self.cases)
        return wrong_case or (self.verdict == "regressed" and not self.changes_result)

    def show(self) -> None:
        problem = "MISSED" if self.missed else "FALSELY FLAGGED"
        print(f"\n{problem}: {self.example}, {self.edit.kind}; verdict {self.verdict}")
        for case in self.cases:
            if case.differences or case.outcome != case.unchanged_outcome:
                name = case.given.name + ("" if case.given.succeeds else " (a past failure)")
                print(f"  {name}: run directly, {', '.join(case.differences) or 'nothing'} differed; {case.outcome}")
                print("".join(f"      {line}\n" for line in case.details), end="")
        old, new, file = self.original.splitlines(), self.edit.text.splitlines(), self.edit.file
        print("\n".join(difflib.unified_diff(old, new, file, file, n=1, lineterm="")))


def outcome_of(case: dict[str, Any]) -> str:
    return "fails_differently" if case["fails_differently"] else str(case["outcome"])


def measure(daylily: Daylily, example: str, given: list[Input], seed: int, count: int) -> list[Trial]:
    script, service = f"{example}.py", Rates()
    folder = daylily.root / "daylily" / "procedures" / example
    (daylily.root / "home").mkdir(parents=True)
    write_files(daylily.root / "daylily", {"config.toml": f'[services.rates]\nurl = "{service.url}"\n'})
    daylily("approve", daylily("add", "--example", example)["id"])
    files = {path.name: path.read_text(encoding="utf-8") for path in folder.iterdir()}
    if "banks.ini" in files:
        files["banks.ini"] += BANKS
        write_files(folder, files)
        daylily("approve", daylily("propose", example)["id"])
    tasks = [daylily.record(example, one, service) for one in given]

    oracle = Oracle(daylily.root / "oracle", script, service, daylily.moment)
    expected = oracle.results(files, given)
    if [result["exit status"] == 0 for result in expected] != [one.succeeds for one in given]:
        sys.exit(f"{example} does not work in the oracle as it does in Daylily: {expected}")

    random, trials = Random(f"{seed} {example}"), []
    for edit in mutations(files, script, count, random) + cosmetics(files, script, random):
        edited = {**files, edit.file: edit.text}
        results = oracle.results(edited, given)
        differences = [[key for key in old if old[key] != new[key]] for old, new in zip(expected, results)]
        if edit.cosmetic and any(differences):
            sys.exit(f"the benchmark is at fault: '{edit.kind}' changed what {example} does: {differences}")

        write_files(folder, edited)
        service.requests.clear()
        item = daylily("propose", example)
        if service.requests:
            sys.exit(f"replay of {example} sent a request: {service.requests}")
        replayed = {case["task"]: case for case in item["cases"]}
        if set(replayed) != set(tasks):
            sys.exit(f"{example} has the cases {tasks}, but {list(replayed)} were replayed")
        cases = [
            Case(one, differing, outcome_of(replayed[task]), replayed[task].get("details", []))
            for one, differing, task in zip(given, differences, tasks)
        ]
        trials.append(Trial(example, edit, files[edit.file], item["verdict"], cases))
    print(f"{example}: {len(trials)} edits replayed on {len(tasks)} cases", file=sys.stderr)
    return trials


def figures(trials: list[Trial]) -> dict[str, int]:
    mutated = [trial for trial in trials if not trial.edit.cosmetic]
    cosmetic = [trial for trial in trials if trial.edit.cosmetic]
    return {
        "edits": len(mutated),
        "result-changing": sum(trial.changes_result for trial in mutated),
        "flagged": sum(trial.changes_result and not trial.missed for trial in mutated),
        "missed": sum(trial.missed for trial in mutated),
        "falsely flagged": sum(trial.falsely_flagged for trial in mutated),
        "cosmetic edits": len(cosmetic),
        "cosmetic flagged": sum(trial.falsely_flagged for trial in cosmetic),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the daylily binary")
    parser.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    parser.add_argument("--edits", type=int, default=160, help="in all, besides cosmetic ones; default: %(default)s")
    options = parser.parse_args()
    if not options.binary.is_file() or not os.access(options.binary, os.X_OK):
        parser.error(f"{options.binary} is not a program")
    if options.edits < 0:
        parser.error("--edits cannot be negative")

    os.umask(0o022)  # file modes are part of a result
    started, moment = time.monotonic(), afternoon()
    examples = inputs(str(moment.date()))
    with tempfile.TemporaryDirectory(prefix="daylily-bench-") as root, ThreadPoolExecutor(len(examples)) as pool:
        jobs = {}
        for place, (example, given) in enumerate(examples.items()):
            daylily = Daylily(options.binary.resolve(), Path(root).resolve() / example, moment)
            share = len(range(place, options.edits, len(examples)))
            jobs[example] = pool.submit(measure, daylily, example, given, options.seed, share)
        rows = {example: job.result() for example, job in jobs.items()}
    rows["total"] = [trial for trials in rows.values() for trial in trials]

    wrong = [trial for trial in rows["total"] if trial.missed or trial.falsely_flagged]
    for trial in wrong:
        trial.show()
    print(f"\n{'':8}", *figures([]), sep="  ")
    for name, trials in rows.items():
        print(f"{name:8}", *(f"{value:{len(title)}}" for title, value in figures(trials).items()), sep="  ")
    print(f"\nSeed {options.seed}, {time.monotonic() - started:.0f} s.")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
