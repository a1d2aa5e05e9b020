"""Finds out whether episodes repeat, by playing them in a second environment."""

import inspect
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from importlib.machinery import PathFinder
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self

import cloudpickle  # Gymnasium's own dependency
from gymnasium.envs.registration import load_env_creator

from ...base.errors import InputError, describe
from ...formats.episode_log.records import EpisodeTrace
from ..capture import BarePlayer, describe_env, original_of, spec_of
from ..making import Env
from ..team.env import as_gymnasium

LONGEST_CHECK_S = 120

_SELF_CONTAINED = "gymnasium.envs.", "ale_py.", "minigrid.", "rollscope."
"""Their environments share no state. Another may count its instances, or draw from the learner's generator."""


class NotRemadeError(InputError):
    """No second environment could be made, which says nothing about whether it repeats."""


class EnvRecipe(NamedTuple):
    """Makes the environment from no more than a replay will have."""

    pickled_call: bytes
    is_self_contained: bool
    unknown: list[str]
    """The arguments of a hand-made one that it does not keep as attributes."""

    @classmethod
    def of(cls, bare: Env) -> Self:
        described, entry_point = describe_env(bare), spec.entry_point if (spec := spec_of(bare)) else None
        original = original_of(bare)
        if described["unsaved"]:
            raise NotRemadeError(f"its {', '.join(described['unsaved'])} cannot be stored")
        make: Any = load_env_creator(entry_point) if isinstance(entry_point, str) else entry_point or type(original)
        name = getattr(make, "__module__", None) or type(original).__module__
        with ExitStack() as undo:
            # As a worker's main script or a plugin, which no other process can import.
            if "." not in name and name in sys.modules and not PathFinder.find_spec(name):
                cloudpickle.register_pickle_by_value(sys.modules[name])
                undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
            call = cloudpickle.dumps((make, described["args"], described["kwargs"]))
        taken = () if spec or hasattr(original, "_ezpickle_kwargs") else inspect.signature(make).parameters
        unknown = [argument for argument in taken if not hasattr(original, argument)]
        return cls(call, f"{name}.".startswith(_SELF_CONTAINED), unknown)


def why_not_repeated(recipe: EnvRecipe, traces: Sequence[EpisodeTrace]) -> str:
    """Empty if they all are. Takes one environment's episodes from its first on."""
    if recipe.is_self_contained:
        return _play(recipe, traces)
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "check")
        file.write_bytes(pickle.dumps((recipe, traces)))
        paths = {"PYTHONPATH": os.pathsep.join(each or os.curdir for each in sys.path)}
        subprocess.run(
            [sys.executable, "-c", f"import {__name__} as it; it.answer_in_file()", file],
            env=os.environ | paths,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=LONGEST_CHECK_S,
            check=True,
        )
        answer = pickle.loads(file.read_bytes())
    if isinstance(answer, NotRemadeError):
        raise answer
    return str(answer)


def _play(recipe: EnvRecipe, traces: Sequence[EpisodeTrace]) -> str:
    try:
        make, args, kwargs = pickle.loads(recipe.pickled_call)
        env = as_gymnasium(make(*args, **kwargs))
    except Exception as error:
        raise NotRemadeError(describe(error)) from None
    cause = ""
    try:
        player = BarePlayer(env)
        for trace in traces:
            deque(player.play(trace), maxlen=0)
            if player.digest.value != trace.digest:
                cause = "a second one gave other observations or rewards"
                break
    except Exception as error:
        cause = f"a second one failed: {describe(error)}"
    finally:
        env.close()
    if cause and recipe.unknown:
        raise NotRemadeError(f"it is not registered, so its {', '.join(recipe.unknown)} could not be stored")
    return cause


def answer_in_file() -> None:
    """The other process's work."""
    file = Path(sys.argv[1])
    answer: str | NotRemadeError
    try:
        answer = _play(*pickle.loads(file.read_bytes()))
    except NotRemadeError as error:
        answer = error
    file.write_bytes(pickle.dumps(answer))
