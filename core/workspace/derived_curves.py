"""Keeps the derived curves of the open runs up to date, in a thread of its own."""

import logging
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from ..analysis.expressions.formulas import Formula, derived_series
from ..base.progress import Progress
from ..runs import Run, Series

Derived = dict[str, Series]

log = logging.getLogger(__name__)


class DerivedCurveWorker:
    """Every method but `stop` returns at once. `on_update` is called on its thread when `take` has something new."""

    def __init__(self, on_update: Callable[[], None]) -> None:
        self._on_update = on_update
        self._pool = ThreadPoolExecutor(1, "rollscope-deriver")
        self._lock = threading.Lock()
        self._waiting: dict[str, tuple[Run, Mapping[str, Formula], Derived]] = {}
        self._done: dict[str, Derived] = {}

    @property
    def busy(self) -> bool:
        with self._lock:
            return bool(self._waiting or self._done)

    def ask(self, run: Run, formulas: Mapping[str, Formula], before: Derived) -> None:
        """Replaces what was asked for this run and is not yet begun."""
        with self._lock:
            if not self._waiting:
                self._pool.submit(self._work)
            self._waiting[run.id] = run, formulas, before

    def take(self) -> dict[str, Derived]:
        with self._lock:
            done, self._done = self._done, {}
        return done

    def stop(self) -> None:
        with self._lock:
            self._waiting.clear()
        self._pool.shutdown()

    def _work(self) -> None:
        for request in Progress().over(iter(self._next, None)):
            run, formulas, before = request
            try:
                derived = {tag: _carried_on(before.get(tag), new) for tag, new in derived_series(run, formulas).items()}
            except Exception:  # one run must not keep the others from theirs
                log.exception("Deriving the curves of %s failed", run.name)
                derived = {}
            with self._lock:
                is_first_result = not self._done
                self._done[run.id] = derived
                if newer := self._waiting.pop(run.id, None):
                    self._waiting |= {} if newer is request else {run.id: newer}
            if is_first_result:
                self._on_update()

    def _next(self) -> tuple[Run, Mapping[str, Formula], Derived] | None:
        with self._lock:
            return next(iter(self._waiting.values()), None)


def _carried_on(old: Series | None, new: Series) -> Series:
    """A curve that only grew keeps its lineage, so that plots do no more than add its new points."""
    grew = old and all(
        np.array_equal(getattr(old, column), getattr(new, column)[: len(old)], equal_nan=True)
        for column in ("steps", "values", "wall_times")
    )
    return replace(new, lineage=old.lineage) if old and grew else new
