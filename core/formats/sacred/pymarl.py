"""PyMARL keeps a training's models and event files apart from Sacred's folder, under a name made of its start time."""

import re
from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from ..reader import Folder

MODELS_FOLDER, EVENTS_FOLDER = "models", "tb_logs"

_SETTINGS = frozenset({"t_max", "test_nepisode", "runner", "learner"})
_TOKEN = re.compile(r"(?P<prefix>.+?)_+(?P<time>[0-9]{4}(?:[-_ :][0-9]{2}){5})(?:\.[0-9]+)?")
_ZONE_GRAIN_S = 15 * 60
_FARTHEST_ZONE_S = 14 * 3600
_LONGEST_START_S = 30
_TAIL_BYTES = 8192


def is_pymarl(hparams: Mapping[str, object]) -> bool:
    return hparams.keys() >= _SETTINGS


def has_finished(console: Path) -> bool:
    try:
        with console.open("rb") as file:
            file.seek(max(file.seek(0, 2) - _TAIL_BYTES, 0))
            return b"Finished Training" in file.read()
    except OSError:
        return False


def folder_beside(run: Folder, kind: str, hparams: Mapping[str, object], started_s: float) -> Path | None:
    """The one in `results/<kind>/` that was named just after the run began. The name has local time, Sacred UTC."""
    results = next((above for above in run.ancestry() if {"sacred", kind} <= above.subfolders), None)
    if results is None:
        return None
    name, environment = hparams.get("name"), hparams.get("env_args.map_name", hparams.get("env_args.key"))
    try:
        tokens = _tokens(results.path / kind, (results.path / kind).stat().st_mtime_ns)
    except OSError:
        return None
    by_zone: dict[float, list[tuple[float, Path]]] = defaultdict(list)
    for prefix in f"{name}", f"{name}_seed{hparams.get('seed')}_{environment}":  # PyMARL's, and EPyMARL's
        for local_s, path in tokens.get(prefix, ()):
            zone, lag_s = divmod(local_s + 1 - started_s, _ZONE_GRAIN_S)  # the name's time is rounded down
            if lag_s < _LONGEST_START_S and abs(zone * _ZONE_GRAIN_S) <= _FARTHEST_ZONE_S:
                by_zone[zone].append((lag_s, path))
    # Runs that began a multiple of a quarter of an hour apart cannot be told from one run in two time zones.
    return min(next(iter(by_zone.values())))[1] if len(by_zone) == 1 else None


@lru_cache(maxsize=16)
def _tokens(folder: Path, _modified_ns: int) -> Mapping[str, list[tuple[float, Path]]]:
    tokens = defaultdict(list)
    for path in folder.iterdir():
        if token := _TOKEN.fullmatch(path.name):
            try:
                local = datetime.strptime(re.sub(r"\D", "", token["time"]), "%Y%m%d%H%M%S").replace(tzinfo=UTC)
            except ValueError:
                continue
            tokens[token["prefix"]].append((local.timestamp(), path))
    return tokens
