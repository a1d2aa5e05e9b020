"""One Trainable with its counters."""

import copy
import logging
import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

from .checkpoints.returned_state import STATE_FILE, read_returned_state, write_returned_state
from .reporter import Reporter
from .results import DONE, ITERATION, Result, numbers_in, with_counters
from .trainable import Trainable

log = logging.getLogger(__name__)


class _Folder(type(Path())):  # type: ignore[misc]
    """Tune hands over a string, so Trainables written for it join names with `+`."""

    def __add__(self, rest: str) -> str:
        return str(self) + rest


class Trial:
    """Sets the Trainable up when made, and cleans it up on leaving the `with` block."""

    def __init__(
        self,
        trainable_class: type[Trainable],
        config: Mapping[str, object],
        reporter: Reporter | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.result: Result = {}
        self._clock = clock
        self.trainable = trainable_class()
        self.trainable._reporter = reporter or Reporter()
        self.trainable.config = _copied(config)
        try:
            self.trainable.setup(self.trainable.config)
        except BaseException:
            self._clean_up(logging.DEBUG)  # likely to stumble over what setup never made
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._clean_up(logging.WARNING)

    @property
    def iteration(self) -> int:
        return int(self.result.get(ITERATION, 0))

    def step(self) -> Mapping[str, Any]:
        """Gives what the Trainable returned. Its numbers, with the counters, are in `result`."""
        start = self._clock()
        returned = self.trainable.step()
        if not isinstance(returned, Mapping):
            raise TypeError(f"{type(self.trainable).__name__}.step() must return a dict, not {returned!r}")
        self.result = with_counters(numbers_in(returned), self.result, self._clock() - start)
        return returned

    def save(self, folder: Path) -> None:
        state = self.trainable.save_checkpoint(_Folder(folder))
        if isinstance(state, Mapping):
            write_returned_state(folder, state)
        elif state is not None and not (isinstance(state, str | os.PathLike) and Path(state) == folder):
            raise TypeError(f"save_checkpoint must return None, the folder that it was given or a dict, not {state!r}")

    def restore(self, folder: Path, result: Result) -> None:
        was_returned = (folder / STATE_FILE).exists()
        self.trainable.load_checkpoint(read_returned_state(folder) if was_returned else _Folder(folder))
        self.result = dict(result)

    def go_on(self) -> None:
        """Sets aside that the Trainable had called itself done."""
        self.result.pop(DONE, None)

    def _clean_up(self, log_level: int) -> None:
        try:
            self.trainable.cleanup()
        except Exception:  # the run's own outcome matters more
            log.log(log_level, "%s.cleanup() failed", type(self.trainable).__name__, exc_info=True)


def _copied(config: object) -> Any:
    """New dicts and lists, which a Trainable may change, around the user's own objects."""
    if isinstance(config, Mapping):
        return {key: _copied(value) for key, value in config.items()}
    return copy.copy(config) if isinstance(config, list) else config
