"""An array does not say what it holds. Its name, and those of its neighbours, have to."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

SUFFIXES = (".npy", ".npz")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_MEASURES = _words(
    "reward rewards rew rews return returns score scores loss losses success successes accuracy regret regrets "
    "evaluations evals curve curves entropy kl epsilon epsilons lengths"
)
_QUALIFIERS = _words(
    "train training eval evaluation test val validation episode episodes episodic ep mean avg average std min max "
    "median total cumulative moving running smoothed actor critic policy value values q td rate rates length len "
    "per step steps timestep timesteps frames iteration iterations epoch epochs env learning time times"
)
_LOGS = _words("result results log logs metrics stats history progress data all list array")
_TRANSITIONS = _words(
    "obs observation observations state states action actions act acts done dones terminal terminals terminated "
    "buffer replay rollout rollouts trajectory trajectories transitions demo demos expert"
)
_WEIGHTS = _words("weight weights bias biases kernel param params parameters theta embedding embeddings table")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SEPARATOR = re.compile(r"([-_ .]+)")
_TD3_NAME = re.compile(r"(?P<algorithm>.+)_(?P<env>[^_]+-v[0-9]+)_(?P<seed>[0-9]{1,18})")


class ArrayName(NamedTuple):
    run: str
    """What tells its training from the others in the folder, as "ppo_seed1" of "ppo_rewards_seed1". May be empty."""
    quantity: str
    """The rest. It may be empty too."""


@lru_cache(maxsize=4096)
def parted(stem: str) -> ArrayName:
    parts = ["", *_SEPARATOR.split(stem)]
    run, quantity = "", []
    for separator, part in zip(parts[::2], parts[1::2], strict=True):
        words = set(words_in(part)) if part.isalpha() else {part}
        if words <= _LOGS:
            continue
        if words <= _MEASURES | _QUALIFIERS | _LOGS:
            quantity.append(part)
        else:
            run += separator + part if run else part
    return ArrayName(run, "_".join(quantity))


def words_in(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def names_a_measure(name: str) -> bool:
    return not _MEASURES.isdisjoint(words_in(name))


def names_a_log(name: str) -> bool:
    return not (_LOGS - {"data", "all", "list", "array"}).isdisjoint(words_in(name)) or names_a_measure(name)


def names_transitions(name: str) -> bool:
    """Not "action_loss" or "rollout_return", which are measured of them."""
    return not _TRANSITIONS.isdisjoint(words_in(name)) and not names_a_measure(name)


def names_weights(name: str) -> bool:
    return not _WEIGHTS.isdisjoint(words_in(name)) and not names_a_measure(name)


def td3_hparams(run: str) -> dict[str, str | int]:
    """TD3's reference code names a run `<algorithm>_<environment>_<seed>`."""
    found = _TD3_NAME.fullmatch(run)
    return {**found.groupdict(), "seed": int(found["seed"])} if found else {}


@lru_cache(maxsize=16)
def runs_with_transitions(names: frozenset[str]) -> frozenset[str]:
    """Beside `X_action.npy`, `X_reward.npy` is part of a replay buffer."""
    stems = (name[:-4] for name in names if name.endswith(".npy"))
    return frozenset(_without_transitions(parted(stem).run) for stem in stems if names_transitions(stem))


def _without_transitions(run: str) -> str:
    parts = ["", *_SEPARATOR.split(run)]
    pairs: Iterable[tuple[str, str]] = zip(parts[::2], parts[1::2], strict=True)
    return "".join(separator + part for separator, part in pairs if part.lower() not in _TRANSITIONS).lstrip("-_ .")
