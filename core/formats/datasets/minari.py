"""Minari: `data/metadata.json` beside one HDF5 file, or beside a folder of Arrow or Parquet for each episode."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.errors import UnreadableError
from ...runs.hparams import flatten
from ..configs.parsing import read_config
from ..video.images import decode_image
from .layouts import MINARI_HDF5, MINARI_METADATA
from .store import (
    SUCCESS_KEYS,
    Array,
    Column,
    DatasetEpisode,
    EpisodeStore,
    LazyRows,
    Outline,
    episode_of,
    success_in,
    total,
)

if TYPE_CHECKING:
    from .hdf5 import Node

_TUPLE_INDEX = re.compile(r"(?<![^/])_index_(?=[0-9]+(?:/|$))")
_MOST_EPISODES = 10_000_000


class MinariStore(EpisodeStore):
    """Its path is the `data` folder. Opening reads the metadata alone, so h5py and Arrow are imported later."""

    def _open(self) -> None:
        if (self.path / MINARI_METADATA).exists():
            about = dict(read_config(self.path / MINARI_METADATA))
        else:  # before 0.5
            from .hdf5 import attributes

            about = attributes(self._file)
        if not 0 <= about["total_episodes"] <= _MOST_EPISODES:
            raise UnreadableError(f"it cannot have {about['total_episodes']} episodes")
        self.numbers, self._format = range(about["total_episodes"]), about.get("data_format", "hdf5")
        self._spaces = {}
        for role in "observation", "action":
            self._spaces[role] = dict(_boxes(json.loads(about.pop(f"{role}_space", None) or "{}")))
            for key, space in self._spaces[role].items():
                about[".".join(filter(None, (f"{role}_space", key)))] = _space_text(space)
        for key in "env_spec", "eval_env_spec":
            if isinstance(about.get(key), str):
                about[key] = json.loads(about[key])
        self.hparams = flatten(about)
        self.action_bounds = {
            key: (np.ravel(space["low"]).astype(float), np.ravel(space["high"]).astype(float))
            for key, space in self._spaces["action"].items()
            if "low" in space
        }

    @cached_property
    def _file(self) -> "Node":
        from .hdf5 import open_hdf5

        return self._resources.enter_context(open_hdf5(self.path / MINARI_HDF5))

    def outline(self, number: int) -> Outline:
        if self._format != "hdf5":
            return super().outline(number)
        from .hdf5 import array, child, required

        group = required(self._file, f"episode_{number}")
        rewards, infos = array(required(group, "rewards")), child(group, "infos")
        success = success_in({key: array(it) for key in SUCCESS_KEYS if (it := child(infos, key)) is not None})
        ended = _ending(*(array(required(group, name), slice(-1, None)) for name in ("terminations", "truncations")))
        return Outline(len(rewards), total(rewards), ended, success)

    def read(self, number: int) -> DatasetEpisode:
        parts, seed = self._from_hdf5(number) if self._format == "hdf5" else self._from_arrow(number)
        observations = {key: self._shaped("observation", key, it) for key, it in parts["observations"].items()}
        texts = (str(it[0]) for it in observations.values() if isinstance(it, np.ndarray) and it.dtype.kind == "U")
        return episode_of(
            {key: self._shaped("action", key, column) for key, column in parts["actions"].items()},
            observations,
            parts["rewards"][""],
            extras=parts["infos"],
            terminated=_ending(parts["terminations"][""], parts["truncations"][""]),
            task=next(texts, ""),
            seed=seed if isinstance(seed, int) else None,
        )

    def _from_hdf5(self, number: int) -> tuple[dict[str, dict[str, Column]], object]:
        from .hdf5 import attributes, child, columns, is_number_a_row, required

        group = required(self._file, f"episode_{number}")
        parts = {
            name: {_TUPLE_INDEX.sub("", key): column for key, column in columns(required(group, name)).items()}
            for name in ("observations", "actions", "rewards", "terminations", "truncations")
        }
        infos = columns(child(group, "infos"), is_wanted=is_number_a_row)
        return parts | {"infos": infos}, attributes(group).get("seed")

    def _from_arrow(self, number: int) -> tuple[dict[str, dict[str, Column]], object]:
        import pyarrow as pa

        from .arrow import array_of, fields_under

        folder = self.path / str(number)
        if self._format == "parquet":
            import pyarrow.parquet as pq

            table = pq.ParquetFile(self._part(folder / "part-0.parquet")).read()
        else:
            table = pa.ipc.open_file(self._part(folder / "part-0.arrow").read_bytes()).read_all()
        table.validate(full=True)
        parts: dict[str, dict[str, Column]] = {"infos": {}}
        for name in table.column_names:
            rows = table[name] if name in ("observations", "infos") else table[name][:-1]  # the rest are padded
            parts[name] = {key: array_of(leaf) for key, leaf in fields_under(rows).items()}
        about = folder / MINARI_METADATA
        return parts, read_config(about).get("seed") if about.exists() else None

    def _shaped(self, role: str, key: str, column: Column) -> Column:
        """Arrow stores rows flat, and both store large pictures as JPEG."""
        space = self._spaces[role].get(key, {})
        if isinstance(column, LazyRows):
            return column
        if space.get("type") == "Text":
            return column.astype(str)
        if space.get("type") != "Box":
            return column
        shape = tuple(space["shape"])
        is_jpeg = len(shape) > 1 and column.shape[1:] != shape and bytes(column[0])[:3] == b"\xff\xd8\xff"
        if not is_jpeg or (column.dtype != object and column[0].size == np.prod(shape)):
            return column.reshape(len(column), *shape)

        def picture(at: int) -> Array:
            pixels = decode_image(bytes(column[at]))
            return pixels if len(shape) == 3 else pixels[..., 0]

        return LazyRows(len(column), picture)


def _ending(terminations: Column, truncations: Column) -> bool | None:
    return True if terminations[-1].any() else False if truncations[-1].any() else None


def _boxes(space: Any, path: str = "") -> Iterator[tuple[str, Mapping[str, Any]]]:
    """The spaces within Dict and Tuple spaces, by their path."""
    parts = space.get("subspaces")
    if parts is None:
        yield from [(path, space)] if space else []
        return
    for name, part in parts.items() if isinstance(parts, dict) else enumerate(parts):
        yield from _boxes(part, f"{path}/{name}" if path else str(name))


def _space_text(space: Mapping[str, Any]) -> str:
    return f"{space.get('type')}({', '.join(map(str, space.get('shape') or [space.get('n', '')]))})"
