"""What each example is run on. Every input is the whole of a home folder, so no case depends on another."""

from __future__ import annotations

import json
import os
import shutil
import time
from dataclasses import dataclass, field
from pathlib import Path

SECONDS_A_DAY = 24 * 60 * 60


@dataclass(frozen=True)
class Input:
    name: str
    files: dict[str, str]
    trigger: str | None = None
    days_old: dict[str, float] = field(default_factory=dict)
    answer: tuple[int, str] = (404, "")  # of the rates service
    succeeds: bool = True

    def lay_out(self, home: Path) -> None:
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir(parents=True)
        for name, text in self.files.items():
            path = home / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
            modified = time.time() - self.days_old.get(name, 1) * SECONDS_A_DAY
            os.utime(path, (modified, modified))


def download(name: str, text: str, prior: dict[str, str] | None = None, succeeds: bool = True) -> Input:
    return Input(name, {f"Downloads/{name}": text, **(prior or {})}, f"Downloads/{name}", succeeds=succeeds)


def aged(name: str, files: dict[str, tuple[int, float]]) -> Input:
    """From each download's size and age in days."""
    contents = {f"Downloads/{file}": "x" * size for file, (size, _) in files.items()}
    return Input(name, contents, days_old={f"Downloads/{file}": days for file, (_, days) in files.items()})


def rates(day: str, **values: float) -> tuple[int, str]:
    return 200, json.dumps({"base": "EUR", "date": day, "rates": values})


ACME = "Acme Tools Ltd, 1 Mill Lane\nInvoice number: A-1042\nInvoice date: 3 March 2026\nTotal  120.00\n"
ACME_FILED = "Documents/Invoices/2026/2026-03-03-acme-tools-ltd-A-1042.txt"
LEDGER = "date,description,amount,category\n2026-01-05,Aldi,-23.10,groceries\n2026-01-06,Corner Cafe,-3.50,treats"

# What the ledger's user has added to banks.ini.
BANKS = """
[German]
header = Buchungstag;Empfänger;Zweck;Betrag;Soll/Haben
separator = ;
date = Buchungstag
date_format = %d.%m.%Y
description = Empfänger + Zweck
decimal_mark = ,
currency = €
amount = Betrag
direction = Soll/Haben
out = S
in = H
skip = Saldo

[British]
header = Posting date\tMemo\tPaid out\tPaid in
separator = tab
date = Posting date
date_format = %d/%m/%Y
description = Memo
decimal_mark = .
money_out = Paid out
money_in = Paid in
spending = positive
"""


def inputs(today: str) -> dict[str, list[Input]]:
    return {
        "invoices": [
            download("acme.txt", ACME),
            download("Rechnung.TXT", "Rechnungsnummer: 77/B\nVon: Müller & Söhne\nDatum: 09.11.2025\nGesamt\t84,20\n"),
            download("again.txt", ACME, {ACME_FILED: "A different file.\n", ACME_FILED[:-4] + "_2.txt": ACME}),
            download("us.txt", "INVOICE #9\nDue date: 05/30/2026\nDate: 04/25/2026\nHosting Co\nAmount due $5\n"),
            download("notes.txt", "Shopping list\nTotal: 4 apples\n"),
            download("unclear.txt", "Shop\nInvoice no. 5\nDate: 03/04/2026\nTotal 9\n", succeeds=False),
        ],
        "ledger": [
            download(
                "bank-first.csv",
                "Date,Description,Amount\n2026-01-31,Salary January,2500\n2026-01-02,Rent,-900.00\n"
                "2026-01-09,LIDL,-14.2\n2026-01-10,Parent's gift,+20.00\n2026-01-11,Netflix,-12.99\n",
            ),
            download(
                "bank-de.csv",
                "\N{BYTE ORDER MARK}Kontoauszug\r\n\r\nBuchungstag;Empfänger;Zweck;Betrag;Soll/Haben\r\n"
                "03.02.2026;Railway  Nord;Abo;1.234,50 €;S\r\n04.02.2026;=Payroll;;80,00;H\r\nSaldo;;;1,00;\r\n",
            ),
            download(
                "bank-overlap.csv",
                "Date,Description,Amount\n2026-01-05,Aldi,(23.10)\n" + "2026-01-06,Corner Cafe,-3.50\n" * 2,
                {"finance/ledger.csv": LEDGER},
            ),
            download(
                "bank-split.csv",
                "Posting date\tMemo\tPaid out\tPaid in\n25/03/2026\tPharmacy\t7.80\t\n02/04/2026\tRefund\t\t1,050.00\n",
                {"finance/ledger.csv": LEDGER + "\n"},
            ),
            download("bank-unknown.csv", "Date|Name|Amount\n5 Jan 2026|Aldi|23.10\n", succeeds=False),
            download("bank-bad.csv", "Date,Description,Amount\n2026-01-05,Aldi,pending\n", succeeds=False),
        ],
        "report": [
            Input("first", {}, answer=rates("2026-03-02", CHF=0.9312, GBP=0.8571, JPY=162.35, USD=1.0842)),
            Input(
                "overwrite",
                {f"Reports/rates-{today}.md": "An earlier run.\n", "Reports/notes.md": "Mine.\n"},
                answer=rates("2026-03-03", CHF=1, GBP=0.5, JPY=160, USD=2),
            ),
            Input(
                "extremes",
                {"Reports/rates-2026-03-03.md": "An older report.\n"},
                answer=rates("2026-03-04", USD=1e-07, JPY=1.5e6, GBP=0.85, CHF=0.93, SEK=11.2),
            ),
            Input("outage", {}, answer=(503, ""), succeeds=False),
        ],
        "cleanup": [
            aged("mixed", {"a.zip": (700, 90), "B.DEB": (2000, 45), "new.zip": (5, 2), "thesis.pdf": (9, 400)}),
            aged("boundary", {"over.tar.gz": (999, 30.2), "under.tgz": (10, 29.7)}),
            aged("large", {"os.iso": (1_250_000, 200), "film.part": (0, 60), "keep.zip/inner.zip": (3, 90)}),
            aged("round", {"setup.exe": (1000, 33)}),
            aged("nothing old", {"fresh.dmg": (40, 0.1), "zip": (4, 100)}),
            aged("no folder", {}),
        ],
    }
