"""A dataset is one run, with its metadata as hparams. Only what counts its episodes is read here.

A replay buffer is one too, where it lies alone or was itself opened. Among a training's logs it would double its runs.
"""

from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

from ...base.errors import IncompleteError, UnreadableError
from ...remote.placeholders import size_on_host
from ...runs.dataset import EpisodeDataset
from ..fileio.damage import DAMAGE_ERRORS
from ..internal import InternalUpdate, InternalWholeReader
from ..reader import File, Folder, RunKey
from . import layouts
from .opening import open_store

_DREAMER_LOGS = frozenset(["metrics.jsonl", "scores.jsonl", "config.yaml"])


class _DatasetReader(InternalWholeReader):
    priority = 20
    generality = -12
    cacheable = False

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        """The path of its store."""
        return folder.path / name

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return RunKey(cls._store_path(file))

    @classmethod
    def _store_path(cls, file: File) -> Path:
        path = cls.source_of(file.path.name, file.folder)
        assert isinstance(path, Path)
        return path

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        path, is_settled = self._store_path(files[0]), all(file.settled for file in files)
        try:
            store = open_store(self.format, path)
        except UnreadableError as error:
            raise (error if is_settled else IncompleteError(str(error))) from None
        with store:
            modified_ns = max(file.stamp.modified_ns for file in files)
            dataset = EpisodeDataset(self.format, path, store.numbers, store.episode_keys(), modified_ns)
            problems = store.problems if is_settled else []
        yield InternalUpdate(self.run_of(files[0]), hparams=store.hparams, problems=problems, dataset=dataset)


class MinariReader(_DatasetReader):
    format = "minari"

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if name == layouts.MINARI_HDF5:  # beside its metadata, only if it is here: on a host, it is listed without
            return not size_on_host(folder.path / name) or layouts.MINARI_METADATA not in folder.files
        if name != layouts.MINARI_METADATA:
            return False
        return layouts.MINARI_HDF5 in folder.files or layouts.has_episode_folders(folder.path)

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        folder = file.folder.path
        return RunKey(folder.parent if folder.name == "data" else folder)


class LeRobotReader(_DatasetReader):
    format = "lerobot"

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name.endswith((".json", ".jsonl", ".parquet")) and _lerobot_root(folder) is not None

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return _lerobot_root(folder)

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        """Release 0.1 made a run of each folder of videos and of each table."""
        yield from super().read_whole(files)
        run = self.run_of(files[0])
        patterns = "data/*/", "videos/*/*/", "data/*/*.parquet"
        yield InternalUpdate(run, parts=tuple(RunKey(path) for each in patterns for path in run.path.glob(each)))


def _lerobot_root(folder: Folder) -> Path | None:
    for above in folder.ancestry():
        if layouts.LEROBOT_INFO in above.files and above.path.name == "meta":
            return above.path.parent if layouts.is_lerobot_info(above.path / layouts.LEROBOT_INFO) else None
    return None


class RobomimicReader(_DatasetReader):
    format = "robomimic"
    generality = 12

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name.endswith((".hdf5", ".h5")) and _hdf5_format(folder.path / name) == cls.format


class D4rlReader(_DatasetReader):
    format = "d4rl"
    generality = 13

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        """An `.hdf5` that cannot be looked into comes here, to be told of. An `.h5` is more often Keras's weights."""
        if not name.endswith((".hdf5", ".h5")) or name == layouts.MINARI_HDF5:
            return False
        found = _hdf5_format(folder.path / name)
        return found == cls.format or (found is None and (name.endswith(".hdf5") or name == folder.opened_file))


def _hdf5_format(path: Path) -> str | None:
    """Empty for another layout, and None if it cannot be told."""
    from .hdf5 import child, open_hdf5

    try:
        with open_hdf5(path) as file:
            if all(file.id.links.exists(name) for name in (b"observations", b"actions", b"rewards", b"terminals")):
                return D4rlReader.format
            data = child(file, "data")
            has_demos = hasattr(data, "keys") and any(name.startswith("demo_") for name in data or ())
            return RobomimicReader.format if has_demos else ""
    except (OSError, *DAMAGE_ERRORS):
        return None


class DreamerReplayReader(_DatasetReader):
    format = "dreamer-replay"
    written_once = True

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if not (name.endswith(".npz") and layouts.DREAMER_CHUNK.fullmatch(name)):
            return False
        return all(_DREAMER_LOGS.isdisjoint(above.files) for above in folder.ancestry())

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path


class Sb3BufferReader(_DatasetReader):
    format = "sb3-buffer"

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if not (name.endswith(".pkl") and layouts.SB3_BUFFER.fullmatch(name)):
            return False
        is_alone = folder.parent is None and not folder.subfolders and len(folder.files) == 1
        return is_alone or name == folder.opened_file


class OwnBufferReader(_DatasetReader):
    format = "rollscope-buffer"

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name == folder.opened_file and layouts.OWN_SEGMENT.fullmatch(name) is not None

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return RunKey(file.path)

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        """The segment that was opened stands for them all, so its name would mislead."""
        yield from super().read_whole(files)
        checkpoint = files[0].folder.path
        yield InternalUpdate(self.run_of(files[0]), name=f"{checkpoint.parent.name}/{checkpoint.name}/replay buffer")
