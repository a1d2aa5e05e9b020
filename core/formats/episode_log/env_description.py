"""The environment that an episode log's header names."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ...base.errors import UnreadableError
from ..rollscope.documents import to_record
from ..rollscope.recipe import CodeName
from .wrapper_names import PLAIN_WRAPPERS


@dataclass(frozen=True, kw_only=True)
class NotedWrapper:
    name: str
    """Of its class, with the module."""
    kwargs: dict[str, Any] | None = None
    """None where they could not be stored."""

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


@dataclass(frozen=True, kw_only=True)
class EnvDescription:
    """As `describe_env` wrote it. It is only names and values: reading it imports nothing."""

    id: str | None = None
    code: CodeName | None = None
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)
    unsaved: list[str] = field(default_factory=list)
    wrappers: list[str] = field(default_factory=list)
    """Their names, outermost first."""
    stack: tuple[NotedWrapper, ...] | None = None
    """A recorder's: those beyond what `gymnasium.make` puts on, innermost first."""
    max_episode_steps: int | None = None
    """For `gymnasium.make`, where it was not the registered limit."""
    renders: bool = False
    needs_opengl: bool = False
    versions: dict[str, str] = field(default_factory=dict)

    @property
    def noted_wrappers(self) -> tuple[NotedWrapper, ...]:
        named = (NotedWrapper(name=name) for name in reversed(self.wrappers) if name not in PLAIN_WRAPPERS)
        return tuple(named) if self.stack is None else self.stack

    @classmethod
    def in_header(cls, header: dict[str, Any], log: Path) -> Self:
        try:
            return to_record(header.get("env"), cls)
        except ValueError as error:
            raise UnreadableError(f"{log}: its header does not describe an environment ({error})") from None
