"""LeRobot. Version 2 has a Parquet file and a video a camera for each episode. In version 3, episodes share them."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...base.errors import UnreadableError
from ...runs import Problem
from ...runs.hparams import flatten
from ..configs.parsing import read_config
from ..fileio.damage import errors_naming
from ..video.images import decode_image
from ..video.opening import CACHE_BYTES, open_video
from ..video.source import FrameSource
from .arrow import array_of
from .layouts import LEROBOT_INFO
from .store import Array, Column, DatasetEpisode, EpisodeStore, LazyRows, Outline, episode_of, key_of, local

_FIELD = re.compile(r"\{(\w+)(?::0([0-9])d)?\}")
_BOOKKEEPING = frozenset(["timestamp", "frame_index", "episode_index", "index", "task_index"])
_ACTION_MEAN = "stats/action/mean"
_REWARD, _SUCCESS = "next.reward", "next.success"


class LeRobotStore(EpisodeStore):
    def _open(self) -> None:
        self._info = info = read_config(self.path / "meta" / LEROBOT_INFO)
        version = str(info["codebase_version"])
        if not version.startswith(("v2.", "v3.")):
            raise UnreadableError(f"LeRobot's layout {version} is not read, only v2 and v3")
        self._features = info["features"]
        self.fps = float(info["fps"]) if 0 < info["fps"] < np.inf else None
        self.hparams = flatten({key: value for key, value in info.items() if key != "features"})
        for key, feature in self._features.items():
            if key not in _BOOKKEEPING:
                self.hparams[f"features.{key}"] = f"{feature['dtype']} {' x '.join(map(str, feature['shape']))}"
        self._table = self._episodes_of_v3() if version.startswith("v3.") else self._episodes_of_v2()
        numbers, self._rows = np.unique(self._table["episode_index"].to_numpy(), return_index=True)
        self._numbers, self.numbers = numbers, tuple(numbers.tolist())
        if len(numbers) < info.get("total_episodes", 0):
            message = f"it tells of {info['total_episodes']:,} episodes, but only {len(numbers):,} are listed in meta/"
            self.problems.append(Problem(self.path / "meta" / LEROBOT_INFO, message))
        self._held: _DataFile | None = None

    def _episodes_of_v2(self) -> Any:
        rows, file = [], self.path / "meta/episodes.jsonl"
        for number, line in enumerate(local(file).read_bytes().splitlines() if file.exists() else [], 1):
            try:
                row = json.loads(line)
                tasks = list(map(str, row.get("tasks") or ()))
                rows.append({"episode_index": int(row["episode_index"]), "length": int(row["length"]), "tasks": tasks})
            except (AttributeError, KeyError, TypeError, ValueError):
                if line.strip():
                    self.problems.append(Problem(file, f"line {number} is damaged, so its episode is not listed"))
        return pa.Table.from_pylist(rows) if rows else _no_episodes()

    def _episodes_of_v3(self) -> Any:
        tables = []
        for file in sorted(self.path.glob("meta/episodes/*/*.parquet")):
            try:
                with pq.ParquetFile(self._part(file)) as stored:
                    wanted = [name for name in stored.schema_arrow.names if not name.startswith("stats/")]
                    wanted += {_ACTION_MEAN} & set(stored.schema_arrow.names)
                    tables.append(stored.read(wanted, use_threads=False))
            except (pa.ArrowException, OSError, UnreadableError) as error:
                self.problems.append(Problem(file, f"its episodes are not listed: {error}"))
        return pa.concat_tables(tables, promote_options="permissive") if tables else _no_episodes()

    def _about(self, number: int) -> dict[str, Any]:
        at = int(self._numbers.searchsorted(number))
        if self.numbers[at : at + 1] != (number,):
            raise UnreadableError("it is no longer in the dataset")
        return dict(self._table.slice(self._rows[at], 1).to_pylist()[0])

    def episode_keys(self) -> list[int]:
        """LeRobot's tools number the episodes anew when they delete some. Each keeps its length and its mean action."""
        names = [name for name in ("length", _ACTION_MEAN) if name in self._table.column_names]
        rows = self._table.select(names).take(self._rows).to_pylist() if self.numbers else []
        means, seen, keys = self._action_means_of_v2(), Counter[int](), []
        for number, row in zip(self.numbers, rows, strict=True):
            mean = row.get(_ACTION_MEAN) or means.get(number)
            seen[key := key_of(row["length"], np.array(mean, np.float32) if mean else number)] += 1
            keys.append(key + seen[key])
        return keys

    def _action_means_of_v2(self) -> dict[int, list[float]]:
        means, file = {}, self.path / "meta/episodes_stats.jsonl"
        for line in file.read_bytes().splitlines() if file.exists() else []:
            with suppress(KeyError, TypeError, ValueError):
                row = json.loads(line)
                means[row["episode_index"]] = list(map(float, row["stats"]["action"]["mean"]))
        return means

    def outline(self, number: int) -> Outline:
        if not self._features.keys().isdisjoint((_REWARD, _SUCCESS, "reward")):
            return super().outline(number)
        about = self._about(number)
        return Outline(about["length"], task=_task(about))

    def read(self, number: int) -> DatasetEpisode:
        about = self._about(number)
        file, length = self._part(self._file_of(about, "data_path", "data")), about["length"]
        with errors_naming(file):
            table = self._frames_in(file, number, self._numeric)
            if len(table) != length:
                raise UnreadableError(f"it has {len(table):,} of the episode's {length:,} frames")
            found: dict[str, Column] = {key: array_of(table[key]) for key in table.column_names}
        for key, feature in self._features.items():
            if feature["dtype"] == "video":
                found[key] = self._video(about, key, array_of(table["timestamp"]).ravel())
            elif feature["dtype"] == "image":
                found[key] = self._images(file, number, key, length)
        actions = {_action_key(key): it for key, it in found.items() if key.split(".")[0] in ("action", "actions")}
        observations = {
            key: column
            for key, column in found.items()
            if key not in _BOOKKEEPING and not key.startswith(("action", "next.")) and key != "reward"
        }
        return episode_of(
            actions,
            observations,
            found.get(_REWARD, found.get("reward")),
            extras={"success": found[_SUCCESS]} if _SUCCESS in found else {},
            task=_task(about),
            action_names=next((self._names(key) for key in found if not _action_key(key)), ()),
            element_names={_action_key(key): self._names(key) for key in found},
        )

    def frames_in_video(self, number: int, file: Path) -> list[int]:
        about = self._about(number)
        for key, feature in self._features.items():
            if feature["dtype"] == "video" and file == self._file_of(about, "video_path", f"videos/{key}", key):
                rows = self._frames_in(self._part(self._file_of(about, "data_path", "data")), number, self._numeric)
                with open_video(self._part(file)) as video:
                    return list(map(int, _nearest_frames(video, about, key, array_of(rows["timestamp"]).ravel())))
        return []

    @cached_property
    def _numeric(self) -> tuple[str, ...]:
        return tuple(key for key, it in self._features.items() if re.match("float|u?int|bool", it["dtype"]))

    def _names(self, key: str) -> tuple[str, ...]:
        names, shape = self._features[key].get("names") or (), self._features[key]["shape"]
        if isinstance(names, dict):  # {"motors": [...]}, or each name with its position
            parts = list(names.values())
            are_lists = all(isinstance(part, list) for part in parts)
            names = [name for part in parts for name in part] if are_lists else sorted(names, key=names.__getitem__)
        return tuple(map(str, names)) if list(shape) == [len(names)] else ()

    def _file_of(self, about: Mapping[str, Any], template: str, prefix: str, camera: str = "") -> Path:
        """The template is filled in by hand, since `format` would let it reach into objects."""
        number = about["episode_index"]
        values = {name: about.get(f"{prefix}/{name}") for name in ("chunk_index", "file_index")}
        values |= {"episode_index": number, "episode_chunk": number // self._info["chunks_size"], "video_key": camera}
        name = Path(_FIELD.sub(lambda field: str(values[field[1]]).zfill(int(field[2] or 0)), self._info[template]))
        if name.anchor or ".." in name.parts:
            raise UnreadableError(f"its {template} leads out of the dataset, to {name}")
        return self.path / name

    def _frames_in(self, file: Path, number: int, keys: tuple[str, ...]) -> Any:
        if self._held is None or self._held.file != file:
            self._held = _DataFile(file)
        return self._held.frames(number, keys)

    def _video(self, about: Mapping[str, Any], key: str, timestamps: Array) -> LazyRows:
        @cache
        def opened() -> tuple[FrameSource, Array]:
            file = self._part(self._file_of(about, "video_path", f"videos/{key}", key))
            cameras = sum(feature["dtype"] == "video" for feature in self._features.values())
            frames = self._resources.enter_context(open_video(file, cache_bytes=CACHE_BYTES // cameras))
            positions = _nearest_frames(frames, about, key, timestamps)
            if positions.max() >= len(frames):
                raise UnreadableError(f"{file} ends before episode {about['episode_index']} does")
            return frames, positions

        return LazyRows(len(timestamps), lambda at: opened()[0][opened()[1][at]])

    def _images(self, file: Path, number: int, key: str, length: int) -> LazyRows:
        stored = cache(lambda: self._frames_in(file, number, (key,))[key])
        return LazyRows(length, lambda at: decode_image(stored()[at]["bytes"].as_py()))


class _DataFile:
    """A row group may hold one episode or thousands, so the footer and the groups last read are kept."""

    def __init__(self, file: Path) -> None:
        self.file, self._footer = file, pq.read_metadata(file)
        self._names = self._footer.schema.to_arrow_schema().names
        column = [self._footer.schema.column(at).path for at in range(self._footer.num_columns)].index("episode_index")
        groups = map(self._footer.row_group, range(self._footer.num_row_groups))
        found = (group.column(column).statistics for group in groups)
        ranges = [(it.min, it.max) if it and it.has_min_max else (-np.inf, np.inf) for it in found]
        self._lowest, self._highest = np.array(ranges, float).reshape(-1, 2).T
        self._last: tuple[object, Any] = None, None

    def frames(self, number: int, keys: tuple[str, ...]) -> Any:
        wanted = np.flatnonzero((self._lowest <= number) & (number <= self._highest)).tolist(), keys
        if self._last[0] != wanted:
            self._last = wanted, self._read_groups(*wanted)
        table = self._last[1]
        return table.take(np.flatnonzero(array_of(table["episode_index"]) == number))

    def _read_groups(self, groups: list[int], keys: tuple[str, ...]) -> Any:
        wanted = [key for key in dict.fromkeys([*keys, "episode_index"]) if key in self._names]
        with pq.ParquetFile(self.file, metadata=self._footer) as stored:
            return stored.read_row_groups(groups, wanted, use_threads=False)


def _nearest_frames(video: FrameSource, about: Mapping[str, Any], camera: str, timestamps: Array) -> Array:
    times = about.get(f"videos/{camera}/from_timestamp", 0) + timestamps.astype(float)
    return np.asarray((np.cumsum(video.durations) - video.durations / 2).searchsorted(times))


def _no_episodes() -> Any:
    return pa.table({"episode_index": pa.array([], pa.int64())})


def _action_key(key: str) -> str:
    return "" if key in ("action", "actions") else key


def _task(about: Mapping[str, Any]) -> str:
    return "; ".join(about.get("tasks") or ())
