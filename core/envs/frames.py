"""A picture of each step of an episode, also for an environment that draws none."""

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..base.errors import describe
from ..episodes.grids import grid_picture
from ..formats.video.pixels import as_frame, byte_scale
from ..formats.video.source import Frame
from ..recording.frames import as_picture
from ..recording.values import as_array
from ..runs.agents import AGENTS
from .making import RENDER_MODE, Env
from .nested import to_leaves
from .team.env import is_team

_DEFAULT_FPS = 10.0
_HEIGHT, _WIDTH = 128, 192
_MOST_BARS = 48
_BACKGROUND, _AXIS, _BAR = (30, 33, 39), (92, 99, 112), (86, 180, 233)


def frames_per_second(env: Env) -> float:
    return float(env.metadata.get("render_fps") or _DEFAULT_FPS)


def frames_of(
    env: Env, observations: Iterable[object], on_failure: Callable[[Exception], None] | None = None
) -> Iterator[Frame]:
    """One as each observation comes, all of the first one's size.

    With `on_failure`, a renderer that crashes is reported to it and left alone, and the observations are shown.
    """
    size, draw = None, frame_of
    for observation in observations:
        try:
            frame = draw(env, observation)
        except Exception as error:
            if not on_failure:
                raise
            on_failure(error)
            draw = _observation_frame
            frame = draw(env, observation)
        size = size or frame.shape[:2]
        yield frame if frame.shape[:2] == size else _stretched(frame, *size)


def frame_of(env: Env, observation: object) -> Frame:
    """What the environment renders; failing that the observation."""
    if env.render_mode == RENDER_MODE and (rendered := env.render()) is not None:
        picture = as_picture(as_array(rendered, "what render() returned"))
        return as_frame(picture, byte_scale(picture))
    return _observation_frame(env, observation)


def render_warning(env: Env, error: Exception) -> str:
    warning = f"The episode shows the observation, because the environment could not render: {describe(error)}."
    hint = " Without a display, MuJoCo needs libegl1 or libosmesa6, and MUJOCO_GL=egl, =osmesa or unset."
    return warning + hint if hasattr(env.unwrapped, "mujoco_renderer") and sys.platform == "linux" else warning


def _stretched(frame: Frame, height: int, width: int) -> Frame:
    rows, columns = np.arange(height) * frame.shape[0] // height, np.arange(width) * frame.shape[1] // width
    return cast(Frame, frame[rows[:, None], columns])


def _observation_frame(env: Env, observation: Any) -> Frame:
    """Its image if it has one, and else bars."""
    space: Any = env.observation_space
    if is_team(space):  # its masks would pass for a grid
        space, observation = space[AGENTS], observation[AGENTS]
    parts = to_leaves(space, observation).values()
    for part in parts:
        if (grid := grid_picture(part)) is not None:
            return grid
        if part.dtype == np.uint8 and part.ndim == 3 and (part.shape[0] in (1, 3) or part.shape[2] in (1, 3)):
            return as_frame(as_picture(part), 1)
    return _bars(np.concatenate([np.zeros(0), *(part.ravel()[:_MOST_BARS] for part in parts)])[:_MOST_BARS])


def _bars(values: NDArray[Any]) -> Frame:
    """Heights are squashed, so that any size fits and every frame has the same scale."""
    frame = np.full((_HEIGHT, _WIDTH, 3), _BACKGROUND, np.uint8)
    middle, slot = _HEIGHT // 2, _WIDTH // max(len(values), 1)
    frame[middle] = _AXIS
    for index, value in enumerate(np.nan_to_num(values)):
        tip = middle - round(value / (1 + abs(value)) * (middle - 2))
        frame[min(tip, middle) : max(tip, middle) + 1, index * slot + slot // 4 : (index + 1) * slot - slot // 4] = _BAR
    return frame
