"""Append a bank's CSV export to ~/finance/ledger.csv, with categories, skipping what is already there."""

from __future__ import annotations

import csv
import io
import itertools
import os
import re
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple, TypeVar

# What banks call each column, best first. Where an export has a payee and a purpose, they are joined.
COLUMNS = {
    "date": ("date", "booking date", "transaction date", "posting date", "buchungstag", "buchungsdatum", "datum"),
    "payee": ("payee", "name", "merchant", "counterparty", "empfänger", "auftraggeber empfänger"),
    "purpose": ("description", "details", "memo", "narrative", "verwendungszweck", "buchungstext", "libellé"),
    "amount": ("amount", "betrag", "umsatz", "montant"),
    "debit": ("debit", "debit amount", "paid out", "money out", "withdrawal", "soll", "débit"),
    "credit": ("credit", "credit amount", "paid in", "money in", "deposit", "haben", "crédit"),
    "direction": ("debit credit", "credit debit", "dr cr", "soll haben", "transaction type", "type"),
}
# Some banks give amounts without a sign, and mark spending with one of these in the direction column.
SPENDING = ("debit", "dr", "d", "soll", "s")
# A row with one of these for its date sums up the others.
SUMMARY = re.compile(r"total|balance|summe|saldo|kontostand|solde", re.IGNORECASE)
DATE_FORMATS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y")
ORDERED_DATE_FORMATS = {
    "day-first": ("%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y"),
    "month-first": ("%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y"),
}
LEDGER_HEADER = ["date", "description", "amount", "category"]
MAX_EXPORT_BYTES = 10_000_000
MAX_TITLE_ROWS = 50

T = TypeVar("T")
Cell = tuple[int, str]  # the line number and the text


class BadInputError(Exception):
    """Something that the user has to mend."""


class Entry(NamedTuple):
    day: date
    description: str
    amount: Decimal


def parse_date(text: str, order: str) -> date | None:
    text = re.sub(r"[T ]\d\d?:\d\d.*", "", text)
    for form in ORDERED_DATE_FORMATS[order] + DATE_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(text, form).date()
    return None


def parse_amount(text: str, mark: str) -> Decimal | None:
    # Only the sign of a currency is dropped: letters such as DR may change the meaning.
    text = re.sub(r"[\s'\N{RIGHT SINGLE QUOTATION MARK}€$£¥]|EUR|USD|GBP|CHF", "", text).replace("\N{MINUS SIGN}", "-")
    group = "," if mark == "." else "."
    found = re.fullmatch(rf"([-+(]?)((?:\d*|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+)(?:[{mark}]\d+)?)([-)]?)", text)
    if not found or not found[2] or found[1] + found[3] not in ("", "+", "-", "()"):
        return None
    amount = Decimal(found[2].replace(group, "").replace(mark, "."))
    return amount if found[1] + found[3] in ("", "+") else -amount


def parse_column(
    cells: list[Cell], what: str, parse: Callable[[str, str], T | None], setting: str, choices: tuple[str, str]
) -> dict[str, T]:
    """Read the cells in the one way that fits them all, unless the setting says how."""
    chosen = os.environ.get(setting)
    fix = f'set {setting} to "{choices[0]}" or "{choices[1]}" in procedure.toml'
    if chosen and chosen not in choices:
        raise BadInputError(fix)
    readings: dict[str, dict[str, T]] = {way: {} for way in ([chosen] if chosen else choices)}
    doubt = None
    for line, text in cells:
        for way, values in list(readings.items()):
            if (value := values.get(text) or parse(text, way)) is None:
                del readings[way]
            else:
                values[text] = value
        if not readings:
            hint = f' with {setting} = "{chosen}"' if chosen else ""
            raise BadInputError(f"line {line}: cannot read {text!r} as {what}{hint}")
        if len({values[text] for values in readings.values()}) > 1:
            doubt = doubt or f"line {line}: {text!r} is ambiguous: {fix}"
    if doubt and len(readings) > 1:
        raise BadInputError(doubt)
    return next(iter(readings.values()))


def find_columns(row: list[str]) -> dict[str, int] | None:
    """Where each column is, if this row is the header. A unit, as in "Amount (EUR)", is passed over."""
    names = [" ".join(re.findall(r"[^\W_]+", re.sub(r"\(.*\)", "", cell).lower())) for cell in row]
    found = {role: names.index(name) for role, known in COLUMNS.items() for name in reversed(known) if name in names}
    has_amount = "amount" in found or ("debit" in found and "credit" in found)
    return found if "date" in found and has_amount and ("payee" in found or "purpose" in found) else None


