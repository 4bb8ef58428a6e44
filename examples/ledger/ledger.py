"""Append a bank's CSV export to ~/finance/ledger.csv, with categories, skipping what is already there.

Nothing is guessed: banks.ini says how to read an export, and one row that does not fit refuses all of it.
"""

from __future__ import annotations

import configparser
import csv
import io
import os
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

LEDGER_HEADER = ["date", "description", "amount", "category"]
REQUIRED = {"header", "date", "date_format", "description", "decimal_mark"}
OPTIONAL = {"separator", "encoding", "currency", "skip"}
AMOUNT_FORMS = ({"amount", "spending"}, {"money_out", "money_in", "spending"}, {"amount", "direction", "out", "in"})

Bank = configparser.SectionProxy


class BadInputError(Exception):
    """Something that the user has to mend."""


class Entry(NamedTuple):
    day: date
    description: str
    amount: Decimal


def read_rows(text: str, bank: Bank) -> Iterator[list[str]]:
    """Strictly, or a quote that is left open would swallow the rows after it."""
    separator = bank.get("separator", ",").replace("tab", "\t")
    for row in csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True):
        yield [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in row]


def read_banks() -> list[Bank]:
    settings = configparser.ConfigParser(interpolation=None)
    settings.read(Path(__file__).with_name("banks.ini"), encoding="utf-8-sig")
    banks = [settings[name] for name in settings.sections()]
    for bank in banks:
        keys, where = {key for key in bank if bank[key]} - OPTIONAL, f"banks.ini, [{bank.name}]"
        wanted = min((REQUIRED | form for form in AMOUNT_FORMS), key=lambda form: len(form ^ keys))
        if fixes := [f"{'add' if key in wanted else 'remove'} {key}" for key in sorted(wanted ^ keys)]:
            raise BadInputError(f"{where}: {', '.join(fixes)}")
        for key, choices in (("spending", ("negative", "positive")), ("decimal_mark", (".", ","))):
            if bank.get(key, choices[0]) not in choices:
                raise BadInputError(f"{where}: {key} must be {choices[0]!r} or {choices[1]!r}")
        if not re.fullmatch("tab|.", bank.get("separator", ",")):
            raise BadInputError(f"{where}: separator must be one character, or the word tab")
    return banks


def cell(row: list[tuple[str, str]], column: str) -> str:
    found = [text for name, text in row if name == column.strip()]
    if len(found) != 1:
        raise BadInputError(f"the header has {len(found)} columns named {column.strip()!r}")
    return found[0]


def read_number(text: str, bank: Bank) -> Decimal:
    mark = bank["decimal_mark"]
    plain = text.replace(bank.get("currency", ""), "").replace("\N{MINUS SIGN}", "-").strip()
    thousands = rf"[1-9]\d{{0,2}}(?:[ '{',' if mark == '.' else '.'}]\d{{3}})+"
    # Three decimals are refused, since they look like thousands under the other mark.
    found = re.fullmatch(rf"([-+(]?) ?(\d+|{thousands})(?:[{mark}](\d\d?|\d{{4,}}))?([-)]?)", plain)
    if not found or found[1] + found[4] not in ("", "+", "-", "()"):
        raise BadInputError(f"{text!r} is not an amount like 1234{mark}50; check decimal_mark and currency")
    number = Decimal(re.sub(r"\D", "", found[2]) + "." + (found[3] or "0"))
    return number if found[1] + found[4] in ("", "+") else -number


def read_amount(row: list[tuple[str, str]], bank: Bank) -> Decimal:
    """Spending is negative."""
    if bank.get("direction"):
        amount, direction = read_number(cell(row, bank["amount"]), bank), cell(row, bank["direction"])
        if direction not in (bank["out"], bank["in"]):
            raise BadInputError(f"the direction {direction!r} is neither {bank['out']!r} nor {bank['in']!r}")
        if amount < 0:
            raise BadInputError(f"the amount {amount} has both a sign and a direction")
        return -amount if direction == bank["out"] else amount
    sign = 1 if bank["spending"] == "negative" else -1
    if bank.get("amount"):
        return sign * read_number(cell(row, bank["amount"]), bank)
    spent, received = cell(row, bank["money_out"]), cell(row, bank["money_in"])
    if not spent and not received:
        raise BadInputError("it has no amount")
    if (amount := sign * read_number(spent or "0", bank)) > 0:
        raise BadInputError(f"the money out, {spent!r}, is not {bank['spending']} as spending says")
    return amount + read_number(received or "0", bank)


def read_entry(header: list[str], cells: list[str], bank: Bank) -> Entry:
    if len(cells) < len(header) or any(cells[len(header) :]):
        raise BadInputError(f"it has {len(cells)} fields, and the header {len(header)}")
    if "\N{REPLACEMENT CHARACTER}" in "".join(cells):
        raise BadInputError(f"it is not {bank.get('encoding', 'utf-8')} text; set encoding")
    row = list(zip(header, cells))
    try:
        day = datetime.strptime(cell(row, bank["date"]), bank["date_format"]).date()
    except ValueError:
        raise BadInputError(f"{cell(row, bank['date'])!r} is not a date like {bank['date_format']}") from None
    description = " ".join(filter(None, (cell(row, column) for column in bank["description"].split("+"))))
    # Whoever sends you money writes its description, and a spreadsheet would run this one as a formula.
    if description.startswith(("=", "+", "-", "@")):
        description = f"'{description}"
    return Entry(day, description, read_amount(row, bank))


def lines_below_header(path: Path, bank: Bank) -> tuple[int, str] | None:
    """The header's line number and the text after it, if the export has this bank's header."""
    text = path.read_bytes().decode(bank.get("encoding", "utf-8"), errors="replace").lstrip("\N{BYTE ORDER MARK}")
    lines, header = io.StringIO(text, newline=None), list(read_rows(bank["header"], bank))
    for number, line in enumerate(lines, 1):
        with suppress(csv.Error):
            if list(read_rows(line, bank)) == header:
                return number, lines.read()
    return None


def read_export(path: Path) -> list[Entry]:
    fitting = [(bank, found) for bank in read_banks() if (found := lines_below_header(path, bank))]
    if not fitting:
        raise BadInputError("no section of banks.ini has its header; add one, with its separator and encoding")
    if len(fitting) > 1:
        raise BadInputError(f"[{fitting[0][0].name}] and [{fitting[1][0].name}] in banks.ini both have its header")
    bank, (start, text) = fitting[0]
    header = next(read_rows(bank["header"], bank))
    skipped = tuple(filter(None, map(str.strip, bank.get("skip", "").split("|"))))
    entries = []
    for number, cells in enumerate(read_rows(text, bank), start + 1):
        if any(cells) and cells != header:
            try:
                entries.append(read_entry(header, cells, bank))
            except BadInputError as error:
                if not "".join(cells).startswith(skipped):
                    raise BadInputError(f"row {number} does not fit [{bank.name}] in banks.ini: {error}") from None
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
    except (configparser.Error, LookupError, UnicodeError) as error:
        sys.exit(f"banks.ini: {error}")
    except OSError as error:
        sys.exit(str(error).replace(str(Path.home()), "~"))


if __name__ == "__main__":
    main()
