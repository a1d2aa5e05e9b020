"""Why work on another thread, process or machine did not succeed."""

from dataclasses import dataclass
from typing import Self

from ...base.errors import InputError, describe


@dataclass(frozen=True)
class Failure:
    message: str
    """One line."""
    details: str = ""
    """The traceback of a crash."""
    refused: bool = False
    """Whether the job was turned down, with nothing written."""
    lost: bool = False
    """Whether its process died, through no fault that the run knows of."""

    @classmethod
    def of(cls, error: BaseException) -> Self:
        from ..reporter import RunFailedError  # It loads numpy, which a watchdog does without.

        if isinstance(error, RunFailedError):
            return cls(str(error), error.details)
        return cls(describe(error), refused=isinstance(error, InputError | OSError))

    def as_error(self) -> Exception:
        from ..reporter import RunFailedError

        if self.refused:
            return InputError(self.message)
        error = RunFailedError(self.message)
        error.details = self.details
        error.add_note(self.details)
        return error
