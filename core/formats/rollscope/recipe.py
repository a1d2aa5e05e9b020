"""What a run was asked to do: enough to resume, fork or repeat it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...runs import Parent
from ...runs.fork_names import fork_name

SB3_FORK = "sb3_fork"
"""The trainable of a run that goes on from a Stable-Baselines3 model."""


@dataclass(frozen=True)
class CodeName:
    """Where a user's class or function was defined. It is only a name: reading it imports nothing."""

    module: str
    name: str
    file: str | None = None

    def __str__(self) -> str:
        return f"{self.name} in {self.file or self.module}"

    @property
    def is_local(self) -> bool:
        """A lambda, or something defined within a function, cannot be found again by its name."""
        return "<" in self.name


@dataclass(frozen=True, kw_only=True)
class Recipe:
    trainable: str | CodeName
    """A built-in one, such as "ppo", or the user's class."""
    config: dict[str, Any]
    stop: dict[str, bool | int | float] = field(default_factory=dict)
    """The run ends when any of these results reaches its value."""
    checkpoint_frequency: int = 0
    """In iterations, beside the checkpoints that the Trainable asks for."""
    keep_checkpoints: int = 0
    torch_threads: int | None = None
    """Results depend on it. None leaves torch alone."""
    env_function: CodeName | None = None
    plugins: list[str] = field(default_factory=list)
    unsaved: list[str] = field(default_factory=list)
    """Keys of the config whose values JSON cannot hold."""
    restore: str | None = None
    """The checkpoint that the run began from."""
    changes: list[str] = field(default_factory=list)
    """The settings in which a fork differs from that checkpoint."""

    def fork_name(self, parent: Parent | None) -> str:
        origin = parent.step if parent and parent.step is not None else Path(self.restore or "").name
        return fork_name({key: self.config.get(key) for key in self.changes}, origin)
