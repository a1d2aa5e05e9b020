"""Replay buffers, in which the steps of several environments lie side by side.

Once a buffer is full, its oldest episodes have lost their start. They are left out, since their return would be wrong.
"""

import json
from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ...base.errors import UnreadableError
from ..checkpoints.safetensors_file import read_safetensors
from ..checkpoints.tensor import StoredTensor
from ..fileio.byte_range import ByteRange
from ..pickles.loading import read_pickle
from ..pickles.records import fields_of
from .layouts import OWN_SEGMENT
from .store import Array, DatasetEpisode, EpisodeStore, episode_of, key_of, local


class Sb3BufferStore(EpisodeStore):
    """A pickle, which is read as data. Its arrays are positions x environments, in a ring."""

    def _open(self) -> None:
        self._saved = saved = _buffer_in(local(self.path), self.path.stat().st_mtime_ns)
        if not isinstance(saved.get("dones"), np.ndarray):
            raise UnreadableError("it holds no replay buffer of Stable-Baselines3")
        size, position, is_full = len(saved["dones"]), saved["pos"], saved["full"]
        self._order = (position + np.arange(size)) % size if is_full else np.arange(position)
        self._episodes = []
        for env in range(saved["dones"].shape[1]):
            borders = np.unique([0, len(self._order), *(np.flatnonzero(saved["dones"][self._order, env]) + 1)]).tolist()
            pairs = list(pairwise(borders))
            self._episodes += [(start, env, stop) for start, stop in pairs[1 if is_full else 0 :]]
        self._episodes.sort()
        self.numbers = range(len(self._episodes))
        self.hparams = {key: value for key, value in saved.items() if isinstance(value, bool | int | float | str)}
        self._space = fields_of(saved.get("action_space"))
        if isinstance(self._space.get("low"), np.ndarray):
            self.action_bounds = {"": (self._space["low"].ravel(), self._space["high"].ravel())}

    def read(self, number: int) -> DatasetEpisode:
        (start, env, stop), saved = self._episodes[number], self._saved
        rows = self._order[start:stop]
        is_done, is_compact = saved["dones"][rows[-1], env], saved.get("next_observations") is None
        is_compact |= bool(saved.get("optimize_memory_usage"))
        last = self._observations("next_observations", rows[-1:], env) if not is_compact else {}
        knows_timeouts = saved.get("handle_timeout_termination")
        return episode_of(
            {"": self._as_given(saved["actions"][rows, env])},
            self._observations("observations", rows, env),
            saved["rewards"][rows, env],
            last=last,
            terminated=not saved["timeouts"][rows[-1], env] if is_done and knows_timeouts else None,
        )

    def episode_keys(self) -> list[int]:
        """Its place in the ring, and what it holds, since a later episode may begin at the same place."""
        actions, rewards = self._saved["actions"], self._saved["rewards"]
        places = ((self._order[start:stop], env) for start, env, stop in self._episodes)
        return [key_of(int(rows[0]), env, actions[rows, env], rewards[rows, env]) for rows, env in places]

    def _observations(self, name: str, rows: Array, env: int) -> dict[str, Array]:
        stored, space = self._saved[name], fields_of(self._saved.get("observation_space"))
        if isinstance(stored, np.ndarray):
            return {"": stored[rows, env, 0] if "n" in space and stored.shape[2:] == (1,) else stored[rows, env]}
        return {key: part[rows, env] for key, part in getattr(stored, "items", lambda: ())()}

    def _as_given(self, actions: Array) -> Array:
        """Continuous actions are stored scaled to lie between -1 and 1."""
        if not self.action_bounds:
            return actions[:, 0].astype(np.int64) if "n" in self._space and actions.shape[1] == 1 else actions
        low, high = self.action_bounds[""]
        return np.asarray(low + (actions + 1) / 2 * (high - low)).reshape(len(actions), *self._space["low"].shape)


@lru_cache(maxsize=1)
def _buffer_in(path: Path, _modified_ns: int) -> Mapping[str, Any]:
    """Kept, since a pickle can only be read whole."""
    return fields_of(read_pickle(path))


class OwnBufferStore(EpisodeStore):
    """The segments in one of our checkpoints. Each step says how far on its episode's next is, or 0 for none."""

    def _open(self) -> None:
        names = filter(None, (OWN_SEGMENT.fullmatch(file.name) for file in self.path.iterdir()))
        self._segments: list[tuple[int, dict[str, StoredTensor]]] = []
        for name in sorted(names, key=lambda name: int(name[1])):
            self._segments.append((int(name[1]), _columns_in(local(self.path / name[0]))))
        first = self._segments[0][0]
        if (steps := self._segments[-1][0] + self._segments[-1][1]["gap"].size - first) != sum(
            columns["gap"].size for _, columns in self._segments
        ):
            raise UnreadableError("a segment of its replay buffer is missing")
        self._first, self._gaps = first, np.concatenate([columns["gap"].load() for _, columns in self._segments])
        following = (np.arange(steps) + self._gaps)[self._gaps > 0]
        starts = np.setdiff1d(np.arange(steps), following, assume_unique=True)
        self._starts = starts[starts >= self._gaps.max()] if first else starts
        self.numbers = range(len(self._starts))
        self.hparams = {"total_episodes": len(self.numbers), "total_steps": steps, "first_step": first}

    def read(self, number: int) -> DatasetEpisode:
        steps = [int(self._starts[number])]
        while (gap := int(self._gaps[steps[-1]])) > 0 and steps[-1] + gap < len(self._gaps):
            steps.append(steps[-1] + gap)
        rows = self._first + np.array(steps)
        return episode_of(
            {"": self._rows("actions", rows)},
            {"": self._rows("features", rows)},
            self._rows("rewards", rows),
            last={"": self._rows("reached", rows[-1:])},
            terminated=None if gap else bool(self._rows("terminated", rows[-1:])[0]),
        )

    def episode_keys(self) -> list[int]:
        """The step of the training at which each began."""
        return [self._first + start for start in self._starts.tolist()]

    def _rows(self, name: str, rows: Array) -> Array:
        parts = []
        for first, columns in self._segments:
            if len(own := rows[(rows >= first) & (rows < first + columns["gap"].size)] - first):
                parts.append(columns[name].rows(int(own[0]), int(own[-1] - own[0]) + 1).load()[own - own[0]])
        return np.concatenate(parts)


def _columns_in(file: Path) -> dict[str, StoredTensor]:
    span = ByteRange.of_file(file)
    tensors = read_safetensors(file, span).tensors
    header = json.loads(span.part(8, int.from_bytes(span.head(8), "little")).read())
    columns = json.loads(header["__metadata__"]["layout"])["state"]["columns"]
    return {name: tensors[entry["$array"]] for name, entry in columns.items()}
