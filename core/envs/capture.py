"""Keeps what repeats each episode of an environment that someone else made, and repeats it.

It records beneath all wrappers. A replay then needs only the bare environment, so neither a wrapper's code, which may
be a lambda, nor its state, such as running statistics or the count of no-ops that it drew.
"""

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from importlib import metadata
from itertools import islice
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from ..formats.episode_log.records import EpisodeEnding, EpisodeTrace
from ..formats.episode_log.values import is_storable
from .digest import Digest
from .making import RENDER_MODE, Env, layers_of
from .team.env import TeamEnv
from .team.ids import well_known_id

_LIBRARIES = {
    "gymnasium": "gymnasium",
    "numpy": "numpy",
    "mujoco": "mujoco",
    "ale_py": "ale-py",
    "Box2D": "box2d",
    "minigrid": "minigrid",
    "mpe2": "mpe2",
    "pettingzoo": "pettingzoo",
}
"""The packages of the modules on which an environment's results depend."""


class CapturedFrame(NamedTuple):
    """One frame of an episode that is being repeated. The first has no action and earns nothing."""

    observation: Any
    info: Mapping[Any, Any]
    action: Any = None
    reward: float = 0.0
    inner_infos: tuple[Mapping[Any, Any], ...] = ()
    """Under a frame skip, of each of its frames."""


class _Unseen(gym.Wrapper[Any, Any, Any, Any]):
    """Leaves the environment's spec as it was."""

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]
        return self.env.spec


class _BareTap(_Unseen):
    """Lies on the bare environment, and notes all that is done to it since its last reset."""

    def __init__(self, env: Env, on_reset: Callable[[], None], on_error: Callable[[Exception], None]) -> None:
        super().__init__(env)
        self._on_reset, self._on_error = on_reset, on_error
        self.start: dict[str, Any] = {}
        self.actions: list[Any] = []
        self.digest = Digest(None)
        self.observation: Any = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._on_reset()
        try:
            self.start, self.actions = capture_start(self.env, seed, options), []
        except Exception as error:
            self._on_error(error)
        outcome = self.env.reset(seed=seed, options=options)
        try:
            self.observation, self.digest = outcome[0], Digest(outcome[0])
        except Exception as error:
            self._on_error(error)
        return outcome

    def step(self, action: object) -> Any:
        try:
            self.actions.append(action if isinstance(action, np.generic | int) else _copy_of(action))
        except Exception as error:
            self._on_error(error)
        outcome = self.env.step(action)
        try:
            self.observation = outcome[0]
            self.digest.add(outcome[0], as_reward(outcome[1]))
        except Exception as error:
            self._on_error(error)
        return outcome


