"""Where a kept episode's environment comes from, and which code of the user's that takes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import gymnasium as gym

from ..base.errors import InputError
from ..base.plugins import load_plugin
from ..envs.capture import BarePlayer, CapturedFrame
from ..envs.digest import Digest
from ..envs.making import RENDER_MODE, TEXT_MODE, Env, EnvSource, imports_code, is_registered, make_env
from ..envs.rendering import GuardedRendering
from ..envs.tracked import TrackedEnv
from ..envs.wrappers import parse_wrappers
from ..formats.episode_log.env_description import EnvDescription
from ..formats.episode_log.records import EpisodeTrace, read_header
from ..formats.episode_log.wrapper_names import PLAIN_WRAPPERS
from ..formats.rollscope.recipe import Recipe
from ..formats.rollscope.run_file import read_run_file
from ..training.jobs.trust import Consent, find_code, load_code, outside_code


class UntrustedCodeError(InputError):
    """Replaying would run code that the user has not allowed."""


class EpisodePlayer(Protocol):
    digest: Digest

    def play(self, trace: EpisodeTrace) -> Iterator[CapturedFrame]: ...


@dataclass(frozen=True)
class EnvOrigin:
    described: EnvDescription
    recipe: Recipe | None
    """Of our own trainer's run. Its episodes are played through all wrappers, a recorder's beneath them."""
    consent: Consent
    function: EnvSource | None = None
    """The user's, in place of what the log names."""

    @classmethod
    def of(cls, log: Path, consent: Consent, function: EnvSource | None = None) -> "EnvOrigin":
        header = read_header(log)
        described = EnvDescription.in_header(header, log)
        recipe = read_run_file(log.parent.parent).recipe if header.get("by_trainer") else None
        return cls(described, recipe, consent, function)

    def outside_code(self) -> list[str]:
        """What making it would run that the user has not allowed, in words."""
        if self.recipe:
            return outside_code(self._needed_code(self.recipe), self.consent)
        if self.consent.trust or self.function or self._registered_id():
            return []
        return [] if self.consent.plugins else [f"the environment {self.described.code or self.described.id}"]

    def check_allowed(self) -> None:
        if needs := self.outside_code():
            raise UntrustedCodeError(
                f"replaying this episode needs code from outside Rollscope: {'; '.join(needs)}. "
                "Give that code with --plugin FILE.py, or let it run from where it is with --trust"
            )

    def make(self, render: bool) -> tuple[Env, EpisodePlayer]:
        """The environment is for drawing and closing."""
        self.check_allowed()
        for file in self.consent.plugins:
            load_plugin(file)
        if self.recipe:
            tracked = TrackedEnv(self._trainers_env(self.recipe, render))
            return tracked, tracked
        env = self._recorders_env(render)
        return GuardedRendering(env.unwrapped), BarePlayer(env)

    def _registered_id(self) -> str | None:
        """Where Gymnasium's registry is all that it takes."""
        env_id, recipe = self.described.id, self.recipe
        if recipe and (function := recipe.env_function):
            if not (function.is_local and PLAIN_WRAPPERS.issuperset(self.described.wrappers)):
                return None
        elif recipe:
            # A plugin may register its own version of a known id.
            env_id = None if recipe.plugins and not self._is_as_registered() else str(recipe.config.get("env"))
        return env_id if env_id and not imports_code(env_id) and is_registered(env_id) else None

    def _is_as_registered(self) -> bool:
        env_id, code = self.described.id, self.described.code
        if not (env_id and code and is_registered(env_id)):
            return False
        return gym.registry[env_id].entry_point == f"{code.module}:{code.name}"

    def _needed_code(self, recipe: Recipe) -> Recipe:
        """A replay needs neither the algorithm nor the model."""
        wrappers = _wrappers_of(recipe)
        recipe = replace(recipe, trainable="", config={"env": recipe.config.get("env"), "wrappers": wrappers})
        if not (self.function or self._registered_id()):
            return recipe
        plugins = [] if all(each.is_harmless for each in parse_wrappers(wrappers)) else recipe.plugins
        return replace(recipe, config={"wrappers": wrappers}, env_function=None, plugins=plugins)

    def _trainers_env(self, recipe: Recipe, render: bool) -> Env:
        kwargs, limit = recipe.config.get("env_kwargs") or {}, recipe.config.get("max_episode_steps") or 0
        wrappers = _wrappers_of(recipe)
        plugins = load_code(self._needed_code(recipe), self.consent)
        if self.function:
            return make_env(self.function, kwargs, limit, render=render, trust=True, wrappers=wrappers)
        if env_id := self._registered_id():
            return self._from_id(
                env_id, self.described.kwargs if recipe.env_function else kwargs, limit, render, wrappers
            )
        function = recipe.env_function
        if function and function.is_local:
            raise InputError(
                f"the environment came from {function}, which cannot be found again: hand it over in Python, as env="
            )
        if function:
            return make_env(find_code(function, plugins, self.consent), kwargs, limit, render=render, wrappers=wrappers)
        return self._from_id(str(recipe.config.get("env")), kwargs, limit, render, wrappers)

    def _recorders_env(self, render: bool) -> Env:
        described, code = self.described, self.described.code
        if self.function:
            return make_env(self.function, render=render, trust=True)
        if env_id := self._registered_id():
            return self._from_id(env_id, described.kwargs, 0, render)
        if not code:
            raise InputError(f"the environment {described.id!r} is not registered: load the plugin that registers it")
        make = find_code(code, [load_plugin(file) for file in self.consent.plugins], self.consent)
        if not described.id:  # it was made by hand, with arguments that nobody noted
            return make_env(lambda: make(*described.args, **described.kwargs), render=render)
        return make_env(lambda: make(**self._with_mode(described.kwargs, render)), render=render)

    def _from_id(self, env_id: str, kwargs: dict[str, Any], limit: int, render: bool, wrappers: str = "") -> Env:
        """The log knows whether it renders, so that it is made only once."""
        try:
            return make_env(
                env_id, self._with_mode(kwargs, render), limit, render=render, trust=True, wrappers=wrappers
            )
        except InputError:
            return make_env(env_id, kwargs, limit, render=render, trust=True, wrappers=wrappers)

    def _with_mode(self, kwargs: dict[str, Any], render: bool) -> dict[str, Any]:
        wants_pictures = render and self.described.renders and kwargs.get("render_mode") != TEXT_MODE
        return kwargs | {"render_mode": RENDER_MODE} if wants_pictures else kwargs


def _wrappers_of(recipe: Recipe) -> str:
    return str(recipe.config.get("wrappers") or "")
