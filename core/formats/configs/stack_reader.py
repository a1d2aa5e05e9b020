"""Configs that a stack keeps in a place of its own, rather than beside its log."""

from collections.abc import Iterator, Sequence
from typing import Any

from ...base.errors import UnreadableError
from ...runs.hparams import flatten
from ..internal import InternalUpdate
from ..pickles.loading import read_pickle
from ..reader import Belonging, File, Folder, RunKey
from ..tensorboard.layouts import SUMMARY_FOLDER, policy_runs
from ..tensorboard.run_assignment import has_event_files
from .plain_data import DEEPEST_NESTING, TOO_DEEP
from .reader import ConfigReader, read_hparams

MOST_PICKLED_VALUES = 100_000
"""Counting a value as often as it is referred to."""


class IsaacLabConfigReader(ConfigReader):
    """Isaac Lab's and mjlab's. A key starts with its file's name, as on their command lines: both have a `seed`."""

    generality = 15

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return folder.path.name == "params" and name in ("env.yaml", "agent.yaml") and folder.parent is not None

    @classmethod
    def runs_served(cls, name: str, folder: Folder) -> tuple[RunKey, ...]:
        run = folder.parent or folder
        if not has_event_files(run) and any(name.endswith(".pt") for name in run.files):  # shared without its log
            return (RunKey(run.path, belonging=Belonging.LOOSE),)
        return (RunKey(run.path).about,)

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        (file,) = files
        hparams = {f"{file.path.stem}.{key}": value for key, value in read_hparams(file.path).items()}
        yield InternalUpdate(self.run_of(file), hparams=hparams)


class GenesisConfigReader(ConfigReader):
    """Genesis's examples pickle a list of dicts without their names. Keys are given Isaac Lab's prefixes."""

    generality = 11

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name == "cfgs.pkl"

    @classmethod
    def runs_served(cls, name: str, folder: Folder) -> tuple[RunKey, ...]:
        return (RunKey(folder.path).about,)

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        (file,) = files
        saved = _plain(read_pickle(file.path, file.progress), iter(range(MOST_PICKLED_VALUES)))
        configs = saved if isinstance(saved, list) else [saved]
        if not all(isinstance(config, dict) for config in configs):
            raise UnreadableError("it holds no named settings")
        hparams: dict[str, Any] = {}
        for place, config in enumerate(configs):
            prefix = "agent" if "algorithm" in config else "env"
            if not hparams.keys().isdisjoint(flatten({prefix: config})):
                prefix += str(place)
            hparams |= flatten({prefix: config}) if config else {}
        yield InternalUpdate(self.run_of(file), hparams=hparams)


class PlaygroundConfigReader(ConfigReader):
    """MuJoCo Playground saves the environment's config among the checkpoints."""

    generality = 15

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if name != "config.json" or folder.path.name != "checkpoints" or len(folder.files) > 1:
            return False
        return folder.parent is not None and has_event_files(folder.parent)

    @classmethod
    def runs_served(cls, name: str, folder: Folder) -> tuple[RunKey, ...]:
        return (RunKey(folder.path.parent).about,)


class SampleFactoryConfigReader(ConfigReader):
    generality = 15

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name in ("config.json", "cfg.json") and SUMMARY_FOLDER in folder.subfolders

    @classmethod
    def runs_served(cls, name: str, folder: Folder) -> tuple[RunKey, ...]:
        return tuple(RunKey(path).about for path in reversed(policy_runs(folder)))

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        (file,) = files
        # `cli_args` repeats the settings that were typed.
        hparams = {key: value for key, value in read_hparams(file.path).items() if not key.startswith("cli_args.")}
        for run in self.runs_served(file.path.name, file.folder):
            yield InternalUpdate(run, hparams=hparams)


class MlAgentsConfigReader(ConfigReader):
    """Each behaviour has a trainer and a folder of its own, and is a run, without the others' settings."""

    generality = 15

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name == "configuration.yaml" and "run_logs" in folder.subfolders and len(folder.subfolders) > 1

    @classmethod
    def runs_served(cls, name: str, folder: Folder) -> tuple[RunKey, ...]:
        return tuple(RunKey(folder.path / behaviour).about for behaviour in sorted(folder.subfolders - {"run_logs"}))

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        (file,) = files
        hparams = read_hparams(file.path)
        for run in self.runs_served(file.path.name, file.folder):
            own = f"behaviors.{run.path.name}."
            kept = (key for key in hparams if key.startswith(own) or not key.startswith("behaviors."))
            yield InternalUpdate(run, hparams={key: hparams[key] for key in kept})


def _plain(value: object, allowance: Iterator[int], depth: int = 0) -> Any:
    """What JSON could hold, with any other object as its text."""
    if next(allowance, None) is None:
        raise UnreadableError(f"it holds more than {MOST_PICKLED_VALUES:,} values, the limit for a config")
    if depth > DEEPEST_NESTING:
        raise UnreadableError(TOO_DEEP)
    if isinstance(value, dict):
        return {str(key): _plain(item, allowance, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, allowance, depth + 1) for item in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist(), allowance, depth + 1)
    return value if isinstance(value, str | int | float | None) else str(value)