def read_rows(text: str) -> dict[int, dict[str, str]]:
    """The rows below the header, by line number."""
    for delimiter in ",;\t|":
        lines = io.StringIO(text, newline=None)
        titles = enumerate(itertools.islice(lines, MAX_TITLE_ROWS), 1)
        headers = ((n, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))) for n, line in titles)
        for header_line, header in headers:
            if not (columns := find_columns(header)):
                continue
            rows = {}
            reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
            for row in reader:
                line = header_line + reader.line_num
                cells = [" ".join(cell.split()) for cell in row]
                named = {role: cells[index] for role, index in columns.items() if index < len(cells)}
                if not any(cells) or row == header or SUMMARY.search(named.get("date", "")):
                    continue
                if len(named) < len(columns) or any(cells[len(header) :]):
                    raise BadInputError(f"line {line}: {len(cells)} fields, but the header has {len(header)}")
                rows[line] = named
            return rows
    first_line = text.strip().partition("\n")[0].strip()[:80]
    raise BadInputError(f"no header with date, description and amount columns; the file starts with {first_line!r}")


def read_export(path: Path) -> list[Entry]:
    if path.stat().st_size > MAX_EXPORT_BYTES:
        raise BadInputError(f"larger than {MAX_EXPORT_BYTES // 1_000_000} MB: export a shorter period")
    encoding = os.environ.get("ENCODING", "utf-8")
    try:
        rows = read_rows(path.read_text(encoding=encoding).lstrip("\N{BYTE ORDER MARK}"))
    except (UnicodeError, LookupError):
        raise BadInputError(f'not {encoding} text: set ENCODING in procedure.toml, as "cp1252" or "utf-16"') from None

    dates = [(line, row["date"]) for line, row in rows.items()]
    sums = [(line, row[role]) for line, row in rows.items() for role in ("amount", "debit", "credit") if row.get(role)]
    days = parse_column(dates, "a date", parse_date, "DATE_ORDER", ("day-first", "month-first"))
    amounts = parse_column(sums, "an amount", parse_amount, "DECIMAL_MARK", (".", ","))

    entries = []
    for line, row in rows.items():
        if row.get("amount"):
            amount = amounts[row["amount"]]
            if row.get("direction", "").lower() in SPENDING:
                amount = -abs(amount)
        elif row.get("debit") or row.get("credit"):
            credit, debit = (amounts.get(row.get(role, ""), Decimal(0)) for role in ("credit", "debit"))
            amount = credit - abs(debit)
        else:
            raise BadInputError(f"line {line}: no amount")
        description = " ".join(filter(None, (row.get("payee"), row.get("purpose"))))
        # Whoever sends you money writes its description, and a spreadsheet would run this one as a formula.
        if description.startswith(("=", "+", "-", "@")):
            description = f"'{description}"
        entries.append(Entry(days[row["date"]], description, amount))
    return entries


def read_rules() -> list[tuple[re.Pattern[str], str]]:
    text = Path(__file__).with_name("rules.csv").read_text(encoding="utf-8-sig", errors="replace")
    rules = []
    for line, row in enumerate(csv.reader(text.splitlines()[1:]), 2):
        if len(row) == 2 and row[0].strip():
            rules.append((re.compile(rf"(?<!\w){re.escape(row[0].strip())}(?!\w)", re.IGNORECASE), row[1].strip()))
        elif any(row):
            raise BadInputError(f"rules.csv, line {line}: expected words, a comma and a category")
    return rules


def count_entries(ledger: str) -> Counter[Entry]:
    """Categories play no part, so they can be corrected by hand."""
    known: Counter[Entry] = Counter()
    rows = csv.reader(io.StringIO(ledger))
    if next(rows, LEDGER_HEADER)[: len(LEDGER_HEADER)] != LEDGER_HEADER:
        raise BadInputError(f"~/finance/ledger.csv does not start with {','.join(LEDGER_HEADER)}")
    for row in filter(any, rows):
        try:
            known[Entry(date.fromisoformat(row[0]), row[1], Decimal(row[2]))] += 1
        except (ValueError, ArithmeticError, IndexError):
            raise BadInputError(f"~/finance/ledger.csv, line {rows.line_num}: not like 2027-01-31,Text,-1.50") from None
    return known


def import_export(path: Path) -> str:
    entries, rules = read_export(path), read_rules()
    ledger = Path.home() / "finance" / "ledger.csv"
    text = ledger.read_text(encoding="utf-8-sig", errors="replace") if ledger.exists() else ""
    # Counting keeps both of two identical purchases, and still skips both when the export comes again.
    new = sorted((Counter(entries) - count_entries(text)).elements())
    if new:
        ledger.parent.mkdir(exist_ok=True)
        with ledger.open("a", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            if not text:
                writer.writerow(LEDGER_HEADER)
            elif not text.endswith("\n"):
                file.write("\n")
            for day, description, amount in new:
                category = next((name for words, name in rules if words.search(description)), "other")
                writer.writerow([day, description, f"{amount + Decimal('0.00'):f}", category])
    return f"{path.name}: {len(new)} added to ~/finance/ledger.csv, {len(entries) - len(new)} already there"


def main() -> None:
    path = Path(os.environ.get("DAYLILY_FILE") or sys.exit("no file given: run this with --file PATH"))
    try:
        print(import_export(path))
    except BadInputError as error:
        sys.exit(f"{path.name}: {error}")
    except csv.Error as error:
        sys.exit(f"{path.name}: broken CSV: {error}")
    except OSError as error:
        sys.exit(str(error).replace(str(Path.home()), "~"))


if __name__ == "__main__":
    main()
