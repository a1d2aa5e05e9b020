"""What lies in and around a Stable-Baselines3 model zip. Nothing here unpickles."""

import json
import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...base.errors import InputError, UnreadableError
from ...formats.archive import Archive
from ...formats.configs import read_config
from ...formats.damage import blaming
from ...formats.span import Span
from ...formats.weights.sb3_zip import is_sb3_zip, read_sb3_settings
from ...library.assembler import MEDIA_FOLDERS

_NORMALIZER = re.compile(r".*(vec_?norm|normali[sz]).*\.pkl", re.IGNORECASE)
_NUMBERED = re.compile(r"(?P<prefix>.*)_(?P<step>[0-9]+)_steps\.(zip|pkl)")
_LONGEST_HEADER = 4096


@dataclass(frozen=True)
class Wrapping:
    """RL Zoo's settings that change the environment."""

    wrappers: tuple[tuple[str, Mapping[str, Any]], ...] = ()
    """Dotted names with their keywords, innermost first."""
    frame_stack: int = 1
    left_out: tuple[str, ...] = ()
    """The keys of settings that cannot be applied."""


@dataclass(frozen=True, kw_only=True)
class Sb3Files:
    step: int | None
    env: str | None
    env_kwargs: Mapping[str, Any]
    normalizer: Path | None
    needs_normalizer: bool
    wrapping: Wrapping

    def warnings(self) -> list[str]:
        found = []
        if self.needs_normalizer and not self.normalizer:
            found.append(
                "This model seems to have been trained with VecNormalize, but has no saved normaliser. "
                "Without one it may play far worse than it did in training."
            )
        if self.wrapping.left_out:
            found.append(f"The run sets {' and '.join(self.wrapping.left_out)}, which Rollscope does not apply.")
        return found


def survey_sb3(model: Path, hparams: Mapping[str, Any]) -> Sb3Files:
    data = _settings(model)
    folders = [model.parent]
    if model.parent.name.lower() in {*MEDIA_FOLDERS, "best", "best_model"}:
        folders.append(model.parent.parent)
    # RL Zoo keeps its files in a subfolder named after the environment.
    folders += [args.parent for folder in folders for args in folder.glob("*/args.yml") if _is_zoo_folder(args.parent)]
    zoo = {key: value for folder in folders for key, value in _zoo_settings(folder)}
    names = [zoo.get("env"), *_monitored_envs(folders), *(hparams.get(key) for key in ("env_id", "env", "env_name"))]
    # On-policy algorithms keep the raw observation only under VecNormalize. Off-policy ones always do.
    tells = "n_steps" in data and "buffer_size" not in data and data.get("_last_obs") is not None
    was_normalized = data.get("_last_original_obs") is not None if tells else None
    normalizers = sorted(
        file for folder in folders for file in folder.glob("*.pkl") if _NORMALIZER.fullmatch(file.name)
    )
    step, env_kwargs = data.get("num_timesteps"), zoo.get("env_kwargs")
    return Sb3Files(
        step=step if isinstance(step, int) else None,
        env=next((name for name in names if isinstance(name, str) and name not in ("", "None")), None),
        env_kwargs=env_kwargs if isinstance(env_kwargs, dict) else {},
        normalizer=None if was_normalized is False else _normalizer_of(model, normalizers),
        needs_normalizer=bool(zoo.get("normalize") or normalizers) if was_normalized is None else was_normalized,
        wrapping=_wrapping(zoo),
    )


def saved_under(model: Path) -> str:
    """Such as "Python 3.8.10, Stable-Baselines3 1.6.2", or nothing."""
    with suppress(KeyError), zipfile.ZipFile(model) as archive:
        info = archive.read("system_info.txt").decode(errors="replace")
        return ", ".join(map(" ".join, re.findall(r"\b(Python|Stable-Baselines3): (\S+)", info)))
    return ""


def _settings(model: Path) -> dict[str, Any]:
    if model.is_file() and zipfile.is_zipfile(model):
        with blaming(model):
            archive = Archive(Span.of_file(model))
            if is_sb3_zip(archive):
                return read_sb3_settings(archive)
    raise InputError(f"{model} cannot be played: it is no whole checkpoint of Rollscope or of Stable-Baselines3")


def _is_zoo_folder(folder: Path) -> bool:
    return folder.parent.name.startswith(folder.name) or (folder / "config.yml").is_file()


def _zoo_settings(folder: Path) -> Iterator[tuple[str, Any]]:
    for file in filter(Path.is_file, (folder / "args.yml", folder / "config.yml")):
        with suppress(UnreadableError):  # the run's problems tell of it
            if isinstance(settings := read_config(file), dict):
                yield from settings.items()


def _wrapping(zoo: Mapping[str, Any]) -> Wrapping:
    named, frame_stack = zoo.get("env_wrapper") or [], zoo.get("frame_stack") or 1
    wrappers: list[tuple[str, Mapping[str, Any]]] = []
    left_out = {"vec_env_wrapper"} if zoo.get("vec_env_wrapper") else set()
    for entry in named if isinstance(named, list) else [named]:
        match list(entry.items()) if isinstance(entry, dict) else [(entry, {})]:
            case [(str(name), dict(kwargs))]:
                wrappers.append((name, kwargs))
            case _:
                left_out.add("env_wrapper")
    if not (isinstance(frame_stack, int) and frame_stack > 0):
        left_out.add("frame_stack")
        frame_stack = 1
    return Wrapping(tuple(wrappers), frame_stack, tuple(sorted(left_out)))


def _monitored_envs(folders: list[Path]) -> Iterator[Any]:
    for file in (file for folder in folders for file in sorted(folder.glob("*monitor.csv"))[:1]):
        with suppress(OSError, ValueError, AttributeError), file.open("rb") as opened:
            yield json.loads(opened.readline(_LONGEST_HEADER).removeprefix(b"#")).get("env_id")


def _normalizer_of(model: Path, found: list[Path]) -> Path | None:
    """The one that was saved with it, or else the only one that has no step, or else the one named like it."""
    if numbered := _NUMBERED.fullmatch(model.name):
        own = model.with_name(f"{numbered['prefix']}_vecnormalize_{numbered['step']}_steps.pkl")
        if own in found:
            return own
    unnumbered = [file for file in found if not _NUMBERED.fullmatch(file.name)]
    if len(unnumbered) > 1:
        unnumbered = [file for file in unnumbered if model.stem in file.stem]
    return unnumbered[0] if len(unnumbered) == 1 else None
