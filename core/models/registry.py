"""Users' own classes, found by name."""

import pkgutil

from ..base.errors import InputError, describe


class Registry:
    def __init__(self, kind: str, base: type, members: tuple[str, ...] = ()) -> None:
        self._kind = kind
        self._base = base
        self._members = members
        self._classes: dict[str, type] = {}

    def register(self, name: str, cls: type) -> None:
        """A name that is taken is replaced, so that an edited plugin can be loaded again."""
        if not isinstance(name, str) or not name:
            raise InputError(f"the name of a {self._kind} must be text, not {name!r}")
        self._classes[name] = self._checked(cls)

    def find(self, wanted: str | type) -> type:
        """The class for a registered name or a dotted path, whose module is imported."""
        if isinstance(wanted, type):
            return self._checked(wanted)
        if wanted in self._classes:
            return self._classes[wanted]
        if "." in wanted or ":" in wanted:
            try:
                found = pkgutil.resolve_name(wanted)
            except (ImportError, AttributeError, ValueError) as error:
                raise InputError(f"cannot import the {self._kind} {wanted!r}: {describe(error)}") from error
            return self._checked(found)
        known = f" (registered: {', '.join(sorted(self._classes))})" if self._classes else ""
        raise InputError(f"unknown {self._kind} {wanted!r}{known}: register it, or load its file with --plugin")

    def _checked(self, cls: object) -> type:
        if not isinstance(cls, type):
            raise InputError(f"a {self._kind} must be a class, not {cls!r}")
        if not issubclass(cls, self._base):
            raise InputError(f"the {self._kind} {cls.__name__} must derive from {self._base.__name__}")
        if missing := [member for member in self._members if not hasattr(cls, member)]:
            raise InputError(f"the {self._kind} {cls.__name__} lacks {', '.join(missing)}")
        return cls
