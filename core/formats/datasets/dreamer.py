"""DreamerV3's replay: `.npz` chunks that cut across episodes. Each names the chunk that follows it.

A row has an observation, the reward that came with it, and the action that was then taken.
"""

import zipfile
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from ...base.errors import InputError, UnreadableError, cause_of
from ...remote.placeholders import NotFetchedError
from ...runs import Problem
from ..fileio.damage import errors_naming
from .layouts import DREAMER_CHUNK
from .store import (
    Array,
    Column,
    DatasetEpisode,
    EpisodeStore,
    LazyRows,
    Outline,
    check_size,
    episode_of,
    is_picture_shape,
    key_of,
    local,
    total,
)

_BOOKKEEPING = frozenset(["is_first", "is_last", "is_terminal", "reward", "reset", "id", "stepid", "consec"])
_MODEL_STATE = ("enc/", "dyn/", "dec/", "deter", "stoch")
_LOGS = ("log/", "log_")

Piece = tuple[Path, int, int]
"""A chunk, and the start and stop of an episode's rows in it."""


class DreamerStore(EpisodeStore):
    def _open(self) -> None:
        # A chunk that was saved before it was full is saved again later.
        names = [found for file in self.path.iterdir() if (found := DREAMER_CHUNK.fullmatch(file.name))]
        chunks = {name["id"]: name for name in sorted(names, key=lambda name: (int(name["rows"]), name["next"]))}
        episodes: list[list[Piece]] = []
        under_way: dict[str, list[Piece]] = {}
        followers = {name["next"] for name in chunks.values()}
        for name in sorted((name for key, name in chunks.items() if key not in followers), key=lambda name: name[0]):
            while chunks.pop(name["id"], None):
                pieces = under_way.pop(name["id"], None)
                if pieces := self._split(self.path / name[0], pieces, episodes):
                    under_way[name["next"]] = pieces
                name = chunks.get(name["next"], name)
        whole = (pieces for pieces in episodes if sum(stop - start for _, start, stop in pieces) > 1)
        self._episodes = sorted(whole, key=lambda pieces: pieces[0])
        self.numbers = range(len(self._episodes))
        self.hparams = {"total_episodes": len(self.numbers)}
        self._column = lru_cache(maxsize=16)(_column)

    def _split(self, file: Path, pieces: list[Piece] | None, episodes: list[list[Piece]]) -> list[Piece] | None:
        """Adds the episodes that begin in a chunk, and gives the one that is under way at its end.

        Rows of an episode whose beginning is gone are left out, since its return would be wrong.
        """
        try:
            starts, rows = _starts(file, file.stat().st_mtime_ns)
        except NotFetchedError:
            raise UnreadableError("its chunks are still on the host: copy the folder here, as with rsync") from None
        except (InputError, OSError) as error:
            self.problems.append(Problem(file, f"{cause_of(error, file)}; its steps are left out"))
            return None
        if pieces and (until := (*starts, rows)[0]):
            pieces.append((file, 0, until))
        for start, stop in zip(starts, (*starts[1:], rows), strict=False):
            episodes.append(pieces := [(file, start, stop)])
        return pieces

    def episode_keys(self) -> list[int]:
        """A chunk keeps the time and the id in its name when it is saved again."""
        return [key_of(*file.name.split("-")[:2], start) for (file, start, _), *_ in self._episodes]

    def outline(self, number: int) -> Outline:
        rewards = self._joined(number, "reward")[1:]
        return Outline(len(rewards), total(rewards), self._ending(number))

    def read(self, number: int) -> DatasetEpisode:
        rewards = self._joined(number, "reward")[1:]
        found: dict[str, Column] = {}
        for key, shape, dtype in _headers(self._episodes[number][0][0]):
            if key not in _BOOKKEEPING and not key.startswith(_MODEL_STATE):
                is_picture = is_picture_shape(shape[1:], dtype)
                found[key] = self._pictures(number, key, len(rewards) + 1) if is_picture else self._joined(number, key)
        extras = {key[4:]: found.pop(key) for key in list(found) if key.startswith(_LOGS)}
        actions = {"": self._joined(number, "action")[:-1]} if found.pop("action", None) is not None else {}
        return episode_of(actions, found, rewards, extras=extras, terminated=self._ending(number))

    def _pictures(self, number: int, key: str, count: int) -> LazyRows:
        pictures = cache(lambda: self._joined(number, key))
        return LazyRows(count, lambda at: pictures()[at])

    def _joined(self, number: int, key: str) -> Array:
        return np.concatenate([self._column(file, key)[start:stop] for file, start, stop in self._episodes[number]])

    def _ending(self, number: int) -> bool | None:
        return bool(self._joined(number, "is_terminal")[-1]) if self._joined(number, "is_last")[-1] else None


@lru_cache(maxsize=1 << 14)
def _starts(file: Path, _modified_ns: int) -> tuple[tuple[int, ...], int]:
    """Where episodes begin, and the number of rows. Early releases saved whole arrays, however little they held."""
    name = DREAMER_CHUNK.fullmatch(file.name)
    is_first = _column(file, "is_first")[: int(name["rows"]) if name else None]
    return tuple(np.flatnonzero(is_first).tolist()), len(is_first)


def _headers(file: Path) -> Iterator[tuple[str, tuple[int, ...], np.dtype]]:
    with errors_naming(file), zipfile.ZipFile(local(file)) as archive:
        for member in archive.namelist():
            with archive.open(member) as stored:
                is_old = np.lib.format.read_magic(stored) == (1, 0)
                read = np.lib.format.read_array_header_1_0 if is_old else np.lib.format.read_array_header_2_0
                shape, _, dtype = read(stored)
            yield member.removesuffix(".npy"), shape, dtype


def _column(file: Path, key: str) -> Array:
    with errors_naming(file), zipfile.ZipFile(local(file)) as archive:
        if f"{key}.npy" not in archive.namelist():
            raise UnreadableError(f"it has no {key}")
        check_size(key, [archive.getinfo(f"{key}.npy").file_size], np.dtype(np.uint8))
        with archive.open(f"{key}.npy") as stored:
            return np.lib.format.read_array(stored, allow_pickle=False)
