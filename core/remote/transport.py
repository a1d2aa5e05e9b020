"""What a mirror needs of a host or a bucket. Paths are as in `Address.path`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from ..base.errors import InputError


class UnreachableError(InputError):
    """There is no connection. Trying again later may help."""


class SignInError(UnreachableError):
    """Only the user can mend it. Trying again unasked could get the account locked."""


class EntryType(Enum):
    FILE = auto()
    FOLDER = auto()
    LINK = auto()
    """To something that the same listing has under its own name."""


class Entry(NamedTuple):
    type: EntryType
    size: int = 0
    modified_ns: int = 0
    changed_s: float = 0.0
    """Moves with any write, also one that puts the old time back."""
    version: str = ""
    """Differs after any write. Empty where the host's times are too coarse to tell."""
    target: str = ""
    """Of a link."""


@dataclass
class RemoteListing:
    entries: dict[str, Entry]
    """With the listed path itself, if that exists."""
    host_time: float
    """Unix seconds on the host's clock, from before the listing."""
    errors: list[str] = field(default_factory=list)


class Span(NamedTuple):
    path: str
    start: int
    size: int
    is_last: bool = False
    """The file ended here when it was listed. Whatever has been added since may come too."""


class Transport(ABC):
    """For one thread at a time. Each call takes a few round trips, however many files it is about."""

    poll_s = 1.0
    idle_poll_s = 1.0
    companions_poll_s = 10.0

    @abstractmethod
    def walk(self, root: str) -> RemoteListing:
        """Everything under a folder, or the one file."""

    @abstractmethod
    def look(self, paths: Sequence[str]) -> dict[str, Entry]:
        """Those of the paths that exist, with links followed."""

    @abstractmethod
    def names_in(self, folder: str) -> list[str]:
        """None if it cannot be listed."""

    @abstractmethod
    def read(self, spans: Sequence[Span]) -> list[bytes | OSError]: ...

    def checksums(self, spans: Sequence[Span]) -> list[int | None] | None:
        """As POSIX `cksum` gives them. None if the bytes would have to be fetched for that."""
        return None

    @abstractmethod
    def close(self) -> None:
        """From any thread. A call that is under way fails."""
