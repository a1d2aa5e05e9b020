"""The errors whose message is meant for the user."""


class InputError(ValueError):
    """A bad argument, setting or file. The message is one line that names the cause."""


class UnreadableError(InputError):
    """A file that cannot be read as what it seems to be."""


class IncompleteError(UnreadableError):
    """A file that ends too early: no fault while it is still being written."""


def describe(error: BaseException) -> str:
    """One line for the user about any exception."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return " ".join(f"{type(error).__name__}: {error}".split())
