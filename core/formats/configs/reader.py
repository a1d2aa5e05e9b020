"""A JSON or YAML config that lies beside a log gives its run's hparams."""

import re
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ...base.errors import UnreadableError
from ...runs.hparams import flatten
from ..internal import InternalUpdate, InternalWholeReader
from ..reader import File, Folder, RunKey
from ..sb3.folders import has_monitor_files
from ..tables.run_assignment import CONFIG_SUFFIXES, RunAssignment, all_tables_by_stem, stem_of
from ..tensorboard.run_assignment import has_event_files, may_have_events_below
from .parsing import HYDRA_FOLDER, read_config

_CONFIG_STEM = re.compile(
    r"(?:^|[^a-z])(?:config|configs|configuration|cfg|h?params|hyperparam(?:eter)?s|args|flags|opts|variant)$", re.I
)
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>)")


class ConfigReader(InternalWholeReader):
    format = "config"
    priority = -4
    generality = 20

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if not name.lower().endswith(CONFIG_SUFFIXES) or name.lower() == "progress.json":
            return False
        tables = all_tables_by_stem(folder)
        if _CONFIG_STEM.search(stem_of(name)):
            above_logs = "scalars" in folder.subfolders or may_have_events_below(folder)
            return bool(tables) or above_logs or has_event_files(folder) or has_monitor_files(folder.files)
        if stem_of(name) in tables:
            return True
        others = (other for other in folder.files if other != name and other.lower().endswith(CONFIG_SUFFIXES))
        return bool(tables) and not any(others)

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path / name, cls.runs_served(name, folder)

    @classmethod
    def runs_served(cls, name: str, folder: Folder) -> tuple[RunKey, ...]:
        """The table of the same name, or else whatever is a run in this folder."""
        tables = all_tables_by_stem(folder)
        if namesake := tables.get(stem_of(name)):
            return (RunAssignment.of(namesake, folder).run.about,)
        runs = [RunKey(folder.path), *(RunAssignment.of(table, folder).run for table in tables.values())]
        return tuple(run.about for run in dict.fromkeys(runs))

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return cls.runs_served(file.path.name, file.folder)[-1]

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        (file,) = files
        try:
            hparams = read_hparams(file.path)
        except UnreadableError:
            if _CONFIG_STEM.search(file.path.stem):
                raise
            return  # it was only a guess that this is a config
        for run in self.runs_served(file.path.name, file.folder):
            yield InternalUpdate(run, hparams=hparams)


class ZooConfigReader(ConfigReader):
    """RL Zoo keeps its arguments in a subfolder of the run, named after the environment."""

    format = "rl-zoo"
    priority = 15
    generality = 15

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if name not in ("args.yml", "config.yml") or "args.yml" not in folder.files or not (run := folder.parent):
            return False
        environment = folder.path.name
        return (
            run.path.name.startswith(f"{environment}_")
            or f"{environment}.zip" in run.files
            or ("config.yml" in folder.files and ("evaluations.npz" in run.files or has_monitor_files(run.files)))
        )

    @classmethod
    def runs_served(cls, name: str, folder: Folder) -> tuple[RunKey, ...]:
        return (RunKey(folder.path.parent),)


class HydraConfigReader(ConfigReader):
    """Hydra keeps a job's config in a hidden folder of its output folder."""

    generality = 15

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name == "config.yaml" and folder.path.name == HYDRA_FOLDER and folder.parent is not None

    @classmethod
    def runs_served(cls, name: str, folder: Folder) -> tuple[RunKey, ...]:
        return super().runs_served(name, folder.parent or folder)


def read_hparams(path: Path) -> dict[str, Any]:
    """Printed objects lose their memory address, which would differ between any two runs."""
    config = read_config(path)
    if config is not None and not isinstance(config, dict):
        raise UnreadableError("it holds no named settings")
    return {
        _ADDRESS.sub("", key): _ADDRESS.sub("", value) if isinstance(value, str) else value
        for key, value in flatten(config or {}).items()
    }
