"""What lies in and around a Stable-Baselines3 model zip. Nothing here unpickles."""

import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from ...base.errors import UnreadableError, cause_of
from ...envs.wrappers import Wrapper, parse_wrappers
from ...formats.configs.parsing import read_config
from ...formats.rollscope.checkpoint_file import CheckpointRecord, read_checkpoint_file
from ...formats.rollscope.layout import CHECKPOINT_FILE
from ...formats.rollscope.recipe import SB3_FORK
from ...formats.sb3.folders import EVALUATION_FOLDERS
from ...ingest.assembly.siblings import MEDIA_FOLDERS
from ..mismatches import Mismatch
from .normalizers import NormalizerChoice, Normalizers
from .pairing import normalizer_beside
from .state import ModelState

_MODEL_FOLDERS = MEDIA_FOLDERS | EVALUATION_FOLDERS | {"best", "best_model", "model", "saved_models"}
_REWARDS_ONLY = re.compile(r"norm_obs\W+False")
_FRAME_STACK = "stable_baselines3.common.vec_env.VecFrameStack"


@dataclass(frozen=True)
class VecNormalizeFile:
    """The `SeparateNormalizer` of a model zip."""

    model: Path
    folders: tuple[Path, ...]
    normalizes: bool | None
    choice: NormalizerChoice
    title = "a saved VecNormalize"

    @property
    def file(self) -> Path | None:
        return self.choice.file

    @property
    def mismatch(self) -> Mismatch | None:
        return self.choice.mismatch

    def given(self, file: Path | None) -> Self:
        choice = Normalizers(ModelState.read(self.model), self.folders, self.normalizes).given(file)
        return replace(self, choice=choice)


@dataclass(frozen=True, kw_only=True)
class Sb3Files:
    step: int | None
    env: str | None
    env_kwargs: Mapping[str, Any]
    wrappers: tuple[Wrapper, ...]
    """RL Zoo's, innermost first."""
    unreadable: tuple[str, ...]
    """Those of RL Zoo's settings that may change the environment, but make no sense."""
    normalizer: VecNormalizeFile
    record: CheckpointRecord | None = None
    """Where a fork saved the zip."""


def fork_record(model: Path) -> CheckpointRecord | None:
    """Where the zip is a checkpoint of a fork that Rollscope ran."""
    record = read_checkpoint_file(model.parent) if (model.parent / CHECKPOINT_FILE).is_file() else None
    return record if record and record.recipe.trainable == SB3_FORK else None


def survey_sb3(model: Path) -> Sb3Files:
    if record := fork_record(model):
        return _survey_fork(model, record)
    state, folders = ModelState.read(model), [model.parent]
    while folders[-1].name.lower() in _MODEL_FOLDERS:
        folders.append(folders[-1].parent)
    # RL Zoo keeps its files in a subfolder named after the environment.
    folders += [args.parent for folder in folders for args in folder.glob("*/args.yml") if _is_zoo_folder(args.parent)]
    unreadable: list[str] = []
    zoo = {key: value for folder in folders for key, value in _zoo_settings(folder, unreadable)}
    wrappers = tuple(_wrappers(zoo, unreadable))
    folders += [each for folder in folders for name in sorted(_MODEL_FOLDERS) if (each := folder / name).is_dir()]
    searched, normalizes = tuple(dict.fromkeys(folders)), _normalizes(zoo)
    env, env_kwargs = zoo.get("env"), zoo.get("env_kwargs")
    return Sb3Files(
        step=state.step,
        env=env if isinstance(env, str) and env else None,
        env_kwargs=env_kwargs if isinstance(env_kwargs, dict) else {},
        wrappers=wrappers,
        unreadable=tuple(unreadable),
        normalizer=VecNormalizeFile(model, searched, normalizes, Normalizers(state, searched, normalizes).best()),
    )


def _survey_fork(model: Path, record: CheckpointRecord) -> Sb3Files:
    """Its recipe says all that must otherwise be inferred."""
    config, folders = record.recipe.config, (model.parent,)
    has_normalizer, file = config.get("normalizer") not in ("none", "auto"), normalizer_beside(model)
    choice = NormalizerChoice(file if has_normalizer else None)
    if has_normalizer and not file.is_file():
        choice = Normalizers(ModelState.read(model), folders, True).best()
    return Sb3Files(
        step=record.step,
        env=config.get("env"),
        env_kwargs=config.get("env_kwargs") or {},
        wrappers=parse_wrappers(config.get("wrappers") or ""),
        unreadable=(),
        normalizer=VecNormalizeFile(model, folders, has_normalizer, choice),
        record=record,
    )


def saved_under(model: Path) -> str:
    """Such as "Python 3.8.10, Stable-Baselines3 1.6.2", or nothing."""
    with suppress(KeyError), zipfile.ZipFile(model) as archive:
        info = archive.read("system_info.txt").decode(errors="replace")
        return ", ".join(map(" ".join, re.findall(r"\b(Python|Stable-Baselines3): (\S+)", info)))
    return ""


def _is_zoo_folder(folder: Path) -> bool:
    return folder.parent.name.startswith(folder.name) or (folder / "config.yml").is_file()


def _zoo_settings(folder: Path, unreadable: list[str]) -> Iterator[tuple[str, Any]]:
    for file in filter(Path.is_file, (folder / "args.yml", folder / "config.yml")):
        try:
            if isinstance(settings := read_config(file), dict):
                yield from settings.items()
        except UnreadableError as error:
            unreadable.append(f"{file.name} ({cause_of(error, file)})")


def _normalizes(zoo: Mapping[str, object]) -> bool | None:
    """Observations. Without the setting, a run that the Zoo continued may still have its parent's normaliser."""
    return not _REWARDS_ONLY.search(str(setting)) if (setting := zoo.get("normalize")) else None


def _wrappers(zoo: Mapping[str, object], unreadable: list[str]) -> Iterator[Wrapper]:
    """In the order in which the Zoo applies them."""
    for key in "env_wrapper", "vec_env_wrapper":
        named = zoo.get(key) or []
        for entry in named if isinstance(named, list) else [named]:
            match list(entry.items()) if isinstance(entry, dict) else [(entry, {})]:
                case [(str(name), dict(kwargs))]:
                    yield Wrapper(name, (), kwargs, is_vector=key == "vec_env_wrapper")
                case _:
                    unreadable.append(key)
    if not isinstance(count := zoo.get("frame_stack") or 1, int) or count < 1:
        unreadable.append("frame_stack")
    elif count > 1:
        yield Wrapper(_FRAME_STACK, (count,))