class EpisodeCapture(_Unseen):
    """Hands `on_episode` the `EpisodeTrace` of each episode, with the steps, rewards and ending that pass through here.

    It changes nothing that passes, and draws no random number. It puts a tap into the chain of wrappers beneath it.
    """

    def __init__(self, env: Env, on_episode: Callable[[EpisodeTrace], None]) -> None:
        super().__init__(env)
        self._on_episode = on_episode
        innermost = layers_of(self)[-2]
        assert isinstance(innermost, gym.Wrapper)
        self._tap = innermost.env = _BareTap(innermost.env, self.abandon, self._give_up)
        self._marks: list[int] = []
        """At each frame of the open episode, how many steps the bare environment had taken."""
        self._rewards: list[float] = []
        self._reported = 0
        """How many of the tap's actions are in a trace already, or -1 if even its reset is not."""

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        outcome = self.env.reset(seed=seed, options=options)
        self._begin()
        return outcome

    def step(self, action: object) -> Any:
        outcome = self.env.step(action)
        if self._marks:
            try:
                self._marks.append(len(self._tap.actions))
                self._rewards.append(as_reward(outcome[1]))
                if outcome[2] or outcome[3]:
                    self._report(EpisodeEnding.TERMINATED if outcome[2] else EpisodeEnding.TRUNCATED, outcome[0])
            except Exception as error:
                self._give_up(error)
        elif self._reported < 0:  # a wrapper has reset it within this step
            self._begin()
        return outcome

    def abandon(self) -> None:
        """Reports the episode that is under way, as before a reset."""
        try:
            if self._tap.start and self._reported < 0:
                self._report(EpisodeEnding.ABANDONED, self._tap.observation)
        except Exception as error:
            self._give_up(error)
        self._tap.start, self._marks, self._rewards, self._reported = {}, [], [], -1

    def _begin(self) -> None:
        if self._tap.start:
            self._marks, self._rewards = [len(self._tap.actions)], []

    def _give_up(self, error: Exception) -> None:
        self._tap.start, self._marks = {}, []
        self._on_failure(error)

    def _on_failure(self, error: Exception) -> None:
        """Of the tracing, and not of the environment. Where a subclass does not raise it, only the episode is lost."""
        raise error

    def _report(self, ending: EpisodeEnding, observation: object) -> None:
        tap, marks, rewards = self._tap, self._marks or [len(self._tap.actions)], self._rewards
        more = dict(tap.start["more"])
        if marks != list(range(len(marks))):
            more["inner_steps"] = np.diff(marks, prepend=0).tolist()
        paid = tap.digest.rewards.tolist()
        if "inner_steps" in more:
            paid = [sum(paid[marks[index] : marks[index + 1]]) for index in range(len(rewards))]
        if paid != rewards:
            more["rewards"] = np.array(rewards)
        if observation is not tap.observation and Digest(observation).value != Digest(tap.observation).value:
            more["wrapped"] = True
        trace = EpisodeTrace(
            actions=tap.actions.copy(),
            length=len(rewards),
            episode_return=sum(rewards),
            ending=ending,
            digest=tap.digest.value,
            first_digest=tap.digest.first,
            seed=tap.start.get("seed"),
            random_state=tap.start.get("random_state"),
            more=more,
        )
        self._marks, self._rewards, self._reported = [], [], len(tap.actions)
        self._on_episode(trace)


class BarePlayer:
    """Repeats what an `EpisodeCapture` traced."""

    def __init__(self, env: Env) -> None:
        self.env = env.unwrapped
        self.digest = Digest(None)

    def play(self, trace: EpisodeTrace) -> Iterator[CapturedFrame]:
        """Afterwards, `digest` tells whether it was the same episode."""
        restore_start(self.env, trace)
        observation, info = self.env.reset(seed=trace.seed, options=trace.more.get("options"))
        if "state" in trace.more:  # of one pole in a vector of CartPoles, which has no generator of its own
            self.env.state = trace.more["state"]  # type: ignore[attr-defined]
            observation = trace.more["state"].astype(np.float32)
        self.digest = Digest(observation)
        actions, action = iter(trace.actions), None
        for frame, count in enumerate(trace.more.get("inner_steps") or [0] + [1] * trace.length):
            infos, reward = [], 0.0
            for action in islice(actions, count):
                observation, paid, _, _, info = self.env.step(_copy_of(action))
                self.digest.add(observation, as_reward(paid))
                infos.append(dict(info))
                reward += as_reward(paid)
            if frame and "rewards" in trace.more:
                reward = float(trace.more["rewards"][frame - 1])
            yield (
                CapturedFrame(observation, info, action, reward, tuple(infos))
                if frame
                else CapturedFrame(observation, info)
            )


def as_reward(reward: Any) -> float:
    return reward.item() if isinstance(reward, np.ndarray) else float(reward)


def capture_start(env: Env, seed: int | None, options: dict[str, Any] | None) -> dict[str, Any]:
    """The fields of an `EpisodeTrace` that say what the bare environment's coming reset depends on."""
    more: dict[str, Any] = {}
    if options is not None:
        more |= {"options": deepcopy(options)} if is_storable(options) else {"unsaved_options": True}
    if seed is not None:
        return {"seed": int(seed), "more": more}
    if _is_atari(env):
        more["emulator"] = env.ale.cloneState(include_rng=True).serialize()  # type: ignore[attr-defined]
    generator = getattr(env.np_random, "bit_generator", None)
    return {"random_state": generator and generator.state, "more": more}


