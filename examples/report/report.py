"""Write today's exchange rates to ~/Reports/rates-YYYY-MM-DD.md."""

from __future__ import annotations

import json
import os
import sys
from datetime import date, datetime
from decimal import Decimal
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import urlopen

TIMEOUT_SECONDS = 20
MAX_ANSWER_BYTES = 1_000_000


def setting(name: str, fix: str) -> str:
    return os.environ.get(name) or sys.exit(f"{name} is not set: {fix}")


def fetch(day: date, base: str, symbols: list[str]) -> object:
    service = setting("RATES_URL", "add [services.rates] to config.toml").rstrip("/")
    query = urlencode({"base": base, "symbols": ",".join(symbols)}, safe=",")
    try:
        with urlopen(f"{service}/{day}?{query}", timeout=TIMEOUT_SECONDS) as response:
            return json.loads(response.read(MAX_ANSWER_BYTES), parse_float=Decimal, parse_int=Decimal)
    except HTTPError as error:
        sys.exit(f"the rates service answered HTTP {error.code} {error.reason} for {query}")
    except (OSError, HTTPException) as error:
        sys.exit(f"cannot reach the rates service: {error}")
    except ValueError:
        sys.exit("the rates service did not answer with JSON")


def render(answer: object, base: str, symbols: list[str], now: datetime) -> str:
    if not isinstance(answer, dict) or not isinstance(answer.get("rates"), dict) or "date" not in answer:
        sys.exit('the rates service\'s answer lacks "date" or "rates"')
    if answer.get("base") != base:
        sys.exit(f"the rates service answered for the base {answer.get('base')}, not {base}")
    lines = [
        f"# Exchange rates, {now.date()}",
        "",
        # Rates come out on working days, in the afternoon, so these are seldom today's own.
        f"Published on {answer['date']}.",
        "",
        f"| Currency | 1 {base} buys | 1 unit in {base} |",
        "|---|--:|--:|",
    ]
    for symbol in symbols:
        rate = answer["rates"].get(symbol)
        if not isinstance(rate, Decimal) or rate <= 0:
            sys.exit(f"the rates service gave no rate for {symbol}: check SYMBOLS in procedure.toml")
        lines.append(f"| {symbol} | {rate:f} | {1 / rate:.6f} |")
    return "\n".join([*lines, "", f"Made at {now:%H:%M:%S}.", ""])


def main() -> None:
    base = setting("BASE", "name a currency in procedure.toml").strip().upper()
    wanted = setting("SYMBOLS", "list currencies in procedure.toml").upper().replace(",", " ").split()
    symbols = sorted(set(wanted) - {base}) or sys.exit(f"SYMBOLS in procedure.toml names no currency but {base}")
    now = datetime.now()
    text = render(fetch(now.date(), base, symbols), base, symbols, now)

    name = f"Reports/rates-{now.date()}.md"
    report = Path.home() / name
    report.parent.mkdir(exist_ok=True)
    report.write_text(text, encoding="utf-8")
    print(f"Wrote ~/{name}")


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(str(error).replace(str(Path.home()), "~"))
