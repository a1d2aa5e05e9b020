"""The kind of task that an environment is, which chooses its defaults in `resources/task_kinds.toml`."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from ...base.plugins import load_plugin
from ...envs.families.table import family_of
from ...envs.team.ids import is_well_known
from .algorithm_config import AlgorithmConfig
from .presets import kind_defaults, make_config, presets

_KIND_OF_FAMILY = {"Atari": "atari", "MiniGrid": "minigrid", "MinAtar": "minatar"}


def kind_by_id(env_id: str | None) -> str | None:
    """As far as the id tells. It makes no environment."""
    if is_well_known(env_id or ""):
        return "team"
    family = family_of(env_id or "")
    return _KIND_OF_FAMILY.get(family.title) if family else None


def needs_looking_at(env_id: str | None, algo: str, settings: Mapping[str, object]) -> bool:
    """Whether `find_kind` has to make the environment."""
    if kind_by_id(env_id):
        return any(key.startswith("env_kwargs") and value for key, value in settings.items())
    return algo not in presets().get(env_id or "", {})


def possible_kinds(env_id: str | None, algo: str, settings: Mapping[str, object]) -> list[str | None]:
    """All that `find_kind` might give."""
    if not needs_looking_at(env_id, algo, settings):
        return [kind_by_id(env_id)]
    of_other_families = set(_KIND_OF_FAMILY.values()) - {kind_by_id(env_id)} if family_of(env_id or "") else ()
    return [None, *(kind for kind in kind_defaults() if kind not in of_other_families)]


def find_kind(
    source: str | Callable[..., Any], algo: str, settings: Mapping[str, object], plugins: Iterable[str | Path] = ()
) -> str | None:
    """It may make the environment, so the user must have asked for that. Not for the GUI thread."""
    env_id = source if isinstance(source, str) else None
    if needs_looking_at(env_id, algo, settings):
        config = make_config(algo, env_id, settings)
        with suppress(Exception):  # the run meets it again, and reports it in full
            for file in plugins:
                load_plugin(file)
            return _kind_of(source, config)
    return kind_by_id(env_id)


def _kind_of(source: str | Callable[..., Any], config: AlgorithmConfig) -> str | None:
    import numpy as np

    from ...envs.families.atari import shows_atari_screen
    from ...envs.families.grids import is_minatar, shows_minigrid_view
    from ...envs.making import layers_of, make_env
    from ...envs.normalizing import WrapperStatistics
    from ...envs.team.env import is_team
    from ...models.spaces import is_continuous, is_image, leaves

    with closing(make_env(source, config.env_kwargs, trust=True, wrappers=config.wrappers)) as env:
        if is_team(env.observation_space):
            return "team"
        for kind, fits in ("atari", shows_atari_screen), ("minigrid", shows_minigrid_view), ("minatar", is_minatar):
            # The setting takes the place of the kind's own wrappers, so the kind may show only beneath it.
            if any(map(fits, layers_of(env) if config.wrappers else [env])):
                return kind
        if not is_continuous(env.action_space) or WrapperStatistics(env):  # one that normalises has its own recipe
            return None
        parts = leaves(env.observation_space)
        is_pixels = all(is_image(part) or part.dtype == np.uint8 for part in parts)
        return "continuous_pixels" if is_pixels or config.custom_preprocessor else "continuous"
