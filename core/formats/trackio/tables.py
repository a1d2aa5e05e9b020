"""Trackio's tables. Early versions know a run only by its name, and have no table but `metrics`."""

import sqlite3
from datetime import datetime
from typing import Any

from ...base.errors import UnreadableError
from ..configs.parsing import parse_json
from ..fileio.damage import Damage
from ..sqlite.database import tables
from ..sqlite.following import GrowingTable, Row

METRICS, SYSTEM_METRICS, CONFIGS = "metrics", "system_metrics", "configs"


def is_trackio(connection: sqlite3.Connection) -> bool:
    return _columns(connection, METRICS) >= {"timestamp", "run_name", "step", "metrics"}


def log_table(connection: sqlite3.Connection, name: str, damage: Damage) -> GrowingTable:
    """Its rows are the rowid, the run's id and name, the time, the step and JSON."""
    step = "step" if name == METRICS else "0"
    texts = ", ".join(f"CAST({column} AS BLOB)" for column in (_run_column(connection, name), "run_name", "timestamp"))
    return GrowingTable(name, f"{texts}, {step}, CAST(metrics AS BLOB)", damage)


def configs(connection: sqlite3.Connection) -> list[Row]:
    """Each run's id, name and JSON."""
    if CONFIGS not in tables(connection):
        return []
    columns = (f"CAST({column} AS BLOB)" for column in (_run_column(connection, CONFIGS), "run_name", "config"))
    return connection.execute(f"SELECT {', '.join(columns)} FROM {CONFIGS}").fetchall()


def text_of(cell: bytes | None) -> str:
    """Text is fetched as bytes, since one cell that is not UTF-8 would fail a whole query."""
    return (cell or b"").decode(errors="replace")


def object_of(cell: bytes | None) -> dict[str, Any] | None:
    try:
        parsed = parse_json(cell or b"")
    except UnreadableError:
        return None
    return parsed if isinstance(parsed, dict) else None


def wall_time_of(cell: bytes | None) -> float:
    try:
        return datetime.fromisoformat(text_of(cell)).timestamp()
    except (ValueError, OverflowError, OSError):
        return float("nan")


def _run_column(connection: sqlite3.Connection, table: str) -> str:
    return "run_id" if "run_id" in _columns(connection, table) else "run_name"


def _columns(connection: sqlite3.Connection, table: str) -> set[str]:
    if table not in tables(connection):
        return set()
    return {row[1] for row in connection.execute(f"PRAGMA table_info({table})")}
