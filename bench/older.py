"""A store that has migrations due: the fixture's rows, in the tables of an earlier format."""

from __future__ import annotations

import contextlib
import shutil
import sqlite3
from pathlib import Path

from home import Home

ROOT = Path(__file__).resolve().parent.parent
FIXTURE = ROOT / "tests/fixtures/store-4"
MIGRATIONS = sorted((ROOT / "store/src/migrations").glob("*.sql"))
# The day after the fixture was made, so that none of it is old history.
NOW = "2027-03-11T12:00:00Z"


def give_older_store(home: Home, version: int) -> None:
    home.environment["DAYLILY_NOW"] = NOW
    shutil.copytree(FIXTURE / "blobs", home.state / "blobs")
    shutil.copy(FIXTURE / "preferences.md", home.state.parent)
    with contextlib.closing(sqlite3.connect(":memory:")) as fixture, home.open_store() as store:
        fixture.executescript((FIXTURE / "daylily.sql").read_text())
        migrations = ";".join(path.read_text() for path in MIGRATIONS[:version])
        store.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {migrations}; PRAGMA user_version = {version}; COMMIT")
        for table in tables(store) & tables(fixture):
            columns = [column[1] for column in store.execute(f"PRAGMA table_info({table})")]
            rows = fixture.execute(f"SELECT {', '.join(columns)} FROM {table}")
            store.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", rows)


def tables(store: sqlite3.Connection) -> set[str]:
    return {name for (name,) in store.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
