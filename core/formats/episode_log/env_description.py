"""The environment that an episode log's header names."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ...base.errors import UnreadableError
from ..rollscope.documents import to_record
from ..rollscope.recipe import CodeName

PLAIN_WRAPPERS = frozenset({"GuardedRendering", "OrderEnforcing", "PassiveEnvChecker", "TimeLimit"})
"""They change no observation, action or reward."""
OBSERVING_WRAPPERS = PLAIN_WRAPPERS | {"Monitor", "RecordEpisodeStatistics", "RecordVideo", "Autoreset"}


@dataclass(frozen=True, kw_only=True)
class EnvDescription:
    """As `describe_env` wrote it. It is only names and values: reading it imports nothing."""

    id: str | None = None
    code: CodeName | None = None
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)
    unsaved: list[str] = field(default_factory=list)
    wrappers: list[str] = field(default_factory=list)
    renders: bool = False
    needs_opengl: bool = False
    versions: dict[str, str] = field(default_factory=dict)

    @classmethod
    def in_header(cls, header: dict[str, Any], log: Path) -> Self:
        try:
            return to_record(header.get("env"), cls)
        except ValueError as error:
            raise UnreadableError(f"{log}: its header does not describe an environment ({error})") from None
