"""The vector environment that a fork trains in, built as `make_vec_env` and RL Zoo build theirs."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import ModuleType, UnionType
from typing import Any, cast

from gymnasium import Space, spaces
from gymnasium.wrappers import TimeLimit
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper, VecNormalize
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from ..base.errors import InputError
from ..envs.making import Env, layers_of, make_env
from ..envs.wrappers import Wrapper, parse_wrappers
from ..policies.sb3.loading import explained_failure, load_normalizer

Infos = Sequence[Mapping[str, Any]]
_Maker = tuple[Wrapper, Callable[..., Any]]


class _WatchedVecEnv(DummyVecEnv):  # type: ignore[misc]
    """No wrapper, since training and evaluation must have the same ones."""

    on_step: Callable[[Infos], None]

    def step_wait(self) -> VecEnvStepReturn:
        outcome = super().step_wait()
        self.on_step(outcome[3])
        return outcome


def make_vector(
    config: Mapping[str, Any],
    count: int,
    normalizer: Path | None,
    plugins: Sequence[ModuleType],
    on_step: Callable[[Infos], None],
    record: Callable[[Env], Any],
) -> VecEnv:
    """`record` wraps each copy where its monitor is."""
    makers = [(wrapper, wrapper.find(plugins)) for wrapper in parse_wrappers(config["wrappers"])]
    of_vector = [maker for maker in makers if _is_a(maker, VecEnvWrapper)]
    of_copy = [maker for maker in makers if maker not in of_vector]
    watched = _WatchedVecEnv([partial(_single, config, of_copy, record)] * count)
    watched.on_step = on_step
    try:
        saved = load_normalizer(normalizer) if normalizer else None
        place = _place_of(saved, watched, of_vector) if saved else len(of_vector)
        env = _wrapped(watched, of_vector[:place])
        if saved and normalizer:
            with explained_failure(normalizer):
                saved.set_venv(env)
        return _wrapped(saved or env, of_vector[place:])
    except BaseException:
        watched.close()
        raise


def _single(config: Mapping[str, Any], makers: Sequence[_Maker], record: Callable[[Env], Any]) -> Env:
    """The monitor lies where it is listed, or else beneath all wrappers but a time limit, whose ends it would miss."""
    env = make_env(config["env"], config["env_kwargs"], trust=True)
    place = max((number for number, maker in enumerate(makers, 1) if _is_a(maker, TimeLimit | Monitor)), default=0)
    env = _wrapped(env, makers[:place])
    if not any(isinstance(layer, Monitor) for layer in layers_of(env)):
        env = Monitor(env)
    return cast(Env, _wrapped(record(env), makers[place:]))


def _place_of(saved: VecNormalize, env: VecEnv, makers: Sequence[_Maker]) -> int:
    """How many of the wrappers lie beneath it: as the user lists it, or else as many as leave its shapes."""
    if listed := [number for number, maker in enumerate(makers) if _is_a(maker, VecNormalize)]:
        return listed[0]
    for place in range(len(makers), -1, -1):
        if _shapes(_wrapped(env, makers[:place]).observation_space) == _shapes(saved.observation_space):
            return place
    raise InputError(
        f"its VecNormalize takes observations of shape {_shapes(saved.observation_space)}, which the environment "
        "does not give. Name all wrappers that lay beneath it (--wrapper), VecTransposeImage too"
    )


def _wrapped(env: Any, makers: Sequence[_Maker]) -> Any:
    for wrapper, make in makers:
        if not _is_a((wrapper, make), VecNormalize):  # the saved one takes its place
            env = make(env, *wrapper.args, **wrapper.kwargs)
    return env


def _is_a(maker: _Maker, kind: type | UnionType) -> bool:
    return isinstance(maker[1], type) and issubclass(maker[1], kind)


def _shapes(space: Space[Any]) -> Any:
    return {key: part.shape for key, part in space.items()} if isinstance(space, spaces.Dict) else space.shape
