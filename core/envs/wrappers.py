"""Wrappers by name, as the user, a run or RL Zoo's settings give them. Only `find` runs code."""

import ast
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, cast

from ..base.errors import InputError

HARMLESS = {
    "gymnasium": (
        "AtariPreprocessing", "ClipAction", "ClipReward", "DelayObservation", "DiscretizeAction",
        "DiscretizeObservation", "FilterObservation", "FlattenObservation", "FrameStackObservation",
        "GrayscaleObservation", "MaxAndSkipObservation", "NormalizeReward", "RecordEpisodeStatistics", "RepeatAction",
        "RescaleAction", "RescaleObservation", "ReshapeObservation", "ResizeObservation", "StickyAction",
        "TimeAwareObservation", "TimeLimit",
    ),
    "stable_baselines3": (
        "ClipRewardEnv", "EpisodicLifeEnv", "FireResetEnv", "MaxAndSkipEnv", "Monitor", "NoopResetEnv",
        "StickyActionEnv", "VecExtractDictObs", "VecFrameStack", "VecTransposeImage", "WarpFrame",
    ),
    "rollscope": ("AtariFrames", "MinAtarGame", "MiniGridSymbols"),
    "minigrid": ("FullyObsWrapper", "ImgObsWrapper"),
}  # fmt: skip
"""By package, those that a file from anyone may name."""
_HOMES = (
    f"{__package__}.families.grids",
    f"{__package__}.families.atari",
    "gymnasium.wrappers",
    "stable_baselines3.common.vec_env",
    "stable_baselines3.common.atari_wrappers",
    "stable_baselines3.common.monitor",
    "sb3_contrib.common.wrappers",
    "minigrid.wrappers",
)
"""Where a name without a module is looked for, after the plugins."""
_ALSO_HARMLESS = "AtariWrapper", "NormalizeObservation"
"""A recorder's log is not enough to rebuild these."""
_WRITING = "Monitor", "RecordVideo", "VecMonitor", "VecVideoRecorder"
_MODULE_WITH_COLON = re.compile(r"^\s*([\w.]+):")


@dataclass(frozen=True)
class Wrapper:
    name: str
    args: tuple[Any, ...] = ()
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    is_vector: bool = field(default=False, compare=False)
    """Whether it is known to take a Stable-Baselines3 `VecEnv`."""

    def __str__(self) -> str:
        arguments = [*map(repr, self.args), *(f"{key}={value!r}" for key, value in self.kwargs.items())]
        return f"{self.name}({', '.join(arguments)})" if arguments else self.name

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def may_write_files(self) -> bool:
        return self.short_name in _WRITING

    @property
    def is_harmless(self) -> bool:
        name = self.name.removeprefix("minigrid.wrappers.").removeprefix("gymnasium.wrappers.")
        return not self.may_write_files and any(name in names for names in (*HARMLESS.values(), _ALSO_HARMLESS))

    def find(self, plugins: Sequence[ModuleType]) -> Callable[..., Any]:
        if "." in self.name:
            return cast(Callable[..., Any], resolve_name(self.name))
        for home in (*plugins, *_HOMES):
            try:
                found = getattr(resolve_name(home) if isinstance(home, str) else home, self.name)
            except (ImportError, AttributeError):
                continue
            return cast(Callable[..., Any], found)
        raise LookupError("no plugin has that name, nor have Rollscope, Gymnasium and Stable-Baselines3")


def parse_wrappers(*texts: str) -> tuple[Wrapper, ...]:
    """Each text is like `RescaleAction(-1, 1)`, or several such with commas between them."""
    wrappers: list[Wrapper] = []
    for text in filter(str.strip, texts):
        try:
            parsed = ast.parse(_MODULE_WITH_COLON.sub(r"\1.", text).strip(), mode="eval").body
            wrappers += map(_wrapper, parsed.elts if isinstance(parsed, ast.Tuple) else [parsed])
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            raise InputError(
                f"{text!r} is no wrapper: give a name, or a call with plain values such as RescaleAction(-1, 1)"
            ) from None
    return tuple(wrappers)


def _wrapper(node: ast.expr) -> Wrapper:
    call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    name = ast.unparse(call.func)
    if not all(part.isidentifier() for part in name.split(".")) or not all(each.arg for each in call.keywords):
        raise ValueError(name)
    kwargs = {str(each.arg): ast.literal_eval(each.value) for each in call.keywords}
    return Wrapper(name, tuple(map(ast.literal_eval, call.args)), kwargs)
