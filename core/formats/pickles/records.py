"""What stands in for the classes, functions and objects that a pickle names."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Global:
    """A class or function. Modules move between versions, so only the name is kept."""

    name: str


@dataclass(eq=False, repr=False, slots=True)
class Record:
    """All that would have been done to make an object: the call, its state, and what was put into it."""

    name: str
    args: tuple[Any, ...] = ()
    state: Any = None
    items: dict[Any, Any] = field(default_factory=dict)
    appended: list[Any] = field(default_factory=list)

    @property
    def attributes(self) -> Mapping[Any, Any]:
        # An object with slots has the state (dict or None, slots).
        parts = self.state if isinstance(self.state, tuple) and len(self.state) == 2 else (self.state,)
        return ChainMap(*(part for part in reversed(parts) if isinstance(part, dict)))

    def __repr__(self) -> str:
        return f"<{self.name}>"


def fields_of(value: object) -> Mapping[Any, Any]:
    """An object's attributes or a dict's items, since libraries save their state either way. Else empty."""
    return value.attributes if isinstance(value, Record) else value if isinstance(value, dict) else {}
