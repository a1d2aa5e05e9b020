"""MiniGrid and MinAtar, which observe a grid of symbols."""

from typing import Any

import gymnasium as gym
import numpy as np

from ...base.errors import InputError

_MINATAR_CELL_PIXELS = 24


def shows_minigrid_view(env: gym.Env[Any, Any]) -> bool:
    """Whether it gives MiniGrid's symbols beside the text of its mission. Drawn views have far more cells."""
    space, bare = env.observation_space, env.unwrapped
    if not (isinstance(space, gym.spaces.Dict) and {"image", "mission"} <= space.keys() and hasattr(bare, "grid")):
        return False
    view, width, height = (getattr(bare, name, 0) for name in ("agent_view_size", "width", "height"))
    return space["image"].shape in ((view, view, 3), (width, height, 3))


def is_minatar(env: gym.Env[Any, Any]) -> bool:
    return type(env.unwrapped).__module__.startswith("minatar.")


class MiniGridSymbols(gym.ObservationWrapper[Any, Any, Any]):
    """Each cell's object, colour and state, without the mission. They are categories, so networks see them one-hot."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        if not (shows_minigrid_view(env) and isinstance(env.observation_space, gym.spaces.Dict)):
            raise InputError(f"it takes MiniGrid's symbolic view, not {env.observation_space}")
        from minigrid.core.constants import COLOR_TO_IDX, DIR_TO_VEC, OBJECT_TO_IDX

        # In a view of the whole grid, the agent's state is its direction.
        counts = len(OBJECT_TO_IDX), len(COLOR_TO_IDX), len(DIR_TO_VEC)
        shape = env.observation_space["image"].shape or ()
        self.observation_space = gym.spaces.MultiDiscrete(np.broadcast_to(counts, shape), dtype=np.uint8)

    def observation(self, observation: Any) -> Any:
        return observation["image"]


class MinAtarGame(gym.Wrapper[Any, Any, Any, Any]):
    """Makes an episode follow from its seed, and draws it large enough for a video."""

    def reset(self, **how: Any) -> tuple[Any, dict[str, Any]]:
        # A sticky action would else carry over from the episode before.
        vars(self.unwrapped)["game"].last_action = 0
        return self.env.reset(**how)

    def render(self) -> Any:
        cells = (np.asarray(self.env.render()) * 255).round().astype(np.uint8)
        return cells.repeat(_MINATAR_CELL_PIXELS, 0).repeat(_MINATAR_CELL_PIXELS, 1)
