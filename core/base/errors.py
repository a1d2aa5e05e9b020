"""The errors whose message is meant for the user."""

from .installing import torch_advice


class InputError(ValueError):
    """A bad argument, setting or file. The message is one line that names the cause."""


class UnreadableError(InputError):
    """A file that cannot be read as what it seems to be."""


class IncompleteError(UnreadableError):
    """A file that ends too early: no fault while it is still being written."""


class NewerFormatError(UnreadableError):
    """A file that only a later release may read or change."""

    @classmethod
    def check(cls, path: object, version: int, newest_known: int) -> None:
        """Comes before any other look at the file, whose layout may have changed."""
        if version > newest_known:
            raise cls(f"{path}: it has format version {version}, from a newer Rollscope: upgrade to open it")


def describe(error: BaseException) -> str:
    """One line for the user about any exception."""
    if isinstance(error, InputError):
        return str(error)
    if advice := torch_advice(error):
        return advice
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return " ".join(f"{type(error).__name__}: {error}".split())


def cause_of(error: BaseException, path: object) -> str:
    """The same without the file's name, for where that stands beside it."""
    return describe(error).removeprefix(f"{path}: ")
