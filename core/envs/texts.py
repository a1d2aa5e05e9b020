"""What an environment says in words at each step: its "ansi" rendering, and its Text observations and actions."""

from collections.abc import Iterator
from typing import Any

from gymnasium import Space, spaces

from ..runs.text_episode import SCREEN, TEXTS
from .making import TEXT_MODE, Env


class EpisodeTexts:
    def __init__(self, env: Env) -> None:
        self._env, self._renders = env, env.render_mode == TEXT_MODE
        self._frames: list[list[tuple[str, str]]] = []

    def add(self, observation: object, action: object) -> None:
        """`action` led to `observation`, unless that is the first."""
        said = list(_texts_in(self._env.action_space, action, "action")) if self._frames else []
        said += _texts_in(self._env.observation_space, observation, "observation")
        self._frames.append(said + self._screen())

    def details(self) -> dict[str, Any]:
        """For the episode's signals."""
        return {TEXTS: self._frames} if any(self._frames) else {}

    def _screen(self) -> list[tuple[str, str]]:
        if not self._renders:
            return []
        try:
            rendered: Any = self._env.render()
        except Exception as error:  # it costs only the text, as a picture's renderer costs only the picture
            self._renders = False
            return [(SCREEN, f"The environment could not render: {error!r}")]
        return [(SCREEN, rendered.getvalue() if hasattr(rendered, "getvalue") else str(rendered or ""))]


def _texts_in(space: Space[Any], value: Any, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(space, spaces.Text):
        yield name, str(value)
    elif isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        for key, part in parts:
            yield from _texts_in(part, value[key], f"{name}/{key}")
