"""Copies of what TRL and Trackio wrote, and ways to go on writing as they do."""

import gzip
import json
import shutil
from pathlib import Path

FIXTURES = Path(__file__).parents[1] / "fixtures"


def copy_trl(folder, events=True):
    return shutil.copytree(FIXTURES / "trl/grpo", folder, ignore=None if events else shutil.ignore_patterns("runs"))


def copy_trackio(folder):
    """Gives the database."""
    shutil.copytree(FIXTURES / "trackio/logs", folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.gz"))
    (folder / "cart.db").write_bytes(gzip.decompress((FIXTURES / "trackio/logs/cart.db.gz").read_bytes()))
    return folder / "cart.db"


def log_to_trackio(connection, name, step, values, config=None, table="metrics"):
    data = values if isinstance(values, bytes) else json.dumps(values).encode()
    row = {"run_id": f"id-{name}", "run_name": name, "timestamp": "2026-01-01T00:00:00+00:00", "metrics": data}
    row |= {"step": step} if table == "metrics" else {}
    connection.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()])
    if config is not None:
        columns = "run_id, run_name, config, created_at"
        cells = row["run_id"], name, json.dumps(config).encode(), row["timestamp"]
        connection.execute(f"INSERT OR REPLACE INTO configs ({columns}) VALUES (?, ?, ?, ?)", cells)
