"""Libraries that only some users install."""

from importlib.util import find_spec

from .errors import InputError


class MissingExtraError(InputError, ImportError):
    """The message says what to install."""


def require_extra(module: str, extra: str, needed_by: str) -> None:
    """Imports nothing."""
    if find_spec(module) is None:
        raise MissingExtraError(f'{needed_by} needs {module}, which is not installed: pip install "rollscope[{extra}]"')
