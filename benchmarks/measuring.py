"""What the benchmarks share: taking turns with a peer, and a ratio with its spread beside its target."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One figure for each repeat. The median is held against the target."""

    work: str
    figures: Sequence[float]
    unit: str = "times"
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""

    @property
    def median(self) -> float:
        return statistics.median(self.figures)

    @property
    def verdict(self) -> str:
        if self.at_least is not None:
            return f"{'met' if self.median >= self.at_least else 'MISSED'}: at least {self.at_least:g}"
        if self.at_most is not None:
            return f"{'met' if self.median <= self.at_most else 'MISSED'}: at most {self.at_most:g}"
        return "no target"

    def __str__(self) -> str:
        low, median, high = (_short(figure) for figure in (min(self.figures), self.median, max(self.figures)))
        line = f"{self.work}: {median} {self.unit} ({low} to {high}); {self.verdict}"
        return f"{line}\n    {self.detail}" if self.detail else line


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def in_turns(repeats: int, *sides: Callable[[], float]) -> list[list[float]]:
    """Each side's figures. Taking turns lets a change in the machine's load fall on all sides alike."""
    turns = [[side() for side in sides] for _ in range(repeats)]
    return [list(figures) for figures in zip(*turns, strict=True)]


def ratios(above: Sequence[float], below: Sequence[float]) -> list[float]:
    return [one / other for one, other in zip(above, below, strict=True)]


def _short(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"