def restore_start(env: Env, trace: EpisodeTrace) -> None:
    if state := trace.random_state:
        kinds = np.random.PCG64, np.random.PCG64DXSM, np.random.MT19937, np.random.Philox, np.random.SFC64
        generator = {kind.__name__: kind for kind in kinds}[state["bit_generator"]](0)
        generator.state = state  # type: ignore[assignment]
        env.np_random = np.random.Generator(generator)
    if "emulator" in trace.more and _is_atari(env):
        env.ale.restoreState(sys.modules["ale_py"].ALEState(trace.more["emulator"]))  # type: ignore[attr-defined]


def spec_of(bare: Env) -> EnvSpec | None:
    """None for one that was made by hand, even if its class has a spec for show."""
    spec = bare.spec
    return spec if isinstance(spec, EnvSpec) and (callable(spec.entry_point) or ":" in str(spec.entry_point)) else None


def original_of(env: Env) -> Any:
    """The bare environment. Of a team, the PettingZoo one."""
    bare = env.unwrapped
    return bare.parallel.unwrapped if isinstance(bare, TeamEnv) else bare


def describe_env(env: Env) -> dict[str, Any]:
    """For a log's header: names and plain values from which the bare environment can be made again."""
    spec, bare = spec_of(env.unwrapped), original_of(env)
    kind = type(bare)
    given = dict(spec.kwargs if spec else _arguments_of(bare))
    given.pop("render_mode", None)
    entry_point = spec.entry_point if spec and spec.entry_point else kind
    if isinstance(entry_point, str):
        module, _, name = entry_point.partition(":")
    else:
        named = entry_point if "<" not in getattr(entry_point, "__qualname__", "<") else kind
        module, name = named.__module__, named.__qualname__  # type: ignore[union-attr]
    args = () if spec else getattr(bare, "_ezpickle_args", ())
    return {
        "id": spec.id if spec else well_known_id(kind),
        "code": {
            "module": "__main__" if module == "__mp_main__" else module,  # as a spawned worker calls the script
            "name": name,
            "file": getattr(sys.modules.get(module), "__file__", None),
        },
        "args": args if is_storable(args) else (),
        "kwargs": {key: value for key, value in given.items() if is_storable(value)},
        "unsaved": [key for key, value in given.items() if not is_storable(value)],
        "wrappers": [type(layer).__name__ for layer in layers_of(env)[:-1] if not isinstance(layer, _Unseen)],
        "renders": RENDER_MODE in (bare.metadata.get("render_modes") or ()),
        "needs_opengl": hasattr(bare, "mujoco_renderer"),
        "versions": env_library_versions(),
    }


def env_library_versions() -> dict[str, str]:
    versions = {}
    for module, package in _LIBRARIES.items():
        if module in sys.modules:
            try:
                versions[package] = getattr(sys.modules[module], "__version__", None) or metadata.version(package)
            except metadata.PackageNotFoundError:
                continue
    return versions


def _arguments_of(bare: Env) -> dict[str, Any]:
    """Of one that was made by hand: its attributes of the same names. The digest refuses a replay if they mislead."""
    if hasattr(bare, "_ezpickle_kwargs"):
        return dict(bare._ezpickle_kwargs)
    parameters = inspect.signature(type(bare).__init__).parameters
    kept = {name: vars(bare)[name] for name in parameters.keys() & vars(bare).keys()}
    return {
        name: value
        for name, value in sorted(kept.items())
        if is_storable(value) and repr(value) != repr(parameters[name].default)
    }


def _is_atari(env: Env) -> bool:
    return hasattr(getattr(env, "ale", None), "cloneState")


def _copy_of(action: object) -> Any:
    """A learner may reuse its array, and an environment may change it."""
    if isinstance(action, np.ndarray):
        return action.copy()
    return action.detach().cpu().numpy().copy() if hasattr(action, "detach") else deepcopy(action)
