"""Move an invoice to ~/Documents/Invoices/YEAR/DATE-vendor-number.ext, and leave any other file alone.

A document is an invoice if it calls itself one, gives a number and names a sum to pay. The patterns below know
English, German and French: add your own suppliers' words to them.
"""

from __future__ import annotations

import filecmp
import itertools
import os
import re
import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path

MAX_TEXT_BYTES = 64 * 1024
MAX_NAME_PART = 40

INVOICE = r"(?:invoice|rechnungs?|facture)"
NUMBER_WORD = r"(?:number|nummer|numéro|no\b|nr\b|n°|id\b|#)"
CODE = r"[.:# ]*((?=[a-z/_-]*\d)\w(?:[\w/.-]*\w)?)"
NUMBER = re.compile(
    rf"(?:\b{INVOICE}[ -]*{NUMBER_WORD}|{NUMBER_WORD} de {INVOICE}|(?:^|  ) *(?:tax )?{INVOICE}(?=[: ])){CODE}",
    re.IGNORECASE | re.MULTILINE,
)
TOTAL = re.compile(r"\b(?:total|amount due|balance due|gesamt|summe|rechnungsbetrag|à payer)", re.IGNORECASE)
# The most telling label first. A bare "date" must start its column, so that "due date" is not taken for it.
DATE_LABELS = (
    r"invoice date|date of issue|issue date|issued(?: on)?|rechnungsdatum|date de factur\w+",
    r"(?:^|  ) *(?:dated?|datum)",
)
VENDOR = re.compile(r"(?:^|  ) *(?:from|vendor|seller|supplier|sold by|von) *:\s*(\S.*)", re.IGNORECASE | re.MULTILINE)
NOT_A_VENDOR = re.compile(rf"{INVOICE}|:|^(?:page|seite|date|datum|bill(?:ed)? to)\b", re.IGNORECASE)
MONTHS = (
    *("jan|jän", "feb|fév", "mar|mär", "apr|avr", "may|mai", "jun|juin"),
    *("jul|juil", "aug|aoû", "sep", "oct|okt", "nov", "dec|dez|déc"),
)
DATE_FORMS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
    r"(?P<first>\d\d?)[-/](?P<second>\d\d?)[-/](?P<year>\d{4})",
    r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?[ -](?P<month>[^\W\d]+)[.,]?[ -](?P<year>\d{4})",
    r"(?P<month>[^\W\d]+)\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
)


class BadInputError(Exception):
    """Something that the user has to mend."""


def read_text(path: Path) -> str:
    """The start of the document, with two or more spaces between columns."""
    if path.suffix.lower() == ".pdf":
        if not shutil.which("pdftotext"):
            raise BadInputError("pdftotext: command not found; install poppler-utils")
        result = subprocess.run(["pdftotext", "-layout", "-l", "3", str(path), "-"], capture_output=True, check=False)
        if result.returncode != 0:
            reason = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise BadInputError(f"pdftotext cannot read it: {reason}")
        data = result.stdout[:MAX_TEXT_BYTES]
    else:
        with path.open("rb") as file:
            data = file.read(MAX_TEXT_BYTES)
    text = "\n".join(data.decode("utf-8-sig", errors="replace").splitlines())
    return re.sub(r"[^\S\n]{2,}|\t", "  ", text).replace("\N{NO-BREAK SPACE}", " ")


def month_number(month: str) -> int:
    if month.isdecimal():
        return int(month)
    return next((number for number, names in enumerate(MONTHS, 1) if re.match(names, month.lower())), 0)


def to_date(found: re.Match[str]) -> date:
    parts = found.groupdict()
    if "first" in parts:
        first, second = int(parts["first"]), int(parts["second"])
        order = os.environ.get("DATE_ORDER")
        if first != second and max(first, second) <= 12 and order not in ("day-first", "month-first"):
            raise BadInputError(
                f'the date {found[1]} is ambiguous: set DATE_ORDER to "day-first" or "month-first" in procedure.toml'
            )
        day, month = (first, second) if first > 12 or (second <= 12 and order == "day-first") else (second, first)
    else:
        day, month = int(parts["day"]), month_number(parts["month"])
    try:
        return date(int(parts["year"]), month, day)
    except ValueError:
        raise BadInputError(f"{found[1]} is not a date") from None


def find_date(text: str) -> date:
    for label, form in itertools.product(DATE_LABELS, DATE_FORMS):
        if found := re.search(rf"(?:{label})[: ]+({form})", text, re.IGNORECASE | re.MULTILINE):
            return to_date(found)
    raise BadInputError("it looks like an invoice, but no date with a four-digit year follows a label like 'Date:'")


def find_vendor(text: str) -> str:
    """The labelled vendor, or else the letterhead: the first words that are no title or label."""
    if labelled := VENDOR.search(text):
        text = labelled[1]
    for line in text.splitlines():
        column = re.split(r"  |, | [·•|<]", line.strip())[0]
        if re.search(r"[^\W\d_]", column) and not NOT_A_VENDOR.search(column):
            return column
    return "unknown"


def slug(text: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", text))[:MAX_NAME_PART].rstrip("-")


def place_for(path: Path, folder: Path, stem: str) -> Path:
    """The first name that is free or already holds this very file."""
    target, copies = folder / f"{stem}{path.suffix.lower()}", 1
    while os.path.lexists(target) and not (target.is_file() and filecmp.cmp(path, target, shallow=False)):
        copies += 1
        target = folder / f"{stem}_{copies}{path.suffix.lower()}"
    return target


def file_invoice(path: Path) -> str:
    text = read_text(path)
    number = NUMBER.search(text)
    if not number or not TOTAL.search(text):
        return f"Left {path.name} alone: not an invoice"
    day = find_date(text)
    folder = Path.home() / "Documents" / "Invoices" / str(day.year)
    target = place_for(path, folder, f"{day}-{slug(find_vendor(text)).lower()}-{slug(number[1])}")
    shown = f"~/{target.relative_to(Path.home())}"
    if not target.exists():
        folder.mkdir(parents=True, exist_ok=True)
        shutil.move(path, target)
        return f"Filed {path.name} as {shown}"
    if path.resolve() == target.resolve():
        return f"Left {path.name} alone: already filed"
    path.unlink()
    return f"Removed {path.name}: the same file is already at {shown}"


def main() -> None:
    path = Path(os.environ.get("DAYLILY_FILE") or sys.exit("no file given: run this with --file PATH"))
    try:
        print(file_invoice(path))
    except BadInputError as error:
        sys.exit(f"{path.name}: {error}")
    except OSError as error:
        sys.exit(str(error).replace(str(Path.home()), "~"))


if __name__ == "__main__":
    main()
