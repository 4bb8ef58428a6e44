"""A home whose one job sums bank exports, and has seen enough of them to hold a wrong total."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from home import Home, comes_true

MANIFEST = """
run = '''awk -F, 'NR > 1 { sum += $3 } END { printf "%.2f\\n", sum }' "$DAYLILY_FILE" >> ~/out/totals'''
on = { file = "~/in/*.csv", settle = "0s" }
grants = { write = ["~/out"] }
"""
USUAL_RUNS = 6
PATIENCE = 30


def amounts(month: int) -> list[float]:
    return [40 + month + row * 1.25 for row in range(12)]


class Bank(Home):
    def __init__(self, binary: Path, folder: Path) -> None:
        super().__init__(binary, folder)
        for name in ("in", "out", "past"):
            (folder / name).mkdir(parents=True)
        (folder / "out/totals").touch()
        self.install("bank", MANIFEST)
        for month in range(1, USUAL_RUNS + 1):
            self.ask("run", "bank", "--file", str(self.export("past", month, ",")))
        self.right_total = f"{sum(amounts(USUAL_RUNS + 1)):.2f}"

    def export(self, folder: str, month: int, separator: str) -> Path:
        rows = [f"2026-{month:02}-{day + 1:02},shop {day},{amount:.2f}" for day, amount in enumerate(amounts(month))]
        file = self.folder / folder / f"{month}.csv"
        file.write_text("\n".join(["date,payee,amount", *rows, ""]).replace(",", separator))
        return file

    def drop_changed_export(self) -> None:
        """The script sums it to 0.00, and exits 0."""
        self.export("in", USUAL_RUNS + 1, ";")

    def waiting(self, kind: str) -> list[Any]:
        return [item["id"] for item in self.ask("review") if item["kind"] == kind]

    def new_totals(self) -> list[str]:
        return (self.folder / "out/totals").read_text().split()[USUAL_RUNS:]

    @contextlib.contextmanager
    def with_repair(self) -> Iterator[None]:
        """Runs the daemon until the adapter has been proposed."""
        with self.running():
            comes_true(lambda: bool(self.waiting("procedure")), PATIENCE)
            yield

    def ends_with(self, total: str) -> bool:
        """Whether that total, and no other, has landed once the daemon has nothing left to do."""
        with self.running():
            comes_true(lambda: bool(self.new_totals()) and not self.ask("status")["open_tasks"], PATIENCE)
        is_untouched = ";" in (self.folder / f"in/{USUAL_RUNS + 1}.csv").read_text()
        return self.new_totals() == [total] and is_untouched and not self.attempt("audit", "verify").returncode
