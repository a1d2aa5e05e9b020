"""Finds out whether episodes repeat, by playing them in a second environment. As a program, it does so apart."""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Sequence
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self

from gymnasium.vector.utils import CloudpickleWrapper

from ...base.errors import describe
from ...formats.episode_log.records import EpisodeTrace
from ..capture import BarePlayer

LONGEST_CHECK_S = 120

_SELF_CONTAINED = "gymnasium.envs.", "ale_py.", "minigrid.", "rollscope."
"""Their environments share no state. Another may count its instances, or draw from the learner's generator."""


class EnvRecipe(NamedTuple):
    """Makes the environment from no more than a replay will have."""

    pickled_call: bytes
    is_self_contained: bool

    @classmethod
    def of(cls, described: dict[str, Any], kind: type | None) -> Self:
        module, name = described["code"]["module"], described["code"]["name"]
        make = kind if "<" in name else attrgetter(name)(import_module(module))
        call = CloudpickleWrapper((make, described["args"], described["kwargs"]))  # type: ignore[arg-type]
        return cls(pickle.dumps(call), f"{module}.".startswith(_SELF_CONTAINED))


def why_not_repeated(recipe: EnvRecipe, traces: Sequence[EpisodeTrace]) -> str:
    """Empty if they all are. Takes one environment's episodes from its first on."""
    if recipe.is_self_contained:
        return _play(recipe, traces)
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "check")
        file.write_bytes(pickle.dumps((recipe, traces)))
        paths = {"PYTHONPATH": os.pathsep.join(each or os.curdir for each in sys.path)}
        subprocess.run(
            [sys.executable, "-m", __name__, file],
            env=os.environ | paths,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=LONGEST_CHECK_S,
            check=True,
        )
        return file.read_text(encoding="utf-8")


def _play(recipe: EnvRecipe, traces: Sequence[EpisodeTrace]) -> str:
    try:
        make, args, kwargs = pickle.loads(recipe.pickled_call).fn
        env = make(*args, **kwargs)
    except Exception as error:
        return f"it cannot be made again from its spec: {describe(error)}"
    try:
        player = BarePlayer(env)
        for trace in traces:
            deque(player.play(trace), maxlen=0)
            if player.digest.value != trace.digest:
                return "a second one gave other observations or rewards"
    except Exception as error:
        return f"a second one failed: {describe(error)}"
    finally:
        env.close()
    return ""


if __name__ == "__main__":
    asked = Path(sys.argv[1])
    asked.write_text(_play(*pickle.loads(asked.read_bytes())), encoding="utf-8")
